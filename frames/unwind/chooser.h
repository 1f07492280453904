/* Chooses, for one frame, the method that recovers its caller. */
#pragma once

#include "frames/unwind/apply.h"

struct step {
	bool found;
	struct result result; /* the caller's frame has its method, row and own doubt */
	struct row scratch;   /* holds a row that is good for this frame alone */
	const char *passed_over[METHOD_COUNT];

	/* If nothing was found. */
	enum stack_end end;
	const char *end_reason; /* where there is more to say than `end` does; or null */
	uint64_t end_address;   /* the missing memory, or the bad return address */
};

/* Without `may_guess`, leaves out the frame pointer and the scan. */
void choose_step(struct unwinder *unwinder, const struct foothold *here, bool may_guess,
		 struct step *step);
