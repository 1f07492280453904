/* What becomes of a call. */
#pragma once

#include "disasm/state.h"

/*
 * Where a call goes, through any PLT stubs and veneers. IMPORT_UNKNOWN if only the running
 * program can tell.
 */
enum import callee_of(struct code *code, const struct instruction *call, struct code_point *callee);
/* False if the callee is known to have no path that returns. */
bool call_may_return(struct code *code, const struct instruction *call);
/* Whether a state in which PC and SP are as after a return has undone all since the entry. */
bool is_balanced(const struct arch *arch, const struct state *state);
