/* Arithmetic on the entries of the DWARF expression stack. A string result says what is wrong. */
#pragma once

#include "frames/unwind/expression.h"

/* `bits` cut to the class and size of `type`. */
struct operand operand_like(const struct operand *type, uint64_t bits);
/* Applies a DW_OP_ of one operand, in place. */
const char *operand_unary(uint8_t opcode, struct operand *operand);
/* Applies a DW_OP_ of two operands, into `left`. A comparison gives the type of `generic`. */
const char *operand_binary(uint8_t opcode, struct operand *left, const struct operand *right,
			   const struct operand *generic);
/* Changes the type and keeps the value, as a cast in C does. */
const char *operand_convert(struct operand *operand, const struct operand *type);
