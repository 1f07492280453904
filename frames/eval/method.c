/* The C++ side of calls: overloads, methods and virtual tables. */
#include "frames/eval/call.h"
#include "frames/eval/lookup.h"
#include "frames/eval/object.h"

enum {
	UNFIT = 1000,
};

static struct type *referred(struct type *type)
{
	type = type_strip(type);
	return type->kind == TYPE_REFERENCE ? type_strip(type->target) : type;
}

static bool derives_from(struct scope *scope, struct type *derived, struct type *base)
{
	return type_is_record(derived) && value_base(scope, value_at(scope, derived, 0), base);
}

/* 0 for the same type, 1 for a promotion, and more for a conversion. */
static unsigned conversion_cost(struct scope *scope, struct type *from, struct type *to)
{
	from = referred(from);
	to = referred(to);
	if (type_same(from, to))
		return 0;
	if (to->kind == TYPE_POINTER && (from->kind == TYPE_POINTER || from->kind == TYPE_ARRAY))
		return type_same(from->target, to->target)             ? 0
		       : derives_from(scope, from->target, to->target) ? 2
								       : 3;
	if (to->kind == TYPE_POINTER)
		return from->kind == TYPE_FUNCTION ? 0 : type_is_integral(from) ? 4 : UNFIT;
	if (type_is_record(to))
		return derives_from(scope, from, to) ? 2 : UNFIT;
	if (!type_is_scalar(from) || (from->kind == TYPE_POINTER && to->kind != TYPE_BOOL))
		return UNFIT;
	bool promotes = from->kind == TYPE_FLOAT ? to->kind == TYPE_FLOAT && to->size == 8
						 : to->kind == TYPE_INTEGER && to->size == 4 &&
							   to->is_signed && from->size <= 4;
	return promotes ? 1 : 2;
}

static unsigned call_cost(struct scope *scope, struct die *function, struct arguments arguments)
{
	struct type *type = type_of_die(scope->evaluator, function);
	unsigned cost = 0;
	size_t used = 0;
	MEMBERS_EACH(parameter, type) {
		if (parameter->is_artificial)
			continue;
		if (used == arguments.count)
			return UNFIT;
		cost += conversion_cost(scope, arguments.items[used++]->type, parameter->type);
	}
	return used == arguments.count ? cost : type->is_variadic ? cost + 5 : UNFIT;
}

struct die *choose_overload(struct scope *scope, struct die *function, struct arguments arguments)
{
	if (!type_of_die(scope->evaluator, function)->is_cplusplus || !die_qualified_name(function))
		return function;
	struct dies all = names_find(die_binary(function), die_qualified_name(function),
				     NAME_FUNCTION, MATCH_EXACT);
	for (size_t i = 0; i < all.count; i++)
		if (call_cost(scope, all.items[i], arguments) <
		    call_cost(scope, function, arguments))
			function = all.items[i];
	return function;
}

/* Moves `object` to the base that declares the method. */
static struct die *find_method(struct scope *scope, struct value **object, const char *name,
			       const struct arguments *arguments, unsigned depth)
{
	struct type *class = type_resolve((*object)->type);
	struct die *best = nullptr;
	DIE_EACH(child, class->die) {
		const char *own = die_tag(child) == DW_TAG_subprogram ? die_name(child) : nullptr;
		if (own && strcmp(own, name) == 0 &&
		    (!best || (arguments && call_cost(scope, child, *arguments) <
						    call_cost(scope, best, *arguments))))
			best = child;
	}
	MEMBERS_EACH(member, class) {
		if (!best && member->is_base && depth < TYPE_DEPTH_MAX &&
		    type_has_member(member->type, name)) {
			*object = value_member(scope, *object, member);
			return find_method(scope, object, name, arguments, depth + 1);
		}
	}
	return best;
}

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
	struct die *method = find_method(scope, &object, name, arguments, 0);
	if (!method)
		return error_failed("There is no member named %s.", name);
	if (arguments && call_cost(scope, method, *arguments) >= UNFIT)
		return error_failed("Cannot resolve method %s to any overloaded instance", name);
	uint64_t address = 0;
	if (!scope->types_only)
		TRY(method_address(scope, object, method, qualified, &address));
	struct type *type = type_of_die(scope->evaluator, method);
	*result = value_at(scope, type, address);
	if (!arguments)
		return nullptr;
	if (!type_members(type).count || !type->members.items[0].is_artificial)
		return call_function(scope, *result, *arguments, nullptr, result);
	TRY(value_pointer_to(scope, object, &object));
	return call_function(scope, *result, arguments_after(scope, object, *arguments), nullptr,
			     result);
}
