#include "frames/unwind/code_row.h"

enum {
	FRAME_SIZE_MAX = 1 << 30,
};

/* The descriptor's register for one in effects that a callee must preserve; else NO_REGISTER. */
static int preserved(const struct arch *arch, int reg)
{
	if (reg >= REG_SAVED_FLOAT)
		return reg - REG_SAVED_FLOAT < arch->saved_float_count
			       ? arch->first_saved_float + reg - REG_SAVED_FLOAT
			       : NO_REGISTER;
	return arch->callee_saved & REG_BIT(reg) ? reg : NO_REGISTER;
}

static bool is_among(uint64_t registers, int reg)
{
	return reg < REGS_MAX && (registers & REG_BIT(reg));
}

static struct rule unknown_rule(int reg)
{
	return (struct rule){.kind = RULE_UNKNOWN, .reg = reg};
}

static struct rule rule_for_term(int reg, const struct term *term, const struct term *cfa)
{
	if (term->kind != TERM_INITIAL || term->odd || term->base >= REG_SAVED_FLOAT)
		return unknown_rule(reg);
	if (!term->depth)
		return rule_value(reg, term->base, term->offset);
	struct term source = term_source(term);
	if (term->offset)
		return unknown_rule(reg);
	if (term_related(&source, cfa))
		return rule_at(reg, BASE_CFA, (int64_t)((uint64_t)source.offset - cfa->offset));
	return source.depth ? unknown_rule(reg) : rule_at(reg, source.base, source.offset);
}

static bool cfa_from_exit(const struct arch *arch, const struct term *sp, uint64_t known,
			  struct rule *cfa)
{
	if (sp->kind != TERM_INITIAL || sp->depth > 1 || !is_among(known, sp->base) ||
	    sp->offset > FRAME_SIZE_MAX || sp->offset < -FRAME_SIZE_MAX)
		return false;
	if (!sp->depth) {
		*cfa = rule_value(NO_REGISTER, sp->base, sp->offset);
		return sp->base != arch->sp || sp->offset >= 0;
	}
	/* Loaded through an argument, it belongs to another context, as in longjmp. */
	*cfa = rule_at(NO_REGISTER, sp->base, sp->at[0]);
	cfa->addend = (int32_t)sp->offset;
	return sp->base == arch->sp || arch_is_callee_saved(arch, sp->base);
}

bool row_from_exit(const struct arch *arch, const struct state *state, uint64_t known,
		   struct row *row)
{
	const struct term *sp = &state->regs[arch->sp], *pc = &state->regs[arch->pc];
	*row = (struct row){};
	struct rule back = rule_for_term(arch->pc, pc, sp);
	if (!cfa_from_exit(arch, sp, known, &row->cfa) || back.kind == RULE_UNKNOWN)
		return false;
	if (back.base == BASE_CFA
		    ? back.offset >= 0 || (pc->base == arch->sp && pc->at[0] < 0)
		    : !is_among(known, back.base) || (back.kind == RULE_VALUE && back.offset) ||
			      (back.kind == RULE_AT && !sp->depth))
		return false;
	row_set(row, back);
	for (int reg = 0; reg < EFFECT_REGS; reg++) {
		struct term same = term_initial(reg, 0);
		if (preserved(arch, reg) != NO_REGISTER && !term_equal(&state->regs[reg], &same))
			row_set(row, rule_for_term(preserved(arch, reg), &state->regs[reg], sp));
	}
	return true;
}

/* A known register that differs from `term` by a known amount: SP if it can be. */
static int register_near(const struct arch *arch, const struct state *state, uint64_t known,
			 const struct term *term)
{
	const uint64_t preferences[] = {REG_BIT(arch->sp), arch->callee_saved, UINT64_MAX};
	for (size_t i = 0; i < COUNT_OF(preferences); i++)
		for (int reg = 0; reg < arch->pc; reg++)
			if (is_among(known & preferences[i], reg) &&
			    term_related(&state->regs[reg], term))
				return reg;
	return NO_REGISTER;
}

static int64_t distance(const struct term *from, const struct term *to)
{
	return (int64_t)((uint64_t)to->offset - from->offset);
}

