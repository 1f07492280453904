/* AArch64 to effects. */
#include "disasm/lift.h"

struct lifter {
	const cs_insn *decoded;
	const cs_arm64_op *operands;
	int count;
	struct instruction *out;
};

static bool is_narrow(int reg)
{
	return (reg >= ARM64_REG_W0 && reg <= ARM64_REG_W30) || reg == ARM64_REG_WZR;
}

static int general(int reg)
{
	if (reg >= ARM64_REG_X0 && reg <= ARM64_REG_X28)
		return reg - ARM64_REG_X0;
	if (reg >= ARM64_REG_W0 && reg <= ARM64_REG_W30)
		return reg - ARM64_REG_W0;
	return reg == ARM64_REG_X29   ? A64_FP
	       : reg == ARM64_REG_X30 ? A64_LR
	       : reg == ARM64_REG_SP  ? A64_SP
				      : NO_REGISTER;
}

static int operand_register(const struct lifter *lifter, int index)
{
	bool present = index < lifter->count && lifter->operands[index].type == ARM64_OP_REG;
	return present ? general(lifter->operands[index].reg) : NO_REGISTER;
}

static uint8_t register_size(int reg)
{
	if (reg >= ARM64_REG_Q0 && reg <= ARM64_REG_Q31)
		return 16;
	if (reg >= ARM64_REG_B0 && reg <= ARM64_REG_B31)
		return 1;
	if (reg >= ARM64_REG_H0 && reg <= ARM64_REG_H31)
		return 2;
	return is_narrow(reg) || (reg >= ARM64_REG_S0 && reg <= ARM64_REG_S31) ? 4 : 8;
}

static void set_index(struct effect *address, const cs_arm64_op *operand, int reg)
{
	address->index = general(reg);
	address->shift = operand->shift.value & 63;
	if (operand->ext >= ARM64_EXT_UXTB && operand->ext <= ARM64_EXT_SXTX) {
		address->index_size = 1 << (operand->ext - ARM64_EXT_UXTB) % 4;
		address->index_is_signed = operand->ext >= ARM64_EXT_SXTB;
	}
}

/* A `size` of 0 means that of the registers. */
static bool lift_transfer(const struct lifter *lifter, enum effect_kind kind, uint8_t size,
			  bool is_signed)
{
	struct transfer transfer = {.kind = kind, .is_signed = is_signed};
	const cs_arm64_op *operand = lifter->operands;
	for (; transfer.count < lifter->count - 1 && operand->type == ARM64_OP_REG; operand++) {
		int reg = operand->reg;
		bool saved_float = reg >= ARM64_REG_D8 && reg <= ARM64_REG_D15;
		transfer.size = size ? size : register_size(reg);
		transfer.regs[transfer.count++] =
			saved_float ? REG_SAVED_FLOAT + reg - ARM64_REG_D8 : general(reg);
	}
	if (operand->type == ARM64_OP_MEM) {
		transfer.address = address_of(general(operand->mem.base), operand->mem.disp);
		set_index(&transfer.address, operand, operand->mem.index);
	} else if (operand->type == ARM64_OP_IMM) {
		transfer.address = address_of(NO_REGISTER, operand->imm);
	} else {
		return false;
	}
	emit_indexed_transfer(lifter->out, lifter->decoded, &transfer);
	return true;
}

/* The last operand, as an address with no base. */
static bool last_operand(const struct lifter *lifter, struct effect *address)
{
	const cs_arm64_op *operand = &lifter->operands[lifter->count - 1];
	*address = address_of(NO_REGISTER, 0);
	address->narrow = is_narrow(lifter->operands[0].reg);
	if (operand->shift.type != ARM64_SFT_INVALID && operand->shift.type != ARM64_SFT_LSL)
		return false;
	if (operand->type == ARM64_OP_IMM) {
		address->offset = (int64_t)((uint64_t)operand->imm << (operand->shift.value & 63));
		return true;
	}
	set_index(address, operand, operand->reg);
	return operand->type == ARM64_OP_REG &&
	       (address->index != NO_REGISTER || operand->reg == ARM64_REG_XZR ||
		operand->reg == ARM64_REG_WZR);
}

