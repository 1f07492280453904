/* disassemble, which marks prologues and epilogues. */
#include "cli/commands/command.h"
#include "cli/commands/examine.h"
#include "cli/frame_view.h"
#include "cli/session/inspect.h"
#include "cli/source.h"
#include "symbols/place.h"

#include <ctype.h>
#include <inttypes.h>

struct request {
	bool raw, source;
	bool whole_function;
	VEC(struct span) ranges; /* on ARM, an odd start means Thumb */
	const char *name;        /* of the whole function; or null */
	uint64_t entry;          /* from which its offsets count */
};

static void request_free(struct request *request)
{
	VEC_FREE(&request->ranges);
}

static struct error *take_modifiers(const char **arguments, struct request *request)
{
	while (**arguments == '/') {
		const char *at = *arguments + 1;
		for (; *at && !isspace((unsigned char)*at); at++) {
			if (!strchr("rbsm", *at))
				return error_create(ERROR_USAGE,
						    "Invalid disassembly modifier \"%c\".", *at);
			*(*at == 'r' || *at == 'b' ? &request->raw : &request->source) = true;
		}
		*arguments = skip_spaces(at);
	}
	return nullptr;
}

/* An optimizer may move the unlikely parts of a function elsewhere. */
static bool add_scattered_ranges(struct space *space, uint64_t address, const struct place *place,
				 struct request *request)
{
	const struct module *module = space_module_at(space, address);
	struct die *function = module ? die_load(place->die) : nullptr;
	struct address_ranges ranges = function ? die_ranges(function) : (struct address_ranges){};
	if (ranges.count < 2)
		return false;
	for (size_t i = 0; i < ranges.count; i++)
		VEC_PUSH(&request->ranges, (struct span){ranges.items[i].start + module->bias,
							 ranges.items[i].end + module->bias});
	request->entry = place->entry + module->bias;
	return true;
}

static struct error *find_function(struct session *session, uint64_t address,
				   struct request *request)
{
	uint64_t plain = arch_code_address(session->space->arch, address);
	struct span range;
	if (!session_function_range(session, address, &range))
		return error_failed("No function contains address 0x%" PRIx64
				    ".  Try \"disassemble START,+LENGTH\".",
				    plain);
	struct places places = space_places(session->space, plain);
	const struct place *outermost = &places.items[places.count - 1];
	request->name = outermost->function;
	request->whole_function = true;
	request->entry = arch_code_address(session->space->arch, range.start);
	uint64_t thumb = range.start - request->entry;
	if (!add_scattered_ranges(session->space, plain, outermost, request))
		VEC_PUSH(&request->ranges, range);
	VEC_EACH(part, &request->ranges)
		part->start |= thumb;
	return nullptr;
}

static struct error *find_range(struct cli *cli, const char *arguments, struct request *request)
{
	struct session *session = cli->session;
	if (!*arguments) {
		struct source_frame frame;
		if (!session->thread)
			return error_failed("No frame selected.");
		TRY(session_frame(session, session->thread, session->level, &frame));
		return find_function(
			session,
			arch_code_address(session->space->arch, frame_address(frame.machine)) |
				(frame.machine->isa == ISA_THUMB),
			request);
	}
	const char *comma = find_outer_comma(arguments);
	AUTO_FREE char *first =
		alloc_substring(arguments, comma ? (size_t)(comma - arguments) : strlen(arguments));
	struct span range;
	TRY(take_address(cli, first, &range.start));
	if (!comma)
		return find_function(session, range.start, request);
	const char *second = skip_spaces(comma + 1);
	TRY(take_address(cli, second + (*second == '+'), &range.end));
	if (*second == '+')
		range.end += arch_code_address(session->space->arch, range.start);
	VEC_PUSH(&request->ranges, range);
	return nullptr;
}

static enum position position_of(const struct listing *listing)
{
	return listing->is_data ? POSITION_UNKNOWN
				: unwinder_position(listing->session->unwinder, listing->address,
						    listing->at.isa);
}

static json_t *instruction_json(const struct listing *listing)
{
	AUTO_TEXT struct text bytes = {};
	text_add_hex(&bytes, listing->bytes, listing->size);
	enum position position = position_of(listing);
	return json_pack("{sosssoss?}", "address", json_address(listing->address), "bytes",
			 bytes.data, "text", json_text(listing->text.data), "position",
			 position == POSITION_UNKNOWN ? nullptr : position_name(position));
}

/* `shown` is the line above, and becomes this one. */
static void print_source_heading(struct cli *cli, uint64_t address, struct place *shown)
{
	const struct place *place = space_places(cli->session->space, address).items;
	if (!place->file || !place->line)
		return;
	bool same_file = shown->file && strcmp(shown->file, place->file) == 0;
	if (same_file && shown->line == place->line)
		return;
	out_text(cli->out, shown->file ? "\n" : "");
	if (!same_file) {
		out_styled(cli->out, STYLE_FILE, place->file);
		out_text(cli->out, ":\n");
	}
	unsigned next;
	if (!succeeded(source_print(cli, place->path, place->line, place->line, &next)))
		out_line(cli->out, "%u\tin %s", place->line, place->file);
	*shown = *place;
}

