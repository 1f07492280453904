/* Loading entries, and the tree that they form. */
#include "symbols/dwarf/unit.h"

/* An entry's key holds its file's number, then its section, then its offset there. */
enum {
	SECTION_SHIFT = 40,
	FILE_SHIFT = 41,
};

uint64_t entry_key(const struct dwarf_file *file, enum section_id section, uint64_t offset)
{
	return (uint64_t)file->number << FILE_SHIFT | (uint64_t)section << SECTION_SHIFT | offset;
}

struct die_ref die_ref_of(const struct die *die)
{
	return die ? unit_entry_ref(die->unit, die->offset) : (struct die_ref){};
}

struct die *die_load(struct die_ref ref)
{
	if (!ref.dwarf)
		return nullptr;
	uint64_t offset = ref.offset & (((uint64_t)1 << SECTION_SHIFT) - 1);
	return die_at(unit_starting_at(dwarf_file(ref.dwarf, ref.offset >> FILE_SHIFT),
				       ref.offset >> SECTION_SHIFT & 1,
				       offset - ref.offset_in_unit),
		      ref.offset_in_unit);
}

static struct die *find_loaded(struct unit *unit, uint32_t offset)
{
	return map_find(&unit->file->dwarf->dies, unit_entry_key(unit, offset));
}

static struct die *add_die(struct unit *unit, const struct raw_entry *entry)
{
	struct die *die = find_loaded(unit, entry->offset);
	if (die)
		return die;
	die = map_add(&unit->file->dwarf->dies, unit_entry_key(unit, entry->offset), sizeof(*die));
	die->unit = unit;
	die->offset = entry->offset;
	die->tag = entry->tag;
	die->has_children = entry->has_children;
	return die;
}

static struct die *read_die(struct unit *unit, uint32_t offset)
{
	struct reader *reader = unit_take_reader(unit);
	struct raw_entry entry;
	struct raw_attributes attributes;
	struct die *die = nullptr;
	if (reader_entry(reader, offset, &entry, &attributes)) {
		die = add_die(unit, &entry);
		die->read_attributes = true;
		die->attributes.count = attributes.count;
		if (attributes.count)
			die->attributes.items =
				arena_copy(&unit->file->dwarf->arena, attributes.items,
					   attributes.count * sizeof(*attributes.items));
	}
	unit_return_reader(unit, reader);
	return die;
}

struct die *die_at(struct unit *unit, uint64_t offset)
{
	if (!unit || offset < unit->root_offset || offset >= unit->size)
		return nullptr;
	struct die *die = find_loaded(unit, offset);
	return die ? die : read_die(unit, offset);
}

struct raw_attributes die_raw_attributes(struct die *die)
{
	if (!die)
		return (struct raw_attributes){};
	if (!die->read_attributes)
		read_die(die->unit, die->offset);
	return die->attributes;
}

struct die *die_in_unit(struct die *owner, uint64_t offset)
{
	return owner ? die_at(owner->unit, offset) : nullptr;
}

struct die *die_in_section(struct die *owner, uint64_t offset)
{
	if (!owner)
		return nullptr;
	struct unit *unit = owner->unit;
	offset += unit->contribution[SECTION_INFO];
	if (unit->section != SECTION_INFO || offset - unit->offset >= unit->size)
		unit = unit_containing(unit->file, offset);
	return unit ? die_at(unit, offset - unit->offset) : nullptr;
}

struct binary *die_binary(const struct die *die)
{
	return die ? die->unit->file->dwarf->binary : nullptr;
}

unsigned die_tag(const struct die *die)
{
	return die ? die->tag : 0;
}

struct family {
	struct die *parent;
	VEC(struct die *) children;
};

static bool adopt(void *context, const struct raw_entry *entry,
		  struct scanner *scanner [[maybe_unused]])
{
	struct family *family = context;
	struct die *child = add_die(family->parent->unit, entry);
	if (child->parent) /* only in a damaged tree */
		return false;
	child->parent = family->parent;
	if (family->children.count)
		family->children.items[family->children.count - 1]->next = child;
	VEC_PUSH(&family->children, child);
	return false;
}

struct die *die_child(struct die *die)
{
	if (!die || !die->has_children)
		return nullptr;
	if (!die->read_children) {
		die->read_children = true;
		struct family family = {die, {0}};
		unit_walk(die->unit, die->offset, adopt, &family);
		die->child_count = family.children.count;
		if (die->child_count)
			die->children =
				arena_copy(&die->unit->file->dwarf->arena, family.children.items,
					   die->child_count * sizeof(struct die *));
		VEC_FREE(&family.children);
	}
	return die->child_count ? die->children[0] : nullptr;
}

/* The last child that starts at or before `offset`. */
static struct die *child_holding(struct die *die, uint32_t offset)
{
	size_t low = 0, high = die_child(die) ? die->child_count : 0;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (die->children[middle]->offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? die->children[low - 1] : nullptr;
}

struct die *die_parent(struct die *die)
{
	if (!die)
		return nullptr;
	if (!die->parent && !die->sought_parent) {
		die->sought_parent = true;
		struct die *at = unit_root(die->unit);
		for (unsigned depth = 0; at && at != die && depth < MAX_ENTRY_DEPTH; depth++)
			at = child_holding(at, die->offset);
	}
	return die->parent;
}

struct die *die_sibling(struct die *die)
{
	return die_parent(die) ? die->next : nullptr;
}

struct die *die_unit_root(struct die *die)
{
	return die ? unit_root(die->unit) : nullptr;
}

struct unit_facts die_unit_facts(struct die *die)
{
	if (!die)
		return (struct unit_facts){.producer = ""};
	const struct unit *unit = unit_prepare(die->unit);
	return (struct unit_facts){unit->version, unit->address_size, unit->offset_size,
				   unit->language, unit->producer ? unit->producer : ""};
}

bool language_is_cplusplus(unsigned language)
{
	enum {
		CPLUSPLUS_17 = 0x2a,
		CPLUSPLUS_20 = 0x2b,
		CPLUSPLUS_23 = 0x3a
	};
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == CPLUSPLUS_17 || language == CPLUSPLUS_20 || language == CPLUSPLUS_23;
}

bool language_is_c(unsigned language)
{
	enum {
		C_17 = 0x2c,
		C_23 = 0x3e
	};
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == C_17 || language == C_23;
}
