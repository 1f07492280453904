#include "frames/eval/member_pointer.h"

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
	struct die *class = die_reference(pointer->die, DW_AT_containing_type);
	return type_resolve(type_of_die(pointer->evaluator, class));
}

static struct error *null_member(void)
{
	return error_failed("The pointer to member is null.");
}

static struct error *pointed_field(struct scope *scope, struct value *object, struct type *type,
				   const uint8_t *bytes, struct value **field)
{
	unsigned word = evaluator_arch(scope->evaluator)->word_size;
	int64_t offset = sign_extend(load_le(bytes, word), word * 8);
	uint64_t address;
	if (offset == -1)
		return null_member();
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
	if (!pointer.is_virtual && !code)
		return null_member();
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
	if (type_strip(type->target)->kind == TYPE_FUNCTION)
		return pointed_method(scope, object, type->target, bytes, member, self);
	return pointed_field(scope, object, type->target, bytes, member);
}
