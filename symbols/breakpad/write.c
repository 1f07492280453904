#include "symbols/breakpad/write.h"

#include "support/map.h"
#include "symbols/breakpad/breakpad.h"
#include "symbols/dwarf/functions.h"
#include "symbols/dwarf/lines.h"
#include "symbols/symtab.h"

#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <uthash.h>

struct numbered {
	unsigned number;
	UT_hash_handle hh;
};

/* Strings that records refer to by number, and the records that introduce them. */
struct numbering {
	const char *keyword;
	struct numbered *known;
	struct map by_source; /* by the address of what the string came from, which is quicker */
	struct text records;
};

/* A contiguous part of a function. */
struct part {
	struct address_range code;
	const struct symbol *symbol; /* null for one that DWARF describes */
	size_t text, length;         /* of its records, in `described` */
};

struct writer {
	struct binary *binary;
	uint64_t base;
	VEC(struct part) parts;
	struct numbering files, origins;
	struct inlined_copies inlined; /* in the function under way */
	line_rows rows;
	struct text described; /* the records of the parts, in no order */
	struct text publics;
	struct arena arena;
};

const char *breakpad_module_name(struct binary *binary, struct arena *arena)
{
	uint64_t strings, offset;
	struct cursor soname = cursor_over((struct bytes){});
	if (binary_dynamic(binary, DT_STRTAB, &strings) &&
	    binary_dynamic(binary, DT_SONAME, &offset))
		soname = cursor_over(binary_bytes_at(binary, strings + offset, NAME_MAX));
	const char *name = basename(cursor_string(&soname));
	return arena_string(arena, *name && *name != '.' ? name : basename(binary->path));
}

void breakpad_module_id(struct binary *binary, struct text *text)
{
	uint8_t hash[BREAKPAD_HASH_SIZE];
	breakpad_format_id(binary->build_id.size ? binary->build_id : breakpad_hash(binary, hash),
			   text);
}

static void end_with_name(struct text *text, const char *name)
{
	name = name && *name ? name : "<name omitted>";
	text_add_escaped(text, name, strlen(name), 0);
	text_add_char(text, '\n');
}

static void write_header(struct writer *writer, struct text *text)
{
	static const char *const machines[] = {
		[ARCH_X86_64] = "x86_64", [ARCH_ARM] = "arm", [ARCH_AARCH64] = "arm64"};
	struct binary *binary = writer->binary;
	text_printf(text, "MODULE Linux %s ", machines[binary->arch->id]);
	breakpad_module_id(binary, text);
	text_add_char(text, ' ');
	end_with_name(text, breakpad_module_name(binary, &writer->arena));
	for (size_t i = 0; i < binary->build_id.size; i++)
		text_printf(text, "%s%02X%s", i ? "" : "INFO CODE_ID ", binary->build_id.data[i],
			    i + 1 == binary->build_id.size ? "\n" : "");
	if (writer->base)
		text_printf(text, "INFO LINK_ADDRESS %" PRIx64 "\n", writer->base);
}

static unsigned number_of(struct writer *writer, struct numbering *numbering, const char *string)
{
	struct numbered *entry;
	string = string ? string : "";
	HASH_FIND(hh, numbering->known, string, strlen(string), entry);
	if (entry)
		return entry->number;
	entry = ARENA_NEW(&writer->arena, struct numbered);
	entry->number = HASH_COUNT(numbering->known);
	HASH_ADD_KEYPTR(hh, numbering->known, string, strlen(string), entry);
	text_printf(&numbering->records, "%s %u ", numbering->keyword, entry->number);
	end_with_name(&numbering->records, string);
	return entry->number;
}

static unsigned number_of_file(struct writer *writer, const struct source_file *file)
{
	unsigned *number = map_find(&writer->files.by_source, (uintptr_t)file);
	if (!number) {
		number = map_add(&writer->files.by_source, (uintptr_t)file, sizeof(*number));
		*number = number_of(writer, &writer->files, file ? file->path : nullptr);
	}
	return *number;
}

