/* From what a name means to its value: in a frame, in a module, or by a bare symbol. */
#include "frames/eval/lookup.h"

#include <elf.h>

static const char *symbol_name_of(struct die *die)
{
	return die_linkage_name(die) ? die_linkage_name(die) : die_name(die);
}

/* GCC gives thread-locals no location on AArch64, but a symbol that nothing else shares does. */
static bool only_thread_local(struct die *variable, struct symbol *symbol)
{
	const char *name = symbol_name_of(variable);
	if (!name || !symtab_named(die_binary(variable), name, symbol) ||
	    symbol->kind != SYMBOL_THREAD_LOCAL)
		return false;
	if (symbol->global && die_flag(variable, DW_AT_external))
		return true;
	size_t count;
	const struct symbol *all = symtab_all(die_binary(variable), &count);
	for (size_t i = 0; i < count; i++)
		if (all[i].address != symbol->address && strcmp(all[i].name, name) == 0)
			return false;
	return true;
}

/* The first and last bytes of a location that holds everywhere; zeroes for any other. */
static void location_ends(struct die *variable, uint8_t *first, uint8_t *last)
{
	struct attribute location;
	bool single = die_attribute(variable, DW_AT_location, &location) &&
		      location.kind == ATTRIBUTE_BLOCK && location.block.size;
	*first = single ? location.block.data[0] : 0;
	*last = single ? location.block.data[location.block.size - 1] : 0;
}

bool is_thread_local(struct die *variable)
{
	uint8_t first, last;
	struct symbol symbol;
	location_ends(variable, &first, &last);
	if (!die_has(variable, DW_AT_location) &&
	    die_tag(die_context(variable)) != DW_TAG_subprogram)
		return only_thread_local(variable, &symbol);
	return (first == DW_OP_const4u || first == DW_OP_const8u || first == DW_OP_constx ||
		first == DW_OP_GNU_const_index) &&
	       (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address);
}

bool variable_needs_frame(struct die *variable)
{
	uint8_t first, last;
	location_ends(variable, &first, &last);
	return first != DW_OP_addr && first != DW_OP_addrx && first != DW_OP_GNU_addr_index &&
	       !is_thread_local(variable);
}

static struct error *loaded_module(struct scope *scope, struct binary *binary,
				   struct module **module)
{
	*module = evaluator_module(scope->evaluator, binary);
	return *module ? nullptr : error_failed("%s is no longer loaded.", binary->path);
}

static struct error *symbol_value(struct scope *scope, struct module *module,
				  const struct symbol *symbol, struct type *type,
				  struct value **value)
{
	uint64_t address = symbol->address + module->bias;
	if (symbol->kind == SYMBOL_THREAD_LOCAL && !scope->types_only)
		TRY(locate_thread_local(scope, module, symbol->address, &address));
	if (!type && strcmp(symbol->name, "errno") == 0)
		type = type_builtin(scope->evaluator, BUILTIN_INT);
	bool is_data = symbol->kind == SYMBOL_OBJECT || symbol->kind == SYMBOL_THREAD_LOCAL;
	if (!type)
		type = type_builtin(scope->evaluator,
				    is_data ? BUILTIN_UNKNOWN_DATA : BUILTIN_UNKNOWN_FUNCTION);
	*value = value_at(scope, type, address);
	return nullptr;
}

/* Where the dynamic linker has bound the library's own references to its variable. */
static bool bound_address(struct space *space, struct module *library, uint64_t *address)
{
	unsigned slot = space->arch->id == ARCH_X86_64 ? R_X86_64_GLOB_DAT
			: space->arch->id == ARCH_ARM  ? R_ARM_GLOB_DAT
						       : R_AARCH64_GLOB_DAT;
	size_t count;
	uint64_t bound;
	const struct relocation *relocation = binary_relocations(module_binary(library), &count);
	for (; space->target && count--; relocation++) {
		if (relocation->type != slot || relocation->target + library->bias != *address)
			continue;
		if (!space_read_uint(space, relocation->address + library->bias,
				     space->arch->word_size, &bound) ||
		    !space_module_at(space, bound))
			return false;
		*address = bound;
		return true;
	}
	return false;
}

/* Where the program has copied it, under any of its names; else where it is. */
static uint64_t copied_address(struct space *space, struct module *library, uint64_t address)
{
	unsigned copy = space->arch->id == ARCH_X86_64 ? R_X86_64_COPY
			: space->arch->id == ARCH_ARM  ? R_ARM_COPY
						       : R_AARCH64_COPY;
	struct binary *program = space->program ? module_binary(space->program) : nullptr;
	size_t count = 0;
	const struct relocation *relocation =
		program ? binary_relocations(program, &count) : nullptr;
	for (struct symbol symbol; count--; relocation++)
		if (relocation->type == copy && relocation->symbol &&
		    symtab_named(module_binary(library), relocation->symbol, &symbol) &&
		    symbol.global && symbol.address + library->bias == address)
			return relocation->address + space->program->bias;
	return address;
}

