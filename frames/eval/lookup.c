#include "frames/eval/lookup.h"

#include "frames/eval/object.h"

enum {
	QUALIFIED_NAME_MAX = 2048, /* that is taken apart, a component at a time */
};

struct viewpoint viewpoint_at(struct evaluator *evaluator, struct die *die)
{
	struct viewpoint viewpoint = {evaluator, .near = die};
	if (die && die_parent(die))
		viewpoint.block = viewpoint.function = die;
	for (int i = 0; i < TYPE_DEPTH_MAX && die_origin(die); i++)
		die = die_origin(die);
	unsigned language = die_unit_facts(die).language;
	if (!language)
		language = die_unit_facts(viewpoint.near).language;
	viewpoint.is_cplusplus = language_is_cplusplus(language);
	if (language)
		evaluator->in_cplusplus = viewpoint.is_cplusplus;
	return viewpoint;
}

struct viewpoint viewpoint_of(struct scope *scope)
{
	struct site site;
	site_of_scope(scope, &site);
	if (site.function) {
		struct viewpoint viewpoint = viewpoint_at(scope->evaluator, site.function);
		viewpoint.block = site_block(&site);
		return viewpoint;
	}
	/* The current file is otherwise that of `main`. */
	struct module *program = scope->evaluator->space->program;
	struct binary *binary = program ? module_binary(program) : nullptr;
	struct symbol main;
	bool found = binary && symtab_named(binary, "main", &main);
	return viewpoint_at(scope->evaluator,
			    found ? dwarf_unit_at(binary, main.address) : nullptr);
}

struct die *lookup_unit(struct evaluator *evaluator, const char *file)
{
	struct die *unit = nullptr;
	struct module *module;
	for (size_t i = 0; !unit && (module = module_in_search_order(evaluator->space, i)); i++)
		if (module_binary(module))
			unit = names_find_unit(module_binary(module), file);
	return unit;
}

static enum name_kind kind_of_tag(unsigned tag)
{
	switch (tag) {
	case DW_TAG_variable:
	case DW_TAG_formal_parameter:
	case DW_TAG_member:
		return NAME_VARIABLE;
	case DW_TAG_subprogram:
		return NAME_FUNCTION;
	case DW_TAG_enumerator:
		return NAME_ENUMERATOR;
	case DW_TAG_namespace:
		return NAME_NAMESPACE;
	case DW_TAG_typedef:
	case DW_TAG_base_type:
	case DW_TAG_template_type_parameter:
		return NAME_TYPE;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return NAME_TAG;
	default:
		return 0;
	}
}

static struct meaning meaning_of(struct die *die)
{
	enum name_kind kind = kind_of_tag(die_tag(die));
	if (!kind)
		return (struct meaning){};
	if (die_tag(die) == DW_TAG_template_type_parameter)
		die = die_reference(die, DW_AT_type);
	return (struct meaning){kind == NAME_VARIABLE     ? MEANING_VARIABLE
				: kind == NAME_FUNCTION   ? MEANING_FUNCTION
				: kind == NAME_ENUMERATOR ? MEANING_ENUMERATOR
				: kind == NAME_NAMESPACE  ? MEANING_NAMESPACE
							  : MEANING_TYPE,
				.die = die};
}

static struct die *find_in_binary(struct binary *binary, const char *name, unsigned kinds,
				  struct die *near)
{
	if (!binary)
		return nullptr;
	struct die *die = names_find_one(binary, name, kinds,
					 near && die_binary(near) == binary ? near : nullptr);
	if (die || !strchr(name, '<'))
		return die;
	AUTO_TEXT struct text respelt = {};
	type_respell(name, true, &respelt);
	return strcmp(name, respelt.data) != 0
		       ? names_find_one(binary, respelt.data, kinds, nullptr)
		       : nullptr;
}

struct meaning lookup_global(struct evaluator *evaluator, const char *name, unsigned kinds,
			     struct die *near)
{
	struct die *die = near ? names_find_in_unit(near, name, kinds) : nullptr;
	struct symbol symbol;
	/* A library's own names come before the program's, and its symbols tell cheaply. */
	if (!die && near && (kinds == NAME_TAG || symtab_named(die_binary(near), name, &symbol)))
		die = find_in_binary(die_binary(near), name, kinds, near);
	struct module *module;
	for (size_t i = 0; !die && (module = module_in_search_order(evaluator->space, i)); i++)
		die = find_in_binary(module_binary(module), name, kinds, near);
	/* A variable or function hides a class of the same name. */
	struct die *hider = nullptr;
	if (kind_of_tag(die_tag(die)) == NAME_TAG && kinds & NAME_VARIABLE)
		hider = find_in_binary(die_binary(die), name, NAMES_OF_VALUES, near);
	return meaning_of(hider ? hider : die);
}

