/* backtrace, and the settings that shape it. */
#include "cli/commands/command.h"
#include "cli/commands/values.h"
#include "cli/frame_view.h"

#include <uthash.h>

enum {
	CYCLE_MAX = 32,  /* frames in one round of a recursion that is folded */
	FOLDED_MIN = 32, /* fewer frames are not worth hiding */
};

enum fold {
	FOLD_AUTO, /* on a terminal */
	FOLD_ON,
	FOLD_OFF,
};

struct request {
	bool full, unique, past_main;
	unsigned parts;
	bool counted;
	int64_t count; /* the innermost frames; the outermost if negative */
};

static void release_fold(void *state [[maybe_unused]])
{
}

static void *fold_setting(struct cli *cli)
{
	return cli_state(cli, sizeof(int), release_fold);
}

static bool same_frame(struct trace *trace, size_t earlier, size_t later)
{
	struct source_frame a, b;
	return trace_frame(trace, later, &b) && trace_frame(trace, earlier, &a) && a.pc == b.pc &&
	       a.place == b.place && !a.machine->doubt == !b.machine->doubt;
}

/* How many frames from `level` on can be hidden as repeats of the `*period` frames before it. */
static size_t foldable(struct trace *trace, size_t first, size_t level, size_t stop, size_t *period)
{
	for (*period = 1; *period <= CYCLE_MAX && *period <= level - first; ++*period) {
		size_t end = level;
		while (end < stop && same_frame(trace, end - *period, end))
			end++;
		/* The outermost round is shown again, since its arguments started it all. */
		size_t rounds = (end - level) / *period;
		if (rounds > 2 && (rounds - 1) * *period >= FOLDED_MIN)
			return (rounds - 1) * *period;
	}
	return 0;
}

static void print_fold(struct output *out, size_t level, size_t count, size_t period)
{
	AUTO_FREE char *above =
		period > 1 ? alloc_printf("%zu frames", period) : alloc_string("frame");
	AUTO_FREE char *note = alloc_printf("... #%zu to #%zu repeat the %s above %zu times (\"set "
					    "backtrace fold off\" shows them)",
					    level, level + count - 1, above, count / period);
	out_styled(out, STYLE_NOTE, note);
	out_text(out, "\n");
}

static struct error *print_frames(struct cli *cli, struct trace *trace,
				  const struct request *request, size_t first, size_t stop)
{
	enum fold setting = *(int *)fold_setting(cli);
	bool fold = setting == FOLD_ON || (setting == FOLD_AUTO && cli->out->terminal);
	struct thread *thread = trace_thread(trace);
	struct source_frame frame;
	for (size_t level = first; level < stop && trace_frame(trace, level, &frame); level++) {
		TRY(cli_check_interrupt(cli));
		size_t period, hidden = fold ? foldable(trace, first, level, stop, &period) : 0;
		if (hidden) {
			print_fold(cli->out, level, hidden, period);
			level += hidden - 1;
			continue;
		}
		print_frame(cli, thread, &frame, request->parts);
		if (request->full)
			print_frame_locals(cli, thread, level);
	}
	if (trace_frame(trace, stop, &frame)) {
		out_text(cli->out, "(More stack frames follow...)\n");
		return nullptr;
	}
	const char *detail;
	enum stack_end end = trace_end(trace, &detail);
	print_trace_end(cli->out, end, detail);
	return nullptr;
}

/* `members` is further JSON for the object, each with a comma after it. */
static struct error *print_trace(struct cli *cli, struct trace *trace,
				 const struct request *request, const char *members)
{
	size_t first = 0, count = SIZE_MAX;
	if (request->counted && request->count >= 0)
		count = MIN((uint64_t)request->count, SIZE_MAX);
	else if (request->counted)
		first = trace_depth(trace) - MIN(-(uint64_t)request->count, trace_depth(trace));
	if (!cli->out->json)
		return print_frames(cli, trace, request, first, count);
	struct text *json = out_json_begin(cli->out);
	text_printf(json, "{%s", members);
	trace_json_members(json, cli->session->space, cli->session->unwinder, trace, first, count);
	text_add_char(json, '}');
	out_json_end(cli->out);
	return nullptr;
}

