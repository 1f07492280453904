/* Values as trees that an editor expands on demand. */
#pragma once

#include "frames/eval/format.h"

enum children_kind {
	CHILDREN_NONE,
	CHILDREN_MEMBERS,  /* of a structure, or of the one pointed to; bases come first */
	CHILDREN_ELEMENTS, /* of an array or a library container */
	CHILDREN_TARGET,   /* the one thing that a pointer points to */
};

struct child {
	const char *name; /* "next", "3", "[\"key\"]", "*p" */
	const char *path; /* an expression for it; null if the parent's was not given */
	struct value *value;
	bool is_base;
};

/* With `raw`, library containers are the structures they are. */
enum children_kind value_children(struct scope *scope, struct value *value, bool raw,
				  uint64_t *count);
/*
 * Gives up to `*count` children from `first` on, in the scope's arena, and sets `*count` to how
 * many there were. `path` is an expression for the parent, or null.
 */
struct child *value_child_range(struct scope *scope, struct value *value, bool raw,
				const char *path, uint64_t first, size_t *count);
