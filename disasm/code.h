/* The code of a program: decoded on demand, and remembered. */
#pragma once

#include "disasm/decoder.h"
#include "support/map.h"

enum import {
	IMPORT_UNKNOWN,
	IMPORT_FOUND,
	IMPORT_NORETURN,
};

/* How the analysis reads a program. */
struct code_source {
	/* Up to `size` bytes of executable memory, valid until the next call; or none. */
	struct bytes (*fetch)(void *context, uint64_t address, size_t size);
	/* With `constant`, only from memory that the program cannot write. */
	bool (*read)(void *context, uint64_t address, size_t size, bool constant, uint64_t *value);
	/* Which function a jump through the word at `slot` comes to, once it is bound. */
	enum import (*import)(void *context, uint64_t slot, uint64_t *pointer);
	/* Whether the word at `slot` is the one through which the lazy binder is entered. */
	bool (*is_resolver_slot)(void *context, uint64_t slot);
	/* Where an exception thrown from the call at `address` lands; or 0. */
	uint64_t (*landing_pad)(void *context, uint64_t address);
	void *context;
};

struct code {
	const struct arch *arch;
	struct code_source source;
	struct decoder *decoder; /* borrowed */
	struct map instructions, encodings, calls;
	struct map callees[2]; /* of indirect calls, by their address; of direct ones, by target */
};

/* Forgets all that was learnt, and frees it. */
void code_forget(struct code *code);

/* Null if there is none to be read. It lasts until code_forget, and has only the effects in use. */
const struct instruction *code_instruction(struct code *code, struct code_point at);
/* The call that returns to `at`, or null. */
const struct instruction *code_call_before(struct code *code, struct code_point at);

static inline struct code_point point_of(const struct instruction *instruction)
{
	return (struct code_point){instruction->address, instruction->isa, 0};
}

static inline struct code_point point_of_target(const struct instruction *instruction)
{
	return (struct code_point){instruction->target, instruction->target_isa, 0};
}

static inline struct code_point point_of_pointer(const struct arch *arch, uint64_t pointer)
{
	return (struct code_point){arch_code_address(arch, pointer),
				   arch_isa_of_pointer(arch, pointer), 0};
}

/* Linux's helpers at fixed addresses, which are called like any function. */
static inline bool is_arm_kernel_helper(const struct arch *arch, uint64_t address)
{
	return arch->id == ARCH_ARM && address >> 12 == 0xffff0;
}

/* Tells points apart in a map. */
static inline uint64_t point_key(struct code_point at)
{
	return (at.address | (at.isa == ISA_THUMB)) ^ (uint64_t)at.it << 32;
}

/* Whether control can reach the next instruction without a jump or a call. */
static inline bool falls_through(const struct instruction *instruction)
{
	return instruction->control == CONTROL_NEXT || instruction->control == CONTROL_SYSCALL ||
	       instruction->condition != COND_ALWAYS;
}
