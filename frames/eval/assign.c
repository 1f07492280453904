/* Storing a value where another one lives. */
#include "frames/eval/call.h"
#include "frames/eval/copying.h"
#include "frames/eval/object.h"
#include "frames/eval/site.h"

/* Bits on their way to the target. */
struct bits {
	const uint8_t *data;
	uint64_t offset, count;
};

static struct error *store_in_memory(struct scope *scope, uint64_t address, uint64_t bit_offset,
				     struct bits bits)
{
	struct space *space = scope->evaluator->space;
	address += bit_offset / 8;
	bit_offset %= 8;
	size_t size = (bit_offset + bits.count + 7) / 8;
	uint8_t *bytes = arena_alloc(scope->arena, size);
	bool keeps_neighbours = (bit_offset | bits.count) % 8;
	if (!space->target || (keeps_neighbours && space_read(space, address, bytes, size) != size))
		return error_memory(address);
	copy_bits(bytes, bit_offset, bits.data, bits.offset, bits.count);
	return target_write(space->target, address, bytes, size);
}

static struct error *store_in_register(struct scope *scope, const struct scattered *where, int reg,
				       uint64_t bit_offset, struct bits bits)
{
	struct site site;
	uint8_t bytes[REGISTER_BYTES_MAX] = {};
	site_of_frame(scope, where->level, &site);
	if (where->owner && evaluator_arch(scope->evaluator)->registers[reg].size == 10)
		return error_failed(
			"Cannot assign to a variable in an x87 register; assign to $%s.",
			evaluator_arch(scope->evaluator)->registers[reg].name);
	reg = register_holding(evaluator_arch(scope->evaluator), reg, bit_offset + bits.count);
	if (bit_offset + bits.count > site_read_register(&site, reg, bytes) * 8)
		return error_failed("Attempt to assign to a register that %s.",
				    site_register_home(&site, reg).kind == HOME_REGISTER
					    ? "is unavailable"
					    : "was not saved");
	copy_bits(bytes, bit_offset, bits.data, bits.offset, bits.count);
	TRY(site_write_register(&site, reg, bytes));
	scope_changed(scope);
	return nullptr;
}

/* With no `data`, it only checks that every piece can be stored to. */
static struct error *store_in_pieces(struct scope *scope, const struct value *target,
				     struct bits bits)
{
	const struct scattered *where = target->scattered;
	uint64_t skip = target->bit_offset;
	for (size_t i = 0; i < where->pieces.count && bits.count; i++) {
		const struct piece *piece = &where->pieces.items[i];
		uint64_t size = piece->bit_size ? piece->bit_size : UINT64_MAX;
		if (skip >= size) {
			skip -= size;
			continue;
		}
		struct bits part = {bits.data, bits.offset, MIN(bits.count, size - skip)};
		if (piece->kind != PIECE_MEMORY && piece->kind != PIECE_REGISTER)
			break;
		if (bits.data && piece->kind == PIECE_MEMORY)
			TRY(store_in_memory(scope, piece->address, piece->bit_offset + skip, part));
		else if (bits.data)
			TRY(store_in_register(scope, where, piece->reg, piece->bit_offset + skip,
					      part));
		bits.offset += part.count;
		bits.count -= part.count;
		skip = 0;
	}
	return bits.count ? error_failed("Left operand of assignment is not an lvalue.") : nullptr;
}

static struct error *store_in_convenience(struct scope *scope, const struct value *target,
					  struct bits bits)
{
	struct value *whole = target->convenience->value;
	uint64_t size = whole && whole->bytes ? type_size(whole->type) : 0;
	if (!size || target->bit_offset + bits.count > size * 8)
		return error_failed("Left operand of assignment is not an lvalue.");
	uint8_t *bytes = arena_copy(scope->arena, whole->bytes, size);
	copy_bits(bytes, target->bit_offset, bits.data, bits.offset, bits.count);
	whole = value_retyped(scope, whole, whole->type);
	whole->bytes = bytes;
	return convenience_set(scope, target->convenience->name, whole);
}

