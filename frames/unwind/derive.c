#include "frames/unwind/derive.h"

#include "disasm/callees.h"
#include "disasm/flow.h"
#include "frames/unwind/code_row.h"

/* In instructions. */
enum {
	QUICK_FORWARD_BUDGET = 4000,
	QUICK_ENTRY_BUDGET = 30000,
	FULL_BUDGET = 150000,
	/* Further than this from its last instruction, a function is taken to have ended. */
	EXTENT_GAP = 1024,
	IMPLAUSIBLE_EXITS_MAX = 8,
};

struct inquiry inquiry_for(struct unwinder *unwinder, const struct foothold *here)
{
	return (struct inquiry){
		.unwinder = unwinder,
		.at = foothold_point(here),
		.at_call = here->spot->call != nullptr,
		.flags = foothold_flags(unwinder, here),
		.known = here->regs.known & ~REG_BIT(unwinder->space->arch->pc),
		.here = here,
	};
}

static void judge_finding(const struct inquiry *inquiry, struct finding *finding)
{
	finding->row.function = inquiry->function;
	finding->result.outcome = OUTCOME_NEEDS_REGISTER;
	if (inquiry->here)
		row_apply(inquiry->unwinder, &finding->row, inquiry->here, &finding->result);
}

struct forward {
	const struct inquiry *inquiry;
	struct finding *best;
	int implausible;
};

static int merit(const struct inquiry *inquiry, const struct finding *finding)
{
	bool plausible = !inquiry->here || finding->result.outcome == OUTCOME_PLAUSIBLE;
	return finding->found ? 1 + plausible + 2 * finding->returns : 0;
}

static bool note_way_out(void *context, enum exit_kind kind, const struct state *state)
{
	struct forward *forward = context;
	const struct inquiry *inquiry = forward->inquiry;
	const struct arch *arch = inquiry->unwinder->code.arch;
	const struct term *sp = &state->regs[arch->sp];
	/* What any other register leads to may be another context's stack, as in swapcontext. */
	bool guessed = state->guesses || !is_frame_register(arch, sp->base);
	struct finding finding = {
		.returns = kind != EXIT_UNKNOWN_JUMP,
		.is_particular = state->sized_by_actual,
		.guessed = guessed,
		.certain = kind != EXIT_UNKNOWN_JUMP && !state->calls && !guessed,
	};
	finding.found = row_from_exit(arch, state, inquiry->known, &finding.row);
	if (!finding.found)
		return false;
	judge_finding(inquiry, &finding);
	if (merit(inquiry, &finding) > merit(inquiry, forward->best))
		*forward->best = finding;
	return finding.returns && (!inquiry->here || finding.result.outcome == OUTCOME_PLAUSIBLE ||
				   ++forward->implausible == IMPLAUSIBLE_EXITS_MAX);
}

void derive_forward(const struct inquiry *inquiry, enum effort effort, struct finding *finding)
{
	struct code *code = &inquiry->unwinder->code;
	struct forward forward = {inquiry, finding, 0};
	const struct instruction *first = code_instruction(code, inquiry->at);
	struct flow_request request = {
		.start = inquiry->at,
		.flags = inquiry->at_call && first ? condition_holds(first->condition)
						   : inquiry->flags,
		.actual = inquiry->here ? &inquiry->here->regs : nullptr,
		.function_end = inquiry->function.end,
		.budget = effort == EFFORT_QUICK ? QUICK_FORWARD_BUDGET : FULL_BUDGET,
		.careful = effort == EFFORT_FULL,
		.on_exit = note_way_out,
		.context = &forward,
	};
	*finding = (struct finding){};
	flow_run(code, &request);
}

struct descent {
	const struct inquiry *inquiry;
	const struct arch *arch;
	uint64_t entry;
	enum effort effort;
	bool far;
	struct finding *finding;
	struct state at_goal; /* until the goal is reached, that at a jump which may lead there */
	bool lost_in_frame;
};

static bool is_at_entry_depth(const struct arch *arch, const struct state *state)
{
	struct term sp = term_initial(arch->sp, 0);
	return term_equal(&state->regs[arch->sp], &sp);
}

static bool is_goal(const struct inquiry *inquiry, const struct instruction *instruction,
		    const struct state *state)
{
	if (inquiry->at_call)
		return instruction_calls(instruction) &&
		       instruction_end(instruction) ==
			       instruction_end(
				       code_instruction(&inquiry->unwinder->code, inquiry->at));
	/* A table helper is followed as part of its caller, but has a frame of its own. */
	return !state->in_table_helper && instruction->address == inquiry->at.address &&
	       instruction->isa == inquiry->at.isa &&
	       (!inquiry->flags || (inquiry->flags & state->flags));
}

/* On x86-64 a function's first act shows in the stack's alignment at its calls. */
static bool is_aligned_for_call(const struct arch *arch, const struct state *state)
{
	const struct term *sp = &state->regs[arch->sp];
	return arch->link == NO_REGISTER && sp->kind == TERM_INITIAL && sp->base == arch->sp &&
	       (sp->offset - arch->word_size) % arch->stack_alignment == 0;
}