static bool lift_arithmetic(const struct lifter *lifter, unsigned id)
{
	struct effect address;
	int reg = operand_register(lifter, 0);
	if (lifter->count < 2 || reg == NO_REGISTER || !last_operand(lifter, &address))
		return false;
	bool immediate = address.index == NO_REGISTER;
	enum effect_kind kind = EFFECT_ADD;
	if (lifter->count == 3)
		address.base = operand_register(lifter, 1);
	switch (id) {
	case ARM64_INS_SUB:
		address.offset = (int64_t)-(uint64_t)address.offset;
		address.subtract = !immediate;
		break;
	case ARM64_INS_MOV:
		address.base = address.index;
		address.index = NO_REGISTER;
		break;
	case ARM64_INS_MOVN:
		address.offset = ~address.offset;
		break;
	case ARM64_INS_MOVK:
		kind = EFFECT_INSERT;
		address.base = reg;
		address.shift = lifter->operands[1].shift.value & 63;
		address.offset = lifter->operands[1].imm & 0xffff;
		break;
	case ARM64_INS_ORR: /* with the zero register, it loads a constant */
		if (address.base != NO_REGISTER)
			return false;
		break;
	case ARM64_INS_AND:
		if (!immediate || address.base == NO_REGISTER)
			return false;
		kind = EFFECT_AND;
		break;
	case ARM64_INS_LSL:
		if (!immediate)
			return false;
		address.index = address.base;
		address.shift = address.offset & 63;
		address.base = NO_REGISTER;
		address.offset = 0;
		break;
	case ARM64_INS_CMP:
		kind = EFFECT_COMPARE;
		address.base = reg;
		reg = NO_REGISTER;
		break;
	default:
		break;
	}
	emit(lifter->out, kind, reg, address);
	return true;
}

static void lift_direct_branch(const struct lifter *lifter, unsigned id)
{
	arm64_cc condition = lifter->decoded->detail->arm64.cc;
	lifter->out->control = id == ARM64_INS_BL ? CONTROL_CALL : CONTROL_JUMP;
	lifter->out->target = lifter->operands[lifter->count - 1].imm;
	if (lifter->count > 1)
		lifter->out->condition = COND_OTHER;
	else if (condition >= ARM64_CC_EQ && condition < ARM64_CC_AL)
		lifter->out->condition = condition - ARM64_CC_EQ;
}

/* From the bits, since capstone 4 lacks the authenticating forms. */
static void lift_register_branch(uint32_t word, struct instruction *out)
{
	unsigned operation = word >> 21 & 7, reg = word >> 5 & 31;
	if (operation > 2) {
		out->control = CONTROL_TRAP;
		return;
	}
	out->control = operation == 1 ? CONTROL_CALL_INDIRECT : CONTROL_JUMP_INDIRECT;
	out->is_return = operation == 2;
	emit_add(out, A64_PC, reg == 31 ? A64_LR : (int)reg, 0);
}

static void lift_undecoded(uint32_t word, struct instruction *out)
{
	unsigned group = word >> 25 & 15, rd = word & 31, rs = word >> 16 & 31;
	bool vector_length = (word & 0xffa0f800) == 0x04205000; /* ADDVL, ADDPL */
	bool signs_pointer = (word & 0xffff8000) == 0xdac10000;
	out->undecoded = true;
	if (!group && !(word >> 31)) {
		out->control = CONTROL_TRAP;
		out->is_padding = !word;
	} else if ((word & 0x3fa07c00) == 0x08a07c00 || (word & 0xbfa07c00) == 0x08207c00) {
		/* CAS and CASP write the compared registers. */
		out->clobbers = (UINT64_C(1) << rs | (uint64_t)!(word >> 23 & 1) << (rs + 1)) &
				(REG_BIT(A64_SP) - 1);
	} else if (vector_length || (rd != 31 && group > 2 && (group & 7) != 7 && !signs_pointer)) {
		clobber(out, (int)rd);
	}
}

static void clobber_destinations(const struct lifter *lifter)
{
	struct instruction *out = lifter->out;
	out->loads_exclusive =
		starts_with(lifter->decoded, "ldx") || starts_with(lifter->decoded, "ldax");
	out->stores_exclusive =
		starts_with(lifter->decoded, "stx") || starts_with(lifter->decoded, "stlx");
	bool only_reads =
		(starts_with(lifter->decoded, "st") && !out->stores_exclusive) ||
		starts_with(lifter->decoded, "cm") || starts_with(lifter->decoded, "ccm") ||
		starts_with(lifter->decoded, "tst") || starts_with(lifter->decoded, "pac") ||
		starts_with(lifter->decoded, "aut");
	if (!only_reads)
		clobber(out, operand_register(lifter, 0));
	if (starts_with(lifter->decoded, "ld") || starts_with(lifter->decoded, "swp"))
		clobber(out, operand_register(lifter, 1));

	for (int at = 0; at < lifter->count; at++) {
		if (lifter->operands[at].type == ARM64_OP_MEM) {
			struct transfer none = {
				.address = address_of(general(lifter->operands[at].mem.base),
						      lifter->operands[at].mem.disp)};
			emit_indexed_transfer(out, lifter->decoded, &none);
		}
	}
}

