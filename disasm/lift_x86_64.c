/* x86-64 to effects. */
#include "disasm/lift.h"

struct lifter {
	const cs_insn *decoded;
	const cs_x86_op *operands;
	int count;
	struct instruction *out;
};

/* The general register of which `reg` is a part. */
static int general(unsigned reg)
{
	/* clang-format off */
	switch (reg) {
	case X86_REG_RAX: case X86_REG_EAX: case X86_REG_AX: case X86_REG_AL: case X86_REG_AH:
		return X86_RAX;
	case X86_REG_RDX: case X86_REG_EDX: case X86_REG_DX: case X86_REG_DL: case X86_REG_DH:
		return X86_RDX;
	case X86_REG_RCX: case X86_REG_ECX: case X86_REG_CX: case X86_REG_CL: case X86_REG_CH:
		return X86_RCX;
	case X86_REG_RBX: case X86_REG_EBX: case X86_REG_BX: case X86_REG_BL: case X86_REG_BH:
		return X86_RBX;
	case X86_REG_RSI: case X86_REG_ESI: case X86_REG_SI: case X86_REG_SIL:
		return X86_RSI;
	case X86_REG_RDI: case X86_REG_EDI: case X86_REG_DI: case X86_REG_DIL:
		return X86_RDI;
	case X86_REG_RBP: case X86_REG_EBP: case X86_REG_BP: case X86_REG_BPL:
		return X86_RBP;
	case X86_REG_RSP: case X86_REG_ESP: case X86_REG_SP: case X86_REG_SPL:
		return X86_RSP;
	default:
		break;
	}
	/* clang-format on */
	static const unsigned families[] = {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B};
	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (reg - families[i] < 8)
			return X86_R8 + (int)(reg - families[i]);
	return NO_REGISTER;
}

static int operand_register(const struct lifter *lifter, int index)
{
	bool present = index < lifter->count && lifter->operands[index].type == X86_OP_REG;
	return present ? general(lifter->operands[index].reg) : NO_REGISTER;
}

/* False for thread-local memory, whose base is not followed. */
static bool memory_address(const struct lifter *lifter, const cs_x86_op *operand,
			   struct effect *address)
{
	const x86_op_mem *memory = &operand->mem;
	*address = address_of(general(memory->base), memory->disp);
	if (memory->base == X86_REG_RIP)
		address->offset = (int64_t)(instruction_end(lifter->out) + memory->disp);
	address->index = general(memory->index);
	address->shift = memory->scale > 1 ? __builtin_ctz(memory->scale) : 0;
	address->size = operand->size;
	return memory->segment != X86_REG_FS && memory->segment != X86_REG_GS;
}

/* reg = operand, extended as MOVZX or MOVSX does. */
static bool emit_read(const struct lifter *lifter, int reg, const cs_x86_op *operand, bool narrow,
		      bool is_signed)
{
	struct effect address = address_of(NO_REGISTER, 0);
	if (operand->type == X86_OP_MEM) {
		if (!memory_address(lifter, operand, &address))
			return false;
		address.is_signed = is_signed;
	} else if (operand->type == X86_OP_IMM) {
		address.offset = operand->imm;
	} else if (general(operand->reg) == NO_REGISTER || operand->size < 4) {
		return false;
	} else if (is_signed) {
		address.index = general(operand->reg);
		address.index_size = operand->size;
		address.index_is_signed = true;
	} else {
		address.base = general(operand->reg);
	}
	address.narrow = narrow;
	emit(lifter->out, operand->type == X86_OP_MEM ? EFFECT_LOAD : EFFECT_ADD, reg, address);
	return true;
}

static bool lift_move(const struct lifter *lifter, bool is_signed)
{
	const cs_x86_op *to = &lifter->operands[0];
	struct effect address;
	if (to->type == X86_OP_MEM) {
		if (memory_address(lifter, to, &address))
			emit(lifter->out, EFFECT_STORE, operand_register(lifter, 1), address);
		return true;
	}
	int reg = operand_register(lifter, 0);
	return reg != NO_REGISTER && to->size >= 4 &&
	       emit_read(lifter, reg, &lifter->operands[1], to->size == 4, is_signed);
}

