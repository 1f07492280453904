#include "cli/output.h"

#include <string.h>

enum {
	BUFFER_BYTES = 64 * 1024,
	TERMINAL_BUFFER_BYTES = 1024,
};

static const char *const style_codes[] = {
	[STYLE_ADDRESS] = "\033[34m", [STYLE_FUNCTION] = "\033[33m",
	[STYLE_FILE] = "\033[32m",    [STYLE_VARIABLE] = "\033[36m",
	[STYLE_NOTE] = "\033[2m",     [STYLE_WARNING] = "\033[1;31m",
	[STYLE_TITLE] = "\033[1m",
};

static struct text *destination(struct output *out)
{
	return out->json ? &out->unwrapped : &out->buffer;
}

static void drain(struct output *out)
{
	if (!out->sink || !out->buffer.length)
		return;
	if (!out->stopped)
		out->sink(out, out->buffer.data, out->buffer.length);
	text_truncate(&out->buffer, 0);
}

static void drain_if_full(struct output *out)
{
	if (out->buffer.length >= (out->terminal ? TERMINAL_BUFFER_BYTES : BUFFER_BYTES))
		drain(out);
}

/* Most text is plain ASCII, which needs no decoding. */
static size_t plain_length(const char *text)
{
	size_t length = 0;
	while (text[length] >= ' ' && text[length] <= '~')
		length++;
	return length;
}

/* Escapes all control characters but those in `kept`. */
static void add_escaped(struct text *to, const char *text, const char *kept)
{
	while (*text) {
		size_t length = plain_length(text);
		text_append(to, text, length);
		text += length;
		if (!*text)
			break;
		length = strcspn(text, kept);
		text_add_escaped(to, text, length, 0);
		text += length;
		if (*text)
			text_add_char(to, *text++);
	}
}

void out_text(struct output *out, const char *text)
{
	add_escaped(destination(out), text, "\n\t");
	drain_if_full(out);
}

void out_printf(struct output *out, const char *format, ...)
{
	struct text *to = destination(out);
	size_t start = to->length;
	va_list arguments;
	va_start(arguments, format);
	text_vprintf(to, format, arguments);
	va_end(arguments);

	size_t plain = start + plain_length(to->data + start);
	if (strcmp(to->data + plain, "\n") != 0 && plain < to->length) {
		AUTO_FREE char *rest = alloc_string(to->data + plain);
		text_truncate(to, plain);
		add_escaped(to, rest, "\n\t");
	}
	drain_if_full(out);
}

void out_line(struct output *out, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *line = alloc_vprintf(format, arguments);
	va_end(arguments);
	add_escaped(destination(out), line, "\t");
	out_text(out, "\n");
}

void out_styled(struct output *out, enum style style, const char *text)
{
	struct text *to = destination(out);
	bool coloured = out->colour && !out->json && style != STYLE_PLAIN;
	if (coloured)
		text_add(to, style_codes[style]);
	add_escaped(to, text, "");
	if (coloured)
		text_add(to, "\033[m");
}

/* Writes backwards from `end`, and gives the start. */
static char *format_hex(char *end, uint64_t number, int digits)
{
	for (int i = 0; i < 16 && (number || i < MAX(digits, 1)); i++, number >>= 4)
		*--end = "0123456789abcdef"[number & 15];
	*--end = 'x';
	*--end = '0';
	return end;
}

void out_address(struct output *out, uint64_t address, int digits)
{
	char buffer[20] = "";
	out_styled(out, STYLE_ADDRESS, format_hex(&buffer[19], address, digits));
}

void out_number(struct output *out, uint64_t number, size_t width)
{
	struct text *to = destination(out);
	size_t end = to->length + width;
	text_add_decimal(to, number);
	while (to->length < end)
		text_add_char(to, ' ');
}

void out_verbatim(struct output *out, const char *data, size_t length)
{
	text_append(destination(out), data, length);
	drain_if_full(out);
}

static void wrap_text(struct output *out)
{
	if (!out->unwrapped.length)
		return;
	text_add(&out->buffer, "{\"output\": ");
	json_add_text(&out->buffer, out->unwrapped.data);
	text_add(&out->buffer, "}\n");
	text_truncate(&out->unwrapped, 0);
}

struct text *out_json_begin(struct output *out)
{
	wrap_text(out);
	return &out->buffer;
}

void out_json_end(struct output *out)
{
	text_add_char(&out->buffer, '\n');
	drain_if_full(out);
}

static int append_dump(const char *data, size_t length, void *text)
{
	text_append(text, data, length);
	return 0;
}

void json_add_dump(struct text *json, const json_t *value, size_t flags)
{
	json_dump_callback(value, append_dump, json, flags);
}

static void add_value(struct text *json, json_t *value)
{
	json_add_dump(json, value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	json_decref(value);
}

void out_json(struct output *out, json_t *object)
{
	add_value(out_json_begin(out), object);
	out_json_end(out);
}

void out_end_command(struct output *out)
{
	wrap_text(out);
	if (out->terminal)
		drain(out);
}

void out_flush(struct output *out)
{
	wrap_text(out);
	drain(out);
}

void out_free(struct output *out)
{
	text_free(&out->buffer);
	text_free(&out->unwrapped);
}

json_t *json_text(const char *text)
{
	if (!text)
		return json_null();
	json_t *string = json_string(text);
	if (string)
		return string;
	/* JSON has no way to hold what is not UTF-8. */
	AUTO_TEXT struct text escaped = {};
	add_escaped(&escaped, text, "\n\t");
	return json_string(escaped.data);
}

json_t *json_address(uint64_t address)
{
	char buffer[20] = "";
	return json_string(format_hex(&buffer[19], address, 0));
}

void json_add_text(struct text *json, const char *text)
{
	if (!text) {
		text_add(json, "null");
		return;
	}
	size_t length = plain_length(text);
	if (text[length] || memchr(text, '"', length) || memchr(text, '\\', length)) {
		add_value(json, json_text(text));
		return;
	}
	text_add_char(json, '"');
	text_append(json, text, length);
	text_add_char(json, '"');
}

void json_add_address(struct text *json, uint64_t address)
{
	char buffer[20];
	buffer[19] = '"';
	char *start = format_hex(&buffer[19], address, 0);
	*--start = '"';
	text_append(json, start, buffer + sizeof(buffer) - start);
}
