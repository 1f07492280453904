/* The values of attributes, and the names that are built from them. */
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/unit.h"

enum {
	MAX_ORIGINS = 16,
	MAX_NAME_DEPTH = 64,
};

/* Where a string that is not stored in place lies; false for other forms. */
static bool locate_string(struct unit *unit, const struct raw_attribute *raw,
			  struct lazy_section **section, uint64_t *offset)
{
	struct dwarf_file *file = unit->file;
	*offset = raw->number;
	switch (raw->form) {
	case DW_FORM_line_strp:
		*section = file_section(file, SECTION_LINE_STR);
		return true;
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_strp_sup:
		file = dwarf_file(file->dwarf, FILE_SHARED);
		break;
	case DW_FORM_strp:
		break;
	case DW_FORM_strx:
	case DW_FORM_strx1:
	case DW_FORM_strx2:
	case DW_FORM_strx3:
	case DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		if (!lazy_uint(file_section(file, SECTION_STR_OFFSETS),
			       unit_prepare(unit)->str_offsets_base +
				       raw->number * unit->offset_size,
			       unit->offset_size, offset))
			file = nullptr;
		break;
	default:
		return false;
	}
	*section = file_section(file, SECTION_STR);
	return true;
}

const char *raw_string(struct unit *unit, const struct raw_attribute *raw)
{
	if (raw && raw->form == DW_FORM_string)
		return (const char *)raw->data;
	struct lazy_section *section;
	uint64_t offset;
	return raw && locate_string(unit, raw, &section, &offset) ? lazy_string(section, offset)
								  : nullptr;
}

bool unit_indexed_address(struct unit *unit, uint64_t index, uint64_t *address)
{
	unit = unit_prepare(unit_linked(unit));
	return lazy_uint(file_section(unit->file, SECTION_ADDR),
			 unit->addr_base + index * unit->address_size, unit->address_size, address);
}

bool die_indexed_address(struct die *owner, uint64_t index, uint64_t *address)
{
	return owner && unit_indexed_address(owner->unit, index, address);
}

bool raw_address(struct unit *unit, const struct raw_attribute *raw, uint64_t *address)
{
	switch (raw ? raw->form : 0) {
	case DW_FORM_addr:
		*address = raw->number;
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1:
	case DW_FORM_addrx2:
	case DW_FORM_addrx3:
	case DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		return unit_indexed_address(unit, raw->number, address);
	default:
		return false;
	}
}

enum reach {
	REACH_NONE,
	REACH_UNIT,
	REACH_SECTION,
	REACH_SHARED_FILE,
	REACH_TYPE_UNIT,
};

static enum reach reach_of(const struct raw_attribute *raw)
{
	switch (raw ? raw->form : 0) {
	case DW_FORM_ref1:
	case DW_FORM_ref2:
	case DW_FORM_ref4:
	case DW_FORM_ref8:
	case DW_FORM_ref_udata:
		return REACH_UNIT;
	case DW_FORM_ref_addr:
		return REACH_SECTION;
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
		return REACH_SHARED_FILE;
	case DW_FORM_ref_sig8:
		return REACH_TYPE_UNIT;
	default:
		return REACH_NONE;
	}
}

uint64_t raw_target_key(struct unit *unit, const struct raw_attribute *raw)
{
	const struct dwarf_file *shared;
	switch (reach_of(raw)) {
	case REACH_UNIT:
		return unit_entry_key(unit, raw->number);
	case REACH_SECTION:
		return entry_key(unit->file, SECTION_INFO,
				 unit->contribution[SECTION_INFO] + raw->number);
	case REACH_SHARED_FILE:
		shared = dwarf_file(unit->file->dwarf, FILE_SHARED);
		return shared ? entry_key(shared, SECTION_INFO, raw->number) : 0;
	default:
		return 0;
	}
}

static struct die *raw_target(struct die *owner, const struct raw_attribute *raw)
{
	struct unit *unit;
	switch (reach_of(raw)) {
	case REACH_UNIT:
		return die_in_unit(owner, raw->number);
	case REACH_SECTION:
		return die_in_section(owner, raw->number);
	case REACH_SHARED_FILE:
		unit = unit_containing(dwarf_file(owner->unit->file->dwarf, FILE_SHARED),
				       raw->number);
		return unit ? die_at(unit, raw->number - unit->offset) : nullptr;
	case REACH_TYPE_UNIT:
		unit = unit_of_type(owner->unit->file, raw->number);
		return unit ? die_at(unit, unit->type_offset) : nullptr;
	default:
		return nullptr;
	}
}

static bool resolve(struct die *die, const struct raw_attribute *raw, struct attribute *value)
{
	*value = (struct attribute){.form = raw->form, .number = raw->number, .owner = die};
	switch (raw->form) {
	case DW_FORM_data1:
		value->size = 1;
		return true;
	case DW_FORM_data2:
		value->size = 2;
		return true;
	case DW_FORM_data4:
		value->size = 4;
		return true;
	case DW_FORM_data8:
		value->size = 8;
		return true;
	case DW_FORM_udata:
		return true;
	case DW_FORM_sdata:
	case DW_FORM_implicit_const:
		value->kind = ATTRIBUTE_SIGNED;
		return true;
	case DW_FORM_flag:
	case DW_FORM_flag_present:
		value->kind = ATTRIBUTE_FLAG;
		return true;
	case DW_FORM_sec_offset:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
		value->kind = ATTRIBUTE_OFFSET;
		return true;
	default:
		break;
	}
	if (raw->data && raw->form != DW_FORM_string) {
		value->kind = ATTRIBUTE_BLOCK;
		value->block = (struct bytes){raw->data, raw->size};
		return true;
	}
	if (raw_address(die->unit, raw, &value->number)) {
		value->kind = ATTRIBUTE_ADDRESS;
		return true;
	}
	value->die = raw_target(die, raw);
	value->string = raw_string(die->unit, raw);
	value->kind = value->die ? ATTRIBUTE_REFERENCE : ATTRIBUTE_STRING;
	return value->die || value->string;
}

