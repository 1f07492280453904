/* What the files of symbols/dwarf share: the files that hold a binary's DWARF, and their units. */
#pragma once

#include "support/map.h"
#include "symbols/dwarf/die.h"
#include "symbols/dwarf/lazy.h"
#include "symbols/dwarf/libdwarf.h"
#include "symbols/dwarf/spans.h"
#include "symbols/facts.h"

enum section_id {
	SECTION_INFO,
	SECTION_TYPES, /* units lie in this section and the one before */
	SECTION_ABBREV,
	SECTION_STR,
	SECTION_LINE_STR,
	SECTION_STR_OFFSETS,
	SECTION_ADDR,
	SECTION_LINE,
	SECTION_RANGES,
	SECTION_RNGLISTS,
	SECTION_LOC,
	SECTION_LOCLISTS,
	SECTION_ARANGES,
	SECTION_CU_INDEX,
	SECTION_TU_INDEX,
	SECTION_COUNT,
};

enum file_number {
	FILE_MAIN,
	FILE_SHARED, /* made by dwz */
	FILE_FIRST_SPLIT,
};

struct dwarf_file {
	struct dwarf *dwarf;
	struct binary *elf;
	unsigned number;
	bool is_package;
	bool is_stale; /* a .dwo file from another build */
	struct lazy_section *sections[SECTION_COUNT];
	bool opened[SECTION_COUNT];
	struct {
		VEC(uint64_t) starts; /* of the first so many units, and of the next */
		bool complete;
	} units[SECTION_TYPES + 1];
	VEC(struct signature) signatures;
	bool signatures_listed;
	uint64_t abbreviations_scanned; /* in bytes */
};

struct signature {
	uint64_t value;
	struct unit *unit;
};

enum {
	OPEN_READERS = 32,
};

struct dwarf {
	struct binary *binary;
	struct arena arena;
	VEC(struct dwarf_file *) files; /* by number; the first two may be null */
	struct dwarf_file *package;
	bool sought_shared, sought_package, warned_of_split;
	bool incomplete; /* a file is missing, so answers must not be cached */
	struct records *records;
	size_t cached_starts;
	struct address_range code;
	struct map units, dies; /* by entry_key */
	struct map traits;      /* by the entry_key of a table of abbreviations */
	VEC(struct unit *) unit_list;
	struct unit *readers[OPEN_READERS]; /* the last units to have opened one, or a scanner */
	unsigned next_reader;
	VEC(struct named_section) other_sections;

	span_map unit_spans; /* to offsets of units */
	bool read_aranges, unit_spans_complete;
	struct map listed_units; /* in .debug_aranges, by offset */
	size_t searched_units;   /* for code that it omits */

	struct interned_file *source_files;
	struct map facts[FACT_KIND_COUNT];
	struct map places, instruction_places;
	struct name_answer *name_answers;
	struct records *name_records;
};

struct named_section {
	const char *name;
	struct lazy_section *section;
};

/* What a unit's abbreviations reveal before any of its entries is read. */
struct unit_traits {
	bool sound;
	bool borrows;        /* has abstract origins or specifications in other units */
	bool borrows_scopes; /* has types that take their names from other units */
	bool indexes_strings, points_to_strings, names_by_line_strings; /* for its entries' names */
	bool allows_location_lists;
	bool names_split; /* is a skeleton */
};

struct unit {
	struct dwarf_file *file;
	enum section_id section;
	uint64_t offset;
	uint32_t size, root_offset;
	uint8_t version, address_size, offset_size; /* the first two are 0 for a vendor's kind */
	bool holds_type;
	uint64_t abbrev_offset;
	uint64_t signature; /* of its type; or the ID that ties a skeleton to its split unit */
	uint32_t type_offset;
	uint64_t contribution[SECTION_COUNT]; /* where its parts start in a package */
	const struct unit_traits *traits;
	struct reader *reader;
	struct scanner *scanner;

	/* From its root, by unit_prepare. */
	bool prepared, has_lines, is_skeleton;
	unsigned language;
	const char *name, *directory, *producer;
	uint64_t base_address, line_offset;
	uint64_t str_offsets_base, addr_base, rnglists_base, loclists_base, split_ranges_base;

	struct unit *skeleton, *split;
	bool sought_split, sought_location_lists, has_location_lists;
	struct line_table *lines;
	span_map functions;
	enum {
		FUNCTIONS_NONE,
		FUNCTIONS_OUTER,
		FUNCTIONS_ALL
	} functions_listed;
	struct name_index *names;
};

struct die {
	struct unit *unit;
	uint32_t offset; /* in the unit */
	uint16_t tag;
	bool has_children : 1, read_attributes : 1, read_children : 1, sought_parent : 1;
	bool read_ranges : 1;
	uint32_t child_count;
	struct raw_attributes attributes;
	struct die *parent, *next, **children;
	struct address_ranges ranges;
	const char *qualified_name;
};

/* dwarf.c */

