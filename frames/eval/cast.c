/* `(type)value`. */
#include "frames/eval/member_pointer.h"
#include "frames/eval/object.h"

/* Moves a pointer between a class and its bases. */
static struct error *adjust_pointer(struct scope *scope, struct type *from, struct type *to,
				    uint64_t *address)
{
	if (!*address || !type_is_record(from) || !type_is_record(to) ||
	    !type_strip(from)->is_cplusplus)
		return nullptr;
	struct value *object = value_at(scope, from, *address);
	struct value *part = value_base(scope, object, to);
	uint64_t offset;
	if (!part && type_base_offset(to, from, &offset)) {
		*address -= offset;
	} else if (!part && value_base(scope, value_at(scope, to, 0), from)) {
		part = value_base(scope, value_dynamic(scope, object), to);
		if (!part && !scope->types_only)
			return error_failed("Cannot tell where the derived object starts.");
	}
	if (part && part->problem)
		return value_fetch(scope, part);
	if (part)
		*address = part->address;
	return nullptr;
}

static struct error *cast_to_integer(struct scope *scope, struct value *value, struct type *type,
				     struct value **result)
{
	struct type *from = type_strip(value->type), *to = type_strip(type);
	int64_t number = 0;
	if (to->kind == TYPE_BOOL) {
		bool truth = false;
		TRY(value_to_truth(scope, value, &truth));
		*result = value_of_bits(scope, type, truth);
		return nullptr;
	}
	TRY(value_to_integer(scope, value, &number));
	uint64_t bits = (uint64_t)number;
	if (from->kind == TYPE_POINTER && to->kind == TYPE_POINTER)
		TRY(adjust_pointer(scope, from->target, to->target, &bits));
	if (to->size <= 8) {
		*result = value_of_bits(scope, type, bits);
		return nullptr;
	}
	const uint8_t *bytes;
	if (from->kind == TYPE_FLOAT || from->kind == TYPE_COMPLEX) {
		real exact = 0;
		TRY(value_to_real(scope, value, &exact));
		from = type_builtin(scope->evaluator,
				    exact < 0 ? BUILTIN_LONG_LONG : BUILTIN_UNSIGNED_LONG_LONG);
		value = value_of_bits(scope, from, bits);
	}
	TRY(value_bytes(scope, value, &bytes));
	bytes = integer_resized(scope, from, bytes, to->size);
	*result = value_holding(scope, type, integer_resized(scope, to, bytes, to->size));
	return nullptr;
}

static struct error *cast_to_real(struct scope *scope, struct value *value, struct type *type,
				  struct value **result)
{
	struct type *from = type_strip(value->type), *to = type_strip(type);
	real number = 0;
	uint8_t *bytes;
	TRY(value_to_real(scope, value, &number));
	*result = value_create(scope, type, &bytes);
	real_encode((to->kind == TYPE_COMPLEX ? to->target : to)->real_format, number, bytes);
	if (to->kind == TYPE_COMPLEX && from->kind == TYPE_COMPLEX) {
		value = value_part(scope, value, from->target, from->target->size * 8, 0);
		TRY(value_to_real(scope, value, &number));
		real_encode(to->target->real_format, number, bytes + to->target->size);
	}
	return nullptr;
}

/* Another view of the same object. */
static struct error *cast_object(struct scope *scope, struct value *value, struct type *type,
				 struct value **result)
{
	struct type *from = type_strip(value->type), *to = type_strip(type);
	struct value *base = type_is_record(to) ? value_base(scope, value, to) : nullptr;
	uint64_t address;
	if (base && type_size(base->type) == type_size(type)) {
		*result = value_retyped(scope, base, type);
	} else if (value_address(value, &address)) {
		if (to->kind == TYPE_ARRAY && to->is_incomplete && type_size(to->target))
			type = type_array_of(to->target, type_size(from) / type_size(to->target));
		TRY(adjust_pointer(scope, from, to, &address));
		*result = value_at(scope, type, address);
	} else if (to->kind == TYPE_ARRAY && to->is_incomplete && type_size(to->target)) {
		type = type_array_of(to->target, type_size(from) / type_size(to->target));
		*result = value_part(scope, value, type, 0, 0);
	} else if (type_size(from) == type_size(to)) {
		*result = value_retyped(scope, value, type);
	} else if (from->kind == TYPE_ARRAY && to->kind == TYPE_ARRAY &&
		   type_size(to) < type_size(from)) {
		*result = value_part(scope, value, type, 0, 0);
	} else {
		return error_failed("Invalid cast.");
	}
	return nullptr;
}

struct error *value_cast(struct scope *scope, struct value *value, struct type *type,
			 struct value **result)
{
	TRY(value_unreferenced(scope, value, &value));
	struct type *from = type_strip(value->type), *to = type_strip(type);
	if (to->kind == TYPE_VOID) {
		*result = value_of_bits(scope, type, 0);
		return nullptr;
	}
	if (to->kind == TYPE_REFERENCE) {
		TRY(value_pointer_to(scope, value, &value));
		TRY(value_cast(scope, value, type_pointer_to(to->target), &value));
		*result = value_retyped(scope, value, type);
		return nullptr;
	}
	bool same_format = from->kind == TYPE_FLOAT && to->kind == TYPE_FLOAT &&
			   from->real_format == to->real_format && from->size == to->size;
	if (same_format) {
		*result = value_retyped(scope, value, type);
		return nullptr;
	}
	if (!type_is_scalar(to) || from->kind == TYPE_UNKNOWN || from->is_vector)
		return cast_object(scope, value, type, result);
	TRY(value_decayed(scope, to->kind == TYPE_BOOL ? value_smart_pointer(scope, value) : value,
			  &value));
	if (!type_is_scalar(value->type))
		return error_failed("Invalid cast.");
	if (to->kind == TYPE_MEMBER_POINTER)
		return member_pointer_cast(scope, value, type, result);
	if (to->kind == TYPE_FLOAT || to->kind == TYPE_COMPLEX)
		return cast_to_real(scope, value, type, result);
	return cast_to_integer(scope, value, type, result);
}
