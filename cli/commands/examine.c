/* x/FMT. */
#include "cli/commands/examine.h"

#include "cli/commands/command.h"
#include "cli/frame_view.h"
#include "cli/session/values.h"

#include <ctype.h>
#include <inttypes.h>

enum {
	COUNT_MAX = 100000000,
	BACKWARD_MAX = 10000, /* instructions or strings */
};

/* What a bare `x` goes on with. */
struct examiner {
	bool has_next;
	uint64_t next;
	char letter;
	size_t size;
	int64_t count;
};

struct examination {
	struct cli *cli;
	struct examiner *format;
	json_t *items; /* Null for text */
	size_t column;
};

static void release_examiner(void *state [[maybe_unused]])
{
}

static struct examiner *examiner_of(struct cli *cli)
{
	struct examiner *examiner = cli_state(cli, sizeof(*examiner), release_examiner);
	if (!examiner->letter)
		*examiner = (struct examiner){.letter = 'x', .size = 4, .count = 1};
	return examiner;
}

/* `$_` points to an integer of `size` bytes, or with 0 to nothing in particular. */
static void set_last_address(struct cli *cli, uint64_t address, size_t size)
{
	static const enum builtin units[] = {BUILTIN_VOID, BUILTIN_SIGNED_CHAR, BUILTIN_SHORT,
					     [4] = BUILTIN_INT, [8] = BUILTIN_LONG_LONG};
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_scope(cli->session, nullptr, 0, &arena);
	struct type *pointer = type_pointer_to(type_builtin(scope.evaluator, units[size]));
	error_destroy(convenience_set(&scope, "_", value_of_bits(&scope, pointer, address)));
}

void examine_set_next(struct cli *cli, uint64_t address)
{
	examiner_of(cli)->has_next = true;
	examiner_of(cli)->next = address;
	set_last_address(cli, address, 0);
}

struct error *take_address(struct cli *cli, const char *text, uint64_t *address)
{
	TRY(session_evaluate_address(cli->session, text, address));
	const struct arch *arch = cli->session->space->arch;
	if (!arch)
		return error_failed(
			"No program or core is loaded.  Use \"file\" or \"core-file\".");
	*address &= arch_word_mask(arch);
	return nullptr;
}

const char *pc_marker(struct cli *cli, uint64_t address)
{
	struct session *session = cli->session;
	struct source_frame frame;
	bool is_pc = session->thread &&
		     succeeded(session_frame(session, session->thread, session->level, &frame)) &&
		     frame.pc == address;
	return is_pc ? "=> " : "   ";
}

static struct error *take_format(const char **arguments, size_t word_size, struct examiner *format)
{
	static const char sizes[] = "bhwg";
	const char *at = *arguments + 1;
	char *end;
	format->count = strtoll(at, &end, 10);
	if (end == at)
		format->count = *at == '-' ? -1 : 1;
	if (format->count > COUNT_MAX || format->count < -COUNT_MAX)
		return error_create(ERROR_USAGE, "The count is more than %d.", COUNT_MAX);
	size_t size = 0;
	for (at = end + (*end == '-'); isalpha((unsigned char)*at); at++) {
		if (strchr(sizes, *at))
			size = (size_t)1 << (strchr(sizes, *at) - sizes);
		else if (strchr("xduotacfsiz", *at))
			format->letter = *at;
		else
			return error_create(ERROR_USAGE, "Undefined output format \"%c\".", *at);
	}
	*arguments = skip_spaces(at);
	if (format->letter == 'a')
		size = word_size;
	else if ((!size && format->letter == 'c') || (format->letter == 's' && size % 8 == 0))
		size = 1;
	else if (!size && format->letter == 'f' && format->size < 4)
		size = 8;
	format->size = size ? size : format->size;
	return nullptr;
}

static void format_character(uint8_t byte, struct text *text)
{
	text_add(text, " '");
	if (byte >= 0x80)
		text_printf(text, "\\%03o", byte);
	else
		text_add_escaped(text, &byte, 1, '\'');
	text_add(text, "'");
}

static void format_unit(struct cli *cli, const struct examiner *format, uint64_t bits,
			struct text *text)
{
	int size = (int)format->size;
	AUTO_ARENA struct arena arena = {};
	if (format->letter == 'x' || format->letter == 'z') {
		text_printf(text, "0x%0*" PRIx64, size * 2, bits);
	} else if (format->letter == 'u') {
		text_add_decimal(text, bits);
	} else if (format->letter == 'o') {
		text_printf(text, "%#" PRIo64, bits);
	} else if (format->letter == 't') {
		for (int bit = size * 8; bit--;)
			text_add_char(text, bits >> bit & 1 ? '1' : '0');
	} else if (format->letter == 'a') {
		struct scope scope = session_scope(cli->session, nullptr, 0, &arena);
		text_printf(text, "0x%" PRIx64, bits);
		format_symbol_at(&scope, bits, text);
	} else if (format->letter == 'f' && size >= 4) {
		uint8_t bytes[8];
		store_le(bytes, sizeof(bytes), bits);
		real_format_bytes(size == 4 ? REAL_SINGLE : REAL_DOUBLE, bytes, text);
	} else {
		text_printf(text, "%" PRId64, sign_extend(bits, size * 8));
		if (format->letter == 'c')
			format_character((uint8_t)bits, text);
	}
}

