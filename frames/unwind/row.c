#include "frames/unwind/row.h"

#include <inttypes.h>

const struct rule *row_rule(const struct row *row, int reg)
{
	for (int i = 0; i < row->count; i++)
		if (row->rules[i].reg == reg)
			return &row->rules[i];
	return nullptr;
}

void row_set(struct row *row, struct rule rule)
{
	const struct rule *old = row_rule(row, rule.reg);
	if (old)
		row->rules[old - row->rules] = rule;
	else if (row->count < ROW_RULES_MAX)
		row->rules[row->count++] = rule;
}

void row_unset(struct row *row, int reg)
{
	const struct rule *old = row_rule(row, reg);
	if (old)
		row->rules[old - row->rules] = row->rules[--row->count];
}

void rule_format(const struct arch *arch, const struct rule *rule, struct text *text)
{
	if (rule->kind == RULE_AT || rule->kind == RULE_AT_EXPRESSION)
		text_add(text, "at ");
	if (rule->kind == RULE_UNKNOWN) {
		text_add(text, "unknown");
	} else if (rule->kind == RULE_VALUE_EXPRESSION || rule->kind == RULE_AT_EXPRESSION) {
		text_add(text, "a DWARF expression");
	} else if (rule->base == NO_REGISTER) {
		text_printf(text, "0x%" PRIx64, (uint64_t)rule->offset);
	} else {
		text_add(text, rule->base == BASE_CFA ? "cfa" : arch->registers[rule->base].name);
		if (rule->offset)
			text_printf(text, "%+" PRId64, rule->offset);
	}
	if (rule->kind == RULE_AT && rule->addend)
		text_printf(text, ", plus %" PRId32, rule->addend);
}
