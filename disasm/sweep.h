/* Looks backwards from an instruction, by decoding up to it from further back. */
#pragma once

#include "disasm/code.h"
#include "support/vec.h"

typedef VEC(const struct instruction *) instruction_list;

/*
 * Lists the instructions that start in the `reach` bytes before `at`, without the literals that
 * they load. The first few may be misread, until decoding falls into step.
 */
void sweep_before(struct code *code, struct code_point at, uint64_t reach, instruction_list *list);

enum start_kind {
	START_OF_FRAME, /* where a frame begins to be built: as good as an entry for what follows */
	START_OF_CODE,  /* where nothing falls in from before */
};

/* Calls `try` with each such point from `at` down to `lowest`, until it returns true. */
bool sweep_starts(struct code *code, struct code_point at, enum start_kind kind, uint64_t lowest,
		  bool (*try)(void *context, struct code_point start), void *context);

/* Whether an instruction lowers or raises SP, or sets it from another register. */
bool grows_stack(const struct arch *arch, const struct instruction *instruction);
bool shrinks_stack(const struct arch *arch, const struct instruction *instruction);
/* The registers, numbered as in effects, that it stores or loads relative to SP. */
uint64_t stack_transfers(const struct arch *arch, const struct instruction *instruction,
			 enum effect_kind kind);

/*
 * Calls `try` with each x86-64 jump in `text`, which lies at `address`, that may come to `target`
 * from afar, until it returns true. This is how the cold part of a function finds the rest.
 */
bool sweep_far_jumps(struct code *code, struct bytes text, uint64_t address, uint64_t target,
		     bool (*try)(void *context, struct code_point jump), void *context);

/* False if x86-64 code decoded from two points further back steps over `at` both times. */
bool is_instruction_start(struct code *code, struct code_point at);