struct module *lookup_symbol(struct space *space, struct module *first, const char *name,
			     struct symbol *symbol)
{
	if (first && module_binary(first) && symtab_named(module_binary(first), name, symbol))
		return first;
	struct module *module;
	for (size_t i = 0; (module = module_in_search_order(space, i)); i++)
		if (module_binary(module) && symtab_named(module_binary(module), name, symbol) &&
		    (symbol->global || !first))
			return module;
	return nullptr;
}

struct die *lookup_definition(struct evaluator *evaluator, struct die *declaration)
{
	const char *name = die_qualified_name(declaration);
	enum name_kind kind = kind_of_tag(die_tag(declaration));
	struct die *die = name ? lookup_global(evaluator, name, kind, declaration).die : nullptr;
	struct symbol symbol;
	if (die || kind != NAME_VARIABLE || !die_linkage_name(declaration))
		return die;
	return lookup_symbol(evaluator->space, nullptr, die_linkage_name(declaration), &symbol)
		       ? declaration
		       : nullptr;
}

const char *symbol_name_at(struct space *space, struct arena *arena, uint64_t address,
			   uint64_t *offset)
{
	struct module *module = space_module_at(space, address);
	struct binary *binary = module ? module_binary(module) : nullptr;
	struct symbol symbol;
	if (!binary || !symtab_at(binary, address - module->bias, &symbol))
		return nullptr;
	*offset = address - module->bias - symbol.address;
	if (symbol.thumb)
		*offset &= ~UINT64_C(1);
	/* What the compiler appends to keep a static's name apart is no part of it. */
	const char *suffix = strstr(symbol.name, symbol.kind == SYMBOL_OBJECT ? "." : ".lto_priv");
	if (suffix && suffix > symbol.name)
		symbol.name = arena_substring(arena, symbol.name, suffix - symbol.name);
	return symbol_demangle(arena, symbol.name, true);
}

static bool is_named(struct die *die, const char *name)
{
	const char *own = die_name(die);
	return own && strcmp(own, name) == 0;
}

static struct die *variable_in_block(struct die *block, const char *name)
{
	AUTO_VEC die_list entries = {};
	block_entries(block, DW_TAG_variable, &entries);
	block_entries(block, DW_TAG_formal_parameter, &entries);
	VEC_EACH(entry, &entries)
		if (is_named(*entry, name) && !die_flag(*entry, DW_AT_declaration))
			return *entry;
	return nullptr;
}

/* A type or an enumerator that a block or a class declares. */
static struct die *declared_in(struct die *block, const char *name, unsigned kinds)
{
	for (int i = 0; block && i < TYPE_DEPTH_MAX; block = abstract_origin(block), i++) {
		DIE_EACH(child, block) {
			if (kind_of_tag(die_tag(child)) & kinds & (NAME_TYPE | NAME_TAG) &&
			    is_named(child, name))
				return child;
			if (die_tag(child) != DW_TAG_enumeration_type ||
			    !(kinds & NAME_ENUMERATOR) || die_flag(child, DW_AT_enum_class))
				continue;
			DIE_EACH(enumerator, child)
				if (is_named(enumerator, name))
					return enumerator;
		}
	}
	return nullptr;
}

static struct meaning find_in_block(struct die *function, struct die *block, const char *name,
				    unsigned kinds)
{
	struct die *variable = kinds & NAME_VARIABLE ? variable_in_block(block, name) : nullptr;
	struct meaning meaning = meaning_of(variable ? variable : declared_in(block, name, kinds));
	if (variable &&
	    (die_tag(variable) == DW_TAG_formal_parameter || variable_needs_frame(variable))) {
		meaning.block = block;
		meaning.function = function;
	}
	return meaning;
}

struct meaning lookup_local(const struct viewpoint *viewpoint, const char *name, unsigned kinds)
{
	struct meaning meaning = {};
	for (struct die *block = viewpoint->block; block && !meaning.kind;
	     block = die_parent(block)) {
		meaning = find_in_block(viewpoint->function, block, name, kinds);
		if (block == viewpoint->function)
			break;
	}
	return meaning;
}

