/* ARM, Thumb-2 and Thumb-1 to effects. */
#include "disasm/lift.h"

struct lifter {
	const cs_insn *decoded;
	const cs_arm_op *operands;
	int count;
	uint32_t pc; /* what a read of the PC gives */
	struct instruction *out;
};

static int general(int reg)
{
	if (reg >= ARM_REG_R0 && reg <= ARM_REG_R12)
		return reg - ARM_REG_R0;
	return reg == ARM_REG_SP   ? ARM_SP
	       : reg == ARM_REG_LR ? ARM_LR
	       : reg == ARM_REG_PC ? ARM_PC
				   : NO_REGISTER;
}

static int operand_register(const struct lifter *lifter, int index)
{
	bool present = index < lifter->count && lifter->operands[index].type == ARM_OP_REG;
	return present ? general(lifter->operands[index].reg) : NO_REGISTER;
}

static bool is_double(int reg)
{
	return reg >= ARM_REG_D0 && reg <= ARM_REG_D31;
}

static void add_to_transfer(struct transfer *transfer, int reg)
{
	bool saved_float = reg >= ARM_REG_D8 && reg <= ARM_REG_D15;
	if (is_double(reg))
		transfer->size = 8;
	if (transfer->count < (int)COUNT_OF(transfer->regs))
		transfer->regs[transfer->count++] =
			saved_float ? REG_SAVED_FLOAT + reg - ARM_REG_D8 : general(reg);
}

/* The base of a literal is the PC rounded down to a word. */
static void fold_pc(const struct lifter *lifter, struct effect *address, bool aligned)
{
	if (address->base == ARM_PC) {
		address->base = NO_REGISTER;
		address->offset += aligned ? lifter->pc & ~3U : lifter->pc;
	}
	if (address->index == ARM_PC) {
		address->index = NO_REGISTER;
		address->offset += (int64_t)effect_scaled_index(address, lifter->pc);
	}
}

static bool shifts_left(const cs_arm_op *operand)
{
	return operand->shift.type == ARM_SFT_INVALID || operand->shift.type == ARM_SFT_LSL;
}

static struct effect memory_address(const struct lifter *lifter, const cs_arm_op *operand)
{
	/* capstone gives the sign of a displacement in either place, or both. */
	int32_t offset = operand->mem.disp;
	struct effect address = address_of(general(operand->mem.base),
					   operand->subtracted && offset > 0 ? -offset : offset);
	address.index = general(operand->mem.index);
	address.shift = (operand->shift.type == ARM_SFT_LSL ? operand->shift.value
							    : (unsigned)operand->mem.lshift) &
			31;
	address.subtract =
		address.index != NO_REGISTER && (operand->subtracted || operand->mem.scale < 0);
	fold_pc(lifter, &address, address.index == NO_REGISTER);
	return address;
}

static bool lift_single(const struct lifter *lifter, enum effect_kind kind, uint8_t size,
			bool is_signed)
{
	struct transfer transfer = {.kind = kind, .size = size, .is_signed = is_signed};
	int at = 0;
	for (; at < lifter->count && lifter->operands[at].type == ARM_OP_REG; at++)
		add_to_transfer(&transfer, lifter->operands[at].reg);
	if (at == lifter->count || lifter->operands[at].type != ARM_OP_MEM)
		return false;
	transfer.address = memory_address(lifter, &lifter->operands[at]);
	struct effect step = address_of(transfer.address.base, 0);
	step.index = operand_register(lifter, at + 1);
	step.subtract = strstr(lifter->decoded->op_str, "], -") != nullptr;
	if (step.index != NO_REGISTER && step.index != transfer.regs[0] &&
	    lifter->operands[at + 1].shift.type == ARM_SFT_INVALID)
		transfer.step = &step;
	emit_indexed_transfer(lifter->out, lifter->decoded, &transfer);
	for (int i = 0; kind == EFFECT_LOAD && !shifts_left(&lifter->operands[at]) && i < at; i++)
		clobber(lifter->out, transfer.regs[i]);
	lifter->out->is_return = transfer.address.base == ARM_SP && transfer.regs[0] == ARM_PC &&
				 kind == EFFECT_LOAD && at + 1 < lifter->count;
	return true;
}

enum direction {
	INCREMENT_AFTER,
	INCREMENT_BEFORE,
	DECREMENT_AFTER,
	DECREMENT_BEFORE,
};

