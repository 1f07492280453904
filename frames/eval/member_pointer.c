#include "frames/eval/member_pointer.h"

#include "frames/eval/call.h"
#include "frames/eval/object.h"

/* The second word adjusts `this`. On ARM it also says whether it is virtual; on x86 the first does.
 */
struct method_pointer method_pointer_decode(const struct arch *arch, const uint8_t *bytes)
{
	unsigned word = arch->word_size;
	uint64_t first = load_le(bytes, word);
	int64_t second = sign_extend(load_le(bytes + word, word), word * 8);
	if (arch->id == ARCH_X86_64)
		return (struct method_pointer){first & 1, first & ~UINT64_C(1), second};
	return (struct method_pointer){second & 1, first, second >> 1};
}

struct type *member_pointer_class(struct type *pointer)
{
	return type_resolve(type_of_die(pointer->evaluator, pointer->class));
}

static bool points_to_method(struct type *pointer)
{
	return type_strip(type_strip(pointer)->target)->kind == TYPE_FUNCTION;
}

bool member_pointer_is_null(struct type *type, const uint8_t *bytes)
{
	const struct arch *arch = evaluator_arch(type->evaluator);
	if (!points_to_method(type))
		return load_le(bytes, arch->word_size) == arch_word_mask(arch);
	struct method_pointer pointer = method_pointer_decode(arch, bytes);
	return !pointer.is_virtual && !pointer.place;
}

static struct value *encode_method(struct scope *scope, struct type *type,
				   struct method_pointer pointer)
{
	const struct arch *arch = evaluator_arch(scope->evaluator);
	bool x86 = arch->id == ARCH_X86_64;
	uint64_t adjustment = (uint64_t)pointer.adjustment;
	uint8_t *bytes;
	struct value *value = value_create(scope, type, &bytes);
	store_le(bytes, arch->word_size, pointer.place | (x86 && pointer.is_virtual));
	store_le(bytes + arch->word_size, arch->word_size,
		 x86 ? adjustment : adjustment << 1 | pointer.is_virtual);
	return value;
}

struct error *member_pointer_to(struct scope *scope, struct type *class, const char *name,
				struct value **pointer)
{
	struct value *field = value_member_named(scope, value_at(scope, class, 0), name);
	uint64_t offset;
	if (!field || !value_address(field, &offset))
		return error_failed("No pointer to member can lead to `%s': it is a bit-field, "
				    "ambiguous, or in a virtual base.",
				    name);
	struct evaluator *evaluator = scope->evaluator;
	struct die *die = type_resolve(class)->die;
	void **type = evaluator_memo(evaluator, MEMO_MEMBER_POINTER, field->type, (uintptr_t)die);
	if (!*type)
		*type = type_create(evaluator, (struct type){TYPE_MEMBER_POINTER, nullptr,
							     evaluator_arch(evaluator)->word_size,
							     field->type, .class = die});
	*pointer = value_of_bits(scope, *type, offset);
	return nullptr;
}

/* What a member's offset gains when it is seen from another class. */
static bool class_shift(struct type *from, struct type *to, uint64_t *shift)
{
	if (type_base_offset(to, from, shift))
		return true;
	bool related = type_base_offset(from, to, shift);
	*shift = -*shift;
	return related;
}

/* The class of the method that a plain pointer leads to; or null. */
static struct type *class_of_method(struct type *pointer)
{
	struct type *function =
		pointer->kind == TYPE_POINTER ? type_strip(pointer->target) : pointer;
	return function->kind == TYPE_FUNCTION ? type_of_self(function) : nullptr;
}

struct error *member_pointer_cast(struct scope *scope, struct value *value, struct type *type,
				  struct value **result)
{
	const struct arch *arch = evaluator_arch(scope->evaluator);
	struct type *from = type_strip(value->type);
	bool alike = from->kind == TYPE_MEMBER_POINTER, method = points_to_method(type);
	const uint8_t *bytes;
	TRY(value_bytes(scope, value, &bytes));
	uint64_t bits = bits_of(from, bytes), shift, slot;
	if (alike ? member_pointer_is_null(from, bytes) : !bits) {
		*result = value_of_bits(scope, type, method ? 0 : UINT64_MAX);
		return nullptr;
	}
	struct type *class = alike ? member_pointer_class(from) : class_of_method(from);
	if (!class || method != (!alike || points_to_method(from)) ||
	    !class_shift(class, member_pointer_class(type_strip(type)), &shift))
		return error_failed("Invalid cast.");
	if (!method) {
		*result = value_of_bits(scope, type, bits + shift);
		return nullptr;
	}
	struct method_pointer pointer = {.place = code_pointer(scope->evaluator->space, bits)};
	if (alike)
		pointer = method_pointer_decode(arch, bytes);
	else if (method_slot(type_strip(from->target)->die, &slot))
		pointer = (struct method_pointer){true, slot * arch->word_size, 0};
	pointer.adjustment = (int64_t)((uint64_t)pointer.adjustment + shift);
	*result = encode_method(scope, type, pointer);
	return nullptr;
}

static struct error *pointed_field(struct scope *scope, struct value *object, struct type *type,
				   const uint8_t *bytes, struct value **field)
{
	unsigned word = evaluator_arch(scope->evaluator)->word_size;
	int64_t offset = sign_extend(load_le(bytes, word), word * 8);
	uint64_t address;
	if (value_address(object, &address))
		*field = value_at(scope, type, address + (uint64_t)offset);
	else if ((uint64_t)offset < type_size(object->type))
		*field = value_part(scope, object, type, (uint64_t)offset * 8, 0);
	else
		return error_failed("The pointer to member leads outside the object.");
	return nullptr;
}

static struct error *pointed_method(struct scope *scope, struct value *object, struct type *type,
				    const uint8_t *bytes, struct value **method,
				    struct value **self)
{
	const struct arch *arch = evaluator_arch(scope->evaluator);
	struct method_pointer pointer = method_pointer_decode(arch, bytes);
	uint64_t address = 0, table, code = pointer.place;
	TRY(value_pointer_to(scope, object, self));
	TRY(value_to_address(scope, *self, &address));
	address += (uint64_t)pointer.adjustment;
	*self = value_of_bits(scope, (*self)->type, address);
	if (pointer.is_virtual && !(scope_read_word(scope, address, &table) &&
				    scope_read_word(scope, table + pointer.place, &code)))
		return error_failed("The object's virtual table cannot be read.");
	*method = value_at(scope, type, arch_code_address(arch, code));
	return nullptr;
}

struct error *value_pointed_member(struct scope *scope, struct value *object, struct value *pointer,
				   struct value **member, struct value **self)
{
	*self = nullptr;
	TRY(value_unreferenced(scope, pointer, &pointer));
	struct type *type = type_strip(pointer->type);
	if (type->kind != TYPE_MEMBER_POINTER)
		return error_failed(
			"non-pointer-to-member value used in pointer-to-member construct");
	object = value_base(scope, object, member_pointer_class(type));
	if (!object)
		return error_failed("The pointer to member is not for the object's class.");
	if (scope->types_only) {
		*member = value_at(scope, type->target, 0);
		return nullptr;
	}
	if (object->problem)
		return value_fetch(scope, object);
	const uint8_t *bytes;
	TRY(value_bytes(scope, pointer, &bytes));
	if (member_pointer_is_null(type, bytes))
		return error_failed("The pointer to member is null.");
	if (points_to_method(type))
		return pointed_method(scope, object, type->target, bytes, member, self);
	return pointed_field(scope, object, type->target, bytes, member);
}
