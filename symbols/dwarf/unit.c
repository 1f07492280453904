/* Finding units, and reading their headers and roots. */
#include "symbols/dwarf/unit.h"

#include "symbols/dwarf/line_table.h"

enum {
	MAX_HEADER_SIZE = 48,
	MAX_UNIT_SIZE = INT32_MAX,
	MAX_TABLE_OVERLAP = 16, /* tables that start inside one another would take quadratic time */
};

uint64_t read_initial_length(struct cursor *cursor, uint8_t *offset_size)
{
	uint64_t length = cursor_u32(cursor);
	*offset_size = length == UINT32_MAX ? 8 : 4;
	return length == UINT32_MAX ? cursor_u64(cursor) : length;
}

static bool read_header(struct unit *unit)
{
	struct lazy_section *section = file_section(unit->file, unit->section);
	struct cursor cursor = lazy_cursor(section, unit->offset, MAX_HEADER_SIZE);
	uint64_t length = read_initial_length(&cursor, &unit->offset_size);
	unit->size = length + cursor_offset(&cursor);
	bool fits = length <= MAX_UNIT_SIZE && unit->size <= lazy_size(section) - unit->offset;
	unsigned version = cursor_u16(&cursor);
	unsigned type = unit->section == SECTION_TYPES ? DW_UT_type : DW_UT_compile;
	if (version >= 5)
		type = cursor_u8(&cursor);
	/* Of a vendor's kind of unit no more is known, so it counts as one without entries. */
	if (version == 5 && type >= DW_UT_lo_user) {
		unit->root_offset = unit->size;
		return fits && unit->size >= cursor_offset(&cursor);
	}
	if (version >= 5)
		unit->address_size = cursor_u8(&cursor);
	unit->abbrev_offset = cursor_uint(&cursor, unit->offset_size);
	if (version < 5)
		unit->address_size = cursor_u8(&cursor);
	unit->holds_type = type == DW_UT_type || type == DW_UT_split_type;
	if (unit->holds_type || type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->signature = cursor_u64(&cursor);
	if (unit->holds_type)
		unit->type_offset = cursor_uint(&cursor, unit->offset_size);
	unit->version = version;
	unit->root_offset = cursor_offset(&cursor);
	return fits && !cursor.failed && unit->size >= unit->root_offset && version >= 2 &&
	       version <= 5 && type >= DW_UT_compile && type <= DW_UT_split_type &&
	       (unit->address_size == 4 || unit->address_size == 8);
}

struct unit *unit_starting_at(struct dwarf_file *file, enum section_id section, uint64_t offset)
{
	if (offset >= lazy_size(file_section(file, section)))
		return nullptr;
	struct dwarf *dwarf = file->dwarf;
	uint64_t key = entry_key(file, section, offset);
	struct unit *unit = map_find(&dwarf->units, key);
	if (unit)
		return unit;
	struct unit header = {.file = file, .section = section, .offset = offset};
	if (!read_header(&header))
		return nullptr;
	unit = map_add(&dwarf->units, key, sizeof(*unit));
	*unit = header;
	if (file->is_package)
		package_locate_parts(unit);
	VEC_PUSH(&dwarf->unit_list, unit);
	return unit;
}

static void close_readers(struct unit *unit)
{
	reader_close(unit->reader);
	scanner_close(unit->scanner);
	unit->reader = nullptr;
	unit->scanner = nullptr;
}

void unit_destroy(struct unit *unit)
{
	close_readers(unit);
	line_table_destroy(unit->lines);
	VEC_FREE(&unit->functions);
	free(unit->names);
}

/* Learns where one more unit ends. */
static bool list_next_unit(struct dwarf_file *file, enum section_id section)
{
	__auto_type list = &file->units[section];
	if (list->complete)
		return false;
	if (!list->starts.count)
		VEC_PUSH(&list->starts, 0);
	uint64_t offset = list->starts.items[list->starts.count - 1];
	const struct unit *unit = unit_starting_at(file, section, offset);
	if (unit)
		VEC_PUSH(&list->starts, offset + unit->size);
	else if (offset < lazy_size(file_section(file, section)))
		report_warning(
			file->elf->reporter,
			"The DWARF of %s is damaged or of an unknown version at offset %#llx.",
			file->elf->path, (unsigned long long)offset);
	list->complete = !unit;
	return unit;
}

struct unit *unit_by_number(struct dwarf_file *file, enum section_id section, size_t number)
{
	if (!file)
		return nullptr;
	while (file->units[section].starts.count <= number + 1)
		if (!list_next_unit(file, section))
			return nullptr;
	return unit_starting_at(file, section, file->units[section].starts.items[number]);
}

struct unit *unit_containing(struct dwarf_file *file, uint64_t offset)
{
	if (offset >= lazy_size(file_section(file, SECTION_INFO)))
		return nullptr;
	__auto_type starts = &file->units[SECTION_INFO].starts;
	while (!starts->count || starts->items[starts->count - 1] <= offset)
		if (!list_next_unit(file, SECTION_INFO))
			return nullptr;
	size_t below = count_up_to(starts->items, starts->count, sizeof(uint64_t), offset);
	return below ? unit_starting_at(file, SECTION_INFO, starts->items[below - 1]) : nullptr;
}

struct unit *unit_of_type(struct dwarf_file *file, uint64_t signature)
{
	if (!file)
		return nullptr;
	if (!file->signatures_listed) {
		file->signatures_listed = true;
		for (enum section_id section = SECTION_INFO; section <= SECTION_TYPES; section++) {
			struct unit *unit;
			for (size_t i = 0; (unit = unit_by_number(file, section, i)); i++)
				if (unit->holds_type)
					VEC_PUSH(&file->signatures,
						 (struct signature){unit->signature, unit});
		}
		VEC_SORT(&file->signatures, compare_keys);
	}
	const struct signature *all = file->signatures.items;
	size_t below = count_up_to(all, file->signatures.count, sizeof(*all), signature);
	return below && all[below - 1].value == signature ? all[below - 1].unit : nullptr;
}

struct bytes unit_bytes(struct unit *unit)
{
	return lazy_read(file_section(unit->file, unit->section), unit->offset, unit->size);
}

static void note_name_form(struct unit_traits *traits, uint64_t tag, uint64_t form)
{
	bool any_form = form == DW_FORM_indirect;
	traits->indexes_strings |= any_form || form == DW_FORM_strx ||
				   form == DW_FORM_GNU_str_index ||
				   (form >= DW_FORM_strx1 && form <= DW_FORM_strx4);
	traits->points_to_strings |= any_form || form == DW_FORM_strp;
	traits->names_by_line_strings |= (any_form || form == DW_FORM_line_strp) &&
					 tag != DW_TAG_compile_unit && tag != DW_TAG_partial_unit &&
					 tag != DW_TAG_skeleton_unit;
}

static void note_attribute(struct unit_traits *traits, uint64_t tag, uint64_t name, uint64_t form)
{
	bool any_form = form == DW_FORM_indirect;
	bool leads_out = any_form || form == DW_FORM_ref_addr || form == DW_FORM_GNU_ref_alt ||
			 form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8;
	if (name == DW_AT_signature || (name == DW_AT_specification && leads_out &&
					tag != DW_TAG_subprogram && tag != DW_TAG_variable))
		traits->borrows_scopes = true;
	if (name == DW_AT_abstract_origin || name == DW_AT_specification)
		traits->borrows |= leads_out;
	else if (name == DW_AT_location)
		traits->allows_location_lists |= any_form || form_names_location_list(form);
	else if (name == DW_AT_dwo_name || name == DW_AT_GNU_dwo_name)
		traits->names_split = true;
	else if (name == DW_AT_name || name == DW_AT_linkage_name ||
		 name == DW_AT_MIPS_linkage_name)
		note_name_form(traits, tag, form);
}

static void scan_abbreviations(struct cursor *cursor, struct unit_traits *traits)
{
	while (cursor_uleb(cursor)) {
		uint64_t tag = cursor_uleb(cursor), name, form;
		cursor_u8(cursor);
		do {
			name = cursor_uleb(cursor);
			form = cursor_uleb(cursor);
			if (form == DW_FORM_implicit_const)
				cursor_sleb(cursor);
			note_attribute(traits, tag, name, form);
		} while (name || form);
	}
	traits->sound = !cursor->failed;
}

/* A table does not state its size, so this is also what inflates all of it. */
static void scan_table(struct dwarf_file *file, uint64_t offset, struct unit_traits *traits)
{
	struct lazy_section *section = file_section(file, SECTION_ABBREV);
	for (uint64_t size = 16 << 10; !traits->sound; size *= 4) {
		if (file->abbreviations_scanned / MAX_TABLE_OVERLAP > lazy_size(section))
			return;
		struct bytes table = lazy_read(section, offset, size);
		struct cursor cursor = cursor_over(table);
		scan_abbreviations(&cursor, traits);
		file->abbreviations_scanned += cursor_offset(&cursor);
		if (table.size < size)
			return;
	}
}

const struct unit_traits *unit_traits(struct unit *unit)
{
	if (unit->traits)
		return unit->traits;
	struct map *known = &unit->file->dwarf->traits;
	uint64_t offset = unit->contribution[SECTION_ABBREV] + unit->abbrev_offset;
	offset = MIN(offset, lazy_size(file_section(unit->file, SECTION_ABBREV)));
	uint64_t key = entry_key(unit->file, SECTION_INFO, offset);
	struct unit_traits *traits = map_find(known, key);
	if (!traits) {
		traits = map_add(known, key, sizeof(*traits));
		scan_table(unit->file, offset, traits);
	}
	return unit->traits = traits;
}

/* False if the unit or its abbreviations are damaged. */
static bool gather_input(struct unit *unit, struct reader_input *input)
{
	if (!unit->version || !unit_traits(unit)->sound)
		return false;
	*input = (struct reader_input){
		.unit = unit_bytes(unit),
		.abbreviations = lazy_view(file_section(unit->file, SECTION_ABBREV)),
		.addresses = lazy_view(
			file_section(dwarf_file(unit->file->dwarf, FILE_MAIN), SECTION_ADDR)),
		.encoding = {unit->version, unit->address_size, unit->offset_size},
		.in_types_section = unit->section == SECTION_TYPES,
	};
	input->abbreviations.data += unit->contribution[SECTION_ABBREV];
	input->abbreviations.size -= unit->contribution[SECTION_ABBREV];
	return input->unit.size == unit->size;
}

/* Only so many units keep their readers open. */
static void note_use(struct unit *unit)
{
	struct dwarf *dwarf = unit->file->dwarf;
	for (size_t i = 0; i < OPEN_READERS; i++)
		if (dwarf->readers[i] == unit)
			return;
	struct unit **oldest = &dwarf->readers[dwarf->next_reader++ % OPEN_READERS];
	if (*oldest)
		close_readers(*oldest);
	*oldest = unit;
}

struct reader *unit_take_reader(struct unit *unit)
{
	struct reader *reader = unit->reader;
	struct reader_input input;
	unit->reader = nullptr;
	return !reader && gather_input(unit, &input) ? reader_open(&input) : reader;
}

void unit_return_reader(struct unit *unit, struct reader *reader)
{
	reader_close(unit->reader);
	unit->reader = reader;
	note_use(unit);
}

static struct scanner *open_scanner(struct unit *unit)
{
	struct reader_input input;
	if (!gather_input(unit, &input) || unit->abbrev_offset >= input.abbreviations.size)
		return nullptr;
	struct bytes table = {input.abbreviations.data + unit->abbrev_offset,
			      input.abbreviations.size - unit->abbrev_offset};
	return scanner_open(input.unit, table, input.encoding);
}

/* The scanner is taken from the unit meanwhile, since the visitor may start another walk. */
void unit_walk(struct unit *unit, uint32_t offset, entry_visitor *visit, void *context)
{
	struct scanner *scanner = unit->scanner ? unit->scanner : open_scanner(unit);
	if (!scanner)
		return;
	unit->scanner = nullptr;
	scanner_walk(scanner, offset, visit, context);
	scanner_close(unit->scanner);
	unit->scanner = scanner;
	note_use(unit);
}

static uint64_t number_or(struct raw_attributes attributes, unsigned name, uint64_t otherwise)
{
	const struct raw_attribute *raw = raw_find(attributes, name);
	return raw ? raw->number : otherwise;
}

static void read_bases(struct unit *unit, struct raw_attributes root)
{
	/* A split unit states none: its tables start just after their headers. */
	bool implied = unit->file->number >= FILE_FIRST_SPLIT && unit->version >= 5;
	uint64_t strings = implied ? 2 * unit->offset_size : 0;
	uint64_t lists = implied ? strings + 4 : 0;
	unit->str_offsets_base = unit->contribution[SECTION_STR_OFFSETS] +
				 number_or(root, DW_AT_str_offsets_base, strings);
	unit->rnglists_base =
		unit->contribution[SECTION_RNGLISTS] + number_or(root, DW_AT_rnglists_base, lists);
	unit->loclists_base =
		unit->contribution[SECTION_LOCLISTS] + number_or(root, DW_AT_loclists_base, lists);
	unit->addr_base = number_or(root, DW_AT_addr_base, number_or(root, DW_AT_GNU_addr_base, 0));
	unit->split_ranges_base = number_or(root, DW_AT_GNU_ranges_base, 0);
}

struct unit *unit_prepare(struct unit *unit)
{
	if (unit->prepared)
		return unit;
	unit->prepared = true;
	struct raw_attributes root = die_raw_attributes(unit_root(unit));
	read_bases(unit, root);
	raw_address(unit, raw_find(root, DW_AT_low_pc), &unit->base_address);
	unit->language = number_or(root, DW_AT_language, 0);
	unit->name = raw_string(unit, raw_find(root, DW_AT_name));
	unit->directory = raw_string(unit, raw_find(root, DW_AT_comp_dir));
	unit->producer = raw_string(unit, raw_find(root, DW_AT_producer));
	unit->has_lines = raw_find(root, DW_AT_stmt_list);
	unit->line_offset = unit->contribution[SECTION_LINE] + number_or(root, DW_AT_stmt_list, 0);
	unit->signature = number_or(root, DW_AT_GNU_dwo_id, unit->signature);
	unit->is_skeleton = unit->file->number == FILE_MAIN &&
			    (raw_find(root, DW_AT_dwo_name) || raw_find(root, DW_AT_GNU_dwo_name));
	return unit;
}

bool unit_report_progress(const struct unit *unit)
{
	const struct reporter *reporter = unit->file->dwarf->binary->reporter;
	report_progress(reporter, "Reading debug information", unit->offset,
			lazy_size(file_section(unit->file, unit->section)));
	return !report_interrupted(reporter);
}
