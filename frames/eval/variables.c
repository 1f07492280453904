#include "frames/eval/variables.h"

#include "frames/eval/formatter.h"
#include "frames/eval/site.h"
#include "symbols/facts.h"

/* What a backtrace needs to know of a function's parameter at one address. */
struct parameter {
	struct binding binding;
	int entry_register;
};

struct parameters {
	size_t count;
	struct parameter items[];
};

/* Remembered, since a deep stack passes the same few addresses again and again. */
static const struct parameters *parameters_of(struct site *site)
{
	struct evaluator *evaluator = site->scope->evaluator;
	void **known =
		evaluator_memo(evaluator, MEMO_PARAMETERS, site->function, site->code->address);
	if (*known)
		return *known;
	AUTO_VEC die_list entries = {};
	block_entries(site->function, DW_TAG_formal_parameter, &entries);
	struct parameters *parameters = *known = arena_alloc(
		&evaluator->arena, sizeof(*parameters) + entries.count * sizeof(struct parameter));
	VEC_EACH(entry, &entries) {
		struct parameter parameter = {site_bind(site, *entry), NO_REGISTER};
		if (site->function == site->code->subprogram)
			parameter.entry_register = site_entry_register(site, *entry);
		if (parameter.binding.name)
			parameters->items[parameters->count++] = parameter;
	}
	return parameters;
}

struct variables scope_arguments(struct scope *scope)
{
	struct site site;
	site_of_scope(scope, &site);
	if (!site.function)
		return (struct variables){};
	const struct parameters *parameters = parameters_of(&site);
	struct variable *items = arena_alloc(scope->arena, parameters->count * sizeof(*items));
	for (size_t i = 0; i < parameters->count; i++) {
		const struct binding *binding = &parameters->items[i].binding;
		items[i] = (struct variable){binding->name, site_value(&site, binding), true};
	}
	return (struct variables){items, parameters->count, true};
}

struct variables scope_locals(struct scope *scope)
{
	struct site site;
	site_of_scope(scope, &site);
	AUTO_VEC die_list entries = {};
	for (struct die *block = site_block(&site); block; block = die_parent(block)) {
		block_entries(block, DW_TAG_variable, &entries);
		if (block == site.function)
			break;
	}
	struct variables locals = {arena_alloc(scope->arena, entries.count * sizeof(*locals.items)),
				   .described = site.function};
	VEC_EACH(entry, &entries) {
		struct binding binding = site_bind(&site, *entry);
		/* Clang names the length of a variable-length array. */
		if (binding.name && !die_flag(*entry, DW_AT_declaration) &&
		    strncmp(binding.name, "__vla_expr", 10) != 0)
			locals.items[locals.count++] = (struct variable){
				binding.name, .value = site_value(&site, &binding)};
	}
	return locals;
}

/* Null if the caller does not say. */
static struct value *value_on_entry(struct site *site, const struct parameter *parameter)
{
	struct type *type = parameter->binding.type;
	uint8_t bytes[OPERAND_BYTES_MAX] = {};
	if (parameter->entry_register == NO_REGISTER || !type_is_scalar(type) ||
	    site_entry_value(site, parameter->entry_register, nullptr, false, bytes) <
		    type_size(type))
		return nullptr;
	return value_holding(site->scope, type,
			     arena_copy(site->scope->arena, bytes, sizeof(bytes)));
}

static void format_argument(struct site *site, const struct parameter *parameter,
			    const struct format_options *options, struct text *text)
{
	struct scope *scope = site->scope;
	const char *name = parameter->binding.name;
	struct type *type = parameter->binding.type;
	size_t length = strlen(name);
	text_add_escaped(text, name, length, 0);
	text_add_char(text, '=');
	/* Even the size of a class may take a search of every unit. */
	if (options->style == STYLE_SCALARS && type_is_record(type) && !is_library_string(type)) {
		text_add(text, "...");
		return;
	}
	struct value *value = site_value(site, &parameter->binding);
	struct value *entry = value_on_entry(site, parameter);
	bool same = entry && succeeded(value_fetch(scope, value)) && value_same(value, entry);
	if (!same)
		format_plainly(scope, value, options, text);
	if (!entry)
		return;
	text_add(text, same ? "" : ", ");
	text_add_escaped(text, name, length, 0);
	text_add(text, "@entry=");
	format_plainly(scope, entry, options, text);
}

static void make_names_fact(struct binary *binary [[maybe_unused]],
			    uint64_t subject [[maybe_unused]], const void *function,
			    struct text *fact)
{
	AUTO_VEC die_list entries = {};
	block_entries(die_load(*(const struct die_ref *)function), DW_TAG_formal_parameter,
		      &entries);
	VEC_EACH(entry, &entries) {
		const char *name = die_name(*entry);
		if (!name)
			continue;
		text_add(fact, fact->length ? ", " : "");
		text_add_escaped(fact, name, strlen(name), 0);
		text_add(fact, "=...");
	}
	text_add_char(fact, '\0');
}

/* The names alone need no types or locations, and once they are cached no DWARF at all. */
static void format_argument_names(struct scope *scope, struct text *text)
{
	struct trace *trace = scope_trace(scope);
	struct source_frame frame;
	if (!trace || !trace_frame(trace, scope->level, &frame) || !frame.place->die.dwarf)
		return;
	struct cursor fact = cursor_over(binary_fact(module_binary(frame.module),
						     FACT_ARGUMENT_NAMES, frame.place->die.offset,
						     make_names_fact, &frame.place->die));
	text_add(text, cursor_string(&fact));
}

void scope_format_arguments(struct scope *scope, const struct format_options *options,
			    struct text *text)
{
	if (!options) {
		format_argument_names(scope, text);
		return;
	}
	struct site site;
	site_of_scope(scope, &site);
	const struct parameters *parameters = site.function ? parameters_of(&site) : nullptr;
	for (size_t i = 0; parameters && i < parameters->count; i++) {
		text_add(text, i ? ", " : "");
		format_argument(&site, &parameters->items[i], options, text);
	}
}

struct value *parameter_on_entry(struct site *site, struct die *die)
{
	const struct parameters *parameters = parameters_of(site);
	struct value *value = nullptr;
	for (size_t i = 0; i < parameters->count; i++)
		if (parameters->items[i].binding.die == die)
			value = value_on_entry(site, &parameters->items[i]);
	if (!value)
		return value_lacking(site->scope, type_declared(site->scope->evaluator, die),
				     LACK_OPTIMIZED_OUT);
	value->doubt = site->frame.machine->doubt;
	return value;
}
