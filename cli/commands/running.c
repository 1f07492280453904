/* Starting, stepping and letting go of a program. */
#include "cli/commands/running.h"

#include "cli/commands/values.h"
#include "cli/frame_view.h"
#include "cli/private.h"
#include "cli/source.h"
#include "target/dump.h"

#include <inttypes.h>

static void release(void *state)
{
	struct running *running = state;
	text_free(&running->due);
	error_destroy(running->failure);
}

/* The next line of a script expects the program to have stopped. */
static bool waits(struct cli *cli)
{
	return !running_of(cli)->background || cli->private->script;
}

/* Collects the commands of what was hit; true if they all begin with `silent`. */
static bool collect_commands(struct running *running, const struct halt *halt)
{
	bool silent = halt->hit_count > 0;
	text_truncate(&running->due, 0);
	for (size_t i = 0; i < halt->hit_count; i++) {
		const char *commands = halt->hits[i].breakpoint->commands;
		if (!commands || halt->hits[i].left_scope) {
			silent = false;
			continue;
		}
		commands = skip_spaces(commands);
		silent &= take_keyword(&commands, "silent");
		text_printf(&running->due, "%s\n", commands);
	}
	return silent;
}

static void set_variables(struct cli *cli, const struct halt *halt)
{
	struct evaluator *evaluator = session_evaluator(cli->session);
	if (halt->reason == HALT_EXITED)
		convenience_set_integer(evaluator, "_exitcode", halt->number);
	else if (halt->reason == HALT_KILLED)
		convenience_set_integer(evaluator, "_exitsignal", halt->signal);
	else if (halt->hit_count)
		convenience_set_integer(evaluator, "_hit_bpnum", halt->hits[0].breakpoint->number);
}

static void observe(void *context, const struct run_event *event)
{
	struct cli *cli = context;
	struct running *running = running_of(cli);
	const struct halt *halt = event->halt;
	struct target *target = cli->session->target;
	bool silent = running->quiet;
	running->hook_due &= event->kind != EVENT_RUNNING;
	running->many_threads &= event->kind != EVENT_STARTED;
	running->many_threads |= target && target->threads.count > 1;
	if (event->kind == EVENT_STOPPED) {
		silent |= collect_commands(running, halt);
		set_variables(cli, halt);
		running->hook_due =
			halt->reason != HALT_ENTRY && !halt_is_final(halt) && !event->more_steps;
		if (silent)
			source_forget_position(cli);
		running->last_hit = halt->hit_count ? halt->hits[0].breakpoint->number : 0;
		running->last_signal = halt->signal;
		if ((halt->reason == HALT_FAILED || halt->reason == HALT_LOST) && waits(cli) &&
		    !running->failure)
			running->failure = error_failed("%s", halt->message);
	}
	if (event->kind == EVENT_BREAKPOINT_CREATED && running->announces && !silent) {
		print_new_breakpoint(cli, event->breakpoint);
		out_flush(cli->out);
	}
	if (!silent)
		print_run_event(cli, event);
	if (halt && !silent)
		running->shown_thread = halt->thread ? halt->thread->number : 0;
}

struct running *running_of(struct cli *cli)
{
	struct running *running = cli_state(cli, sizeof(*running), release);
	if (running->observing)
		return running;
	run_observe(cli->session, (struct run_observer){observe, cli});
	running->observing = running->print_threads = running->print_processes = true;
	return running;
}

struct error *run_breakpoint_commands(struct cli *cli)
{
	struct running *running = running_of(cli);
	if (running->hook_due) {
		running->hook_due = false;
		TRY(cli_run_stop_hook(cli));
	}
	if (!running->due.length || running->in_commands)
		return nullptr;
	AUTO_FREE char *script = text_take(&running->due);
	running->in_commands = true;
	struct error *error = cli_execute_script(cli, script);
	running->in_commands = false;
	/* A command that resumes the program ends the list. */
	if (!run_is_running(cli->session))
		return error;
	error_destroy(error);
	return nullptr;
}

static struct error *wait_for_halt(struct cli *cli)
{
	struct session *session = cli->session;
	struct running *running = running_of(cli);
	while (run_is_running(session)) {
		/* Leaving the pager acts as Ctrl-C, or the program would run on with its reports
		 * lost. */
		out_flush(cli->out);
		enum wake wake = cli->out->stopped ? WAKE_INTERRUPT
						   : cli_wait(cli, run_event_fd(session), -1);
		if (cli->quit)
			return nullptr;
		cli->out->stopped = false;
		if (wake == WAKE_INTERRUPT)
			TRY(run_interrupt(session));
		run_pump(session);
		struct error *failure = running->failure;
		running->failure = nullptr;
		TRY(failure);
		TRY(run_breakpoint_commands(cli));
	}
	return nullptr;
}

