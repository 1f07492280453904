/* Split DWARF: finds a skeleton's other half in a .dwp package or a .dwo file. */
#include "symbols/dwarf/unit.h"

/* A package's .debug_cu_index or .debug_tu_index. */
struct package_index {
	unsigned version;
	uint64_t columns, rows, slots;
	struct cursor signatures, row_numbers, offsets;
};

static struct package_index read_index(struct dwarf_file *package, enum section_id id)
{
	struct cursor cursor = lazy_cursor(file_section(package, id), 0, UINT64_MAX);
	struct package_index index = {.version = (uint16_t)cursor_u32(&cursor)};
	index.columns = cursor_u32(&cursor);
	index.rows = cursor_u32(&cursor);
	index.slots = cursor_u32(&cursor);
	index.signatures = cursor_slice(&cursor, index.slots * 8);
	index.row_numbers = cursor_slice(&cursor, index.slots * 4);
	index.offsets = cursor_slice(&cursor, (index.rows + 1) * MIN(index.columns, 16) * 4);
	return cursor.failed || index.columns > 16 ? (struct package_index){} : index;
}

static uint64_t item(struct cursor table, uint64_t number, size_t size)
{
	cursor_seek(&table, number * size);
	return cursor_uint(&table, size);
}

/* Rows count from 1; 0 means none. */
static uint64_t row_of_signature(const struct package_index *index, uint64_t signature)
{
	uint64_t slot = signature;
	for (uint64_t tries = 0; tries < index->slots; tries++, slot += (signature >> 32) | 1) {
		slot &= index->slots - 1;
		uint64_t row = item(index->row_numbers, slot, 4);
		if (!row || item(index->signatures, slot, 8) == signature)
			return row;
	}
	return 0;
}

/* The columns are numbered differently in GNU's version 2 and the standard's version 5. */
static enum section_id column_section(const struct package_index *index, uint64_t column)
{
	static const enum section_id sections[] = {
		SECTION_COUNT, SECTION_INFO,        SECTION_TYPES, SECTION_ABBREV, SECTION_LINE,
		SECTION_LOC,   SECTION_STR_OFFSETS, SECTION_COUNT, SECTION_COUNT,
	};
	uint64_t id = item(index->offsets, column, 4);
	if (index->version >= 5 && id == DW_SECT_LOCLISTS)
		return SECTION_LOCLISTS;
	if (index->version >= 5 && id == DW_SECT_RNGLISTS)
		return SECTION_RNGLISTS;
	return id < COUNT_OF(sections) ? sections[id] : SECTION_COUNT;
}

static void read_row(const struct package_index *index, uint64_t row,
		     uint64_t offsets[SECTION_COUNT])
{
	for (uint64_t column = 0; row && column < index->columns; column++) {
		enum section_id section = column_section(index, column);
		if (section != SECTION_COUNT)
			offsets[section] = item(index->offsets, row * index->columns + column, 4);
	}
}

void package_locate_parts(struct unit *unit)
{
	struct package_index index =
		read_index(unit->file, unit->holds_type ? SECTION_TU_INDEX : SECTION_CU_INDEX);
	if (unit->signature) {
		read_row(&index, row_of_signature(&index, unit->signature), unit->contribution);
		return;
	}
	/* Before DWARF 5 the ID lies in the root, which cannot be read without its abbreviations.
	 */
	for (uint64_t row = 1; row <= index.rows && index.columns; row++) {
		read_row(&index, row, unit->contribution);
		if (unit->contribution[SECTION_INFO] == unit->offset)
			return;
	}
}

static struct dwarf_file *open_split_file(struct dwarf *dwarf, char *path)
{
	struct binary *elf;
	bool opened = succeeded(binary_open(path, dwarf->binary->reporter, &elf));
	free(path);
	return opened ? dwarf_add_split_file(dwarf, elf) : nullptr;
}

static struct unit *find_in_package(struct dwarf *dwarf, uint64_t id)
{
	if (!dwarf->sought_package) {
		dwarf->sought_package = true;
		const struct binary *beside[] = {dwarf->binary, dwarf_file(dwarf, FILE_MAIN)->elf};
		for (size_t i = 0; i < COUNT_OF(beside) && !dwarf->package; i++)
			dwarf->package =
				open_split_file(dwarf, alloc_printf("%s.dwp", beside[i]->path));
	}
	if (!dwarf->package)
		return nullptr;
	dwarf->package->is_package = true;
	struct package_index index = read_index(dwarf->package, SECTION_CU_INDEX);
	uint64_t row = row_of_signature(&index, id), offsets[SECTION_COUNT] = {};
	read_row(&index, row, offsets);
	return row ? unit_starting_at(dwarf->package, SECTION_INFO, offsets[SECTION_INFO])
		   : nullptr;
}

