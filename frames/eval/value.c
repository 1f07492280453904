#include "frames/eval/contents.h"
#include "frames/eval/expression.h"
#include "frames/eval/member_pointer.h"
#include "frames/eval/object.h"

#include <inttypes.h>

enum {
	DEPENDENCIES_MAX = 64, /* with more, hardware could not watch them anyway */
};

static struct value *new_value(struct scope *scope, struct type *type)
{
	struct value *value = ARENA_NEW(scope->arena, struct value);
	value->type = type;
	return value;
}

struct value *value_holding(struct scope *scope, struct type *type, const uint8_t *bytes)
{
	struct value *value = new_value(scope, type);
	value->fetched = true;
	value->bytes = bytes;
	return value;
}

static struct error *check_size(uint64_t size)
{
	if (size <= VALUE_SIZE_MAX)
		return nullptr;
	return error_failed("value requires %" PRIu64 " bytes, which is more than max-value-size",
			    size);
}

struct value *value_create(struct scope *scope, struct type *type, uint8_t **bytes)
{
	uint64_t size = type_size(type);
	*bytes = arena_alloc(scope->arena, MIN(size, VALUE_SIZE_MAX));
	struct error *error = check_size(size);
	return error ? value_failing(scope, type, error) : value_holding(scope, type, *bytes);
}

struct value *value_at(struct scope *scope, struct type *type, uint64_t address)
{
	struct value *value = new_value(scope, type);
	value->storage = STORED_IN_MEMORY;
	value->address = address & arch_word_mask(evaluator_arch(scope->evaluator));
	return value;
}

struct value *value_lacking(struct scope *scope, struct type *type, enum lack lack)
{
	struct value *value = value_holding(scope, type, nullptr);
	value->lack = lack;
	return value;
}

struct value *value_failing(struct scope *scope, struct type *type, struct error *error)
{
	struct value *value = new_value(scope, type);
	value->problem = arena_string(scope->arena, error->message);
	error_destroy(error);
	return value;
}

struct value *value_of_bits(struct scope *scope, struct type *type, uint64_t bits)
{
	uint8_t *bytes;
	struct value *value = value_create(scope, type, &bytes);
	uint64_t size = MIN(type_size(type), VALUE_SIZE_MAX);
	if (size > 8 && type_strip(type)->is_signed && (int64_t)bits < 0)
		memset(bytes, 0xff, size);
	store_le(bytes, MIN(size, 8), bits);
	if (type_strip(type)->width) /* some ABIs want the padding extended */
		value->bytes = integer_resized(scope, type, bytes, size);
	return value;
}

struct value *value_of_real(struct scope *scope, struct type *type, real number)
{
	uint8_t *bytes;
	struct value *value = value_create(scope, type, &bytes);
	real_encode(type_strip(type)->real_format, number, bytes);
	return value;
}

struct value *value_of_integer(struct scope *scope, int64_t number)
{
	enum builtin which = number == (int32_t)number ? BUILTIN_INT : BUILTIN_LONG_LONG;
	return value_of_bits(scope, type_builtin(scope->evaluator, which), (uint64_t)number);
}

struct value *value_of_address(struct scope *scope, uint64_t address)
{
	return value_of_bits(scope, type_pointer_to(type_builtin(scope->evaluator, BUILTIN_VOID)),
			     address);
}

struct value *value_retyped(struct scope *scope, const struct value *value, struct type *type)
{
	struct value *copy = arena_copy(scope->arena, value, sizeof(*value));
	copy->type = type;
	return copy;
}

struct value *value_copy(struct arena *arena, const struct value *value)
{
	struct value *copy = arena_copy(arena, value, sizeof(*value));
	if (value->bytes)
		copy->bytes = arena_copy(arena, value->bytes, type_size(value->type));
	if (value->missing)
		copy->missing = arena_copy(arena, value->missing, type_size(value->type));
	if (value->problem)
		copy->problem = arena_string(arena, value->problem);
	if (value->doubt)
		copy->doubt = arena_string(arena, value->doubt);
	/* Pieces mean something only at the stop where they were found. */
	if (value->storage != STORED_IN_MEMORY)
		copy->storage = STORED_NOWHERE;
	copy->scattered = nullptr;
	return copy;
}

struct type *value_type(const struct value *value)
{
	return value->type;
}

bool value_address(const struct value *value, uint64_t *address)
{
	*address = value->address;
	return value->storage == STORED_IN_MEMORY && !value->bit_size;
}

bool value_is_const(const struct value *value)
{
	return value->within_const || type_qualifiers(value->type) & QUALIFIER_CONST;
}