static bool leaves_function(const struct descent *descent, const struct instruction *instruction,
			    const struct state *state)
{
	const struct finding *finding = descent->finding;
	uint64_t goal = descent->inquiry->at.address;
	if (instruction->control != CONTROL_JUMP || instruction->condition != COND_ALWAYS ||
	    !is_at_entry_depth(descent->arch, state) || (descent->far && !finding->has_frame))
		return false;
	return instruction->target < MIN(descent->entry, goal) ||
	       instruction->target > MAX(finding->extent, goal) + EXTENT_GAP;
}

/*
 * Giving back more stack than was taken shows that the entry is a false one. Giving back less
 * shows only that the path ran off a call.
 */
static bool is_above_entry(const struct descent *descent, const struct state *state)
{
	const struct arch *arch = descent->arch;
	struct term entry_sp = term_initial(arch->sp, 0);
	bool above =
		term_related(&state->regs[arch->sp], &entry_sp) &&
		state->regs[arch->sp].offset > (arch->link == NO_REGISTER ? arch->word_size : 0);
	descent->finding->unbalanced |= above;
	return above;
}

static enum verdict note_instruction(void *context, const struct instruction *instruction,
				     const struct state *state)
{
	struct descent *descent = context;
	struct finding *finding = descent->finding;
	const struct arch *arch = descent->arch;
	/* A process starts by popping its arguments. */
	if (is_above_entry(descent, state) && descent->inquiry->known)
		return FLOW_END_PATH;
	bool calls = instruction_calls(instruction),
	     at_goal = is_goal(descent->inquiry, instruction, state);
	bool has_frame =
		(at_goal || (calls && !finding->saw_frame)) &&
		((calls && is_aligned_for_call(arch, state)) || state_has_saves(arch, state));
	finding->saw_frame |= has_frame;
	if (instruction->control == CONTROL_JUMP_INDIRECT && !finding->reached &&
	    !descent->lost_in_frame)
		state_copy(&descent->at_goal, state);
	/* A true entry's first call comes after the return address is safe. */
	if (calls && !finding->saw_frame && !instruction->has_inline_table) {
		finding->calls_unprepared = true;
		if (arch->link != NO_REGISTER && !descent->far && !at_goal &&
		    descent->inquiry->known)
			return FLOW_END_PATH;
	}
	if (instruction->address >= finding->extent &&
	    instruction->address - finding->extent < EXTENT_GAP)
		finding->extent = instruction_end(instruction);
	if (at_goal) {
		if (finding->reached)
			state_join(&descent->at_goal, state);
		else
			state_copy(&descent->at_goal, state);
		finding->reached = true;
		finding->has_frame = has_frame;
		if (descent->effort == EFFORT_QUICK)
			return FLOW_STOP;
	}
	return leaves_function(descent, instruction, state) ? FLOW_END_PATH : FLOW_GO_ON;
}

static bool note_exit(void *context, enum exit_kind kind, const struct state *state)
{
	struct descent *descent = context;
	struct finding *finding = descent->finding;
	struct term return_address = term_return_address(descent->arch);
	bool balanced = is_balanced(descent->arch, state);
	if (kind != EXIT_RETURN)
		finding->complete &= balanced && !descent->far;
	if (kind == EXIT_UNKNOWN_JUMP) {
		descent->lost_in_frame |= !balanced && state_has_saves(descent->arch, state);
	} else if (balanced && term_equal(&state->regs[descent->arch->pc], &return_address))
		finding->balanced = true;
	else
		is_above_entry(descent, state);
	return false;
}

void derive_from_entry(const struct inquiry *inquiry, struct code_point entry, enum effort effort,
		       bool far, struct finding *finding)
{
	struct code *code = &inquiry->unwinder->code;
	struct descent descent = {.inquiry = inquiry,
				  .arch = code->arch,
				  .entry = entry.address,
				  .effort = effort,
				  .far = far,
				  .finding = finding};
	struct flow_request request = {
		.start = entry,
		.goal = inquiry->at.address,
		.function_end = inquiry->function.end,
		.budget = effort == EFFORT_QUICK ? QUICK_ENTRY_BUDGET : FULL_BUDGET,
		.careful = effort == EFFORT_FULL,
		.exhaustive = effort == EFFORT_FULL,
		.landing_pads = effort == EFFORT_FULL,
		.into_imports = far && effort == EFFORT_FULL,
		.on_instruction = note_instruction,
		.on_exit = note_exit,
		.context = &descent,
	};
	*finding = (struct finding){.complete = true, .extent = entry.address};
	if (!flow_run(code, &request))
		finding->complete = false;
	/* Code amid a function that no known path reaches is where its unresolved jump goes. */
	finding->inferred =
		!finding->reached && descent.lost_in_frame && effort == EFFORT_FULL &&
		inquiry->at.address - entry.address < finding->extent + EXTENT_GAP - entry.address;
	if (!finding->reached && !finding->inferred)
		return;
	finding->certain = !descent.at_goal.calls && !descent.at_goal.guesses;
	if (finding->inferred ||
	    (inquiry->at_call && !code_instruction(code, inquiry->at)->has_inline_table))
		state_call(&descent.at_goal, code->arch);
	finding->found =
		row_from_entry(code->arch, &descent.at_goal, inquiry->known, &finding->row);
	if (finding->found)
		judge_finding(inquiry, finding);
}
