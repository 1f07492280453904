/* The program's signals: those that we hold for it, and handlers that get in the way of steps. */
#include "frames/control/engine.h"

#include <signal.h>

enum {

	/* Handlers that never return leave theirs behind. */
	DETOURS_MAX = 1024,
	/*
	 * A timer may fire faster than we can step. The first signal to get in the way of an
	 * instruction is handled before it; the second waits until it is done; and after the third,
	 * the target delivers them by itself while the thread runs to a trap on the next one.
	 */
	STORM_WAITS = 2,
	STORM_ADMITS = 3,
};

bool signal_is_synchronous(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGTRAP || signal == SIGSYS;
}

static unsigned count_interruption(struct controller *control, struct thread *thread)
{
	struct storm *storm = &control->storm;
	uint64_t pc = control->step.from,
		 sp = control->step.before.value[control->target->arch->sp];
	if (storm->thread != thread->number || storm->pc != pc || storm->sp != sp)
		*storm = (struct storm){.thread = thread->number, .pc = pc, .sp = sp};
	return ++storm->signals;
}

bool storm_blocks_step(const struct controller *control, const struct thread *thread, uint64_t pc)
{
	const struct storm *storm = &control->storm;
	return storm->thread == thread->number && storm->pc == pc &&
	       storm->signals >= STORM_ADMITS && !storm->handler_stops;
}

void storm_note_arrival(struct controller *control, const struct thread *thread, uint64_t pc,
			uint64_t sp, bool stepped)
{
	struct storm *storm = &control->storm;
	if (storm->thread != thread->number)
		return;
	if (stepped)
		*storm = (struct storm){};
	else
		storm->handler_stops |= pc != storm->pc || sp != storm->sp;
}

void owe_signal(struct controller *control, struct thread *thread, int signal, bool seen)
{
	/* gdbserver lets some of its own slip through, which would leave the process stopped. */
	if (signal == SIGSTOP && control->target->kind == TARGET_REMOTE)
		return;
	struct owed_signal owed = {thread->number, signal, .by_policy = true, .seen = seen};
	/* A step that is not made alone is a system call, which may be waiting for the signal. */
	if (!seen && control->step.thread == thread->number && !signal_is_synchronous(signal))
		owed.can_wait =
			count_interruption(control, thread) >= STORM_WAITS && control->step.alone;
	/* As in the kernel, only real-time signals queue up. */
	VEC_EACH(other, &control->owed) {
		if (other->thread == owed.thread && other->signal == signal &&
		    signal < FIRST_REALTIME_SIGNAL) {
			*other = owed;
			return;
		}
	}
	VEC_PUSH(&control->owed, owed);
}

int take_signal(struct controller *control, struct owed_signal *owed)
{
	/* Real-time signals keep their order. */
	int signal = owed->signal;
	VEC_REMOVE(&control->owed, owed);
	return signal;
}

void drop_signal(struct controller *control, struct thread *thread, int signal)
{
	if (thread && control->target->live->drop_signal)
		control->target->live->drop_signal(control->target, thread, signal);
}

void prune_signals(struct controller *control)
{
	for (size_t i = control->owed.count; i-- > 0;) {
		struct owed_signal *owed = &control->owed.items[i];
		struct target *target = control->target;
		/* A thread may end before it is given its signal, which was most likely for the
		 * process. */
		if (!target_thread_by_number(target, owed->thread) && target->threads.count &&
		    !signal_is_synchronous(owed->signal))
			owed->thread = target->threads.items[0]->number;
		struct thread *thread = target_thread_by_number(target, owed->thread);
		if (!thread ||
		    (owed->by_policy && !control->host.settings->signals[owed->signal].pass))
			drop_signal(control, thread, take_signal(control, owed));
	}
}

struct owed_signal *urgent_signal(struct controller *control, int thread)
{
	VEC_EACH(owed, &control->owed)
		if (owed->thread == thread && !owed->can_wait)
			return owed;
	return nullptr;
}

void replace_signal(struct controller *control, struct thread *thread, int signal)
{
	/* One that the user gives again keeps its details. */
	for (struct owed_signal *owed; (owed = urgent_signal(control, thread->number));) {
		int replaced = take_signal(control, owed);
		if (replaced != signal)
			drop_signal(control, thread, replaced);
	}
	if (signal > 0 && signal < SIGNAL_COUNT)
		VEC_PUSH(&control->owed,
			 (struct owed_signal){thread->number, signal, .seen = true});
}

void hand_back_signals(struct controller *control)
{
	struct target *target = control->target;
	struct stop *held = &control->held;
	if (held->kind == STOP_SIGNAL && held->thread && held->signal < SIGNAL_COUNT)
		VEC_PUSH(&control->owed,
			 (struct owed_signal){held->thread->number, held->signal,
					      .by_policy = held->signal == SIGTRAP});
	prune_signals(control);
	VEC_EACH(thread, &target->threads)
		(*thread)->signal = 0;
	VEC_EACH(owed, &control->owed) {
		struct thread *thread = target_thread_by_number(target, owed->thread);
		if (thread->signal && target->live->queue_signal)
			target->live->queue_signal(target, thread, owed->signal);
		else
			thread->signal = owed->signal;
	}
}

struct error *sync_signals(struct controller *control)
{
	uint64_t passed = 0;
	bool may_pass = !control->step.thread || control->step.admits_handlers;
	for (int signal = 1; may_pass && signal < SIGNAL_COUNT; signal++) {
		const struct signal_policy *policy = &control->host.settings->signals[signal];
		if (policy->pass && !policy->stop && !policy->print)
			passed |= signal_mask(signal);
	}
	if (passed == control->passed_signals)
		return nullptr;
	control->passed_signals = passed;
	struct error *error = control->target->live->pass_signals(control->target, passed);
	if (error && error->kind != ERROR_UNSUPPORTED)
		return error;
	error_destroy(error);
	return nullptr;
}

void add_detour(struct controller *control, struct detour detour)
{
	if (control->detours.count == DETOURS_MAX)
		VEC_DROP(&control->detours, control->detours.items);
	VEC_PUSH(&control->detours, detour);
}

/* A handler runs with every trap in and every thread going. */
void begin_detour(struct controller *control, struct thread *thread, const struct regs *regs)
{
	struct standing *standing = standing_of(control, thread);
	if (standing && trap_blocks(control, thread, standing->pc))
		add_detour(control, (struct detour){thread->number, .regs = *regs});
	if (standing)
		VEC_DROP(&control->standing, standing);
	if (thread->number == control->plan.thread && control->plan.wants_step)
		control->plan.detoured = true;
}

bool ends_detour(struct controller *control, struct thread *thread)
{
	const struct regs *regs = nullptr;
	if (!control->detours.count || !succeeded(target_regs(control->target, thread, &regs)))
		return false;
	VEC_EACH(detour, &control->detours) {
		if (detour->thread != thread->number ||
		    !same_registers(control, &detour->regs, regs))
			continue;
		/* A breakpoint instruction clears the flag, so this hit was still unreported. */
		bool is_news = detour->by_flag && thread_passes_hardware(control, thread);
		VEC_DROP(&control->detours, detour);
		return !is_news;
	}
	return false;
}
