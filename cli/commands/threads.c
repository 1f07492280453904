/* Listing and selecting threads. */
#include "cli/commands/apply.h"
#include "cli/commands/command.h"
#include "cli/frame_view.h"
#include "cli/session/inspect.h"
#include "frames/eval/catalog.h"
#include "target/signals.h"

typedef VEC(struct thread *) thread_list;

static void add_all_threads(const struct session *session, thread_list *threads)
{
	if (session->target)
		VEC_EACH(thread, &session->target->threads)
			VEC_PUSH(threads, *thread);
}

/* Steps over numbers and ranges, and gives whether there were any. */
static bool take_threads(struct cli *cli, const char **arguments, thread_list *threads)
{
	AUTO_VEC thread_list all = {};
	add_all_threads(cli->session, &all);
	bool any = false;
	for (int first, last; take_range(arguments, &first, &last); any = true) {
		size_t before = threads->count;
		VEC_EACH(thread, &all)
			if ((*thread)->number >= first && (*thread)->number <= last)
				VEC_PUSH(threads, *thread);
		if (threads->count == before)
			report_warning(&cli->reporter, "Unknown thread %d", first);
	}
	return any;
}

static void prefetch(struct session *session, thread_list *threads)
{
	if (threads->count && session->thread)
		target_prefetch_threads(session->target, threads->items, threads->count);
}

/* False while the program runs. */
static bool top_frame(struct session *session, struct thread *thread, struct source_frame *frame)
{
	return session->thread && succeeded(session_frame(session, thread, 0, frame));
}

static json_t *thread_json(struct cli *cli, struct thread *thread)
{
	struct session *session = cli->session;
	struct source_frame frame;
	struct signal_info info;
	bool faulted = thread->signal && session->thread &&
		       target_signal(session->target, thread, &info) && info.has_address;
	return json_pack("{sisIsosbs s?so?so?}", "thread", thread->number, "tid",
			 (json_int_t)thread->tid, "name", json_text(thread->name), "current",
			 thread == session->thread, "signal",
			 thread->signal ? signal_name(thread->signal) : nullptr, "fault_address",
			 faulted ? json_address(info.address) : nullptr, "frame",
			 top_frame(session, thread, &frame) ? frame_json(cli, &frame) : nullptr);
}

static struct error *print_thread_table(struct cli *cli, thread_list *threads)
{
	struct session *session = cli->session;
	AUTO_TEXT struct text id = {};
	int width = (int)strlen("Target Id");
	VEC_EACH(thread, threads) {
		text_truncate(&id, 0);
		describe_thread(session->target, *thread, &id);
		width = MAX(width, (int)id.length);
	}
	out_printf(cli->out, "  Id   %-*s Frame\n", width, "Target Id");
	VEC_EACH(thread, threads) {
		TRY(cli_check_interrupt(cli));
		text_truncate(&id, 0);
		describe_thread(session->target, *thread, &id);
		int number = (*thread)->number;
		out_printf(cli->out, "%c %-4d %-*s ", *thread == session->thread ? '*' : ' ',
			   number, width, id.data);
		struct source_frame frame;
		if (top_frame(session, *thread, &frame))
			print_frame(cli, *thread, &frame, FRAME_SHOW_ARGUMENTS);
		else
			out_text(cli->out, session->thread ? "(unavailable)\n" : "(running)\n");
	}
	return nullptr;
}

static struct error *info_threads(struct cli *cli, const char *arguments)
{
	AUTO_VEC thread_list threads = {};
	if (!take_threads(cli, &arguments, &threads))
		add_all_threads(cli->session, &threads);
	if (*arguments)
		return error_create(ERROR_USAGE, "Invalid thread ID: %s", arguments);
	prefetch(cli->session, &threads);
	if (cli->out->json) {
		json_t *list = json_array();
		VEC_EACH(thread, &threads)
			json_array_append_new(list, thread_json(cli, *thread));
		out_json(cli->out, json_pack("{so}", "threads", list));
		return nullptr;
	}
	if (threads.count)
		return print_thread_table(cli, &threads);
	out_text(cli->out, "No threads.\n");
	return nullptr;
}

static void print_selected_thread(struct cli *cli, const char *before, const char *after)
{
	AUTO_TEXT struct text id = {};
	describe_thread(cli->session->target, cli->session->thread, &id);
	out_printf(cli->out, "%s %d (%s)%s\n", before, cli->session->thread->number, id.data,
		   after);
}

static struct error *thread_command(struct cli *cli, const char *arguments)
{
	struct session *session = cli->session;
	if (!session->thread)
		return error_failed("No thread selected.");
	if (*arguments) {
		int64_t number;
		TRY(session_evaluate_integer(session, arguments, &number));
		struct thread *thread;
		if (!succeeded(session_thread(session, number, &thread)))
			return error_failed("Unknown thread %s.", arguments);
		TRY(session_select(session, thread,
				   thread == session->thread ? session->level : 0));
	}
	if (!cli->out->json)
		print_selected_thread(
			cli, *arguments ? "[Switching to thread" : "[Current thread is", "]");
	return *arguments || cli->out->json ? print_selected_frame(cli) : nullptr;
}

