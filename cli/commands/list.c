/* Listing and searching source files, and where their lines lie. */
#include "cli/commands/command.h"
#include "cli/commands/examine.h"
#include "cli/frame_view.h"
#include "cli/session/inspect.h"
#include "cli/source.h"
#include "frames/eval/catalog.h"
#include "symbols/dwarf/lines.h"

#include <inttypes.h>
#include <limits.h>

enum {
	DEFAULT_LIST_SIZE = 10,
};

struct list_size {
	size_t lines;
	bool initialized;
};

static void release_list_size(void *state [[maybe_unused]])
{
}

static void *list_size_setting(struct cli *cli)
{
	struct list_size *size = cli_state(cli, sizeof(*size), release_list_size);
	if (!size->initialized)
		*size = (struct list_size){DEFAULT_LIST_SIZE, true};
	return &size->lines;
}

static unsigned list_size(struct cli *cli)
{
	size_t lines = *(size_t *)list_size_setting(cli);
	return lines ? (unsigned)lines : INT_MAX;
}

/* The row of the line table that covers a target address, with target addresses. */
static bool row_at(struct space *space, uint64_t address, struct line_row *row)
{
	struct module *module = space_module_at(space, address);
	struct binary *binary = module ? module_binary(module) : nullptr;
	if (!binary || !lines_at(binary, address - module->bias, row) || !row->line || !row->file)
		return false;
	row->address += module->bias;
	row->end += module->bias;
	return true;
}

static struct code_location location_at(struct space *space, uint64_t address)
{
	const struct place *place = space_places(space, address).items;
	return (struct code_location){.address = address,
				      .function = place->function,
				      .file = {place->file, place->path},
				      .line = place->line};
}

/* Appends at least one location, or fails. */
static struct error *resolve(struct cli *cli, const char *text, enum linespec_use use,
			     struct linespec_default defaults, code_locations *locations)
{
	struct space *space = cli->session->space;
	if (*text != '*')
		return linespec_resolve(space, nullptr, text, use, &defaults, locations);
	uint64_t address;
	TRY(take_address(cli, text + 1, &address));
	VEC_PUSH(locations, location_at(space, arch_code_address(space->arch, address)));
	return nullptr;
}

static struct error *resolve_line(struct cli *cli, const char *text, struct linespec_default *line)
{
	AUTO_VEC code_locations locations = {};
	TRY(resolve(cli, text, LINESPEC_LIST, *line, &locations));
	if (!locations.count || !locations.items->file.path)
		return error_failed("No line number information available for %s.", text);
	*line = (struct linespec_default){locations.items->file.path, locations.items->line};
	return nullptr;
}

static struct error *list_lines(struct cli *cli, const char *path, unsigned first, unsigned last)
{
	unsigned next;
	TRY(source_print(cli, path, first, last, &next));
	source_move_to(cli, path, next - 1);
	source_cursor(cli)->first = first;
	source_cursor(cli)->next = next;
	return nullptr;
}

static unsigned lines_before(unsigned line, unsigned count)
{
	return line > count ? line - count : 1;
}

static struct error *list_around(struct cli *cli, const char *path, unsigned line)
{
	unsigned first = lines_before(line, list_size(cli) / 2);
	return list_lines(cli, path, first, first + list_size(cli) - 1);
}

static struct error *list_onward(struct cli *cli, bool backward)
{
	const struct source_cursor *cursor = source_cursor(cli);
	unsigned size = list_size(cli);
	if (cursor->next && !backward)
		return list_lines(cli, cursor->path, cursor->next, cursor->next + size - 1);
	if (cursor->first == 1)
		return error_failed("Already at the start of %s.", cursor->path);
	if (cursor->first)
		return list_lines(cli, cursor->path, lines_before(cursor->first, size),
				  cursor->first - 1);
	struct linespec_default here = source_position(cli);
	if (!here.file)
		TRY(resolve_line(cli, "main", &here));
	return list_around(cli, here.file, here.line);
}

