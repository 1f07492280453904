/* Runs the program of a call frame entry up to an address. */
#include "frames/unwind/expression.h"
#include "frames/unwind/fde.h"
#include "frames/unwind/tables.h"

#include <libdwarf/dwarf.h>

enum {
	REMEMBERED_MAX = 16,
	PRIMARY_MASK = 0xc0,
	CFA_AARCH64_SET_RA_STATE = 0x2b,
	CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
	DWARF_A64_Z0 = 96,
};

struct state {
	struct row row;
	/* These outlast a CFA expression, since a later instruction may set only one of them. */
	int cfa_base;
	uint64_t cfa_offset;
};

struct interpreter {
	const struct arch *arch;
	const struct fde *fde;
	struct pointer_reader program;
	uint64_t location;
	struct state now;
	struct row initial;
	struct state *remembered;
	int remembered_count;
};

static uint64_t read_uleb(struct interpreter *in)
{
	return cursor_uleb(&in->program.cursor);
}

static uint64_t read_factored(struct interpreter *in, bool is_signed)
{
	return cursor_leb(&in->program.cursor, is_signed) * in->fde->data_factor;
}

/* NO_REGISTER for a column that is not kept. */
static int register_of(const struct interpreter *in, uint64_t column)
{
	/* Where an SVE register is saved, the vector register of its number lies first. */
	if (in->arch->id == ARCH_AARCH64 && column - DWARF_A64_Z0 < A64_FPSR - A64_V0)
		return A64_V0 + (int)(column - DWARF_A64_Z0);
	size_t offset;
	int reg = expression_register(in->arch, column, &offset);
	return offset ? NO_REGISTER : reg;
}

static void set_rule(struct interpreter *in, struct rule rule)
{
	if (rule.reg != NO_REGISTER)
		row_set(&in->now.row, rule);
}

static void restore_rule(struct interpreter *in, int reg)
{
	const struct rule *initial = row_rule(&in->initial, reg);
	if (initial)
		set_rule(in, *initial);
	else
		row_unset(&in->now.row, reg);
}

static struct rule copy_of(int reg, int source, uint64_t offset)
{
	if (source == NO_REGISTER)
		return (struct rule){.kind = RULE_UNKNOWN, .reg = reg};
	return rule_value(reg, source, (int64_t)offset);
}

static struct rule read_expression(struct interpreter *in, enum rule_kind kind, int reg)
{
	uint64_t size = read_uleb(in);
	return (struct rule){.kind = kind,
			     .reg = reg,
			     .expression_size = (uint32_t)size,
			     .expression = cursor_take(&in->program.cursor, size)};
}

/* Runs an instruction whose first operand is a column; false for any other. */
static bool run_register_instruction(struct interpreter *in, uint8_t opcode)
{
	int reg = register_of(in, read_uleb(in));
	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_rule(in, rule_at(reg, BASE_CFA,
				     read_factored(in, opcode == DW_CFA_offset_extended_sf)));
		return true;
	case DW_CFA_GNU_negative_offset_extended:
		set_rule(in, rule_at(reg, BASE_CFA, -read_factored(in, false)));
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_rule(in, rule_value(reg, BASE_CFA,
					read_factored(in, opcode == DW_CFA_val_offset_sf)));
		return true;
	case DW_CFA_restore_extended:
		restore_rule(in, reg);
		return true;
	case DW_CFA_undefined:
		set_rule(in, copy_of(reg, NO_REGISTER, 0));
		return true;
	case DW_CFA_same_value:
		/* Said of SP, it means the usual thing: the caller's is the CFA. */
		if (reg == in->arch->sp)
			row_unset(&in->now.row, reg);
		else
			set_rule(in, copy_of(reg, reg, 0));
		return true;
	case DW_CFA_register:
		set_rule(in, copy_of(reg, register_of(in, read_uleb(in)), 0));
		return true;
	case DW_CFA_expression:
		set_rule(in, read_expression(in, RULE_AT_EXPRESSION, reg));
		return true;
	case DW_CFA_val_expression:
		set_rule(in, read_expression(in, RULE_VALUE_EXPRESSION, reg));
		return true;
	default:
		return false;
	}
}

/* Runs an instruction that defines the CFA; false for any other. */
static bool run_cfa_instruction(struct interpreter *in, uint8_t opcode)
{
	struct state *now = &in->now;
	switch (opcode) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		now->cfa_base = register_of(in, read_uleb(in));
		now->cfa_offset =
			opcode == DW_CFA_def_cfa ? read_uleb(in) : read_factored(in, true);
		break;
	case DW_CFA_def_cfa_register:
		now->cfa_base = register_of(in, read_uleb(in));
		break;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		now->cfa_offset =
			opcode == DW_CFA_def_cfa_offset ? read_uleb(in) : read_factored(in, true);
		if (now->row.cfa.kind == RULE_VALUE_EXPRESSION)
			return true;
		break;
	case DW_CFA_def_cfa_expression:
		now->row.cfa = read_expression(in, RULE_VALUE_EXPRESSION, NO_REGISTER);
		return true;
	default:
		return false;
	}
	now->row.cfa = copy_of(NO_REGISTER, now->cfa_base, now->cfa_offset);
	return true;
}

