/* Deciding what a stop means: a halt for the user, or only another step on the way. */
#include "frames/control/engine.h"
#include "target/syscalls.h"

#include <inttypes.h>
#include <signal.h>

static bool process_ended(const struct controller *control)
{
	return control->held.kind == STOP_EXITED || control->held.kind == STOP_KILLED;
}

/* Halts for the hits, for the plan or for Ctrl-C; or else moves on. */
static struct error *conclude(struct controller *control, struct halt halt)
{
	/* A function called by a condition may have ended it. */
	if (process_ended(control))
		return nullptr;
	if (control->hits.count) {
		halt.reason = HALT_BREAKPOINT;
		report_halt(control, halt);
	} else if (control->plan.done) {
		return complete_plan(control, halt.thread);
	} else if (control->interrupting) {
		report_halt(control,
			    (struct halt){HALT_INTERRUPTED, halt.thread, .signal = SIGINT});
	} else {
		return move_on(control);
	}
	return nullptr;
}

static void finish_resolutions(struct controller *control, struct thread *thread, uint64_t pc,
			       uint64_t sp)
{
	for (size_t i = control->resolutions.count; i-- > 0;) {
		struct resolution *resolution = &control->resolutions.items[i];
		if (resolution->back.point.address != pc || resolution->back.sp != sp)
			continue;
		struct breakpoint *breakpoint = control_breakpoint(control, resolution->breakpoint);
		VEC_DROP(&control->resolutions, resolution);
		if (breakpoint)
			sites_add_resolved(control, breakpoint,
					   thread_register(control, thread,
							   control->target->arch->result_register));
	}
}

/* The thread has come to an instruction, by a step or by hitting a trap there. */
static struct error *arrive(struct controller *control, struct thread *thread, bool stepped)
{
	struct code_point point;
	uint64_t sp = 0;
	TRY(thread_point(control, thread, &point, &sp));
	uint64_t pc = point.address;
	int number = thread->number;
	mark_standing(control, thread, pc);
	storm_note_arrival(control, thread, pc, sp, stepped);
	if (stepped && control->watch_thread == number) {
		control->watch_thread = 0;
		check_watches(control, thread, control->watch_address);
	}
	if (!ends_detour(control, thread)) {
		if (needs_library_events(control) &&
		    traps_include(landmark_traps(control, LANDMARK_LIBRARY_EVENT), pc))
			refresh_modules(control);
		finish_resolutions(control, thread, pc, sp);
		check_watch_scopes(control, thread, pc, sp);
		check_sites(control, thread, pc);
	}
	if (process_ended(control))
		return nullptr;
	if (!control->hits.count && number == control->plan.thread)
		TRY(plan_arrive(control, thread, stepped));
	return conclude(control, (struct halt){.thread = thread});
}

static struct error *handle_signal(struct controller *control, struct thread *thread, int signal)
{
	bool known = signal > 0 && signal < SIGNAL_COUNT;
	const struct signal_policy *policy =
		&control->host.settings->signals[known ? signal : SIGTRAP];
	if (known)
		owe_signal(control, thread, signal, policy->stop);
	if (policy->stop) {
		report_halt(control, (struct halt){HALT_SIGNAL, thread, .signal = signal});
		return nullptr;
	}
	if (policy->print)
		notify(control,
		       (struct run_event){EVENT_SIGNAL, .signal = signal, .tid = thread->tid,
					  .thread_number = thread->number});
	return conclude(control, (struct halt){.thread = thread});
}

/* It is the program's own, or else one of ours that the stub reports after its removal. */
static struct error *handle_foreign_trap(struct controller *control, struct thread *thread,
					 struct code_point point)
{
	if (!is_own_trap(control, point))
		return conclude(control, (struct halt){.thread = thread});
	if (point.isa == ISA_X86_64) {
		point.address++;
		TRY(thread_jump(control, thread, point));
	}
	thread->signal = SIGTRAP;
	return handle_signal(control, thread, SIGTRAP);
}

static struct error *handle_trap(struct controller *control, const struct stop *stop)
{
	struct thread *thread = stop->thread;
	struct code_point point;
	TRY(thread_point(control, thread, &point, nullptr));
	const struct step *step = &control->step;
	bool stepping = step->thread == thread->number, moved = point.address != step->from;
	bool at_trap = traps_include(&control->inserted, point.address);
	bool stepped = stop->kind == STOP_STEP;
	if (stepping && step->by_hardware)
		stepped |= moved || (stop->kind == STOP_SIGNAL && !at_trap);
	else if (stepping)
		stepped |= traps_include(&step->traps, point.address);

