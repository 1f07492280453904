/*
 * Range lists and location lists. libdwarf would load the tables of every unit to read one list,
 * and release 20210528 cannot read those of split units.
 */
#include "symbols/dwarf/unit.h"
#include "symbols/symtab.h"

enum {
	MAX_ENTRY_HEAD = 48,
	LLE_GNU_VIEW_PAIR = 9,
};

struct list {
	struct unit *unit;
	struct lazy_section *section;
	uint64_t offset, base;
	bool of_locations;
	bool discarded; /* the base lies in code that the linker dropped */
};

enum step {
	STEP_END,
	STEP_NOTHING,
	STEP_RANGE,
	STEP_DEFAULT,
};

static struct list open_list(struct unit *unit, const struct raw_attribute *raw, bool of_locations)
{
	struct unit *linked = unit_prepare(unit_linked(unit_prepare(unit)));
	struct list list = {
		.unit = unit, .base = linked->base_address, .of_locations = of_locations};
	if (unit->version < 5 && !of_locations) {
		list.section = file_section(linked->file, SECTION_RANGES);
		list.offset = raw->number + (unit->skeleton ? linked->split_ranges_base : 0);
		return list;
	}
	enum section_id id = unit->version < 5 ? SECTION_LOC
			     : of_locations    ? SECTION_LOCLISTS
					       : SECTION_RNGLISTS;
	list.section = file_section(unit->file, id);
	list.offset = unit->contribution[id] + raw->number;
	if (raw->form == DW_FORM_loclistx || raw->form == DW_FORM_rnglistx) {
		uint64_t table = of_locations ? unit->loclists_base : unit->rnglists_base;
		if (!lazy_uint(list.section, table + raw->number * unit->offset_size,
			       unit->offset_size, &list.offset))
			list.section = nullptr;
		list.offset += table;
	}
	return list;
}

static enum step set_base(struct list *list, uint64_t base)
{
	list->base = base;
	/* Before DWARF 5, a base of 0 is how compilers go back to absolute addresses. */
	list->discarded =
		(base || list->unit->version >= 5) && !dwarf_is_live(list->unit->file->dwarf, base);
	return STEP_NOTHING;
}

static enum step from_base(const struct list *list, struct address_range *range)
{
	range->end = list->discarded ? 0 : list->base + range->end;
	range->start += list->base;
	return STEP_RANGE;
}

static enum step read_pair(struct list *list, struct cursor *cursor, struct address_range *range)
{
	size_t size = list->unit->address_size;
	range->start = cursor_uint(cursor, size);
	range->end = cursor_uint(cursor, size);
	if (!range->start && !range->end)
		return STEP_END;
	if (range->start == (size == 8 ? UINT64_MAX : UINT32_MAX))
		return set_base(list, range->end);
	return from_base(list, range);
}

static uint64_t read_indexed(struct list *list, struct cursor *cursor)
{
	uint64_t address = 0;
	if (!unit_indexed_address(list->unit, cursor_uleb(cursor), &address))
		cursor_fail(cursor);
	return address;
}

static enum step read_tagged(struct list *list, struct cursor *cursor, struct address_range *range)
{
	size_t size = list->unit->address_size;
	unsigned kind = cursor_u8(cursor);
	/* The two kinds of list are numbered alike, but that ranges have no default. */
	if (!list->of_locations && kind >= DW_LLE_default_location)
		kind++;
	switch (kind) {
	case DW_LLE_base_addressx:
		return set_base(list, read_indexed(list, cursor));
	case DW_LLE_base_address:
		return set_base(list, cursor_uint(cursor, size));
	case DW_LLE_startx_endx:
		range->start = read_indexed(list, cursor);
		range->end = read_indexed(list, cursor);
		return STEP_RANGE;
	case DW_LLE_startx_length:
		range->start = read_indexed(list, cursor);
		range->end = range->start +
			     (list->unit->version < 5 ? cursor_u32(cursor) : cursor_uleb(cursor));
		return STEP_RANGE;
	case DW_LLE_offset_pair:
		range->start = cursor_uleb(cursor);
		range->end = cursor_uleb(cursor);
		return from_base(list, range);
	case DW_LLE_default_location:
		return STEP_DEFAULT;
	case DW_LLE_start_end:
		range->start = cursor_uint(cursor, size);
		range->end = cursor_uint(cursor, size);
		return STEP_RANGE;
	case DW_LLE_start_length:
		range->start = cursor_uint(cursor, size);
		range->end = range->start + cursor_uleb(cursor);
		return STEP_RANGE;
	case LLE_GNU_VIEW_PAIR:
		cursor_uleb(cursor);
		cursor_uleb(cursor);
		return STEP_NOTHING;
	default:
		return STEP_END;
	}
}

static enum step list_next(struct list *list, struct address_range *range, struct bytes *expression)
{
	const struct unit *unit = list->unit;
	struct cursor cursor = lazy_cursor(list->section, list->offset, MAX_ENTRY_HEAD);
	bool tagged = unit->version >= 5 || (list->of_locations && unit->skeleton);
	enum step step =
		tagged ? read_tagged(list, &cursor, range) : read_pair(list, &cursor, range);
	uint64_t size = 0;
	if (list->of_locations && step >= STEP_RANGE)
		size = unit->version >= 5 ? cursor_uleb(&cursor) : cursor_u16(&cursor);
	list->offset += cursor_offset(&cursor);
	*expression = lazy_read(list->section, list->offset, size);
	list->offset += size;
	return cursor.failed || expression->size != size ? STEP_END : step;
}

