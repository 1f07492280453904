#include "frames/unwind/breakpad.h"

#include "frames/unwind/tables.h"
#include "symbols/breakpad/records.h"
#include "symbols/module.h"

enum {
	NAME_BYTES_MAX = 8,
	POSTFIX_DEPTH_MAX = 8,
};

static bool is_word(struct bytes word, const char *text)
{
	return word.size == strlen(text) && !memcmp(word.data, text, word.size);
}

/* NO_REGISTER if the word names none. The return address stands for the PC. */
static int register_named(const struct arch *arch, struct bytes word)
{
	if (is_word(word, ".cfa"))
		return BASE_CFA;
	if (is_word(word, ".ra"))
		return arch->pc;
	char name[NAME_BYTES_MAX + 1] = {};
	size_t prefix = word.size && word.data[0] == '$';
	memcpy(name, word.data + prefix, MIN(word.size - prefix, NAME_BYTES_MAX));
	return arch_register_named(arch, name);
}

static struct rule operand_of(const struct arch *arch, struct bytes word)
{
	struct cursor digits = cursor_over(word);
	uint64_t number = record_number(&digits, 10);
	if (!digits.failed) /* 32-bit files may write a negative number as an unsigned one */
		return rule_value(NO_REGISTER, NO_REGISTER,
				  sign_extend(number, arch->word_size * 8));
	int base = register_named(arch, word);
	if (base == NO_REGISTER || is_word(word, ".ra"))
		return (struct rule){.kind = RULE_UNKNOWN};
	return rule_value(NO_REGISTER, base, 0);
}

static bool is_constant(const struct rule *rule)
{
	return rule->kind == RULE_VALUE && rule->base == NO_REGISTER;
}

static struct rule combine(struct rule left, struct rule right, bool subtract)
{
	if (!subtract && is_constant(&left) && !is_constant(&right))
		return combine(right, left, false);
	uint64_t change = subtract ? -(uint64_t)right.offset : (uint64_t)right.offset;
	int64_t addend = (int64_t)(left.addend + change);
	if (is_constant(&right) && left.kind == RULE_VALUE)
		left.offset = (int64_t)(left.offset + change);
	else if (is_constant(&right) && left.kind == RULE_AT && addend == (int32_t)addend)
		left.addend = (int32_t)addend;
	else
		left.kind = RULE_UNKNOWN;
	return left;
}

static bool at_rule_end(struct cursor line)
{
	struct bytes word = record_word(&line);
	return !word.size || word.data[word.size - 1] == ':';
}

/* Evaluates a postfix expression symbolically. What a rule cannot say is unknown. */
static struct rule take_postfix(const struct arch *arch, struct cursor *line)
{
	struct rule stack[POSTFIX_DEPTH_MAX];
	int depth = 0;
	bool sound = true;
	while (!at_rule_end(*line)) {
		struct bytes word = record_word(line);
		if (is_word(word, "^") && depth > 0) {
			struct rule *top = &stack[depth - 1];
			top->kind = top->kind == RULE_VALUE ? RULE_AT : RULE_UNKNOWN;
		} else if ((is_word(word, "+") || is_word(word, "-")) && depth > 1) {
			depth--;
			stack[depth - 1] =
				combine(stack[depth - 1], stack[depth], is_word(word, "-"));
		} else if (depth < POSTFIX_DEPTH_MAX) {
			stack[depth++] = operand_of(arch, word);
		} else {
			sound = false;
		}
	}
	return sound && depth == 1 ? stack[0] : (struct rule){.kind = RULE_UNKNOWN};
}

static bool apply_rules(const struct arch *arch, struct cursor line, struct row *row)
{
	while (cursor_left(&line)) {
		struct bytes name = record_word(&line);
		if (!name.size || name.data[--name.size] != ':')
			return false;
		int reg = register_named(arch, name);
		struct cursor ahead = line;
		if (reg == arch->pc)
			row->outermost = record_keyword(&ahead, ".undef");
		struct rule rule = take_postfix(arch, &line);
		rule.reg = reg == BASE_CFA ? NO_REGISTER : reg;
		if (reg == BASE_CFA)
			row->cfa = rule;
		else if (reg != NO_REGISTER)
			row_set(row, rule);
	}
	return true;
}

/* The format has no mark for a signal frame, but only such a frame restores every register. */
static bool restores_everything(const struct arch *arch, const struct row *row)
{
	for (int reg = 0; reg <= arch->pc; reg++) {
		const struct rule *rule = row_rule(row, reg);
		if (!rule || rule->kind != RULE_AT)
			return false;
	}
	return true;
}

/* Takes the next STACK CFI record, after its keywords; false at the INIT of another function. */
static bool take_change(struct cursor *text, struct cursor *line)
{
	while (cursor_left(text)) {
		*line = record_line(text);
		if (record_keyword(line, "STACK") && record_keyword(line, "CFI"))
			return !record_keyword(line, "INIT");
	}
	return false;
}

const char *symbol_file_row(struct symbol_file *file, const struct arch *arch, uint64_t offset,
			    struct row *row)
{
	const struct record *record = record_covering(&file->frames, offset);
	if (!record)
		return "no record covers the address";
	*row = (struct row){.function = {record->key, record->key + record->size}};

	struct cursor text = record_text(file, record), line = record_line(&text);
	do {
		if (line.failed || !apply_rules(arch, line, row))
			return "the record is damaged";
	} while (take_change(&text, &line) && (record_number(&line, 16) <= offset || line.failed));

	const struct rule *back = row_rule(row, arch->pc);
	if (!row->outermost &&
	    (!back || back->kind == RULE_UNKNOWN || row->cfa.kind == RULE_UNKNOWN))
		return "the record has no usable rule for the return address";
	row->interrupts = restores_everything(arch, row);
	return nullptr;
}

const char *breakpad_row(struct module *module, uint64_t address, struct row *row)
{
	struct symbol_file *file = breakpad_of_module(module);
	uint64_t base;
	if (!file || !breakpad_base(module, file, &base))
		return "there is no symbol file";
	const char *problem = symbol_file_row(file, module_state_of(module)->space->space.arch,
					      address - base, row);
	if (!problem)
		row->function = (struct span){base + row->function.start, base + row->function.end};
	return problem;
}