const char *value_doubt(const struct value *value)
{
	return value->doubt;
}

void copy_bits(uint8_t *to, uint64_t to_offset, const uint8_t *from, uint64_t from_offset,
	       uint64_t count)
{
	if (!((to_offset | from_offset | count) % 8)) {
		memcpy(to + to_offset / 8, from + from_offset / 8, count / 8);
		return;
	}
	for (; count--; to_offset++, from_offset++) {
		unsigned bit = from[from_offset / 8] >> from_offset % 8 & 1;
		to[to_offset / 8] &= ~(1U << to_offset % 8);
		to[to_offset / 8] |= bit << to_offset % 8;
	}
}

/* Fills a bit-field from the bytes that hold it. */
static void widen_field(struct scope *scope, struct value *field, const uint8_t *bytes,
			const uint8_t *missing, uint64_t bit_offset)
{
	size_t size = type_size(field->type), last = field->bit_size - 1;
	uint8_t *widened = arena_alloc(scope->arena, size);
	if (missing)
		copy_bits(widened, 0, missing, bit_offset, field->bit_size);
	for (size_t i = 0; i < size; i++)
		if (widened[i])
			return;
	if (type_strip(field->type)->is_signed &&
	    bytes[(bit_offset + last) / 8] >> (bit_offset + last) % 8 & 1)
		memset(widened, 0xff, size);
	copy_bits(widened, 0, bytes, bit_offset, field->bit_size);
	field->bytes = widened;
}

struct value *value_part(struct scope *scope, const struct value *whole, struct type *type,
			 uint64_t bit_offset, unsigned bit_size)
{
	struct value *part = value_retyped(scope, whole, type);
	uint64_t size = bit_size || whole->bytes ? type_size(type) : 0, offset = bit_offset / 8;
	if (bit_size && (!type_is_integral(type) || bit_size > size * 8))
		return value_failing(scope, type, error_failed("The bit-field is damaged."));
	part->within_const = value_is_const(whole);
	part->bit_size = bit_size;
	part->bit_offset += bit_offset;
	if (whole->storage == STORED_IN_MEMORY) {
		part->address += part->bit_offset / 8;
		part->bit_offset %= 8;
	}
	if (!whole->bytes)
		return part;
	uint64_t room = type_size(whole->type);
	uint64_t needed = bit_size ? (bit_offset % 8 + bit_size + 7) / 8 : size;
	part->bytes = part->missing = nullptr;
	if (offset > room || needed > room - offset) {
		if (whole->storage != STORED_IN_MEMORY)
			part->problem = "The value does not reach that far.";
		part->fetched = false;
	} else if (bit_size) {
		widen_field(scope, part, whole->bytes, whole->missing, bit_offset);
	} else {
		part->bytes = whole->bytes + offset;
		part->missing = whole->missing ? whole->missing + offset : nullptr;
	}
	return part;
}

struct value *value_element(struct scope *scope, const struct value *array, uint64_t index)
{
	struct type *element = type_strip(array->type)->target;
	return value_part(scope, array, element, index * type_size(element) * 8, 0);
}

static void note_dependency(struct scope *scope, uint64_t address, size_t size)
{
	struct dependencies *noted = scope->dependencies;
	struct span *spans = arena_alloc(scope->arena, (noted->count + 1) * sizeof(*spans));
	size_t count = 1;
	spans[0] = (struct span){address, address + size};
	for (size_t i = 0; i < noted->count; i++)
		if (noted->spans[i].start < spans->start || noted->spans[i].end > spans->end)
			spans[count++] = noted->spans[i];
	noted->spans = spans;
	noted->count = MIN(count, DEPENDENCIES_MAX);
	noted->registers |= count > DEPENDENCIES_MAX;
}

size_t scope_read(struct scope *scope, uint64_t address, void *buffer, size_t size)
{
	if (scope->dependencies && size)
		note_dependency(scope, address, size);
	return size ? space_read(scope->evaluator->space, address, buffer, size) : 0;
}

bool scope_read_word(struct scope *scope, uint64_t address, uint64_t *word)
{
	uint8_t bytes[8] = {};
	size_t size = evaluator_arch(scope->evaluator)->word_size;
	bool whole = scope_read(scope, address, bytes, size) == size;
	*word = load_le(bytes, size);
	return whole;
}

bool scope_memory_is_lost(struct scope *scope, uint64_t address)
{
	struct space *space = scope->evaluator->space;
	if (!space->target || space->target->kind != TARGET_CORE)
		return false;
	const struct mapping *mapping = target_mapping_at(space->target, address);
	return mapping ? mapping->flags != 0 : space_module_at(space, address) != nullptr;
}

