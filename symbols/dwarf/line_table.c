/* Decodes line programs, DWARF 2 to 5. libdwarf takes eight times as long. */
#include "symbols/dwarf/line_table.h"

#include <uthash.h>

#include "support/text.h"

enum {
	MAX_FILES = 1 << 24,
	MAX_DEFINITION = 1 << 13, /* bytes; more than any path needs */
};

struct table_file {
	const char *name;
	uint64_t directory;
	const struct source_file *source;
};

typedef VEC(struct table_file) file_list;

struct line_table {
	struct unit *unit;
	uint64_t program_offset, program_size;
	uint8_t version, offset_size;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	bool default_is_stmt;
	const uint8_t *operand_counts;
	file_list directories, files;
	bool has_all_files; /* before version 5, the program may define more */

	bool decoded;
	VEC(struct table_row) rows;
	span_map sequences; /* to the first row in the high half, and the count in the low */
};

struct interned_file {
	struct source_file file;
	UT_hash_handle hh;
};

/* DWARF 5 describes its directories and its files in the same way. */
static void read_described_list(struct line_table *table, struct cursor *header, file_list *list)
{
	struct encoding encoding = {table->version, table->unit->address_size, table->offset_size};
	unsigned fields = cursor_u8(header);
	const struct cursor formats = *header;
	for (unsigned i = 0; i < 2 * fields; i++)
		cursor_uleb(header);
	uint64_t count = cursor_uleb(header);
	while (fields && list->count < MIN(count, MAX_FILES) && !header->failed) {
		struct table_file file = {};
		struct cursor format = formats;
		size_t start = cursor_offset(header);
		for (unsigned i = 0; i < fields; i++) {
			uint64_t content = cursor_uleb(&format);
			struct raw_attribute raw =
				form_read(header, encoding, cursor_uleb(&format));
			if (content == DW_LNCT_path)
				file.name = raw_string(table->unit, &raw);
			else if (content == DW_LNCT_directory_index)
				file.directory = raw.number;
		}
		if (cursor_offset(header) == start) /* or a few bytes could list millions */
			cursor_fail(header);
		VEC_PUSH(list, file);
	}
}

static struct table_file read_plain_file(struct cursor *cursor, const char *name)
{
	struct table_file file = {.name = name, .directory = cursor_uleb(cursor)};
	cursor_uleb(cursor); /* its time */
	cursor_uleb(cursor); /* its size */
	return file;
}

/* Reads the operands of DW_LNE_define_file; false unless they are just those. */
static bool read_defined_file(struct cursor operands, struct table_file *file)
{
	const char *name = cursor_string(&operands);
	*file = read_plain_file(&operands, name);
	return *name && !operands.failed && !cursor_left(&operands);
}

/* Earlier versions count from 1. */
static void read_plain_list(struct cursor *header, file_list *list, bool of_files)
{
	VEC_PUSH(list, (struct table_file){});
	for (const char *name; list->count < MAX_FILES && *(name = cursor_string(header));) {
		struct table_file file = {.name = name};
		if (of_files)
			file = read_plain_file(header, name);
		VEC_PUSH(list, file);
	}
}

static bool read_header(struct line_table *table)
{
	struct lazy_section *section = file_section(table->unit->file, SECTION_LINE);
	uint64_t offset = table->unit->line_offset;
	struct cursor start = lazy_cursor(section, offset, 24);
	uint64_t length = read_initial_length(&start, &table->offset_size);
	uint64_t end = offset + cursor_offset(&start) + length;
	unsigned version = cursor_u16(&start);
	if (version >= 5)
		cursor_take(&start, 2);
	uint64_t header_size = cursor_uint(&start, table->offset_size);
	offset += cursor_offset(&start);
	if (start.failed || version < 2 || version > 5 || end < offset ||
	    header_size > end - offset)
		return false;
	table->version = version;
	table->has_all_files = version >= 5;
	table->program_offset = offset + header_size;
	table->program_size = end - table->program_offset;

	struct cursor header = lazy_cursor(section, offset, header_size);
	table->instruction_size = cursor_u8(&header);
	if (version >= 4)
		cursor_u8(&header);
	table->default_is_stmt = cursor_u8(&header);
	table->line_base = (int8_t)cursor_u8(&header);
	table->line_range = cursor_u8(&header);
	table->opcode_base = cursor_u8(&header);
	table->operand_counts = cursor_take(&header, (uint64_t)table->opcode_base - 1);
	if (version >= 5) {
		read_described_list(table, &header, &table->directories);
		read_described_list(table, &header, &table->files);
	} else {
		read_plain_list(&header, &table->directories, false);
		read_plain_list(&header, &table->files, true);
	}
	return !header.failed && table->line_range;
}

