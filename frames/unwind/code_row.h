/* Turns what a flow analysis knows into a row. Both fail unless it uses only `known` registers. */
#pragma once

#include "disasm/state.h"
#include "frames/unwind/row.h"

/* For the point where the analysis began, from the state after a return. */
bool row_from_exit(const struct arch *arch, const struct state *state, uint64_t known,
		   struct row *row);
/* For the point that has this state, when the analysis began at the function's entry. */
bool row_from_entry(const struct arch *arch, const struct state *state, uint64_t known,
		    struct row *row);
/* Whether, since the entry, the function has saved on the stack what it owes its caller. */
bool state_has_saves(const struct arch *arch, const struct state *state);