static void visit_if_live(struct unit *unit, struct address_range range, range_visitor *visit,
			  void *context)
{
	struct dwarf *dwarf = unit->file->dwarf;
	range.start = dwarf_code_address(dwarf, range.start);
	range.end = dwarf_code_address(dwarf, range.end);
	if (range.start < range.end && dwarf_is_live(dwarf, range.start))
		visit(context, range);
}

void unit_each_range(struct unit *unit, struct raw_attributes attributes, range_visitor *visit,
		     void *context)
{
	const struct raw_attribute *ranges = raw_find(attributes, DW_AT_ranges);
	const struct raw_attribute *high = raw_find(attributes, DW_AT_high_pc);
	struct address_range range = {};
	if (ranges) {
		struct list list = open_list(unit, ranges, false);
		struct bytes none;
		for (enum step step; (step = list_next(&list, &range, &none));)
			if (step == STEP_RANGE)
				visit_if_live(unit, range, visit, context);
	} else if (high && raw_address(unit, raw_find(attributes, DW_AT_low_pc), &range.start)) {
		if (!raw_address(unit, high, &range.end))
			range.end = range.start + high->number;
		visit_if_live(unit, range, visit, context);
	}
}

typedef VEC(struct address_range) range_list;

static void collect_range(void *list, struct address_range range)
{
	VEC_PUSH((range_list *)list, range);
}

struct address_ranges die_ranges(struct die *die)
{
	if (die && die->unit->skeleton && die->offset == die->unit->root_offset)
		die = unit_root(die->unit->skeleton);
	if (!die)
		return (struct address_ranges){};
	if (!die->read_ranges) {
		die->read_ranges = true;
		AUTO_VEC range_list list = {};
		unit_each_range(die->unit, die_raw_attributes(die), collect_range, &list);
		die->ranges.count = list.count;
		if (list.count)
			die->ranges.items = arena_copy(&die->unit->file->dwarf->arena, list.items,
						       list.count * sizeof(*list.items));
	}
	return die->ranges;
}

bool die_covers(struct die *die, uint64_t address)
{
	struct address_ranges ranges = die_ranges(die);
	for (size_t i = 0; i < ranges.count; i++)
		if (address >= ranges.items[i].start && address < ranges.items[i].end)
			return true;
	return false;
}

bool die_entry_address(struct die *die, uint64_t *address)
{
	struct address_ranges ranges = die_ranges(die);
	if (!ranges.count)
		return false;
	*address = ranges.items[0].start;
	/* GCC's entry may lie in an empty range, where a stop would not be inside the copy. */
	struct attribute entry;
	if (die_own_attribute(die, DW_AT_entry_pc, &entry)) {
		uint64_t stated = entry.number + (entry.kind == ATTRIBUTE_ADDRESS ? 0 : *address);
		if (die_covers(die, stated))
			*address = dwarf_code_address(die->unit->file->dwarf, stated);
	}
	return true;
}

/* A variable that the linker dropped is left at 0 or -1, where something else may lie. */
static bool names_discarded_data(struct die *die, struct bytes expression)
{
	struct cursor cursor = cursor_over(expression);
	unsigned operation = cursor_u8(&cursor);
	uint64_t address = 1;
	if (operation == DW_OP_addr)
		address = cursor_uint(&cursor, die->unit->address_size);
	else if (operation == DW_OP_addrx || operation == DW_OP_GNU_addr_index)
		unit_indexed_address(die->unit, cursor_uleb(&cursor), &address);
	if (cursor_left(&cursor) || (address && address != arch_word_mask(die_binary(die)->arch)))
		return false;
	struct symbol symbol;
	const char *name = die_linkage_name(die) ? die_linkage_name(die) : die_name(die);
	return !name || !symtab_at(die_binary(die), address, &symbol) ||
	       strcmp(symbol.name, name) != 0;
}

bool die_location(struct die *die, unsigned name, uint64_t address, struct bytes *expression,
		  struct die **owner)
{
	struct attribute value;
	if (!die_attribute(die, name, &value))
		return false;
	if (owner)
		*owner = value.owner;
	if (value.kind == ATTRIBUTE_BLOCK) {
		*expression = value.block;
		return !names_discarded_data(value.owner, value.block);
	}
	struct unit *unit = value.owner->unit;
	if (value.kind != ATTRIBUTE_OFFSET && (unit->version >= 4 || value.size < 4))
		return false;

	struct list list = open_list(unit, raw_find(value.owner->attributes, name), true);
	struct address_range range;
	struct bytes candidate;
	bool has_default = false;
	for (enum step step; (step = list_next(&list, &range, &candidate));) {
		bool covers = step == STEP_RANGE && address >= range.start && address < range.end &&
			      dwarf_is_live(unit->file->dwarf, range.start);
		if (covers || step == STEP_DEFAULT)
			*expression = candidate;
		if (covers)
			return true;
		has_default |= step == STEP_DEFAULT;
	}
	return has_default;
}
