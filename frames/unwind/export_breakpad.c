/* Writes rows as STACK CFI records: a function's first row in full, then only what changes. */
#include "frames/unwind/export.h"
#include "frames/unwind/unwinder.h"

#include <inttypes.h>

struct writer {
	const struct arch *arch;
	uint64_t base;
	struct text *output;
	/* The record under way. */
	struct span code;
	struct text rules; /* from the end of its INIT line's numbers on */
	struct row last;
};

static void add_register(struct writer *writer, int reg)
{
	if (reg == BASE_CFA || reg == writer->arch->pc) {
		text_add(&writer->rules, reg == BASE_CFA ? ".cfa" : ".ra");
		return;
	}
	if (writer->arch->id == ARCH_X86_64)
		text_add_char(&writer->rules, '$');
	text_add(&writer->rules, writer->arch->registers[reg].name);
}

static void add_addition(struct text *text, int64_t number)
{
	text_add(text, number < 0 ? " -" : " ");
	text_add_decimal(text, number < 0 ? -(uint64_t)number : (uint64_t)number);
	text_add(text, " +");
}

static void add_rule(struct writer *writer, int reg, const struct rule *rule)
{
	struct text *text = &writer->rules;
	text_add_char(text, ' ');
	add_register(writer, reg);
	text_add(text, ": ");
	if (rule->kind == RULE_UNKNOWN || rule->base == NO_REGISTER ||
	    rule->base == writer->arch->pc) {
		text_add(text, ".undef");
		return;
	}
	add_register(writer, rule->base);
	if (rule->offset || reg == BASE_CFA)
		add_addition(text, rule->offset);
	if (rule->kind == RULE_AT)
		text_add(text, " ^");
	if (rule->kind == RULE_AT && rule->addend)
		add_addition(text, rule->addend);
}

/* The format cannot take a rule back, so what holds without one has to be spelt out. */
static struct rule rule_for(const struct arch *arch, const struct row *row, int reg)
{
	const struct rule *rule = row ? row_rule(row, reg) : nullptr;
	if (rule)
		return *rule;
	if (reg == arch->sp)
		return rule_value(reg, BASE_CFA, 0);
	return arch_is_callee_saved(arch, reg) ? rule_value(reg, reg, 0)
					       : (struct rule){.kind = RULE_UNKNOWN, .reg = reg};
}

static uint64_t registers_with_rules(const struct arch *arch, const struct row *row)
{
	uint64_t registers = 0;
	for (int i = 0; row && i < row->count; i++)
		if (row->rules[i].reg >= 0 && row->rules[i].reg < arch->pc)
			registers |= REG_BIT(row->rules[i].reg);
	return registers;
}

/* `before` is null at the start of a record. */
static void add_changes(struct writer *writer, const struct row *before, const struct row *row)
{
	const struct arch *arch = writer->arch;
	if (!before || !rules_equal(&before->cfa, &row->cfa))
		add_rule(writer, BASE_CFA, &row->cfa);
	uint64_t ruled = registers_with_rules(arch, before) | registers_with_rules(arch, row);
	for (int i = 0; i <= arch->pc; i++) {
		int reg = i ? i - 1 : arch->pc;
		if (i && !(ruled & REG_BIT(reg)))
			continue;
		struct rule old = rule_for(arch, before, reg), rule = rule_for(arch, row, reg);
		if (!rules_equal(&old, &rule) || (!before && reg == arch->pc))
			add_rule(writer, reg, &rule);
	}
}

static void finish_record(struct writer *writer)
{
	if (writer->rules.length)
		text_printf(writer->output, "STACK CFI INIT %" PRIx64 " %" PRIx64 "%s\n",
			    writer->code.start - writer->base,
			    writer->code.end - writer->code.start, writer->rules.data);
	text_truncate(&writer->rules, 0);
}

static void write_row(void *context, struct span code, const struct row *row)
{
	struct writer *writer = context;
	if (!writer->rules.length || code.start != writer->code.end ||
	    row->function.start != writer->last.function.start) {
		finish_record(writer);
		writer->code.start = code.start;
		add_changes(writer, nullptr, row);
	} else if (!rows_equal(&writer->last, row)) {
		size_t before = writer->rules.length;
		text_add(&writer->rules, "\nSTACK CFI ");
		text_add_hex_number(&writer->rules, code.start - writer->base);
		size_t empty = writer->rules.length;
		add_changes(writer, &writer->last, row);
		if (writer->rules.length == empty)
			text_truncate(&writer->rules, before);
	}
	writer->code.end = code.end;
	row_copy(&writer->last, row);
}

struct error *export_breakpad_frames(struct unwinder *unwinder, uint64_t base, struct text *text)
{
	struct writer writer = {.arch = unwinder->space->arch, .base = base, .output = text};
	struct error *error = export_rows(unwinder, write_row, &writer);
	finish_record(&writer);
	text_free(&writer.rules);
	return error;
}