/* Reads what a dump has of these bytes, and marks the rest. */
static struct error *read_with_gaps(struct scope *scope, uint64_t address, uint8_t *bytes,
				    size_t size, uint8_t **missing)
{
	enum {
		PAGE = 4096
	}; /* the least that a dump leaves out */
	size_t done = 0;
	while ((done += scope_read(scope, address + done, bytes + done, size - done)) < size) {
		if (!scope_memory_is_lost(scope, address + done))
			return error_memory(address + done);
		size_t gap = MIN(size - done, PAGE - (address + done) % PAGE);
		if (!*missing)
			*missing = arena_alloc(scope->arena, size);
		memset(*missing + done, 0xff, gap);
		memset(bytes + done, 0, gap);
		done += gap;
	}
	return nullptr;
}

static struct error *fetch(struct scope *scope, struct value *value)
{
	if (value->problem)
		return error_failed("%s", value->problem);
	uint64_t size = value->bit_size ? (value->bit_offset + value->bit_size + 7) / 8
					: type_size(value->type);
	TRY(check_size(size));
	uint8_t *bytes = arena_alloc(scope->arena, size), *missing = nullptr;
	if (type_strip(value->type)->kind != TYPE_FUNCTION)
		TRY(read_with_gaps(scope, value->address, bytes, size, &missing));
	value->fetched = true;
	value->lack = missing ? LACK_UNAVAILABLE : LACK_NONE;
	if (value->bit_size) {
		widen_field(scope, value, bytes, missing, value->bit_offset);
	} else {
		value->bytes = bytes;
		value->missing = missing;
	}
	return nullptr;
}

struct error *value_fetch(struct scope *scope, struct value *value)
{
	return value->fetched ? nullptr : fetch(scope, value);
}

struct error *value_prefetch(struct scope *scope, struct value *value)
{
	bool in_parts = !value->problem && type_size(value->type) > VALUE_SIZE_MAX;
	return in_parts ? nullptr : value_fetch(scope, value);
}

enum lack value_lack(const struct value *value, uint64_t offset, uint64_t size)
{
	if (!value->bytes)
		return value->lack;
	for (uint64_t i = 0; value->missing && i < size; i++)
		if (value->missing[offset + i])
			return value->lack;
	return LACK_NONE;
}

bool value_lacks_all(const struct value *value)
{
	if (!value->fetched || !value->bytes || !value->missing)
		return value->fetched && !value->bytes;
	uint64_t size = type_size(value->type);
	for (uint64_t i = 0; i < size; i++)
		if (value->missing[i] != 0xff)
			return false;
	return size > 0;
}

const char *lack_name(enum lack lack)
{
	static const char *const names[] = {
		[LACK_NONE] = "",
		[LACK_OPTIMIZED_OUT] = "<optimized out>",
		[LACK_NOT_SAVED] = "<not saved>",
		[LACK_NOT_STORED] = "<not stored yet>",
		[LACK_UNAVAILABLE] = "<unavailable>",
		[LACK_SYNTHETIC] = "<synthetic pointer>",
	};
	return names[lack];
}

bool value_same(const struct value *left, const struct value *right)
{
	uint64_t size = type_size(left->type);
	if (size != type_size(right->type))
		return false;
	enum lack lack = value_lack(left, 0, size);
	if (lack != value_lack(right, 0, size) || !left->bytes || !right->bytes)
		return lack == value_lack(right, 0, size) && left->bytes == right->bytes;
	return memcmp(left->bytes, right->bytes, size) == 0 &&
	       (!lack || memcmp(left->missing, right->missing, size) == 0);
}

static struct error *fetch_whole(struct scope *scope, struct value *value)
{
	TRY(value_fetch(scope, value));
	switch (value_lack(value, 0, type_size(value->type))) {
	case LACK_NONE:
		return nullptr;
	case LACK_UNAVAILABLE:
		return error_create(ERROR_MEMORY, "value is not available");
	case LACK_NOT_SAVED:
		return error_failed("register has not been saved in frame");
	case LACK_NOT_STORED:
		return error_failed("value has not been stored yet: step past the prologue");
	default:
		return error_failed("value has been optimized out");
	}
}

struct error *value_bytes(struct scope *scope, struct value *value, const uint8_t **bytes)
{
	struct error *error = fetch_whole(scope, value);
	*bytes = value->bytes;
	if (!error || !scope->types_only || type_size(value->type) > VALUE_SIZE_MAX)
		return error;
	error_destroy(error);
	*bytes = arena_alloc(scope->arena, type_size(value->type));
	return nullptr;
}

