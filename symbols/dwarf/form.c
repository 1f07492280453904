#include "symbols/dwarf/form.h"

#include "symbols/dwarf/constants.h"

int form_size(struct encoding encoding, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
	case DW_FORM_ref_sup4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return encoding.address_size;
	case DW_FORM_ref_addr:
		return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_GNU_ref_alt:
		return encoding.offset_size;
	default:
		return -1;
	}
}

bool form_names_location_list(uint64_t form)
{
	return form == DW_FORM_sec_offset || form == DW_FORM_loclistx;
}

static struct raw_attribute read_block(struct cursor *cursor, uint16_t form, uint64_t size)
{
	return (struct raw_attribute){
		.form = form, .size = size, .data = cursor_take(cursor, size)};
}

struct raw_attribute form_read(struct cursor *cursor, struct encoding encoding, uint64_t form)
{
	if (form == DW_FORM_indirect)
		form = cursor_uleb(cursor);
	struct raw_attribute raw = {.form = form};
	switch (form) {
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_str_index:
	case DW_FORM_GNU_addr_index:
		raw.number = cursor_uleb(cursor);
		return raw;
	case DW_FORM_sdata:
		raw.number = cursor_sleb(cursor);
		return raw;
	case DW_FORM_flag:
	case DW_FORM_flag_present:
		raw.number = form == DW_FORM_flag_present || cursor_u8(cursor);
		return raw;
	case DW_FORM_string:
		raw.data = (const uint8_t *)cursor_string(cursor);
		return raw;
	case DW_FORM_exprloc:
	case DW_FORM_block:
		return read_block(cursor, form, cursor_uleb(cursor));
	case DW_FORM_block1:
		return read_block(cursor, form, cursor_u8(cursor));
	case DW_FORM_block2:
		return read_block(cursor, form, cursor_u16(cursor));
	case DW_FORM_block4:
		return read_block(cursor, form, cursor_u32(cursor));
	case DW_FORM_data16:
		return read_block(cursor, form, 16);
	default:
		int size = form_size(encoding, form);
		if (size < 0)
			cursor_fail(cursor);
		else
			raw.number = cursor_uint(cursor, size);
		return raw;
	}
}
