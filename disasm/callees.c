#include "disasm/callees.h"

#include "disasm/flow.h"
#include "disasm/successors.h"

enum {
	STUB_LENGTH_MAX = 6,
	STUB_CHAIN_MAX = 4,
	CALLEE_BUDGET = 6000,
};

static enum import follow_pointer(const struct setting *setting, const struct instruction *jump,
				  const struct term *pointer, struct code_point *to)
{
	struct code *code = setting->code;
	uint64_t value;
	enum import found = IMPORT_UNKNOWN;
	if (pointer->kind == TERM_CELL && !pointer->offset &&
	    !code->source.read(code->source.context, pointer->address, pointer->size, true, &value))
		found = code->source.import(code->source.context, pointer->address, &value);
	else if (term_evaluate(setting, pointer, &value))
		found = IMPORT_FOUND;
	if (found == IMPORT_FOUND)
		*to = indirect_target(code->arch, jump, value);
	return found;
}

/* A stub jumps on having changed nothing that a callee could see. False if `at` is not one. */
static bool through_stub(struct code *code, struct code_point *at, enum import *found)
{
	const struct arch *arch = code->arch;
	const struct setting setting = {code, nullptr};
	struct state state;
	state_init(&state, arch);
	struct code_point point = *at;
	for (int length = 0; length < STUB_LENGTH_MAX; length++) {
		const struct instruction *instruction = code_instruction(code, point);
		if (!instruction || instruction->condition != COND_ALWAYS || instruction->is_return)
			return false;
		state_apply(&state, &setting, instruction);
		if (state.regs[arch->sp].offset || state.slot_count)
			return false;
		if (instruction->control == CONTROL_JUMP && !length) {
			*at = point_of_target(instruction);
			return true;
		}
		if (instruction->control == CONTROL_JUMP_INDIRECT) {
			enum term_kind kind = state.regs[arch->pc].kind;
			if (kind != TERM_CELL && kind != TERM_CONSTANT)
				return false;
			*found = follow_pointer(&setting, instruction, &state.regs[arch->pc], at);
			return true;
		}
		if (instruction->control != CONTROL_NEXT)
			return false;
		point = point_after(instruction);
	}
	return false;
}

static enum import find_callee(struct code *code, const struct instruction *call,
			       struct code_point *callee)
{
	enum import found = IMPORT_FOUND;
	*callee = point_of_target(call);
	if (call->control == CONTROL_CALL_INDIRECT) {
		const struct setting setting = {code, nullptr};
		struct state state;
		state_init(&state, code->arch);
		state_apply(&state, &setting, call);
		found = follow_pointer(&setting, call, &state.regs[code->arch->pc], callee);
	}
	for (int chain = 0; found == IMPORT_FOUND && chain < STUB_CHAIN_MAX; chain++)
		if (!through_stub(code, callee, &found))
			break;
	return found;
}

struct callee {
	struct code_point entry;
	enum import found;
	enum fate fate;
	bool has_fate;
};

/* Direct calls to one address share a record. */
static struct callee *callee_record(struct code *code, const struct instruction *call)
{
	uint64_t key =
		point_key(call->control == CONTROL_CALL ? point_of_target(call) : point_of(call));
	struct callee *callee = map_find(&code->callees[call->control == CONTROL_CALL], key);
	if (!callee) {
		callee = map_add(&code->callees[call->control == CONTROL_CALL], key,
				 sizeof(*callee));
		callee->found = find_callee(code, call, &callee->entry);
	}
	return callee;
}

enum import callee_of(struct code *code, const struct instruction *call, struct code_point *entry)
{
	const struct callee *callee = callee_record(code, call);
	*entry = callee->entry;
	return callee->found;
}

bool is_balanced(const struct arch *arch, const struct state *state)
{
	struct term sp = term_initial(arch->sp, arch->link == NO_REGISTER ? arch->word_size : 0);
	return term_equal(&state->regs[arch->sp], &sp);
}

struct return_search {
	const struct arch *arch;
	enum fate fate;
};

/*
 * The search passes calls unchecked. Running off one that never returns leads into another
 * function, whose returns are out of balance here.
 */
static bool note_return(void *context, enum exit_kind kind, const struct state *state)
{
	struct return_search *search = context;
	const struct term *sp = &state->regs[search->arch->sp];
	bool lost_in_frame = kind == EXIT_UNKNOWN_JUMP && !state->calls &&
			     sp->kind == TERM_INITIAL && sp->base == search->arch->sp && !sp->depth;
	bool leaves = is_balanced(search->arch, state) &&
		      state->regs[search->arch->pc].kind != TERM_SPENT;
	if (leaves || lost_in_frame)
		search->fate = leaves && kind == EXIT_RETURN ? FATE_RETURNS : FATE_UNKNOWN;
	return search->fate == FATE_RETURNS;
}

static enum fate function_fate(struct code *code, struct code_point entry)
{
	if (!code_instruction(code, entry))
		return FATE_UNKNOWN;
	struct return_search search = {code->arch, FATE_NEVER_RETURNS};
	struct flow_request request = {
		.start = entry,
		.budget = CALLEE_BUDGET,
		.into_imports = true,
		.on_exit = note_return,
		.context = &search,
	};
	if (!flow_run(code, &request))
		return FATE_UNKNOWN;
	return search.fate;
}

enum fate call_fate(struct code *code, const struct instruction *call)
{
	struct callee *callee = callee_record(code, call);
	if (!callee->has_fate && callee->found != IMPORT_UNKNOWN)
		callee->fate = callee->found == IMPORT_FOUND ? function_fate(code, callee->entry)
							     : FATE_NEVER_RETURNS;
	callee->has_fate = true;
	return callee->fate;
}
