#include "frames/unwind/cross_check.h"

#include "disasm/callees.h"
#include "disasm/sweep.h"
#include "frames/unwind/analysis.h"

static constexpr int PROLOGUE_LENGTH_MAX = 16;

static uint64_t unmentioned_registers(const struct arch *arch, const struct row *row)
{
	uint64_t registers = arch->callee_saved;
	for (const struct rule *rule = row->rules; rule < row->rules + row->count; rule++)
		if (rule->reg >= 0 && rule->reg < REGS_MAX)
			registers &= ~REG_BIT(rule->reg);
	return registers;
}

/* Hand-written CFI often follows SP, but says nothing of what was pushed. */
static bool prologue_saves(struct code *code, struct code_point entry, uint64_t registers)
{
	const struct instruction *instruction = code_instruction(code, entry);
	for (int length = 0;
	     instruction && falls_through(instruction) && length < PROLOGUE_LENGTH_MAX; length++) {
		if (stack_transfers(code->arch, instruction, EFFECT_STORE) & registers)
			return true;
		instruction = code_instruction(code, point_after(instruction));
	}
	return false;
}

/* Compilers' tables hold at calls. Anywhere else, or if anything is odd, the code decides. */
static bool needs_check(struct code *code, const struct foothold *here, struct table_entry *entry,
			const struct result *result)
{
	const struct arch *arch = code->arch;
	const struct row *row = entry->row;
	if (!here->spot->is_readable || row->interrupts ||
	    (entry->checked && result->outcome == OUTCOME_PLAUSIBLE))
		return false;
	/* An EXIDX entry may be that of the function before. */
	if (here->frame.interrupted || result->outcome != OUTCOME_PLAUSIBLE || arch->id == ARCH_ARM)
		return true;
	if (row->cfa.kind == RULE_VALUE && row->cfa.base == arch->sp &&
	    (!row->cfa.offset || row->cfa.offset % arch->stack_alignment))
		return true;
	const struct instruction *call = result->caller.spot->call;
	struct code_point callee;
	if (!call)
		return false;
	if (callee_of(code, call, &callee) != IMPORT_FOUND ||
	    (callee.address != row->function.start && call->target != row->function.start))
		return true;
	/* A function that never returns may overwrite registers without saving them at all. */
	uint64_t unmentioned = unmentioned_registers(arch, row);
	entry->checked = !unmentioned || (call_fate(code, call) != FATE_NEVER_RETURNS &&
					  !prologue_saves(code, callee, unmentioned));
	return !entry->checked;
}

/* Adds what the code says of the registers that a table leaves unmentioned. */
static const struct row *completed_row(struct unwinder *unwinder, const struct row *table,
				       const struct row *code)
{
	struct row row = *table;
	for (const struct rule *rule = code->rules; rule < code->rules + code->count; rule++)
		if (!row_rule(table, rule->reg) &&
		    (rule->base != BASE_CFA || !row_rule(table, unwinder->space->arch->sp)))
			row_set(&row, *rule);
	return row.count == table->count ? table : unwinder_keep_row(unwinder, &row);
}

const char *cross_check(struct unwinder *unwinder, const struct foothold *here, enum method method,
			struct table_entry *entry, struct result *result, const char **doubt)
{
	if (!needs_check(&unwinder->code, here, entry, result))
		return nullptr;
	const struct analysis *analysis = analyse(unwinder, here, result);
	bool proved = analysis->row && !analysis->doubt;
	bool only_at_calls = method == METHOD_EXIDX && here->frame.interrupted;
	struct result by_code;
	if (proved)
		row_apply(unwinder, analysis->row, here, &by_code);
	if (proved && results_agree(result, &by_code)) {
		const struct row *row = completed_row(unwinder, entry->row, analysis->row);
		row_apply(unwinder, row, here, result);
		if (only_at_calls && !results_match(unwinder->space->arch, result, &by_code))
			return "it does not hold at this instruction";
		if (!analysis->is_particular) {
			entry->row = row;
			entry->checked = true;
		}
		return nullptr;
	}
	if (proved &&
	    (by_code.outcome == OUTCOME_PLAUSIBLE || result->outcome != OUTCOME_PLAUSIBLE))
		return result_has_caller(result) ? "the code contradicts it"
						 : outcome_reason(result->outcome);
	if (only_at_calls || proved)
		*doubt = "its callee's table could not be confirmed from the code";
	return nullptr;
}

/* AArch64's static start-up code has a jump to main within the entry for _start. */
bool may_be_outermost(struct unwinder *unwinder, const struct foothold *here)
{
	if (!here->frame.interrupted || !here->spot->is_readable)
		return true;
	const struct analysis *analysis = analyse(unwinder, here, nullptr);
	struct result result;
	return !analysis->returns || !row_apply(unwinder, analysis->row, here, &result);
}
