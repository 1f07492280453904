/* The one flow analysis: follows every path from a point, for any instruction set. */
#pragma once

#include "disasm/state.h"

enum exit_kind {
	EXIT_RETURN,
	EXIT_TAIL_CALL,    /* to a function that is not followed */
	EXIT_UNKNOWN_JUMP, /* a tail call, or else a jump within the function */
};

/* What an observer tells the analysis to do next. */
enum verdict {
	FLOW_GO_ON,
	FLOW_END_PATH,
	FLOW_STOP,
};

struct flow_request {
	struct code_point start;
	uint16_t flags;            /* those at the start; 0 if unknown */
	const struct regs *actual; /* the registers at the start, or null */
	uint64_t goal;             /* paths near this address go first; 0 for the shortest first */
	uint64_t function_end;     /* no call returns to this address; or 0 */
	unsigned budget;           /* in instructions */
	bool careful;              /* pass only calls that can return */
	bool exhaustive; /* merge paths until nothing changes, rather than taking each point once */
	bool into_imports; /* follow jumps to other modules, rather than taking them for returns */
	bool landing_pads; /* follow exceptions too */

	/* Optional: sees each instruction before it runs. */
	enum verdict (*on_instruction)(void *context, const struct instruction *instruction,
				       const struct state *state);
	/* Optional: in `state`, the PC and SP are as after the return. True stops the analysis. */
	bool (*on_exit)(void *context, enum exit_kind kind, const struct state *state);
	void *context;
};

/* False if the budget ran out. */
bool flow_run(struct code *code, const struct flow_request *request);
