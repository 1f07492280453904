/* C's operators on numbers and pointers, with its conversions at the target's sizes. */
#include "frames/eval/formatter.h"
#include "frames/eval/object.h"
#include "frames/eval/syntax.h"

/* The widest integers that the host computes with. */
#ifdef __SIZEOF_INT128__
__extension__ typedef unsigned __int128 wide;
__extension__ typedef __int128 signed_wide;
#else
typedef uint64_t wide;
typedef int64_t signed_wide;
#endif

enum {
	COMPARED_PARTS_MAX = 1 << 16,
};

static bool is_number(struct type *type)
{
	enum type_kind kind = type_strip(type)->kind;
	return type_is_integral(type) || kind == TYPE_FLOAT || kind == TYPE_COMPLEX;
}

static bool is_pointer(const struct value *value)
{
	return type_strip(value->type)->kind == TYPE_POINTER;
}

/* The integer promotions. */
static enum builtin promoted(const struct value *value)
{
	struct type *type = type_strip(value->type);
	uint64_t bits = value->bit_size && value->bit_size <= 32 ? value->bit_size : type->size * 8;
	/* An enumerator is an int, though its enumeration may be unsigned. */
	bool small_enumerator = type->kind == TYPE_ENUM && type->size == 4 && value->bytes &&
				(type->is_cplusplus || value->storage == STORED_NOWHERE) &&
				bits_of(type, value->bytes) <= INT32_MAX;
	if (bits < 32 || small_enumerator)
		return BUILTIN_INT;
	bool is_long = type->kind == TYPE_INTEGER && type->name && strstr(type->name, "long");
	enum builtin which = bits > 64 ? BUILTIN_INT128
			     : bits > evaluator_arch(type->evaluator)->word_size * 8U ||
					     (is_long && strstr(type->name, "long long"))
				     ? BUILTIN_LONG_LONG
			     : bits > 32 || (is_long && type->size == 4) ? BUILTIN_LONG
									 : BUILTIN_INT;
	return (enum builtin)(which + !type->is_signed);
}

static struct type *promoted_type(const struct value *value)
{
	struct type *type = type_strip(value->type);
	return type_is_integral(type) && !type->width
		       ? type_builtin(type->evaluator, promoted(value))
		       : type;
}

/* A _BitInt ranks by its width, just below the standard type of that width. */
static struct type *common_with_bit_precise(const struct value *precise, const struct value *other)
{
	struct type *one = promoted_type(precise), *two = promoted_type(other);
	if (type_width(one) != type_width(two))
		return type_width(one) > type_width(two) ? one : two;
	if (one->is_signed || !two->is_signed)
		return two;
	return two->width ? one : type_builtin(one->evaluator, (enum builtin)(promoted(other) + 1));
}

static int rank_of_real(const struct type *type)
{
	type = type->kind == TYPE_COMPLEX ? type->target : type;
	return type->kind == TYPE_FLOAT ? (int)type->real_format : -1;
}

/* The wider of the two, and complex if either is. */
static struct type *common_real(struct type *one, struct type *other)
{
	struct type *wider = rank_of_real(one) >= rank_of_real(other) ? one : other;
	struct type *complex = one->kind == TYPE_COMPLEX ? one : other;
	if (wider->kind == TYPE_COMPLEX || complex->kind != TYPE_COMPLEX)
		return wider;
	if (rank_of_real(complex) == rank_of_real(wider))
		return complex;
	struct evaluator *evaluator = wider->evaluator;
	void **known = evaluator_memo(evaluator, MEMO_COMPLEX, wider, 0);
	if (!*known)
		*known = type_create(
			evaluator,
			(struct type){TYPE_COMPLEX,
				      arena_printf(&evaluator->arena, "complex %s", wider->name),
				      2 * wider->size, .target = wider});
	return *known;
}

