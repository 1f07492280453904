/* Setting breakpoints, watchpoints and catchpoints. */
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

static bool confirm_pending(void *cli)
{
	return succeeded(
		cli_confirm(cli, "Make breakpoint pending on future shared library load?"));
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
	request.confirm_pending = mode == PENDING_AUTO ? confirm_pending : nullptr;
	request.context = cli;
	if (source_cursor(cli)->path)
		run_set_position(session, source_position(cli));
	const struct breakpoint *breakpoint = nullptr;
	TRY(run_add_breakpoint(session, &request, &breakpoint));
	if (breakpoint)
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
		if (file && !(entry->file && source_file_matches(&source, file)))
			continue;
		TRY(cli_check_interrupt(cli));
		/* One breakpoint takes all the overloads of a name. */
		bool overload = last && !strcmp(last->name, entry->name) &&
				!strcmp(last->file ?: "", entry->file ?: "");
		last = entry;
		struct error *error = overload ? nullptr : add_for_entry(cli, entry);
		if (!error && !cli->out->json)
			out_line(cli->out, "%s", entry->declaration ?: entry->name);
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
	{0},
};

static const struct topic setting = {"breakpoints", "Making the program stop", commands, nullptr};
REGISTER(topic, setting);
