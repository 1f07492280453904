/* Setting and changing breakpoints, watchpoints and catchpoints. */
#include "cli/commands/running.h"
#include "cli/commands/values.h"
#include "cli/source.h"
#include "frames/eval/catalog.h"
#include "symbols/dwarf/lines.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>

enum pending_mode {
	PENDING_AUTO,
	PENDING_ON,
	PENDING_OFF,
};

static bool starts_clause(const char *text)
{
	const char *rest = text;
	int64_t number = 0;
	return (strncmp(text, "if", 2) == 0 &&
		(text[2] == '(' || isspace((unsigned char)text[2]))) ||
	       (take_keyword(&rest, "thread") && take_integer(&rest, &number));
}

/* Where a location or expression ends: at a comma, if asked, or at `if` or `thread N`. */
static const char *end_of_subject(const char *text, bool at_comma)
{
	int depth = 0;
	char quote = 0;
	const char *at = text;
	for (; *at; at++) {
		if (quote)
			quote = *at == quote ? 0 : quote;
		else if (*at == '"' || *at == '\'')
			quote = *at;
		else if (!depth &&
			 ((at_comma && *at == ',') ||
			  ((at == text || isspace((unsigned char)at[-1])) && starts_clause(at))))
			break;
		else
			depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
	}
	return at;
}

static const char *trimmed(struct arena *arena, const char *start, const char *end)
{
	while (end > start && isspace((unsigned char)end[-1]))
		end--;
	return arena_substring(arena, start, (size_t)(end - start));
}

const char *qualified_location(struct arena *arena, const char *location)
{
	const char *name = location + strspn(location, "'\"");
	const char *colon = strchr(name, ':');
	bool bare_name =
		(isalpha((unsigned char)*name) || *name == '_') && (!colon || colon[1] == ':');
	return bare_name ? arena_printf(arena, "%.*s::%s", (int)(name - location), location, name)
			 : location;
}

/* Turns "-source a.c -line 5" and the like into a location, and leaves any other as it is. */
static struct error *parse_explicit(struct arena *arena, const char **spec)
{
	const char *rest = *spec, *source = nullptr, *function = nullptr, *line = nullptr;
	bool qualified = false;
	while (rest[0] == '-' && isalpha((unsigned char)rest[1])) {
		if (take_abbreviation(&rest, "-qualified", 2)) {
			qualified = true;
			continue;
		}
		const char **value = take_abbreviation(&rest, "-source", 2)     ? &source
				     : take_abbreviation(&rest, "-function", 2) ? &function
				     : take_abbreviation(&rest, "-line", 3)     ? &line
										: nullptr;
		if (!value || !*rest)
			return error_create(ERROR_USAGE, "A location takes -source FILE, -function "
							 "NAME, -line N and -qualified.");
		const char *next = strstr(rest, " -") ?: rest + strlen(rest);
		*value = trimmed(arena, rest, next);
		rest = skip_spaces(next);
	}
	const char *place = line ? line : function ? function : rest;
	if (source && !*place)
		return error_create(ERROR_USAGE, "-source needs -function or -line.");
	if (qualified)
		place = qualified_location(arena, place);
	*spec = source ? arena_printf(arena, "%s:%s", source, place) : place;
	return nullptr;
}

static struct error *parse_request(const char *arguments, struct arena *arena,
				   struct breakpoint_request *request)
{
	const char *rest = end_of_subject(arguments, request->kind == BREAK_DPRINTF);
	request->spec = trimmed(arena, arguments, rest);
	if (request->kind <= BREAK_DPRINTF)
		TRY(parse_explicit(arena, &request->spec));
	if (*rest == ',') {
		request->format = skip_spaces(rest + 1);
		return *request->format == '"' ? nullptr
					       : error_create(ERROR_USAGE, "Bad format string");
	}
	while (*rest) {
		int64_t number = 0;
		if (strncmp(rest, "if", 2) == 0) {
			const char *condition = skip_spaces(rest + 2);
			rest = end_of_subject(condition, false);
			request->condition = trimmed(arena, condition, rest);
		} else if (!take_keyword(&rest, "thread") || !take_integer(&rest, &number)) {
			return error_create(ERROR_USAGE, "Junk at end of arguments.");
		} else if (number < 1 || number > INT_MAX) {
			return error_failed("Unknown thread %" PRId64 ".", number);
		} else {
			request->thread = (int)number;
		}
	}
	return nullptr;
}

static void announce(struct cli *cli, const struct breakpoint *breakpoint)
{
	convenience_set_integer(session_evaluator(cli->session), "bpnum", breakpoint->number);
	print_new_breakpoint(cli, breakpoint);
}

