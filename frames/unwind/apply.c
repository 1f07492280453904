#include "frames/unwind/apply.h"

#include "frames/unwind/expression.h"

struct register_home rule_home(struct space *space, const struct row *row, const struct rule *rule,
			       const struct foothold *here, const uint64_t *cfa)
{
	const struct regs *regs = &here->regs;
	bool stored = rule->kind == RULE_AT || rule->kind == RULE_AT_EXPRESSION;
	struct register_home home = {stored ? HOME_MEMORY : HOME_COMPUTED, NO_REGISTER, 0};
	if (rule->kind == RULE_VALUE_EXPRESSION || rule->kind == RULE_AT_EXPRESSION) {
		if (!expression_for_rule(space, row, rule, here, cfa, &home.value))
			home.kind = HOME_UNKNOWN;
	} else if (rule->kind == RULE_VALUE && rule->base >= 0 && !rule->offset) {
		home = (struct register_home){HOME_REGISTER, rule->base, 0};
	} else if (rule->kind != RULE_UNKNOWN &&
		   (rule->base == BASE_CFA
			    ? cfa != nullptr
			    : rule->base == NO_REGISTER || regs_has(regs, rule->base))) {
		home.value = rule->base == BASE_CFA      ? *cfa
			     : rule->base == NO_REGISTER ? 0
							 : regs->value[rule->base];
		home.value += rule->offset;
	} else {
		home.kind = HOME_UNKNOWN;
	}
	home.value &= arch_word_mask(space->arch);
	return home;
}

static enum outcome rule_result(struct space *space, const struct row *row, const struct rule *rule,
				const struct foothold *here, const uint64_t *cfa, uint64_t *value)
{
	struct register_home home = rule_home(space, row, rule, here, cfa);
	const struct arch *arch = space->arch;
	*value = home.value;
	if (home.kind == HOME_UNKNOWN ||
	    (home.kind == HOME_REGISTER && !foothold_register(space, here, home.reg, value)))
		return OUTCOME_NEEDS_REGISTER;
	if (home.kind != HOME_MEMORY)
		return OUTCOME_PLAUSIBLE;
	uint64_t stored;
	if (!space_read_uint(space, home.value,
			     cfa && rule->reg == arch->status ? 4 : arch->word_size, &stored))
		return OUTCOME_NO_MEMORY;
	*value = (stored + (rule->kind == RULE_AT ? rule->addend : 0)) & arch_word_mask(arch);
	return OUTCOME_PLAUSIBLE;
}

static enum outcome recover_registers(struct space *space, const struct row *row,
				      const struct foothold *callee, struct result *result)
{
	const struct arch *arch = space->arch;
	struct regs *regs = &result->caller.regs;
	enum outcome outcome =
		rule_result(space, row, &row->cfa, callee, nullptr, &result->missing);
	result->has_cfa = outcome == OUTCOME_PLAUSIBLE;
	if (!result->has_cfa)
		return outcome;
	result->cfa = result->missing;
	*regs = callee->regs;
	result->caller.granules = callee->granules;
	regs->known &= arch->callee_saved;
	regs_set(regs, arch->sp, result->cfa);
	for (const struct rule *rule = row->rules; rule < row->rules + row->count; rule++) {
		uint64_t value;
		if (arch_is_vector_length(arch, rule->reg)) {
			outcome = rule_result(space, row, rule, callee, &result->cfa, &value);
			bool known = outcome == OUTCOME_PLAUSIBLE && value && value < GRANULES_LOST;
			result->caller.granules = known ? value : GRANULES_LOST;
		}
		if (rule->reg < 0 || rule->reg >= arch->general_count)
			continue;
		outcome = rule_result(space, row, rule, callee, &result->cfa, &value);
		regs->known &= ~REG_BIT(rule->reg);
		if (outcome == OUTCOME_PLAUSIBLE) {
			regs_set(regs, rule->reg, value);
		} else if (rule->reg == arch->pc || rule->reg == arch->sp) {
			result->missing = value;
			return outcome;
		}
	}
	return regs_has(regs, arch->pc) ? OUTCOME_PLAUSIBLE : OUTCOME_NEEDS_REGISTER;
}

