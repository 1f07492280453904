/* Finding entries by name. Only units that mention the name are read; answers are remembered. */
#pragma once

#include "symbols/dwarf/die.h"
#include "symbols/name_match.h"

enum name_kind {
	NAME_FUNCTION = 1 << 0,   /* a subprogram that has code */
	NAME_INLINED = 1 << 1,    /* an inlined copy */
	NAME_VARIABLE = 1 << 2,   /* defined outside functions, optimized out or not */
	NAME_TYPE = 1 << 3,       /* a typedef or a base type */
	NAME_TAG = 1 << 4,        /* a struct, class, union or enum that is complete */
	NAME_ENUMERATOR = 1 << 5, /* die_parent gives its type */
	NAME_NAMESPACE = 1 << 6,
	NAME_DECLARATION = 1 << 7, /* a variable or function that is only declared there */
};

struct dies {
	struct die *const *items;
	size_t count;
};

/*
 * Every entry of one of the `kinds` called `name`, such as "main", "ns::Class::method" or
 * "std::vector<int, std::allocator<int> >", in file order. Spaces matter only between words.
 * The result lives as long as the binary.
 */
struct dies names_find(struct binary *binary, const char *name, unsigned kinds,
		       enum name_match match);
/*
 * One exact match, reading no more than it must. Those of the source file that `near`, which may
 * be null, was compiled from come first; then external ones; then any.
 */
struct die *names_find_one(struct binary *binary, const char *name, unsigned kinds,
			   struct die *near);
/* The same, among the file-scope names of the source file that `near` was compiled from only. */
struct die *names_find_in_unit(struct die *near, const char *name, unsigned kinds);
/* The root of the first unit compiled from `file`, which may be any trailing part of its path. */
struct die *names_find_unit(struct binary *binary, const char *file);

/* `name` is qualified, and valid during the call. Return false to stop. */
typedef bool name_visitor(void *context, const char *name, enum name_kind kind, struct die_ref die);
/*
 * Visits every name of the `kinds`, NAME_INLINED aside, once per unit that has it. This reads all
 * units, with progress; it gives false if stopped by the visitor or by Ctrl-C.
 */
bool names_each(struct binary *binary, unsigned kinds, name_visitor *visit, void *context);
/*
 * The same for the qualified names that start with `prefix`, reading only the units that may have
 * one. The visitor must not look names up.
 */
bool names_each_starting(struct binary *binary, const char *prefix, unsigned kinds,
			 name_visitor *visit, void *context);