static void print_thread_heading(struct cli *cli)
{
	print_selected_thread(cli, "\nThread", ":");
}

static struct error *thread_apply(struct cli *cli, const char *arguments)
{
	struct session *session = cli->session;
	AUTO_VEC thread_list threads = {};
	bool all = take_abbreviation(&arguments, "all", 1);
	if (all)
		add_all_threads(session, &threads);
	else if (!take_threads(cli, &arguments, &threads))
		return error_create(ERROR_USAGE, "Please specify a thread ID list, or \"all\".");
	struct apply_options options = {};
	TRY(take_apply_options(&arguments, &options));
	if (!session->thread)
		return error_failed("No stack.");
	prefetch(session, &threads);

	/* Threads are looked up again each time, since the command may end some. */
	AUTO_VEC VEC(int) numbers = {};
	for (size_t i = 0; i < threads.count; i++)
		VEC_PUSH(&numbers,
			 threads.items[all && !options.ascending ? threads.count - 1 - i : i]
				 ->number);
	VEC_EACH(number, &numbers) {
		struct thread *thread = session->thread
						? target_thread_by_number(session->target, *number)
						: nullptr;
		if (thread)
			TRY(apply_command(cli, thread, 0, arguments, &options,
					  print_thread_heading));
	}
	return nullptr;
}

static struct error *thread_name(struct cli *cli, const char *arguments)
{
	struct thread *thread = cli->session->thread;
	if (!thread)
		return error_failed("No thread selected.");
	free(thread->name);
	thread->name = *arguments ? alloc_string(arguments) : nullptr;
	return nullptr;
}

static struct error *thread_find(struct cli *cli, const char *arguments)
{
	if (!*arguments)
		return error_create(ERROR_USAGE, "Command requires an argument.");
	regex_t pattern;
	TRY(pattern_compile(arguments, &pattern));
	AUTO_VEC thread_list threads = {};
	add_all_threads(cli->session, &threads);
	bool found = false;
	VEC_EACH(thread, &threads) {
		AUTO_TEXT struct text id = {};
		describe_thread(cli->session->target, *thread, &id);
		if (regexec(&pattern, id.data, 0, nullptr, 0) != 0 &&
		    regexec(&pattern, (*thread)->name ?: "", 0, nullptr, 0) != 0)
			continue;
		out_printf(cli->out, "Thread %d has target id '%s'\n", (*thread)->number, id.data);
		found = true;
	}
	regfree(&pattern);
	if (!found)
		out_printf(cli->out, "No threads match '%s'\n", arguments);
	return nullptr;
}

static struct error *taas(struct cli *cli, const char *arguments)
{
	AUTO_FREE char *expanded = alloc_printf("all -s %s", arguments);
	return thread_apply(cli, expanded);
}

static struct error *tfaas(struct cli *cli, const char *arguments)
{
	if (!*arguments)
		return error_create(ERROR_USAGE, "Please specify a command to apply.");
	AUTO_FREE char *expanded = alloc_printf("faas %s", arguments);
	return taas(cli, expanded);
}

static const struct command commands[] = {
	{.name = "thread",
	 .aliases = "t",
	 .run = thread_command,
	 .usage = "[NUMBER]",
	 .help = "Select a thread, or say which one is selected."},
	{.name = "thread apply",
	 .run = thread_apply,
	 .usage = "(all [-ascending] | N[-M]...) [-q] [-c] [-s] COMMAND",
	 .help = "Run a command in several threads.\n"
		 "  -q  print no headings\n"
		 "  -c  show errors and go on\n"
		 "  -s  skip threads in which it fails or prints nothing",
	 .complete = complete_apply,
	 .flags = COMMAND_REPEATS},
	{.name = "taas",
	 .run = taas,
	 .usage = "COMMAND",
	 .help = "Short for \"thread apply all -s\".",
	 .complete = complete_commands},
	{.name = "tfaas",
	 .run = tfaas,
	 .usage = "COMMAND",
	 .help = "Short for \"thread apply all -s frame apply all -s\".",
	 .complete = complete_commands},
	{.name = "thread name",
	 .run = thread_name,
	 .usage = "[NAME]",
	 .help = "Name the selected thread."},
	{.name = "thread find",
	 .run = thread_find,
	 .usage = "REGEXP",
	 .help = "List the threads whose ID or name matches."},
	{.name = "info threads",
	 .aliases = "info th",
	 .run = info_threads,
	 .usage = "[N[-M]...]",
	 .help = "List the threads, and where each one is.",
	 .flags = COMMAND_REPEATS},
	{0},
};
static const struct topic threads_topic = {"stack", "Examining the stack", commands, nullptr};
REGISTER(topic, threads_topic);
