#include "symbols/dwarf/lines.h"

#include "symbols/dwarf/line_table.h"

static struct line_table *table_at(struct binary *binary, uint64_t address)
{
	return binary ? line_table_of(unit_at_address(dwarf_of(binary), address)) : nullptr;
}

static bool publish(struct line_table *table, const struct table_row *row, struct line_row *result)
{
	/* The row that ends a sequence lies above all the others. */
	const struct table_row *next = row + 1;
	while (next->address == row->address)
		next++;
	*result = (struct line_row){row->address, next->address, line_table_file(table, row->file),
				    row->line,    row->is_stmt,  row->prologue_end};
	return result->file;
}

static void append(struct line_table *table, const struct table_row *row, line_rows *rows)
{
	struct line_row result;
	if (publish(table, row, &result))
		VEC_PUSH(rows, result);
}

static size_t rows_up_to(struct sequence sequence, uint64_t address)
{
	return count_up_to(sequence.rows, sequence.count, sizeof(*sequence.rows), address);
}

static bool find_row(struct binary *binary, uint64_t address, bool prefer_statement,
		     struct line_row *result)
{
	struct line_table *table = table_at(binary, address);
	struct sequence sequence = line_table_sequence(table, address);
	size_t count = rows_up_to(sequence, address);
	if (!count)
		return false;
	const struct table_row *last = &sequence.rows[count - 1];
	for (; prefer_statement && count && sequence.rows[count - 1].address == last->address;
	     count--)
		if (sequence.rows[count - 1].is_stmt && sequence.rows[count - 1].line)
			return publish(table, &sequence.rows[count - 1], result);
	return publish(table, last, result);
}

bool lines_at(struct binary *binary, uint64_t address, struct line_row *row)
{
	return find_row(binary, address, true, row);
}

bool lines_of_instruction(struct binary *binary, uint64_t address, struct line_row *row)
{
	return find_row(binary, address, false, row);
}

void lines_in_range(struct binary *binary, uint64_t start, uint64_t end, line_rows *rows)
{
	struct line_table *table = table_at(binary, start);
	struct sequence sequence;
	while (start < end && (sequence = line_table_sequence(table, start)).count) {
		for (size_t i = start ? rows_up_to(sequence, start - 1) : 0;
		     i < sequence.count && sequence.rows[i].address < end; i++)
			append(table, &sequence.rows[i], rows);
		start = sequence.rows[sequence.count].address;
	}
}

static bool ends_with_components(const char *path, const char *tail)
{
	size_t length = strlen(path), tail_length = strlen(tail);
	if (length < tail_length || strcmp(path + length - tail_length, tail) != 0)
		return false;
	return length == tail_length || (tail[0] != '/' && path[length - tail_length - 1] == '/');
}

/* Drops "." components and those that ".." undoes, without looking at the disk. */
static char *simplified(const char *path)
{
	char *result = alloc_zeroed(strlen(path) + 2, 1), *end = result;
	if (*path == '/')
		*end++ = '/';
	char *floor = end;
	while (*path) {
		size_t length = strcspn(path, "/");
		bool up = length == 2 && strncmp(path, "..", 2) == 0;
		if (up && end > floor) {
			for (end--; end > floor && end[-1] != '/';)
				end--;
		} else if (length && (length != 1 || *path != '.')) {
			end = mempcpy(end, path, length);
			*end++ = '/';
			floor = up ? end : floor;
		}
		path += length + (path[length] == '/');
	}
	end[end > result ? -1 : 0] = '\0';
	return result;
}

bool source_file_matches(const struct source_file *file, const char *wanted)
{
	if (strcmp(basename(file->path), basename(wanted)) != 0)
		return false;
	if (ends_with_components(file->path, wanted) || ends_with_components(file->name, wanted))
		return true;
	AUTO_FREE char *path = simplified(file->path);
	AUTO_FREE char *tail = simplified(wanted);
	return ends_with_components(path, tail);
}

static bool holds_string(struct dwarf_file *file, enum section_id id, const char *string)
{
	struct bytes bytes = lazy_read(file_section(file, id), 0, UINT64_MAX);
	return bytes.size && memmem(bytes.data, bytes.size, string, strlen(string) + 1);
}

/* False only if no line table can name the file, which spares reading every unit's root. */
static bool may_name_file(struct dwarf *dwarf, const char *file)
{
	static const enum section_id homes[] = {SECTION_LINE_STR, SECTION_LINE, SECTION_STR};
	for (size_t i = 0; i < COUNT_OF(homes); i++)
		if (holds_string(dwarf_file(dwarf, FILE_MAIN), homes[i], basename(file)))
			return true;
	return holds_string(dwarf_file(dwarf, FILE_SHARED), SECTION_STR, basename(file));
}

typedef bool table_visitor(void *context, struct line_table *table);