static unsigned number_of_origin(struct writer *writer, struct die *origin)
{
	unsigned *number = map_find(&writer->origins.by_source, (uintptr_t)origin);
	if (!number) {
		number = map_add(&writer->origins.by_source, (uintptr_t)origin, sizeof(*number));
		*number = number_of(writer, &writer->origins, function_name(origin));
	}
	return *number;
}

static void add_decimal(struct text *text, uint64_t number, char after)
{
	text_add_decimal(text, number);
	text_add_char(text, after);
}

static void add_range(const struct writer *writer, struct text *text, uint64_t start, uint64_t end)
{
	text_add_hex_number(text, start - writer->base);
	text_add_char(text, ' ');
	text_add_hex_number(text, end - start);
	text_add_char(text, ' ');
}

static void start_inline(struct writer *writer, const struct inlined_copy *copy)
{
	struct text *text = &writer->described;
	text_add(text, "INLINE ");
	add_decimal(text, copy->depth, ' ');
	add_decimal(text, copy->call_line, ' ');
	add_decimal(text, number_of_file(writer, copy->call_file), ' ');
	add_decimal(text, number_of_origin(writer, copy->origin), ' ');
}

/* False if none of the inlined copy lies within `code`. */
static bool write_inline(struct writer *writer, const struct inlined_copy *copy,
			 struct address_range code)
{
	struct text *text = &writer->described;
	bool started = false;
	for (size_t i = copy->first_range; i < copy->end_range; i++) {
		uint64_t start = MAX(writer->inlined.ranges.items[i].start, code.start);
		uint64_t end = MIN(writer->inlined.ranges.items[i].end, code.end);
		if (start >= end)
			continue;
		if (!started)
			start_inline(writer, copy);
		started = true;
		add_range(writer, text, start, end);
	}
	if (started)
		text->data[text->length - 1] = '\n';
	return started;
}

static void write_inlines(struct writer *writer, struct address_range code)
{
	unsigned deepest = 0; /* a copy is written only if the one that holds it was */
	VEC_EACH(copy, &writer->inlined.copies)
		if (copy->depth <= deepest)
			deepest = copy->depth + write_inline(writer, copy, code);
}

/* Of several rows at one address, the instruction there belongs to the last. */
static void write_lines(struct writer *writer, struct address_range code)
{
	line_rows *rows = &writer->rows;
	rows->count = 0;
	lines_in_range(writer->binary, code.start, code.end, rows);
	size_t kept = 0;
	VEC_EACH(row, rows) {
		struct line_row *last = kept ? &rows->items[kept - 1] : nullptr;
		if (row + 1 < rows->items + rows->count && row[1].address == row->address)
			continue;
		if (last && last->end == row->address && last->line == row->line &&
		    last->file == row->file)
			last->end = row->end;
		else if (row->line && row->file)
			rows->items[kept++] = *row;
	}
	rows->count = kept;
	struct text *text = &writer->described;
	VEC_EACH(row, rows) {
		add_range(writer, text, row->address, MIN(row->end, code.end));
		add_decimal(text, row->line, ' ');
		add_decimal(text, number_of_file(writer, row->file), '\n');
	}
}

static const char *symbol_name(struct writer *writer, uint64_t address)
{
	struct symbol best;
	return symtab_at(writer->binary, address, &best)
		       ? symbol_demangle(&writer->arena, best.name, false)
		       : nullptr;
}

static void write_function(struct writer *writer, struct address_range code, const char *name)
{
	struct text *text = &writer->described;
	text_add(text, "FUNC ");
	add_range(writer, text, code.start, code.end);
	text_add(text, "0 ");
	end_with_name(text, name);
}

static void write_symbol(struct writer *writer, struct part *part)
{
	const char *name = symbol_name(writer, part->code.start);
	if (part->symbol->global || !part->symbol->size) {
		text_printf(&writer->publics, "PUBLIC %" PRIx64 " 0 ",
			    part->code.start - writer->base);
		end_with_name(&writer->publics, name);
	}
	if (part->code.start == part->code.end)
		return;
	part->text = writer->described.length;
	write_function(writer, part->code, name);
	write_lines(writer, part->code);
	part->length = writer->described.length - part->text;
}