static struct rule rule_for_slot(const struct arch *arch, const struct state *state, uint64_t known,
				 int reg, const struct slot *slot)
{
	int base = register_near(arch, state, known, &slot->address);
	return base == NO_REGISTER
		       ? unknown_rule(reg)
		       : rule_at(reg, base, distance(&state->regs[base], &slot->address));
}

static bool cfa_from_entry(const struct arch *arch, const struct state *state, uint64_t known,
			   const struct term *cfa, struct rule *rule)
{
	int base = register_near(arch, state, known, cfa);
	if (base != NO_REGISTER) {
		*rule = rule_value(NO_REGISTER, base, distance(&state->regs[base], cfa));
		return base != arch->sp || rule->offset >= 0;
	}
	/* A function that realigns its stack keeps the old pointer in the new frame. */
	for (const struct slot *slot = state->slots; slot < state->slots + state->slot_count;
	     slot++) {
		*rule = rule_for_slot(arch, state, known, NO_REGISTER, slot);
		if (rule->kind == RULE_AT && term_related(&slot->value, cfa)) {
			rule->addend = (int32_t)distance(&slot->value, cfa);
			return true;
		}
	}
	return false;
}

/* Where the value that a function was entered with is now. */
static struct rule locate(const struct arch *arch, const struct state *state, uint64_t known,
			  const struct term *cfa, int reg, const struct term *wanted)
{
	bool in_place = !wanted->depth && term_equal(&state->regs[wanted->base], wanted);
	if (wanted->depth &&
	    !state_gave_up(state, arch, &(struct term){.kind = TERM_INITIAL, .base = arch->sp}, 0))
		return rule_at(reg, BASE_CFA, -arch->word_size);
	for (const struct slot *slot = state->slots; slot < state->slots + state->slot_count;
	     slot++) {
		if (!term_equal(&slot->value, wanted) ||
		    state_gave_up(state, arch, &slot->address, in_place ? 0 : arch->red_zone))
			continue;
		if (term_related(&slot->address, cfa))
			return rule_at(reg, BASE_CFA, distance(cfa, &slot->address));
		struct rule rule = rule_for_slot(arch, state, known, reg, slot);
		if (rule.kind == RULE_AT)
			return rule;
	}
	if (in_place)
		return rule_value(reg, reg == arch->pc ? wanted->base : reg, 0);
	for (int holder = 0; holder < arch->pc; holder++)
		if (is_among(known, holder) && term_equal(&state->regs[holder], wanted))
			return rule_value(reg, holder, 0);
	return unknown_rule(reg);
}

bool row_from_entry(const struct arch *arch, const struct state *state, uint64_t known,
		    struct row *row)
{
	struct term cfa = term_initial(arch->sp, arch->link == NO_REGISTER ? arch->word_size : 0);
	struct term return_address = term_return_address(arch);
	*row = (struct row){};
	struct rule back = locate(arch, state, known, &cfa, arch->pc, &return_address);
	if (!cfa_from_entry(arch, state, known, &cfa, &row->cfa) || back.kind == RULE_UNKNOWN ||
	    (back.kind == RULE_VALUE && !is_among(known, back.base)) ||
	    (back.base == BASE_CFA && back.offset >= 0))
		return false;
	row_set(row, back);
	for (int reg = 0; reg < EFFECT_REGS; reg++) {
		struct term original = term_initial(reg, 0);
		int own = preserved(arch, reg);
		if (own == NO_REGISTER)
			continue;
		struct rule rule = locate(arch, state, known, &cfa, own, &original);
		if (rule.kind != RULE_VALUE || rule.base != own)
			row_set(row, rule);
	}
	return true;
}

bool state_has_saves(const struct arch *arch, const struct state *state)
{
	uint64_t owed = arch->link == NO_REGISTER ? arch->callee_saved : REG_BIT(arch->link);
	for (const struct slot *slot = state->slots; slot < state->slots + state->slot_count;
	     slot++) {
		const struct term *value = &slot->value;
		if (value->kind == TERM_INITIAL && !value->depth && !value->offset &&
		    is_among(owed, value->base) && !state_gave_up(state, arch, &slot->address, 0) &&
		    (slot->address.kind == TERM_DYNAMIC || slot->address.offset < 0))
			return true;
	}
	return false;
}
