/* Turning a motion into a plan, and following the plan from one arrival to the next. */
#include "frames/control/engine.h"

void plan_clear(struct plan *plan)
{
	VEC_FREE(&plan->traps);
	VEC_FREE(&plan->landing_pads);
	*plan = (struct plan){};
}

static bool frame_cfa(struct controller *control, struct thread *thread, size_t index,
		      uint64_t *cfa)
{
	struct trace *trace = nullptr;
	return succeeded(thread_trace(control, thread, &trace)) &&
	       stack_cfa(trace_stack(trace), index, cfa);
}

void plan_take_frame(struct controller *control, struct thread *thread, size_t index)
{
	control->plan.has_cfa = frame_cfa(control, thread, index, &control->plan.cfa);
}

/* A handler's own stack may lie above the one that it interrupted. */
static bool is_in_handler(struct controller *control, struct thread *thread)
{
	struct trace *trace = nullptr;
	if (!succeeded(thread_trace(control, thread, &trace)))
		return false;
	const struct frame *frame;
	for (size_t i = 1; i < HANDLER_DEPTH_MAX && (frame = stack_frame(trace_stack(trace), i));
	     i++)
		if (frame->interrupted && frame->sp <= control->plan.cfa)
			return true;
	return false;
}

enum relation plan_relation(struct controller *control, struct thread *thread)
{
	uint64_t cfa = 0;
	if (!control->plan.has_cfa || !frame_cfa(control, thread, 0, &cfa) ||
	    cfa == control->plan.cfa)
		return FRAME_SAME;
	return cfa < control->plan.cfa || is_in_handler(control, thread) ? FRAME_INNER
									 : FRAME_OUTER;
}

void plan_finish(struct controller *control, enum halt_reason reason, size_t hide_inline)
{
	control->plan.done = true;
	control->plan.reason = reason;
	control->plan.hide_inline = hide_inline;
}

struct error *plan_step(struct controller *control, struct thread *thread)
{
	struct plan *plan = &control->plan;
	struct code_point point;
	TRY(thread_point(control, thread, &point, &plan->stepping_sp));
	if (!lift_at(control, point, &plan->stepping))
		plan->stepping = (struct instruction){.address = point.address, .isa = point.isa};
	plan->wants_step = true;
	plan->passes_calls |= plan->stepping.control == CONTROL_SYSCALL;
	return nullptr;
}

void plan_return(struct controller *control, struct return_point back)
{
	struct plan *plan = &control->plan;
	plan->phase = PHASE_RETURN;
	plan->back = back;
	plan->wants_step = false;
	plan->passes_calls = true;
	plan->traps.count = 0;
	/* What follows a call that never returns may be data. */
	if (may_be_code(control, back.point.address))
		VEC_PUSH(&plan->traps, trap_at(control, back.point));
}

struct error *return_point_of(const struct frame *caller, struct return_point *back)
{
	if (!caller)
		return error_failed("Cannot find the caller of this frame.");
	if (caller->doubt || caller->after_gap)
		return error_failed(
			"The calling frame is UNRELIABLE (%s), so a breakpoint there could "
			"harm the program.",
			caller->doubt ? caller->doubt : "frames may be missing before it");
	*back = (struct return_point){{caller->pc, caller->isa, 0}, caller->sp};
	return nullptr;
}

struct error *caller_of(struct controller *control, struct thread *thread,
			struct return_point *back)
{
	struct trace *trace = nullptr;
	TRY(thread_trace(control, thread, &trace));
	return return_point_of(stack_frame(trace_stack(trace), 1), back);
}

/* A frame that made a tail call is never returned to. */
static bool real_caller(struct trace *trace, size_t level, struct source_frame *caller)
{
	while (trace_frame(trace, ++level, caller))
		if (caller->kind != FRAME_TAIL_CALL)
			return true;
	return false;
}

static struct error *begin_instruction(struct controller *control, struct thread *thread)
{
	struct plan *plan = &control->plan;
	plan->phase = PHASE_INSTRUCTION;
	TRY(plan_step(control, thread));
	if (plan->kind == MOVE_NEXTI && instruction_calls(&plan->stepping) &&
	    !thread_in_syscall(control, thread))
		plan_return(control,
			    (struct return_point){point_after(&plan->stepping), plan->stepping_sp});
	return nullptr;
}

