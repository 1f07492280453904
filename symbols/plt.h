/* Names for the stubs through which a binary calls imported functions. */
#pragma once

#include "support/vec.h"
#include "symbols/symtab.h"

struct symbols {
	VEC(struct symbol) list;
};

/* Accepts null. */
bool plt_is_section(const struct section *section);
/* Appends a symbol for each stub, by the relocation of the slot that it jumps through. */
void plt_add_symbols(struct binary *binary, struct arena *arena, struct symbols *symbols);
