/* -break-*, -dprintf-insert and -catch-*. */
#include "cli/commands/command.h"
#include "cli/mi/mi.h"

void mi_add_watchpoint(struct text *record, const struct breakpoint *breakpoint)
{
	static const char *const names[] = {"wpt", "hw-rwpt", "hw-awpt"};
	mi_open(record, names[breakpoint->kind - WATCH_WRITE], '{');
	mi_integer(record, "number", breakpoint->number);
	mi_string(record, "exp", breakpoint->spec);
	mi_close(record, '}');
}

static void add_site(struct mi *mi, struct text *record, const struct site *site)
{
	const struct arch *arch = mi->session->space->arch;
	mi_address(record, "addr", site->address, arch ? arch->word_size : 0);
	if (site->file)
		mi_string(record, "func", site->function);
	else if (site->function)
		mi_printf(record, "at", "<%s>", site->function);
	mi_add_source(mi, record, site->file, site->path, site->line);
	text_add(record, ",thread-groups=[\"" THREAD_GROUP "\"]");
}

static void add_sites(struct mi *mi, struct text *record, const struct breakpoint *breakpoint)
{
	for (size_t i = 0; i < breakpoint->sites.count; i++) {
		const struct site *site = &breakpoint->sites.items[i];
		mi_open(record, nullptr, '{');
		mi_printf(record, "number", "%d.%zu", breakpoint->number, i + 1);
		mi_string(record, "enabled", !site->enabled ? "n" : site->unfit ? "N" : "y");
		add_site(mi, record, site);
		mi_close(record, '}');
	}
}

static void add_script(struct text *record, const struct breakpoint *breakpoint, bool as_list)
{
	if (!breakpoint->commands && !breakpoint->format)
		return;
	mi_open(record, "script", as_list ? '[' : '{');
	if (breakpoint->format)
		mi_printf(record, nullptr, "printf %s", breakpoint->format);
	for (const char *line = breakpoint->commands; line && *line;) {
		size_t length = strcspn(line, "\n");
		mi_printf(record, nullptr, "%.*s", (int)length, line);
		line += length + (line[length] != '\0');
	}
	mi_close(record, as_list ? ']' : '}');
}

/* An only location is listed too if it is disabled, which nothing else would show. */
static bool lists_sites(const struct breakpoint *breakpoint)
{
	size_t count = breakpoint_is_catch(breakpoint) ? 0 : breakpoint->sites.count;
	return count > 1 ||
	       (count && (!breakpoint->sites.items->enabled || breakpoint->sites.items->unfit));
}

static void add_place(struct mi *mi, struct text *record, const struct breakpoint *breakpoint)
{
	if (breakpoint_is_catch(breakpoint)) {
		if (breakpoint->kind >= CATCH_THROW)
			mi_printf(record, "what", "exception %s", catch_name(breakpoint->kind));
		else
			mi_string(record, "what", breakpoint->spec);
		mi_string(record, "catch-type", catch_name(breakpoint->kind));
	} else if (breakpoint_is_watch(breakpoint)) {
		mi_string(record, "what", breakpoint->spec);
	} else if (breakpoint_is_pending(breakpoint)) {
		mi_string(record, "addr", "<PENDING>");
		mi_string(record, "pending", breakpoint->spec);
	} else if (lists_sites(breakpoint)) {
		mi_string(record, "addr", "<MULTIPLE>");
	} else {
		add_site(mi, record, breakpoint->sites.items);
	}
}

void mi_add_breakpoint(struct mi *mi, struct text *record, const struct breakpoint *breakpoint)
{
	const char *spelt = map_find(&mi->locations, breakpoint->number);
	mi_open(record, "bkpt", '{');
	mi_integer(record, "number", breakpoint->number);
	mi_string(record, "type", breakpoint_kind_name(breakpoint->kind));
	mi_string(record, "disp", breakpoint_disposition(breakpoint));
	mi_string(record, "enabled", breakpoint->enabled ? "y" : "n");
	add_place(mi, record, breakpoint);
	mi_string(record, "cond", breakpoint->condition);
	if (breakpoint->thread)
		mi_integer(record, "thread", breakpoint->thread);
	mi_integer(record, "times", breakpoint->hits);
	if (breakpoint->ignore_count)
		mi_integer(record, "ignore", breakpoint->ignore_count);
	add_script(record, breakpoint, mi->lists_script);
	if (!breakpoint_is_catch(breakpoint))
		mi_string(record, "original-location", spelt ? spelt : breakpoint->spec);

	/* Before MI 3, the locations follow the breakpoint as tuples without names. */
	bool several = lists_sites(breakpoint);
	if (several && mi->lists_locations) {
		mi_open(record, "locations", '[');
		add_sites(mi, record, breakpoint);
		mi_close(record, ']');
	}
	mi_close(record, '}');
	if (several && !mi->lists_locations)
		add_sites(mi, record, breakpoint);
}

struct spelt_location {
	const char *source, *function, *line;
	const char *whole; /* in place of those */
	bool qualified;
};

