/* Keeping hold of a thread that leaves a call by longjmp or by an exception. */
#include "frames/control/engine.h"

enum {
	LONGJMP_STEPS_MAX = 20000,
	/* A stack pointer that moves further than this has changed stacks. */
	LONGJMP_DEPTH_MAX = 1 << 15,
};

static bool can_escape(const struct plan *plan)
{
	return plan->phase != PHASE_FREE && !plan->by_instruction &&
	       (plan->passes_calls || plan->detoured);
}

void escape_add_traps(struct controller *control, trap_list *traps)
{
	if (!can_escape(&control->plan))
		return;
	traps_append(traps, landmark_traps(control, LANDMARK_LONGJMP));
	traps_append(traps, landmark_traps(control, LANDMARK_SET_LANDING_PAD));
	traps_append(traps, landmark_traps(control, LANDMARK_SET_ARM_REGISTER));
	traps_append(traps, &control->plan.landing_pads);
}

/* Landing in a frame that the plan was stepping over changes nothing. */
static void land(struct controller *control, struct thread *thread)
{
	struct plan *plan = &control->plan;
	enum relation relation = plan_relation(control, thread);
	bool awaits_return = plan->kind == MOVE_FINISH || plan->phase == PHASE_REACH;
	if (relation == FRAME_INNER || (relation == FRAME_SAME && awaits_return))
		return;
	plan->steps_left = 0;
	plan_finish(control, HALT_STEPPED, 0);
}

/* The C library scrambles the address in a jmp_buf, so watch the jump itself. */
static struct error *follow_longjmp(struct controller *control, struct thread *thread, uint64_t sp)
{
	struct plan *plan = &control->plan;
	bool left = sp >= plan->longjmp_sp || plan->longjmp_sp - sp > LONGJMP_DEPTH_MAX;
	bool landed = plan->stepping.control == CONTROL_JUMP_INDIRECT && left;
	if (!landed && ++plan->longjmp_steps < LONGJMP_STEPS_MAX)
		return plan_step(control, thread);
	plan->longjmp_sp = 0;
	plan->wants_step = false;
	land(control, thread);
	return nullptr;
}

static uint64_t argument(struct controller *control, struct thread *thread, int index)
{
	return thread_register(control, thread, control->target->arch->argument_registers[index]);
}

/* A personality routine names its landing pad through the unwinder's public interface. */
static uint64_t announced_pad(struct controller *control, struct thread *thread, uint64_t pc,
			      uint64_t sp)
{
	if (traps_include(landmark_traps(control, LANDMARK_SET_LANDING_PAD), pc))
		return argument(control, thread, 1);
	/* _Unwind_VRS_Set(context, core registers, number, representation, &value) */
	uint64_t value = 0, pointer = 0;
	if (traps_include(landmark_traps(control, LANDMARK_SET_ARM_REGISTER), pc) &&
	    argument(control, thread, 1) == 0 && argument(control, thread, 2) == ARM_PC &&
	    space_read_uint(control->space, sp, 4, &pointer))
		space_read_uint(control->space, pointer, 4, &value);
	return value;
}

struct error *escape_arrive(struct controller *control, struct thread *thread, bool stepped,
			    bool *handled)
{
	struct plan *plan = &control->plan;
	struct code_point point;
	uint64_t sp = 0;
	TRY(thread_point(control, thread, &point, &sp));
	*handled = plan->longjmp_sp != 0;
	if (plan->longjmp_sp)
		return stepped ? follow_longjmp(control, thread, sp) : nullptr;
	if (stepped || !can_escape(plan))
		return nullptr;
	if (traps_include(&plan->landing_pads, point.address)) {
		plan->landing_pads.count = 0;
		land(control, thread);
		*handled = plan->done;
	} else if (traps_include(landmark_traps(control, LANDMARK_LONGJMP), point.address)) {
		*handled = true;
		plan->detoured = false;
		plan->longjmp_sp = sp;
		plan->longjmp_steps = 0;
		return plan_step(control, thread);
	}
	/* Only the last one that is named is entered. */
	uint64_t pad = announced_pad(control, thread, point.address, sp);
	struct code_point at = pointed_code(control, pad);
	if (pad && space_is_code(control->space, at.address) && may_be_code(control, at.address)) {
		plan->landing_pads.count = 0;
		VEC_PUSH(&plan->landing_pads, trap_at(control, at));
	}
	return nullptr;
}
