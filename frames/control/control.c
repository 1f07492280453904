/* The life of a controlled process: binding, resuming, pumping and halting. */
#include "frames/control/engine.h"
#include "frames/eval/format.h"
#include "support/file.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

enum {
	STOPS_PER_PUMP = 16,
	POLL_MS = 50,
};

void run_settings_init(struct run_settings *settings)
{
	*settings = (struct run_settings){};
	for (int signal = 1; signal < SIGNAL_COUNT; signal++)
		settings->signals[signal] = (struct signal_policy){true, true, true};
	/* The last two are the C library's own, for cancellation and setuid. */
	static const int routine[] = {SIGALRM, SIGURG,   SIGIO, SIGVTALRM, SIGPROF,
				      SIGCHLD, SIGWINCH, 32,    33};
	for (size_t i = 0; i < COUNT_OF(routine); i++)
		settings->signals[routine[i]] = (struct signal_policy){.pass = true};
	settings->signals[SIGINT].pass = settings->signals[SIGTRAP].pass = false;
}

struct controller *control_create(const struct control_host *host)
{
	struct controller *control = NEW(struct controller);
	control->host = *host;
	control->space = host->space;
	control->wake = eventfd(1, EFD_CLOEXEC);
	track_modules(control);
	return control;
}

void control_destroy(struct controller *control)
{
	VEC_EACH(breakpoint, &control->breakpoints)
		breakpoint_destroy(*breakpoint);
	control->breakpoints.count = 0;
	forget_modules(control);
	plan_clear(&control->plan);
	step_clear(&control->step);
	VEC_FREE(&control->breakpoints);
	VEC_FREE(&control->resolutions);
	VEC_FREE(&control->threads);
	VEC_FREE(&control->modules);
	VEC_FREE(&control->inserted);
	VEC_FREE(&control->stranded);
	VEC_FREE(&control->standing);
	VEC_FREE(&control->detours);
	VEC_FREE(&control->owed);
	VEC_FREE(&control->hits);
	arena_free(&control->arena);
	close_indirect(&control->wake);
	free(control);
}

bool control_has_process(const struct controller *control)
{
	return control->target != nullptr;
}

bool control_is_running(const struct controller *control)
{
	return control->running;
}

void notice(struct controller *control, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = alloc_vprintf(format, arguments);
	va_end(arguments);
	notify(control, (struct run_event){EVENT_NOTICE, .text = text});
}

void forget_state(struct controller *control)
{
	*control->host.hide_inline = 0;
	control->host.invalidate(control->host.context);
	target_invalidate(control->target);
}

void control_bind(struct controller *control)
{
	struct target *target = control->target = control->space->target;
	notify(control, (struct run_event){EVENT_STARTED, .pid = target->pid});
	track_threads(control);
	control_reload(control);
	/* A stub may have been holding a program that crashed before we came. */
	struct thread *thread = target->event_thread;
	if (thread && thread->signal > 0 && thread->signal < SIGNAL_COUNT &&
	    thread->signal != SIGSTOP)
		VEC_PUSH(&control->owed,
			 (struct owed_signal){thread->number, thread->signal, .by_policy = true});
}

void control_announce(struct controller *control)
{
	struct target *target = control->target;
	report_halt(control,
		    (struct halt){.reason = HALT_ENTRY,
				  .thread = target->event_thread ? target->event_thread
								 : target->threads.items[0]});
}

/* A child that is still held would keep its copies of the breakpoints. */
static void release_child(struct controller *control)
{
	const struct stop *held = &control->held;
	const struct stop *fork =
		held->kind == STOP_FORK || held->kind == STOP_VFORK ? held : &control->fork;
	if (fork->kind != STOP_NONE)
		error_destroy(settle_fork(control, fork, false));
}

void control_unbind(struct controller *control, bool detached)
{
	if (!control->target)
		return;
	int64_t pid = control->target->pid;
	if (detached)
		release_child(control);
	hand_back_signals(control);
	delete_local_watches(control);
	plan_clear(&control->plan);
	step_clear(&control->step);
	control->inserted.count = control->standing.count = control->detours.count = 0;
	control->owed.count = control->resolutions.count = control->stranded.count = 0;
	control->held = control->fork = (struct stop){};
	control->running = control->moving = control->interrupting = false;
	control->catches_syscalls = control->modules_stale = false;
	control->passed_signals = 0;
	control->vfork_thread = control->watch_thread = control->kernel_thread = 0;
	control->storm = (struct storm){};
	control->target = nullptr;
	track_threads(control);
	notify(control, (struct run_event){EVENT_ENDED, .pid = pid, .detached = detached});
}

