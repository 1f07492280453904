/* Finding every way out of a stretch of code, so that a loop inside it runs at full speed. */
#include "frames/control/engine.h"

enum {
	/* Beyond this many instructions, the edge of what was seen gets the traps. */
	EXPLORED_MAX = 1024,
};

struct search {
	struct controller *control;
	const struct region *region;
	VEC(struct code_point) points; /* all that were reached, in the order of their visits */
};

static void reach(struct search *search, struct code_point point)
{
	VEC_EACH(seen, &search->points)
		if (seen->address == point.address)
			return;
	VEC_PUSH(&search->points, point);
}

/* Follows an instruction, and says whether it has to be watched as it runs. */
static bool follow(struct search *search, const struct instruction *instruction)
{
	struct controller *control = search->control;
	bool calls = instruction_calls(instruction);
	bool watched = instruction->control == CONTROL_JUMP_INDIRECT ||
		       (calls && search->region->enters(control, instruction));
	bool leaves = watched || instruction->control == CONTROL_JUMP ||
		      instruction->control == CONTROL_TRAP;
	bool may_not_return = calls || instruction->control == CONTROL_SYSCALL;
	control->plan.passes_calls |= may_not_return && !watched;
	if (instruction->control == CONTROL_JUMP)
		reach(search, (struct code_point){instruction->target, instruction->target_isa, 0});
	if ((!leaves || instruction->condition != COND_ALWAYS) &&
	    (!may_not_return || may_be_code(control, instruction_end(instruction))))
		reach(search, point_after(instruction));
	return watched;
}

/* With few traps to be had, only a call is worth one. */
static void go_by_instruction(struct controller *control, const struct region *region)
{
	struct plan *plan = &control->plan;
	if (!instruction_calls(&plan->stepping) || region->enters(control, &plan->stepping))
		return;
	plan->wants_step = false;
	plan->passes_calls = true;
	VEC_PUSH(&plan->traps, trap_at(control, point_after(&plan->stepping)));
}

struct error *explore(struct controller *control, struct thread *thread,
		      const struct region *region)
{
	struct plan *plan = &control->plan;
	struct code_point start;
	TRY(thread_point(control, thread, &start, nullptr));
	plan->detoured = plan->wants_step = false;
	trap_list previous = plan->traps;
	plan->traps = (trap_list){};
	struct search search = {.control = control, .region = region};
	reach(&search, start);
	bool must_step = plan->by_instruction;
	for (size_t i = 0; !must_step && i < search.points.count; i++) {
		struct code_point point = search.points.items[i];
		struct instruction instruction;
		bool inside = !i || (i < EXPLORED_MAX && region->contains(control, point.address));
		/* In an IT block a trap is skipped with its instruction, so look past it. */
		bool lifted = (inside || point.it) && lift_at(control, point, &instruction);
		bool watched = !lifted || follow(&search, &instruction);
		must_step = !i && watched;
		if (watched || !inside)
			VEC_PUSH(&plan->traps, trap_at(control, point));
	}
	VEC_FREE(&search.points);
	if (!must_step) {
		VEC_FREE(&previous);
		return nullptr;
	}
	/* The traps that are in already may as well stay, which spares a slow link. */
	VEC_FREE(&plan->traps);
	plan->traps = previous;
	if (plan->by_instruction)
		plan->traps.count = 0;
	TRY(plan_step(control, thread));
	go_by_instruction(control, region);
	return nullptr;
}
