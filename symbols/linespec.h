/* Resolves FUNCTION, FILE:FUNCTION, FILE:LINE, LINE, +N and -N as GDB does. Not *ADDRESS. */
#pragma once

#include "symbols/dwarf/die.h"
#include "symbols/space.h"

enum linespec_use {
	/* `break`, `until`, `advance`: past prologues, inlined copies too, and a line that has no
	 * code moves to the next that has. One location per block that holds the line. */
	LINESPEC_BREAK,
	/* `info line`: the same, but a function gives its entry. */
	LINESPEC_ENTRY,
	/* `list`: one location per file and line, which need have no code; a function, variable or
	 * type gives the line that declares it. */
	LINESPEC_LIST,
};

/* What LINE, +N and -N count from. With no file, it is the one that holds `main`. */
struct linespec_default {
	const char *file; /* a source file's path */
	unsigned line;
};

/* Its pointers stay valid until the space's `generation` changes. */
struct code_location {
	struct module *module;
	uint64_t address;        /* in the target, without the Thumb bit; 0 if it has no code */
	const char *function;    /* may be null */
	struct source_file file; /* NULLs without line information */
	unsigned line;
	struct die *die; /* the subprogram or inlined copy that was meant; may be null */
	/* From the ELF symbols alone: `address` is the entry, and skipping a prologue is up to the
	 * caller. An indirect one is an ifunc's resolver. */
	bool symbol_only, indirect;
	bool moved; /* the line asked for has no code; this is a later one */
};

typedef VEC(struct code_location) code_locations;

/*
 * Appends the locations, by address, looking in `only` or, given null, in every module. C++ names
 * may be qualified and carry parameters; any part may be quoted. `defaults` may be null.
 * Finding none is an error in GDB's words: ERROR_USAGE if no library could change that, and
 * otherwise ERROR_FAILED, for which a breakpoint may be left pending.
 */
[[nodiscard]] struct error *linespec_resolve(struct space *space, struct module *only,
					     const char *text, enum linespec_use use,
					     const struct linespec_default *defaults,
					     code_locations *locations);
/* `text` made to mean the same whatever the defaults later are: LINE gains its file. Free it. */
char *linespec_canonical(struct space *space, const char *text,
			 const struct linespec_default *defaults);