static bool run_instruction(struct interpreter *in)
{
	struct cursor *cursor = &in->program.cursor;
	uint8_t byte = cursor_u8(cursor), low = byte & ~PRIMARY_MASK;
	uint8_t opcode = byte & PRIMARY_MASK ? byte & PRIMARY_MASK : byte;
	switch (opcode) {
	case DW_CFA_advance_loc:
		in->location += low * in->fde->code_factor;
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		in->location += cursor_uint(cursor, 1U << (opcode - DW_CFA_advance_loc1)) *
				in->fde->code_factor;
		return true;
	case DW_CFA_set_loc:
		in->location = pointer_read(&in->program, in->fde->address_encoding);
		return true;
	case DW_CFA_offset:
		set_rule(in, rule_at(register_of(in, low), BASE_CFA, read_factored(in, false)));
		return true;
	case DW_CFA_restore:
		restore_rule(in, register_of(in, low));
		return true;
	case DW_CFA_remember_state:
		if (in->remembered_count == REMEMBERED_MAX)
			return false;
		in->remembered[in->remembered_count++] = in->now;
		return true;
	case DW_CFA_restore_state:
		if (!in->remembered_count)
			return false;
		in->now = in->remembered[--in->remembered_count];
		return true;
	case DW_CFA_GNU_args_size:
		read_uleb(in);
		return true;
	case DW_CFA_nop:
		return true;
	case CFA_AARCH64_SET_RA_STATE:
		read_uleb(in);
		cursor_sleb(cursor);
		[[fallthrough]];
	case DW_CFA_AARCH64_negate_ra_state:
	case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
		/* Signed or not, the walker strips every return address. */
		return in->arch->id == ARCH_AARCH64;
	default:
		return run_cfa_instruction(in, opcode) || run_register_instruction(in, opcode);
	}
}

/* Stops at the first advance beyond `address`, and can go on from there. */
static bool run_through(struct interpreter *in, uint64_t address)
{
	while (cursor_left(&in->program.cursor) && in->location <= address)
		if (!run_instruction(in))
			return false;
	return !in->program.cursor.failed;
}

static bool start(struct interpreter *in, const struct arch *arch, const struct fde *fde,
		  struct state *remembered)
{
	*in = (struct interpreter){.arch = arch,
				   .fde = fde,
				   .program = fde->common_program,
				   .location = fde->range.start,
				   .now.cfa_base = NO_REGISTER,
				   .remembered = remembered};
	bool sound = run_through(in, UINT64_MAX);
	in->initial = in->now.row;
	in->program = fde->program;
	return sound;
}

/* Turns the rule of the return-address column into that of the PC. */
static const char *set_return_address(const struct interpreter *in, struct row *row)
{
	int reg = register_of(in, in->fde->return_column), pc = in->arch->pc;
	const struct rule *found = row_rule(row, reg);
	if (reg == NO_REGISTER || (!found && reg == pc))
		return "the entry does not say where the return address is";
	struct rule rule = found ? *found : rule_value(reg, reg, 0);
	row->outermost = rule.kind == RULE_UNKNOWN;
	rule.reg = pc;
	if (!row->interrupts)
		row_unset(row, reg);
	row_set(row, rule);
	if (!row->outermost && row->cfa.kind == RULE_UNKNOWN)
		return "the entry does not define the frame's address";
	return nullptr;
}

static const char *current_row(const struct interpreter *in, uint64_t bias, struct row *row)
{
	row_copy(row, &in->now.row);
	row->interrupts = in->fde->signal_frame;
	row->bias = bias;
	row->function = (struct span){in->fde->range.start + bias, in->fde->range.end + bias};
	return set_return_address(in, row);
}

static const char *find_entry(struct binary *binary, uint64_t address, struct fde *fde)
{
	const char *problem = fde_find(binary, EH_FRAME, address, fde);
	return problem && fde_count(binary, DEBUG_FRAME)
		       ? fde_find(binary, DEBUG_FRAME, address, fde)
		       : problem;
}

const char *cfi_row(struct binary *binary, uint64_t bias, uint64_t address, struct row *row)
{
	struct fde fde;
	struct interpreter in;
	struct state remembered[REMEMBERED_MAX];
	const char *problem = find_entry(binary, address, &fde);
	if (problem)
		return problem;
	if (!start(&in, binary->arch, &fde, remembered) || !run_through(&in, address))
		return "the entry's instructions are damaged";
	return current_row(&in, bias, row);
}

void cfi_each_row(struct binary *binary, uint64_t address, row_visitor *visit, void *context)
{
	struct fde fde;
	struct interpreter in;
	struct state remembered[REMEMBERED_MAX];
	if (find_entry(binary, address, &fde) || !start(&in, binary->arch, &fde, remembered))
		return;
	for (uint64_t at = fde.range.start; at < fde.range.end && run_through(&in, at);) {
		struct span code = {at, in.location > at ? MIN(in.location, fde.range.end)
							 : fde.range.end};
		struct row row;
		if (!current_row(&in, 0, &row))
			visit(context, code, &row);
		at = code.end;
	}
}