uint64_t bits_of(struct type *type, const uint8_t *bytes)
{
	type = type_strip(type);
	uint64_t bits = load_le(bytes, MIN(type->size, 8));
	unsigned width = type_width(type);
	if (!width || width >= 64)
		return bits;
	return type->is_signed ? (uint64_t)sign_extend(bits, width) : bits & ~(UINT64_MAX << width);
}

uint8_t *integer_resized(struct scope *scope, struct type *type, const uint8_t *bytes, size_t size)
{
	uint8_t *resized = arena_alloc(scope->arena, size);
	unsigned sign = type_width(type) - 1;
	if (type_strip(type)->is_signed && bytes[sign / 8] >> sign % 8 & 1)
		memset(resized, 0xff, size);
	copy_bits(resized, 0, bytes, 0, MIN(sign + 1, size * 8));
	return resized;
}

static real integer_to_real(struct scope *scope, struct type *type, const uint8_t *bytes)
{
	size_t size = (type->size + 7) / 8 * 8;
	const uint8_t *words = integer_resized(scope, type, bytes, size);
	uint64_t top = load_le(words + size - 8, 8);
	real number = type->is_signed ? (real)(int64_t)top : (real)top;
	for (size -= 8; size; size -= 8)
		number = number * 0x1p64 + (real)load_le(words + size - 8, 8);
	return number;
}

struct error *value_to_real(struct scope *scope, struct value *value, real *result)
{
	TRY(value_unreferenced(scope, value, &value));
	struct type *type = type_strip(value->type);
	const uint8_t *bytes;
	if (type->kind == TYPE_COMPLEX)
		return value_to_real(scope, value_part(scope, value, type->target, 0, 0), result);
	if (!type_is_scalar(type))
		return error_failed("Value can't be converted to a number.");
	TRY(value_bytes(scope, value, &bytes));
	if (type->kind == TYPE_FLOAT) {
		*result = real_decode(type->real_format, bytes);
		return real_holds(type->real_format)
			       ? nullptr
			       : error_failed("This host cannot compute with `%s'.", type->name);
	}
	*result = integer_to_real(scope, type, bytes);
	return nullptr;
}

struct error *value_to_integer(struct scope *scope, struct value *value, int64_t *result)
{
	TRY(value_decayed(scope, value, &value));
	enum type_kind kind = type_strip(value->type)->kind;
	if (kind == TYPE_FLOAT || kind == TYPE_COMPLEX) {
		real number = 0;
		TRY(value_to_real(scope, value, &number));
		if (!(number >= -0x1p63 && number < 0x1p64))
			return error_failed("The number does not fit in an integer.");
		*result = number < 0 ? (int64_t)number : (int64_t)(uint64_t)number;
		return nullptr;
	}
	if (!type_is_scalar(value->type))
		return error_failed("Value can't be converted to integer.");
	const uint8_t *bytes;
	TRY(value_bytes(scope, value, &bytes));
	*result = (int64_t)bits_of(value->type, bytes);
	return nullptr;
}

struct error *value_to_address(struct scope *scope, struct value *value, uint64_t *result)
{
	int64_t number = 0;
	TRY(value_to_integer(scope, value, &number));
	*result = (uint64_t)number & arch_word_mask(evaluator_arch(scope->evaluator));
	return nullptr;
}

struct error *value_to_truth(struct scope *scope, struct value *value, bool *result)
{
	TRY(value_unreferenced(scope, value, &value));
	value = value_smart_pointer(scope, value);
	TRY(value_decayed(scope, value, &value));
	struct type *type = type_strip(value->type);
	const uint8_t *bytes;
	if (!type_is_scalar(type))
		return error_failed("Argument to logical operation not a number or boolean.");
	TRY(value_bytes(scope, value, &bytes));
	if (type->kind == TYPE_MEMBER_POINTER) {
		*result = !member_pointer_is_null(type, bytes);
		return nullptr;
	}
	if (type->width)
		bytes = integer_resized(scope, type, bytes, type->size);
	struct type *part = type->kind == TYPE_COMPLEX ? type->target : type;
	*result = false;
	for (uint64_t at = 0; at < type->size; at += part->kind == TYPE_FLOAT ? part->size : 1)
		*result |= part->kind == TYPE_FLOAT
				   ? real_decode(part->real_format, bytes + at) != 0
				   : bytes[at] != 0;
	return nullptr;
}
