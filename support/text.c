#include "support/text.h"

#include "support/vec.h"

#include <stdio.h>
#include <string.h>

static const char digits[] = "0123456789abcdef";

static inline char *room_for(struct text *text, size_t length)
{
	text->data = vec_grown(text->data, &text->capacity, text->length + length + 1, 1);
	return text->data + text->length;
}

void text_append(struct text *text, const void *data, size_t length)
{
	char *end = room_for(text, length);
	if (length)
		memcpy(end, data, length);
	end[length] = '\0';
	text->length += length;
}

void text_add(struct text *text, const char *string)
{
	text_append(text, string, strlen(string));
}

void text_add_char(struct text *text, char character)
{
	char *end = room_for(text, 1);
	end[0] = character;
	end[1] = '\0';
	text->length++;
}

/* Inlined into each caller, which spares it a division for every digit. */
static inline void add_digits(struct text *text, uint64_t number, unsigned radix)
{
	size_t length = 1;
	for (uint64_t rest = number / radix; rest; rest /= radix)
		length++;
	char *start = room_for(text, length), *end = start + length;
	for (*end = '\0'; end > start; number /= radix)
		*--end = digits[number % radix];
	text->length += length;
}

void text_add_decimal(struct text *text, uint64_t number)
{
	add_digits(text, number, 10);
}

void text_add_hex_number(struct text *text, uint64_t number)
{
	add_digits(text, number, 16);
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
	va_list again;
	va_copy(again, arguments);
	char *end = room_for(text, 128);
	size_t room = text->capacity - text->length;
	int length = vsnprintf(end, room, format, arguments);
	if (length >= 0 && (size_t)length >= room)
		vsnprintf(room_for(text, length), (size_t)length + 1, format, again);
	va_end(again);
	text->length += MAX(length, 0);
}

void text_printf(struct text *text, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	text_vprintf(text, format, arguments);
	va_end(arguments);
}

void text_add_hex(struct text *text, const void *data, size_t size)
{
	const uint8_t *bytes = data;
	char *end = room_for(text, size * 2);
	for (size_t i = 0; i < size; i++) {
		*end++ = digits[bytes[i] >> 4];
		*end++ = digits[bytes[i] & 15];
	}
	*end = '\0';
	text->length += size * 2;
}

size_t utf8_decode(const uint8_t *data, size_t length, uint32_t *code)
{
	static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
	*code = data[0];
	if (data[0] < 0x80)
		return 1;
	size_t size = data[0] >= 0xf8   ? 0
		      : data[0] >= 0xf0 ? 4
		      : data[0] >= 0xe0 ? 3
		      : data[0] >= 0xc0 ? 2
					: 0;
	if (!size || size > length)
		return 0;
	*code &= 0x7fU >> size;
	for (size_t i = 1; i < size; i++) {
		if ((data[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (data[i] & 0x3f);
	}
	bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
	return *code >= least[size] && *code <= 0x10ffff && !surrogate ? size : 0;
}

/* Control characters, and those that reorder the text around them, are not. */
static bool is_printable(uint32_t code)
{
	return code >= 0x20 && !(code >= 0x7f && code < 0xa0) &&
	       !(code >= 0x2028 && code <= 0x202e) && !(code >= 0x2066 && code <= 0x2069);
}

void text_add_escaped(struct text *text, const void *data, size_t length, char quote)
{
	const uint8_t *at = data, *end = at + length, *plain = at;
	while (at < end) {
		uint32_t code;
		size_t size = utf8_decode(at, end - at, &code);
		bool quoted = quote && (*at == (uint8_t)quote || *at == '\\');
		if (size && is_printable(code) && !quoted) {
			at += size;
			continue;
		}
		text_append(text, plain, at - plain);
		if (quoted)
			text_printf(text, "\\%c", *at);
		else if (*at >= '\a' && *at <= '\r')
			text_printf(text, "\\%c", "abtnvfr"[*at - '\a']);
		else
			text_printf(text, "\\%03o", *at);
		plain = ++at;
	}
	text_append(text, plain, at - plain);
}

void text_truncate(struct text *text, size_t length)
{
	if (length < text->length) {
		text->length = length;
		text->data[length] = '\0';
	}
}

char *text_take(struct text *text)
{
	char *string = text->data ? text->data : alloc_string("");
	*text = (struct text){};
	return string;
}

void text_free(struct text *text)
{
	free(text->data);
	*text = (struct text){};
}
