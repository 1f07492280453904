/* -data-*, but for -data-disassemble. */
#include "cli/mi/mi.h"
#include "target/rsp/packet.h"

#include <inttypes.h>

static struct error *evaluate_expression(struct mi_request *request)
{
	struct scope scope = mi_scope(request);
	struct value *value = nullptr;
	TRY(evaluate(&scope, mi_join(request, 0), &value));
	TRY(editor_check_readable(&scope, value));
	mi_string(&request->results, "value",
		  editor_value_text(request->session, &scope, value, STYLE_NESTED, 0));
	return nullptr;
}

/* Takes "[-o OFFSET] ADDRESS", which `more` words must follow. */
static struct error *take_address(struct mi_request *request, size_t more, uint64_t *address)
{
	const char *word = "0";
	int64_t offset = 0;
	mi_option(request, "-o", &word);
	mi_flag(request, "--");
	TRY(mi_parse_integer(word, INT64_MIN, &offset));
	if (request->count <= more)
		return mi_usage(request);
	TRY(session_evaluate_address(request->session, request->words[0], address));
	*address += offset;
	return nullptr;
}

static void add_block(struct mi_request *request, uint64_t start, uint64_t offset,
		      struct bytes bytes)
{
	unsigned word_size = request->session->space->arch->word_size;
	AUTO_TEXT struct text hex = {};
	text_add_hex(&hex, bytes.data, bytes.size);
	struct text *record = &request->results;
	mi_open(record, nullptr, '{');
	mi_address(record, "begin", start + offset, word_size);
	mi_address(record, "offset", offset, word_size);
	mi_address(record, "end", start + offset + bytes.size, word_size);
	mi_string(record, "contents", text_string(&hex));
	mi_close(record, '}');
}

/* A block for each part that can be read. */
static struct error *read_bytes(struct mi_request *request)
{
	uint64_t address = 0;
	int64_t size = 0;
	TRY(take_address(request, 1, &address));
	TRY(mi_integer_at(request, 1, 0, &size));
	TRY(editor_check_memory_size(size));
	uint8_t *data = arena_alloc(&request->arena, size);
	bool any = false;
	mi_open(&request->results, "memory", '[');
	for (int64_t at = 0; at < size; at += editor_to_next_page(address + at)) {
		size_t got = space_read(request->session->space, address + at, data, size - at);
		if (got)
			add_block(request, address, at, (struct bytes){data, got});
		any |= got != 0;
		at += got;
	}
	mi_close(&request->results, ']');
	return any ? nullptr : error_failed("Unable to read memory.");
}

struct table {
	struct bytes bytes;
	int64_t unit, rows, columns;
	char letter;
	const char *filler; /* for what is not printable, if there is an ASCII column */
};

static const char *format_unit(struct mi_request *request, const struct table *table, size_t offset)
{
	if (offset + table->unit > table->bytes.size)
		return "N/A";
	static const char *const types[] = {
		[1] = "char", [2] = "short", [4] = "int", [8] = "long long"};
	uint64_t number = 0;
	for (size_t i = table->unit; i--;)
		number = number << 8 | table->bytes.data[offset + i];
	struct scope scope = mi_scope(request);
	struct value *value = nullptr;
	const char *text =
		arena_printf(&request->arena, "(%s)%" PRIu64 "ULL", types[table->unit], number);
	if (!succeeded(evaluate(&scope, text, &value)))
		return "N/A";
	return editor_value_text(request->session, &scope, value, STYLE_NESTED, table->letter);
}

static void add_row(struct mi_request *request, const struct table *table, size_t offset)
{
	struct text *record = &request->results;
	mi_open(record, "data", '[');
	for (int64_t i = 0; i < table->columns; i++)
		mi_string(record, nullptr, format_unit(request, table, offset + i * table->unit));
	mi_close(record, ']');
	if (!table->filler)
		return;
	AUTO_TEXT struct text ascii = {};
	for (size_t at = offset; at < offset + table->columns * table->unit; at++) {
		uint8_t byte = at < table->bytes.size ? table->bytes.data[at] : 'X';
		text_add_char(&ascii, byte >= ' ' && byte <= '~' ? (char)byte : *table->filler);
	}
	mi_string(record, "ascii", text_string(&ascii));
}

