/* The DWARF sections of one file: line programs, aranges, lists, and entries through libdwarf. */
#include <elf.h>

#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/names.h"
#include "symbols/place.h"
#include "tests/fuzz/tables.h"

enum {
	CODE_SIZE = 1024,
	MAX_ENTRIES = 400,
};

/* In the order of seeds/lines.py. */
static const char *const names[] = {
	".debug_line",    ".debug_info",        ".debug_abbrev",   ".debug_str", ".debug_line_str",
	".debug_aranges", ".debug_ranges",      ".debug_rnglists", ".debug_loc", ".debug_loclists",
	".debug_addr",    ".debug_str_offsets", ".debug_types",
};

static void explore(struct die *die, unsigned *budget)
{
	struct bytes expression;
	struct address_ranges ranges = die_ranges(die_parent(die));
	die_qualified_name(die);
	die_name(die_reference(die, DW_AT_type));
	die_file(die, DW_AT_decl_file);
	die_location(die, DW_AT_location, ranges.count ? ranges.items[0].start : 0, &expression,
		     nullptr);
	lines_after_prologue(die);
	for (die = die_child(die); die && *budget; die = die_sibling(die)) {
		--*budget;
		explore(die, budget);
	}
}

static bool ignore_name(void *context [[maybe_unused]], const char *name [[maybe_unused]],
			enum name_kind kind [[maybe_unused]], struct die_ref die [[maybe_unused]])
{
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t code[CODE_SIZE];
	struct cursor input = cursor_over((struct bytes){data, size});
	const struct arch *arch = fuzz_arch(&input);
	struct fuzz_section sections[COUNT_OF(names) + 1] = {
		{".text", SHT_PROGBITS, 0, {code, sizeof(code)}}};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		sections[i + 1] =
			(struct fuzz_section){names[i], SHT_PROGBITS, 0, take_section(&input)};
	struct binary *binary;
	if (!succeeded(binary_open(fuzz_elf(arch, sections, COUNT_OF(sections)), nullptr, &binary)))
		return 0;
	for (uint64_t offset = 0; offset < 2 * CODE_SIZE; offset += 29)
		binary_places(binary, FUZZ_BASE + offset);
	AUTO_VEC line_rows rows = {};
	lines_of_source(binary, "dwarf_shared.h", 3, true, &rows);
	names_find(binary, "twice", NAME_FUNCTION | NAME_INLINED, MATCH_SUFFIX);
	names_find_one(binary, "outer::Shape::made", NAME_VARIABLE,
		       dwarf_next_unit(binary, nullptr));
	names_each(binary, ~0U, ignore_name, nullptr);
	unsigned budget = MAX_ENTRIES;
	for (struct die *root = nullptr; (root = dwarf_next_unit(binary, root));)
		explore(root, &budget);
	binary_destroy(binary);
	return 0;
}
