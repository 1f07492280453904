#include "symbols/dwarf/libdwarf.h"

#include "symbols/dwarf/constants.h"

#ifdef HAVE_LIBDWARF_H
#include <libdwarf.h>
#else
#include <libdwarf/libdwarf.h>
#endif

/* Releases after 20210528 have a version macro, and another object-access interface. */
#ifdef DW_LIBDWARF_VERSION
typedef Dwarf_Obj_Access_Interface_a object_interface;
#if DW_LIBDWARF_VERSION_MAJOR > 0 || DW_LIBDWARF_VERSION_MINOR >= 9
typedef Dwarf_Unsigned section_index;
#else
typedef Dwarf_Half section_index;
#endif
#else
typedef Dwarf_Obj_Access_Interface object_interface;
typedef Dwarf_Half section_index;
#endif

enum {
	SHOWN_SECTIONS = 4,
};

struct reader {
	struct reader_input input;
	object_interface interface;
	Dwarf_Debug debug;
	Dwarf_Error error;
	VEC(struct raw_attribute) attributes;
};

static struct bytes shown_section(const struct reader *reader, section_index index,
				  const char **name)
{
	switch (index) {
	case 1:
		*name = reader->input.in_types_section ? ".debug_types" : ".debug_info";
		return reader->input.unit;
	case 2:
		*name = ".debug_abbrev";
		return reader->input.abbreviations;
	case 3: /* libdwarf refuses a unit whose base address it cannot look up */
		*name = ".debug_addr";
		return reader->input.addresses;
	default:
		*name = "";
		return (struct bytes){};
	}
}

static Dwarf_Small get_length_size(void *reader)
{
	return ((const struct reader *)reader)->input.encoding.offset_size;
}

static Dwarf_Small get_pointer_size(void *reader)
{
	return ((const struct reader *)reader)->input.encoding.address_size;
}

static Dwarf_Unsigned get_section_count(void *reader [[maybe_unused]])
{
	return SHOWN_SECTIONS;
}

static int load_section(void *reader, section_index index, Dwarf_Small **data,
			int *error [[maybe_unused]])
{
	const char *name;
	*data = (Dwarf_Small *)shown_section(reader, index, &name).data;
	return *data ? DW_DLV_OK : DW_DLV_NO_ENTRY;
}

#ifdef DW_LIBDWARF_VERSION

static int get_section_info(void *reader, section_index index, Dwarf_Obj_Access_Section_a *section,
			    int *error [[maybe_unused]])
{
	*section = (Dwarf_Obj_Access_Section_a){};
	section->as_size = shown_section(reader, index, &section->as_name).size;
	return DW_DLV_OK;
}

static Dwarf_Small get_byte_order(void *reader [[maybe_unused]])
{
	return DW_END_little;
}

static Dwarf_Unsigned get_file_size(void *reader [[maybe_unused]])
{
	return INT64_MAX;
}

static const Dwarf_Obj_Access_Methods_a methods = {
	.om_get_section_info = get_section_info,
	.om_get_byte_order = get_byte_order,
	.om_get_length_size = get_length_size,
	.om_get_pointer_size = get_pointer_size,
	.om_get_filesize = get_file_size,
	.om_get_section_count = get_section_count,
	.om_load_section = load_section,
};

static void finish(Dwarf_Debug debug)
{
	dwarf_object_finish(debug);
}

#else

static int get_section_info(void *reader, section_index index, Dwarf_Obj_Access_Section *section,
			    int *error [[maybe_unused]])
{
	*section = (Dwarf_Obj_Access_Section){};
	section->size = shown_section(reader, index, &section->name).size;
	return DW_DLV_OK;
}

static Dwarf_Endianness get_byte_order(void *reader [[maybe_unused]])
{
	return DW_OBJECT_LSB;
}

static const Dwarf_Obj_Access_Methods methods = {
	.get_section_info = get_section_info,
	.get_byte_order = get_byte_order,
	.get_length_size = get_length_size,
	.get_pointer_size = get_pointer_size,
	.get_section_count = get_section_count,
	.load_section = load_section,
};

static void finish(Dwarf_Debug debug)
{
	Dwarf_Error error = nullptr;
	dwarf_object_finish(debug, &error);
}

#endif

/* Judges a call that was given `reader->error`. */
static bool ok(struct reader *reader, int status)
{
	if (status == DW_DLV_ERROR && reader->error)
		dwarf_dealloc_error(reader->debug, reader->error);
	reader->error = nullptr;
	return status == DW_DLV_OK;
}

struct reader *reader_open(const struct reader_input *input)
{
	/* Tracking allocations would double the time, so all that it returns must be freed here. */
	dwarf_set_de_alloc_flag(0);
	struct reader *reader = NEW(struct reader);
	reader->input = *input;
	reader->interface = (object_interface){reader, &methods};
	if (ok(reader, dwarf_object_init_b(&reader->interface, nullptr, nullptr, DW_GROUPNUMBER_ANY,
					   &reader->debug, &reader->error)))
		return reader;
	free(reader);
	return nullptr;
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	finish(reader->debug);
	VEC_FREE(&reader->attributes);
	free(reader);
}