/* Threads whose frames have the same addresses. */
struct group {
	struct trace *trace;
	VEC(int) threads;
	UT_hash_handle hh;
};

struct groups {
	struct group *table;
	struct arena arena;
};

static void groups_free(struct groups *groups)
{
	for (struct group *group = groups->table; group; group = group->hh.next)
		VEC_FREE(&group->threads);
	HASH_CLEAR(hh, groups->table);
	arena_free(&groups->arena);
}

static void add_to_group(struct groups *groups, struct trace *trace)
{
	AUTO_VEC VEC(uint64_t) key = {};
	VEC_PUSH(&key, trace_depth(trace));
	struct source_frame frame;
	for (size_t level = 0; trace_frame(trace, level, &frame); level++)
		VEC_PUSH(&key, frame.pc ^ (uint64_t)!frame.machine->doubt << 63);
	size_t size = key.count * sizeof(*key.items);
	struct group *group;
	HASH_FIND(hh, groups->table, key.items, size, group);
	if (!group) {
		group = ARENA_NEW(&groups->arena, struct group);
		group->trace = trace;
		void *kept = arena_copy(&groups->arena, key.items, size);
		HASH_ADD_KEYPTR(hh, groups->table, kept, size, group);
	}
	VEC_PUSH(&group->threads, trace_thread(trace)->number);
}

static struct error *print_group(struct cli *cli, const struct group *group,
				 const struct request *request)
{
	const int *numbers = group->threads.items;
	size_t count = group->threads.count;
	AUTO_TEXT struct text list = {};
	for (size_t i = 0; i < count; i++) {
		text_printf(&list, "%s%d", i ? ", " : "", numbers[i]);
		size_t start = i;
		while (!cli->out->json && i + 1 < count && numbers[i + 1] == numbers[i] + 1)
			i++;
		if (i > start)
			text_printf(&list, "-%d", numbers[i]);
	}
	if (!cli->out->json)
		out_printf(cli->out, "\n%zu thread%s: %s\n", count, count > 1 ? "s" : "",
			   text_string(&list));
	AUTO_FREE char *members = alloc_printf("\"threads\": [%s], ", text_string(&list));
	struct request shared = *request;
	if (count > 1) { /* one thread's values would pass for those of all */
		shared.parts &= ~FRAME_SHOW_ARGUMENTS;
		shared.full = false;
	}
	return print_trace(cli, group->trace, &shared, members);
}

static struct error *print_unique(struct cli *cli, const struct request *request)
{
	struct target *target = cli->session->target;
	target_prefetch_threads(target, target->threads.items, target->threads.count);
	CLEANUP(groups_free) struct groups groups = {};
	VEC_EACH(thread, &target->threads) {
		struct trace *trace;
		TRY(cli_check_interrupt(cli));
		TRY(session_trace(cli->session, *thread, &trace));
		add_to_group(&groups, trace);
	}
	for (struct group *group = groups.table; group; group = group->hh.next)
		TRY(print_group(cli, group, request));
	return nullptr;
}

static struct error *take_arguments_setting(struct cli *cli, const char **arguments)
{
	AUTO_FREE char *choice = take_word(arguments);
	AUTO_FREE char *line = alloc_printf("set print frame-arguments %s", choice ? choice : "");
	return cli_execute(cli, line);
}

static struct error *parse_request(struct cli *cli, const char *arguments, struct request *request)
{
	while (*arguments) {
		if (take_abbreviation(&arguments, "full", 1) || take_keyword(&arguments, "-full"))
			request->full = true;
		else if (take_keyword(&arguments, "-unique"))
			request->unique = true;
		else if (take_keyword(&arguments, "-past-main"))
			request->past_main = true;
		else if (take_keyword(&arguments, "-frame-arguments"))
			TRY(take_arguments_setting(cli, &arguments));
		else if (take_integer(&arguments, &request->count))
			request->counted = true;
		else if (!take_keyword(&arguments, "-no-filters") &&
			 !take_keyword(&arguments, "--"))
			break;
	}
	request->counted |= *arguments != '\0';
	return *arguments ? session_evaluate_integer(cli->session, arguments, &request->count)
			  : nullptr;
}

