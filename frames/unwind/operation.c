#include "frames/unwind/operation.h"

#include "support/alloc.h"

#include <libdwarf/dwarf.h>

enum argument : uint8_t {
	NONE,
	U1 = 1,
	U2 = 2,
	U4 = 4,
	U8 = 8,
	SIGNED = 16, /* added to a size */
	ULEB = 32,
	SLEB,
	ADDRESS,
	OFFSET,
	BLOCK,       /* counted by a LEB128 */
	SHORT_BLOCK, /* counted by a byte */
};

static const struct form {
	enum argument first, second;
	uint8_t synonym;
} forms[256] = {
	[DW_OP_addr] = {ADDRESS, NONE, 0},
	[DW_OP_const1u] = {U1, NONE, DW_OP_constu},
	[DW_OP_const1s] = {U1 | SIGNED, NONE, DW_OP_constu},
	[DW_OP_const2u] = {U2, NONE, DW_OP_constu},
	[DW_OP_const2s] = {U2 | SIGNED, NONE, DW_OP_constu},
	[DW_OP_const4u] = {U4, NONE, DW_OP_constu},
	[DW_OP_const4s] = {U4 | SIGNED, NONE, DW_OP_constu},
	[DW_OP_const8u] = {U8, NONE, DW_OP_constu},
	[DW_OP_const8s] = {U8, NONE, DW_OP_constu},
	[DW_OP_constu] = {ULEB, NONE, 0},
	[DW_OP_consts] = {SLEB, NONE, DW_OP_constu},
	[DW_OP_pick] = {U1, NONE, 0},
	[DW_OP_plus_uconst] = {ULEB, NONE, 0},
	[DW_OP_bra] = {U2 | SIGNED, NONE, 0},
	[DW_OP_skip] = {U2 | SIGNED, NONE, 0},
	[DW_OP_regx] = {ULEB, NONE, 0},
	[DW_OP_fbreg] = {SLEB, NONE, 0},
	[DW_OP_bregx] = {ULEB, SLEB, 0},
	[DW_OP_piece] = {ULEB, NONE, 0},
	[DW_OP_deref_size] = {U1, NONE, 0},
	[DW_OP_xderef_size] = {U1, NONE, 0},
	[DW_OP_call2] = {U2, NONE, DW_OP_call4},
	[DW_OP_call4] = {U4, NONE, 0},
	[DW_OP_call_ref] = {OFFSET, NONE, 0},
	[DW_OP_bit_piece] = {ULEB, ULEB, 0},
	[DW_OP_implicit_value] = {BLOCK, NONE, 0},
	[DW_OP_implicit_pointer] = {OFFSET, SLEB, 0},
	[DW_OP_addrx] = {ULEB, NONE, 0},
	[DW_OP_constx] = {ULEB, NONE, 0},
	[DW_OP_entry_value] = {BLOCK, NONE, 0},
	[DW_OP_const_type] = {ULEB, SHORT_BLOCK, 0},
	[DW_OP_regval_type] = {ULEB, ULEB, 0},
	[DW_OP_deref_type] = {U1, ULEB, 0},
	[DW_OP_xderef_type] = {U1, ULEB, 0},
	[DW_OP_convert] = {ULEB, NONE, 0},
	[DW_OP_reinterpret] = {ULEB, NONE, 0},
	[DW_OP_GNU_push_tls_address] = {NONE, NONE, DW_OP_form_tls_address},
	[DW_OP_GNU_uninit] = {NONE, NONE, DW_OP_nop},
	[DW_OP_GNU_implicit_pointer] = {OFFSET, SLEB, DW_OP_implicit_pointer},
	[DW_OP_GNU_entry_value] = {BLOCK, NONE, DW_OP_entry_value},
	[DW_OP_GNU_const_type] = {ULEB, SHORT_BLOCK, DW_OP_const_type},
	[DW_OP_GNU_regval_type] = {ULEB, ULEB, DW_OP_regval_type},
	[DW_OP_GNU_deref_type] = {U1, ULEB, DW_OP_deref_type},
	[DW_OP_GNU_convert] = {ULEB, NONE, DW_OP_convert},
	[DW_OP_GNU_reinterpret] = {ULEB, NONE, DW_OP_reinterpret},
	[DW_OP_GNU_parameter_ref] = {U4, NONE, 0},
	[DW_OP_GNU_addr_index] = {ULEB, NONE, DW_OP_addrx},
	[DW_OP_GNU_const_index] = {ULEB, NONE, DW_OP_constx},
	[DW_OP_GNU_variable_value] = {OFFSET, NONE, 0},
};

static uint64_t read_argument(struct cursor *code, uint8_t kind, size_t address_size,
			      size_t offset_size, struct bytes *block)
{
	switch (kind) {
	case NONE:
		return 0;
	case ULEB:
	case SLEB:
		return cursor_leb(code, kind == SLEB);
	case ADDRESS:
		return cursor_uint(code, address_size);
	case OFFSET:
		return cursor_uint(code, offset_size);
	case BLOCK:
	case SHORT_BLOCK: {
		uint64_t size = kind == BLOCK ? cursor_uleb(code) : cursor_u8(code);
		*block = (struct bytes){cursor_take(code, size), (size_t)size};
		return size;
	}
	default: {
		size_t size = kind & ~SIGNED;
		uint64_t value = cursor_uint(code, size);
		return kind & SIGNED ? (uint64_t)sign_extend(value, MAX(size, 1) * 8) : value;
	}
	}
}

bool operation_decode(struct cursor *code, size_t address_size, size_t offset_size,
		      struct operation *operation)
{
	uint8_t opcode = cursor_u8(code);
	const struct form *form = &forms[opcode];
	*operation = (struct operation){.opcode = form->synonym ? form->synonym : opcode};
	if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
		operation->opcode = DW_OP_constu;
		operation->first = opcode - DW_OP_lit0;
	} else if (opcode >= DW_OP_reg0 && opcode <= DW_OP_reg31) {
		operation->opcode = DW_OP_regx;
		operation->first = opcode - DW_OP_reg0;
	} else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
		operation->opcode = DW_OP_bregx;
		operation->first = opcode - DW_OP_breg0;
		operation->second = cursor_sleb(code);
	} else {
		struct bytes *block = &operation->block;
		operation->first =
			read_argument(code, form->first, address_size, offset_size, block);
		operation->second =
			read_argument(code, form->second, address_size, offset_size, block);
	}
	bool standard = opcode >= DW_OP_deref && opcode <= DW_OP_reinterpret;
	return !code->failed && (standard || form->first || form->synonym);
}