/* Its records are written at once, while its unit is still open. */
static void add_function(void *context, struct die *function)
{
	struct writer *writer = context;
	struct address_ranges ranges = die_ranges(function);
	const char *name = ranges.count ? function_name(function) : nullptr;
	function_list_inlined(ranges.count ? function : nullptr, &writer->inlined);
	for (size_t i = 0; i < ranges.count; i++) {
		struct part part = {.code = ranges.items[i], .text = writer->described.length};
		write_function(writer, part.code,
			       name ? name : symbol_name(writer, part.code.start));
		write_inlines(writer, part.code);
		write_lines(writer, part.code);
		part.length = writer->described.length - part.text;
		VEC_PUSH(&writer->parts, part);
	}
}

static void add_symbols(struct writer *writer)
{
	size_t count;
	const struct symbol *symbols = symtab_all(writer->binary, &count);
	for (size_t i = 0; i < count; i++) {
		const struct symbol *symbol = &symbols[i];
		struct address_range code = {symbol->address, symbol->address + symbol->size};
		if (symbol->kind <= SYMBOL_PLT_STUB)
			VEC_PUSH(&writer->parts, (struct part){.code = code, .symbol = symbol});
	}
}

/* Of the parts at one address, the one that says most comes first. */
static int compare_parts(const void *left_item, const void *right_item)
{
	const struct part *left = left_item, *right = right_item;
	if (left->code.start != right->code.start)
		return COMPARE(left->code.start, right->code.start);
	if (!left->symbol != !right->symbol)
		return left->symbol ? 1 : -1;
	if (!left->symbol)
		return COMPARE(left->text, right->text);
	return left->code.end != right->code.end
		       ? COMPARE(right->code.end, left->code.end)
		       : COMPARE(!left->symbol->global, !right->symbol->global);
}

/* Breakpad refuses functions that overlap. */
static void choose_parts(struct writer *writer)
{
	VEC_SORT(&writer->parts, compare_parts);
	uint64_t next = writer->base;
	VEC_EACH(part, &writer->parts) {
		if (part->code.start < next || part->code.end < part->code.start) {
			part->length = 0;
			continue;
		}
		if (part->symbol)
			write_symbol(writer, part);
		next = MAX(part->code.end, part->code.start + 1);
	}
}

static void forget(struct numbering *numbering)
{
	HASH_CLEAR(hh, numbering->known);
	map_free(&numbering->by_source);
}

static void move_text(struct text *to, struct text *from)
{
	text_append(to, from->data, from->length);
	text_free(from);
}

struct error *breakpad_write_names(struct binary *binary, uint64_t base, struct text *text)
{
	struct writer writer = {.binary = binary,
				.base = base,
				.files.keyword = "FILE",
				.origins.keyword = "INLINE_ORIGIN"};
	write_header(&writer, text);
	struct die *unit = nullptr;
	while (!report_interrupted(binary->reporter) && (unit = dwarf_next_unit(binary, unit)))
		unit_each_function(unit, add_function, &writer);
	bool finished = !report_interrupted(binary->reporter);
	if (finished) {
		add_symbols(&writer);
		choose_parts(&writer);
	}
	move_text(text, &writer.files.records);
	move_text(text, &writer.origins.records);
	VEC_EACH(part, &writer.parts)
		if (part->length)
			text_append(text, writer.described.data + part->text, part->length);
	move_text(text, &writer.publics);
	forget(&writer.files);
	forget(&writer.origins);
	text_free(&writer.described);
	inlined_copies_free(&writer.inlined);
	VEC_FREE(&writer.rows);
	VEC_FREE(&writer.parts);
	arena_free(&writer.arena);
	return finished ? nullptr : error_create(ERROR_INTERRUPTED, "Quit");
}
