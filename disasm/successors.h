/* Where a thread goes after one instruction, for stepping in software. */
#pragma once

#include "disasm/decoder.h"

struct memory_reader {
	bool (*read)(void *context, uint64_t address, size_t size, uint64_t *value);
	void *context;
};

/*
 * Gives the one or two points that can follow `instruction`, run with `regs`; 0 if they cannot be
 * told. A system call goes on to the next instruction.
 */
size_t instruction_successors(const struct arch *arch, const struct instruction *instruction,
			      const struct regs *regs, struct memory_reader memory,
			      struct code_point next[2]);

/* Applies the effects to registers, leaving out stores; what they do not determine becomes unknown.
 */
void instruction_execute(const struct arch *arch, const struct instruction *instruction,
			 struct regs *regs, struct memory_reader memory);
/* Where an indirect jump or call through `pointer` lands. */
struct code_point indirect_target(const struct arch *arch, const struct instruction *instruction,
				  uint64_t pointer);
