/* The entries of ARM's exception index, .ARM.exidx, and of .ARM.extab. */
#pragma once

#include "frames/unwind/row.h"

enum {
	EXIDX_OPCODES_MAX = 3 + 4 * 255,
};

struct exidx_entry {
	struct span reach; /* up to the next entry; file addresses */
	uint64_t lsda;     /* 0 if it has none */
	size_t opcode_count;
	uint8_t opcodes[EXIDX_OPCODES_MAX];
};

/* Gives null, or a clause that says why no entry describes the file address. */
const char *exidx_find(struct binary *binary, uint64_t address, struct exidx_entry *entry);
/* Fills in the rules that unwinding opcodes describe; gives null, or a clause. */
const char *exidx_decode(struct bytes opcodes, struct row *row);
