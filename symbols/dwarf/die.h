/* Debugging information entries. Addresses are the file's own. */
#pragma once

#include "symbols/binary.h"

/* The DWARF of one binary. */
struct dwarf;

/* Names an entry without loading it. A zeroed one names none. */
struct die_ref {
	struct dwarf *dwarf;
	uint64_t offset;
};