struct type *common_type(const struct value *left, const struct value *right)
{
	if (!is_number(left->type) || !is_number(right->type))
		return nullptr;
	struct type *one = promoted_type(left), *other = promoted_type(right);
	if (one->kind != TYPE_INTEGER || other->kind != TYPE_INTEGER)
		return common_real(one, other);
	if (one->width || other->width)
		return one->width ? common_with_bit_precise(left, right)
				  : common_with_bit_precise(right, left);
	enum builtin higher = MAX(promoted(left), promoted(right));
	struct type *type = type_builtin(one->evaluator, higher),
		    *lower = type == one ? other : one;
	/* A signed type that cannot hold all of the unsigned one gives way to its own unsigned. */
	if (type->is_signed && !lower->is_signed && lower->size == type->size)
		return type_builtin(one->evaluator, (enum builtin)(higher + 1));
	return type;
}

static struct error *not_a_number(void)
{
	return error_failed("Argument to arithmetic operation not a number or boolean.");
}

/* Its bits once it is converted to the integer type, with the sign extended. */
static struct error *integer_operand(struct scope *scope, struct value *value, struct type *type,
				     wide *bits)
{
	const uint8_t *bytes;
	if (type->size > sizeof(wide))
		return error_failed(
			"That operation is not available on integers of more than %zu bytes.",
			sizeof(wide));
	TRY(value_bytes(scope, value, &bytes));
	bytes = integer_resized(scope, value->type, bytes, type->size);
	bytes = integer_resized(scope, type, bytes, sizeof(wide));
	*bits = 0;
	for (size_t i = sizeof(wide); i--;)
		*bits = *bits << 8 | bytes[i];
	return nullptr;
}

static struct value *integer_result(struct scope *scope, struct type *type, wide bits)
{
	uint8_t bytes[sizeof(wide)];
	for (size_t i = 0; i < sizeof(wide); i++, bits >>= 8)
		bytes[i] = (uint8_t)bits;
	return value_holding(scope, type, integer_resized(scope, type, bytes, type->size));
}

struct complex_number {
	real part[2];
};

static struct error *real_operand(struct scope *scope, struct value *value, struct type *type,
				  struct complex_number *number)
{
	struct type *part = type->kind == TYPE_COMPLEX ? type->target : type;
	*number = (struct complex_number){};
	TRY(value_cast(scope, value, type, &value));
	for (uint64_t i = 0; i < type->size / part->size; i++)
		TRY(value_to_real(scope, value_part(scope, value, part, i * part->size * 8, 0),
				  &number->part[i]));
	return nullptr;
}

static struct value *real_result(struct scope *scope, struct type *type, real first, real second)
{
	uint8_t *bytes;
	if (type->kind != TYPE_COMPLEX)
		return value_of_real(scope, type, first);
	struct value *value = value_create(scope, type, &bytes);
	real_encode(type->target->real_format, first, bytes);
	real_encode(type->target->real_format, second, bytes + type->target->size);
	return value;
}

static struct error *apply_to_reals(struct scope *scope, enum operation operation,
				    struct type *type, struct value *left, struct value *right,
				    struct value **result)
{
	struct complex_number x, y;
	TRY(real_operand(scope, left, type, &x));
	TRY(real_operand(scope, right, type, &y));
	real a = x.part[0], b = x.part[1], c = y.part[0], d = y.part[1], norm = c * c + d * d;
	bool complex = type->kind == TYPE_COMPLEX;
	if (operation == OP_ADD)
		*result = real_result(scope, type, a + c, b + d);
	else if (operation == OP_SUBTRACT)
		*result = real_result(scope, type, a - c, b - d);
	else if (operation == OP_MULTIPLY)
		*result = real_result(scope, type, complex ? a * c - b * d : a * c, a * d + b * c);
	else if (operation == OP_DIVIDE)
		*result = real_result(scope, type, complex ? (a * c + b * d) / norm : a / c,
				      (b * c - a * d) / norm);
	else
		return error_failed("Integer-only operation on floating point number.");
	return nullptr;
}

static wide divide(enum operation operation, bool is_signed, wide a, wide b)
{
	if (!is_signed)
		return operation == OP_DIVIDE ? a / b : a % b;
	if (b == (wide)-1) /* the most negative number overflows */
		return operation == OP_DIVIDE ? -a : 0;
	return (wide)(operation == OP_DIVIDE ? (signed_wide)a / (signed_wide)b
					     : (signed_wide)a % (signed_wide)b);
}

