/* Changing and listing the breakpoints that have been set. */
#include "cli/commands/running.h"
#include "cli/commands/values.h"
#include "cli/source.h"

#include <inttypes.h>
#include <limits.h>

/* A breakpoint, or with a nonzero `site`, one of its locations. */
struct choice {
	int number;
	size_t site;
};

typedef VEC(struct choice) choices;

/* N or N.M, where N may be a $VARIABLE. */
static struct error *take_choice(struct cli *cli, const char **arguments, struct choice *choice)
{
	AUTO_FREE char *word = take_word(arguments);
	if (!word)
		return error_create(ERROR_USAGE, "Argument required (a breakpoint number).");
	char *end = word + strcspn(word, ".");
	AUTO_FREE char *variable = alloc_substring(word, end - word);
	int64_t number = 0;
	if (*word == '$')
		TRY(session_evaluate_integer(cli->session, variable, &number));
	else
		number = strtoll(word, &end, 10);
	long site = *end == '.' ? strtol(end + 1, &end, 10) : 0;
	if (*end || number < 1 || number > INT_MAX || site < 0)
		return error_create(ERROR_USAGE, "Bad breakpoint number '%s'", word);
	*choice = (struct choice){(int)number, (size_t)site};
	return nullptr;
}

static void choose_range(struct cli *cli, int first, int last, choices *chosen)
{
	const struct breakpoint *breakpoint;
	for (size_t i = 0; (breakpoint = run_breakpoint_at(cli->session, i)); i++)
		if (breakpoint->number >= first && breakpoint->number <= last)
			VEC_PUSH(chosen, (struct choice){.number = breakpoint->number});
}

/* An empty list means all. */
static struct error *parse_choices(struct cli *cli, const char *arguments, choices *chosen)
{
	if (!*arguments)
		choose_range(cli, 1, INT_MAX, chosen);
	while (*arguments) {
		const char *rest = arguments;
		int first = 0, last = 0;
		struct choice choice;
		if (take_range(&rest, &first, &last) && first != last) {
			choose_range(cli, first, last, chosen);
			arguments = rest;
			continue;
		}
		TRY(take_choice(cli, &arguments, &choice));
		VEC_PUSH(chosen, choice);
	}
	return nullptr;
}

enum change {
	CHANGE_DELETE,
	CHANGE_ENABLE,
	CHANGE_DISABLE,
	CHANGE_ENABLE_ONCE,
	CHANGE_ENABLE_THEN_DELETE,
};

static struct error *change_one(struct session *session, struct choice choice, enum change how)
{
	if (how == CHANGE_ENABLE || how == CHANGE_DISABLE)
		return run_enable_breakpoint(session, choice.number, choice.site,
					     how == CHANGE_ENABLE);
	if (how != CHANGE_DELETE)
		return run_enable_once(session, choice.number, how == CHANGE_ENABLE_THEN_DELETE);
	return choice.site ? error_failed("One location cannot be deleted, only disabled.")
			   : run_delete_breakpoint(session, choice.number);
}

/* One that has gone does not spare the others. */
static struct error *change(struct cli *cli, const char *arguments, enum change how)
{
	if (!*arguments && how >= CHANGE_ENABLE_ONCE)
		return error_create(ERROR_USAGE,
				    "Argument required (one or more breakpoint numbers).");
	AUTO_VEC choices chosen = {};
	TRY(parse_choices(cli, arguments, &chosen));
	if (!*arguments && chosen.count && how == CHANGE_DELETE)
		TRY(cli_confirm(cli, "Delete all breakpoints?"));
	struct error *last = nullptr;
	VEC_EACH(choice, &chosen) {
		struct error *error = change_one(cli->session, *choice, how);
		if (error) {
			cli_report(cli, last);
			last = error;
		}
	}
	return last;
}

VARIANT(delete, change, CHANGE_DELETE)
VARIANT(enable, change, CHANGE_ENABLE)
VARIANT(disable, change, CHANGE_DISABLE)
VARIANT(enable_once, change, CHANGE_ENABLE_ONCE)
VARIANT(enable_delete, change, CHANGE_ENABLE_THEN_DELETE)

static struct error *clear(struct cli *cli, const char *arguments)
{
	AUTO_VEC choices before = {};
	choose_range(cli, 1, INT_MAX, &before);
	if (source_cursor(cli)->path)
		run_set_position(cli->session, source_position(cli));
	TRY(run_clear_breakpoints(cli->session, *arguments ? arguments : nullptr));
	AUTO_TEXT struct text numbers = {};
	size_t count = 0;
	VEC_EACH(choice, &before)
		if (!run_breakpoint(cli->session, choice->number) && ++count)
			text_printf(&numbers, " %d", choice->number);
	out_printf(cli->out, "Deleted breakpoint%s%s\n", count > 1 ? "s" : "",
		   text_string(&numbers));
	return nullptr;
}

static struct error *condition(struct cli *cli, const char *arguments)
{
	struct choice choice = {};
	TRY(take_choice(cli, &arguments, &choice));
	TRY(run_set_condition(cli->session, choice.number, arguments));
	if (!*arguments)
		out_printf(cli->out, "Breakpoint %d now unconditional.\n", choice.number);
	return nullptr;
}