static struct error *check_assignable(const struct value *target)
{
	if (target->problem)
		return error_failed("%s", target->problem);
	if (target->frozen)
		return error_failed("Left operand of assignment is not a modifiable lvalue.");
	if (target->storage == STORED_NOWHERE || type_strip(target->type)->kind == TYPE_FUNCTION)
		return error_failed("Left operand of assignment is not an lvalue.");
	if (target->doubt && target->storage != STORED_IN_CONVENIENCE)
		return error_failed("Not assigning through an UNRELIABLE frame: %s.",
				    target->doubt);
	return nullptr;
}

bool value_is_assignable(const struct value *value)
{
	struct bits bits = {.count = value->bit_size ? value->bit_size
						     : type_strip(value->type)->size * 8};
	return succeeded(check_assignable(value)) &&
	       (!value->scattered || succeeded(store_in_pieces(nullptr, value, bits)));
}

static struct value *list_item(struct scope *scope, struct value *list, uint64_t index)
{
	return list->items ? list->items[index] : value_element(scope, list, index);
}

static struct error *fill_array(struct scope *scope, struct value *source, struct type *type,
				struct value **result)
{
	struct type *array = type_strip(type), *from = type_strip(source->type);
	if (from->kind != TYPE_ARRAY)
		return error_failed("Invalid cast.");
	const uint8_t *held = nullptr;
	if (!source->items)
		TRY(value_bytes(scope, source, &held));
	/* A string that just fits goes without its terminator, as in an initializer. */
	uint64_t count = from->count, size = type_size(array->target);
	if (held && count == array->count + 1 && type_is_textual(from->target) &&
	    !bits_of(from->target, held + (count - 1) * type_size(from->target)))
		count--;
	if (count > array->count)
		return error_failed("Too many array elements");
	uint8_t *bytes;
	*result = value_create(scope, type, &bytes);
	TRY(value_fetch(scope, *result));
	for (uint64_t i = 0; i < count; i++) {
		struct value *element;
		TRY(value_converted(scope, list_item(scope, source, i), array->target, &element));
		TRY(value_bytes(scope, element, &held));
		memcpy(bytes + i * size, held, size);
	}
	return nullptr;
}

/* A braced list initializes the fields in order. */
static struct error *fill_record(struct scope *scope, struct value *list, struct type *type,
				 struct value **result)
{
	uint8_t *bytes;
	uint64_t index = 0, count = type_strip(list->type)->count;
	*result = value_create(scope, type, &bytes);
	TRY(value_fetch(scope, *result));
	struct type *record = type_resolve(type);
	MEMBERS_EACH(member, record) {
		struct value *field;
		const uint8_t *held;
		uint64_t bits = type_size(member->type) * 8;
		bits = member->bit_size ? MIN(member->bit_size, bits) : bits;
		if (member->is_static || member->is_artificial || index == count)
			continue;
		if (member->is_virtual || member->bit_offset > record->size * 8 ||
		    bits > record->size * 8 - member->bit_offset)
			return error_failed("Invalid cast.");
		TRY(value_converted(scope, list_item(scope, list, index++), member->type, &field));
		TRY(value_bytes(scope, field, &held));
		copy_bits(bytes, member->bit_offset, held, 0, bits);
	}
	return index < count ? error_failed("Too many array elements") : nullptr;
}