static struct error *read_table(struct mi_request *request)
{
	uint64_t address = 0;
	TRY(take_address(request, 4, &address));
	struct table table = {.letter = request->words[1][0] == 'x' ? 'z' : request->words[1][0],
			      .filler = request->count > 5 ? request->words[5] : nullptr};
	TRY(mi_integer_at(request, 2, 1, &table.unit));
	TRY(mi_integer_at(request, 3, 1, &table.rows));
	TRY(mi_integer_at(request, 4, 1, &table.columns));
	if (table.unit > 8 || table.unit & (table.unit - 1) || !table.letter ||
	    !strchr("zduotac", table.letter) || table.rows > CHILDREN_MAX / table.columns)
		return mi_usage(request);
	int64_t row_size = table.unit * table.columns, total = row_size * table.rows;
	TRY(editor_read_memory(request->session, &request->arena, address, total, &table.bytes));
	if (!table.bytes.size)
		return error_failed("Unable to read memory.");

	unsigned word_size = request->session->space->arch->word_size;
	struct text *record = &request->results;
	mi_address(record, "addr", address, word_size);
	mi_integer(record, "nr-bytes", table.bytes.size);
	mi_integer(record, "total-bytes", total);
	mi_address(record, "next-row", address + row_size, word_size);
	mi_address(record, "prev-row", address - row_size, word_size);
	mi_address(record, "next-page", address + total, word_size);
	mi_address(record, "prev-page", address - total, word_size);
	mi_open(record, "memory", '[');
	for (int64_t offset = 0; offset < total; offset += row_size) {
		mi_open(record, nullptr, '{');
		mi_address(record, "addr", address + offset, word_size);
		add_row(request, &table, offset);
		mi_close(record, '}');
	}
	mi_close(record, ']');
	return nullptr;
}

static struct error *write_bytes(struct mi_request *request)
{
	uint64_t address = 0;
	TRY(take_address(request, 1, &address));
	AUTO_TEXT struct text pattern = {};
	packet_add_decoded(&pattern, request->words[1]);
	int64_t size = pattern.length;
	TRY(mi_integer_at(request, 2, 0, &size));
	if (!pattern.length || 2 * pattern.length != strlen(request->words[1]))
		return error_failed("The contents must be pairs of hex digits.");
	TRY(editor_check_memory_size(size));
	char *data = arena_alloc(&request->arena, size);
	for (int64_t i = 0; i < size; i++)
		data[i] = pattern.data[i % pattern.length];
	return session_write_memory(request->session, address, data, size);
}

typedef VEC(int) register_list;

/* Those that the words from `first` on number; all, if there are none. */
static struct error *take_registers(struct mi_request *request, size_t first, register_list *list)
{
	const struct arch *arch = request->session->space->arch;
	if (!arch)
		return error_failed("No registers.");
	for (int reg = 0; first == request->count && reg < arch->register_count; reg++)
		VEC_PUSH(list, reg);
	for (size_t i = first; i < request->count; i++) {
		int64_t reg = 0;
		TRY(mi_integer_at(request, i, 0, &reg));
		if (reg >= arch->register_count)
			return error_failed("bad register number");
		VEC_PUSH(list, (int)reg);
	}
	return nullptr;
}

static struct error *register_names(struct mi_request *request)
{
	AUTO_VEC register_list list = {};
	TRY(take_registers(request, 0, &list));
	mi_open(&request->results, "register-names", '[');
	VEC_EACH(reg, &list)
		mi_string(&request->results, nullptr,
			  request->session->space->arch->registers[*reg].name);
	mi_close(&request->results, ']');
	return nullptr;
}

/* Null if it is not available. */
static const char *register_text(struct mi_request *request, int reg, char letter)
{
	struct scope scope = mi_scope(request);
	struct value *value = nullptr;
	if (!succeeded(value_of_register(&scope, reg, &value)))
		return nullptr;
	return editor_value_text(request->session, &scope, value, STYLE_NESTED, letter);
}

