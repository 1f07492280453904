/*
 * Debugging information entries. Addresses are the file's own. An entry is loaded once, so entries
 * compare by pointer, and all that is returned lives as long as the binary does. Every function
 * accepts a null entry; absent or damaged data gives null, false or nothing.
 */
#pragma once

#include "symbols/binary.h"
#include "symbols/dwarf/constants.h"

/* The DWARF of one binary. */
struct dwarf;
struct die;

/* Names an entry without loading it. A zeroed one names none. */
struct die_ref {
	struct dwarf *dwarf;
	uint64_t offset; /* opaque, and unique within `dwarf` */
	uint32_t offset_in_unit;
};

struct die *die_load(struct die_ref ref);
struct die_ref die_ref_of(const struct die *die);
/* The binary that it describes; not the separate debug file. */
struct binary *die_binary(const struct die *die);
/* DW_TAG_; 0 for null. */
unsigned die_tag(const struct die *die);

/* The tree as it is stored. A unit's root has no parent. */
struct die *die_parent(struct die *die);
struct die *die_child(struct die *die);
struct die *die_sibling(struct die *die);

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DIE_EACH(child, parent) \
	for (struct die *child = die_child(parent); child; child = die_sibling(child))

enum attribute_kind {
	ATTRIBUTE_UNSIGNED, /* `number`; `size` is the form's width, as its sign depends on use */
	ATTRIBUTE_SIGNED,   /* `number`, sign-extended */
	ATTRIBUTE_FLAG,     /* `number` */
	ATTRIBUTE_ADDRESS,  /* `number` */
	ATTRIBUTE_STRING,   /* `string` */
	ATTRIBUTE_BLOCK,    /* `block`: an expression, or a constant's bytes (DW_FORM_data16 too) */
	ATTRIBUTE_REFERENCE, /* `die`, in any unit, type unit or dwz file; never null */
	ATTRIBUTE_OFFSET,    /* into another section: see die_location and die_ranges */
};

struct attribute {
	enum attribute_kind kind;
	unsigned form; /* DW_FORM_ */
	unsigned size; /* 1, 2, 4 or 8 for DW_FORM_dataN; otherwise 0 */
	uint64_t number;
	const char *string;
	struct bytes block;
	struct die *die;
	struct die *owner; /* the entry that holds the attribute */
};

/* A DW_AT_ attribute of this very entry. */
bool die_own_attribute(struct die *die, unsigned name, struct attribute *attribute);
/*
 * The same, else that of its abstract origin or specification, and so on. DW_AT_declaration is
 * never inherited. The functions below all look this way.
 */
bool die_attribute(struct die *die, unsigned name, struct attribute *attribute);
bool die_has(struct die *die, unsigned name);
bool die_flag(struct die *die, unsigned name);
/* A constant of either sign, or an address. */
bool die_number(struct die *die, unsigned name, uint64_t *value);
const char *die_string(struct die *die, unsigned name);
/* A stub for a type that lies in a type unit is followed to the type itself. */
struct die *die_reference(struct die *die, unsigned name);

/* The next entry along that chain: its abstract origin, else its specification. */
struct die *die_origin(struct die *die);
/* The namespace, type, function or unit root in which it was declared. */
struct die *die_context(struct die *die);
const char *die_name(struct die *die);
const char *die_linkage_name(struct die *die);
/* As in "ns::(anonymous namespace)::Class<int>::name", without parameters. */
const char *die_qualified_name(struct die *die);

struct source_file {
	const char *name; /* as GDB shows it */
	const char *path; /* the same, joined to the compilation directory */
};

/* The file that DW_AT_decl_file or DW_AT_call_file names. */
const struct source_file *die_file(struct die *die, unsigned name);

struct unit_facts {
	unsigned version, address_size, offset_size;
	unsigned language;    /* DW_LANG_; 0 where a unit shared by dwz does not say */
	const char *producer; /* "" if it does not say */
};

/* Of the unit that holds the entry. Under LTO, ask about the end of the die_origin chain. */
struct unit_facts die_unit_facts(struct die *die);
struct die *die_unit_root(struct die *die);
bool language_is_cplusplus(unsigned language);
bool language_is_c(unsigned language);

struct address_range {
	uint64_t start, end;
};

struct address_ranges {
	const struct address_range *items;
	size_t count;
};

/* The code of this very entry, in the order stored, without empty or discarded ranges. */
struct address_ranges die_ranges(struct die *die);
bool die_covers(struct die *die, uint64_t address);
/* Where a function or an inlined copy is entered. */
bool die_entry_address(struct die *die, uint64_t *address);

/*
 * The expression that DW_AT_location, DW_AT_frame_base or the like gives at `address`, whether
 * single or from a list; false if there is none there. `owner`, which may be null, gets the entry
 * to pass to the three functions below.
 */
bool die_location(struct die *die, unsigned name, uint64_t address, struct bytes *expression,
		  struct die **owner);
/* An entry of .debug_addr, for DW_OP_addrx and DW_OP_constx. */
bool die_indexed_address(struct die *owner, uint64_t index, uint64_t *address);
/* By an offset in the owner's unit, for DW_OP_call4, DW_OP_convert, DW_OP_GNU_parameter_ref. */
struct die *die_in_unit(struct die *owner, uint64_t offset);
/* By an offset in the owner's section, for DW_OP_call_ref and DW_OP_implicit_pointer. */
struct die *die_in_section(struct die *owner, uint64_t offset);

bool dwarf_present(struct binary *binary);
/* The root of the next unit that is not a type unit; given null, of the first. */
struct die *dwarf_next_unit(struct binary *binary, struct die *previous);
/* The root of the unit whose code covers `address`. */
struct die *dwarf_unit_at(struct binary *binary, uint64_t address);
/* The subprogram that covers `address`; never an inlined copy. */
struct die *dwarf_function_at(struct binary *binary, uint64_t address);
/*
 * The innermost lexical block, inlined copy or subprogram that covers `address`. die_parent leads
 * through the other scopes to the subprogram.
 */
struct die *dwarf_scope_at(struct binary *binary, uint64_t address);