struct line_table *line_table_of(struct unit *unit)
{
	if (!unit || !unit_prepare(unit)->has_lines || unit->lines)
		return unit ? unit->lines : nullptr;
	struct line_table *table = NEW(struct line_table);
	table->unit = unit;
	unit->has_lines = read_header(table);
	if (unit->has_lines)
		unit->lines = table;
	else
		line_table_destroy(table);
	return unit->lines;
}

void line_table_forget_rows(struct line_table *table)
{
	if (!table)
		return;
	VEC_FREE(&table->rows);
	VEC_FREE(&table->sequences);
	table->decoded = false;
}

void line_table_destroy(struct line_table *table)
{
	if (!table)
		return;
	VEC_FREE(&table->directories);
	VEC_FREE(&table->files);
	line_table_forget_rows(table);
	free(table);
}

static struct cursor program_of(const struct line_table *table)
{
	return lazy_cursor(file_section(table->unit->file, SECTION_LINE), table->program_offset,
			   MIN(table->program_size, INT32_MAX));
}

/* Hardly any program does, and to look for the bytes is much quicker than to run it. */
static bool may_define_files(const struct line_table *table)
{
	struct cursor program = program_of(table);
	while (cursor_left(&program) &&
	       (program.at = memchr(program.at, 0, cursor_left(&program)))) {
		program.at++;
		struct cursor rest = program;
		struct cursor operation = cursor_slice(&rest, cursor_uleb(&rest));
		struct table_file file;
		if (cursor_u8(&operation) == DW_LNE_define_file &&
		    cursor_left(&operation) < MAX_DEFINITION && read_defined_file(operation, &file))
			return true;
	}
	return false;
}

size_t line_table_file_count(struct line_table *table)
{
	if (!table)
		return 0;
	size_t rows;
	if (!table->has_all_files && may_define_files(table))
		line_table_rows(table, &rows);
	table->has_all_files = true;
	return table->files.count;
}

const char *line_table_file_name(struct line_table *table, uint64_t number)
{
	bool exists =
		table && (number < table->files.count || number < line_table_file_count(table));
	return exists ? table->files.items[number].name : nullptr;
}

char *source_path_join(const char *directory, const char *name)
{
	if (!directory || !*directory || name[0] == '/')
		return alloc_string(name);
	return alloc_printf("%s%s%s", directory, directory[strlen(directory) - 1] == '/' ? "" : "/",
			    name);
}

static const struct source_file *intern(struct dwarf *dwarf, const char *name, const char *path)
{
	AUTO_TEXT struct text key = {};
	text_append(&key, name, strlen(name) + 1);
	text_append(&key, path, strlen(path) + 1);
	struct interned_file *interned;
	HASH_FIND(hh, dwarf->source_files, key.data, key.length, interned);
	if (!interned) {
		const char *both = arena_copy(&dwarf->arena, key.data, key.length);
		interned = ARENA_NEW(&dwarf->arena, struct interned_file);
		interned->file = (struct source_file){both, both + strlen(name) + 1};
		HASH_ADD_KEYPTR(hh, dwarf->source_files, both, key.length, interned);
	}
	return &interned->file;
}

void source_files_forget(struct dwarf *dwarf)
{
	HASH_CLEAR(hh, dwarf->source_files);
}

const struct source_file *line_table_file(struct line_table *table, uint64_t number)
{
	if (!line_table_file_name(table, number))
		return nullptr;
	struct table_file *file = &table->files.items[number];
	if (file->source)
		return file->source;
	struct unit *unit = table->unit;
	const struct table_file *directories = table->directories.items;
	const char *base = unit->directory;
	if (!base && table->directories.count)
		base = directories[0].name;
	AUTO_FREE char *name = source_path_join(file->directory < table->directories.count
							? directories[file->directory].name
							: nullptr,
						file->name);
	AUTO_FREE char *path =
		source_path_join(table->version >= 5 && !file->directory ? nullptr : base, name);

	/* GDB shows a unit's own file as the compiler was given it. */
	const char *given = unit_prepare(unit_contents(unit))->name;
	AUTO_FREE char *given_path =
		given && path[0] == '/' ? source_path_join(base, given) : nullptr;
	bool is_own = given_path && strcmp(given_path, path) == 0;
	return file->source = intern(unit->file->dwarf, is_own ? given : name, path);
}

struct machine {
	struct line_table *table;
	struct table_row row;
	bool discriminated; /* some row of this line had a discriminator */
	size_t sequence_start;
};

static void reset(struct machine *machine)
{
	struct line_table *table = machine->table;
	*machine = (struct machine){
		.table = table,
		.row = {.line = 1, .file = 1, .is_stmt = table->default_is_stmt},
		.sequence_start = table->rows.count,
	};
}

