/* The one form to which every instruction set is lifted. */
#pragma once

#include "target/arch/arch.h"

enum effect_kind : uint8_t {
	EFFECT_ADD,         /* reg = address; covers moves and constants */
	EFFECT_AND,         /* reg = base & offset */
	EFFECT_OR,          /* reg = base | offset */
	EFFECT_SHIFT_RIGHT, /* reg = base >> shift, unsigned */
	EFFECT_INSERT,      /* reg = base, with `offset` in the 16 bits from `shift` up */
	EFFECT_LOAD,        /* reg = `size` bytes at address */
	EFFECT_STORE,       /* `size` bytes at address = reg, or something unknown if NO_REGISTER */
	EFFECT_COMPARE,     /* flags = base compared with index, or else with `offset` */
};

enum {
	/* Holds a value between the effects of one instruction. */
	REG_TEMPORARY = REGS_MAX - 1,
	/* The callee-saved floating-point registers, which are only loaded, stored or clobbered. */
	REG_SAVED_FLOAT = REGS_MAX,
	EFFECT_REGS = REG_SAVED_FLOAT + 8,
	EFFECTS_MAX = 20,
	INSTRUCTION_BYTES_MAX = 15,
};

/* Its address is base + (index << shift) + offset; reads of the PC are folded into `offset`. */
struct effect {
	enum effect_kind kind;
	int8_t reg, base, index; /* or NO_REGISTER */
	uint8_t shift, size;
	bool subtract;      /* the index is subtracted */
	bool is_signed;     /* a load extends the sign */
	uint8_t index_size; /* only this many low bytes of the index count; 0 for all */
	bool index_is_signed;
	bool narrow; /* the result is cut to 32 bits */
	int64_t offset;
};

enum control : uint8_t {
	CONTROL_NEXT,
	CONTROL_JUMP,          /* to `target` */
	CONTROL_CALL,          /* to `target`; the return address is not among the effects */
	CONTROL_JUMP_INDIRECT, /* to what the effects leave in the PC; returns are among these */
	CONTROL_CALL_INDIRECT,
	CONTROL_SYSCALL,
	CONTROL_TRAP, /* never goes on: undefined, halt or breakpoint */
};

/* In ARM's encoding, where flipping the low bit negates. */
enum condition : uint8_t {
	COND_EQ,
	COND_NE,
	COND_HS,
	COND_LO,
	COND_MI,
	COND_PL,
	COND_VS,
	COND_VC,
	COND_HI,
	COND_LS,
	COND_GE,
	COND_LT,
	COND_GT,
	COND_LE,
	COND_ALWAYS,
	COND_OTHER, /* depends on something else, such as a register being zero */
};

struct instruction {
	uint64_t address;
	uint64_t target;
	uint64_t clobbers; /* registers that become unknown, after the effects */
	uint8_t size;
	enum isa isa, target_isa;
	enum control control;
	enum condition condition; /* it guards effects and control alike */
	uint8_t next_it;          /* Thumb's IT state for the instruction that follows */
	bool sets_flags;
	bool is_return;     /* the architecture's own return instruction */
	bool is_breakpoint; /* x86's INT3 or ARM's BKPT, after which a debugger may let it go on */
	bool is_padding;    /* a no-op, of the kinds that fill gaps */
	bool interworks;    /* the low bit of an indirect target selects the instruction set */
	bool has_inline_table; /* a Thumb-1 call to a helper that jumps by the table after it */
	bool is_relocatable;   /* the same bytes do the same at any address */
	bool undecoded;        /* only its size and clobbers are known */
	bool loads_exclusive, stores_exclusive;
	uint8_t effect_count;
	struct effect effects[EFFECTS_MAX]; /* applied in order */
};

/* The values of ARM's NZCV flags, one bit each, under which a condition holds. */
static inline uint16_t condition_holds(enum condition condition)
{
	static const uint16_t when[] = {0xf0f0, 0xcccc, 0xff00, 0xaaaa, 0x0c0c, 0xaa55, 0x0a05};
	if (condition >= COND_ALWAYS)
		return UINT16_MAX;
	return condition & 1 ? (uint16_t)~when[condition / 2] : when[condition / 2];
}

/* The one value of the flags, in the same form, that a CPSR holds. */
static inline uint16_t flags_in_status(uint64_t status)
{
	return (uint16_t)(1U << (status >> 28 & 15));
}

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->size;
}

static inline bool instruction_calls(const struct instruction *instruction)
{
	return instruction->control == CONTROL_CALL ||
	       instruction->control == CONTROL_CALL_INDIRECT;
}

/* What an effect's index register adds to its address. */
static inline uint64_t effect_scaled_index(const struct effect *effect, uint64_t index)
{
	if (effect->index_size) {
		unsigned bits = effect->index_size * 8;
		index = effect->index_is_signed ? (uint64_t)sign_extend(index, bits)
						: index << (64 - bits) >> (64 - bits);
	}
	return effect->subtract ? -(index << effect->shift) : index << effect->shift;
}

/* The result of AND, OR, SHIFT_RIGHT or INSERT, given the base. */
static inline uint64_t effect_bitwise(const struct effect *effect, uint64_t base)
{
	if (effect->kind == EFFECT_AND)
		return base & effect->offset;
	if (effect->kind == EFFECT_OR)
		return base | effect->offset;
	if (effect->kind == EFFECT_SHIFT_RIGHT)
		return base >> effect->shift;
	return (base & ~(UINT64_C(0xffff) << effect->shift)) | (uint64_t)effect->offset
								       << effect->shift;
}

/* Whether it reads the fixed address `offset`. */
static inline bool loads_literal(const struct effect *effect)
{
	return effect->kind == EFFECT_LOAD && effect->base == NO_REGISTER &&
	       effect->index == NO_REGISTER;
}
