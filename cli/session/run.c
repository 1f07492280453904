/* Starting, moving and letting go of a process. */
#include "cli/session/remote.h"
#include "cli/session/run_state.h"
#include "cli/session/values.h"
#include "target/ptrace/ptrace.h"

static struct error *find_trace(void *session, struct thread *thread, struct trace **trace)
{
	return session_trace(session, thread, trace);
}

static struct evaluator *find_evaluator(void *session)
{
	return session_evaluator(session);
}

static void invalidate(void *session)
{
	session_invalidate(session);
}

static struct error *follow_exec(void *context)
{
	struct session *session = context;
	struct session_run *run = session->run;
	const char *path = space_program_path(session->space);
	if (!run->has_execed)
		run->first_program = path ? alloc_string(path) : nullptr;
	run->has_execed = true;
	return space_follow_exec(session->space, session->target);
}

static void forget_position(struct session_run *run)
{
	free(run->position_file);
	run->position_file = nullptr;
}

static void relay(void *context, const struct run_event *event)
{
	struct session *session = context;
	struct session_run *run = session->run;
	if (event->kind == EVENT_STOPPED || event->kind == EVENT_RUNNING ||
	    event->kind == EVENT_ENDED) {
		session->thread = event->halt ? event->halt->thread : nullptr;
		session->level = 0;
		forget_position(run);
	}
	if (event->kind == EVENT_ENDED || (event->kind == EVENT_STOPPED && !event->more_steps))
		terminal_reclaim(&run->terminal);
	for (size_t i = 0; i < run->observers.count; i++)
		run->observers.items[i].notify(run->observers.items[i].context, event);
	if (event->more_steps)
		session->thread = nullptr;
}

struct session_run *run_of(struct session *session)
{
	if (session->run)
		return session->run;
	struct session_run *run = session->run = NEW(struct session_run);
	run->session = session;
	run_settings_init(&run->settings);
	run->control = control_create(&(struct control_host){
		.space = session->space,
		.unwinder = session->unwinder,
		.settings = &run->settings,
		.hide_inline = &session->trace_options.hide_inline,
		.trace = find_trace,
		.evaluator = find_evaluator,
		.invalidate = invalidate,
		.exec = follow_exec,
		.notify = relay,
		.context = session,
	});
	return run;
}

void run_destroy(struct session_run *run)
{
	if (!run)
		return;
	VEC_FREE(&run->observers);
	control_destroy(run->control);
	VEC_EACH(variable, &run->environment)
		free(*variable);
	VEC_FREE(&run->environment);
	free(run->settings.arguments);
	free(run->settings.directory);
	free(run->settings.terminal);
	skips_free(&run->settings.skips);
	free(run->position_file);
	free(run->first_program);
	run->session->run = nullptr;
	free(run);
}

void run_observe(struct session *session, struct run_observer observer)
{
	struct session_run *run = run_of(session);
	VEC_PUSH(&run->observers, observer);
}

void run_unobserve(struct session *session, struct run_observer observer)
{
	struct session_run *run = run_of(session);
	size_t kept = 0;
	VEC_EACH(each, &run->observers)
		if (each->notify != observer.notify || each->context != observer.context)
			run->observers.items[kept++] = *each;
	run->observers.count = kept;
}

void run_set_position(struct session *session, struct linespec_default position)
{
	struct session_run *run = run_of(session);
	forget_position(run);
	run->position_file = position.file ? alloc_string(position.file) : nullptr;
	run->position_line = position.line;
}

struct viewpoint run_viewpoint(struct session *session)
{
	struct session_run *run = run_of(session);
	struct viewpoint view = {
		session->thread, session->level, {run->position_file, run->position_line}};
	struct source_frame frame;
	if (!view.line.file && view.thread &&
	    succeeded(session_frame(session, view.thread, view.level, &frame)))
		view.line = (struct linespec_default){frame.place->path, frame.place->line};
	return view;
}

bool run_has_process(const struct session *session)
{
	return session->run && control_has_process(session->run->control);
}

bool run_is_running(const struct session *session)
{
	return session->run && control_is_running(session->run->control);
}

void run_release_target(struct session *session)
{
	if (!run_has_process(session))
		return;
	error_destroy(control_pause(session->run->control));
	control_unbind(session->run->control, session->target->attached);
}

void run_program_changed(struct session *session)
{
	struct target *target = session->target;
	if (!target || !target->live || !target->threads.count || run_has_process(session)) {
		if (session->run)
			control_reload(session->run->control);
		return;
	}
	struct session_run *run = run_of(session);
	run->terminal.has_theirs = false;
	control_bind(run->control);
	if (!run->launching)
		control_announce(run->control);
}

static bool is_extended_remote(const struct session *session)
{
	const struct target *target = session->target;
	return target && target->live && target->live->launch &&
	       session_remote_options((struct session *)session)->extended;
}

/* Once the process is gone. A stub that can start another stays connected. */
static struct error *clear_away(struct session *session, bool keep_stub)
{
	struct session_run *run = session->run;
	if (run->has_execed) {
		AUTO_FREE char *program = run->first_program;
		run->first_program = nullptr;
		run->has_execed = false;
		TRY(space_set_target(session->space, nullptr));
		error_destroy(space_set_program(session->space, program));
	}
	if (!keep_stub || !is_extended_remote(session))
		return session_set_target(session, nullptr);
	session_invalidate(session);
	TRY(space_set_target(session->space, nullptr));
	control_reload(run->control);
	return nullptr;
}