/* Never null, even for a binary without DWARF. */
struct dwarf *dwarf_of(struct binary *binary);
/* Null if there is no such file. */
struct dwarf_file *dwarf_file(struct dwarf *dwarf, unsigned number);
/* Takes over `elf`, a .dwo or .dwp file. */
struct dwarf_file *dwarf_add_split_file(struct dwarf *dwarf, struct binary *elf);
/* Accepts null. */
struct lazy_section *file_section(struct dwarf_file *file, enum section_id id);
/* Whether code can start there. Linkers move what they discard to 0, -1 or thereabouts. */
bool dwarf_is_live(struct dwarf *dwarf, uint64_t address);
/* Without the Thumb bit, which assemblers leave in. */
uint64_t dwarf_code_address(const struct dwarf *dwarf, uint64_t address);

/* unit.c. These give null for what is absent or damaged, and accept a null file. */

struct unit *unit_starting_at(struct dwarf_file *file, enum section_id section, uint64_t offset);
struct unit *unit_by_number(struct dwarf_file *file, enum section_id section, size_t number);
struct unit *unit_containing(struct dwarf_file *file, uint64_t offset);
struct unit *unit_of_type(struct dwarf_file *file, uint64_t signature);
void unit_destroy(struct unit *unit);
/* Reads the length that starts a unit or table, and so learns the size of its offsets. */
uint64_t read_initial_length(struct cursor *cursor, uint8_t *offset_size);
struct bytes unit_bytes(struct unit *unit);
const struct unit_traits *unit_traits(struct unit *unit);
/* Fills in what the unit's root says. Returns the unit. */
struct unit *unit_prepare(struct unit *unit);
/* For a loop over all units: shows how far it has come, and gives false after Ctrl-C. */
bool unit_report_progress(const struct unit *unit);
/* Lends the unit's reader, which others then cannot disturb. */
struct reader *unit_take_reader(struct unit *unit);
void unit_return_reader(struct unit *unit, struct reader *reader);
void unit_walk(struct unit *unit, uint32_t offset, entry_visitor *visit, void *context);

/* split.c */

/* The unit that holds the entries: for a skeleton, its split unit if that can be found. */
struct unit *unit_contents(struct unit *unit);
/* Finds where a package holds the other parts of a unit whose header has been read. */
void package_locate_parts(struct unit *unit);

typedef bool unit_visitor(void *context, struct unit *unit);
/* Visits every unit that holds entries, with progress; false if stopped or after Ctrl-C. */
bool dwarf_each_unit(struct dwarf *dwarf, unit_visitor *visit, void *context);

/* The unit in the linked file that stands for this one. */
static inline struct unit *unit_linked(struct unit *unit)
{
	return unit->skeleton ? unit->skeleton : unit;
}

/* die.c */

struct die *die_at(struct unit *unit, uint64_t offset);
struct raw_attributes die_raw_attributes(struct die *die);
/* The same offset as die_ref_of gives. */
uint64_t entry_key(const struct dwarf_file *file, enum section_id section, uint64_t offset);

static inline uint64_t unit_entry_key(const struct unit *unit, uint64_t offset)
{
	return entry_key(unit->file, unit->section, unit->offset + offset);
}

static inline struct die_ref unit_entry_ref(const struct unit *unit, uint32_t offset)
{
	return (struct die_ref){unit->file->dwarf, unit_entry_key(unit, offset), offset};
}

static inline struct die *unit_root(struct unit *unit)
{
	return unit ? die_at(unit, unit->root_offset) : nullptr;
}

/* attribute.c. These accept a null attribute. */

const char *raw_string(struct unit *unit, const struct raw_attribute *raw);
bool raw_address(struct unit *unit, const struct raw_attribute *raw, uint64_t *address);
/* The entry_key of what a reference names, without reading it; 0 if that cannot be told. */
uint64_t raw_target_key(struct unit *unit, const struct raw_attribute *raw);
/* The abstract origin or specification that these name; `owner` is any entry of their unit. */
struct die *raw_origin(struct die *owner, struct raw_attributes attributes);
bool unit_indexed_address(struct unit *unit, uint64_t index, uint64_t *address);

#define ANONYMOUS_NAMESPACE "(anonymous namespace)"
/* What an entry adds to the qualified names of its children; null if nothing. */
const char *qualifier_of(unsigned tag, const char *name, bool is_enum_class);

/* lists.c */

typedef void range_visitor(void *context, struct address_range range);
/* Visits the live code of an entry that has these attributes. */
void unit_each_range(struct unit *unit, struct raw_attributes attributes, range_visitor *visit,
		     void *context);

/* scopes.c */

/* The linked unit whose code covers `address`. */
struct unit *unit_at_address(struct dwarf *dwarf, uint64_t address);

/* Each of these frees what its file has attached to the DWARF. */

void source_files_forget(struct dwarf *dwarf);
void name_answers_forget(struct dwarf *dwarf);