static enum outcome judge(const struct arch *arch, const struct row *row,
			  const struct foothold *here, const struct foothold *caller)
{
	/* A handler may run on another stack, and the interrupted code may be anywhere. */
	if (row->interrupts)
		return OUTCOME_PLAUSIBLE;
	/* Only a rule that loads the stack pointer can describe a switch of stacks. */
	bool switches = row->cfa.kind != RULE_VALUE || row_rule(row, arch->sp);
	bool moves = caller->frame.sp > here->frame.sp ||
		     (caller->frame.sp == here->frame.sp && here->frame.interrupted);
	if (!moves && !(switches && caller->frame.sp != here->frame.sp))
		return OUTCOME_WRONG_WAY;
	if (caller->frame.trampoline || caller->spot->ends_coroutine)
		return OUTCOME_PLAUSIBLE;
	if (!caller->spot->is_code)
		return OUTCOME_NOT_CODE;
	return caller->spot->call || !caller->spot->is_readable ? OUTCOME_PLAUSIBLE
								: OUTCOME_NO_CALL;
}

bool row_apply(struct unwinder *unwinder, const struct row *row, const struct foothold *here,
	       struct result *result)
{
	struct space *space = unwinder->space;
	struct foothold *caller = &result->caller;
	result->outcome = recover_registers(space, row, here, result);
	if (result->outcome != OUTCOME_PLAUSIBLE)
		return false;
	bool by_status = row->interrupts && regs_has(&caller->regs, space->arch->status);
	caller->frame = (struct frame){
		.row = row,
		.index = here->frame.index + 1,
		.interrupted = row->interrupts,
		.isa = by_status ? target_isa(space->target, &caller->regs)
				 : arch_isa_of_pointer(space->arch,
						       caller->regs.value[space->arch->pc]),
	};
	caller->thread = here->thread;
	foothold_settle(unwinder, caller);
	/* Thumb-1's "mov pc, lr" returns to Thumb code without the low bit. */
	if (here->frame.isa == ISA_THUMB && caller->frame.isa == ISA_ARM && !row->interrupts &&
	    !caller->frame.trampoline && !caller->spot->call && caller->spot->is_readable &&
	    !caller->spot->ends_coroutine) {
		caller->frame.isa = ISA_THUMB;
		foothold_settle(unwinder, caller);
	}
	result->outcome = judge(space->arch, row, here, caller);
	return result->outcome == OUTCOME_PLAUSIBLE;
}

bool results_agree(const struct result *left, const struct result *right)
{
	return result_has_caller(left) && result_has_caller(right) &&
	       left->caller.frame.sp == right->caller.frame.sp &&
	       left->caller.frame.pc == right->caller.frame.pc;
}

bool results_match(const struct arch *arch, const struct result *left, const struct result *right)
{
	if (!results_agree(left, right))
		return false;
	const struct regs *one = &left->caller.regs, *other = &right->caller.regs;
	for (int reg = 0; reg < arch->pc; reg++)
		if ((arch->callee_saved & one->known & other->known & REG_BIT(reg)) &&
		    one->value[reg] != other->value[reg])
			return false;
	return true;
}

const char *outcome_reason(enum outcome outcome)
{
	static const char *const reasons[] = {
		[OUTCOME_NEEDS_REGISTER] = "its rule needs a register that was not saved",
		[OUTCOME_NO_MEMORY] = "its rule reads memory that is not there",
		[OUTCOME_WRONG_WAY] = "its rule moves the stack the wrong way",
		[OUTCOME_NOT_CODE] = "its return address is not in executable memory",
		[OUTCOME_NO_CALL] = "its return address follows no call",
	};
	return reasons[outcome];
}

void row_at_entry(const struct arch *arch, struct row *row)
{
	bool pushed = arch->link == NO_REGISTER;
	*row = (struct row){.cfa = rule_value(NO_REGISTER, arch->sp, pushed ? arch->word_size : 0)};
	row_set(row, pushed ? rule_at(arch->pc, BASE_CFA, -arch->word_size)
			    : rule_value(arch->pc, arch->link, 0));
}
