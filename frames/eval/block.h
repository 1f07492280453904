/* The entries of a function or a block, which a copy shares with its abstract origin. */
#pragma once

#include "support/vec.h"
#include "symbols/dwarf/die.h"

typedef VEC(struct die *) die_list;

/*
 * Appends a block's entries with this tag in the order of their declaration, with those that only
 * its abstract origin has.
 */
void block_entries(struct die *block, unsigned tag, die_list *entries);
/* Null if the entry has none of its own. */
struct die *abstract_origin(struct die *die);
/* The end of the chain of those, which may be the entry itself. */
struct die *first_origin(struct die *die);
/* Whether `die` is `origin` or a copy of it. */
bool is_copy_of(struct die *die, struct die *origin);