static void print_instruction(struct cli *cli, const struct request *request,
			      const struct listing *listing)
{
	struct output *out = cli->out;
	const struct arch *arch = cli->session->space->arch;
	out_text(out, pc_marker(cli, listing->address));
	out_address(out, listing->address, arch->word_size * 2);
	if (request->whole_function)
		out_printf(out, " <%+" PRId64 ">", (int64_t)(listing->address - request->entry));
	else
		print_symbol_at(cli, listing->address);
	out_text(out, ":\t");
	for (size_t i = 0; request->raw && i < listing->size; i++)
		out_printf(out, "%02x%c", listing->bytes[i], i + 1 < listing->size ? ' ' : '\t');
	out_text(out, text_string(&listing->text));
	enum position position = position_of(listing);
	if (position == POSITION_PROLOGUE || position == POSITION_EPILOGUE) {
		out_text(out, "\t");
		out_styled(out, STYLE_NOTE,
			   position == POSITION_PROLOGUE ? "[prologue]" : "[epilogue]");
	}
	out_text(out, "\n");
}

/* Appends to `json`, or given null prints. */
static struct error *list_range(struct cli *cli, const struct request *request, struct span range,
				json_t *json)
{
	AUTO_LISTING struct listing listing = listing_at(cli->session, range.start);
	struct place shown = {};
	while (listing.at.address < range.end) {
		TRY(cli_check_interrupt(cli));
		TRY(listing_next(&listing));
		if (json) {
			json_array_append_new(json, instruction_json(&listing));
			continue;
		}
		if (request->source && !listing.is_data)
			print_source_heading(cli, listing.address, &shown);
		print_instruction(cli, request, &listing);
	}
	return nullptr;
}

static void print_extent(struct cli *cli, const char *words, struct span range)
{
	out_printf(cli->out, "%s 0x%" PRIx64 " to 0x%" PRIx64 ":\n", words,
		   arch_code_address(cli->session->space->arch, range.start), range.end);
}

static struct error *list_instructions(struct cli *cli, struct request *request, json_t *json)
{
	VEC_EACH(range, &request->ranges) {
		if (!json && request->ranges.count > 1)
			print_extent(cli, "Address range", *range);
		TRY(list_range(cli, request, *range, json));
	}
	return nullptr;
}

static struct error *disassemble(struct cli *cli, const char *arguments)
{
	CLEANUP(request_free) struct request request = {};
	TRY(take_modifiers(&arguments, &request));
	TRY(find_range(cli, arguments, &request));
	if (cli->out->json) {
		json_auto_t *list = json_array();
		TRY(list_instructions(cli, &request, list));
		out_json(cli->out, json_pack("{sosO}", "function", json_text(request.name),
					     "instructions", list));
		return nullptr;
	}
	if (request.name) {
		out_text(cli->out, "Dump of assembler code for function ");
		out_styled(cli->out, STYLE_FUNCTION, request.name);
		out_text(cli->out, ":\n");
	} else {
		print_extent(cli, "Dump of assembler code from", request.ranges.items[0]);
	}
	TRY(list_instructions(cli, &request, nullptr));
	out_text(cli->out, "End of assembler dump.\n");
	return nullptr;
}

static const struct command commands[] = {
	{.name = "disassemble",
	 .run = disassemble,
	 .usage = "[/r] [/s] [ADDRESS | START,END | START,+LENGTH]",
	 .help = "Disassemble a function or a range, marking prologues and epilogues.\n"
		 "Without an address, it takes the function of the selected frame.\n"
		 "  /r  also show the bytes\n  /s  also show the source lines",
	 .complete = complete_symbols},
	{0},
};

static const char *const flavors[] = {"att", "intel", nullptr};

static struct error *set_flavor(struct cli *cli, const char *value)
{
	int choice = 0;
	TRY(parse_choice(flavors, value, &choice));
	cli->session->intel_syntax = choice;
	return nullptr;
}

static void show_flavor(struct cli *cli, struct text *value)
{
	text_add(value, flavors[cli->session->intel_syntax]);
}

static const struct setting settings[] = {
	{.name = "disassembly-flavor",
	 .type = SETTING_CUSTOM,
	 .set = set_flavor,
	 .show = show_flavor,
	 .choices = flavors,
	 .help = "The syntax of x86 instructions: att or intel."},
	{0},
};

static const struct topic disassembly = {"data", "Examining data", commands, settings};
REGISTER(topic, disassembly);