static size_t units_per_line(const struct examiner *format)
{
	if (format->letter == 's' || format->letter == 'i')
		return 1;
	return format->letter == 'c' || format->size <= 2 ? 8 : 16 / format->size;
}

static void end_line(struct examination *it)
{
	if (it->column)
		out_text(it->cli->out, "\n");
	it->column = 0;
}

static void emit(struct examination *it, uint64_t address, const char *value)
{
	struct cli *cli = it->cli;
	if (it->items) {
		json_array_append_new(it->items,
				      json_pack("{soso}", "address", json_address(address), "value",
						json_text(value)));
		return;
	}
	if (!it->column) {
		out_text(cli->out, it->format->letter == 'i' ? pc_marker(cli, address) : "");
		print_address(cli, address);
		out_text(cli->out, ":");
	}
	out_printf(cli->out, "\t%s", value);
	if (++it->column == units_per_line(it->format))
		end_line(it);
}

static struct error *read_unit(struct examination *it, uint64_t *bits)
{
	struct examiner *format = it->format;
	if (!space_read_uint(it->cli->session->space, format->next, format->size, bits))
		return error_memory(format->next);
	format->next += format->size;
	return nullptr;
}

static struct error *read_string(struct examination *it, struct text *text)
{
	struct session *session = it->cli->session;
	struct examiner *format = it->format;
	uint64_t first;
	if (!space_read_uint(session->space, format->next, format->size, &first))
		return error_memory(format->next);
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_scope(session, nullptr, 0, &arena);
	format->next += format_string_in_memory(&scope, format->next, format->size,
						&session_print_settings(session)->format, text);
	return nullptr;
}

static struct error *examine_data(struct examination *it, int64_t count)
{
	AUTO_TEXT struct text text = {};
	uint64_t address = it->format->next, bits = 0;
	while (count--) {
		TRY(cli_check_interrupt(it->cli));
		text_truncate(&text, 0);
		address = it->format->next;
		TRY(it->format->letter == 's' ? read_string(it, &text) : read_unit(it, &bits));
		if (it->format->letter != 's')
			format_unit(it->cli, it->format, bits, &text);
		emit(it, address, text_string(&text));
	}
	set_last_address(it->cli, address, it->format->size);
	convenience_set_integer(session_evaluator(it->cli->session), "__", (int64_t)bits);
	return nullptr;
}

static struct error *examine_code(struct examination *it, int64_t count)
{
	AUTO_LISTING struct listing listing = listing_at(it->cli->session, it->format->next);
	while (count--) {
		TRY(cli_check_interrupt(it->cli));
		TRY(listing_next(&listing));
		emit(it, listing.address, text_string(&listing.text));
		it->format->next = listing.at.address | (listing.at.isa == ISA_THUMB);
	}
	set_last_address(it->cli, listing.address, 0);
	return nullptr;
}

static struct error *step_back(struct session *session, struct examiner *format, int64_t count)
{
	if (format->letter != 'i' && format->letter != 's') {
		format->next -= count * format->size;
		return nullptr;
	}
	if (count > BACKWARD_MAX)
		return error_create(ERROR_USAGE, "Cannot go back more than %d items.",
				    BACKWARD_MAX);
	if (format->letter == 'i')
		return listing_back(session, &format->next, &count);
	for (uint64_t unit; count--;)
		do
			format->next -= format->size;
		while (space_read_uint(session->space, format->next - format->size, format->size,
				       &unit) &&
		       unit);
	return nullptr;
}

static struct error *examine(struct cli *cli, struct examiner *format)
{
	int64_t count = llabs(format->count);
	if (format->count < 0)
		TRY(step_back(cli->session, format, count));
	uint64_t start = format->next;
	struct examination it = {cli, format, cli->out->json ? json_array() : nullptr, 0};
	struct error *error =
		format->letter == 'i' ? examine_code(&it, count) : examine_data(&it, count);
	end_line(&it);
	if (json_array_size(it.items) || (it.items && !error))
		out_json(cli->out, json_pack("{so}", "memory", it.items));
	else
		json_decref(it.items);
	if (format->count < 0)
		format->next = start;
	return error;
}

static struct error *x_command(struct cli *cli, const char *arguments)
{
	const struct arch *arch = cli->session->space->arch;
	struct examiner *kept = examiner_of(cli), format = *kept;
	if (*arguments)
		format.count = 1;
	if (*arguments == '/')
		TRY(take_format(&arguments, arch ? arch->word_size : 8, &format));
	if (*arguments)
		TRY(take_address(cli, arguments, &format.next));
	else if (!format.has_next || !arch)
		return error_create(ERROR_USAGE, "Argument required (starting display address).");
	format.has_next = true;
	*kept = format;
	cli_repeat_as(cli, "x");
	return examine(cli, kept);
}

static const struct command commands[] = {
	{.name = "x",
	 .run = x_command,
	 .usage = "[/COUNT FORMAT SIZE] [ADDRESS]",
	 .help = "Examine memory.\n"
		 "Formats: x hex, d signed, u unsigned, o octal, t binary, a address, c "
		 "character,\n"
		 "f float, s string, i instruction.  Sizes: b 1, h 2, w 4, g 8 bytes.\n"
		 "A negative count goes backward.  Without an address it goes on from the last.",
	 .complete = complete_symbols},
	{0},
};
static const struct topic memory = {"data", "Examining data", commands, nullptr};
REGISTER(topic, memory);
