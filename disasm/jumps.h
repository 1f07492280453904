/* Tells indirect jumps apart: returns, tail calls, jump tables and computed gotos. */
#pragma once

#include "disasm/state.h"

enum jump_kind {
	JUMP_RETURN,
	JUMP_TAIL_CALL,
	JUMP_WITHIN, /* to the targets that were visited */
	JUMP_UNKNOWN,
	JUMP_NOWHERE, /* to a function that never returns */
};

/* `guessed` marks an entry that may lie past the end of its table. */
typedef void target_visitor(void *context, struct code_point target, bool guessed);

/* `state` is that after the jump's effects. */
enum jump_kind jump_resolve(const struct setting *setting, const struct instruction *jump,
			    const struct state *state, bool into_imports, target_visitor *visit,
			    void *context);