/* For `function::name`, which may lie in any of its blocks. */
static struct meaning find_below(struct die *function, struct die *block, const char *name,
				 unsigned kinds, unsigned depth)
{
	struct meaning meaning = find_in_block(function, block, name, kinds);
	DIE_EACH(child, block)
		if (!meaning.kind && die_tag(child) == DW_TAG_lexical_block &&
		    depth < TYPE_DEPTH_MAX)
			meaning = find_below(function, child, name, kinds, depth + 1);
	meaning.nested |= depth && meaning.block;
	return meaning;
}

struct type *viewpoint_class(const struct viewpoint *viewpoint)
{
	struct die *this = lookup_local(viewpoint, "this", NAME_VARIABLE).die;
	if (!this || !viewpoint->is_cplusplus)
		return nullptr;
	struct type *pointer = type_strip(type_declared(viewpoint->evaluator, this));
	return pointer->kind == TYPE_POINTER ? type_resolve(pointer->target) : nullptr;
}

/* What a class or its bases declare, other than fields. */
static struct die *find_in_class(struct type *class, const char *name, unsigned kinds,
				 unsigned *budget)
{
	class = type_resolve(class);
	struct die *die = declared_in(class->die, name, kinds);
	MEMBERS_EACH(member, class) {
		if (die || !*budget)
			break;
		if (member->is_base) {
			--*budget;
			die = find_in_class(member->type, name, kinds, budget);
		} else if ((member->is_static || class->kind == TYPE_ENUM) && member->name &&
			   kinds & NAME_VARIABLE && strcmp(member->name, name) == 0) {
			die = member->die;
		}
	}
	return die;
}

static struct die *defined_within(const struct viewpoint *viewpoint, struct die *context,
				  const char *name, unsigned kinds)
{
	unsigned budget = 256;
	struct die *die = nullptr;
	if (kind_of_tag(die_tag(context)) == NAME_TAG)
		die = find_in_class(type_of_die(viewpoint->evaluator, context), name, kinds,
				    &budget);
	else if (die_tag(context) != DW_TAG_namespace)
		return nullptr;
	if ((die && !die_flag(die, DW_AT_declaration)) || !die_qualified_name(context))
		return die;
	AUTO_FREE char *qualified = alloc_printf("%s::%s", die_qualified_name(context), name);
	struct die *defined =
		find_in_binary(die_binary(context), qualified, kinds, viewpoint->near);
	return defined ? defined : die;
}

/* What an inline namespace holds belongs to the one around it too. */
static struct die *find_within(const struct viewpoint *viewpoint, struct die *context,
			       const char *name, unsigned kinds, unsigned depth)
{
	struct die *die = defined_within(viewpoint, context, name, kinds);
	if (die_tag(context) != DW_TAG_namespace || depth > TYPE_DEPTH_MAX)
		return die;
	for (struct die *child = die_child(context); child && !die; child = die_sibling(child))
		if (die_tag(child) == DW_TAG_namespace && die_flag(child, DW_AT_export_symbols))
			die = find_within(viewpoint, child, name, kinds, depth + 1);
	return die;
}

static struct die *find_imported(const struct viewpoint *viewpoint, struct die *block,
				 const char *name, unsigned kinds)
{
	DIE_EACH(child, block) {
		bool whole = die_tag(child) == DW_TAG_imported_module;
		if (!whole && die_tag(child) != DW_TAG_imported_declaration)
			continue;
		struct die *die = nullptr, *imported = die_reference(child, DW_AT_import);
		if (whole)
			die = find_within(viewpoint, imported, name, kinds, 0);
		else if (is_named(child, name) && kind_of_tag(die_tag(imported)) & kinds)
			die = imported; /* an alias of a namespace */
		else if (is_named(imported, name))
			die = find_within(viewpoint, die_context(imported), name, kinds, 0);
		if (die)
			return die;
	}
	return nullptr;
}

/* What only the entry of a function or a class knows of. */
static struct meaning find_qualified(const struct viewpoint *viewpoint, const char *name,
				     unsigned kinds)
{
	const char *last = name_last_component(name);
	const char *separator = memrchr(name, ':', last - name);
	if (!separator || separator < name + 2 || strlen(name) > QUALIFIED_NAME_MAX)
		return (struct meaning){};
	AUTO_FREE char *outer = alloc_substring(name, separator - 1 - name);
	struct meaning meaning = {};
	if (is_named(viewpoint->function, outer))
		meaning = lookup_local(viewpoint, last, kinds);
	if (meaning.kind)
		return meaning;
	meaning = lookup_name(viewpoint, outer,
			      NAME_FUNCTION | NAME_TAG | NAME_TYPE | NAME_NAMESPACE);
	if (meaning.kind == MEANING_NAMESPACE) {
		struct die *die = find_within(viewpoint, meaning.die, last, kinds, 0);
		return meaning_of(die ? die : find_imported(viewpoint, meaning.die, last, kinds));
	}
	if (meaning.kind == MEANING_FUNCTION)
		return find_below(meaning.die, meaning.die, last, kinds, 0);
	if (meaning.kind != MEANING_TYPE)
		return (struct meaning){};
	struct type *class = type_resolve(type_of_die(viewpoint->evaluator, meaning.die));
	return meaning_of(find_within(viewpoint, class->die, last, kinds, 0));
}