/* PUSH and POP leave their base unnamed. */
static bool lift_multiple(const struct lifter *lifter, enum effect_kind kind,
			  enum direction direction)
{
	bool named = lifter->decoded->op_str[0] != '{';
	int base = named ? operand_register(lifter, 0) : ARM_SP;
	if (base == NO_REGISTER)
		return false;
	struct transfer transfer = {.kind = kind, .size = 4};
	for (int at = named; at < lifter->count; at++)
		add_to_transfer(&transfer, lifter->operands[at].reg);
	int total = transfer.count * transfer.size;
	const int first[] = {0, 4, 4 - total, -total};
	transfer.address = address_of(base, first[direction]);
	emit_transfer(lifter->out, &transfer);
	if (!named || strchr(lifter->decoded->op_str, '!'))
		emit_add(lifter->out, base, base, direction >= DECREMENT_AFTER ? -total : total);
	lifter->out->is_return = kind == EFFECT_LOAD && transfer.count &&
				 transfer.regs[transfer.count - 1] == ARM_PC;
	return true;
}

/* The flexible second operand, as an address with no base. */
static bool second_operand(const struct lifter *lifter, int at, struct effect *address)
{
	const cs_arm_op *operand = &lifter->operands[at];
	*address = address_of(NO_REGISTER, 0);
	if (operand->type == ARM_OP_IMM) {
		uint32_t value = operand->imm;
		/* An unusual encoding is shown as a byte and its rotation. */
		unsigned rotation = at + 1 < lifter->count ? lifter->operands[at + 1].imm & 31 : 0;
		address->offset =
			(int32_t)(rotation ? value >> rotation | value << (32 - rotation) : value);
		return true;
	}
	address->index = operand_register(lifter, at);
	address->shift = operand->shift.value & 31;
	return address->index != NO_REGISTER && shifts_left(operand);
}

/* Reads "rd, rn, operand" or "rdn, operand". */
static bool binary_operands(const struct lifter *lifter, struct effect *address)
{
	int at = lifter->count > 2 && lifter->operands[1].type == ARM_OP_REG ? 2 : 1;
	if (lifter->count < 2 || !second_operand(lifter, at, address))
		return false;
	address->base = operand_register(lifter, at - 1);
	return address->base != NO_REGISTER;
}

static bool lift_arithmetic(const struct lifter *lifter, unsigned id)
{
	struct effect address;
	if (!binary_operands(lifter, &address))
		return false;
	int reg = operand_register(lifter, 0);
	bool immediate = address.index == NO_REGISTER;
	switch (id) {
	case ARM_INS_SUB:
	case ARM_INS_SUBW:
		address.offset = -address.offset;
		address.subtract = !immediate;
		[[fallthrough]];
	case ARM_INS_ADD:
	case ARM_INS_ADDW:
		fold_pc(lifter, &address, immediate);
		emit(lifter->out, EFFECT_ADD, reg, address);
		return true;
	case ARM_INS_CMP:
		emit(lifter->out, EFFECT_COMPARE, NO_REGISTER, address);
		return true;
	default:
		break;
	}
	if (!immediate || address.base == ARM_PC)
		return false;
	if (id == ARM_INS_AND || id == ARM_INS_BIC) {
		address.offset = id == ARM_INS_BIC ? ~address.offset : address.offset;
		emit(lifter->out, EFFECT_AND, reg, address);
	} else if (id == ARM_INS_ORR) {
		emit(lifter->out, EFFECT_OR, reg, address);
	} else if (id == ARM_INS_MOVT) {
		emit(lifter->out, EFFECT_INSERT, reg, address)->shift = 16;
	} else {
		return false;
	}
	return true;
}

static bool lift_shift(const struct lifter *lifter, bool left)
{
	const cs_arm_op *last = &lifter->operands[lifter->count - 1];
	int source = operand_register(lifter, 1);
	bool by_immediate =
		last->type == ARM_OP_IMM || last->shift.type == (left ? ARM_SFT_LSL : ARM_SFT_LSR);
	if (source == NO_REGISTER || source == ARM_PC || !by_immediate)
		return false;
	struct effect address = address_of(left ? NO_REGISTER : source, 0);
	address.index = left ? source : NO_REGISTER;
	address.shift = (last->type == ARM_OP_IMM ? (unsigned)last->imm : last->shift.value) & 63;
	emit(lifter->out, left ? EFFECT_ADD : EFFECT_SHIFT_RIGHT, operand_register(lifter, 0),
	     address);
	return true;
}