static struct error *list_range(struct cli *cli, const char *from, const char *to)
{
	struct linespec_default first = source_position(cli);
	if (*from)
		TRY(resolve_line(cli, from, &first));
	struct linespec_default last = first;
	if (*to)
		TRY(resolve_line(cli, to, &last));
	if (!last.file)
		return error_create(ERROR_USAGE,
				    "Two empty arguments do not say what lines to list.");
	if (*from && strcmp(first.file, last.file) != 0)
		return error_failed("Specified first and last lines are in different files.");
	unsigned more = list_size(cli) - 1;
	if (*from && last.line < first.line)
		return error_failed("The last line comes before the first.");
	return list_lines(cli, last.file,
			  *from ? MAX(first.line, 1) : lines_before(last.line, more),
			  *to ? last.line : first.line + more);
}

static struct error *list_location(struct cli *cli, const char *text)
{
	AUTO_VEC code_locations locations = {};
	TRY(resolve(cli, text, LINESPEC_LIST, source_position(cli), &locations));
	VEC_EACH(it, &locations) {
		if (!it->file.path)
			return error_failed("No line number information available for %s.", text);
		if (*text == '*')
			out_line(cli->out, "0x%" PRIx64 " is in %s (%s:%u).", it->address,
				 it->function ? it->function : "??", it->file.name, it->line);
		else if (locations.count > 1)
			out_line(cli->out, "file: \"%s\", line number: %u, symbol: \"%s\"",
				 it->file.name, it->line, it->function ? it->function : "???");
		TRY(list_around(cli, it->file.path, it->line));
	}
	return nullptr;
}

static struct error *list_command(struct cli *cli, const char *arguments)
{
	bool backward = strcmp(arguments, "-") == 0;
	cli_repeat_as(cli, backward ? "list -" : "list");
	if (strcmp(arguments, ".") == 0) {
		source_forget_position(cli);
		return list_onward(cli, false);
	}
	if (!*arguments || backward || strcmp(arguments, "+") == 0)
		return list_onward(cli, backward);
	const char *comma = find_outer_comma(arguments);
	if (!comma)
		return list_location(cli, arguments);
	AUTO_FREE char *from = alloc_substring(arguments, comma - arguments);
	return list_range(cli, from, skip_spaces(comma + 1));
}

struct line_search {
	regex_t pattern;
	bool backward;
	unsigned found; /* 0 for none */
};

static void match_line(void *context, unsigned number, const char *text)
{
	struct line_search *search = context;
	if ((search->backward || !search->found) &&
	    regexec(&search->pattern, text, 0, nullptr, 0) == 0)
		search->found = number;
}

static struct error *search_source(struct cli *cli, const char *pattern, bool backward)
{
	if (!*pattern)
		return error_create(ERROR_USAGE, "Argument required (a regular expression).");
	struct linespec_default here = source_position(cli);
	if (!here.file) {
		TRY(resolve_line(cli, "main", &here));
		here.line = 0;
	}
	struct line_search search = {.backward = backward};
	TRY(pattern_compile(pattern, &search.pattern));
	unsigned next, before = here.line ? here.line - 1 : UINT_MAX;
	struct error *error =
		source_each_line(cli, here.file, backward ? 1 : here.line + 1,
				 backward ? before : UINT_MAX, match_line, &search, &next);
	regfree(&search.pattern);
	TRY(error);
	if (!search.found)
		return error_failed("Expression not found");
	TRY(source_print(cli, here.file, search.found, search.found, &next));
	source_move_to(cli, here.file, search.found);
	return nullptr;
}

static struct error *forward_search(struct cli *cli, const char *arguments)
{
	return search_source(cli, arguments, false);
}

static struct error *reverse_search(struct cli *cli, const char *arguments)
{
	return search_source(cli, arguments, true);
}

static void print_line_extent(struct cli *cli, const struct code_location *location)
{
	struct output *out = cli->out;
	struct line_row row;
	bool has_row = row_at(cli->session->space, location->address, &row);
	/* Several lines may start at one address, and the one that was asked for is meant. */
	if (has_row && location->file.name && location->line) {
		row.file = &location->file;
		row.line = location->line;
	}
	if (out->json) {
		out_json(out,
			 json_pack("{sosososo?so?}", "function", json_text(location->function),
				   "file", json_text(has_row ? row.file->name : nullptr), "line",
				   has_row ? json_integer(row.line) : json_null(), "start",
				   json_address(has_row ? row.address : location->address), "end",
				   has_row ? json_address(row.end) : nullptr));
		return;
	}
	if (!has_row) {
		out_text(out, "No line number information available for address ");
		print_address(cli, location->address);
		out_text(out, "\n");
		return;
	}
	out_printf(out, "Line %u of \"", row.line);
	out_styled(out, STYLE_FILE, row.file->name);
	out_text(out, location->moved ? "\" is the next with code, and starts at address "
				      : "\" starts at address ");
	print_address(cli, row.address);
	out_text(out, " and ends at ");
	print_address(cli, row.end);
	out_text(out, ".\n");
}

