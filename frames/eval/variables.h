/* The arguments and locals of a frame. Listing them builds no name index. */
#pragma once

#include "frames/eval/format.h"

struct variable {
	const char *name;
	struct value *value; /* never null; not read yet */
	bool is_argument;
};

/* It lives in the scope's arena. */
struct variables {
	struct variable *items;
	size_t count;
	bool described; /* false if the frame has no debugging information */
};

/* In the order of their declaration. */
struct variables scope_arguments(struct scope *scope);
/* From the innermost block outward. */
struct variables scope_locals(struct scope *scope);

/*
 * Adds what stands between a frame's parentheses: "a=1, b=b@entry=2". STYLE_SCALARS gives GDB's
 * default. With null options every value is "...".
 */
void scope_format_arguments(struct scope *scope, const struct format_options *options,
			    struct text *text);
