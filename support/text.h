/* A growing string. A zeroed one is empty. */
#pragma once

#include "support/alloc.h"

struct text {
	char *data; /* terminated, or null while nothing was added */
	size_t length, capacity;
};

#define AUTO_TEXT CLEANUP(text_free)

void text_append(struct text *text, const void *data, size_t length);
void text_add(struct text *text, const char *string);
void text_add_char(struct text *text, char character);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(struct text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
/* These are several times faster than text_printf. */
void text_add_decimal(struct text *text, uint64_t number);
void text_add_hex_number(struct text *text, uint64_t number);
/* Two lower-case digits a byte. */
void text_add_hex(struct text *text, const void *data, size_t size);
/*
 * Adds untrusted bytes so that they stay text: valid, printable UTF-8 is kept, and the rest
 * becomes C escapes. With a nonzero `quote`, that character and backslashes are escaped too.
 */
void text_add_escaped(struct text *text, const void *data, size_t length, char quote);
void text_truncate(struct text *text, size_t length);
/* Hands the string, never null, to the caller to free, and leaves `text` empty. */
char *text_take(struct text *text);
void text_free(struct text *text);

static inline const char *text_string(const struct text *text)
{
	return text->data ? text->data : "";
}

/* The length of the valid UTF-8 character that starts `data`, or 0. `code` gets its value. */
size_t utf8_decode(const uint8_t *data, size_t length, uint32_t *code);