/* Due once the program has been set going. */
static struct error *follow(struct cli *cli)
{
	struct running *running = running_of(cli);
	if (running->in_commands && run_is_running(cli->session))
		return error_create(ERROR_INTERRUPTED, "The program was resumed.");
	return waits(cli) ? wait_for_halt(cli) : nullptr;
}

static struct error *move(struct cli *cli, struct motion motion)
{
	struct session *session = cli->session;
	running_of(cli)->shown_thread = session->thread ? session->thread->number : 0;
	if (motion.location)
		run_set_position(session, source_position(cli));
	motion.level = session->level;
	out_flush(cli->out);
	TRY(run_resume(session, &motion));
	return follow(cli);
}

static struct error *need_process(struct cli *cli)
{
	return run_has_process(cli->session) ? nullptr
					     : error_failed("The program is not being run.");
}

static bool is_chatty(const struct cli *cli)
{
	return !cli->batch && !cli->out->json;
}

static void show_entry(struct cli *cli)
{
	if (!cli->out->json && !running_of(cli)->quiet)
		print_stop_frame(cli);
}

static struct error *launch(struct cli *cli, const char *arguments, enum launch_stop until)
{
	struct session *session = cli->session;
	struct run_settings *settings = run_settings(session);
	if (run_has_process(session) && session->target->kind == TARGET_PTRACE)
		TRY(cli_confirm(cli, "The program being debugged has been started already.\n"
				     "Start it from the beginning?"));
	if (*arguments) {
		free(settings->arguments);
		settings->arguments = alloc_string(arguments);
	}
	const char *program = space_program_path(session->space);
	if (is_chatty(cli) && program)
		out_line(cli->out, "Starting program: %s %s", program,
			 settings->arguments ? settings->arguments : "");
	struct running *running = running_of(cli);
	running->shown_thread = 1;
	running->announces = true;
	out_flush(cli->out);
	struct error *error = run_launch(session, until);
	running->announces = false;
	TRY(error);
	if (until != LAUNCH_AT_ENTRY)
		return follow(cli);
	if (!cli->out->json)
		out_text(cli->out, "\nProgram stopped.\n");
	show_entry(cli);
	return nullptr;
}

static struct error *run(struct cli *cli, const char *arguments)
{
	return launch(cli, arguments, LAUNCH_RUN);
}

static struct error *start(struct cli *cli, const char *arguments)
{
	return launch(cli, arguments, LAUNCH_TO_MAIN);
}

static struct error *starti(struct cli *cli, const char *arguments)
{
	return launch(cli, arguments, LAUNCH_AT_ENTRY);
}

static struct error *attach(struct cli *cli, const char *arguments)
{
	int64_t pid = 0;
	const char *rest = arguments;
	if (!*arguments)
		return error_create(ERROR_USAGE, "Argument required (process-id to attach).");
	if (!take_integer(&rest, &pid) || *rest)
		return error_create(ERROR_USAGE, "Illegal process-id: %s.", arguments);
	running_of(cli);
	if (is_chatty(cli))
		out_printf(cli->out, "Attaching to process %" PRId64 "\n", pid);
	TRY(run_attach(cli->session, pid));
	show_entry(cli);
	return nullptr;
}

static struct error *let_go(struct cli *cli, bool detach)
{
	TRY(need_process(cli));
	if (!detach)
		TRY(cli_confirm(cli, "Kill the program being debugged?"));
	int64_t pid = cli->session->target->pid;
	out_flush(cli->out);
	TRY(detach ? run_detach(cli->session) : run_kill(cli->session));
	if (!cli->out->json && running_of(cli)->print_processes)
		out_printf(cli->out, "[Inferior 1 (process %" PRId64 ") %s]\n", pid,
			   detach ? "detached" : "killed");
	return nullptr;
}

static struct error *detach(struct cli *cli, [[maybe_unused]] const char *arguments)
{
	return let_go(cli, true);
}

static struct error *kill_program(struct cli *cli, [[maybe_unused]] const char *arguments)
{
	return let_go(cli, false);
}

static struct error *interrupt(struct cli *cli, [[maybe_unused]] const char *arguments)
{
	TRY(need_process(cli));
	return run_interrupt(cli->session);
}

static struct error *parse_count(struct cli *cli, const char *arguments, uint64_t *count)
{
	int64_t number = 1;
	TRY(need_process(cli));
	if (*arguments)
		TRY(session_evaluate_integer(cli->session, arguments, &number));
	*count = (uint64_t)MAX(number, 0);
	return nullptr;
}

