/* From an address to its unit, function and innermost scope, reading as little as possible. */
#include "symbols/dwarf/unit.h"

static void read_aranges(struct dwarf *dwarf, struct dwarf_file *file)
{
	struct cursor section = lazy_cursor(file_section(file, SECTION_ARANGES), 0, UINT64_MAX);
	while (cursor_left(&section)) {
		size_t start = cursor_offset(&section);
		uint8_t offset_size;
		uint64_t length = read_initial_length(&section, &offset_size);
		size_t length_size = cursor_offset(&section) - start;
		struct cursor set = cursor_slice(&section, length);
		unsigned version = cursor_u16(&set);
		uint64_t unit = cursor_uint(&set, offset_size);
		size_t size = cursor_u8(&set);
		if (cursor_u8(&set) || version != 2 || (size != 4 && size != 8))
			continue;
		size_t known = dwarf->unit_spans.count;
		cursor_take(&set, -(length_size + cursor_offset(&set)) % (2 * size));
		/* A discarded function leaves zeros, which must not be taken for the end. */
		while (cursor_left(&set) >= 2 * size) {
			uint64_t address = dwarf_code_address(dwarf, cursor_uint(&set, size));
			uint64_t extent = cursor_uint(&set, size);
			if (extent && dwarf_is_live(dwarf, address))
				VEC_PUSH(&dwarf->unit_spans,
					 (struct mapped_span){address, address + extent, unit, 0});
		}
		if (dwarf->unit_spans.count > known && !map_find(&dwarf->listed_units, unit))
			map_add(&dwarf->listed_units, unit, 0);
	}
	spans_sort(&dwarf->unit_spans);
}

/* Unless told not to, each compiler signs the .comment section. */
static bool signed_by_gcc_alone(struct binary *elf)
{
	struct cursor comments =
		cursor_over(binary_section_bytes(elf, binary_section(elf, ".comment")));
	bool any = false;
	while (cursor_left(&comments)) {
		const char *comment = cursor_string(&comments);
		if (*comment && strncmp(comment, "GCC:", 4) != 0)
			return false;
		any = true;
	}
	return any;
}

/*
 * A unit from GCC names its line table after its code, and one from the assembler starts with the
 * two. LLVM's order is neither, which shows in the abbreviations even if it signed nothing.
 */
static bool has_only_gnu_roots(struct dwarf_file *file)
{
	struct cursor tables = lazy_cursor(file_section(file, SECTION_ABBREV), 0, UINT64_MAX);
	while (cursor_left(&tables)) {
		if (!cursor_uleb(&tables))
			continue;
		cursor_uleb(&tables); /* the tag */
		cursor_u8(&tables);
		bool has_lines = false, has_code = false;
		for (uint64_t position = 0, name; (name = cursor_uleb(&tables)); position++) {
			if (cursor_uleb(&tables) == DW_FORM_implicit_const)
				cursor_sleb(&tables);
			bool is_code = name == DW_AT_low_pc || name == DW_AT_ranges;
			if (is_code && !has_code && has_lines && position > 1)
				return false;
			has_code |= is_code;
			has_lines |= name == DW_AT_stmt_list;
		}
		cursor_uleb(&tables); /* the null form */
	}
	return !tables.failed;
}

/*
 * GCC lists every unit in .debug_aranges, and Clang none. The signs of who made a file are believed
 * only where looking for unlisted units would mean inflating them all.
 */
static bool lists_every_unit(struct dwarf *dwarf, struct dwarf_file *file)
{
	return dwarf->unit_spans.count && lazy_is_compressed(file_section(file, SECTION_INFO)) &&
	       signed_by_gcc_alone(file->elf) && has_only_gnu_roots(file);
}

struct span_sink {
	span_map *spans;
	uint64_t value;
};

static void add_span(void *context, struct address_range range)
{
	const struct span_sink *sink = context;
	VEC_PUSH(sink->spans, (struct mapped_span){range.start, range.end, sink->value, 0});
}