static struct error *shift(struct scope *scope, enum operation operation, struct value *left,
			   struct value *right, struct value **result)
{
	struct type *type = promoted_type(left);
	wide bits = 0, count = 0;
	TRY(integer_operand(scope, left, type, &bits));
	TRY(integer_operand(scope, right, promoted_type(right), &count));
	if (count >= type_width(type) && !scope->types_only)
		return error_failed(
			"The shift count is negative or not less than the type's width.");
	count %= sizeof(wide) * 8;
	*result = integer_result(scope, type,
				 operation == OP_SHIFT_LEFT ? bits << count
				 : type->is_signed          ? (wide)((signed_wide)bits >> count)
							    : bits >> count);
	return nullptr;
}

static struct error *apply_to_integers(struct scope *scope, enum operation operation,
				       struct type *type, struct value *left, struct value *right,
				       struct value **result)
{
	wide a = 0, b = 0;
	if (operation == OP_SHIFT_LEFT || operation == OP_SHIFT_RIGHT)
		return shift(scope, operation, left, right, result);
	TRY(integer_operand(scope, left, type, &a));
	TRY(integer_operand(scope, right, type, &b));
	bool divides = operation == OP_DIVIDE || operation == OP_REMAINDER;
	if (divides && !b && !scope->types_only)
		return error_failed("Division by zero");
	*result = integer_result(scope, type,
				 divides ? divide(operation, type->is_signed, a, b ? b : 1)
				 : operation == OP_MULTIPLY ? a * b
				 : operation == OP_ADD      ? a + b
				 : operation == OP_SUBTRACT ? a - b
				 : operation == OP_BIT_AND  ? a & b
				 : operation == OP_BIT_XOR  ? a ^ b
							    : a | b);
	return nullptr;
}

static struct error *apply_to_pointer(struct scope *scope, enum operation operation,
				      struct value *pointer, struct value *other,
				      struct value **result)
{
	struct type *target = type_strip(pointer->type)->target;
	uint64_t size = type_size(target), address = 0;
	int64_t number = 0;
	if (!size)
		return error_failed(
			"Cannot perform pointer math on an incomplete type; try casting "
			"to a known type, or void *.");
	TRY(value_to_address(scope, pointer, &address));
	TRY(value_to_integer(scope, other, &number));
	if (type_is_integral(other->type)) {
		uint64_t offset = (uint64_t)number * size;
		*result = value_of_bits(scope, pointer->type,
					operation == OP_ADD ? address + offset : address - offset);
		return nullptr;
	}
	if (operation != OP_SUBTRACT || !is_pointer(other) ||
	    type_size(type_strip(other->type)->target) != size)
		return error_failed(
			"A pointer takes an integer, or a pointer of its type to subtract.");
	struct type *type = type_builtin(scope->evaluator, BUILTIN_LONG);
	int64_t distance = sign_extend(address - (uint64_t)number, (unsigned)type->size * 8);
	*result = integer_result(scope, type, divide(OP_DIVIDE, true, (wide)distance, size));
	return nullptr;
}

struct error *apply_arithmetic(struct scope *scope, enum operation operation, struct value *left,
			       struct value *right, struct value **result)
{
	TRY(value_decayed(scope, left, &left));
	TRY(value_decayed(scope, right, &right));
	if ((operation == OP_ADD || operation == OP_SUBTRACT) && is_pointer(left))
		return apply_to_pointer(scope, operation, left, right, result);
	if (operation == OP_ADD && is_pointer(right))
		return apply_to_pointer(scope, operation, right, left, result);
	struct type *type = common_type(left, right);
	if (!type)
		return not_a_number();
	return (type->kind == TYPE_INTEGER ? apply_to_integers : apply_to_reals)(
		scope, operation, type, left, right, result);
}

struct error *apply_unary(struct scope *scope, enum operation operation, struct value *operand,
			  struct value **result)
{
	TRY(value_decayed(scope, operand, &operand));
	if (!is_number(operand->type))
		return not_a_number();
	struct type *type = promoted_type(operand);
	wide bits = 0;
	if (operation == OP_PLUS)
		return value_cast(scope, operand, type, result);
	if (type->kind == TYPE_INTEGER) {
		TRY(integer_operand(scope, operand, type, &bits));
		*result = integer_result(scope, type, operation == OP_NEGATE ? -bits : ~bits);
		return nullptr;
	}
	if (operation == OP_COMPLEMENT)
		return error_failed("Argument to complement operation not an integer, boolean.");
	struct complex_number number;
	TRY(real_operand(scope, operand, type, &number));
	*result = real_result(scope, type, -number.part[0], -number.part[1]);
	return nullptr;
}

