/* Values as text, in GDB's shapes. What comes out is valid UTF-8 without control bytes. */
#pragma once

#include "frames/eval/value.h"

enum format_style {
	STYLE_NESTED,  /* as in `info locals`: "0x1234" */
	STYLE_TOP,     /* as in `print`: "(int *) 0x1234" */
	STYLE_SCALARS, /* as arguments in a backtrace: "..." for an aggregate */
	STYLE_SUMMARY, /* for trees: "{...}" and "[3]" for what has children */
};

/* A zeroed one has no limits of the user's; FORMAT_DEFAULTS has GDB's. */
struct format_options {
	enum format_style style;
	char letter;       /* of `print/FMT`, or 0 */
	unsigned radix;    /* 8 or 16, for integers where there is no letter; anything else is 10 */
	bool raw;          /* show library containers as the structures they are */
	bool pretty;       /* a member on each line */
	bool dynamic_type; /* `set print object` */
	bool null_stop;
	bool array_indexes;
	bool static_members;
	bool addresses; /* off, pointers show only their symbol and string */
	size_t elements, repeats, max_depth;
	unsigned indent; /* levels that pretty lines start at */
};

#define FORMAT_DEFAULTS                                  \
	((struct format_options){.static_members = true, \
				 .addresses = true,      \
				 .elements = 200,        \
				 .repeats = 10,          \
				 .max_depth = 20})

/* Never fails: what cannot be shown reads <optimized out>, <unavailable> or <error: ...>. */
void value_format(struct scope *scope, struct value *value, const struct format_options *options,
		  struct text *text);
/* A register's value as the last column of `info registers` has it. */
void register_format(struct scope *scope, struct value *value, struct text *text);
/* A terminated string of 1, 2 or 4 bytes a character. Gives how many bytes it has passed. */
uint64_t format_string_in_memory(struct scope *scope, uint64_t address, size_t width,
				 const struct format_options *options, struct text *text);
/* Adds " <symbol+offset>" if a symbol covers the address. */
void format_symbol_at(struct scope *scope, uint64_t address, struct text *text);