bool die_own_attribute(struct die *die, unsigned name, struct attribute *attribute)
{
	const struct raw_attribute *raw = raw_find(die_raw_attributes(die), name);
	return raw && resolve(die, raw, attribute);
}

struct die *raw_origin(struct die *owner, struct raw_attributes attributes)
{
	const struct raw_attribute *raw = raw_find(attributes, DW_AT_abstract_origin);
	return raw_target(owner, raw ? raw : raw_find(attributes, DW_AT_specification));
}

static struct die *next_origin(struct die *die)
{
	return raw_origin(die, die_raw_attributes(die));
}

/* Gives none from a chain that loops, so that callers can follow it without counting. */
struct die *die_origin(struct die *die)
{
	struct die *origin = next_origin(die), *further = origin;
	for (unsigned i = 0; further && i < MAX_ORIGINS; i++)
		further = next_origin(further);
	return further ? nullptr : origin;
}

bool die_attribute(struct die *die, unsigned name, struct attribute *attribute)
{
	for (unsigned i = 0; die && i < MAX_ORIGINS; i++, die = next_origin(die)) {
		const struct raw_attribute *raw = raw_find(die_raw_attributes(die), name);
		if (raw)
			return resolve(die, raw, attribute);
		if (name == DW_AT_declaration)
			break;
	}
	return false;
}

bool die_has(struct die *die, unsigned name)
{
	struct attribute value;
	return die_attribute(die, name, &value);
}

bool die_flag(struct die *die, unsigned name)
{
	struct attribute value;
	return die_attribute(die, name, &value) && value.number;
}

bool die_number(struct die *die, unsigned name, uint64_t *value)
{
	struct attribute found;
	if (!die_attribute(die, name, &found) ||
	    (found.kind != ATTRIBUTE_UNSIGNED && found.kind != ATTRIBUTE_SIGNED &&
	     found.kind != ATTRIBUTE_ADDRESS))
		return false;
	*value = found.number;
	return true;
}

const char *die_string(struct die *die, unsigned name)
{
	struct attribute value;
	return die_attribute(die, name, &value) ? value.string : nullptr;
}

/* The type that a stub stands for; any other entry is returned as it is. */
static struct die *behind_stub(struct die *die)
{
	struct die *type = raw_target(die, raw_find(die_raw_attributes(die), DW_AT_signature));
	return type ? type : die;
}

struct die *die_reference(struct die *die, unsigned name)
{
	struct attribute value;
	return die_attribute(die, name, &value) ? behind_stub(value.die) : nullptr;
}

const char *die_name(struct die *die)
{
	const char *name = die_string(die, DW_AT_name);
	return name ? name : die_string(behind_stub(die), DW_AT_name);
}

const char *die_linkage_name(struct die *die)
{
	const char *name = die_string(die, DW_AT_linkage_name);
	return name ? name : die_string(die, DW_AT_MIPS_linkage_name);
}

const struct source_file *die_file(struct die *die, unsigned name)
{
	struct attribute value;
	if (!die_attribute(die, name, &value))
		return nullptr;
	return line_table_file(line_table_of(unit_linked(value.owner->unit)), value.number);
}

static struct die *last_origin(struct die *die)
{
	for (struct die *origin; (origin = die_origin(die));)
		die = origin;
	return die;
}

struct die *die_context(struct die *die)
{
	struct die *context = die_parent(last_origin(die));
	while (die_tag(context) == DW_TAG_lexical_block)
		context = die_parent(context);
	return behind_stub(context);
}

const char *qualifier_of(unsigned tag, const char *name, bool is_enum_class)
{
	switch (tag) {
	case DW_TAG_namespace:
		return name ? name : ANONYMOUS_NAMESPACE;
	case DW_TAG_enumeration_type:
		return is_enum_class ? name : nullptr;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_module:
		return name;
	default:
		return nullptr;
	}
}

static const char *qualify(struct die *die, unsigned depth)
{
	if (die->qualified_name)
		return die->qualified_name;
	const char *name = die_name(die);
	if (!name && die->tag == DW_TAG_namespace)
		name = ANONYMOUS_NAMESPACE;
	/* C has no scopes to name, and finding a parent reads much of a unit. */
	if (!name || language_is_c(die_unit_facts(last_origin(die)).language))
		return die->qualified_name = name;
	struct die *context = die;
	while (++depth < MAX_NAME_DEPTH && (context = die_context(context)) &&
	       context->tag != DW_TAG_subprogram) {
		if (qualifier_of(context->tag, die_name(context),
				 die_flag(context, DW_AT_enum_class))) {
			name = arena_printf(&die->unit->file->dwarf->arena, "%s::%s",
					    qualify(context, depth), name);
			break;
		}
	}
	return die->qualified_name = name;
}

const char *die_qualified_name(struct die *die)
{
	return die ? qualify(die, 0) : nullptr;
}