/* Reads the roots of further units until one covers `address`. */
static void search_units(struct dwarf *dwarf, struct dwarf_file *file, uint64_t address)
{
	span_map *spans = &dwarf->unit_spans;
	/* Going on to twice as many units each time keeps the sorting cheap. */
	size_t at_least = MIN(2 * dwarf->searched_units, dwarf->searched_units + 256);
	bool found = false;
	while (!found || dwarf->searched_units < at_least) {
		struct unit *unit = unit_by_number(file, SECTION_INFO, dwarf->searched_units++);
		if (!unit) {
			dwarf->unit_spans_complete = true;
			break;
		}
		size_t first = spans->count;
		if (!unit->holds_type && !map_find(&dwarf->listed_units, unit->offset))
			unit_each_range(unit, die_raw_attributes(unit_root(unit)), add_span,
					&(struct span_sink){spans, unit->offset});
		for (size_t i = first; i < spans->count; i++)
			found |= address >= spans->items[i].start && address < spans->items[i].end;
	}
	spans_sort(spans);
}

struct unit *unit_at_address(struct dwarf *dwarf, uint64_t address)
{
	struct dwarf_file *file = dwarf_file(dwarf, FILE_MAIN);
	if (!file || !dwarf_is_live(dwarf, address))
		return nullptr;
	if (!dwarf->read_aranges) {
		dwarf->read_aranges = true;
		read_aranges(dwarf, file);
	}
	const struct mapped_span *span = spans_find(&dwarf->unit_spans, address);
	if (!span && !dwarf->unit_spans_complete && !dwarf->searched_units)
		dwarf->unit_spans_complete = lists_every_unit(dwarf, file);
	if (!span && !dwarf->unit_spans_complete) {
		search_units(dwarf, file, address);
		span = spans_find(&dwarf->unit_spans, address);
	}
	return span ? unit_starting_at(file, SECTION_INFO, span->value) : nullptr;
}

struct die *dwarf_unit_at(struct binary *binary, uint64_t address)
{
	return binary ? unit_root(unit_contents(unit_at_address(dwarf_of(binary), address)))
		      : nullptr;
}

static bool note_function(void *context, const struct raw_entry *entry, struct scanner *scanner)
{
	struct unit *unit = context;
	if (entry->tag == DW_TAG_subprogram)
		unit_each_range(unit, scanner_attributes(scanner), add_span,
				&(struct span_sink){&unit->functions, entry->offset});
	return unit->functions_listed == FUNCTIONS_ALL || entry->tag == DW_TAG_namespace ||
	       entry->tag == DW_TAG_module;
}

/* Few functions are defined inside classes or other functions, so those are read only if need be.
 */
static struct die *function_in_unit(struct unit *unit, uint64_t address)
{
	const struct mapped_span *span;
	while (!(span = spans_find(&unit->functions, address)) &&
	       unit->functions_listed != FUNCTIONS_ALL) {
		unit->functions_listed++;
		unit->functions.count = 0;
		unit_walk(unit, unit->root_offset, note_function, unit);
		spans_sort(&unit->functions);
	}
	return span ? die_at(unit, span->value) : nullptr;
}

struct die *dwarf_function_at(struct binary *binary, uint64_t address)
{
	struct die *root = dwarf_unit_at(binary, address);
	return root ? function_in_unit(root->unit, address) : nullptr;
}

static struct die *inner_scope(struct die *scope, uint64_t address, unsigned depth)
{
	if (depth >= MAX_ENTRY_DEPTH)
		return scope;
	DIE_EACH(child, scope) {
		if (child->tag != DW_TAG_lexical_block && child->tag != DW_TAG_inlined_subroutine &&
		    child->tag != DW_TAG_try_block && child->tag != DW_TAG_catch_block)
			continue;
		if (die_covers(child, address))
			return inner_scope(child, address, depth + 1);
		/* A block that states no code of its own may still hold some that do. */
		if (child->tag == DW_TAG_lexical_block && !die_ranges(child).count) {
			struct die *inner = inner_scope(child, address, depth + 1);
			if (inner != child)
				return inner;
		}
	}
	return scope;
}

struct die *dwarf_scope_at(struct binary *binary, uint64_t address)
{
	return inner_scope(dwarf_function_at(binary, address), address, 0);
}