/* Clang calls a lambda's closure `this`, and gives it a member `this` for the one it captured. */
static struct type *captured_class(struct type *closure)
{
	MEMBERS_EACH(member, closure) {
		struct type *type = type_strip(member->type);
		if (member->name && strcmp(member->name, "this") == 0)
			return type->kind == TYPE_POINTER ? type->target : type;
	}
	return nullptr;
}

static struct meaning find_field(const struct viewpoint *viewpoint, const char *name)
{
	struct type *class = viewpoint_class(viewpoint);
	struct meaning meaning = lookup_local(viewpoint, "this", NAME_VARIABLE);
	meaning.kind = MEANING_FIELD;
	meaning.captured = class && !type_has_member(class, name);
	if (meaning.captured)
		class = captured_class(class);
	return class && (!meaning.captured || type_has_member(class, name)) ? meaning
									    : (struct meaning){};
}

static struct meaning find_in_contexts(const struct viewpoint *viewpoint, const char *name,
				       unsigned kinds)
{
	struct die *context = die_context(viewpoint->function), *die = nullptr;
	for (int i = 0; context && !die && i < TYPE_DEPTH_MAX;
	     context = die_context(context), i++) {
		/* Within a class its name means itself, and not its constructor. */
		if (kind_of_tag(die_tag(context)) == NAME_TAG &&
		    type_is_constructed_by(type_of_die(viewpoint->evaluator, context), name))
			return meaning_of(kinds & NAME_TAG ? context : nullptr);
		die = find_within(viewpoint, context, name, kinds, 0);
	}
	return meaning_of(die);
}

static struct meaning find_undescribed(const struct viewpoint *viewpoint, const char *name)
{
	struct meaning meaning = {.kind = MEANING_SYMBOL};
	struct module *module =
		lookup_symbol(viewpoint->evaluator->space, nullptr, name, &meaning.symbol);
	if (!module)
		return (struct meaning){};
	meaning.binary = module_binary(module);
	/* It may be another name for something that is described, or be declared somewhere. */
	struct die *function = meaning.symbol.kind == SYMBOL_FUNCTION
				       ? dwarf_function_at(meaning.binary, meaning.symbol.address)
				       : nullptr;
	uint64_t entry;
	if (die_entry_address(function, &entry) && entry == meaning.symbol.address)
		return meaning_of(function);
	struct meaning declared =
		lookup_global(viewpoint->evaluator, name, NAME_DECLARATION, viewpoint->near);
	return declared.kind ? declared : meaning;
}

struct meaning lookup_name(const struct viewpoint *viewpoint, const char *name, unsigned kinds)
{
	if (strncmp(name, "::", 2) == 0)
		return lookup_name(
			&(struct viewpoint){viewpoint->evaluator, .near = viewpoint->near},
			name + 2, kinds);
	struct meaning meaning = lookup_local(viewpoint, name, kinds);
	if (viewpoint->is_cplusplus && kinds & NAME_VARIABLE &&
	    (!meaning.kind || strcmp(name, "this") == 0)) {
		struct meaning field = find_field(viewpoint, name);
		meaning = field.kind ? field : meaning;
	}
	if (!meaning.kind && viewpoint->is_cplusplus)
		meaning = find_in_contexts(viewpoint, name, kinds);
	if (!meaning.kind)
		meaning = lookup_global(viewpoint->evaluator, name, kinds, viewpoint->near);
	if (!meaning.kind)
		meaning = find_qualified(viewpoint, name, kinds);
	struct die *block = viewpoint->block ? viewpoint->block : viewpoint->near;
	for (; block && !meaning.kind && viewpoint->is_cplusplus; block = die_parent(block))
		meaning = meaning_of(find_imported(viewpoint, block, name, kinds));
	if (!meaning.kind && kinds & NAME_VARIABLE)
		meaning = find_undescribed(viewpoint, name);
	return meaning;
}
