/* Completing the names, members and `$` variables of an expression that is being typed. */
#include "frames/eval/builtin.h"
#include "frames/eval/object.h"
#include "frames/eval/syntax.h"

struct completion {
	const char *word;
	size_t length;
	void (*offer)(void *context, const char *word);
	void *context;
	unsigned budget; /* of records to look into */
};

static void offer_if_fitting(struct completion *completion, const char *name)
{
	if (name && strncmp(name, completion->word, completion->length) == 0)
		completion->offer(completion->context, name);
}

static void offer_dollar(struct completion *completion, const char *name)
{
	AUTO_FREE char *word = alloc_printf("$%s", name);
	offer_if_fitting(completion, word);
}

static void offer_dollars(struct completion *completion, struct evaluator *evaluator)
{
	const struct arch *arch = evaluator_arch(evaluator);
	for (int reg = 0; reg < arch->register_count; reg++)
		offer_dollar(completion, arch->registers[reg].name);
	for (size_t i = 0; convenience_name(evaluator, i); i++)
		offer_dollar(completion, convenience_name(evaluator, i));
	for (size_t i = 0; convenience_function_name(i); i++)
		offer_dollar(completion, convenience_function_name(i));
	static const char *const others[] = {"pc", "sp", "_siginfo", "_thread"};
	for (size_t i = 0; i < COUNT_OF(others); i++)
		offer_dollar(completion, others[i]);
}

static void offer_members(struct completion *completion, struct type *record)
{
	if (!type_is_record(record) || !completion->budget)
		return;
	completion->budget--;
	record = type_resolve(record);
	MEMBERS_EACH(member, record) {
		if (member->is_base || !member->name)
			offer_members(completion, member->type);
		else if (!member->is_artificial)
			offer_if_fitting(completion, member->name);
	}
	DIE_EACH(child, record->die)
		if (die_tag(child) == DW_TAG_subprogram && !die_flag(child, DW_AT_artificial))
			offer_if_fitting(completion, die_name(child));
}

size_t operand_start(const char *text, size_t end)
{
	for (int depth = 0; end; end--) {
		char last = text[end - 1];
		depth += (last == ')' || last == ']') - (last == '(' || last == '[');
		if (end > 1 && strncmp(text + end - 2, "->", 2) == 0)
			end--;
		else if (depth < 0 || (!depth && !is_name_character(last) && !strchr(".:([", last)))
			break;
	}
	return end;
}

static void offer_members_of(struct completion *completion, struct scope *scope, const char *text,
			     size_t end)
{
	size_t start = operand_start(text, end);
	AUTO_FREE char *operand = alloc_substring(text + start, end - start);
	struct type *type;
	bool names_type;
	if (!succeeded(evaluate_type(scope, operand, &type, &names_type)))
		return;
	struct scope dry = *scope;
	dry.types_only = true;
	if (text[end] == '-')
		type = value_smart_pointer(&dry, value_at(scope, type, 0))->type;
	for (type = type_strip(type); type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE ||
				      type->kind == TYPE_ARRAY;)
		type = type_strip(type->target);
	offer_members(completion, type);
}

static bool offer_global(void *context, const char *name, [[maybe_unused]] enum name_kind kind,
			 [[maybe_unused]] struct die_ref die)
{
	offer_if_fitting(context, name);
	return true;
}

static void offer_names(struct completion *completion, struct scope *scope, unsigned kinds)
{
	struct viewpoint viewpoint = viewpoint_of(scope);
	AUTO_VEC die_list locals = {};
	for (struct die *block = viewpoint.block; block && kinds != NAME_TAG;
	     block = die_parent(block)) {
		block_entries(block, DW_TAG_variable, &locals);
		block_entries(block, DW_TAG_formal_parameter, &locals);
		if (block == viewpoint.function)
			break;
	}
	VEC_EACH(local, &locals)
		offer_if_fitting(completion, die_name(*local));
	if (locals.count && viewpoint_class(&viewpoint))
		offer_members(completion, viewpoint_class(&viewpoint));
	VEC_EACH(module, &scope->evaluator->space->modules) {
		struct binary *binary = module_binary(*module);
		if (binary &&
		    !names_each_starting(binary, completion->word, kinds, offer_global, completion))
			return;
		size_t count = 0;
		const struct symbol *symbols =
			binary && kinds != NAME_TAG ? symtab_all(binary, &count) : nullptr;
		for (size_t i = 0; i < count; i++)
			if (strncmp(symbols[i].name, "_Z", 2) != 0 &&
			    !strpbrk(symbols[i].name, "@."))
				offer_if_fitting(completion, symbols[i].name);
	}
}

static bool ends_with(const char *text, size_t end, const char *suffix)
{
	return end >= strlen(suffix) &&
	       strncmp(text + end - strlen(suffix), suffix, strlen(suffix)) == 0;
}

void expression_complete(struct scope *scope, const char *text, size_t *start,
			 void (*offer)(void *context, const char *word), void *context)
{
	size_t at = strlen(text);
	while (at && (is_name_character(text[at - 1]) || ends_with(text, at, "::")))
		at -= text[at - 1] == ':' ? 2 : 1;
	*start = at;
	struct completion completion = {text + at, strlen(text + at), offer, context, 256};
	if (text[at] == '$')
		offer_dollars(&completion, scope->evaluator);
	else if (ends_with(text, at, ".") || ends_with(text, at, "->"))
		offer_members_of(&completion, scope, text, at - (text[at - 1] == '.' ? 1 : 2));
	else if (ends_with(text, at, "struct ") || ends_with(text, at, "union ") ||
		 ends_with(text, at, "enum "))
		offer_names(&completion, scope, NAME_TAG);
	else
		offer_names(&completion, scope,
			    NAMES_OF_VALUES | NAME_TYPE | NAME_TAG | NAME_NAMESPACE);
}
