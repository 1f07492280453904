/* Every function that has code, found without loading the entries around it. */
#pragma once

#include "support/vec.h"
#include "symbols/dwarf/die.h"

typedef void function_visitor(void *context, struct die *function);
/* Visits the subprograms that have code under a unit's root, nested ones included. */
void unit_each_function(struct die *root, function_visitor *visit, void *context);

struct inlined_copy {
	unsigned depth;     /* how many other copies hold it */
	struct die *origin; /* null if it names none */
	const struct source_file *call_file;
	uint64_t call_line;
	size_t first_range, end_range;
};

/* Each copy is followed by those that it holds. */
struct inlined_copies {
	VEC(struct inlined_copy) copies;
	VEC(struct address_range) ranges;
};

/* Replaces `found` with what is inlined in a function, without loading the entries of the copies.
 */
void function_list_inlined(struct die *function, struct inlined_copies *found);
void inlined_copies_free(struct inlined_copies *found);
