/* The entries of ARM's exception index, .ARM.exidx, and of .ARM.extab. */
#pragma once

#include "frames/unwind/row.h"

enum {
	EXIDX_OPCODES_MAX = 3 + 4 * 255,
};

struct exidx_entry {
	struct span reach; /* up to the next entry; file addresses */
	uint64_t lsda;     /* 0 if it has none */
	/* 0 if that is a table of call sites; else it is Arm's descriptors, with scopes of this
	 * size. */
	uint8_t scope_size;
	size_t opcode_count;
	uint8_t opcodes[EXIDX_OPCODES_MAX];
};

/* The address that a word at `place` gives as an offset in its low 31 bits. */
static inline uint64_t follow_prel31(uint64_t place, uint32_t word)
{
	return (uint32_t)(place + sign_extend(word, 31));
}

/* Gives null, or a clause that says why no entry describes the file address. */
const char *exidx_find(struct binary *binary, uint64_t address, struct exidx_entry *entry);
/* Fills in the rules that unwinding opcodes describe; gives null, or a clause. */
const char *exidx_decode(struct bytes opcodes, struct row *row);
