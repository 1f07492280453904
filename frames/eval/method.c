/* Calling C++ methods, directly and through virtual tables. */
#include "frames/eval/lookup.h"
#include "frames/eval/object.h"
#include "frames/eval/overload.h"

bool method_slot(struct die *method, uint64_t *index)
{
	struct attribute slot;
	if (!die_attribute(method, DW_AT_vtable_elem_location, &slot))
		return false;
	struct cursor code = cursor_over(slot.block);
	*index = cursor_u8(&code) == DW_OP_constu ? cursor_uleb(&code) : UINT32_MAX;
	return true;
}

static struct error *method_address(struct scope *scope, struct value *object, struct die *method,
				    bool qualified, uint64_t *address)
{
	struct space *space = scope->evaluator->space;
	struct symbol symbol;
	uint64_t index;
	if (!qualified && method_slot(method, &index) && value_address(object, address)) {
		if (scope_read_word(scope, *address, address) &&
		    scope_read_word(scope, *address + index * space->arch->word_size, address))
			return nullptr;
		return error_failed("The object's virtual table cannot be read.");
	}
	const char *name = die_linkage_name(method);
	struct module *module = evaluator_module(scope->evaluator, die_binary(method));
	if (name && (module = lookup_symbol(space, module, name, &symbol))) {
		*address = symbol.address + module->bias;
		return nullptr;
	}
	return error_failed("Cannot evaluate function -- may be inlined");
}

struct arguments arguments_after(struct scope *scope, struct value *self, struct arguments others)
{
	struct value **items = arena_alloc(scope->arena, (others.count + 1) * sizeof(*items));
	items[0] = self;
	for (size_t i = 0; i < others.count; i++)
		items[i + 1] = others.items[i];
	return (struct arguments){items, others.count + 1};
}

struct error *call_method(struct scope *scope, struct value *object, const char *name,
			  bool qualified, const struct arguments *arguments, struct value **result)
{
	struct die *method = nullptr;
	object = value_with_method(scope, object, name);
	if (object && object->problem)
		return error_failed("%s", object->problem);
	if (object)
		TRY(choose_method(scope, object, name, arguments, &method));
	if (!method)
		return error_failed("There is no member named %s.", name);
	struct type *type = type_of_die(scope->evaluator, method), *self = type_of_self(type);
	struct value *base = self ? value_base(scope, object, self) : nullptr;
	object = base ? base : object; /* `using` may have brought the method from there */
	uint64_t address = 0;
	if (!scope->types_only)
		TRY(method_address(scope, object, method, qualified, &address));
	*result = value_at(scope, type, address);
	if (!arguments)
		return nullptr;
	if (!self)
		return call_function(scope, *result, *arguments, nullptr, result);
	TRY(value_pointer_to(scope, object, &object));
	return call_function(scope, *result, arguments_after(scope, object, *arguments), nullptr,
			     result);
}