static struct error *add(struct cli *cli, const char *arguments, struct breakpoint_request request)
{
	AUTO_ARENA struct arena arena = {};
	struct session *session = cli->session;
	enum pending_mode mode = running_of(cli)->pending_breakpoints;
	TRY(parse_request(arguments, &arena, &request));
	if (request.kind > CATCH_SYSCALL && *request.spec)
		return error_create(ERROR_USAGE, "Junk at end of arguments.");
	request.allow_pending = mode != PENDING_OFF;
	if (source_cursor(cli)->path)
		run_set_position(session, source_position(cli));
	const struct breakpoint *breakpoint = nullptr;
	TRY(run_add_breakpoint(session, &request, &breakpoint));
	if (breakpoint_is_pending(breakpoint) && mode == PENDING_AUTO &&
	    !succeeded(cli_confirm(cli, "Make breakpoint pending on future shared library load?")))
		return run_delete_breakpoint(session, breakpoint->number);
	announce(cli, breakpoint);
	return nullptr;
}

static struct error *add_for_entry(struct cli *cli, const struct catalog_entry *entry)
{
	AUTO_FREE char *spec = entry->file ? alloc_printf("'%s':'%s'", entry->file, entry->name)
					   : alloc_printf("'%s'", entry->name);
	const struct breakpoint *breakpoint = nullptr;
	struct running *running = running_of(cli);
	TRY(run_add_breakpoint(cli->session, &(struct breakpoint_request){.spec = spec},
			       &breakpoint));
	running->last_matched = breakpoint->number;
	running->first_matched = running->first_matched ?: breakpoint->number;
	announce(cli, breakpoint);
	if (!cli->out->json)
		out_line(cli->out, "%s", entry->declaration ?: entry->name);
	return nullptr;
}

static struct error *add_matching(struct cli *cli, const char *arguments)
{
	const char *colon = strchr(arguments, ':');
	bool has_file = colon && colon[1] != ':' && !memchr(arguments, '[', colon - arguments);
	AUTO_ARENA struct arena arena = {};
	const char *file = has_file ? trimmed(&arena, arguments, colon) : nullptr;
	if (!*arguments)
		return error_create(ERROR_USAGE, "Argument required (a regular expression).");
	struct scope scope = session_selected_scope(cli->session, &arena);
	AUTO_VEC catalog found = {};
	TRY(catalog_search(&scope, NAME_FUNCTION, has_file ? skip_spaces(colon + 1) : arguments,
			   &found));
	running_of(cli)->first_matched = running_of(cli)->last_matched = 0;
	const struct catalog_entry *last = nullptr;
	VEC_EACH(entry, &found) {
		struct source_file source = {entry->file, entry->file};
		/* One breakpoint takes all the overloads of a name. */
		if ((file && !(entry->file && source_file_matches(&source, file))) ||
		    (last && !strcmp(last->name, entry->name) &&
		     !strcmp(last->file ?: "", entry->file ?: "")))
			continue;
		TRY(cli_check_interrupt(cli));
		struct error *error = add_for_entry(cli, last = entry);
		if (error)
			report_warning(&cli->reporter, "%s", error->message);
		error_destroy(error);
	}
	return running_of(cli)->last_matched
		       ? nullptr
		       : error_failed("No function matches \"%s\".", arguments);
}

static struct error *add_watch(struct cli *cli, const char *arguments, enum breakpoint_kind kind)
{
	bool by_address = take_keyword(&arguments, "-l") || take_keyword(&arguments, "-location");
	if (!*arguments)
		return error_create(ERROR_USAGE, "Argument required (expression to compute).");
	return add(cli, arguments, (struct breakpoint_request){kind, .by_address = by_address});
}

static struct error *add_catch(struct cli *cli, const char *arguments, bool temporary)
{
	for (enum breakpoint_kind kind = CATCH_SYSCALL; kind <= CATCH_CATCH; kind++)
		if (take_keyword(&arguments, catch_name(kind)))
			return add(cli, arguments,
				   (struct breakpoint_request){kind, .temporary = temporary});
	return error_create(ERROR_USAGE, "Catch requires an event name: syscall, fork, vfork, "
					 "exec, throw, rethrow or catch.");
}

static void complete_events([[maybe_unused]] struct cli *cli, struct completions *completions)
{
	for (enum breakpoint_kind kind = CATCH_SYSCALL; kind <= CATCH_CATCH; kind++)
		completions_offer(completions, catch_name(kind));
}

#define VARIANT(name, function, ...)                                      \
	static struct error *name(struct cli *cli, const char *arguments) \
	{                                                                 \
		return function(cli, arguments, __VA_ARGS__);             \
	}