static void clobber_floats(const struct lifter *lifter)
{
	static const int families[] = {ARM64_REG_B0, ARM64_REG_H0, ARM64_REG_S0,
				       ARM64_REG_D0, ARM64_REG_Q0, ARM64_REG_V0};
	if (starts_with(lifter->decoded, "st") || starts_with(lifter->decoded, "fcmp") ||
	    starts_with(lifter->decoded, "fccmp"))
		return;
	for (int at = 0;
	     at < (starts_with(lifter->decoded, "ld") ? lifter->count : MIN(lifter->count, 1));
	     at++)
		for (size_t i = 0;
		     lifter->operands[at].type == ARM64_OP_REG && i < COUNT_OF(families); i++)
			if ((unsigned)(lifter->operands[at].reg - families[i]) < 32)
				clobber_float(lifter->out,
					      (int)lifter->operands[at].reg - families[i]);
}

/* False if only its destinations are known. */
static bool lift_decoded(const struct lifter *lifter, unsigned id)
{
	/* clang-format off */
	switch (id) {
	case ARM64_INS_LDR: case ARM64_INS_LDUR: case ARM64_INS_LDP: case ARM64_INS_LDNP:
		return lift_transfer(lifter, EFFECT_LOAD, 0, false);
	case ARM64_INS_LDRB: case ARM64_INS_LDRSB:
		return lift_transfer(lifter, EFFECT_LOAD, 1, id == ARM64_INS_LDRSB);
	case ARM64_INS_LDRH: case ARM64_INS_LDRSH:
		return lift_transfer(lifter, EFFECT_LOAD, 2, id == ARM64_INS_LDRSH);
	case ARM64_INS_LDRSW:
		return lift_transfer(lifter, EFFECT_LOAD, 4, true);
	case ARM64_INS_STR: case ARM64_INS_STUR: case ARM64_INS_STP: case ARM64_INS_STNP:
		return lift_transfer(lifter, EFFECT_STORE, 0, false);
	case ARM64_INS_ADD: case ARM64_INS_SUB: case ARM64_INS_MOV: case ARM64_INS_MOVZ:
	case ARM64_INS_MOVN: case ARM64_INS_MOVK: case ARM64_INS_ORR: case ARM64_INS_AND:
	case ARM64_INS_LSL: case ARM64_INS_CMP: case ARM64_INS_ADR: case ARM64_INS_ADRP:
		return lift_arithmetic(lifter, id);
	case ARM64_INS_B: case ARM64_INS_BL: case ARM64_INS_CBZ: case ARM64_INS_CBNZ:
	case ARM64_INS_TBZ: case ARM64_INS_TBNZ:
		lift_direct_branch(lifter, id);
		return true;
	case ARM64_INS_SVC:
		lifter->out->control = CONTROL_SYSCALL;
		clobber(lifter->out, A64_X0);
		return true;
	case ARM64_INS_BRK: case ARM64_INS_HLT:
#if CS_API_MAJOR >= 5
	case ARM64_INS_UDF:
#endif
		lifter->out->control = CONTROL_TRAP;
		return true;
	default:
		return false;
	}
	/* clang-format on */
}

bool lift_aarch64(struct decoder *decoder, struct code_point at, struct bytes code,
		  struct instruction *out)
{
	if (code.size < 4)
		return false;
	out->size = 4;
	uint32_t word = load_le(code.data, 4);
	if ((word & 0xfe1f0000) == 0xd61f0000) {
		lift_register_branch(word, out);
		return true;
	}
	const cs_insn *decoded = word ? decoder_decode(decoder, at, code) : nullptr;
	if (!decoded) {
		lift_undecoded(word, out);
		return true;
	}
	const cs_arm64 *detail = &decoded->detail->arm64;
	struct lifter lifter = {decoded, detail->operands, detail->op_count, out};
	out->sets_flags =
		detail->update_flags || starts_with(decoded, "ccm") || starts_with(decoded, "fc");
	out->is_padding = word == 0xd503201f;
	if (!lift_decoded(&lifter, decoded->id))
		clobber_destinations(&lifter);
	clobber_floats(&lifter);
	bool is_literal_load = (word & 0x3b000000) == 0x18000000;
	out->is_relocatable =
		out->control == CONTROL_NEXT && !starts_with(decoded, "adr") && !is_literal_load;
	return true;
}
