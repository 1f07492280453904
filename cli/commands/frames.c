/* Selecting frames. */
#include "cli/commands/frames.h"

#include "cli/commands/apply.h"
#include "cli/commands/command.h"
#include "cli/frame_view.h"
#include "cli/session/values.h"

static struct error *select_level(struct cli *cli, const char *text)
{
	struct session *session = cli->session;
	int64_t level;
	if (!session->thread)
		return error_failed("No stack.");
	TRY(session_evaluate_integer(session, text, &level));
	if (level < 0 || level > INT32_MAX)
		return error_failed("No frame at level %s.", text);
	return session_select(session, session->thread, level);
}

/* Selects the innermost frame for which `test` holds; false if there is none. */
static bool select_first(struct session *session, struct trace *trace, const void *key,
			 bool (*test)(struct trace *, const struct source_frame *, const void *key))
{
	struct source_frame frame;
	for (size_t level = 0; trace_frame(trace, level, &frame); level++)
		if (test(trace, &frame, key))
			return succeeded(session_select(session, session->thread, level));
	return false;
}

/* "f" names "ns::f" and "f(int)" too. */
static bool runs_function(struct trace *trace [[maybe_unused]], const struct source_frame *frame,
			  const void *name)
{
	const char *function = frame->place->function;
	for (const char *at = function; at && (at = strstr(at, name)); at++) {
		char next = at[strlen(name)];
		if ((at == function || at[-1] == ':') && (!next || next == '(' || next == '<'))
			return true;
	}
	return false;
}

static struct error *select_function(struct cli *cli, const char *name)
{
	struct trace *trace;
	if (!*name)
		return error_create(ERROR_USAGE, "Missing function name argument.");
	TRY(session_trace(cli->session, cli->session->thread, &trace));
	if (!select_first(cli->session, trace, name, runs_function))
		return error_failed("No frame for function \"%s\".", name);
	return nullptr;
}

static bool lies_at(struct trace *trace, const struct source_frame *frame, const void *address)
{
	uint64_t cfa;
	return stack_cfa(trace_stack(trace), frame->machine->index, &cfa) &&
	       cfa == *(const uint64_t *)address;
}

static struct error *select_address(struct cli *cli, const char *text)
{
	struct trace *trace;
	uint64_t address;
	TRY(session_trace(cli->session, cli->session->thread, &trace));
	TRY(session_evaluate_address(cli->session, text, &address));
	if (!select_first(cli->session, trace, &address, lies_at))
		return error_failed("No frame at address %s.", text);
	return nullptr;
}

struct error *select_frame(struct cli *cli, const char *arguments)
{
	if (take_abbreviation(&arguments, "function", 2))
		return select_function(cli, arguments);
	if (take_keyword(&arguments, "address"))
		return select_address(cli, arguments);
	take_keyword(&arguments, "level");
	return *arguments ? select_level(cli, arguments) : nullptr;
}

static struct error *frame_command(struct cli *cli, const char *arguments)
{
	TRY(select_frame(cli, arguments));
	return print_selected_frame(cli);
}

/* With a count, it goes as far as there are frames; without one, it must move. */
static struct error *move(struct cli *cli, const char *arguments, int direction)
{
	struct session *session = cli->session;
	struct trace *trace;
	TRY(session_trace(session, session->thread, &trace));
	int64_t count = 1;
	if (*arguments)
		TRY(session_evaluate_integer(session, arguments, &count));
	TRY(session_trace(session, session->thread, &trace));
	int64_t wanted =
		(int64_t)session->level + MAX(MIN(count, INT32_MAX), -INT32_MAX) * direction;
	size_t level = MAX(wanted, 0);
	struct source_frame frame;
	if (!trace_frame(trace, level, &frame))
		level = trace_depth(trace) - 1;
	if (level == session->level && !*arguments)
		return error_failed(
			direction > 0 ? "Initial frame selected; you can't go up."
				      : "Bottom (innermost) frame selected; you can't go down.");
	return session_select(session, session->thread, level);
}

static struct error *up_silently(struct cli *cli, const char *arguments)
{
	return move(cli, arguments, 1);
}

static struct error *down_silently(struct cli *cli, const char *arguments)
{
	return move(cli, arguments, -1);
}

static struct error *up(struct cli *cli, const char *arguments)
{
	TRY(up_silently(cli, arguments));
	return print_selected_frame(cli);
}