static bool lift_move(const struct lifter *lifter, unsigned id)
{
	struct effect address;
	if (lifter->count < 2 || !second_operand(lifter, 1, &address))
		return false;
	int reg = operand_register(lifter, 0);
	if (id == ARM_INS_MVN) {
		if (address.index != NO_REGISTER)
			return false;
		address.offset = ~address.offset;
	} else if (id == ARM_INS_ADR) {
		address.base = ARM_PC;
	} else if (!address.shift) {
		address = address_of(address.index, address.offset);
	}
	lifter->out->is_padding = address.base == reg;
	lifter->out->is_return = reg == ARM_PC && address.base == ARM_LR;
	fold_pc(lifter, &address, id == ARM_INS_ADR);
	emit(lifter->out, EFFECT_ADD, reg, address);
	return true;
}

static void lift_table_branch(const struct lifter *lifter, uint8_t size)
{
	struct effect entry = memory_address(lifter, &lifter->operands[0]);
	entry.size = size;
	entry.shift = size - 1;
	emit(lifter->out, EFFECT_LOAD, REG_TEMPORARY, entry);
	struct effect *jump = emit_add(lifter->out, ARM_PC, NO_REGISTER, lifter->pc);
	jump->index = REG_TEMPORARY;
	jump->shift = 1;
}

static void lift_branch(const struct lifter *lifter, unsigned id)
{
	struct instruction *out = lifter->out;
	const cs_arm_op *last = &lifter->operands[lifter->count - 1];
	bool links = id == ARM_INS_BL || id == ARM_INS_BLX;
	enum isa other = out->isa == ISA_ARM ? ISA_THUMB : ISA_ARM;
	if (last->type == ARM_OP_IMM) {
		out->control = links ? CONTROL_CALL : CONTROL_JUMP;
		out->target = (uint32_t)last->imm;
		if (id == ARM_INS_BLX)
			out->target_isa = other;
		if (lifter->count == 2)
			out->condition = COND_OTHER;
	} else if (general(last->reg) == ARM_PC) {
		out->control = CONTROL_JUMP;
		out->target = lifter->pc & ~3U;
		out->target_isa = ISA_ARM;
	} else {
		emit_add(out, ARM_PC, general(last->reg), 0);
		out->control = links ? CONTROL_CALL_INDIRECT : CONTROL_JUMP_INDIRECT;
		out->is_return = !links && general(last->reg) == ARM_LR;
		out->interworks = true;
	}
}

/* capstone's own lists of written registers have errors. */
static void clobber_destinations(const struct lifter *lifter, unsigned id)
{
	int first = 0, count = 1;
	int64_t amount = 0;
	/* clang-format off */
	switch (id) {
	case ARM_INS_CMP: case ARM_INS_CMN: case ARM_INS_TST: case ARM_INS_TEQ:
		count = 0;
		break;
	case ARM_INS_UMULL: case ARM_INS_SMULL: case ARM_INS_UMLAL: case ARM_INS_SMLAL:
	case ARM_INS_UMAAL: case ARM_INS_SMLALBB: case ARM_INS_SMLALBT: case ARM_INS_SMLALTB:
	case ARM_INS_SMLALTT: case ARM_INS_SMLALD: case ARM_INS_SMLALDX: case ARM_INS_SMLSLD:
	case ARM_INS_SMLSLDX: case ARM_INS_LDREXD: case ARM_INS_LDAEXD:
		count = 2;
		break;
	case ARM_INS_VMOV:
		count = operand_register(lifter, 0) == NO_REGISTER ? 0 : 2;
		break;
	case ARM_INS_MRC: case ARM_INS_MRC2: case ARM_INS_MRRC: case ARM_INS_MRRC2:
		first = count = 2;
		break;
	default:
		break;
	}
	/* clang-format on */
	lifter->out->loads_exclusive =
		starts_with(lifter->decoded, "ldrex") || starts_with(lifter->decoded, "ldaex");
	lifter->out->stores_exclusive =
		starts_with(lifter->decoded, "strex") || starts_with(lifter->decoded, "stlex");
	if (starts_with(lifter->decoded, "st") && !lifter->out->stores_exclusive)
		count = 0;
	for (int at = first; at < first + count; at++)
		clobber(lifter->out, operand_register(lifter, at));

	enum writeback writeback = writeback_of(lifter->decoded, &amount);
	for (int at = 0; writeback != WRITEBACK_NONE && at < lifter->count; at++) {
		if (lifter->operands[at].type != ARM_OP_MEM)
			continue;
		int base = general(lifter->operands[at].mem.base);
		bool whole_doubles = (id == ARM_INS_VLD1 || id == ARM_INS_VST1) &&
				     strstr(lifter->decoded->op_str, "}, [") &&
				     !strstr(lifter->decoded->op_str, "]}");
		if (writeback == WRITEBACK_BEFORE && whole_doubles)
			emit_add(lifter->out, base, base, at * 8);
		else
			clobber(lifter->out, base);
	}
}