static struct error *begin_finish(struct controller *control, struct trace *trace,
				  const struct source_frame *frame)
{
	struct source_frame caller;
	struct return_point back;
	if (!real_caller(trace, frame->level, &caller))
		return error_failed("\"finish\" not meaningful in the outermost frame.");
	if (frame->kind == FRAME_INLINE)
		return line_begin(control, trace_thread(trace), frame);
	TRY(return_point_of(caller.machine, &back));
	plan_return(control, back);
	if (frame->kind == FRAME_NORMAL)
		control->plan.finishing = frame->place->die;
	return nullptr;
}

static struct error *find_location(struct controller *control, const struct motion *motion,
				   const struct linespec_default *defaults, site_list *sites)
{
	struct viewpoint view = {motion->thread, motion->level, *defaults};
	return sites_find(control, motion->location, nullptr, &view, sites);
}

static struct error *begin_reach(struct controller *control, const struct motion *motion,
				 const struct linespec_default *defaults)
{
	struct plan *plan = &control->plan;
	CLEANUP(sites_free) site_list sites = {};
	TRY(find_location(control, motion, defaults, &sites));
	struct trace *trace = nullptr;
	struct source_frame frame, caller;
	struct return_point back;
	TRY(thread_trace(control, motion->thread, &trace));
	if (trace_frame(trace, motion->level, &frame) &&
	    succeeded(return_point_of(stack_frame(trace_stack(trace), frame.machine->index + 1),
				      &back)) &&
	    real_caller(trace, motion->level, &caller))
		plan_return(control, back);
	plan->phase = PHASE_REACH;
	plan->passes_calls = true;
	VEC_EACH(site, &sites)
		VEC_PUSH(&plan->traps,
			 trap_at(control, (struct code_point){site->address, site->isa, 0}));
	return nullptr;
}

static struct error *jump(struct controller *control, const struct motion *motion,
			  const struct linespec_default *defaults)
{
	CLEANUP(sites_free) site_list sites = {};
	TRY(find_location(control, motion, defaults, &sites));
	if (sites.count != 1)
		return error_failed("The location is ambiguous: it has %zu addresses.",
				    sites.count);
	struct standing *standing = standing_of(control, motion->thread);
	if (standing)
		VEC_DROP(&control->standing, standing);
	return thread_jump(control, motion->thread,
			   (struct code_point){sites.items[0].address, sites.items[0].isa, 0});
}

struct error *plan_begin(struct controller *control, const struct motion *motion,
			 const struct linespec_default *defaults)
{
	struct plan *plan = &control->plan;
	struct thread *thread = motion->thread;
	plan_clear(plan);
	plan->kind = motion->kind;
	plan->thread = thread->number;
	plan->steps_left = motion->count ? motion->count - 1 : 0;
	if (motion->kind == MOVE_CONTINUE)
		return motion->location ? jump(control, motion, defaults) : nullptr;

	bool from_selected = motion->kind == MOVE_FINISH || motion->location;
	size_t level = from_selected ? motion->level : 0;
	struct trace *trace = nullptr;
	struct source_frame frame;
	TRY(thread_trace(control, thread, &trace));
	if (!trace_frame(trace, level, &frame))
		return error_failed("No frame at level %zu.", level);
	plan_take_frame(control, thread, frame.machine->index);
	plan->first_cfa = plan->cfa;
	plan->first_place = *frame.place;
	if (motion->kind == MOVE_STEPI || motion->kind == MOVE_NEXTI)
		return begin_instruction(control, thread);
	if (motion->kind == MOVE_FINISH)
		return begin_finish(control, trace, &frame);
	if (motion->kind == MOVE_ADVANCE && !motion->location)
		return error_create(ERROR_USAGE, "Argument required (a location).");
	return motion->location ? begin_reach(control, motion, defaults)
				: line_begin(control, thread, &frame);
}

