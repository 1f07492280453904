/* Setting the program going: first past the traps that threads stand on, then as planned. */
#include "frames/control/engine.h"

struct standing *standing_of(struct controller *control, const struct thread *thread)
{
	VEC_EACH(standing, &control->standing)
		if (standing->thread == thread->number)
			return standing;
	return nullptr;
}

void mark_standing(struct controller *control, const struct thread *thread, uint64_t pc)
{
	struct standing *standing = standing_of(control, thread);
	if (standing)
		VEC_DROP(&control->standing, standing);
	VEC_PUSH(&control->standing, (struct standing){.thread = thread->number, .pc = pc});
}

static bool is_locked(const struct controller *control)
{
	const struct run_settings *settings = control->host.settings;
	return target_thread_by_number(control->target, control->plan.thread) &&
	       (settings->lock_scheduler ||
		(settings->lock_when_stepping && control->plan.phase != PHASE_FREE));
}

static bool may_run(const struct controller *control, int thread)
{
	return !is_locked(control) || thread == control->plan.thread;
}

/* Drops the marks and signals that no longer mean anything. */
static void prune(struct controller *control)
{
	for (size_t i = control->standing.count; i-- > 0;) {
		struct standing *standing = &control->standing.items[i];
		struct thread *thread = target_thread_by_number(control->target, standing->thread);
		struct code_point point;
		if (!thread || !succeeded(thread_point(control, thread, &point, nullptr)) ||
		    point.address != standing->pc || thread_in_syscall(control, thread))
			VEC_DROP(&control->standing, standing);
	}
	prune_signals(control);
}

/* `stepi` after a stop for a signal goes to the handler's first instruction. */
static bool steps_into_handler(struct controller *control, const struct owed_signal *owed)
{
	return owed->seen && owed->thread == control->plan.thread &&
	       control->plan.kind == MOVE_STEPI && control->target->live->can_step(control->target);
}

static bool can_step_now(struct controller *control, struct thread *thread)
{
	struct owed_signal *owed = urgent_signal(control, thread->number);
	if (!owed || steps_into_handler(control, owed))
		return true;
	begin_detour(control, thread, &thread->regs);
	return false;
}

static struct thread *next_to_step(struct controller *control)
{
	struct target *target = control->target;
	struct thread *thread = target_thread_by_number(target, control->watch_thread);
	if (thread)
		return thread;
	for (size_t i = control->standing.count; i-- > 0;) {
		struct standing standing = control->standing.items[i];
		thread = target_thread_by_number(target, standing.thread);
		if (may_run(control, standing.thread) &&
		    trap_blocks(control, thread, standing.pc) && can_step_now(control, thread))
			return thread;
	}
	thread = target_thread_by_number(target, control->plan.thread);
	bool wanted = thread && control->plan.wants_step && !control->plan.detoured;
	return wanted && can_step_now(control, thread) ? thread : nullptr;
}

static struct resume step_request(struct controller *control, struct thread *thread)
{
	struct step *step = &control->step;
	struct resume request = {.thread = thread};
	struct owed_signal *owed = urgent_signal(control, thread->number);
	if (owed && steps_into_handler(control, owed)) {
		request.signal = take_signal(control, owed);
		step->by_hardware = step->alone = true;
	}
	request.action = step->by_hardware ? RESUME_STEP : RESUME_CONTINUE;
	request.others = step->alone || is_locked(control) ? RESUME_STAY : RESUME_CONTINUE;
	return request;
}

static struct resume run_request(struct controller *control)
{
	struct resume request = {
		.thread = target_thread_by_number(control->target, control->plan.thread),
		.action = RESUME_CONTINUE,
		.others = is_locked(control) ? RESUME_STAY : RESUME_CONTINUE,
	};
	VEC_EACH(owed, &control->owed) {
		if (may_run(control, owed->thread)) {
			request.thread = target_thread_by_number(control->target, owed->thread);
			request.signal = take_signal(control, owed);
			break;
		}
	}
	return request;
}