static void clobber_floats(const struct lifter *lifter)
{
	if (!starts_with(lifter->decoded, "v") || starts_with(lifter->decoded, "vst") ||
	    starts_with(lifter->decoded, "vpush") || starts_with(lifter->decoded, "vcmp"))
		return;
	bool writes_all =
		starts_with(lifter->decoded, "vld") || starts_with(lifter->decoded, "vpop") ||
		starts_with(lifter->decoded, "vswp") || starts_with(lifter->decoded, "vtrn") ||
		starts_with(lifter->decoded, "vzip") || starts_with(lifter->decoded, "vuzp");
	for (int at = 0; at < (writes_all ? lifter->count : MIN(lifter->count, 1)); at++) {
		int reg = lifter->operands[at].type == ARM_OP_REG ? lifter->operands[at].reg : 0;
		if (is_double(reg)) {
			clobber_float(lifter->out, reg - ARM_REG_D0);
		} else if (reg >= ARM_REG_S0 && reg <= ARM_REG_S31) {
			clobber_float(lifter->out, (reg - ARM_REG_S0) / 2);
		} else if (reg >= ARM_REG_Q0 && reg <= ARM_REG_Q15) {
			clobber_float(lifter->out, (reg - ARM_REG_Q0) * 2);
			clobber_float(lifter->out, (reg - ARM_REG_Q0) * 2 + 1);
		}
	}
}

/* False if only its destinations are known. */
static bool lift_decoded(const struct lifter *lifter, unsigned id)
{
	/* clang-format off */
	switch (id) {
	case ARM_INS_LDR: case ARM_INS_LDRD: case ARM_INS_VLDR:
		return lift_single(lifter, EFFECT_LOAD, 4, false);
	case ARM_INS_LDRB: case ARM_INS_LDRSB:
		return lift_single(lifter, EFFECT_LOAD, 1, id == ARM_INS_LDRSB);
	case ARM_INS_LDRH: case ARM_INS_LDRSH:
		return lift_single(lifter, EFFECT_LOAD, 2, id == ARM_INS_LDRSH);
	case ARM_INS_STR: case ARM_INS_STRD: case ARM_INS_VSTR:
		return lift_single(lifter, EFFECT_STORE, 4, false);
	case ARM_INS_STRB: case ARM_INS_STRH:
		return lift_single(lifter, EFFECT_STORE, id == ARM_INS_STRB ? 1 : 2, false);
	case ARM_INS_POP: case ARM_INS_VPOP: case ARM_INS_LDM: case ARM_INS_VLDMIA:
		return lift_multiple(lifter, EFFECT_LOAD, INCREMENT_AFTER);
	case ARM_INS_LDMIB:
		return lift_multiple(lifter, EFFECT_LOAD, INCREMENT_BEFORE);
	case ARM_INS_LDMDA:
		return lift_multiple(lifter, EFFECT_LOAD, DECREMENT_AFTER);
	case ARM_INS_LDMDB: case ARM_INS_VLDMDB:
		return lift_multiple(lifter, EFFECT_LOAD, DECREMENT_BEFORE);
	case ARM_INS_STM: case ARM_INS_VSTMIA:
		return lift_multiple(lifter, EFFECT_STORE, INCREMENT_AFTER);
	case ARM_INS_STMIB:
		return lift_multiple(lifter, EFFECT_STORE, INCREMENT_BEFORE);
	case ARM_INS_STMDA:
		return lift_multiple(lifter, EFFECT_STORE, DECREMENT_AFTER);
	case ARM_INS_PUSH: case ARM_INS_VPUSH: case ARM_INS_STMDB: case ARM_INS_VSTMDB:
		return lift_multiple(lifter, EFFECT_STORE, DECREMENT_BEFORE);
	case ARM_INS_ADD: case ARM_INS_ADDW: case ARM_INS_SUB: case ARM_INS_SUBW:
	case ARM_INS_AND: case ARM_INS_BIC: case ARM_INS_ORR: case ARM_INS_MOVT: case ARM_INS_CMP:
		return lift_arithmetic(lifter, id);
	case ARM_INS_LSL: case ARM_INS_LSR:
		return lift_shift(lifter, id == ARM_INS_LSL);
	case ARM_INS_MOV: case ARM_INS_MOVW: case ARM_INS_MVN: case ARM_INS_ADR:
#if CS_API_MAJOR >= 5
	case ARM_INS_MOVS:
#endif
		return lift_move(lifter, id);
	case ARM_INS_B: case ARM_INS_BL: case ARM_INS_BX: case ARM_INS_BLX:
	case ARM_INS_CBZ: case ARM_INS_CBNZ:
		lift_branch(lifter, id);
		return true;
	case ARM_INS_TBB: case ARM_INS_TBH:
		lift_table_branch(lifter, id == ARM_INS_TBB ? 1 : 2);
		return true;
	case ARM_INS_SVC:
		lifter->out->control = CONTROL_SYSCALL;
		clobber(lifter->out, ARM_R0);
		return true;
	case ARM_INS_BKPT:
		lifter->out->is_breakpoint = true;
		return true;
	case ARM_INS_UDF: case ARM_INS_TRAP:
		lifter->out->control = CONTROL_TRAP;
		return true;
	default:
		return false;
	}
	/* clang-format on */
}