	bool is_stuck = stepped && stepping && step->by_hardware && !moved;
	if (is_stuck && !at_trap && raises_trap(&step->instruction))
		return handle_foreign_trap(control, thread, point);
	if (is_stuck && step_fell_short(control, thread)) {
		/* A trap that is still in has yet to be reported. */
		if (at_trap)
			return arrive(control, thread, false);
		mark_standing(control, thread, point.address);
		standing_of(control, thread)->needs_traps = true;
		return conclude(control, (struct halt){.thread = thread});
	}
	if (stepped || at_trap)
		return arrive(control, thread, stepped);
	return stop->kind == STOP_SIGNAL ? handle_signal(control, thread, SIGTRAP)
					 : handle_foreign_trap(control, thread, point);
}

static struct error *handle_watchpoint(struct controller *control, const struct stop *stop)
{
	control->watch_thread = stop->thread->number;
	control->watch_address = stop->address;
	if (control->target->arch->id == ARCH_X86_64 || control->target->watches_late)
		return arrive(control, stop->thread, true);
	/* The access has yet to happen, and any breakpoint on it has been passed. */
	struct code_point point;
	TRY(thread_point(control, stop->thread, &point, nullptr));
	mark_standing(control, stop->thread, point.address);
	return move_on(control);
}

static struct error *handle_syscall(struct controller *control, const struct stop *stop)
{
	struct standing *standing = standing_of(control, stop->thread);
	if (standing)
		VEC_DROP(&control->standing, standing);
	check_catchpoints(control, stop);
	const char *name = syscall_name(control->target->arch, stop->number, &control->arena);
	return conclude(control, (struct halt){.thread = stop->thread,
					       .number = stop->number,
					       .syscall_return = stop->kind == STOP_SYSCALL_RETURN,
					       .message = name});
}

static void announce_fork(struct controller *control, const struct stop *stop, bool follow_child)
{
	const char *how = stop->kind == STOP_VFORK ? "vfork" : "fork";
	int64_t parent = control->target->pid;
	struct run_event event = {EVENT_NOTICE, .of_fork = true};
	if (follow_child) {
		event.text = arena_printf(&control->arena,
					  "[Attaching after process %" PRId64
					  " %s to child process %" PRId64 "]",
					  parent, how, stop->number);
		notify(control, event);
	}
	event.text = arena_printf(
		&control->arena, "[Detaching after %s from %s process %" PRId64 "]", how,
		follow_child ? "parent" : "child", follow_child ? parent : stop->number);
	notify(control, event);
}

struct error *settle_fork(struct controller *control, const struct stop *stop, bool follow_child)
{
	struct target *target = control->target;
	announce_fork(control, stop, follow_child);
	if (stop->kind == STOP_VFORK && !follow_child) {
		control->vfork_thread = stop->thread->number;
		AUTO_VEC trap_list hardware = {};
		VEC_EACH(trap, &control->inserted)
			if (trap->kind != TRAP_SOFTWARE)
				VEC_PUSH(&hardware, *trap);
		struct trap failed;
		TRY(traps_install(control, &hardware, &failed));
	}
	return target->live->follow_fork(target, stop->number, follow_child);
}

struct error *follow_pending_fork(struct controller *control)
{
	struct stop fork = control->fork;
	control->fork.kind = STOP_NONE;
	bool follow_child = control->host.settings->follow_child;
	if (fork.kind == STOP_NONE)
		return nullptr;
	bool was_stepping = fork.thread->number == control->plan.thread;
	/* The signals that we hold are the parent's. */
	if (follow_child) {
		hand_back_signals(control);
		control->owed.count = 0;
	}
	TRY(settle_fork(control, &fork, follow_child));
	if (!follow_child)
		return nullptr;
	struct target *target = control->target;
	forget_state(control);
	if (!target->threads.count)
		return error_failed("The child process is gone.");
	if (!was_stepping)
		plan_clear(&control->plan);
	control->plan.thread = target->threads.items[0]->number;
	notify(control, (struct run_event){EVENT_STARTED, .pid = target->pid});
	track_threads(control);
	return nullptr;
}

