/* One way of unwinding the program, with its score against the shadow stack. */
#pragma once

#include "frames/unwind/stack.h"
#include "shadow.h"

/* Each counts stops. */
enum tally {
	TALLY_STOPS,
	TALLY_EXACT,           /* every frame is right, and the end is called the end */
	TALLY_TRUSTED,         /* exact, and every frame is reliable */
	TALLY_MISLEADING,      /* a wrong frame is reliable, or a short stack is called complete */
	TALLY_WRONG_REGISTERS, /* in a reliable frame */
	TALLY_LOST_REGISTERS,  /* a callee-saved one is unknown in a reliable frame */
	TALLY_COUNT,
};

struct view {
	const char *program, *methods;
	bool forced; /* it lacks some methods, so it need not find every frame */
	struct space *space;
	struct unwinder *unwinder;
	unsigned tallies[TALLY_COUNT];
	VEC(uint64_t) shown; /* the PCs at fault in the misses that were printed */
};

[[nodiscard]] struct error *view_open(struct view *view, struct store *store,
				      struct target *target);
void view_close(struct view *view);
/* Scores the present stop, and prints a miss unless its like was printed before. */
[[nodiscard]] struct error *view_check(struct view *view, struct shadow *shadow);
/* Prints the tallies as a line of JSON. */
void view_print_score(const struct view *view);
