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

/* The best-named symbol whose extent covers `address`; never merely the nearest. */
bool symtab_at(struct binary *binary, uint64_t address, struct symbol *symbol);
/* A defined symbol by its mangled name; a global one if there are several. */
bool symtab_named(struct binary *binary, const char *name, struct symbol *symbol);
/* Every defined symbol, sorted by address. */
const struct symbol *symtab_all(struct binary *binary, size_t *count);

/* The readable form of a C++ or Rust name, in `arena`; any other name is returned as it is. */
const char *symbol_demangle(struct arena *arena, const char *name, bool with_parameters);
