/* The strings, containers and smart pointers of libstdc++, seen as what they hold. */
#pragma once

#include "frames/eval/contents.h"

enum container_kind {
	CONTAINER_STRING,
	CONTAINER_SEQUENCE, /* shown as an array */
	CONTAINER_NUMBERED, /* a list, a set or a tuple */
	CONTAINER_MAP,      /* its elements are pairs */
	CONTAINER_POINTER,  /* its one element is the plain pointer */
	CONTAINER_OPTIONAL,
};

struct container {
	enum container_kind kind;
	const char *summary; /* "std::map with 2 elements"; null for a string */
	struct type *element;
	uint64_t count;
	uint64_t start; /* where the elements of a string or a vector lie */

	/* The walk through it. */
	struct scope *scope;
	const char *doubt;
	bool is_const; /* so are its elements */
	struct value *(*element_at)(struct container *container, uint64_t index);
	bool (*advance)(struct container *container);
	struct value *only;
	uint64_t node, node_index, header_words;
	uint64_t first_index; /* in a deque's first block */
};

/* False if it is no container, or a damaged or unconstructed one. */
bool container_open(struct scope *scope, struct value *value, struct container *container);
/* Whether container_open would see a string in it, which takes no search for other types. */
bool is_library_string(struct type *type);
/* Whether the order of its elements is no part of its value. */
bool is_library_unordered(struct type *type);
/* Whether it is any class that container_open knows. */
bool is_library_class(struct type *type);
/* Never null: one that cannot be reached holds the reason. Cheapest in rising order. */
struct value *container_element(struct container *container, uint64_t index);