static struct error *print_requested(struct cli *cli, const struct request *request)
{
	struct trace *trace;
	TRY(session_trace(cli->session, cli->session->thread, &trace));
	return request->unique ? print_unique(cli, request) : print_trace(cli, trace, request, "");
}

static struct error *run_backtrace(struct cli *cli, const char *arguments)
{
	struct session *session = cli->session;
	struct request request = {.parts = FRAME_AS_IN_BACKTRACE};
	TRY(parse_request(cli, arguments, &request));
	if (!request.past_main || session->trace_options.past_main)
		return print_requested(cli, &request);
	session->trace_options.past_main = true;
	session_invalidate(session);
	struct error *error = print_requested(cli, &request);
	session->trace_options.past_main = false;
	session_invalidate(session);
	return error;
}

static struct error *backtrace_command(struct cli *cli, const char *arguments)
{
	struct print_settings *settings = session_print_settings(cli->session);
	enum frame_arguments usual = settings->frame_arguments;
	struct error *error = run_backtrace(cli, arguments);
	settings->frame_arguments = usual;
	return error;
}

static void complete_backtrace(struct cli *cli [[maybe_unused]], struct completions *completions)
{
	static const char *const words[] = {"full", "-frame-arguments", "-full", "-past-main",
					    "-unique"};
	for (size_t i = 0; i < COUNT_OF(words); i++)
		completions_offer(completions, words[i]);
}

/* The selected frame may no longer exist. */
static struct error *traces_changed(struct cli *cli)
{
	session_invalidate(cli->session);
	cli->session->level = 0;
	return nullptr;
}

static void *past_main(struct cli *cli)
{
	return &cli->session->trace_options.past_main;
}

static void *limit(struct cli *cli)
{
	return &cli->session->trace_options.limit;
}

static struct error *set_methods(struct cli *cli, const char *list)
{
	session_invalidate(cli->session);
	TRY(unwinder_set_methods(cli->session->unwinder, list));
	return traces_changed(cli);
}

static void show_methods(struct cli *cli, struct text *value)
{
	unwinder_format_methods(cli->session->unwinder, value);
}

static const struct command commands[] = {
	{.name = "backtrace",
	 .aliases = "bt, where, info stack, info s",
	 .run = backtrace_command,
	 .usage = "[full] [-unique] [-past-main] [-frame-arguments WHICH] [N | -N]",
	 .help = "Print the stack: all of it, the innermost N frames or the outermost N.\n"
		 "The bracket after a frame says how it was found, and UNRELIABLE if it is a "
		 "guess.\n"
		 "  full        also print local variables\n"
		 "  -unique     print every thread's stack, and equal ones only once\n"
		 "  -past-main  go on above main\n"
		 "  -frame-arguments all|scalars|none|presence  which arguments to print",
	 .complete = complete_backtrace,
	 .flags = COMMAND_REPEATS},
	{0},
};

static const char *const fold_names[] = {"auto", "on", "off", nullptr};
static const char *const method_names[] = {"default", "cfi",           "exidx", "breakpad",
					   "code",    "frame-pointer", "scan",  nullptr};

static const struct setting settings[] = {
	{.name = "backtrace past-main",
	 .type = SETTING_BOOL,
	 .variable = past_main,
	 .changed = traces_changed,
	 .help = "Whether backtraces go on above main."},
	{.name = "backtrace limit",
	 .type = SETTING_LIMIT,
	 .variable = limit,
	 .changed = traces_changed,
	 .help = "The most frames that a backtrace may have."},
	{.name = "backtrace fold",
	 .type = SETTING_CHOICE,
	 .variable = fold_setting,
	 .choices = fold_names,
	 .help = "Whether long recursion is folded into one line; auto means on a terminal."},
	{.name = "unwind methods",
	 .type = SETTING_CUSTOM,
	 .set = set_methods,
	 .show = show_methods,
	 .choices = method_names,
	 .help = "The ways of finding a frame's caller, in the order in which they are tried.\n"
		 "Give \"default\", or some of: cfi, exidx, breakpad, code, frame-pointer, scan."},
	{0},
};

static const struct topic backtraces = {"stack", "Examining the stack", commands, settings};
REGISTER(topic, backtraces);