static void add_result(struct controller *control, struct halt *halt)
{
	struct scope scope = scope_of(control, halt->thread, 0);
	struct type *type = nullptr;
	struct value *value = nullptr;
	size_t number = 0;
	if (!succeeded(value_of_return(&scope, control->plan.finishing, &type, &value)) || !value ||
	    !succeeded(history_add(&scope, value, &number)))
		return;
	struct format_options options = FORMAT_DEFAULTS;
	options.style = STYLE_TOP;
	halt->result = format_in_arena(control, &scope, value, &options);
	halt->result_number = (int)number;
}

const char *format_in_arena(struct controller *control, struct scope *scope, struct value *value,
			    const struct format_options *options)
{
	AUTO_TEXT struct text text = {};
	value_format(scope, value, options, &text);
	return arena_string(&control->arena, text_string(&text));
}

static size_t inlines_to_hide(struct controller *control, const struct halt *halt)
{
	size_t hide = control->plan.done ? control->plan.hide_inline : 0;
	for (size_t i = 0; i < halt->hit_count; i++) {
		const struct breakpoint *breakpoint = halt->hits[i].breakpoint;
		if (halt->hits[i].site < breakpoint->sites.count) {
			size_t depth = breakpoint->sites.items[halt->hits[i].site].inline_depth;
			hide = i ? MIN(hide, depth) : depth;
		}
	}
	return hide;
}

/* Brings the stopped program into the state in which the user sees it. */
static void settle(struct controller *control, struct halt *halt)
{
	struct target *target = control->target;
	struct code_point point;
	target->event_thread = halt->thread;
	if (succeeded(thread_point(control, halt->thread, &point, nullptr)))
		mark_standing(control, halt->thread, point.address);
	*control->host.hide_inline = inlines_to_hide(control, halt);
	control->host.invalidate(control->host.context);
	if (target->live->name_threads)
		target->live->name_threads(target);
	if (halt->reason == HALT_STEPPED)
		halt->new_frame = plan_changed_frame(control, halt->thread);
	if (halt->reason == HALT_FINISHED && control->plan.finishing.dwarf)
		add_result(control, halt);
}

static void announce(struct controller *control, struct halt *halt, bool more_steps)
{
	halt->pid = control->target->pid;
	halt->hits = control->hits.items;
	halt->hit_count = control->hits.count;
	control->running = control->interrupting = false;
	step_clear(&control->step);
	control->storm = (struct storm){};
	traps_cool(control);
	control->hardware_is_full = false;
	if (halt->thread) {
		if (control->modules_stale)
			refresh_modules(control);
		settle(control, halt);
		traps_lift(control);
	}
	notify(control, (struct run_event){EVENT_STOPPED, .halt = halt, .more_steps = more_steps});
	plan_clear(&control->plan);
	retire_hits(control);
}

void report_halt(struct controller *control, struct halt halt)
{
	announce(control, &halt, false);
	if (halt_is_final(&halt))
		control_unbind(control, false);
}

/* Except on x86, the program's own breakpoint instruction would only trap again. */
static bool stopped_by_own_trap(struct controller *control, struct thread *thread)
{
	struct code_point point;
	VEC_EACH(owed, &control->owed)
		if (owed->thread == thread->number && owed->signal == SIGTRAP && owed->seen &&
		    owed->by_policy && !control->host.settings->signals[SIGTRAP].pass)
			return succeeded(thread_point(control, thread, &point, nullptr)) &&
			       point.isa != ISA_X86_64 && is_own_trap(control, point);
	return false;
}

/* To a plan that is stepping, this counts as a step. */
static struct error *skip_instruction(struct controller *control, struct thread *thread)
{
	struct plan *plan = &control->plan;
	TRY(plan_step(control, thread));
	plan->wants_step = plan->phase == PHASE_LINE || plan->phase == PHASE_INSTRUCTION;
	return thread_jump(control, thread, point_after(&plan->stepping));
}