static bool lift_arithmetic(const struct lifter *lifter, unsigned id)
{
	const cs_x86_op *source = &lifter->operands[1];
	int reg = operand_register(lifter, 0);
	bool immediate = source->type == X86_OP_IMM;
	struct effect address = address_of(reg, immediate ? source->imm : 0);
	address.index = operand_register(lifter, 1);
	if (id == X86_INS_CMP) {
		if (immediate || (reg != NO_REGISTER && address.index != NO_REGISTER))
			emit(lifter->out, EFFECT_COMPARE, NO_REGISTER, address);
		return true;
	}
	if (lifter->count != 2 || reg == NO_REGISTER || lifter->operands[0].size < 4)
		return false;
	enum effect_kind kind = EFFECT_ADD;
	if (id == X86_INS_LEA) {
		memory_address(lifter, source, &address);
	} else if (id == X86_INS_XOR && address.index == reg) {
		address = address_of(NO_REGISTER, 0);
	} else if (id == X86_INS_AND && immediate) {
		kind = EFFECT_AND;
	} else if (id == X86_INS_SHL && immediate) {
		address = address_of(NO_REGISTER, 0);
		address.index = reg;
		address.shift = source->imm & 63;
	} else if (id == X86_INS_ADD && source->type == X86_OP_MEM) {
		if (!emit_read(lifter, REG_TEMPORARY, source, false, false))
			return false;
		address.index = REG_TEMPORARY;
	} else if (id == X86_INS_SUB && source->type != X86_OP_MEM) {
		address.offset = (int64_t)-(uint64_t)address.offset;
		address.subtract = !immediate;
	} else if (id != X86_INS_ADD) {
		return false;
	}
	address.narrow = lifter->operands[0].size == 4;
	emit(lifter->out, kind, reg, address);
	return true;
}

static void emit_push(struct instruction *out, int reg)
{
	emit(out, EFFECT_STORE, reg, address_of(X86_RSP, -8))->size = 8;
	emit_add(out, X86_RSP, X86_RSP, -8);
}

static void emit_pop(struct instruction *out, int reg)
{
	if (reg != NO_REGISTER)
		emit(out, EFFECT_LOAD, reg, address_of(X86_RSP, 0))->size = 8;
	if (reg != X86_RSP)
		emit_add(out, X86_RSP, X86_RSP, 8);
}

static void lift_push(const struct lifter *lifter)
{
	int reg = operand_register(lifter, 0);
	if (lifter->count && lifter->operands[0].type == X86_OP_MEM &&
	    emit_read(lifter, REG_TEMPORARY, &lifter->operands[0], false, false))
		reg = REG_TEMPORARY;
	emit_push(lifter->out, reg);
}

static void lift_branch(const struct lifter *lifter, bool links)
{
	struct instruction *out = lifter->out;
	if (lifter->operands[0].type == X86_OP_IMM) {
		out->control = links ? CONTROL_CALL : CONTROL_JUMP;
		out->target = lifter->operands[0].imm;
		return;
	}
	out->control = links ? CONTROL_CALL_INDIRECT : CONTROL_JUMP_INDIRECT;
	if (!emit_read(lifter, X86_RIP, &lifter->operands[0], false, false))
		clobber(out, X86_RIP);
}

/* Of a conditional branch, in ARM's terms; COND_ALWAYS for any other instruction. */
static enum condition branch_condition(const cs_insn *decoded)
{
	static const unsigned ids[] = {
		[COND_EQ] = X86_INS_JE,  [COND_NE] = X86_INS_JNE, [COND_HS] = X86_INS_JAE,
		[COND_LO] = X86_INS_JB,  [COND_HI] = X86_INS_JA,  [COND_LS] = X86_INS_JBE,
		[COND_GE] = X86_INS_JGE, [COND_LT] = X86_INS_JL,  [COND_GT] = X86_INS_JG,
		[COND_LE] = X86_INS_JLE,
	};
	const cs_detail *detail = decoded->detail;
	bool branches = memchr(detail->groups, X86_GRP_JUMP, detail->groups_count) ||
			decoded->id == X86_INS_LOOP || decoded->id == X86_INS_LOOPE ||
			decoded->id == X86_INS_LOOPNE || decoded->id == X86_INS_XBEGIN;
	if (!branches || detail->x86.op_count != 1 || detail->x86.operands[0].type != X86_OP_IMM)
		return COND_ALWAYS;
	for (size_t condition = 0; condition < COUNT_OF(ids); condition++)
		if (ids[condition] == decoded->id)
			return condition;
	return COND_OTHER;
}

static void clobber_destinations(const struct lifter *lifter, unsigned id)
{
	struct instruction *out = lifter->out;
	const cs_detail *detail = lifter->decoded->detail;
	bool only_reads = id == X86_INS_TEST || id == X86_INS_BT || id == X86_INS_MUL ||
			  id == X86_INS_DIV || id == X86_INS_IDIV ||
			  (id == X86_INS_IMUL && lifter->count == 1);
	if (!only_reads)
		clobber(out, operand_register(lifter, 0));
	if (id == X86_INS_XCHG || id == X86_INS_XADD || id == X86_INS_MULX)
		clobber(out, operand_register(lifter, 1));
	if (id == X86_INS_CMPXCHG)
		clobber(out, X86_RAX);
	for (int i = 0; i < detail->regs_write_count; i++)
		clobber(out, general(detail->regs_write[i]));
}

