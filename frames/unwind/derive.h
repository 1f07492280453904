/* The two ways to derive a row from code: forward to a return, and from an entry to the PC. */
#pragma once

#include "frames/unwind/apply.h"

/* The place to be explained. */
struct inquiry {
	struct unwinder *unwinder;
	struct code_point at; /* a call, for a caller's frame */
	bool at_call;
	uint16_t flags;
	uint64_t known; /* the registers that a row may use; 0 asks only for a way there */
	const struct foothold *here; /* Null if there is no frame, only code */
	struct span function;        /* by symbols or tables; or zeroes */
	bool function_has_entry;     /* its start is where it is called */
};

struct finding {
	bool found;
	struct row row;
	struct result result; /* of the row, given a frame */
	bool certain;         /* no step on the way was assumed */

	/* Forward. */
	bool returns;       /* rather than ending at a jump that may not be a tail call */
	bool is_particular; /* the row holds for these register values alone */
	bool guessed; /* at the length of a jump table, or that a new SP is on the same stack */

	/* From an entry. */
	bool reached;
	bool inferred;  /* not reached: the row is that at a jump whose targets are unknown */
	bool complete;  /* every path was followed to its end */
	bool has_frame; /* at the PC, it has saved what only a true entry would */
	bool saw_frame; /* the same, anywhere */
	bool calls_unprepared; /* it calls with no frame, as the middle of a function seems to */
	bool balanced;         /* some return undoes just what was done since the entry */
	bool unbalanced;       /* something contradicts that it is an entry */
	uint64_t extent;       /* the end of the last instruction that was seen near it */
};

enum effort {
	EFFORT_QUICK, /* one path, past any call */
	EFFORT_FULL,  /* all paths, past calls that can return */
};

/* Asks about a frame; `function` is left empty. */
struct inquiry inquiry_for(struct unwinder *unwinder, const struct foothold *here);

static inline bool is_plausible(const struct finding *finding)
{
	return finding->found && finding->result.outcome == OUTCOME_PLAUSIBLE;
}

static inline bool findings_agree(const struct finding *left, const struct finding *right)
{
	return left->found && right->found && results_agree(&left->result, &right->result);
}

void derive_forward(const struct inquiry *inquiry, enum effort effort, struct finding *finding);
/* With `far`, tail calls are followed too. */
void derive_from_entry(const struct inquiry *inquiry, struct code_point entry, enum effort effort,
		       bool far, struct finding *finding);