/* A library's variable lies unused if the program has copied it, or another module defines it too.
 */
static void follow_interposition(struct space *space, struct value *variable)
{
	struct module *library = variable->storage == STORED_IN_MEMORY
					 ? space_module_at(space, variable->address)
					 : nullptr;
	if (library && library != space->program && module_binary(library) &&
	    !bound_address(space, library, &variable->address))
		variable->address = copied_address(space, library, variable->address);
}

/* An alias has an entry without a location, and a symbol. */
static bool is_alias(struct die *variable, struct symbol *symbol)
{
	return die_flag(variable, DW_AT_external) && !die_has(variable, DW_AT_const_value) &&
	       (die_linkage_name(variable) ||
		die_tag(die_context(variable)) == DW_TAG_compile_unit) &&
	       symbol_name_of(variable) &&
	       symtab_named(die_binary(variable), symbol_name_of(variable), symbol) &&
	       symbol->global && symbol->kind == SYMBOL_OBJECT;
}

static bool is_in_class(struct die *die)
{
	unsigned tag = die_tag(die_parent(die));
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static struct error *global_value(struct scope *scope, struct die *die, struct value **value)
{
	struct space *space = scope->evaluator->space;
	struct site site = {.scope = scope};
	TRY(loaded_module(scope, die_binary(die), &site.module));
	struct binding binding = site_bind(&site, die);
	uint64_t address;
	struct symbol symbol;
	struct module *module = nullptr;
	if (die_tag(die) == DW_TAG_subprogram)
		binding.type = type_of_die(scope->evaluator, die);
	if (die_flag(die, DW_AT_declaration) && symbol_name_of(die) &&
	    (die_linkage_name(die) || !is_in_class(die)))
		module = lookup_symbol(space, site.module, symbol_name_of(die), &symbol);
	else if (!binding.owner && die_tag(die) == DW_TAG_variable &&
		 (only_thread_local(die, &symbol) || is_alias(die, &symbol)))
		module = site.module;
	if (module)
		TRY(symbol_value(scope, module, &symbol, binding.type, value));
	else if (die_tag(die) == DW_TAG_subprogram && die_entry_address(die, &address))
		*value = value_at(scope, binding.type, address + site.module->bias);
	else
		*value = site_value(&site, &binding);
	if (die_tag(die) != DW_TAG_subprogram && die_flag(die, DW_AT_external))
		follow_interposition(space, *value);
	return nullptr;
}

static struct error *local_value(struct scope *scope, const struct meaning *meaning,
				 struct value **value)
{
	struct site site;
	for (size_t level = scope->level; site_of_frame(scope, level, &site); level++) {
		if (site.function != meaning->function)
			continue;
		struct die *die = meaning->die;
		/* The block may have ended, and its storage have gone to another. */
		struct viewpoint here = {scope->evaluator, site_block(&site),
					 .function = site.function};
		if (meaning->nested &&
		    !(die = lookup_local(&here, die_name(die), NAME_VARIABLE).die))
			continue;
		struct binding binding = site_bind(&site, die);
		*value = meaning->on_entry ? parameter_on_entry(&site, meaning->die)
					   : site_value(&site, &binding);
		return nullptr;
	}
	if (scope->types_only) {
		*value = value_at(scope, type_declared(scope->evaluator, meaning->die), 0);
		return nullptr;
	}
	if (!scope->thread)
		return error_failed("No frame selected.");
	if (meaning->nested)
		return error_failed("No frame is currently executing in the block of \"%s\".",
				    die_name(meaning->die));
	return error_failed("No frame is currently executing in block %s.",
			    die_name(meaning->function) ? die_name(meaning->function) : "??");
}

struct error *meaning_value(struct scope *scope, const struct meaning *meaning,
			    struct value **value)
{
	if (meaning->kind == MEANING_SYMBOL) {
		struct module *module;
		TRY(loaded_module(scope, meaning->binary, &module));
		TRY(symbol_value(scope, module, &meaning->symbol, nullptr, value));
		if (meaning->symbol.kind == SYMBOL_OBJECT && meaning->symbol.global)
			follow_interposition(scope->evaluator->space, *value);
		return nullptr;
	}
	if (meaning->kind == MEANING_ENUMERATOR) {
		uint64_t number = 0;
		die_number(meaning->die, DW_AT_const_value, &number);
		*value = value_of_bits(
			scope, type_of_die(scope->evaluator, die_parent(meaning->die)), number);
		return nullptr;
	}
	return meaning->function ? local_value(scope, meaning, value)
				 : global_value(scope, meaning->die, value);
}
