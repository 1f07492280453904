#include "symbols/dwarf/name_index.h"

struct builder {
	struct unit *unit;
	bool deep, is_c;
	VEC(struct name_entry) entries;
	/* What the ancestors at each depth make of their children. */
	struct {
		uint32_t context;
		bool in_function, displaced;
	} levels[MAX_ENTRY_DEPTH + 1];
};

static bool is_aggregate(unsigned tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

static bool is_worth_reading(const struct builder *builder, unsigned tag, bool in_function)
{
	if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
		return true;
	if (in_function)
		return false;
	/* Before DWARF 5, a static member is declared as a member. */
	return is_aggregate(tag) || (tag == DW_TAG_member && !builder->is_c) ||
	       tag == DW_TAG_variable || tag == DW_TAG_typedef || tag == DW_TAG_base_type ||
	       tag == DW_TAG_unspecified_type || tag == DW_TAG_enumerator ||
	       tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_imported_unit;
}

static unsigned kind_of(const struct name_entry *entry, struct raw_attributes attributes)
{
	bool declared = raw_find(attributes, DW_AT_declaration);
	bool has_code = raw_find(attributes, DW_AT_low_pc) || raw_find(attributes, DW_AT_ranges);
	switch (entry->tag) {
	case DW_TAG_subprogram:
		return has_code ? NAME_FUNCTION : declared ? NAME_DECLARATION : 0;
	case DW_TAG_inlined_subroutine:
		return has_code ? NAME_INLINED : 0;
	case DW_TAG_member:
		return !declared ? 0 : entry->has_value ? NAME_VARIABLE : NAME_DECLARATION;
	case DW_TAG_variable:
		return declared && !entry->has_value ? NAME_DECLARATION : NAME_VARIABLE;
	case DW_TAG_enumerator:
		return NAME_ENUMERATOR;
	case DW_TAG_namespace:
	case DW_TAG_module:
		return NAME_NAMESPACE;
	case DW_TAG_imported_unit:
		return 0;
	default:
		if (!is_aggregate(entry->tag))
			return NAME_TYPE;
		return declared || raw_find(attributes, DW_AT_signature) ? 0 : NAME_TAG;
	}
}

static void add_entry(struct builder *builder, const struct raw_entry *raw,
		      struct raw_attributes attributes)
{
	struct unit *unit = builder->unit;
	const struct raw_attribute *abstract = raw_find(attributes, DW_AT_abstract_origin);
	struct name_entry entry = {
		.name = raw_string(unit, raw_find(attributes, DW_AT_name)),
		.origin = raw_target_key(
			unit, abstract ? abstract : raw_find(attributes, DW_AT_specification)),
		.offset = raw->offset,
		.context = builder->levels[raw->depth].context,
		.tag = raw->tag,
		.has_value = raw_find(attributes, DW_AT_location) ||
			     raw_find(attributes, DW_AT_const_value),
		.is_instance = abstract,
	};
	entry.kind = kind_of(&entry, attributes);
	entry.is_displaced = entry.origin || builder->levels[raw->depth].displaced;
	if (!entry.name && raw->has_children && raw_find(attributes, DW_AT_signature))
		entry.name = die_name(die_at(unit, raw->offset));
	const char *qualifier = builder->is_c
					? nullptr
					: qualifier_of(raw->tag, entry.name,
						       raw_find(attributes, DW_AT_enum_class));
	if (qualifier)
		entry.name = qualifier;
	if (raw->tag == DW_TAG_imported_unit ||
	    ((entry.name || entry.origin) && (entry.kind || raw->tag != DW_TAG_member)))
		VEC_PUSH(&builder->entries, entry);
	builder->levels[raw->depth + 1].displaced = entry.is_displaced;
	if (qualifier)
		builder->levels[raw->depth + 1].context = builder->entries.count;
}

static bool visit_entry(void *context, const struct raw_entry *raw, struct scanner *scanner)
{
	struct builder *builder = context;
	__auto_type below = &builder->levels[raw->depth + 1];
	*below = builder->levels[raw->depth];
	if (is_worth_reading(builder, raw->tag, below->in_function))
		add_entry(builder, raw, scanner_attributes(scanner));
	if (raw->tag == DW_TAG_subprogram) {
		below->in_function = true;
		below->context = 0;
	}
	if (is_aggregate(raw->tag) || raw->tag == DW_TAG_namespace || raw->tag == DW_TAG_module)
		return true;
	return builder->deep &&
	       (raw->tag == DW_TAG_subprogram || raw->tag == DW_TAG_inlined_subroutine ||
		raw->tag == DW_TAG_lexical_block || raw->tag == DW_TAG_try_block ||
		raw->tag == DW_TAG_catch_block);
}

const struct name_index *name_index_of(struct unit *unit, bool deep)
{
	if (unit->names && (unit->names->deep || !deep))
		return unit->names;
	struct builder builder = {
		.unit = unit, .deep = deep, .is_c = language_is_c(unit_prepare(unit)->language)};
	unit_walk(unit, unit->root_offset, visit_entry, &builder);
	size_t size = builder.entries.count * sizeof(struct name_entry);
	unit->names = alloc_resize(unit->names, sizeof(struct name_index) + size, 1);
	unit->names->deep = deep;
	unit->names->count = builder.entries.count;
	if (size)
		memcpy(unit->names->entries, builder.entries.items, size);
	VEC_FREE(&builder.entries);
	return unit->names;
}

void name_entry_qualify(struct unit *unit, const struct name_entry *entry, struct text *name)
{
	const char *own = entry->name;
	if (entry->is_displaced) {
		own = die_qualified_name(die_at(unit, entry->offset));
	} else if (entry->context) {
		name_entry_qualify(unit, &unit->names->entries[entry->context - 1], name);
		text_add(name, "::");
	}
	text_add(name, own ? own : "");
}
