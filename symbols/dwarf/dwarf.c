/* The DWARF of one binary: its files and their sections. */
#include <elf.h>

#include "symbols/dwarf/records.h"
#include "symbols/dwarf/section.h"
#include "symbols/dwarf/unit.h"
#include "symbols/facts.h"
#include "symbols/symtab.h"

enum {
	/* Less DWARF than this is read again as quickly as a cache file would be. */
	MIN_SIZE_TO_CACHE = 64 << 10,
};

static const char *const section_names[SECTION_COUNT] = {
	[SECTION_INFO] = ".debug_info",         [SECTION_TYPES] = ".debug_types",
	[SECTION_ABBREV] = ".debug_abbrev",     [SECTION_STR] = ".debug_str",
	[SECTION_LINE_STR] = ".debug_line_str", [SECTION_STR_OFFSETS] = ".debug_str_offsets",
	[SECTION_ADDR] = ".debug_addr",         [SECTION_LINE] = ".debug_line",
	[SECTION_RANGES] = ".debug_ranges",     [SECTION_RNGLISTS] = ".debug_rnglists",
	[SECTION_LOC] = ".debug_loc",           [SECTION_LOCLISTS] = ".debug_loclists",
	[SECTION_ARANGES] = ".debug_aranges",   [SECTION_CU_INDEX] = ".debug_cu_index",
	[SECTION_TU_INDEX] = ".debug_tu_index",
};

struct lazy_section *file_section(struct dwarf_file *file, enum section_id id)
{
	if (!file)
		return nullptr;
	if (!file->opened[id]) {
		bool suffixed = file->number >= FILE_FIRST_SPLIT && id < SECTION_CU_INDEX;
		AUTO_FREE char *name =
			alloc_printf("%s%s", section_names[id], suffixed ? ".dwo" : "");
		file->sections[id] = lazy_open(file->elf, name);
		file->opened[id] = true;
	}
	return file->sections[id];
}

static struct dwarf_file *create_file(struct dwarf *dwarf, struct binary *elf, unsigned number)
{
	struct dwarf_file *file = ARENA_NEW(&dwarf->arena, struct dwarf_file);
	*file = (struct dwarf_file){.dwarf = dwarf, .elf = elf, .number = number};
	return file;
}

struct dwarf_file *dwarf_add_split_file(struct dwarf *dwarf, struct binary *elf)
{
	struct dwarf_file *file = create_file(dwarf, elf, dwarf->files.count);
	VEC_PUSH(&dwarf->files, file);
	return file;
}

static void destroy_file(struct dwarf_file *file)
{
	for (size_t i = 0; i < COUNT_OF(file->units); i++)
		VEC_FREE(&file->units[i].starts);
	for (size_t id = 0; id < SECTION_COUNT; id++)
		lazy_close(file->sections[id]);
	VEC_FREE(&file->signatures);
	if (file->number >= FILE_FIRST_SPLIT)
		binary_destroy(file->elf);
}

/* Reads GNU's .gnu_debugaltlink or DWARF 5's .debug_sup. */
static void find_shared_file(struct dwarf *dwarf, struct binary *elf)
{
	const struct section *gnu = binary_section(elf, ".gnu_debugaltlink");
	struct cursor link = cursor_over(
		binary_section_bytes(elf, gnu ? gnu : binary_section(elf, ".debug_sup")));
	if (!gnu)
		cursor_take(&link, 3);
	const char *path = cursor_string(&link);
	if (!*path)
		return;
	struct bytes id = gnu ? (struct bytes){link.at, cursor_left(&link)} : (struct bytes){};
	struct binary *shared = binary_companion(elf, path, id);
	if (shared && !gnu) { /* both files hold the same checksum */
		struct bytes own =
			binary_section_bytes(shared, binary_section(shared, ".debug_sup"));
		size_t size = cursor_left(&link);
		if (!own.size || own.size < size ||
		    memcmp(own.data + own.size - size, link.at, size) != 0)
			shared = nullptr;
	}
	if (shared) {
		dwarf->files.items[FILE_SHARED] = create_file(dwarf, shared, FILE_SHARED);
		return;
	}
	dwarf->incomplete = true;
	report_warning(elf->reporter, "Could not find %s, which holds part of the DWARF of %s.",
		       path, dwarf->binary->path);
}

struct dwarf_file *dwarf_file(struct dwarf *dwarf, unsigned number)
{
	if (number == FILE_SHARED && !dwarf->sought_shared && dwarf->files.items[FILE_MAIN]) {
		dwarf->sought_shared = true;
		find_shared_file(dwarf, dwarf->files.items[FILE_MAIN]->elf);
	}
	return number < dwarf->files.count ? dwarf->files.items[number] : nullptr;
}