static struct error *take_insert_options(struct mi_request *request,
					 struct breakpoint_request *wanted,
					 struct spelt_location *location)
{
	const char *ignore = "0", *thread = "0", *group = THREAD_GROUP;
	for (;;) {
		if (mi_flag(request, "-t"))
			wanted->temporary = true;
		else if (mi_flag(request, "-f"))
			wanted->allow_pending = true;
		else if (mi_flag(request, "-d"))
			wanted->disabled = true;
		else if (mi_flag(request, "--qualified"))
			location->qualified = true;
		else if (wanted->kind == BREAK_SOFTWARE && mi_flag(request, "-h"))
			wanted->kind = BREAK_HARDWARE;
		else if (!mi_option(request, "-c", &wanted->condition) &&
			 !mi_option(request, "-i", &ignore) && !mi_option(request, "-p", &thread) &&
			 !mi_option(request, "--source", &location->source) &&
			 !mi_option(request, "--function", &location->function) &&
			 !mi_option(request, "--line", &location->line) &&
			 !mi_option(request, "-g", &group) &&
			 !mi_flag(request, "--force-condition"))
			break;
	}
	if (strcmp(group, THREAD_GROUP) != 0)
		return error_failed("Invalid thread group id: %s", group);
	int64_t count = 0, number = 0;
	TRY(mi_parse_integer(ignore, 0, &count));
	TRY(mi_parse_integer(thread, 0, &number));
	wanted->ignore_count = count;
	wanted->thread = MIN(number, INT32_MAX);
	return mi_end_options(request);
}

/* Clients know their own breakpoints by this spelling. */
static void remember_location(struct mi *mi, int number, struct spelt_location location)
{
	AUTO_TEXT struct text spelt = {};
	if (location.source)
		text_printf(&spelt, " -source %s", location.source);
	if (location.function)
		text_printf(&spelt, " -function %s", location.function);
	if (location.line)
		text_printf(&spelt, " -line %s", location.line);
	if (location.whole)
		text_printf(&spelt, " %s", location.whole);
	if (spelt.length)
		memcpy(map_add(&mi->locations, number, spelt.length), spelt.data + 1, spelt.length);
}

/* Makes `"FORMAT",ARGUMENT...` of the words from `first` on. */
static const char *dprintf_format(struct mi_request *request, size_t first)
{
	AUTO_TEXT struct text format = {};
	mi_quote(&format, request->words[first], strlen(request->words[first]));
	for (size_t i = first + 1; i < request->count; i++)
		text_printf(&format, ",%s", request->words[i]);
	return arena_string(&request->arena, text_string(&format));
}

static struct error *insert(struct mi_request *request)
{
	struct breakpoint_request wanted = {.kind = request->command->variant};
	struct spelt_location location = {};
	TRY(take_insert_options(request, &wanted, &location));
	const char *place = location.line ? location.line : location.function;
	if (location.source && !place)
		return error_failed("-%s: --source needs --function or --line.",
				    request->command->name);
	struct cli *cli = request->mi->cli;
	size_t used = !place && request->count;
	location.whole = used ? request->words[0] : nullptr;
	place = used ? location.whole : place;
	if (place && location.qualified)
		place = qualified_location(&request->arena, place);
	AUTO_FREE char *spec = location.source ? editor_location(cli, location.source, place)
			       : used          ? editor_linespec(cli, place)
					       : nullptr;
	wanted.spec = spec ? spec : place;
	if (wanted.kind == BREAK_DPRINTF ? request->count <= used : request->count > used)
		return mi_usage(request);
	if (wanted.kind == BREAK_DPRINTF)
		wanted.format = dprintf_format(request, used);

	const struct breakpoint *added = nullptr;
	TRY(run_add_breakpoint(request->session, &wanted, &added));
	remember_location(request->mi, added->number, location);
	mi_add_breakpoint(request->mi, &request->results, added);
	return nullptr;
}

static struct error *watch(struct mi_request *request)
{
	struct breakpoint_request wanted = {.kind = mi_flag(request, "-r")   ? WATCH_READ
						    : mi_flag(request, "-a") ? WATCH_ACCESS
									     : WATCH_WRITE};
	mi_flag(request, "--");
	if (!request->count)
		return mi_usage(request);
	wanted.spec = mi_join(request, 0);
	const struct breakpoint *added = nullptr;
	TRY(run_add_breakpoint(request->session, &wanted, &added));
	mi_add_watchpoint(&request->results, added);
	return nullptr;
}

static struct error *add_table(struct mi_request *request, int64_t only)
{
	static const struct {
		const char *name, *heading;
		int width, alignment;
	} columns[] = {{"number", "Num", 7, -1},    {"type", "Type", 14, -1},
		       {"disp", "Disp", 4, -1},     {"enabled", "Enb", 3, -1},
		       {"addr", "Address", 18, -1}, {"what", "What", 40, 2}};
	AUTO_TEXT struct text body = {};
	size_t rows = 0;
	mi_open(&body, "body", '[');
	const struct breakpoint *breakpoint;
	for (size_t i = 0; (breakpoint = run_breakpoint_at(request->session, i)); i++)
		if (!only || breakpoint->number == only) {
			mi_add_breakpoint(request->mi, &body, breakpoint);
			rows++;
		}
	mi_close(&body, ']');

