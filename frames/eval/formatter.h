/* What the files that turn values into text share. */
#pragma once

#include "frames/eval/container.h"
#include "frames/eval/format.h"

struct formatter {
	struct scope *scope;
	struct format_options options;
	struct text *text;
	size_t start;                   /* the text's length before this value */
	unsigned depth;                 /* in aggregates */
	unsigned steps;                 /* values formatted so far */
	const struct shown_part *shown; /* the static members and virtual bases under way */
};

/* As value_format, but without a word about the frame's reliability. */
void format_plainly(struct scope *scope, struct value *value, const struct format_options *options,
		    struct text *text);
/* Anything but an array, a record or a reference. It has been fetched whole. */
void format_scalar(struct formatter *formatter, struct value *value);
void format_error(struct formatter *formatter, struct error *error);

/* Quoted, as in L'x'. */
void format_character(struct type *type, uint64_t code, struct text *text);
/* Quoted, with runs as <repeats>. `cut` says that more characters follow these bytes. */
void format_characters(struct formatter *formatter, struct type *type, struct bytes bytes,
		       bool cut);
/*
 * The string at an address: `count` characters, or with UINT64_MAX those before a terminator. For
 * the latter it gives how many bytes it has shown, with the terminator if it got there.
 */
uint64_t format_string_at(struct formatter *formatter, struct type *type, uint64_t address,
			  uint64_t count);

/* The bytes of a char array, a pointer's string or a library string, up to VALUE_SIZE_MAX. */
[[nodiscard]] struct error *value_to_string(struct scope *scope, struct value *value,
					    uint64_t limit, struct text *string);
void utf8_encode(uint32_t code, struct text *text);