/* With the starts of units known, a reference into one can be followed without inflating all. */
static void load_unit_starts(struct dwarf *dwarf, struct dwarf_file *file)
{
	struct bytes record = records_get(dwarf->records, FACT_KEY(FACT_UNIT_STARTS, 0));
	dwarf->cached_starts = record.size / sizeof(uint64_t);
	for (size_t i = 0; i < dwarf->cached_starts; i++)
		VEC_PUSH(&file->units[SECTION_INFO].starts, ((const uint64_t *)record.data)[i]);
}

static void save_unit_starts(struct dwarf *dwarf, struct dwarf_file *file)
{
	size_t count = file->units[SECTION_INFO].starts.count;
	if (count <= dwarf->cached_starts)
		return;
	records_put(dwarf->records, FACT_KEY(FACT_UNIT_STARTS, 0),
		    (struct bytes){(const uint8_t *)file->units[SECTION_INFO].starts.items,
				   count * sizeof(uint64_t)});
	file->units[SECTION_INFO].starts.items = nullptr;
}

static void destroy_dwarf(void *data)
{
	struct dwarf *dwarf = data;
	if (dwarf->files.items[FILE_MAIN])
		save_unit_starts(dwarf, dwarf->files.items[FILE_MAIN]);
	records_close(dwarf->records);
	VEC_EACH(unit, &dwarf->unit_list)
		unit_destroy(*unit);
	VEC_FREE(&dwarf->unit_list);
	map_free(&dwarf->units);
	map_free(&dwarf->dies);
	map_free(&dwarf->traits);
	map_free(&dwarf->listed_units);
	for (size_t kind = 0; kind < FACT_KIND_COUNT; kind++)
		map_free(&dwarf->facts[kind]);
	map_free(&dwarf->places);
	map_free(&dwarf->instruction_places);
	source_files_forget(dwarf);
	name_answers_forget(dwarf);
	VEC_EACH(file, &dwarf->files)
		if (*file)
			destroy_file(*file);
	VEC_EACH(other, &dwarf->other_sections)
		lazy_close(other->section);
	VEC_FREE(&dwarf->files);
	VEC_FREE(&dwarf->other_sections);
	VEC_FREE(&dwarf->unit_spans);
	arena_free(&dwarf->arena);
	free(dwarf);
}

static struct address_range extent_of_code(const struct binary *elf)
{
	struct address_range code = {UINT64_MAX, 0};
	for (size_t i = 0; i < elf->section_count; i++) {
		const struct section *section = &elf->sections[i];
		if (section->flags & SHF_EXECINSTR) {
			code.start = MIN(code.start, section->address);
			code.end = MAX(code.end, section->address + section->size);
		}
	}
	return code;
}

struct dwarf *dwarf_of(struct binary *binary)
{
	if (binary->slots[SLOT_DWARF].data)
		return binary->slots[SLOT_DWARF].data;
	struct dwarf *dwarf = NEW(struct dwarf);
	dwarf->binary = binary;
	VEC_PUSH(&dwarf->files, nullptr);
	VEC_PUSH(&dwarf->files, nullptr);
	binary->slots[SLOT_DWARF].data = dwarf;
	binary->slots[SLOT_DWARF].destroy = destroy_dwarf;

	struct binary *elf = binary_debug_file(binary);
	if (!elf)
		return dwarf;
	struct dwarf_file *file = create_file(dwarf, elf, FILE_MAIN);
	dwarf->files.items[FILE_MAIN] = file;
	dwarf->code = extent_of_code(elf);
	const struct section *info = binary_section(elf, section_names[SECTION_INFO]);
	if (info && info->size >= MIN_SIZE_TO_CACHE)
		dwarf->records = records_open(binary, elf, "facts");
	load_unit_starts(dwarf, file);
	return dwarf;
}

bool dwarf_present(struct binary *binary)
{
	return binary && file_section(dwarf_file(dwarf_of(binary), FILE_MAIN), SECTION_INFO);
}

bool dwarf_is_live(struct dwarf *dwarf, uint64_t address)
{
	if (address < dwarf->code.start || address >= dwarf->code.end)
		return false;
	struct symbol symbol;
	return address != 0 ||
	       (symtab_at(dwarf->binary, 0, &symbol) && symbol.kind == SYMBOL_FUNCTION);
}

uint64_t dwarf_code_address(const struct dwarf *dwarf, uint64_t address)
{
	return dwarf->binary->arch->elf_machine == EM_ARM ? address & ~(uint64_t)1 : address;
}

struct bytes debug_section(struct binary *binary, const char *name)
{
	struct dwarf *dwarf = dwarf_of(binary);
	VEC_EACH(other, &dwarf->other_sections)
		if (strcmp(other->name, name) == 0)
			return lazy_read(other->section, 0, UINT64_MAX);
	struct dwarf_file *file = dwarf_file(dwarf, FILE_MAIN);
	struct lazy_section *section = file ? lazy_open(file->elf, name) : nullptr;
	if (!section && (!file || file->elf != binary))
		section = lazy_open(binary, name);
	VEC_PUSH(&dwarf->other_sections,
		 (struct named_section){arena_string(&dwarf->arena, name), section});
	return lazy_read(section, 0, UINT64_MAX);
}
