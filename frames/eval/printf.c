/* The `printf` of GDB: C's format, with expressions for arguments. */
#include "frames/eval/formatter.h"
#include "frames/eval/object.h"
#include "frames/eval/syntax.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	WIDTH_MAX = 9999,
};

struct conversion {
	char flags[8];
	int width, precision; /* a negative precision is none */
	char length[3];
	char letter;
};

static struct error *read_format(const char **arguments, struct text *format)
{
	const char *at = *arguments + strspn(*arguments, " \t");
	if (*at++ != '"')
		return error_failed("Bad format string");
	while (*at != '"') {
		bool is_unicode = false;
		if (!*at)
			return error_failed("Bad format string, non-terminated '\"'.");
		uint32_t code = *at++ == '\\' ? read_escape(&at, &is_unicode) : (uint8_t)at[-1];
		if (is_unicode)
			utf8_encode(code & 0x1fffff, format);
		else
			text_add_char(format, (char)code);
	}
	*arguments = at + 1;
	return nullptr;
}

static void take_span(const char **at, const char *accepted, char *buffer, size_t size)
{
	size_t length = strspn(*at, accepted);
	memcpy(buffer, *at, MIN(length, size - 1));
	*at += length;
}

static int take_number(const char **at)
{
	int number = 0;
	for (; **at >= '0' && **at <= '9'; ++*at)
		number = MIN(number * 10 + **at - '0', VALUE_SIZE_MAX + 1);
	return number;
}

static struct error *read_conversion(const char **at, struct conversion *conversion)
{
	*conversion = (struct conversion){.precision = -1};
	take_span(at, "-+ #0", conversion->flags, sizeof(conversion->flags));
	conversion->width = take_number(at);
	if (**at == '.') {
		++*at;
		conversion->precision = take_number(at);
	}
	take_span(at, "hlLzjt", conversion->length, sizeof(conversion->length));
	conversion->letter = **at;
	if (!conversion->letter)
		return error_failed("Incomplete format specifier at end of format string");
	if (conversion->width > WIDTH_MAX ||
	    (conversion->precision > WIDTH_MAX && conversion->letter != 's'))
		return error_failed("A width or precision in printf is more than %d.", WIDTH_MAX);
	if (!strchr("diouxXcspfFeEgGaAV", conversion->letter))
		return error_failed("Unrecognized format specifier '%c' in printf",
				    conversion->letter);
	++*at;
	return nullptr;
}

/* The one place where a format is not a literal: it is built here from checked parts. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void add_number(struct text *output, const struct conversion *conversion, const char *length,
		       ...)
{
	char format[32];
	va_list arguments;
	snprintf(format, sizeof(format), "%%%s*.*%s%c", conversion->flags, length,
		 conversion->letter);
	va_start(arguments, length);
	text_vprintf(output, format, arguments);
	va_end(arguments);
}
#pragma GCC diagnostic pop

static struct error *convert_integer(struct scope *scope, const struct conversion *conversion,
				     struct value *value, struct text *output)
{
	const char *length = conversion->length;
	unsigned word = evaluator_arch(scope->evaluator)->word_size;
	unsigned size = !*length                                        ? 4
			: *length == 'h'                                ? 2 - (length[1] == 'h')
			: length[1] || *length == 'j' || *length == 'L' ? 8
									: word;
	int64_t number = 0;
	TRY(value_to_integer(scope, value, &number));
	uint64_t bits = (uint64_t)number << (64 - size * 8) >> (64 - size * 8);
	if (strchr("di", conversion->letter))
		bits = (uint64_t)sign_extend(bits, size * 8);
	add_number(output, conversion, "ll", conversion->width, conversion->precision,
		   (unsigned long long)bits);
	return nullptr;
}

/* Newlines and tabs stay as they are; other control bytes of the program's are escaped. */
static void add_program_text(struct text *output, const struct text *string)
{
	if (!string->length)
		return;
	const char *at = string->data, *end = at + string->length;
	while (at < end) {
		size_t length = strcspn(at, "\n\t");
		text_add_escaped(output, at, length, 0);
		at += length;
		if (at < end && *at)
			text_add_char(output, *at);
		else if (at < end)
			text_add(output, "\\000");
		at++;
	}
}

