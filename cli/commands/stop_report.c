/* Run-control events as GDB's console prints them, or as JSON. */
#include "cli/commands/running.h"
#include "cli/commands/values.h"
#include "cli/frame_view.h"

#include <inttypes.h>

void print_stop_frame(struct cli *cli)
{
	struct session *session = cli->session;
	struct source_frame frame;
	if (cli_report(cli, session_frame(session, session->thread, 0, &frame)))
		print_frame(cli, session->thread, &frame, FRAME_SHOW_ARGUMENTS | FRAME_SHOW_SOURCE);
}

/* A step within a function shows only its line, after the address if that is not its start. */
static void print_step(struct cli *cli, const struct halt *halt)
{
	struct session *session = cli->session;
	struct source_frame frame;
	if (halt->new_frame || !succeeded(session_frame(session, halt->thread, 0, &frame)) ||
	    !frame.place->file) {
		print_stop_frame(cli);
		return;
	}
	if (!frame.place->at_line_start && !session->trace_options.hide_inline) {
		out_address(cli->out, frame.pc, session->space->arch->word_size * 2);
		out_text(cli->out, "\t");
	}
	print_source_line(cli, frame.place);
}

/* "Program", or among several, which thread. */
static void print_subject(struct cli *cli, const struct thread *thread)
{
	if (!running_of(cli)->many_threads || !thread) {
		out_text(cli->out, "Program");
		return;
	}
	out_printf(cli->out, "Thread %d", thread->number);
	if (thread->name) {
		out_text(cli->out, " \"");
		out_styled(cli->out, STYLE_PLAIN, thread->name);
		out_text(cli->out, "\"");
	}
}

static void print_signal(struct cli *cli, const struct thread *thread, int signal)
{
	out_text(cli->out, "\n");
	print_subject(cli, thread);
	out_printf(cli->out, " received signal %s, %s.\n", signal_name(signal),
		   signal_description(signal));
}

static void print_watch_values(struct cli *cli, const struct hit *hit)
{
	out_printf(cli->out, ": %s\n\n", hit->breakpoint->spec);
	if (hit->old_value)
		out_printf(cli->out, "Old value = %s\nNew value = %s\n", hit->old_value,
			   hit->new_value);
	else
		out_printf(cli->out, "Value = %s\n", hit->new_value);
}

static void print_exec(struct output *out, const char *path)
{
	out_text(out, " (exec'd ");
	out_styled(out, STYLE_FILE, path);
	out_text(out, "), ");
}

static void print_catch(struct cli *cli, const struct halt *halt, enum breakpoint_kind kind)
{
	static const char *const exceptions[] = {
		[CATCH_THROW] = "thrown", [CATCH_RETHROW] = "rethrown", [CATCH_CATCH] = "caught"};
	struct output *out = cli->out;
	const char *way = halt->syscall_return ? "returned from" : "call to";
	if (kind == CATCH_SYSCALL && halt->message)
		out_printf(out, " (%s syscall %s), ", way, halt->message);
	else if (kind == CATCH_SYSCALL)
		out_printf(out, " (%s syscall %" PRId64 "), ", way, halt->number);
	else if (kind == CATCH_EXEC)
		print_exec(out, halt->message);
	else if (kind == CATCH_FORK || kind == CATCH_VFORK)
		out_printf(out, " (%sforked process %" PRId64 "), ", kind == CATCH_VFORK ? "v" : "",
			   halt->number);
	else
		out_printf(out, " (exception %s), ", exceptions[kind]);
}

static void print_hit(struct cli *cli, const struct halt *halt, const struct hit *hit)
{
	const struct breakpoint *breakpoint = hit->breakpoint;
	out_text(cli->out, "\n");
	if (hit->left_scope) {
		out_printf(cli->out,
			   "Watchpoint %d deleted because the program has left the block in\n"
			   "which its expression is valid.\n",
			   breakpoint->number);
		return;
	}
	if (running_of(cli)->many_threads) {
		print_subject(cli, halt->thread);
		out_text(cli->out, " hit ");
	}
	out_printf(cli->out, "%s %d", breakpoint_title(breakpoint), breakpoint->number);
	if (breakpoint_is_watch(breakpoint))
		print_watch_values(cli, hit);
	else if (breakpoint_is_catch(breakpoint))
		print_catch(cli, halt, breakpoint->kind);
	else if (breakpoint->sites.count > 1)
		out_printf(cli->out, ".%zu, ", hit->site + 1);
	else
		out_text(cli->out, ", ");
}

/* Every watchpoint is reported, but of the others only the first. */
static void print_hits(struct cli *cli, const struct halt *halt)
{
	const struct hit *first = nullptr;
	for (const struct hit *hit = halt->hits; hit < halt->hits + halt->hit_count; hit++) {
		if (hit->problem) {
			out_line(cli->out, "Error in testing condition for breakpoint %d:",
				 hit->breakpoint->number);
			out_line(cli->out, "%s", hit->problem);
		}
		if (breakpoint_is_watch(hit->breakpoint))
			print_hit(cli, halt, hit);
		else if (!first)
			first = hit;
	}
	if (first)
		print_hit(cli, halt, first);
}

