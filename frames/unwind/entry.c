#include "frames/unwind/entry.h"

#include "frames/unwind/derive.h"

enum {
	BEFORE_PROLOGUE_MAX = 64, /* how much code may stand between an entry and its first push */
};

static bool reaches(struct unwinder *unwinder, struct code_point entry, struct code_point at)
{
	struct finding finding;
	derive_from_entry(&(struct inquiry){.unwinder = unwinder, .at = at}, entry, EFFORT_FULL,
			  false, &finding);
	return finding.reached;
}

bool frame_entry(struct unwinder *unwinder, const struct frame *frame, const struct frame *caller,
		 uint64_t *entry)
{
	unwinder_refresh(unwinder);
	const struct instruction *own = frame_call(unwinder, frame),
				 *call = frame_call(unwinder, caller);
	struct code_point at = own ? point_of(own) : (struct code_point){frame->pc, frame->isa, 0};
	struct span function;
	bool found = unwinder_function(unwinder, at.address, at.isa, &function);
	*entry = found ? function.start : 0;
	/* A call that leads here from further off went through a tail call. */
	if (!call || call->control != CONTROL_CALL ||
	    (found && function.start - call->target > BEFORE_PROLOGUE_MAX) ||
	    !reaches(unwinder, point_of_target(call), at))
		return found;
	*entry = call->target;
	return true;
}