static struct error *arrive_by_return(struct controller *control, struct thread *thread,
				      uint64_t pc)
{
	struct plan *plan = &control->plan;
	size_t hide = inlines_starting_at(control->space, pc);
	if (plan->kind == MOVE_NEXTI) {
		plan_finish(control, HALT_STEPPED, hide);
	} else if (plan->kind == MOVE_FINISH && !plan->scope.places.count) {
		plan_finish(control, HALT_FINISHED, hide);
	} else {
		enum relation relation =
			plan->scope.places.count ? plan_relation(control, thread) : FRAME_OUTER;
		return line_arrive(control, thread, relation);
	}
	return nullptr;
}

static struct error *arrive_in_line(struct controller *control, struct thread *thread, uint64_t pc,
				    bool stepped)
{
	struct plan *plan = &control->plan;
	const struct instruction *last = &plan->stepping;
	bool branched = stepped && pc != instruction_end(last);
	if (branched && instruction_calls(last)) {
		plan->back = (struct return_point){point_after(last), plan->stepping_sp};
		return line_enter(control, thread);
	}
	enum relation relation =
		branched && last->is_return ? FRAME_OUTER : plan_relation(control, thread);
	if (relation == FRAME_INNER && !stepped)
		return nullptr;
	return line_arrive(control, thread, relation == FRAME_INNER ? FRAME_SAME : relation);
}

/* The caller's trap, if there is one, comes first; a recursive call may return to it too. */
static bool has_reached(struct controller *control, struct thread *thread, uint64_t pc, uint64_t sp)
{
	struct plan *plan = &control->plan;
	size_t skipped = plan->back.point.address == plan->traps.items[0].address;
	trap_list location = {.items = plan->traps.items + skipped,
			      .count = plan->traps.count - skipped};
	if (return_reached(&plan->back, pc, sp))
		return true;
	return traps_include(&location, pc) &&
	       (plan->kind == MOVE_ADVANCE || plan_relation(control, thread) != FRAME_INNER);
}

struct error *plan_arrive(struct controller *control, struct thread *thread, bool stepped)
{
	struct plan *plan = &control->plan;
	if (plan->phase == PHASE_FREE)
		return nullptr;
	struct code_point point;
	uint64_t sp = 0;
	TRY(thread_point(control, thread, &point, &sp));
	uint64_t pc = point.address;
	if (plan->detoured && pc == plan->stepping.address && sp == plan->stepping_sp) {
		plan->detoured = false;
		return nullptr;
	}
	stepped &= plan->wants_step && !plan->detoured;
	bool handled = false;
	TRY(escape_arrive(control, thread, stepped, &handled));
	if (handled || (!stepped && !traps_include(&plan->traps, pc)))
		return nullptr;

	size_t hide = inlines_starting_at(control->space, pc);
	switch (plan->phase) {
	case PHASE_LINE:
		return arrive_in_line(control, thread, pc, stepped);
	case PHASE_STUB:
		return line_enter(control, thread);
	case PHASE_RETURN:
		return return_reached(&plan->back, pc, sp) ? arrive_by_return(control, thread, pc)
							   : nullptr;
	case PHASE_REACH:
		if (has_reached(control, thread, pc, sp))
			plan_finish(control, HALT_REACHED, hide);
		return nullptr;
	default:
		plan_finish(control, HALT_STEPPED, hide);
		return nullptr;
	}
}

bool plan_slow_down(struct controller *control, struct thread *thread)
{
	struct plan *plan = &control->plan;
	if (plan->phase == PHASE_FREE || plan->by_instruction)
		return false;
	plan->by_instruction = true;
	return plan->phase != PHASE_LINE || succeeded(line_explore(control, thread));
}

bool plan_changed_frame(struct controller *control, struct thread *thread)
{
	const struct plan *plan = &control->plan;
	struct trace *trace = nullptr;
	struct source_frame frame;
	uint64_t cfa = 0;
	if (!succeeded(thread_trace(control, thread, &trace)) || !trace_frame(trace, 0, &frame))
		return true;
	frame_cfa(control, thread, 0, &cfa);
	return cfa != plan->first_cfa || !same_scope(frame.place, &plan->first_place);
}