static void print_end(struct cli *cli, const struct halt *halt)
{
	struct output *out = cli->out;
	if (halt->reason == HALT_LOST)
		return;
	if (halt->reason == HALT_KILLED)
		out_printf(
			out,
			"\nProgram terminated with signal %s, %s.\nThe program no longer exists.\n",
			signal_name(halt->signal), signal_description(halt->signal));
	else if (halt->number)
		out_printf(out, "[Inferior 1 (process %" PRId64 ") exited with code %02o]\n",
			   halt->pid, (unsigned)halt->number);
	else
		out_printf(out, "[Inferior 1 (process %" PRId64 ") exited normally]\n", halt->pid);
}

static void print_switch(struct cli *cli, const struct thread *thread)
{
	struct running *running = running_of(cli);
	if (running->shown_thread && running->shown_thread != thread->number) {
		AUTO_TEXT struct text name = {};
		describe_thread(cli->session->target, thread, &name);
		out_printf(cli->out, "[Switching to %s]\n", text_string(&name));
	}
}

static void print_halt(struct cli *cli, const struct halt *halt)
{
	if (halt_is_final(halt)) {
		print_end(cli, halt);
		return;
	}
	if (halt->reason == HALT_SIGNAL || halt->reason == HALT_INTERRUPTED)
		print_signal(cli, halt->thread, halt->signal);
	else if (halt->reason == HALT_THREAD_EXITED)
		out_text(cli->out, "No unwaited-for children left.\n");
	print_switch(cli, halt->thread);
	print_hits(cli, halt);
	if (halt->reason == HALT_STEPPED)
		print_step(cli, halt);
	else
		print_stop_frame(cli);
	if (halt->result)
		out_printf(cli->out, "Value returned is $%d = %s\n", halt->result_number,
			   halt->result);
}

static json_t *hits_json(const struct halt *halt)
{
	json_t *hits = json_array();
	for (const struct hit *hit = halt->hits; hit < halt->hits + halt->hit_count; hit++) {
		json_t *object = json_pack("{s:i}", "number", hit->breakpoint->number);
		const char *const keys[] = {"old", "value", "problem"};
		const char *const values[] = {hit->old_value, hit->new_value, hit->problem};
		for (size_t i = 0; i < COUNT_OF(keys); i++)
			if (values[i])
				json_object_set_new(object, keys[i], json_text(values[i]));
		if (hit->left_scope)
			json_object_set_new(object, "left_scope", json_true());
		json_array_append_new(hits, object);
	}
	return hits;
}

static void print_halt_json(struct cli *cli, const struct halt *halt)
{
	static const char *const reasons[] = {
		[HALT_ENTRY] = "entry",
		[HALT_BREAKPOINT] = "breakpoint",
		[HALT_STEPPED] = "stepped",
		[HALT_FINISHED] = "finished",
		[HALT_REACHED] = "reached",
		[HALT_SIGNAL] = "signal",
		[HALT_INTERRUPTED] = "interrupted",
		[HALT_THREAD_EXITED] = "thread-exited",
		[HALT_FAILED] = "failed",
		[HALT_EXITED] = "exited",
		[HALT_KILLED] = "killed",
		[HALT_LOST] = "lost",
	};
	json_t *object = json_pack("{s:s}", "stopped", reasons[halt->reason]);
	struct source_frame frame;
	if (halt->thread)
		json_object_set_new(object, "thread", json_integer(halt->thread->number));
	if (halt->signal)
		json_object_set_new(object, "signal", json_text(signal_name(halt->signal)));
	if (halt->reason == HALT_EXITED)
		json_object_set_new(object, "status", json_integer(halt->number));
	if (halt->hit_count)
		json_object_set_new(object, "breakpoints", hits_json(halt));
	if (halt->message)
		json_object_set_new(object, "detail", json_text(halt->message));
	if (halt->result)
		json_object_set_new(object, "result", json_text(halt->result));
	if (halt->thread && succeeded(session_frame(cli->session, halt->thread, 0, &frame)))
		json_object_set_new(object, "frame", frame_json(cli, &frame));
	out_json(cli->out, object);
}

static void print_thread_change(struct cli *cli, const struct run_event *event)
{
	struct session *session = cli->session;
	/* Those that a process has when it is found, or when it ends, are no news. */
	if (!run_is_running(session) || !running_of(cli)->print_threads)
		return;
	AUTO_TEXT struct text name = {};
	describe_thread(session->target, &(struct thread){.tid = event->tid}, &name);
	if (event->kind == EVENT_THREAD_CREATED)
		out_printf(cli->out, "[New %s]\n", text_string(&name));
	else
		out_printf(cli->out, "[%s exited]\n", text_string(&name));
}

void print_run_event(struct cli *cli, const struct run_event *event)
{
	switch (event->kind) {
	case EVENT_STOPPED:
		/* Whichever command found the process shows where it is. */
		if (event->halt->reason == HALT_ENTRY)
			break;
		(cli->out->json ? print_halt_json : print_halt)(cli, event->halt);
		if (event->halt->thread)
			print_displays(cli);
		break;
	case EVENT_SIGNAL:
		print_signal(cli,
			     target_thread_by_number(cli->session->target, event->thread_number),
			     event->signal);
		break;
	case EVENT_THREAD_CREATED:
	case EVENT_THREAD_EXITED:
		print_thread_change(cli, event);
		break;
	case EVENT_OUTPUT:
		out_text(cli->out, event->text);
		break;
	case EVENT_NOTICE:
		if (!event->of_fork || running_of(cli)->print_processes)
			out_line(cli->out, "%s", event->text);
		break;
	default:
		return;
	}
	/* The program may write to the same place as soon as it moves on. */
	out_flush(cli->out);
}