/* A file left from another build has another ID, and is not used. */
static struct unit *find_in_file(struct dwarf *dwarf, char *path, uint64_t id)
{
	struct dwarf_file *file = open_split_file(dwarf, path);
	struct unit *unit;
	for (size_t i = 0; (unit = unit_by_number(file, SECTION_INFO, i)); i++)
		if (!unit->holds_type && unit_prepare(unit)->signature == id)
			return unit;
	if (file)
		file->is_stale = true;
	return nullptr;
}

static struct unit *find_split_unit(struct unit *skeleton, const char *name)
{
	struct dwarf *dwarf = skeleton->file->dwarf;
	uint64_t id = skeleton->signature;
	struct unit *unit = find_in_package(dwarf, id);
	if (!unit && (name[0] == '/' || !skeleton->directory))
		unit = find_in_file(dwarf, alloc_string(name), id);
	else if (!unit)
		unit = find_in_file(dwarf, alloc_printf("%s/%s", skeleton->directory, name), id);

	/* The build may have been moved as a whole, or its files gathered beside the program. */
	const char *program = dwarf->binary->path;
	int folder = (int)(basename(program) - program);
	if (!unit && name[0] != '/')
		unit = find_in_file(dwarf, alloc_printf("%.*s%s", folder, program, name), id);
	if (!unit && basename(name) != name)
		unit = find_in_file(dwarf, alloc_printf("%.*s%s", folder, program, basename(name)),
				    id);
	return unit;
}

struct unit *unit_contents(struct unit *unit)
{
	if (!unit || !unit_prepare(unit)->is_skeleton)
		return unit;
	if (!unit->sought_split) {
		unit->sought_split = true;
		struct dwarf *dwarf = unit->file->dwarf;
		const char *name = die_string(unit_root(unit), DW_AT_dwo_name);
		if (!name)
			name = die_string(unit_root(unit), DW_AT_GNU_dwo_name);
		/* The cache knows nothing of changes to these files. */
		dwarf->incomplete = true;
		unit->split = name ? find_split_unit(unit, name) : nullptr;
		if (unit->split) {
			unit->split->skeleton = unit;
		} else if (!dwarf->warned_of_split) {
			dwarf->warned_of_split = true;
			report_warning(
				dwarf->binary->reporter,
				"Could not find a matching %s, or %s.dwp, for its split DWARF.",
				name ? name : ".dwo file", dwarf->binary->path);
		}
	}
	return unit->split ? unit->split : unit;
}

static bool each_in_file(struct dwarf_file *file, unit_visitor *visit, void *context)
{
	if (!file || file->is_stale)
		return true;
	for (enum section_id section = SECTION_INFO; section <= SECTION_TYPES; section++) {
		struct unit *unit;
		for (size_t i = 0; (unit = unit_by_number(file, section, i)); i++) {
			if (file->number >= FILE_FIRST_SPLIT && !unit->holds_type)
				continue; /* it was reached through its skeleton */
			if (!unit_report_progress(unit) ||
			    !visit(context,
				   unit_traits(unit)->names_split ? unit_contents(unit) : unit))
				return false;
		}
	}
	return true;
}

bool dwarf_each_unit(struct dwarf *dwarf, unit_visitor *visit, void *context)
{
	bool going = true;
	for (size_t number = 0; going && number < dwarf->files.count; number++)
		going = each_in_file(dwarf_file(dwarf, number), visit, context);
	report_progress(dwarf->binary->reporter, nullptr, 0, 0);
	return going;
}

struct die *dwarf_next_unit(struct binary *binary, struct die *previous)
{
	struct dwarf_file *file = dwarf_file(dwarf_of(binary), FILE_MAIN);
	struct unit *unit = previous ? unit_linked(previous->unit) : nullptr;
	while ((unit = unit_containing(file, unit ? unit->offset + unit->size : 0))) {
		struct die *root = unit->holds_type ? nullptr : unit_root(unit_contents(unit));
		if (root)
			return root;
	}
	return nullptr;
}
