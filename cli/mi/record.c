#include "cli/mi/record.h"
#include "cli/commands/command.h"

#include <ctype.h>
#include <inttypes.h>

static void begin_result(struct text *record, const char *name)
{
	if (!record->length || !strchr("{[", record->data[record->length - 1]))
		text_add_char(record, ',');
	if (name) {
		text_add(record, name);
		text_add_char(record, '=');
	}
}

void mi_quote(struct text *record, const char *data, size_t length)
{
	text_add_char(record, '"');
	text_add_escaped(record, data, length, '"');
	text_add_char(record, '"');
}

void mi_string(struct text *record, const char *name, const char *value)
{
	if (!value)
		return;
	begin_result(record, name);
	mi_quote(record, value, strlen(value));
}

void mi_printf(struct text *record, const char *name, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *value = alloc_vprintf(format, arguments);
	va_end(arguments);
	mi_string(record, name, value);
}

void mi_integer(struct text *record, const char *name, int64_t value)
{
	begin_result(record, name);
	text_add(record, value < 0 ? "\"-" : "\"");
	text_add_decimal(record, value < 0 ? -(uint64_t)value : (uint64_t)value);
	text_add_char(record, '"');
}

void mi_address(struct text *record, const char *name, uint64_t address, unsigned word_size)
{
	begin_result(record, name);
	text_printf(record, "\"0x%0*" PRIx64 "\"", 2 * word_size, address);
}

void mi_open(struct text *record, const char *name, char bracket)
{
	begin_result(record, name);
	text_add_char(record, bracket);
}

void mi_close(struct text *record, char bracket)
{
	text_add_char(record, bracket);
}

struct error *mi_take_word(struct arena *arena, const char **line, const char **word)
{
	const char *at = skip_spaces(*line);
	if (*at != '"') {
		size_t length = strcspn(at, " \t");
		*word = length ? arena_substring(arena, at, length) : nullptr;
		*line = skip_spaces(at + length);
		return nullptr;
	}
	AUTO_TEXT struct text text = {};
	for (at++; *at != '"';) {
		char next = *at++;
		if (next == '\\' && *at)
			next = take_escape(&at);
		if (!next)
			return error_failed("A string has no closing quote, or holds a NUL.");
		text_add_char(&text, next);
	}
	if (at[1] && !isspace((unsigned char)at[1]))
		return error_failed("A space must follow a closing quote.");
	*word = arena_string(arena, text_string(&text));
	*line = skip_spaces(at + 1);
	return nullptr;
}

struct error *mi_parse_integer(const char *word, int64_t least, int64_t *value)
{
	const char *rest = word;
	if (!take_integer(&rest, value) || *rest || *value < least)
		return error_failed("Invalid number \"%s\".", word);
	return nullptr;
}
