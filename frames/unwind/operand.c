#include "frames/unwind/operand.h"

#include <libdwarf/dwarf.h>
#include <math.h>

static const char unsupported_type[] = "arithmetic on this type is not supported";
static const char needs_integers[] = "an integer operation on a floating-point value";

struct operand operand_like(const struct operand *type, uint64_t bits)
{
	struct operand operand = {.class = type->class, .size = type->size};
	store_le(operand.bytes, MIN(type->size, 8), bits);
	return operand;
}

static bool is_computable(const struct operand *operand)
{
	if (operand->class == OPERAND_FLOAT)
		return operand->size == 4 || operand->size == 8;
	return operand->class != OPERAND_OPAQUE && operand->size <= 8;
}

static uint64_t as_unsigned(const struct operand *operand)
{
	return load_le(operand->bytes, 8);
}

static int64_t as_signed(const struct operand *operand)
{
	return sign_extend(as_unsigned(operand), operand->size * 8);
}

union real {
	uint32_t single_bits;
	float single;
	uint64_t wide_bits;
	double wide;
};

static double as_real(const struct operand *operand)
{
	if (operand->size == 4)
		return (union real){.single_bits = (uint32_t)as_unsigned(operand)}.single;
	return (union real){.wide_bits = as_unsigned(operand)}.wide;
}

static struct operand real_like(const struct operand *type, double value)
{
	if (type->size == 4)
		return operand_like(type, (union real){.single = (float)value}.single_bits);
	return operand_like(type, (union real){.wide = value}.wide_bits);
}

const char *operand_unary(uint8_t opcode, struct operand *operand)
{
	if (!is_computable(operand))
		return unsupported_type;
	uint64_t bits = as_unsigned(operand);
	if (operand->class == OPERAND_FLOAT) {
		if (opcode == DW_OP_not)
			return needs_integers;
		double value = as_real(operand);
		*operand = real_like(operand, opcode == DW_OP_abs ? fabs(value) : -value);
	} else if (opcode == DW_OP_not) {
		*operand = operand_like(operand, ~bits);
	} else if (opcode == DW_OP_neg ||
		   as_signed(operand) < 0) { /* even if its type is unsigned */
		*operand = operand_like(operand, -bits);
	}
	return nullptr;
}

static bool compare(uint8_t opcode, const struct operand *left, const struct operand *right)
{
	int order;
	if (left->class == OPERAND_FLOAT) {
		if (isunordered(as_real(left), as_real(right)))
			return opcode == DW_OP_ne;
		order = COMPARE(as_real(left), as_real(right));
	} else if (left->class == OPERAND_UNSIGNED) {
		order = COMPARE(as_unsigned(left), as_unsigned(right));
	} else {
		order = COMPARE(as_signed(left), as_signed(right));
	}
	switch (opcode) {
	case DW_OP_eq:
		return order == 0;
	case DW_OP_ge:
		return order >= 0;
	case DW_OP_gt:
		return order > 0;
	case DW_OP_le:
		return order <= 0;
	case DW_OP_lt:
		return order < 0;
	default:
		return order != 0;
	}
}

static const char *real_binary(uint8_t opcode, struct operand *left, double right)
{
	double value = as_real(left);
	if (opcode == DW_OP_plus)
		value += right;
	else if (opcode == DW_OP_minus)
		value -= right;
	else if (opcode == DW_OP_mul)
		value *= right;
	else if (opcode == DW_OP_div)
		value /= right;
	else
		return needs_integers;
	*left = real_like(left, value);
	return nullptr;
}

/* The generic type is signed in a quotient and unsigned in a remainder. */
static uint64_t divide(uint8_t opcode, const struct operand *left, const struct operand *right)
{
	bool quotient = opcode == DW_OP_div;
	if (left->class == OPERAND_UNSIGNED || (left->class == OPERAND_GENERIC && !quotient))
		return quotient ? as_unsigned(left) / as_unsigned(right)
				: as_unsigned(left) % as_unsigned(right);
	if (as_signed(right) == -1) /* INT64_MIN / -1 traps */
		return quotient ? -as_unsigned(left) : 0;
	return quotient ? as_signed(left) / as_signed(right) : as_signed(left) % as_signed(right);
}

static uint64_t integer_binary(uint8_t opcode, const struct operand *left,
			       const struct operand *right)
{
	uint64_t a = as_unsigned(left), b = as_unsigned(right);
	switch (opcode) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return as_signed(left) >> MIN(b, 63);
	default:
		return divide(opcode, left, right);
	}
}

const char *operand_binary(uint8_t opcode, struct operand *left, const struct operand *right,
			   const struct operand *generic)
{
	if (!is_computable(left) || !is_computable(right))
		return unsupported_type;
	if ((left->class == OPERAND_FLOAT) != (right->class == OPERAND_FLOAT))
		return "an operation mixes integer and floating-point values";
	if (opcode >= DW_OP_eq && opcode <= DW_OP_ne)
		*left = operand_like(generic, compare(opcode, left, right));
	else if (left->class == OPERAND_FLOAT)
		return real_binary(opcode, left, as_real(right));
	else if ((opcode == DW_OP_div || opcode == DW_OP_mod) && !as_unsigned(right))
		return "division by zero";
	else
		*left = operand_like(left, integer_binary(opcode, left, right));
	return nullptr;
}

static const char *truncate_real(struct operand *operand, const struct operand *type)
{
	double value = as_real(operand);
	if (!(value >= -0x1p63 && value < 0x1p64))
		return "a floating-point value does not fit an integer";
	*operand = operand_like(type, value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value);
	return nullptr;
}

const char *operand_convert(struct operand *operand, const struct operand *type)
{
	bool from_real = operand->class == OPERAND_FLOAT, to_real = type->class == OPERAND_FLOAT;
	/* Floats of one size may differ in format, as x87's does from IEEE's of 128 bits. */
	if ((operand->class >= OPERAND_FLOAT || type->class >= OPERAND_FLOAT) &&
	    (!is_computable(operand) || !is_computable(type)))
		return unsupported_type;
	if (from_real == to_real && operand->size == type->size) {
		operand->class = type->class;
		return nullptr;
	}
	if (from_real && !to_real)
		return truncate_real(operand, type);

	uint64_t bits = operand_integer(operand);
	bool negative = operand->class == OPERAND_SIGNED && (int64_t)bits < 0;
	if (from_real) {
		*operand = real_like(type, as_real(operand));
	} else if (to_real) {
		*operand = real_like(type, negative ? (double)(int64_t)bits : (double)bits);
	} else {
		*operand = operand_like(type, bits);
		if (negative && type->size > 8)
			memset(operand->bytes + 8, 0xff, type->size - 8);
	}
	return nullptr;
}