static struct error *let_go(struct session *session, bool detach)
{
	struct target *target = session->target;
	if (!target || !run_has_process(session))
		return error_failed("The program is not being run.");
	error_destroy(control_pause(session->run->control));
	control_unbind(session->run->control, detach);
	struct error *error = nullptr;
	if (target->threads.count)
		error = detach ? target->live->detach(target) : target->live->kill(target);
	error_destroy(clear_away(session, !error));
	return error;
}

struct error *run_detach(struct session *session)
{
	return let_go(session, true);
}

struct error *run_kill(struct session *session)
{
	return let_go(session, false);
}

/* The stub has a new process. */
static struct error *adopt_remote_process(struct session *session)
{
	target_invalidate(session->target);
	target_invalidate_layout(session->target);
	session_invalidate(session);
	TRY(space_set_target(session->space, session->target));
	session->thread = session->target->event_thread;
	run_program_changed(session);
	return nullptr;
}

const char *run_program_path(struct session *session)
{
	const char *named = space_program_path(session->space);
	struct module *program = session->space->program;
	struct binary *binary = !named && program ? module_binary(program) : nullptr;
	return binary ? binary->path : named;
}

static struct error *start_process(struct session *session, const char *program)
{
	struct session_run *run = session->run;
	const struct run_settings *settings = &run->settings;
	struct launch launch = {program,
				settings->arguments,
				run->environment.items,
				settings->directory,
				settings->terminal,
				settings->randomize};
	if (is_extended_remote(session)) {
		TRY(session->target->live->launch(session->target, &launch));
		return adopt_remote_process(session);
	}
	if (!program)
		return error_failed("No executable file specified.  Use the \"file\" command.");
	TRY(session_set_target(session, nullptr));
	struct target *target = nullptr;
	TRY(ptrace_launch(&launch, session->reporter, &target));
	return session_set_target(session, target);
}

struct error *run_launch(struct session *session, enum launch_stop until)
{
	struct session_run *run = run_of(session);
	if (session->target && session->target->kind == TARGET_REMOTE &&
	    !is_extended_remote(session))
		return error_failed("The \"remote\" target does not support \"run\".  "
				    "Try \"continue\", or \"target extended-remote\".");
	const char *path = run->has_execed ? run->first_program : run_program_path(session);
	AUTO_FREE char *program = path ? alloc_string(path) : nullptr;
	if (run_has_process(session))
		TRY(run_kill(session));
	if (program && !space_program_path(session->space))
		TRY(session_load_program(session, program));
	const struct breakpoint *at_main = nullptr;
	if (until == LAUNCH_TO_MAIN && program)
		TRY(run_add_breakpoint(
			session, &(struct breakpoint_request){.spec = "main", .temporary = true},
			&at_main));
	run->launching = true;
	struct error *error = start_process(session, program);
	run->launching = false;
	if (error && at_main)
		error_destroy(run_delete_breakpoint(session, at_main->number));
	TRY(error);
	if (until != LAUNCH_AT_ENTRY)
		return run_resume(session, &(struct motion){});
	control_announce(run->control);
	return nullptr;
}

struct error *run_attach(struct session *session, int64_t pid)
{
	if (run_has_process(session))
		return error_failed(
			"A program is being debugged already; detach from it or kill it first.");
	if (is_extended_remote(session)) {
		TRY(session->target->live->attach(session->target, pid));
		return adopt_remote_process(session);
	}
	struct target *target = nullptr;
	TRY(ptrace_attach(pid, session->reporter, &target));
	return session_set_target(session, target);
}

struct error *run_need_stopped(struct session *session)
{
	if (!run_has_process(session))
		return error_failed("The program is not being run.");
	if (run_is_running(session))
		return error_failed("Cannot execute this command while the target is running.");
	return nullptr;
}

struct error *run_resume(struct session *session, const struct motion *motion)
{
	TRY(run_need_stopped(session));
	struct session_run *run = session->run;
	struct target *target = session->target;
	struct motion whole = *motion;
	whole.thread = motion->thread ? motion->thread : session->thread;
	if (!whole.thread)
		return error_failed("No thread selected.");
	struct viewpoint view = motion->location ? run_viewpoint(session) : (struct viewpoint){};
	int number = whole.thread->number;
	if (target->kind == TARGET_PTRACE && !target->attached && !run->settings.terminal)
		terminal_lend(&run->terminal, (pid_t)target->pid);
	struct error *error = control_resume(run->control, &whole, &view.line);
	if (!error)
		return nullptr;
	terminal_reclaim(&run->terminal);
	session->thread = target_thread_by_number(target, number);
	if (error->kind == ERROR_DISCONNECTED) {
		control_unbind(run->control, false);
		error_destroy(clear_away(session, false));
	}
	return error;
}

struct error *run_interrupt(struct session *session)
{
	return session->run ? control_interrupt(session->run->control) : nullptr;
}

int run_event_fd(struct session *session)
{
	return session->run ? control_event_fd(session->run->control) : -1;
}

void run_pump(struct session *session)
{
	struct session_run *run = session->run;
	if (!run_has_process(session) || run->pumping)
		return;
	run->pumping = true;
	control_pump(run->control);
	run->pumping = false;
	if (!run_has_process(session))
		error_destroy(clear_away(session, !session->target->threads.count));
}

struct error *run_call(struct session *session, const struct call *call)
{
	if (!run_has_process(session))
		return error_failed("You can't do that without a process to debug.");
	struct session_run *run = session->run;
	struct error *error = control_call(run->control, call);
	if (error && !run_is_running(session))
		run_pump(session);
	return error;
}