static bool lift_exchange(const struct lifter *lifter)
{
	int left = operand_register(lifter, 0), right = operand_register(lifter, 1);
	if (left == NO_REGISTER || right == NO_REGISTER || lifter->operands[0].size != 8)
		return false;
	emit_add(lifter->out, REG_TEMPORARY, left, 0);
	emit_add(lifter->out, left, right, 0);
	emit_add(lifter->out, right, REG_TEMPORARY, 0);
	return true;
}

/* False if only its destinations are known. */
static bool lift_decoded(const struct lifter *lifter, unsigned id)
{
	struct instruction *out = lifter->out;
	/* clang-format off */
	switch (id) {
	case X86_INS_MOV: case X86_INS_MOVABS: case X86_INS_MOVZX:
		return lift_move(lifter, false);
	case X86_INS_MOVSX: case X86_INS_MOVSXD:
		return lift_move(lifter, true);
	case X86_INS_CDQE:
		return emit_read(lifter, X86_RAX,
				 &(cs_x86_op){.type = X86_OP_REG, .reg = X86_REG_EAX, .size = 4},
				 false, true);
	case X86_INS_ADD: case X86_INS_SUB: case X86_INS_AND: case X86_INS_XOR: case X86_INS_SHL:
	case X86_INS_CMP: case X86_INS_LEA:
		return lift_arithmetic(lifter, id);
	case X86_INS_XCHG:
		return lift_exchange(lifter);
	case X86_INS_PUSH: case X86_INS_PUSHFQ:
		lift_push(lifter);
		return true;
	case X86_INS_POP: case X86_INS_POPFQ:
		emit_pop(out, operand_register(lifter, 0));
		return true;
	case X86_INS_ENTER:
		emit_push(out, X86_RBP);
		emit_add(out, X86_RBP, X86_RSP, 0);
		emit_add(out, X86_RSP, X86_RSP, -(lifter->operands[0].imm & 0xffff));
		return true;
	case X86_INS_LEAVE:
		emit_add(out, X86_RSP, X86_RBP, 0);
		emit_pop(out, X86_RBP);
		return true;
	case X86_INS_RET:
		emit_pop(out, X86_RIP);
		if (lifter->count)
			emit_add(out, X86_RSP, X86_RSP, lifter->operands[0].imm);
		out->control = CONTROL_JUMP_INDIRECT;
		out->is_return = true;
		return true;
	case X86_INS_CALL: case X86_INS_JMP:
		lift_branch(lifter, id == X86_INS_CALL);
		return true;
	case X86_INS_SYSCALL:
		out->control = CONTROL_SYSCALL;
		out->clobbers = REG_BIT(X86_RAX) | REG_BIT(X86_RCX) | REG_BIT(X86_R11);
		return true;
	case X86_INS_INT3: case X86_INS_NOP:
		out->is_breakpoint = id == X86_INS_INT3;
		out->is_padding = true;
		return true;
	case X86_INS_UD2: case X86_INS_HLT: case X86_INS_RETF: case X86_INS_RETFQ:
	case X86_INS_IRETD: case X86_INS_IRETQ: case X86_INS_LJMP: case X86_INS_LCALL:
		out->control = CONTROL_TRAP;
		return true;
	default:
		return false;
	}
	/* clang-format on */
}

bool lift_x86_64(struct decoder *decoder, struct code_point at, struct bytes code,
		 struct instruction *out)
{
	const cs_insn *decoded = decoder_decode(decoder, at, code);
	uint64_t clobbers = 0;
	/* capstone 4 also gives some EVEX instructions the wrong size. */
	size_t measured = !decoded || code.data[0] == 0x62 ? x86_measure(code, &clobbers) : 0;
	if (!decoded || (measured && measured != decoded->size)) {
		out->size = measured;
		out->clobbers = clobbers;
		out->undecoded = out->sets_flags = true;
		return measured != 0;
	}
	out->size = decoded->size;
	struct lifter lifter = {decoded, decoded->detail->x86.operands,
				decoded->detail->x86.op_count, out};
	out->sets_flags = memchr(decoded->detail->groups, X86_GRP_JUMP,
				 decoded->detail->groups_count) == nullptr &&
			  !starts_with(decoded, "mov") && decoded->id != X86_INS_LEA &&
			  decoded->id != X86_INS_NOP && decoded->id != X86_INS_PUSH &&
			  decoded->id != X86_INS_POP;
	if (lift_decoded(&lifter, decoded->id))
		return true;
	out->condition = branch_condition(decoded);
	if (out->condition == COND_ALWAYS)
		clobber_destinations(&lifter, decoded->id);
	else
		lift_branch(&lifter, false);
	return true;
}