/* For values that are wanted as they are stored: libdwarf would follow them out of the unit. */
static bool read_in_place(struct reader *reader, Dwarf_Die die, Dwarf_Attribute attribute,
			  struct raw_attribute *raw)
{
	Dwarf_Off offset;
	if (!ok(reader, dwarf_attr_offset(die, attribute, &offset, &reader->error)))
		return false;
	struct cursor cursor = cursor_over(reader->input.unit);
	cursor_seek(&cursor, offset);
	uint16_t name = raw->name;
	*raw = form_read(&cursor, reader->input.encoding, raw->form);
	raw->name = name;
	return !cursor.failed;
}

/* Checks the bounds again, since lengths can overflow in libdwarf's own check. */
static bool accept_block(const struct reader *reader, const uint8_t *data, Dwarf_Unsigned size,
			 struct raw_attribute *raw)
{
	struct bytes unit = reader->input.unit;
	uintptr_t offset = (uintptr_t)data - (uintptr_t)unit.data;
	raw->data = data;
	raw->size = size;
	return offset <= unit.size && size <= unit.size - offset;
}

static bool read_block(struct reader *reader, Dwarf_Attribute attribute, struct raw_attribute *raw)
{
	if (raw->form == DW_FORM_exprloc) {
		Dwarf_Unsigned size;
		Dwarf_Ptr data;
		return ok(reader, dwarf_formexprloc(attribute, &size, &data, &reader->error)) &&
		       accept_block(reader, data, size, raw);
	}
	Dwarf_Block *block;
	if (!ok(reader, dwarf_formblock(attribute, &block, &reader->error)))
		return false;
	bool accepted = accept_block(reader, block->bl_data, block->bl_len, raw);
	dwarf_dealloc(reader->debug, block, DW_DLA_BLOCK);
	return accepted;
}

static bool read_value(struct reader *reader, Dwarf_Die die, Dwarf_Attribute attribute,
		       struct raw_attribute *raw)
{
	Dwarf_Unsigned number = 0;
	Dwarf_Signed signed_number = 0;
	Dwarf_Bool flag = 0;
	int status;
	switch (raw->form) {
	case DW_FORM_addr:
		status = dwarf_formaddr(attribute, &number, &reader->error);
		break;
	case DW_FORM_data1:
	case DW_FORM_data2:
	case DW_FORM_data4:
	case DW_FORM_data8:
	case DW_FORM_udata:
		status = dwarf_formudata(attribute, &number, &reader->error);
		break;
	case DW_FORM_sdata:
	case DW_FORM_implicit_const:
		status = dwarf_formsdata(attribute, &signed_number, &reader->error);
		number = signed_number;
		break;
	case DW_FORM_flag:
	case DW_FORM_flag_present:
		status = dwarf_formflag(attribute, &flag, &reader->error);
		number = flag != 0;
		break;
	case DW_FORM_ref1:
	case DW_FORM_ref2:
	case DW_FORM_ref4:
	case DW_FORM_ref8:
	case DW_FORM_ref_udata: /* the unit is all of its section, so "global" is from its start */
		status = dwarf_global_formref(attribute, &number, &reader->error);
		break;
	case DW_FORM_exprloc:
	case DW_FORM_block:
	case DW_FORM_block1:
	case DW_FORM_block2:
	case DW_FORM_block4:
		return read_block(reader, attribute, raw);
	default:
		return read_in_place(reader, die, attribute, raw);
	}
	raw->number = number;
	return ok(reader, status);
}

static struct raw_attributes read_attributes(struct reader *reader, Dwarf_Die die)
{
	Dwarf_Attribute *list;
	Dwarf_Signed count;
	reader->attributes.count = 0;
	if (!ok(reader, dwarf_attrlist(die, &list, &count, &reader->error)))
		return (struct raw_attributes){};
	for (Dwarf_Signed i = 0; i < count; i++) {
		struct raw_attribute raw = {};
		if (ok(reader, dwarf_whatattr(list[i], &raw.name, &reader->error)) &&
		    ok(reader, dwarf_whatform(list[i], &raw.form, &reader->error)) &&
		    read_value(reader, die, list[i], &raw))
			VEC_PUSH(&reader->attributes, raw);
		dwarf_dealloc_attribute(list[i]);
	}
	dwarf_dealloc(reader->debug, list, DW_DLA_LIST);
	return (struct raw_attributes){reader->attributes.items, reader->attributes.count};
}

static bool describe(struct reader *reader, Dwarf_Die die, struct raw_entry *entry)
{
	Dwarf_Off offset;
	Dwarf_Half has_children;
	if (!ok(reader, dwarf_dieoffset(die, &offset, &reader->error)) ||
	    !ok(reader, dwarf_tag(die, &entry->tag, &reader->error)) ||
	    dwarf_die_abbrev_children_flag(die, &has_children) != DW_DLV_OK)
		return false;
	entry->offset = offset;
	entry->has_children = has_children;
	return true;
}

static Dwarf_Die seek(struct reader *reader, uint32_t offset)
{
	Dwarf_Die die;
	return reader && offset < reader->input.unit.size &&
			       ok(reader, dwarf_offdie_b(reader->debug, offset,
							 !reader->input.in_types_section, &die,
							 &reader->error))
		       ? die
		       : nullptr;
}

bool reader_entry(struct reader *reader, uint32_t offset, struct raw_entry *entry,
		  struct raw_attributes *attributes)
{
	Dwarf_Die die = seek(reader, offset);
	if (!die)
		return false;
	bool described = describe(reader, die, entry);
	*attributes = read_attributes(reader, die);
	dwarf_dealloc_die(die);
	return described;
}