VARIANT(add_break, add, (struct breakpoint_request){.kind = BREAK_SOFTWARE})
VARIANT(add_tbreak, add, (struct breakpoint_request){BREAK_SOFTWARE, .temporary = true})
VARIANT(add_hbreak, add, (struct breakpoint_request){.kind = BREAK_HARDWARE})
VARIANT(add_thbreak, add, (struct breakpoint_request){BREAK_HARDWARE, .temporary = true})
VARIANT(add_dprintf, add, (struct breakpoint_request){.kind = BREAK_DPRINTF})
VARIANT(watch_writes, add_watch, WATCH_WRITE)
VARIANT(watch_reads, add_watch, WATCH_READ)
VARIANT(watch_accesses, add_watch, WATCH_ACCESS)
VARIANT(catch_always, add_catch, false)
VARIANT(catch_once, add_catch, true)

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
	return run_breakpoint(cli->session, choice->number)
		       ? nullptr
		       : error_failed("No breakpoint number %d.", choice->number);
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

static struct error *delete(struct cli *cli, const char *arguments)
{
	AUTO_VEC choices chosen = {};
	TRY(parse_choices(cli, arguments, &chosen));
	if (!*arguments && chosen.count)
		TRY(cli_confirm(cli, "Delete all breakpoints?"));
	VEC_EACH(choice, &chosen)
		if (choice->site)
			return error_failed("One location cannot be deleted, only disabled.");
	VEC_EACH(choice, &chosen)
		TRY(run_delete_breakpoint(cli->session, choice->number));
	return nullptr;
}

static struct error *switch_chosen(struct cli *cli, const char *arguments, bool enable)
{
	AUTO_VEC choices chosen = {};
	TRY(parse_choices(cli, arguments, &chosen));
	VEC_EACH(choice, &chosen)
		TRY(run_enable_breakpoint(cli->session, choice->number, choice->site, enable));
	return nullptr;
}

static struct error *enable_for_one_stop(struct cli *cli, const char *arguments, bool then_delete)
{
	AUTO_VEC choices chosen = {};
	if (!*arguments)
		return error_create(ERROR_USAGE,
				    "Argument required (one or more breakpoint numbers).");
	TRY(parse_choices(cli, arguments, &chosen));
	VEC_EACH(choice, &chosen)
		TRY(run_enable_once(cli->session, choice->number, then_delete));
	return nullptr;
}

VARIANT(enable, switch_chosen, true)
VARIANT(disable, switch_chosen, false)
VARIANT(enable_once, enable_for_one_stop, false)
VARIANT(enable_delete, enable_for_one_stop, true)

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

#define ON_CODE .usage = "[LOCATION] [thread N] [if CONDITION]", .complete = complete_locations
#define ON_DATA \
	.usage = "[-location] EXPRESSION [thread N] [if CONDITION]", .complete = complete_expression
#define ON_EVENT                                                                      \
	.usage = "syscall [NAME...] | fork | vfork | exec | throw | rethrow | catch", \
	.complete = complete_events

static const struct command commands[] = {
	{.name = "break",
	 .aliases = "b, br, bre, brea",
	 .run = add_break,
	 ON_CODE,
	 .help = "Stop at a location.\n"
		 "It is FUNCTION, FILE:LINE, FILE:FUNCTION, LINE, +N, -N or *ADDRESS; by default, "
		 "the\n"
		 "selected frame's PC. It may be spelt with -source FILE, -function NAME and -line "
		 "N,\n"
		 "and -qualified takes a function's name as the whole name."},
	{.name = "tbreak",
	 .aliases = "tb",
	 .run = add_tbreak,
	 ON_CODE,
	 .help = "Stop at a location, once."},
	{.name = "hbreak",
	 .run = add_hbreak,
	 ON_CODE,
	 .help = "Stop at a location, without changing the code."},
	{.name = "thbreak",
	 .run = add_thbreak,
	 ON_CODE,
	 .help = "Stop at a location once, without changing the code."},
	{.name = "rbreak",
	 .run = add_matching,
	 .usage = "[FILE:]REGEXP",
	 .help = "Stop at every function whose name matches."},
	{.name = "dprintf",
	 .run = add_dprintf,
	 .usage = "LOCATION,\"FORMAT\"[,EXPRESSION...]",
	 .complete = complete_locations,
	 .help = "Print at a location, and go on."},
	{.name = "watch",
	 .aliases = "wa",
	 .run = watch_writes,
	 ON_DATA,
	 .help = "Stop when an expression's value changes.\n"
		 "With -location, watch the memory that it names now, even after its frame "
		 "returns."},
	{.name = "rwatch",
	 .run = watch_reads,
	 ON_DATA,
	 .help = "Stop when an expression's memory is read."},
	{.name = "awatch",
	 .run = watch_accesses,
	 ON_DATA,
	 .help = "Stop when an expression's memory is read or written."},
	{.name = "catch",
	 .run = catch_always,
	 ON_EVENT,
	 .help = "Stop at a system call, fork, exec or C++ exception."},
	{.name = "tcatch",
	 .run = catch_once,
	 ON_EVENT,
	 .help = "Stop at a system call, fork, exec or C++ exception, once."},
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
