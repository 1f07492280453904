#include "disasm/lift.h"

void emit_transfer(struct instruction *out, const struct transfer *transfer)
{
	struct effect address = transfer->address;
	for (int i = 0; transfer->kind == EFFECT_LOAD && i < transfer->count - 1; i++) {
		int reg = transfer->regs[i];
		if (reg != NO_REGISTER && (reg == address.base || reg == address.index)) {
			emit(out, EFFECT_ADD, REG_TEMPORARY, address);
			address = address_of(REG_TEMPORARY, 0);
		}
	}
	address.size = transfer->size;
	address.is_signed = transfer->is_signed;
	for (int i = 0; i < transfer->count; i++, address.offset += transfer->size) {
		/* Loads from fixed addresses are kept regardless: they reveal literal pools. */
		if (transfer->regs[i] != NO_REGISTER || address.base == NO_REGISTER ||
		    transfer->count <= 2)
			emit(out, transfer->kind, transfer->regs[i], address);
	}
}

enum writeback writeback_of(const cs_insn *decoded, int64_t *amount)
{
	const char *open = strrchr(decoded->op_str, '[');
	const char *close = open ? strchr(open, ']') : nullptr;
	if (!close || !close[1])
		return WRITEBACK_NONE;
	if (close[1] == '!')
		return WRITEBACK_BEFORE;
	if (strncmp(close, "], #", 4) != 0)
		return WRITEBACK_AFTER_REGISTER;
	*amount = (int64_t)strtoull(close + 4, nullptr, 0);
	return WRITEBACK_AFTER;
}

void emit_indexed_transfer(struct instruction *out, const cs_insn *decoded,
			   struct transfer *transfer)
{
	int base = transfer->address.base;
	int64_t amount = 0;
	enum writeback writeback = writeback_of(decoded, &amount);
	if (base == NO_REGISTER)
		writeback = WRITEBACK_NONE;
	if (writeback >= WRITEBACK_AFTER)
		transfer->address = address_of(base, 0);
	emit_transfer(out, transfer);
	if (writeback == WRITEBACK_BEFORE)
		emit(out, EFFECT_ADD, base, transfer->address);
	else if (writeback == WRITEBACK_AFTER)
		emit_add(out, base, base, (int32_t)amount);
	else if (writeback == WRITEBACK_AFTER_REGISTER && transfer->step)
		emit(out, EFFECT_ADD, base, *transfer->step);
	else if (writeback == WRITEBACK_AFTER_REGISTER)
		clobber(out, base);
}

void clobber_float(struct instruction *out, int number)
{
	int reg = REG_SAVED_FLOAT + number - 8;
	for (int i = 0; i < out->effect_count; i++)
		if (out->effects[i].reg == reg)
			return;
	if (reg >= REG_SAVED_FLOAT)
		clobber(out, reg);
}