/* When caught, the child waits until the user has had the chance to choose which side to follow. */
static struct error *handle_fork(struct controller *control, const struct stop *stop)
{
	check_catchpoints(control, stop);
	control->fork = *stop;
	if (control->hits.count || control->interrupting)
		return conclude(control,
				(struct halt){.thread = stop->thread, .number = stop->number});
	return move_on(control);
}

static struct error *handle_exec(struct controller *control, const struct stop *stop)
{
	control->inserted.count = control->standing.count = control->detours.count = 0;
	control->resolutions.count = 0;
	control->vfork_thread = control->watch_thread = 0;
	plan_clear(&control->plan);
	control->plan.thread = stop->thread->number;
	delete_local_watches(control);
	target_invalidate_layout(control->target);
	const char *path = target_layout(control->target)->program;
	path = arena_string(&control->arena, path ? path : "??");
	notice(control, "process %" PRId64 " is executing new program: %s", control->target->pid,
	       path);
	forget_modules(control);
	TRY(control->host.exec(control->host.context));
	track_modules(control);
	check_catchpoints(control, stop);
	return conclude(control, (struct halt){.thread = stop->thread, .message = path});
}

static struct error *handle_thread_gone(struct controller *control, struct thread *thread)
{
	struct target *target = control->target;
	if (!thread && target->threads.count)
		thread = target->threads.items[0];
	control->vfork_thread = 0;
	/* A thread that ran alone only for a step leaves the others to carry on. */
	if (control->step.thread && !control->host.settings->lock_scheduler)
		return conclude(control, (struct halt){.thread = thread});
	report_halt(control, (struct halt){.reason = HALT_THREAD_EXITED, .thread = thread});
	return nullptr;
}

static bool was_interrupted_at(struct trace *trace, uint64_t pc)
{
	const struct frame *frame;
	for (size_t i = 1; i < HANDLER_DEPTH_MAX && (frame = stack_frame(trace_stack(trace), i));
	     i++)
		if (frame->interrupted && frame->pc == pc)
			return true;
	return false;
}

/* A step that admits handlers may be stopped inside one, which makes that a detour. */
static void notice_handler(struct controller *control)
{
	struct step *step = &control->step;
	struct thread *thread = target_thread_by_number(control->target, step->thread);
	struct code_point point;
	if (!step->admits_handlers || !thread ||
	    !succeeded(thread_point(control, thread, &point, nullptr)) ||
	    point.address == step->from || traps_include(&step->traps, point.address))
		return;
	struct trace *trace = nullptr;
	if (succeeded(thread_trace(control, thread, &trace)) &&
	    was_interrupted_at(trace, step->from))
		begin_detour(control, thread, &step->before);
}

struct error *handle_stop(struct controller *control, const struct stop *stop)
{
	bool in_kernel = stop->kind == STOP_SYSCALL_ENTRY || stop->kind == STOP_FORK ||
			 stop->kind == STOP_VFORK || stop->kind == STOP_VFORK_DONE;
	control->kernel_thread = in_kernel && stop->thread ? stop->thread->number : 0;
	if (stop->kind == STOP_EXITED || stop->kind == STOP_KILLED) {
		report_halt(control,
			    (struct halt){stop->kind == STOP_EXITED ? HALT_EXITED : HALT_KILLED,
					  .signal = stop->signal, .number = stop->number});
		return nullptr;
	}
	if (stop->kind == STOP_THREAD_GONE)
		return handle_thread_gone(control, stop->thread);
	if (!stop->thread)
		return error_failed("The target stopped without naming a thread.");
	notice_handler(control);
	switch (stop->kind) {
	case STOP_SIGNAL:
		/* Only a stub leaves it to us to tell our traps from the program's. */
		return stop->signal == SIGTRAP && control->target->kind == TARGET_REMOTE
			       ? handle_trap(control, stop)
			       : handle_signal(control, stop->thread, stop->signal);
	case STOP_BREAKPOINT:
	case STOP_STEP:
		return handle_trap(control, stop);
	case STOP_WATCHPOINT:
		return handle_watchpoint(control, stop);
	case STOP_SYSCALL_ENTRY:
	case STOP_SYSCALL_RETURN:
		return handle_syscall(control, stop);
	case STOP_FORK:
	case STOP_VFORK:
		return handle_fork(control, stop);
	case STOP_EXEC:
		return handle_exec(control, stop);
	case STOP_VFORK_DONE:
		control->vfork_thread = 0;
		[[fallthrough]];
	default:
		return conclude(control, (struct halt){.thread = stop->thread});
	}
}