static void end_sequence(struct machine *machine, uint64_t end)
{
	struct line_table *table = machine->table;
	size_t first = machine->sequence_start;
	while (table->rows.count > first && table->rows.items[table->rows.count - 1].address >= end)
		table->rows.count--;
	size_t count = table->rows.count - first;
	uint64_t start = count ? table->rows.items[first].address : 0;
	if (count && dwarf_is_live(table->unit->file->dwarf, start)) {
		VEC_PUSH(&table->sequences,
			 (struct mapped_span){start, end, (uint64_t)first << 32 | count, 0});
		VEC_PUSH(&table->rows, (struct table_row){.address = end, .ends_sequence = true});
	} else {
		table->rows.count = first;
	}
	machine->sequence_start = table->rows.count;
}

static void add_row(struct machine *machine)
{
	struct line_table *table = machine->table;
	struct table_row row = machine->row;
	machine->row.prologue_end = false;
	if (table->rows.count > machine->sequence_start) {
		const struct table_row *last = &table->rows.items[table->rows.count - 1];
		if (row.address < last->address)
			end_sequence(machine, last->address);
		/* As in GDB, the blocks that a line is split into count as one row. */
		else if (machine->discriminated && row.line == last->line &&
			 row.file == last->file && !row.prologue_end &&
			 (last->is_stmt || !row.is_stmt))
			return;
	}
	VEC_PUSH(&table->rows, row);
}

static void advance_line(struct machine *machine, uint64_t lines)
{
	machine->row.line += lines;
	if (lines)
		machine->discriminated = false;
}

static void run_extended(struct machine *machine, struct cursor operation, bool *discriminator)
{
	struct line_table *table = machine->table;
	struct table_file file;
	switch (cursor_u8(&operation)) {
	case DW_LNE_end_sequence:
		end_sequence(machine, machine->row.address);
		reset(machine);
		*discriminator = false;
		break;
	case DW_LNE_define_file:
		if (!table->has_all_files && table->files.count < MAX_FILES &&
		    read_defined_file(operation, &file))
			VEC_PUSH(&table->files, file);
		break;
	case DW_LNE_set_address:
		machine->row.address = dwarf_code_address(
			table->unit->file->dwarf, cursor_uint(&operation, cursor_left(&operation)));
		break;
	case DW_LNE_set_discriminator:
		*discriminator = cursor_uleb(&operation);
		break;
	default:
		break;
	}
}

/* Returns whether the opcode adds a row. */
static bool run_standard(struct machine *machine, unsigned opcode, struct cursor *program)
{
	const struct line_table *table = machine->table;
	uint64_t operand;
	switch (opcode) {
	case DW_LNS_copy:
		return true;
	case DW_LNS_advance_pc:
		machine->row.address += cursor_uleb(program) * table->instruction_size;
		break;
	case DW_LNS_advance_line:
		advance_line(machine, cursor_sleb(program));
		break;
	case DW_LNS_set_file:
		operand = cursor_uleb(program);
		machine->row.file = MIN(operand, MAX_FILES);
		break;
	case DW_LNS_negate_stmt:
		machine->row.is_stmt = !machine->row.is_stmt;
		break;
	case DW_LNS_const_add_pc:
		machine->row.address +=
			(255 - table->opcode_base) / table->line_range * table->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		machine->row.address += cursor_u16(program);
		break;
	case DW_LNS_set_prologue_end:
		machine->row.prologue_end = true;
		break;
	default:
		for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++)
			cursor_uleb(program);
	}
	return false;
}

static void decode(struct line_table *table)
{
	table->decoded = true;
	struct cursor program = program_of(table);
	struct machine machine = {.table = table};
	reset(&machine);
	bool discriminator = false;
	while (cursor_left(&program)) {
		unsigned opcode = cursor_u8(&program);
		if (opcode >= table->opcode_base) {
			opcode -= table->opcode_base;
			machine.row.address += opcode / table->line_range * table->instruction_size;
			advance_line(&machine,
				     table->line_base + (int)(opcode % table->line_range));
		} else if (opcode == 0) {
			run_extended(&machine, cursor_slice(&program, cursor_uleb(&program)),
				     &discriminator);
			continue;
		} else if (!run_standard(&machine, opcode, &program)) {
			continue;
		}
		machine.discriminated |= discriminator;
		discriminator = false;
		add_row(&machine);
	}
	table->rows.count = machine.sequence_start; /* one that never ends has no extent */
	table->has_all_files = true;
	spans_sort(&table->sequences);
}

const struct table_row *line_table_rows(struct line_table *table, size_t *count)
{
	if (table && !table->decoded)
		decode(table);
	*count = table ? table->rows.count : 0;
	return table ? table->rows.items : nullptr;
}

struct sequence line_table_sequence(struct line_table *table, uint64_t address)
{
	size_t count;
	const struct table_row *rows = line_table_rows(table, &count);
	const struct mapped_span *span = count ? spans_find(&table->sequences, address) : nullptr;
	return span ? (struct sequence){rows + (span->value >> 32), (uint32_t)span->value}
		    : (struct sequence){};
}