struct error *value_converted(struct scope *scope, struct value *source, struct type *type,
			      struct value **result)
{
	TRY(value_unreferenced(scope, source, &source));
	struct type *to = type_strip(type), *from = type_strip(source->type);
	if (from->kind == TYPE_UNKNOWN || to->kind == TYPE_UNKNOWN)
		return error_failed("The value has unknown type; cast it to its declared type");
	if (to->kind == TYPE_ARRAY)
		return fill_array(scope, source, type, result);
	if (source->items && !type_is_record(to) && from->count > 1)
		return error_failed("%s", source->problem);
	if (source->items && !type_is_record(to))
		return value_converted(scope, *source->items, type, result);
	if (type_is_record(to) && from->kind == TYPE_ARRAY)
		return fill_record(scope, source, type, result);
	if (type_is_record(to) && !value_base(scope, source, to))
		return error_failed("Invalid cast.");
	if (to->kind == TYPE_POINTER && from->kind == TYPE_ARRAY)
		TRY(value_in_target(scope, source, &source));
	TRY(value_cast(scope, source, type, result));
	/* An address of Thumb code needs its low bit before the program can call it. */
	uint64_t address = 0;
	if (to->kind != TYPE_POINTER ||
	    (from->kind != TYPE_FUNCTION && type_strip(to->target)->kind != TYPE_FUNCTION))
		return nullptr;
	TRY(value_to_address(scope, *result, &address));
	*result = value_of_bits(scope, type, code_pointer(scope->evaluator->space, address));
	return nullptr;
}

/* Compiled code counts on a narrow variable's register holding it as an int, if it does now. */
static bool is_extended_in_register(struct scope *scope, const struct value *variable)
{
	const struct scattered *where = variable->scattered;
	if (!where || !where->owner ||
	    !type_is_integral(type_declared(scope->evaluator, where->owner)) ||
	    !type_is_integral(variable->type) || type_size(variable->type) >= 4 ||
	    variable->bit_size || variable->bit_offset ||
	    where->pieces.items->kind != PIECE_REGISTER || where->pieces.items->bit_size)
		return false;
	struct site site;
	uint8_t held[REGISTER_BYTES_MAX];
	return site_of_frame(scope, where->level, &site) &&
	       where->pieces.items->reg < evaluator_arch(scope->evaluator)->general_count &&
	       site_read_register(&site, where->pieces.items->reg, held) &&
	       memcmp(held, integer_resized(scope, variable->type, held, 4), 4) == 0;
}

struct error *value_assign(struct scope *scope, struct value *target, struct value *source,
			   struct value **result)
{
	TRY(value_unreferenced(scope, target, &target));
	TRY(check_assignable(target));
	if (scope->read_only)
		return error_failed("That would change the program.");
	TRY(value_converted(scope, source, target->type, &source));
	struct bits bits = {.count = target->bit_size ? target->bit_size
						      : type_size(target->type) * 8};
	if (target->storage == STORED_IN_PIECES)
		TRY(store_in_pieces(scope, target, bits));
	TRY(value_bytes(scope, source, &bits.data));
	if (target->storage != STORED_IN_CONVENIENCE)
		TRY(check_overwritable(scope, target, bits.data));
	struct value *stored = value_part(scope, value_holding(scope, target->type, bits.data),
					  target->type, 0, target->bit_size);
	if (stored->bytes && target->bit_size &&
	    bits_of(stored->type, stored->bytes) != bits_of(stored->type, bits.data))
		report_warning(scope->evaluator->space->reporter, "Value does not fit in %u bits.",
			       target->bit_size);
	if (is_extended_in_register(scope, target))
		bits = (struct bits){integer_resized(scope, target->type, bits.data, 4), 0, 32};
	if (target->storage == STORED_IN_CONVENIENCE) {
		TRY(store_in_convenience(scope, target, bits));
	} else {
		struct error *error =
			target->storage == STORED_IN_PIECES
				? store_in_pieces(scope, target, bits)
				: store_in_memory(scope, target->address, target->bit_offset, bits);
		scope_changed(scope);
		TRY(error);
	}
	if (result) {
		*result = value_retyped(scope, target, target->type);
		(*result)->fetched = true;
		(*result)->bytes = stored->bytes;
		(*result)->missing = nullptr;
	}
	return nullptr;
}