static struct error *down(struct cli *cli, const char *arguments)
{
	TRY(down_silently(cli, arguments));
	return print_selected_frame(cli);
}

static void print_frame_heading(struct cli *cli)
{
	struct session *session = cli->session;
	struct source_frame frame;
	if (succeeded(session_frame(session, session->thread, session->level, &frame)))
		print_frame(cli, session->thread, &frame, FRAME_AS_IN_BACKTRACE);
}

typedef VEC(struct span) level_ranges;

static struct error *take_levels(const char **arguments, struct trace *trace, level_ranges *ranges)
{
	int64_t count;
	if (take_abbreviation(arguments, "all", 1)) {
		VEC_PUSH(ranges, (struct span){0, UINT64_MAX});
	} else if (take_abbreviation(arguments, "level", 1)) {
		for (int first, last; take_range(arguments, &first, &last);)
			VEC_PUSH(ranges, (struct span){first, last + 1});
	} else if (take_integer(arguments, &count)) {
		uint64_t depth = count < 0 ? trace_depth(trace) : 0;
		VEC_PUSH(ranges, (struct span){depth - MIN(-(uint64_t)count, depth),
					       count < 0 ? depth : (uint64_t)count});
	}
	if (!ranges->count)
		return error_create(ERROR_USAGE,
				    "Please specify all, a count, or \"level\" and levels.");
	return nullptr;
}

static struct error *frame_apply(struct cli *cli, const char *arguments)
{
	struct session *session = cli->session;
	struct trace *trace;
	TRY(session_trace(session, session->thread, &trace));
	AUTO_VEC level_ranges ranges = {};
	TRY(take_levels(&arguments, trace, &ranges));
	struct apply_options options = {};
	TRY(take_apply_options(&arguments, &options));
	struct source_frame frame;
	VEC_EACH(range, &ranges)
		for (size_t level = range->start;
		     level < range->end &&
		     succeeded(session_frame(session, session->thread, level, &frame));
		     level++)
			TRY(apply_command(cli, session->thread, level, arguments, &options,
					  print_frame_heading));
	return nullptr;
}

static struct error *faas(struct cli *cli, const char *arguments)
{
	AUTO_FREE char *expanded = alloc_printf("all -s %s", arguments);
	return frame_apply(cli, expanded);
}

static void complete_frame(struct cli *cli, struct completions *completions)
{
	const char *line = completions->line;
	if (take_keyword(&line, "function") && line != completions->line + strlen("function")) {
		completions->line = line;
		complete_locations(cli, completions);
		return;
	}
	completions_offer(completions, "address");
	completions_offer(completions, "function");
	completions_offer(completions, "level");
}

#define FRAME_USAGE "[[level] N | function NAME | address ADDRESS]"

static const struct command commands[] = {
	{.name = "frame",
	 .aliases = "f",
	 .run = frame_command,
	 .usage = FRAME_USAGE,
	 .help = "Select a frame and print it.",
	 .complete = complete_frame,
	 .flags = COMMAND_REPEATS},
	{.name = "select-frame",
	 .run = select_frame,
	 .usage = FRAME_USAGE,
	 .help = "Select a frame without printing it.",
	 .complete = complete_frame},
	{.name = "frame apply",
	 .run = frame_apply,
	 .usage = "(all | COUNT | -COUNT | level N[-M]...) [-q] [-c] [-s] COMMAND",
	 .help = "Run a command in several frames.\nThe flags are those of \"thread apply\".",
	 .complete = complete_apply},
	{.name = "faas",
	 .run = faas,
	 .usage = "COMMAND",
	 .help = "Short for \"frame apply all -s\".",
	 .complete = complete_commands},
	{.name = "up",
	 .run = up,
	 .usage = "[COUNT]",
	 .help = "Select and print the frame that called this one.",
	 .flags = COMMAND_REPEATS},
	{.name = "down",
	 .aliases = "dow, dwn",
	 .run = down,
	 .usage = "[COUNT]",
	 .help = "Select and print the frame that this one called.",
	 .flags = COMMAND_REPEATS},
	{.name = "up-silently",
	 .run = up_silently,
	 .usage = "[COUNT]",
	 .help = "Go up without printing."},
	{.name = "down-silently",
	 .run = down_silently,
	 .usage = "[COUNT]",
	 .help = "Go down without printing."},
	{0},
};
static const struct topic frames = {"stack", "Examining the stack", commands, nullptr};
REGISTER(topic, frames);
