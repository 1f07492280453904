/* GDB/MI's syntax: writing records, and splitting commands into words. */
#pragma once

#include "support/arena.h"
#include "support/error.h"
#include "support/text.h"

/* Each adds a comma where one is due. `name` is null within a list of values. */

/* Adds nothing for a null `value`. */
void mi_string(struct text *record, const char *name, const char *value);
void mi_printf(struct text *record, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
void mi_integer(struct text *record, const char *name, int64_t value);
/* In hex, padded to a word. */
void mi_address(struct text *record, const char *name, uint64_t address, unsigned word_size);
/* `bracket` is '{' or '[', and '}' or ']'. */
void mi_open(struct text *record, const char *name, char bracket);
void mi_close(struct text *record, char bracket);
/* Adds a C string with its quotes, and no comma. */
void mi_quote(struct text *record, const char *data, size_t length);

/* Takes a word or a C string, and the spaces after it. `word` is null at the end. */
[[nodiscard]] struct error *mi_take_word(struct arena *arena, const char **line, const char **word);
/* All of `word` must be a decimal, hex or octal number from `least` up. */
[[nodiscard]] struct error *mi_parse_integer(const char *word, int64_t least, int64_t *value);