static struct error *continue_program(struct cli *cli, const char *arguments)
{
	struct running *running = running_of(cli);
	uint64_t count = 0;
	TRY(parse_count(cli, arguments, &count));
	if (*arguments && run_breakpoint(cli->session, running->last_hit))
		TRY(run_set_ignore_count(cli->session, running->last_hit, count ? count - 1 : 0));
	else if (*arguments)
		out_text(cli->out, "Not stopped at any breakpoint; argument ignored.\n");
	if (is_chatty(cli) && !running->in_commands)
		out_text(cli->out, "Continuing.\n");
	return move(cli, (struct motion){});
}

static struct error *take_steps(struct cli *cli, const char *arguments, enum motion_kind kind)
{
	struct motion motion = {.kind = kind};
	TRY(parse_count(cli, arguments, &motion.count));
	return motion.count ? move(cli, motion) : nullptr;
}

static struct error *step(struct cli *cli, const char *arguments)
{
	return take_steps(cli, arguments, MOVE_STEP);
}

static struct error *next(struct cli *cli, const char *arguments)
{
	return take_steps(cli, arguments, MOVE_NEXT);
}

static struct error *stepi(struct cli *cli, const char *arguments)
{
	return take_steps(cli, arguments, MOVE_STEPI);
}

static struct error *nexti(struct cli *cli, const char *arguments)
{
	return take_steps(cli, arguments, MOVE_NEXTI);
}

static struct error *finish(struct cli *cli, [[maybe_unused]] const char *arguments)
{
	struct session *session = cli->session;
	struct source_frame frame, caller;
	TRY(need_process(cli));
	TRY(session_frame(session, session->thread, session->level, &frame));
	if (is_chatty(cli) &&
	    succeeded(session_frame(session, session->thread, session->level + 1, &caller))) {
		out_text(cli->out, "Run till exit from ");
		print_frame(cli, session->thread, &frame, FRAME_SHOW_LEVEL | FRAME_SHOW_ARGUMENTS);
	}
	return move(cli, (struct motion){.kind = MOVE_FINISH});
}

static struct error *until(struct cli *cli, const char *arguments)
{
	return move(cli, (struct motion){MOVE_UNTIL, .location = *arguments ? arguments : nullptr});
}

static struct error *advance(struct cli *cli, const char *arguments)
{
	return move(cli,
		    (struct motion){MOVE_ADVANCE, .location = *arguments ? arguments : nullptr});
}

static struct error *jump(struct cli *cli, const char *arguments)
{
	if (!*arguments)
		return error_create(ERROR_USAGE, "Argument required (starting address).");
	return move(cli, (struct motion){MOVE_CONTINUE, .location = arguments});
}

static struct error *send_signal(struct cli *cli, const char *arguments)
{
	TRY(need_process(cli));
	if (!*arguments)
		return error_create(ERROR_USAGE, "Argument required (signal number).");
	int64_t number = signal_named(arguments);
	if (!number)
		TRY(session_evaluate_integer(cli->session, arguments, &number));
	if (number < 0 || number >= SIGNAL_COUNT)
		return error_failed("There is no signal %s.", arguments);
	if (is_chatty(cli))
		out_printf(cli->out, "Continuing with %s%s.\n", number ? "signal " : "no signal",
			   number ? signal_name((int)number) : "");
	return move(cli, (struct motion){.set_signal = true, .signal = (int)number});
}

static struct error *generate_core(struct cli *cli, const char *arguments)
{
	struct session *session = cli->session;
	TRY(run_need_stopped(session));
	AUTO_FREE char *path = *arguments ? parse_path(arguments)
					  : alloc_printf("core.%" PRId64, session->target->pid);
	TRY(target_dump(session->target, path));
	out_printf(cli->out, "Saved corefile %s\n", path);
	return nullptr;
}

static struct error *info_program(struct cli *cli, [[maybe_unused]] const char *arguments)
{
	struct session *session = cli->session;
	struct running *running = running_of(cli);
	if (!run_has_process(session)) {
		out_text(cli->out, "The program being debugged is not being run.\n");
		return nullptr;
	}
	TRY(run_need_stopped(session));
	struct target *target = session->target;
	struct source_frame frame;
	TRY(session_frame(session, target->event_thread, 0, &frame));
	out_printf(cli->out, "\tUsing the running image of %s process %" PRId64 ".\n",
		   target->attached ? "attached" : "child", target->pid);
	out_printf(cli->out, "Program stopped at 0x%" PRIx64 ".\n", frame.pc);
	if (running->last_hit)
		out_printf(cli->out, "It stopped at breakpoint %d.\n", running->last_hit);
	else if (running->last_signal)
		out_printf(cli->out, "It stopped at signal %s, %s.\n",
			   signal_name(running->last_signal),
			   signal_description(running->last_signal));
	return nullptr;
}

