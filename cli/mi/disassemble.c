/* -data-disassemble. */
#include "cli/mi/mi.h"
#include "cli/session/listing.h"

struct extent {
	struct span range;
	int64_t count;
	bool opcodes, source;
};

static struct error *function_around(struct session *session, uint64_t address, struct span *range)
{
	if (session_function_range(session, address, range))
		return nullptr;
	return error_failed("-data-disassemble: No function contains specified address");
}

static struct error *function_at_line(struct mi_request *request, const char *file,
				      const char *line, struct span *range)
{
	AUTO_FREE char *location = editor_location(request->mi->cli, file, line);
	AUTO_VEC code_locations found = {};
	TRY(linespec_resolve(request->session->space, nullptr, location, LINESPEC_ENTRY, nullptr,
			     &found));
	return function_around(request->session, found.items->address, range);
}

static struct error *take_mode(struct mi_request *request, struct extent *extent)
{
	int64_t mode = 0;
	TRY(mi_end_options(request));
	TRY(mi_integer_at(request, 0, 0, &mode));
	if (mode > 5)
		return error_failed("-data-disassemble: Mode argument must be in the range 0-5.");
	extent->opcodes |= mode == 2 || mode == 3 || mode == 5;
	extent->source |= mode != 0 && mode != 2;
	return nullptr;
}

static struct error *take_extent(struct mi_request *request, struct extent *extent)
{
	struct session *session = request->session;
	const char *start = nullptr, *end = nullptr, *around = nullptr, *file = nullptr,
		   *line = nullptr;
	const char *count = "-1", *opcodes = "none";
	for (;;) {
		if (mi_flag(request, "--source"))
			extent->source = true;
		else if (!mi_option(request, "-s", &start) && !mi_option(request, "-e", &end) &&
			 !mi_option(request, "-a", &around) && !mi_option(request, "-f", &file) &&
			 !mi_option(request, "-l", &line) && !mi_option(request, "-n", &count) &&
			 !mi_option(request, "--opcodes", &opcodes))
			break;
	}
	extent->opcodes = strcmp(opcodes, "none") != 0;
	TRY(take_mode(request, extent));
	TRY(mi_parse_integer(count, -1, &extent->count));
	if (!session->space->arch)
		return error_failed("No symbol table is loaded.  Use the \"file\" command.");
	if (file && line)
		return function_at_line(request, file, line, &extent->range);
	if (!around && !(start && end))
		return mi_usage(request);
	TRY(session_evaluate_address(session, around ? around : start, &extent->range.start));
	return around ? function_around(session, extent->range.start, &extent->range)
		      : session_evaluate_address(session, end, &extent->range.end);
}

static void add_instruction(struct text *record, const struct listing *listing, bool opcodes)
{
	struct space *space = listing->session->space;
	struct code_name name = session_code_name(listing->session, listing->address);
	mi_open(record, nullptr, '{');
	mi_address(record, "address", listing->address, space->arch->word_size);
	if (name.function) {
		mi_string(record, "func-name", name.function);
		mi_integer(record, "offset", name.offset);
	}
	if (opcodes) {
		AUTO_FREE char *bytes = editor_spaced_hex(listing->bytes, listing->size);
		mi_string(record, "opcodes", bytes);
	}
	mi_string(record, "inst", text_string(&listing->text));
	mi_close(record, '}');
}

/* Starts a new group of instructions unless `*line` is that of this address already. */
static void follow_source(struct mi_request *request, uint64_t address, const struct place **line)
{
	struct text *record = &request->results;
	const struct place *place = space_places(request->session->space, address).items;
	if (*line && (*line)->line == place->line &&
	    (!place->path || ((*line)->path && !strcmp((*line)->path, place->path))))
		return;
	if (*line)
		text_add(record, "]}");
	*line = place;
	mi_open(record, "src_and_asm_line", '{');
	mi_add_source(request->mi, record, place->file, place->path, place->line);
	mi_open(record, "line_asm_insn", '[');
}

struct error *mi_disassemble(struct mi_request *request)
{
	struct extent extent = {};
	TRY(take_extent(request, &extent));
	AUTO_LISTING struct listing listing = listing_at(request->session, extent.range.start);
	/* As in GDB, code that starts without lines is a plain list in any mode. */
	extent.source &=
		space_places(request->session->space, listing.at.address).items->file != nullptr;
	const struct place *line = nullptr;
	mi_open(&request->results, "asm_insns", '[');
	for (int64_t n = 0; listing.at.address < extent.range.end && n != extent.count; n++) {
		if (n == INSTRUCTIONS_MAX)
			return error_failed("A request lists at most %d instructions.",
					    INSTRUCTIONS_MAX);
		TRY(listing_next(&listing));
		if (extent.source)
			follow_source(request, listing.address, &line);
		add_instruction(&request->results, &listing, extent.opcodes);
	}
	text_add(&request->results, line ? "]}]" : "]");
	return nullptr;
}