static struct error *info_line(struct cli *cli, const char *arguments)
{
	struct session *session = cli->session;
	AUTO_VEC code_locations locations = {};
	struct source_frame frame;
	if (*arguments || (!session->thread && source_cursor(cli)->path)) {
		TRY(resolve(cli, arguments, LINESPEC_ENTRY, source_position(cli), &locations));
	} else {
		TRY(session_frame(session, session->thread, session->level, &frame));
		VEC_PUSH(&locations, location_at(session->space, frame_address(frame.machine)));
	}
	VEC_EACH(location, &locations) {
		print_line_extent(cli, location);
		examine_set_next(cli, location->address);
	}
	return nullptr;
}

static struct error *info_source(struct cli *cli, const char *arguments [[maybe_unused]])
{
	const char *path = source_position(cli).file;
	if (!path) {
		out_text(cli->out, "No current source file.\n");
		return nullptr;
	}
	AUTO_FREE char *found = source_find(cli, path);
	out_line(cli->out, "Current source file is %s", path);
	if (found)
		out_line(cli->out, "Located in %s", found);
	else
		out_text(cli->out,
			 "It was not found; try \"directory\" or \"set substitute-path\".\n");
	return nullptr;
}

static struct error *info_sources(struct cli *cli, const char *arguments)
{
	enum path_part part = take_abbreviation(&arguments, "-dirname", 2)    ? PATH_DIRECTORY
			      : take_abbreviation(&arguments, "-basename", 2) ? PATH_BASE
									      : PATH_WHOLE;
	take_keyword(&arguments, "--");
	AUTO_VEC source_files files = {};
	TRY(session_source_files(cli->session, arguments, part, &files));
	VEC_EACH(file, &files)
		out_line(cli->out, "%s", (*file)->path);
	if (!files.count)
		out_text(cli->out, "No source files.\n");
	return nullptr;
}

static const struct command commands[] = {
	{.name = "list",
	 .aliases = "l",
	 .run = list_command,
	 .usage = "[LOCATION | FIRST,LAST | - | .]",
	 .help = "List source lines.\n"
		 "A location is LINE, FILE:LINE, FUNCTION, FILE:FUNCTION or *ADDRESS.  Without one "
		 "it\n"
		 "goes on; \"-\" goes back, and \".\" returns to the selected frame.",
	 .complete = complete_locations},
	{.name = "forward-search",
	 .aliases = "search, fo",
	 .run = forward_search,
	 .usage = "REGEXP",
	 .help = "Show the next source line that matches.",
	 .flags = COMMAND_REPEATS},
	{.name = "reverse-search",
	 .aliases = "rev",
	 .run = reverse_search,
	 .usage = "REGEXP",
	 .help = "Show the nearest earlier source line that matches.",
	 .flags = COMMAND_REPEATS},
	{.name = "info line",
	 .run = info_line,
	 .usage = "[LOCATION]",
	 .help = "Show the addresses of a source line's code.",
	 .complete = complete_locations},
	{.name = "info source",
	 .run = info_source,
	 .help = "Show where the current source file is.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "info sources",
	 .run = info_sources,
	 .usage = "[-dirname | -basename] [REGEXP]",
	 .help = "List the source files of the program, without those of its libraries."},
	{0},
};

static const struct setting settings[] = {
	{.name = "listsize",
	 .type = SETTING_LIMIT,
	 .variable = list_size_setting,
	 .help = "How many lines \"list\" shows."},
	{0},
};

static const struct topic listing = {"files", "Specifying and examining files", commands, settings};
REGISTER(topic, listing);