static bool each_table(struct dwarf *dwarf, table_visitor *visit, void *context)
{
	struct unit *unit;
	struct dwarf_file *file = dwarf_file(dwarf, FILE_MAIN);
	bool going = true;
	for (size_t i = 0; going && (unit = unit_by_number(file, SECTION_INFO, i)); i++)
		if (!unit->holds_type && die_tag(unit_root(unit)) != DW_TAG_partial_unit)
			going = unit_report_progress(unit) && visit(context, line_table_of(unit));
	report_progress(dwarf->binary->reporter, nullptr, 0, 0);
	return going;
}

static const struct source_file *file_if_matching(struct line_table *table, size_t number,
						  const char *wanted)
{
	const char *name = line_table_file_name(table, number);
	if (!name || strcmp(basename(name), basename(wanted)) != 0)
		return nullptr;
	const struct source_file *file = line_table_file(table, number);
	return source_file_matches(file, wanted) ? file : nullptr;
}

struct line_search {
	const char *file;
	unsigned line, best;
	line_rows *rows;
	size_t first;
};

static bool search_table(void *context, struct line_table *table)
{
	struct line_search *search = context;
	size_t file_count = line_table_file_count(table), count = 0;
	AUTO_FREE bool *matches = alloc_zeroed(file_count + 1, sizeof(bool));
	const struct table_row *rows = nullptr;
	for (size_t i = 0; i < file_count; i++) {
		matches[i] = file_if_matching(table, i, search->file);
		if (matches[i])
			rows = line_table_rows(table, &count);
	}
	for (size_t i = 0; i < count; i++) {
		const struct table_row *row = &rows[i];
		if (!row->is_stmt || row->line < search->line || row->line > search->best ||
		    !matches[MIN(row->file, file_count)])
			continue;
		if (row->line < search->best)
			search->rows->count = search->first;
		search->best = row->line;
		append(table, row, search->rows);
	}
	return true;
}

void lines_of_source(struct binary *binary, const char *file, unsigned line, bool or_later,
		     line_rows *rows)
{
	struct line_search search = {file, MAX(line, 1), or_later ? UINT32_MAX : line, rows,
				     rows->count};
	if (binary && may_name_file(dwarf_of(binary), file) &&
	    !each_table(dwarf_of(binary), search_table, &search))
		rows->count = search.first;
}

struct file_search {
	const char *wanted; /* Null for all */
	source_visitor *visit;
	void *context;
};

static bool visit_files(void *context, struct line_table *table)
{
	const struct file_search *search = context;
	for (size_t i = 0; i < line_table_file_count(table); i++) {
		const struct source_file *file =
			search->wanted ? file_if_matching(table, i, search->wanted)
				       : line_table_file(table, i);
		if (file && !search->visit(search->context, file))
			return false;
	}
	return true;
}

bool lines_each_file(struct binary *binary, source_visitor *visit, void *context)
{
	return !binary || each_table(dwarf_of(binary), visit_files,
				     &(struct file_search){nullptr, visit, context});
}

bool lines_each_match(struct binary *binary, const char *file, source_visitor *visit, void *context)
{
	return !binary || !may_name_file(dwarf_of(binary), file) ||
	       each_table(dwarf_of(binary), visit_files,
			  &(struct file_search){file, visit, context});
}

static bool note_location(void *context, const struct raw_entry *entry, struct scanner *scanner)
{
	struct unit *unit = context;
	if (entry->tag == DW_TAG_formal_parameter || entry->tag == DW_TAG_variable) {
		const struct raw_attribute *location =
			raw_find(scanner_attributes(scanner), DW_AT_location);
		unit->has_location_lists |= location && form_names_location_list(location->form);
	}
	return !unit->has_location_lists;
}

/* Its abbreviations cannot tell for sure: after dwz, they serve other units too. */
static bool has_location_lists(struct unit *unit)
{
	if (!unit->sought_location_lists && unit_traits(unit)->allows_location_lists)
		unit_walk(unit, unit->root_offset, note_location, unit);
	unit->sought_location_lists = true;
	return unit->has_location_lists;
}

/* GCC's location lists hold from the first instruction, so there is no prologue to wait for. */
static bool is_described_from_entry(struct die *function)
{
	struct unit_facts facts = die_unit_facts(function);
	if (facts.language == DW_LANG_Mips_Assembler)
		return true;
	return facts.version >= 4 && strncmp(facts.producer, "GNU ", 4) == 0 &&
	       has_location_lists(function->unit);
}

uint64_t lines_after_prologue(struct die *function)
{
	uint64_t entry = 0;
	if (!die_entry_address(function, &entry) || function->tag != DW_TAG_subprogram ||
	    is_described_from_entry(function))
		return entry;
	AUTO_VEC line_rows rows = {};
	struct address_ranges ranges = die_ranges(function);
	for (size_t i = 0; i < ranges.count; i++)
		if (entry >= ranges.items[i].start && entry < ranges.items[i].end)
			lines_in_range(die_binary(function), entry, ranges.items[i].end, &rows);
	VEC_EACH(row, &rows)
		if (row->prologue_end)
			return row->address;
	/* Otherwise the second statement marks it, even if that lies at the entry too. */
	for (size_t i = 1; i < rows.count; i++)
		if (rows.items[i].is_stmt && rows.items[i].line)
			return rows.items[i].address;
	return entry;
}