/* A thread that went on without its signal might next stop where it cannot be given one. */
static void add_other_signals(struct controller *control, const struct resume *request)
{
	struct target *target = control->target;
	if (request->others != RESUME_CONTINUE || !target->live->add_signal)
		return;
	for (size_t i = 0; i < control->owed.count;) {
		struct owed_signal *owed = &control->owed.items[i];
		struct thread *thread = target_thread_by_number(target, owed->thread);
		bool is_free = owed->thread != control->step.thread;
		if ((thread != request->thread || is_free) &&
		    target->live->add_signal(target, thread, owed->signal))
			take_signal(control, owed);
		else
			i++;
	}
}

static bool owes_more(struct controller *control)
{
	VEC_EACH(owed, &control->owed)
		if (may_run(control, owed->thread))
			return true;
	return false;
}

static struct error *sync_syscalls(struct controller *control)
{
	bool wanted = control->step.to_syscall;
	VEC_EACH(breakpoint, &control->breakpoints)
		wanted |= (*breakpoint)->enabled && (*breakpoint)->kind == CATCH_SYSCALL;
	if (wanted != control->catches_syscalls)
		TRY(control->target->live->catch_syscalls(control->target, wanted));
	control->catches_syscalls = wanted;
	return nullptr;
}

/* While another thread's stop was handled, the plan's thread may have made its step. */
static bool catch_up(struct controller *control)
{
	struct plan *plan = &control->plan;
	struct thread *thread = target_thread_by_number(control->target, plan->thread);
	struct code_point point;
	if (!thread && plan->phase != PHASE_FREE)
		plan_clear(plan);
	if (!thread || !plan->wants_step || plan->detoured ||
	    !succeeded(thread_point(control, thread, &point, nullptr)) ||
	    point.address == plan->stepping.address || thread_in_syscall(control, thread))
		return false;
	control->held = (struct stop){.kind = STOP_STEP, .thread = thread};
	return true;
}

static struct error *prepare(struct controller *control, struct thread **stepper)
{
	struct trap failed;
	step_clear(&control->step);
	*stepper = control->vfork_thread ? nullptr : next_to_step(control);
	if (*stepper)
		TRY(step_prepare(control, *stepper));
	struct error *error = traps_sync(control, &failed);
	struct thread *thread = target_thread_by_number(control->target, control->plan.thread);
	if (!error || error->kind == ERROR_DISCONNECTED || !thread ||
	    !plan_slow_down(control, thread))
		return error;
	error_destroy(error);
	return prepare(control, stepper);
}

struct error *move_on(struct controller *control)
{
	struct target *target = control->target;
	TRY(follow_pending_fork(control));
	if (!control->vfork_thread && catch_up(control))
		return nullptr;
	prune(control);
	struct thread *stepper = nullptr;
	TRY(prepare(control, &stepper));
	TRY(sync_signals(control));
	TRY(sync_syscalls(control));

	struct resume request = {target_thread_by_number(target, control->vfork_thread),
				 RESUME_CONTINUE, 0, RESUME_STAY};
	if (!request.thread)
		request = stepper ? step_request(control, stepper) : run_request(control);
	if (request.others == RESUME_CONTINUE || (!stepper && !control->vfork_thread))
		for (size_t i = control->standing.count; i-- > 0;)
			if (may_run(control, control->standing.items[i].thread) &&
			    control->standing.items[i].thread != control->step.thread)
				VEC_DROP(&control->standing, &control->standing.items[i]);
	/* A line without calls, in the only thread, cannot have mapped or loaded anything. */
	bool contained = control->plan.phase != PHASE_FREE && !control->plan.passes_calls &&
			 target->threads.count == 1;
	if (!contained && !(stepper && control->step.alone)) {
		control->layout_stale = true;
		control->modules_stale |= !needs_library_events(control) ||
					  !landmark_traps(control, LANDMARK_LIBRARY_EVENT)->count;
	}
	add_other_signals(control, &request);
	forget_state(control);
	TRY(target->live->resume(target, &request));
	control->moving = true;
	/* A signal that this resume could not carry needs a stop of its own. */
	if (!stepper && request.signal && owes_more(control))
		return target->live->interrupt(target);
	return nullptr;
}
