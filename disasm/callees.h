/* What becomes of a call. */
#pragma once

#include "disasm/state.h"

/*
 * Where a call goes, through any PLT stubs and veneers. IMPORT_UNKNOWN if only the running
 * program can tell.
 */
enum import callee_of(struct code *code, const struct instruction *call, struct code_point *entry);

enum fate {
	FATE_UNKNOWN,
	FATE_RETURNS, /* on some path */
	FATE_NEVER_RETURNS,
};

enum fate call_fate(struct code *code, const struct instruction *call);
/* Whether a state in which PC and SP are as after a return has undone all since the entry. */
bool is_balanced(const struct arch *arch, const struct state *state);
