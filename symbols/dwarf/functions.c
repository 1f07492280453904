#include "symbols/dwarf/functions.h"

#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/unit.h"

struct search {
	bool in_c; /* where no type holds a function */
	VEC(uint32_t) offsets;
};

static bool note_entry(void *context, const struct raw_entry *entry, struct scanner *scanner)
{
	struct search *search = context;
	switch (entry->tag) {
	case DW_TAG_subprogram:
		struct raw_attributes attributes = scanner_attributes(scanner);
		if (raw_find(attributes, DW_AT_low_pc) || raw_find(attributes, DW_AT_ranges))
			VEC_PUSH(&search->offsets, entry->offset);
		return true;
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_lexical_block:
		return true;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return !search->in_c;
	default:
		return false;
	}
}

void unit_each_function(struct die *root, function_visitor *visit, void *context)
{
	struct search search = {.in_c = language_is_c(die_unit_facts(root).language)};
	unit_walk(root->unit, root->offset, note_entry, &search);
	VEC_EACH(offset, &search.offsets)
		visit(context, die_at(root->unit, *offset));
	VEC_FREE(&search.offsets);
	/* The next unit can use their memory. */
	line_table_forget_rows(unit_linked(root->unit)->lines);
}

struct copy_search {
	struct die *function;
	struct inlined_copies *found;
	uint16_t holders[MAX_ENTRY_DEPTH + 1]; /* how many copies hold an entry, by its depth */
};

static void add_range(void *context, struct address_range range)
{
	struct inlined_copies *found = context;
	VEC_PUSH(&found->ranges, range);
}

static bool note_copy(void *context, const struct raw_entry *entry, struct scanner *scanner)
{
	struct copy_search *search = context;
	bool is_copy = entry->tag == DW_TAG_inlined_subroutine;
	search->holders[entry->depth + 1] = search->holders[entry->depth] + is_copy;
	if (!is_copy)
		return entry->tag == DW_TAG_lexical_block;
	struct unit *unit = search->function->unit;
	struct raw_attributes attributes = scanner_attributes(scanner);
	struct inlined_copy copy = {.depth = search->holders[entry->depth],
				    .first_range = search->found->ranges.count};
	unit_each_range(unit, attributes, add_range, search->found);
	copy.end_range = search->found->ranges.count;
	if (copy.first_range == copy.end_range)
		return false;
	const struct raw_attribute *file = raw_find(attributes, DW_AT_call_file);
	const struct raw_attribute *line = raw_find(attributes, DW_AT_call_line);
	copy.origin = raw_origin(search->function, attributes);
	copy.call_line = line ? line->number : 0;
	if (file)
		copy.call_file = line_table_file(line_table_of(unit_linked(unit)), file->number);
	VEC_PUSH(&search->found->copies, copy);
	return true;
}

void function_list_inlined(struct die *function, struct inlined_copies *found)
{
	found->copies.count = found->ranges.count = 0;
	if (function)
		unit_walk(function->unit, function->offset, note_copy,
			  &(struct copy_search){.function = function, .found = found});
}

void inlined_copies_free(struct inlined_copies *found)
{
	VEC_FREE(&found->copies);
	VEC_FREE(&found->ranges);
}
