#include "disasm/jumps.h"

#include "disasm/successors.h"
#include "disasm/sweep.h"

enum {
	TABLE_ENTRIES_MAX = 4096,
	/* How far the cold part of a function may lie from the rest. */
	FUNCTION_REACH = 1 << 28,
};

struct resolver {
	const struct setting *setting;
	const struct instruction *jump;
	const struct state *state;
	target_visitor *visit;
	void *context;
};

static bool is_target(const struct resolver *resolver, struct code_point at)
{
	const struct code_source *source = &resolver->setting->code->source;
	unsigned alignment = isa_alignment(at.isa);
	return at.address % alignment == 0 && source->fetch(source->context, at.address, 1).size;
}

static enum jump_kind go_to(const struct resolver *resolver, uint64_t pointer,
			    enum jump_kind otherwise)
{
	const struct arch *arch = resolver->setting->code->arch;
	struct code_point target = indirect_target(arch, resolver->jump, pointer);
	if (is_arm_kernel_helper(arch, target.address))
		return JUMP_TAIL_CALL;
	if (!is_target(resolver, target))
		return otherwise;
	resolver->visit(resolver->context, target, false);
	return JUMP_WITHIN;
}

static bool table_target(const struct resolver *resolver, const struct term *table, uint64_t index,
			 uint64_t *pointer)
{
	const struct code_source *source = &resolver->setting->code->source;
	if (table->kind == TERM_INDEXED) {
		*pointer = (table->offset + (index << table->shift)) | table->odd;
		return true;
	}
	if (!source->read(source->context, table->address + (index << table->stride), table->size,
			  false, pointer))
		return false;
	if (table->is_signed)
		*pointer = sign_extend(*pointer, table->size * 8);
	*pointer = ((*pointer << table->shift) + table->offset) | table->odd;
	return true;
}

/* A table of unknown length ends where its entries stop making sense, or its first target starts.
 */
static enum jump_kind through_table(const struct resolver *resolver, struct term table)
{
	const struct state *state = resolver->state;
	const struct instruction *jump = resolver->jump;
	bool bounded = state->bound && !table.depth, exact = bounded && state->bound_is_exact;
	uint64_t count = MIN(bounded ? state->bound : UINT16_MAX, TABLE_ENTRIES_MAX);
	uint64_t table_end = UINT64_MAX, previous = 0, index = 0;
	if (table.kind == TERM_INDEXED) {
		/* A jump into a row of branches, or into an unrolled loop. */
		if ((uint64_t)table.offset - jump->address + 4096 > 8192)
			return JUMP_UNKNOWN;
		count = exact ? count : 1;
	} else if (!table.stride && table.size > 1) {
		table.stride = __builtin_ctz(table.size);
	}
	for (; index < count; index++) {
		uint64_t pointer;
		if (table.address + (index << table.stride) >= table_end ||
		    !table_target(resolver, &table, index, &pointer))
			break;
		struct code_point target =
			indirect_target(resolver->setting->code->arch, jump, pointer);
		bool in_table = table.kind == TERM_ENTRY &&
				target.address - table.address <= index << table.stride;
		if (in_table ||
		    target.address - jump->address + FUNCTION_REACH > 2 * FUNCTION_REACH ||
		    !is_target(resolver, target) ||
		    (index && !exact && target.address != previous &&
		     !is_instruction_start(resolver->setting->code, target)))
			break;
		if (target.address > table.address && table.kind == TERM_ENTRY)
			table_end = MIN(table_end, target.address);
		if (target.address != previous)
			resolver->visit(resolver->context, target, index && !exact);
		previous = target.address;
	}
	return index ? JUMP_WITHIN : JUMP_UNKNOWN;
}

static enum jump_kind through_cell(const struct resolver *resolver, const struct term *cell,
				   bool into_imports)
{
	const struct code_source *source = &resolver->setting->code->source;
	uint64_t pointer;
	if (cell->offset || cell->odd ||
	    source->read(source->context, cell->address, cell->size, true, &pointer) ||
	    source->is_resolver_slot(source->context, cell->address))
		return term_evaluate(resolver->setting, cell, &pointer)
			       ? go_to(resolver, pointer, JUMP_UNKNOWN)
			       : JUMP_UNKNOWN;
	enum import found = into_imports ? source->import(source->context, cell->address, &pointer)
					 : IMPORT_UNKNOWN;
	if (found == IMPORT_FOUND)
		return go_to(resolver, pointer, JUMP_TAIL_CALL);
	return found == IMPORT_NORETURN ? JUMP_NOWHERE : JUMP_TAIL_CALL;
}

static bool was_popped(const struct arch *arch, const struct state *state, const struct term *value)
{
	if (value->kind != TERM_INITIAL || !value->depth || value->offset)
		return false;
	struct term slot = term_source(value);
	return state_gave_up(state, arch, &slot, 0);
}

enum jump_kind jump_resolve(const struct setting *setting, const struct instruction *jump,
			    const struct state *state, bool into_imports, target_visitor *visit,
			    void *context)
{
	const struct arch *arch = setting->code->arch;
	const struct resolver resolver = {setting, jump, state, visit, context};
	const struct term *pointer = &state->regs[arch->pc];
	struct term entry_link = term_return_address(arch);
	bool is_own_link = arch->link != NO_REGISTER && term_equal(pointer, &entry_link);
	if (jump->is_return && jump->isa == ISA_THUMB && !state->in_table_helper)
		return JUMP_RETURN;
	if (pointer->kind == TERM_CONSTANT)
		return go_to(&resolver, pointer->offset, JUMP_UNKNOWN);
	if (jump->is_return && (pointer->kind != TERM_ENTRY || !state->in_table_helper))
		return JUMP_RETURN;
	/* x86 may pop a call's arguments into saved registers, and then switch. */
	if (state_gave_up(state, arch, &state->restored_from, 0) &&
	    (arch->link != NO_REGISTER || pointer->kind != TERM_ENTRY || !state->bound))
		return JUMP_TAIL_CALL;
	/* Thumb-1 cannot pop into LR, so it returns through a low register. */
	if (is_own_link || (jump->isa == ISA_THUMB && was_popped(arch, state, pointer)))
		return JUMP_RETURN;
	if (pointer->kind == TERM_CELL)
		return through_cell(&resolver, pointer, into_imports);
	if (pointer->kind == TERM_ENTRY || pointer->kind == TERM_INDEXED)
		return through_table(&resolver, *pointer);

	/* An actual target that follows a call may be the caller, whose frame is not ours. */
	uint64_t actual;
	if (term_evaluate(setting, pointer, &actual) &&
	    !code_call_before(setting->code, indirect_target(arch, jump, actual)))
		return go_to(&resolver, actual, JUMP_UNKNOWN);
	return JUMP_UNKNOWN;
}