static struct error *info_inferiors(struct cli *cli, [[maybe_unused]] const char *arguments)
{
	struct session *session = cli->session;
	const char *program = run_program_path(session);
	AUTO_FREE char *process = run_has_process(session)
					  ? alloc_printf("process %" PRId64, session->target->pid)
					  : alloc_string("<null>");
	out_text(cli->out, "  Num  Description       Executable\n");
	out_line(cli->out, "* 1    %-17s %s", process, program ? program : "");
	return nullptr;
}

#define LAUNCH_USAGE "[ARGUMENTS]"
#define STEPPING(word, short_forms, sentence) \
	{.name = #word,                       \
	 .aliases = (short_forms),            \
	 .run = (word),                       \
	 .usage = "[COUNT]",                  \
	 .help = (sentence),                  \
	 .flags = COMMAND_RESUMES | COMMAND_REPEATS}

static const struct command commands[] = {
	{.name = "run",
	 .aliases = "r",
	 .run = run,
	 .flags = COMMAND_RESUMES,
	 .usage = LAUNCH_USAGE,
	 .complete = complete_files,
	 .help = "Start the program.\n"
		 "A shell expands the arguments and does redirections. With none, the last ones "
		 "are used;\n"
		 "\"set args\" clears them."},
	{.name = "start",
	 .run = start,
	 .flags = COMMAND_RESUMES,
	 .usage = LAUNCH_USAGE,
	 .complete = complete_files,
	 .help = "Start the program, and stop it at main."},
	{.name = "starti",
	 .run = starti,
	 .flags = COMMAND_RESUMES,
	 .usage = LAUNCH_USAGE,
	 .complete = complete_files,
	 .help = "Start the program, and stop it at its first instruction."},
	{.name = "attach",
	 .run = attach,
	 .usage = "PID",
	 .help = "Stop a running process and debug it.\nIt runs on when you detach or quit."},
	{.name = "detach",
	 .run = detach,
	 .flags = COMMAND_NO_ARGUMENTS,
	 .help = "Let the process run on without the debugger."},
	{.name = "kill",
	 .aliases = "k",
	 .run = kill_program,
	 .flags = COMMAND_NO_ARGUMENTS,
	 .help = "Kill the process."},
	{.name = "interrupt",
	 .run = interrupt,
	 .flags = COMMAND_NO_ARGUMENTS,
	 .help = "Stop the running program, as Ctrl-C does."},
	{.name = "continue",
	 .aliases = "c, fg",
	 .run = continue_program,
	 .usage = "[COUNT]",
	 .flags = COMMAND_RESUMES | COMMAND_REPEATS,
	 .help = "Let the program run on.\n"
		 "With a count, the breakpoint that it is at stops it only on that many hits from "
		 "now."},
	STEPPING(step, "s", "Run to the next source line, entering functions that have lines."),
	STEPPING(next, "n", "Run to the next source line, passing over calls."),
	STEPPING(stepi, "si", "Execute one instruction."),
	STEPPING(nexti, "ni", "Execute one instruction, passing over a call."),
	{.name = "finish",
	 .aliases = "fin",
	 .run = finish,
	 .flags = COMMAND_RESUMES | COMMAND_REPEATS | COMMAND_NO_ARGUMENTS,
	 .help = "Run until the selected frame returns, and show its result."},
	{.name = "until",
	 .aliases = "u",
	 .run = until,
	 .usage = "[LOCATION]",
	 .complete = complete_locations,
	 .flags = COMMAND_RESUMES | COMMAND_REPEATS,
	 .help = "Run to a later line, or to a location, in this frame.\nIt also stops if the "
		 "frame returns."},
	{.name = "advance",
	 .run = advance,
	 .usage = "LOCATION",
	 .complete = complete_locations,
	 .flags = COMMAND_RESUMES | COMMAND_REPEATS,
	 .help = "Run to a location, or until this frame returns."},
	{.name = "jump",
	 .aliases = "j",
	 .run = jump,
	 .flags = COMMAND_RESUMES,
	 .usage = "LOCATION",
	 .complete = complete_locations,
	 .help = "Go on from another line or address."},
	{.name = "signal",
	 .run = send_signal,
	 .flags = COMMAND_RESUMES,
	 .usage = "SIGNAL",
	 .help = "Go on with a signal for the selected thread.\nWith 0, its pending signal is "
		 "dropped."},
	{.name = "generate-core-file",
	 .aliases = "gcore",
	 .run = generate_core,
	 .usage = "[FILE]",
	 .complete = complete_files,
	 .help = "Save the process as a core file, by default core.PID."},
	{.name = "info program",
	 .run = info_program,
	 .flags = COMMAND_NO_ARGUMENTS,
	 .help = "Show where the program stopped, and why."},
	{.name = "info inferiors",
	 .run = info_inferiors,
	 .flags = COMMAND_NO_ARGUMENTS,
	 .help = "Show the process and its program."},
	{},
};

static const struct topic running_topic = {"running", "Running the program", commands, nullptr};
REGISTER(topic, running_topic);