static struct error *ignore(struct cli *cli, const char *arguments)
{
	struct choice choice = {};
	int64_t count = 0;
	TRY(take_choice(cli, &arguments, &choice));
	if (!*arguments)
		return error_create(ERROR_USAGE,
				    "Second argument (specified ignore-count) is missing.");
	TRY(session_evaluate_integer(cli->session, arguments, &count));
	TRY(run_set_ignore_count(cli->session, choice.number, (uint64_t)MAX(count, 0)));
	if (count <= 0)
		out_printf(cli->out, "Will stop next time breakpoint %d is reached.\n",
			   choice.number);
	else if (count == 1)
		out_printf(cli->out, "Will ignore next crossing of breakpoint %d.\n",
			   choice.number);
	else
		out_printf(cli->out, "Will ignore next %" PRId64 " crossings of breakpoint %d.\n",
			   count, choice.number);
	return nullptr;
}

static struct error *set_commands(struct cli *cli, const char *arguments)
{
	/* The block is read even if the numbers are wrong, so that its lines are not run now. */
	AUTO_FREE char *numbers = alloc_string(arguments);
	AUTO_TEXT struct text block = {};
	AUTO_VEC choices chosen = {};
	if (cli_is_typed(cli))
		out_text(cli->out, "Type commands for the breakpoint, one per line.\n"
				   "End with a line saying just \"end\".\n");
	TRY(cli_read_block(cli, &block));
	TRY(parse_choices(cli, numbers, &chosen));
	if (!chosen.count)
		return error_failed("No breakpoints specified.");
	const struct running *running = running_of(cli);
	int newest = chosen.items[chosen.count - 1].number;
	int first = *numbers                          ? 0
		    : newest == running->last_matched ? running->first_matched
						      : newest;
	VEC_EACH(choice, &chosen)
		if (choice->number >= first)
			TRY(run_set_commands(cli->session, choice->number, block.data));
	return nullptr;
}

bool number_is_listed(int number, const char *list)
{
	int first = 0, last = 0;
	bool found = !*list;
	while (take_range(&list, &first, &last))
		found |= number >= first && number <= last;
	return found;
}

static bool is_listed(const struct breakpoint *breakpoint, const char *list)
{
	return number_is_listed(breakpoint->number, list);
}

static bool is_listed_watch(const struct breakpoint *breakpoint, const char *list)
{
	return breakpoint_is_watch(breakpoint) && is_listed(breakpoint, list);
}

static struct error *info_breakpoints(struct cli *cli, const char *arguments)
{
	int64_t number = 0;
	if (*arguments == '$')
		TRY(session_evaluate_integer(cli->session, arguments, &number));
	AUTO_FREE char *list = *arguments == '$' ? alloc_printf("%" PRId64, number) : nullptr;
	if (print_breakpoints(cli, is_listed, list ? list : arguments))
		return nullptr;
	if (*arguments)
		out_printf(cli->out, "No breakpoint or watchpoint matching '%s'.\n", arguments);
	else
		out_text(cli->out, "No breakpoints or watchpoints.\n");
	return nullptr;
}

static struct error *info_watchpoints(struct cli *cli, const char *arguments)
{
	if (!print_breakpoints(cli, is_listed_watch, arguments))
		out_text(cli->out, "No watchpoints.\n");
	return nullptr;
}

static const struct command commands[] = {
	{.name = "delete",
	 .aliases = "d, del, delete breakpoints",
	 .run = delete,
	 .usage = "[NUMBER...]",
	 .help = "Delete some breakpoints, or all."},
	{.name = "clear",
	 .run = clear,
	 .usage = "[LOCATION]",
	 .complete = complete_locations,
	 .help = "Delete the breakpoints at a location, or at the selected frame's line."},
	{.name = "enable",
	 .aliases = "en, enable breakpoints",
	 .run = enable,
	 .usage = "[NUMBER[.LOCATION]...]",
	 .help = "Enable some breakpoints, or all."},
	{.name = "enable once",
	 .run = enable_once,
	 .usage = "NUMBER...",
	 .help = "Enable breakpoints for one stop, then disable them."},
	{.name = "enable delete",
	 .run = enable_delete,
	 .usage = "NUMBER...",
	 .help = "Enable breakpoints for one stop, then delete them."},
	{.name = "disable",
	 .aliases = "dis, disa, disable breakpoints",
	 .run = disable,
	 .usage = "[NUMBER[.LOCATION]...]",
	 .help = "Disable some breakpoints, or all."},
	{.name = "condition",
	 .run = condition,
	 .usage = "NUMBER [EXPRESSION]",
	 .complete = complete_expression,
	 .help = "Make a breakpoint stop only when an expression is true."},
	{.name = "ignore",
	 .run = ignore,
	 .usage = "NUMBER COUNT",
	 .help = "Pass a breakpoint's next hits without stopping."},
	{.name = "commands",
	 .run = set_commands,
	 .usage = "[NUMBER...]",
	 .flags = COMMAND_OPENS_BLOCK,
	 .help = "Give commands, up to \"end\", to run when a breakpoint stops the program.\n"
		 "By default it is the newest, or all those of \"rbreak\".\nA first line of "
		 "\"silent\" hides the stop, and a command that resumes ends the list."},
	{.name = "info breakpoints",
	 .aliases = "info b",
	 .run = info_breakpoints,
	 .usage = "[NUMBER...]",
	 .help = "List breakpoints, watchpoints and catchpoints."},
	{.name = "info watchpoints",
	 .run = info_watchpoints,
	 .usage = "[NUMBER...]",
	 .help = "List watchpoints."},
	{0},
};

static const struct topic breakpoints = {"breakpoints", "Making the program stop", commands,
					 nullptr};
REGISTER(topic, breakpoints);
