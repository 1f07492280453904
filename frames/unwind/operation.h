/* Decodes the operations of a DWARF expression. */
#pragma once

#include "support/cursor.h"

/*
 * Synonyms are folded: GNU's opcodes into the standard ones, every constant into DW_OP_constu,
 * and the numbered registers into DW_OP_regx and DW_OP_bregx.
 */
struct operation {
	uint8_t opcode;
	uint64_t first, second;
	struct bytes block;
};

/* False if the operation is unknown or cut short. */
bool operation_decode(struct cursor *code, size_t address_size, size_t offset_size,
		      struct operation *operation);
