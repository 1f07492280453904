/* Finds the entry of the function around a PC, and derives the row from there. */
#pragma once

#include "frames/unwind/derive.h"

/* What the analysis of one place has found so far. */
struct evidence {
	struct inquiry inquiry;
	struct finding forward;
	struct finding entered; /* the best from an entry */
	struct code_point entry;
	bool entry_is_proved;
};

/* Whether a path from an entry that a symbol, a table or the caller names agrees with `forward`. */
bool named_entry_agrees(const struct evidence *evidence);
/* The same for a prologue that is found in the `reach` bytes before the PC. */
bool found_entry_agrees(const struct evidence *evidence, uint64_t reach);
/* Fills `entered` by following every path from the best entry that can be found. */
void derive_from_best_entry(struct evidence *evidence);
/* Whether the call before the return address that `entered` gives goes to its very entry. */
bool caller_confirms_entry(const struct evidence *evidence);