enum order {
	ORDER_LESS = -1,
	ORDER_SAME,
	ORDER_GREATER,
	ORDER_NONE, /* they merely differ */
};

static struct error *order_strings(struct scope *scope, struct value *left, struct value *right,
				   int *order)
{
	AUTO_TEXT struct text one = {}, other = {};
	TRY(value_to_string(scope, left, UINT64_MAX, &one));
	TRY(value_to_string(scope, right, UINT64_MAX, &other));
	int sign = memcmp(text_string(&one), text_string(&other), MIN(one.length, other.length));
	*order = sign ? COMPARE(sign, 0) : COMPARE(one.length, other.length);
	return nullptr;
}

static bool points_to_code(const struct value *value)
{
	return is_pointer(value) &&
	       type_strip(type_strip(value->type)->target)->kind == TYPE_FUNCTION;
}

static struct error *order_pointers(struct scope *scope, struct value *left, struct value *right,
				    int *order)
{
	const struct arch *arch = evaluator_arch(scope->evaluator);
	uint64_t a = 0, b = 0;
	if (is_pointer(left) && is_pointer(right))
		TRY(value_cast(scope, right, left->type, &right));
	TRY(value_to_address(scope, left, &a));
	TRY(value_to_address(scope, right, &b));
	*order = points_to_code(left) || points_to_code(right)
			 ? COMPARE(arch_code_address(arch, a), arch_code_address(arch, b))
			 : COMPARE(a, b);
	return nullptr;
}

static struct error *order_numbers(struct scope *scope, struct type *type, struct value *left,
				   struct value *right, int *order)
{
	if (type->kind == TYPE_INTEGER) {
		wide a = 0, b = 0;
		TRY(integer_operand(scope, left, type, &a));
		TRY(integer_operand(scope, right, type, &b));
		*order = type->is_signed ? COMPARE((signed_wide)a, (signed_wide)b) : COMPARE(a, b);
		return nullptr;
	}
	struct complex_number x, y;
	TRY(real_operand(scope, left, type, &x));
	TRY(real_operand(scope, right, type, &y));
	*order = COMPARE(x.part[0], y.part[0]);
	if (x.part[1] != y.part[1] || (!*order && x.part[0] != y.part[0]))
		*order = ORDER_NONE;
	return nullptr;
}

static bool is_literal_array(const struct value *value)
{
	return type_strip(value->type)->kind == TYPE_ARRAY && value->storage != STORED_IN_MEMORY;
}

static struct error *order_values(struct scope *scope, struct value *left, struct value *right,
				  bool equality, int *order);

static bool is_all_value_bits(struct type *type)
{
	for (type = type_strip(type); type->kind == TYPE_ARRAY;)
		type = type_strip(type->target);
	return type->kind == TYPE_POINTER || (type_is_integral(type) && !type->width);
}

static struct error *order_objects(struct scope *scope, struct value *left, struct value *right,
				   unsigned depth, unsigned *budget, int *order);

static struct error *order_containers(struct scope *scope, struct value *left, struct value *right,
				      unsigned depth, unsigned *budget, int *order)
{
	struct container one, other;
	struct type *class = left->type;
	if (!container_open(scope, left, &one) || !container_open(scope, right, &other))
		return scope->types_only
			       ? nullptr
			       : error_failed("The container's elements cannot be found.");
	/* The summary of a variant says which of its types it holds. */
	bool is_variant = one.kind == CONTAINER_SEQUENCE && one.only;
	if (one.count != other.count || (is_variant && strcmp(one.summary, other.summary) != 0))
		*order = ORDER_NONE;
	for (uint64_t i = 0; i < one.count && *order == ORDER_SAME; i++) {
		TRY(value_unreferenced(scope, container_element(&one, i), &left));
		TRY(value_unreferenced(scope, container_element(&other, i), &right));
		TRY(order_objects(scope, left, right, depth + 1, budget, order));
		if (*order != ORDER_SAME && one.count > 1 && is_library_unordered(class))
			return error_failed("Unordered containers of one size can be compared only "
					    "if their elements are alike and in the same order.");
	}
	return nullptr;
}