static struct error *start(struct controller *control, const struct motion *motion,
			   const struct linespec_default *defaults, bool skips)
{
	struct error *error = plan_begin(control, motion, defaults);
	if (!error && skips && !control->plan.done)
		error = skip_instruction(control, motion->thread);
	if (!error && control->plan.done)
		control->held = (struct stop){.kind = STOP_INTERRUPT, .thread = motion->thread};
	else if (!error)
		error = move_on(control);
	if (error) {
		plan_clear(&control->plan);
		step_clear(&control->step);
	}
	return error;
}

struct error *complete_plan(struct controller *control, struct thread *thread)
{
	struct plan *plan = &control->plan;
	struct motion rest = {.kind = plan->kind, .thread = thread, .count = plan->steps_left};
	bool more = plan->reason == HALT_STEPPED && plan->steps_left && !control->interrupting;
	announce(control, &(struct halt){.reason = plan->reason, .thread = thread}, more);
	if (!more || control->held.kind != STOP_NONE)
		return nullptr;
	control->running = true;
	return start(control, &rest, nullptr, false);
}

struct error *control_resume(struct controller *control, const struct motion *motion,
			     const struct linespec_default *defaults)
{
	arena_free(&control->arena);
	bool jumps = motion->kind == MOVE_CONTINUE && motion->location;
	bool skips = !jumps && stopped_by_own_trap(control, motion->thread);
	if (motion->set_signal)
		replace_signal(control, motion->thread, motion->signal);
	/* The user may have assigned to what is watched. */
	VEC_EACH(breakpoint, &control->breakpoints)
		if ((*breakpoint)->watch && (*breakpoint)->enabled)
			watch_refresh(control, *breakpoint);
	TRY(start(control, motion, defaults, skips));
	control->running = control->just_resumed = true;
	notify(control, (struct run_event){.kind = EVENT_RUNNING});
	return nullptr;
}

struct error *control_interrupt(struct controller *control)
{
	if (!control->running)
		return nullptr;
	control->interrupting = true;
	return control->moving ? control->target->live->interrupt(control->target) : nullptr;
}

int control_event_fd(struct controller *control)
{
	if (!control->running)
		return -1;
	return control->moving && !control->just_resumed
		       ? control->target->live->event_fd(control->target)
		       : control->wake;
}

static struct error *poll_target(struct controller *control, struct stop *stop)
{
	control->just_resumed = false;
	struct error *error = control->target->live->poll_stop(control->target, stop);
	if (!error && stop->kind == STOP_NONE)
		return nullptr;
	/* A stub that refuses to resume, say for a debug register, still has the program. */
	control->moving = false;
	forget_state(control);
	if (control->layout_stale)
		target_invalidate_layout(control->target);
	control->layout_stale = false;
	return error;
}

struct error *await_stop(struct controller *control, bool interruptible, struct stop *stop)
{
	struct target *target = control->target;
	for (;;) {
		TRY(poll_target(control, stop));
		if (stop->kind != STOP_NONE)
			return nullptr;
		if (interruptible && report_interrupted(target->reporter)) {
			TRY(target->live->interrupt(target));
			interruptible = false;
		}
		poll(&(struct pollfd){.fd = target->live->event_fd(target), .events = POLLIN}, 1,
		     POLL_MS);
	}
}

struct error *control_pause(struct controller *control)
{
	if (!control->moving)
		return nullptr;
	TRY(control->target->live->interrupt(control->target));
	return await_stop(control, false, &control->held);
}

static void report_failure(struct controller *control, struct error *error)
{
	struct target *target = control->target;
	struct halt halt = {.reason = HALT_LOST, .message = error->message};
	control->hits.count = 0;
	if (error->kind != ERROR_DISCONNECTED && !control->moving && target->threads.count) {
		halt.reason = HALT_FAILED;
		halt.thread =
			target->event_thread ? target->event_thread : target->threads.items[0];
	}
	report_halt(control, halt);
	error_destroy(error);
}

void control_pump(struct controller *control)
{
	for (int i = 0; i < STOPS_PER_PUMP; i++) {
		struct stop stop = control->held;
		control->held.kind = STOP_NONE;
		if (stop.kind == STOP_NONE && !control->moving)
			return;
		struct error *error =
			stop.kind == STOP_NONE ? poll_target(control, &stop) : nullptr;
		if (!error && control->target->threads.count)
			track_threads(control);
		if (!error && stop.kind == STOP_NONE)
			return;
		arena_free(&control->arena);
		error = error ? error : handle_stop(control, &stop);
		if (error)
			report_failure(control, error);
	}
	control->just_resumed = true;
}
