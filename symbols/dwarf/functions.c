#include "symbols/dwarf/functions.h"

#include "symbols/dwarf/unit.h"

struct search {
	bool in_c; /* where no type holds a function */
	VEC(uint32_t) offsets;
};

static bool note_entry(void *context, const struct raw_entry *entry, struct reader *reader)
{
	struct search *search = context;
	switch (entry->tag) {
	case DW_TAG_subprogram:
		struct raw_attributes attributes = reader_attributes(reader);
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
}