/* Member by member, since padding may hold anything. */
static struct error *order_objects(struct scope *scope, struct value *left, struct value *right,
				   unsigned depth, unsigned *budget, int *order)
{
	struct type *type = type_resolve(left->type);
	const uint8_t *a, *b;
	*order = ORDER_SAME;
	if (!*budget || depth > TYPE_DEPTH_MAX ||
	    (type->is_incomplete && !is_library_class(type)) ||
	    type_size(type) != type_size(right->type))
		return error_failed("The objects are too large or incomplete to compare.");
	--*budget;
	if (is_number(type) || is_library_string(type))
		return order_values(scope, left, right, true, order);
	if (is_library_class(type))
		return order_containers(scope, left, right, depth, budget, order);
	if (type->kind == TYPE_STRUCT) {
		MEMBERS_EACH(member, type)
			if (!member->is_static && !member->is_artificial && *order == ORDER_SAME)
				TRY(order_objects(scope, value_member(scope, left, member),
						  value_member(scope, right, member), depth + 1,
						  budget, order));
	} else if (type->kind == TYPE_ARRAY && !is_all_value_bits(type->target)) {
		for (uint64_t i = 0; i < type->count && *order == ORDER_SAME; i++)
			TRY(order_objects(
				scope, value_element(scope, left, i),
				value_element(scope, value_retyped(scope, right, type), i),
				depth + 1, budget, order));
	} else {
		TRY(value_bytes(scope, left, &a));
		TRY(value_bytes(scope, right, &b));
		*order = memcmp(a, b, type_size(type)) ? ORDER_NONE : ORDER_SAME;
	}
	return nullptr;
}

static struct error *order_values(struct scope *scope, struct value *left, struct value *right,
				  bool equality, int *order)
{
	TRY(value_unreferenced(scope, left, &left));
	TRY(value_unreferenced(scope, right, &right));
	if (is_library_string(left->type) || is_library_string(right->type) ||
	    (is_literal_array(left) && is_literal_array(right) &&
	     type_is_textual(type_strip(left->type)->target)))
		return order_strings(scope, left, right, order);
	if (is_literal_array(left) || is_literal_array(right))
		return error_failed(
			"That would compare addresses. To compare strings, use $_streq(A, B).");
	TRY(value_decayed(scope, value_smart_pointer(scope, left), &left));
	TRY(value_decayed(scope, value_smart_pointer(scope, right), &right));
	struct type *type = common_type(left, right);
	if (type)
		return order_numbers(scope, type, left, right, order);
	if (type_strip(left->type)->kind == TYPE_MEMBER_POINTER)
		TRY(value_cast(scope, right, left->type, &right));
	else if (type_strip(right->type)->kind == TYPE_MEMBER_POINTER)
		TRY(value_cast(scope, left, right->type, &left));
	else if (is_pointer(left) || is_pointer(right))
		return order_pointers(scope, left, right, order);
	if (!equality || !type_same(left->type, right->type))
		return error_failed("Invalid type combination in %s.",
				    equality ? "equality test" : "ordering comparison");
	TRY(value_fetch(scope, left));
	TRY(value_fetch(scope, right));
	return order_objects(scope, left, right, 0, &(unsigned){COMPARED_PARTS_MAX}, order);
}

struct error *apply_comparison(struct scope *scope, enum operation operation, struct value *left,
			       struct value *right, bool *result)
{
	int order = ORDER_NONE;
	TRY(order_values(scope, left, right, operation <= OP_UNEQUAL, &order));
	if (order == ORDER_SAME)
		*result = operation == OP_EQUAL || operation == OP_AT_MOST ||
			  operation == OP_AT_LEAST;
	else
		*result = operation == OP_UNEQUAL ||
			  (order == ORDER_LESS &&
			   (operation == OP_LESS || operation == OP_AT_MOST)) ||
			  (order == ORDER_GREATER &&
			   (operation == OP_GREATER || operation == OP_AT_LEAST));
	return nullptr;
}