static struct error *register_values(struct mi_request *request)
{
	bool skip = mi_flag(request, "--skip-unavailable");
	if (!request->count || strlen(request->words[0]) != 1 ||
	    !strchr("xotdzurN", *request->words[0]))
		return mi_usage(request);
	if (!request->session->thread)
		return error_failed("No registers.");
	char letter = *request->words[0];
	letter = letter == 'N' ? 0 : letter == 'r' ? 'z' : letter;
	AUTO_VEC register_list list = {};
	TRY(take_registers(request, 1, &list));
	mi_open(&request->results, "register-values", '[');
	VEC_EACH(reg, &list) {
		const char *text = register_text(request, *reg, letter);
		if (skip && (!text || *text == '<'))
			continue;
		mi_open(&request->results, nullptr, '{');
		mi_integer(&request->results, "number", *reg);
		mi_string(&request->results, "value", text ? text : "<unavailable>");
		mi_close(&request->results, '}');
	}
	mi_close(&request->results, ']');
	return nullptr;
}

static struct error *changed_registers(struct mi_request *request)
{
	AUTO_VEC register_list list = {};
	TRY(take_registers(request, request->count, &list));
	if (!request->session->thread)
		return error_failed("No registers.");
	AUTO_FREE char *before = text_take(&request->mi->registers);
	char *rest = before;
	mi_open(&request->results, "changed-registers", '[');
	VEC_EACH(reg, &list) {
		const char *text = register_text(request, *reg, 'x'), *old = strsep(&rest, "\n");
		text_printf(&request->mi->registers, "%s\n", text ? text : "");
		if (text && (!old || strcmp(old, text) != 0))
			mi_integer(&request->results, nullptr, *reg);
	}
	mi_close(&request->results, ']');
	return nullptr;
}

static struct error *write_registers(struct mi_request *request)
{
	const struct arch *arch = request->session->space->arch;
	if (request->count % 2 == 0)
		return mi_usage(request);
	for (size_t i = 1; i < request->count; i += 2) {
		struct scope scope = mi_scope(request);
		struct value *value = nullptr;
		int64_t reg = 0;
		TRY(mi_integer_at(request, i, 0, &reg));
		if (!arch || reg >= arch->register_count)
			return error_failed("bad register number");
		TRY(value_of_register(&scope, (int)reg, &value));
		TRY(editor_assign(&scope, value, nullptr, request->words[i + 1], &value));
	}
	return nullptr;
}

const struct mi_command mi_data_commands[] = {
	{.name = "data-disassemble",
	 .run = mi_disassemble,
	 .usage = "(-s START -e END | -a ADDRESS | -f FILE -l LINE [-n COUNT]) [--] [MODE]",
	 .flags = MI_STOPPED},
	{.name = "data-evaluate-expression",
	 .run = evaluate_expression,
	 .usage = "EXPRESSION",
	 .least = 1,
	 .flags = MI_STOPPED},
	{.name = "data-list-changed-registers", .run = changed_registers, .flags = MI_STOPPED},
	{.name = "data-list-register-names", .run = register_names},
	{.name = "data-list-register-values",
	 .run = register_values,
	 .usage = "[--skip-unavailable] FORMAT [NUMBER...]",
	 .flags = MI_STOPPED},
	{.name = "data-read-memory",
	 .run = read_table,
	 .usage = "[-o OFFSET] ADDRESS FORMAT 1|2|4|8 ROWS COLUMNS [FILLER]",
	 .flags = MI_STOPPED},
	{.name = "data-read-memory-bytes",
	 .run = read_bytes,
	 .usage = "[-o OFFSET] ADDRESS COUNT",
	 .flags = MI_STOPPED},
	{.name = "data-write-memory-bytes",
	 .run = write_bytes,
	 .usage = "ADDRESS HEX [COUNT]",
	 .flags = MI_STOPPED},
	{.name = "data-write-register-values",
	 .run = write_registers,
	 .usage = "FORMAT NUMBER VALUE...",
	 .least = 3,
	 .flags = MI_STOPPED},
	{0},
};