	struct text *record = &request->results;
	mi_open(record, "BreakpointTable", '{');
	mi_integer(record, "nr_rows", rows);
	mi_integer(record, "nr_cols", COUNT_OF(columns));
	mi_open(record, "hdr", '[');
	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		mi_open(record, nullptr, '{');
		mi_integer(record, "width", columns[i].width);
		mi_integer(record, "alignment", columns[i].alignment);
		mi_string(record, "col_name", columns[i].name);
		mi_string(record, "colhdr", columns[i].heading);
		mi_close(record, '}');
	}
	mi_close(record, ']');
	text_add(record, text_string(&body));
	mi_close(record, '}');
	return nullptr;
}

static struct error *list(struct mi_request *request)
{
	int64_t only = 0;
	TRY(mi_integer_at(request, 0, 1, &only));
	return add_table(request, only);
}

static struct error *first_number(struct mi_request *request, int *number)
{
	int64_t value = 0;
	if (!request->count)
		return mi_usage(request);
	TRY(mi_integer_at(request, 0, 1, &value));
	*number = MIN(value, INT32_MAX);
	return nullptr;
}

/* An editor's list may hold a temporary breakpoint that has gone, which must not spare the rest. */
static struct error *change_each(struct mi_request *request)
{
	struct cli *cli = request->mi->cli;
	const char *verb = request->command->detail;
	if (!request->count)
		return cli_execute(cli, verb);
	for (size_t i = 0; i < request->count; i++) {
		const char *word = request->words[i];
		int64_t number = 0;
		if (succeeded(mi_parse_integer(word, 1, &number)) &&
		    !run_breakpoint(request->session, MIN(number, INT32_MAX)))
			out_printf(cli->out, "No breakpoint number %s.\n", word);
		else
			TRY(cli_execute(cli, arena_printf(&request->arena, "%s %s", verb, word)));
	}
	return nullptr;
}

/* The condition comes quoted from some clients, and as it was typed from others. */
static struct error *condition(struct mi_request *request)
{
	const char *rest = request->text, *word = nullptr;
	int64_t number = 0;
	take_keyword(&rest, "--force");
	if (!take_integer(&rest, &number) || number > INT32_MAX)
		return mi_usage(request);
	const char *after = rest;
	if (*rest == '"' && succeeded(mi_take_word(&request->arena, &after, &word)) && !*after)
		rest = word;
	return run_set_condition(request->session, (int)number, rest);
}

static struct error *commands(struct mi_request *request)
{
	int number = 0;
	TRY(first_number(request, &number));
	AUTO_TEXT struct text lines = {};
	for (size_t i = 1; i < request->count; i++)
		text_printf(&lines, "%s\n", request->words[i]);
	return run_set_commands(request->session, number, text_string(&lines));
}

const struct mi_command mi_breakpoint_commands[] = {
	{.name = "break-after", .flags = MI_QUIET, .detail = "ignore"},
	{.name = "break-commands",
	 .run = commands,
	 .usage = "NUMBER [COMMAND...]",
	 .flags = MI_QUIET},
	{.name = "break-condition",
	 .run = condition,
	 .usage = "NUMBER [EXPRESSION]",
	 .flags = MI_QUIET | MI_RAW},
	{.name = "break-delete", .run = change_each, .flags = MI_QUIET, .detail = "delete"},
	{.name = "break-disable", .run = change_each, .flags = MI_QUIET, .detail = "disable"},
	{.name = "break-enable", .run = change_each, .flags = MI_QUIET, .detail = "enable"},
	{.name = "break-info", .run = list},
	{.name = "break-insert",
	 .run = insert,
	 .usage = "[OPTION...] [LOCATION]",
	 .flags = MI_QUIET,
	 .variant = BREAK_SOFTWARE},
	{.name = "break-list", .run = list},
	{.name = "break-watch", .run = watch, .usage = "[-r | -a] EXPRESSION", .flags = MI_QUIET},
	{.name = "catch-catch",
	 .run = insert,
	 .usage = "[-t]",
	 .flags = MI_QUIET,
	 .variant = CATCH_CATCH},
	{.name = "catch-rethrow",
	 .run = insert,
	 .usage = "[-t]",
	 .flags = MI_QUIET,
	 .variant = CATCH_RETHROW},
	{.name = "catch-throw",
	 .run = insert,
	 .usage = "[-t]",
	 .flags = MI_QUIET,
	 .variant = CATCH_THROW},
	{.name = "dprintf-insert",
	 .run = insert,
	 .usage = "[OPTION...] LOCATION FORMAT [ARGUMENT...]",
	 .flags = MI_QUIET,
	 .variant = BREAK_DPRINTF},
	{0},
};
