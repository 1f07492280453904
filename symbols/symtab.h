/* ELF symbols of a binary, from its own tables, its debug file and MiniDebugInfo. */
#pragma once

#include "support/arena.h"
#include "symbols/binary.h"

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_INDIRECT_FUNCTION, /* an ifunc resolver */
	SYMBOL_PLT_STUB,          /* named as in "puts@plt" */
	SYMBOL_OBJECT,
	SYMBOL_THREAD_LOCAL,
};

struct symbol {
	uint64_t address; /* without the Thumb bit */
	uint64_t size;
	const char *name; /* mangled, without a version */
	enum symbol_kind kind;
	bool thumb, global;
};

/*
 * The best-named symbol whose extent covers `address`; never merely the nearest. Code with no
 * stated size reaches to the next symbol if its table lists local symbols too, and otherwise
 * covers its first byte alone.
 */
bool symtab_at(struct binary *binary, uint64_t address, struct symbol *symbol);
/* A defined symbol by its mangled name; a global one if there are several. */
bool symtab_named(struct binary *binary, const char *name, struct symbol *symbol);
/* Every defined symbol, sorted by address. */
const struct symbol *symtab_all(struct binary *binary, size_t *count);
/* What ARM's mapping symbols say is at `address`: 'a', 't', 'x' or 'd'; 0 if there are none. */
char symtab_mapping_at(struct binary *binary, uint64_t address);

/* The readable form of a C++ or Rust name, in `arena`; any other name is returned as it is. */
const char *symbol_demangle(struct arena *arena, const char *name, bool with_parameters);
