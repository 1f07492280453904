/* What an address is called: function, file and line, through every level of inlining. */
#pragma once

#include "symbols/dwarf/die.h"
#include "symbols/space.h"

struct place {
	const char *function; /* demangled and qualified; null if nothing covers the address */
	const char *file;     /* as GDB shows it; null without line information */
	const char *path;     /* the same, joined to the compilation directory */
	unsigned line;
	bool at_line_start; /* the address begins a row of the line table */
	uint64_t entry;     /* of the function, as a file address; 0 if unknown */
	struct die_ref die; /* the subprogram or inlined subroutine; zeroed without DWARF */
};

/* Innermost first: all but the last are inlined into the next. There is always at least one. */
struct places {
	const struct place *items;
	size_t count;
};

/* For a file address. Cached, and valid as long as the binary is. */
struct places binary_places(struct binary *binary, uint64_t address);
/* For a target address. For a caller's frame, pass one inside the call. */
struct places space_places(struct space *space, uint64_t address);

/*
 * The same for a fault or a signal. Where optimized code starts a statement with no instruction of
 * its own, the two above give that statement, as stepping needs; this gives the instruction's line.
 */
struct places space_instruction_places(struct space *space, uint64_t address);

/* What a place calls a subprogram or an inlined copy; null if it has no name. */
const char *function_name(struct die *function);