static void find_indirect_jump(struct instruction *out)
{
	bool writes_pc = out->clobbers & REG_BIT(ARM_PC);
	for (int i = 0; i < out->effect_count; i++) {
		const struct effect *effect = &out->effects[i];
		if (effect->reg != ARM_PC || effect->kind == EFFECT_STORE)
			continue;
		writes_pc = true;
		out->interworks |= effect->kind == EFFECT_LOAD || out->isa == ISA_ARM;
	}
	if (writes_pc && out->control == CONTROL_NEXT)
		out->control = CONTROL_JUMP_INDIRECT;
}

bool lift_arm(struct decoder *decoder, struct code_point at, struct bytes code,
	      struct instruction *out)
{
	bool thumb = at.isa == ISA_THUMB, in_block = thumb && (at.it & 15);
	out->size = thumb && is_narrow_thumb(code) ? 2 : 4;
	if (code.size < out->size)
		return false;
	code.size = out->size;
	if (thumb && is_thumb_it(code)) {
		out->next_it = code.data[0];
		return true;
	}
	if (in_block) {
		out->condition = MIN(at.it >> 4, COND_ALWAYS);
		out->next_it = at.it & 7 ? (at.it & 0xe0) | (at.it << 1 & 0x1f) : 0;
	}
	const cs_insn *decoded = decoder_decode(decoder, at, code);
	if (!decoded) {
		/* Newer SIMD and cryptography instructions go on, and write no general register. */
		uint8_t top = code.data[thumb ? 1 : 3];
		bool simd = thumb ? (top & 0xec) == 0xec
				  : (top & 0xfe) == 0xf2 || (top >= 0xfc && top != 0xff);
		out->undecoded = true;
		out->control = simd ? CONTROL_NEXT : CONTROL_TRAP;
		return true;
	}
	const cs_arm *detail = &decoded->detail->arm;
	struct lifter lifter = {decoded, detail->operands, detail->op_count,
				at.address + (thumb ? 4 : 8), out};
	unsigned id = decoded->id;
	if (!in_block && detail->cc >= ARM_CC_EQ && detail->cc < ARM_CC_AL)
		out->condition = detail->cc - ARM_CC_EQ;
	/* Inside an IT block, 16-bit arithmetic leaves the flags alone. */
	out->sets_flags = (detail->update_flags && !(in_block && out->size == 2)) ||
			  id == ARM_INS_CMP || id == ARM_INS_CMN || id == ARM_INS_TST ||
			  id == ARM_INS_TEQ || id == ARM_INS_VMRS || id == ARM_INS_MSR;
	if (!lift_decoded(&lifter, id))
		clobber_destinations(&lifter, id);
	clobber_floats(&lifter);
	out->is_padding |= starts_with(decoded, "nop") || !load_le(code.data, out->size);
	find_indirect_jump(out);
	out->is_relocatable =
		out->control == CONTROL_NEXT && id != ARM_INS_ADR && !strstr(decoded->op_str, "pc");
	return true;
}
