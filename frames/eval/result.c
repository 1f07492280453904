/* The result of a function that the program called: reading it for `finish`, setting it for
 * `return`. */
#include "frames/eval/abi.h"
#include "frames/eval/object.h"
#include "frames/eval/site.h"

/* The registers that hold a function's result, as the innermost frame has them; or null. */
static struct value *result_in_registers(struct scope *scope, struct type *type,
					 const struct placement *placement)
{
	struct site site;
	if (!site_of_frame(scope, 0, &site) || placement->by_reference || placement->unknown)
		return nullptr;
	struct pieces pieces = {
		arena_copy(scope->arena, placement->pieces, sizeof(placement->pieces)),
		placement->count};
	return pieces.count ? site_gather(&site, type, pieces, nullptr)
			    : value_of_bits(scope, type, 0);
}

/* Null for a function that returns nothing. `known` is whether it keeps to the convention. */
static struct type *result_type(struct scope *scope, struct die_ref function, bool *known)
{
	struct die *die = die_load(function);
	struct type *type = type_declared(scope->evaluator, die);
	enum type_kind kind = type_strip(type)->kind;
	uint64_t entry;
	*known = die_tag(die) == DW_TAG_subprogram && die_entry_address(die, &entry) &&
		 !is_altered_clone(die_binary(die), entry);
	return kind == TYPE_VOID || kind == TYPE_UNKNOWN ? nullptr : type;
}

static struct placement result_placement(struct scope *scope, struct die_ref function,
					 struct type *type)
{
	struct die *die = die_load(function);
	bool is_variadic = type_is_variadic(type_of_die(scope->evaluator, die));
	return place_result(convention_of(scope, die, is_variadic), type);
}

struct error *value_of_return(struct scope *scope, struct die_ref function, struct type **type,
			      struct value **value)
{
	bool known;
	*value = nullptr;
	*type = result_type(scope, function, &known);
	if (!*type || !known)
		return nullptr;
	struct placement placement = result_placement(scope, function, *type);
	if (placement.unknown)
		return nullptr;
	*value = result_in_registers(scope, *type, &placement);
	if (*value) {
		*value = value_copy(scope->arena, *value);
		return nullptr;
	}
	/* Only x86 hands the address of a result in memory back. */
	const struct regs *regs;
	struct target *target = scope->evaluator->space->target;
	if (target->arch->id != ARCH_X86_64)
		return nullptr;
	TRY(target_regs(target, scope->thread, &regs));
	*value = value_at(scope, *type, regs->value[X86_RAX]);
	return value_fetch(scope, *value);
}

struct error *value_set_return(struct scope *scope, struct die_ref function, struct value *value)
{
	bool known;
	struct type *type = result_type(scope, function, &known);
	if (!function.dwarf)
		type = value->type;
	else if (!type)
		return nullptr;
	TRY(value_converted(scope, value, type, &value));
	if (type_is_integral(type) && type_size(type) < 4)
		type = type_builtin(scope->evaluator, BUILTIN_INT);
	struct placement placement = result_placement(scope, function, type);
	struct value *home = result_in_registers(scope, type, &placement);
	if (!home || (function.dwarf && !known) || home->storage != STORED_IN_PIECES ||
	    (scope->evaluator->space->arch->id == ARCH_X86_64 &&
	     placement.pieces[0].reg == X86_ST0))
		return error_failed("The location at which to store the return value is unknown.");
	return value_assign(scope, home, value, nullptr);
}