static struct error *convert_text(struct scope *scope, const struct conversion *conversion,
				  struct value *value, struct text *output)
{
	AUTO_TEXT struct text string = {};
	uint64_t number = 1;
	TRY(value_unreferenced(scope, value, &value));
	if (strchr("cp", conversion->letter) || type_is_scalar(value->type))
		if (conversion->letter != 'V')
			TRY(value_to_address(scope, value, &number));
	if (conversion->letter == 'V')
		format_plainly(scope, value, &FORMAT_DEFAULTS, &string);
	else if (conversion->letter == 'c')
		text_add_char(&string, (char)number);
	else if (!number)
		text_add(&string, conversion->letter == 'p' ? "(nil)" : "(null)");
	else if (conversion->letter == 'p')
		text_printf(&string, "0x%" PRIx64, number);
	else if (*conversion->length)
		return error_failed("printf has no wide strings; use %%V.");
	else
		TRY(value_to_string(scope, value, (uint64_t)(int64_t)conversion->precision,
				    &string));
	int padding = conversion->width - (int)MIN(string.length, WIDTH_MAX);
	bool left = strchr(conversion->flags, '-');
	text_printf(output, "%*s", left ? 0 : MAX(padding, 0), "");
	add_program_text(output, &string);
	text_printf(output, "%*s", left ? MAX(padding, 0) : 0, "");
	return nullptr;
}

static struct error *convert(struct scope *scope, const struct conversion *conversion,
			     struct value *value, struct text *output)
{
	real number = 0;
	if (strchr("diouxX", conversion->letter))
		return convert_integer(scope, conversion, value, output);
	if (strchr("cspV", conversion->letter))
		return convert_text(scope, conversion, value, output);
	TRY(value_to_real(scope, value, &number));
	if (*conversion->length == 'L')
		add_number(output, conversion, "L", conversion->width, conversion->precision,
			   (long double)number);
	else
		add_number(output, conversion, "", conversion->width, conversion->precision,
			   (double)number);
	return nullptr;
}

static struct error *next_argument(struct scope *scope, const char **arguments,
				   struct value **value)
{
	struct expression *expression;
	*arguments += strspn(*arguments, " \t");
	if (**arguments != ',')
		return **arguments
			       ? error_failed("Invalid argument syntax")
			       : error_failed(
					 "Wrong number of arguments for specified format-string");
	TRY(expression_parse(scope, *arguments + 1, arguments, &expression));
	struct error *error = expression_evaluate(expression, scope, value);
	expression_destroy(expression);
	return error;
}

struct error *evaluate_printf(struct scope *scope, const char *arguments, struct text *output)
{
	AUTO_TEXT struct text format = {}, result = {};
	const char *doubt = nullptr;
	TRY(read_format(&arguments, &format));
	for (const char *at = text_string(&format); *at;) {
		if (*at != '%' || at[1] == '%') {
			text_add_char(&result, *at);
			at += *at == '%' ? 2 : 1;
			continue;
		}
		struct conversion conversion;
		struct value *value;
		at++;
		TRY(read_conversion(&at, &conversion));
		TRY(next_argument(scope, &arguments, &value));
		TRY(convert(scope, &conversion, value, &result));
		doubt = value->doubt ? value->doubt : doubt;
	}
	if (arguments[strspn(arguments, " \t")])
		return error_failed("Wrong number of arguments for specified format-string");
	if (doubt)
		report_warning(scope->evaluator->space->reporter,
			       "These values come from an UNRELIABLE frame: %s.", doubt);
	text_append(output, result.data, result.length);
	return nullptr;
}
