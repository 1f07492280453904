/* The one form to which every instruction set is lifted. */
#pragma once

#include "target/arch/arch.h"

enum effect_kind {
	EFFECT_ADD,     /* reg = address; covers moves and constants */
	EFFECT_AND,     /* reg = base & offset */
	EFFECT_INSERT,  /* 16 bits of reg, from bit `shift` up, = offset */
	EFFECT_LOAD,    /* reg = `size` bytes at address */
	EFFECT_STORE,   /* `size` bytes at address = reg, or something unknown if NO_REGISTER */
	EFFECT_COMPARE, /* flags = base compared with the constant `offset` */
};

enum {
	/* Holds a value between the effects of one instruction. */
	REG_TEMPORARY = REGS_MAX - 1,
	EFFECTS_MAX = 20,
	INSTRUCTION_BYTES_MAX = 15,
};

/* Its address is base + (index << shift) + offset; reads of the PC are folded into `offset`. */
struct effect {
	uint8_t kind;
	int8_t reg, base, index; /* or NO_REGISTER */
	uint8_t shift, size;
	bool subtract;      /* the index is subtracted */
	bool is_signed;     /* a load extends the sign */
	uint8_t index_size; /* only this many low bytes of the index count; 0 for all */
	bool index_is_signed;
	bool narrow; /* the result is cut to 32 bits */
	int64_t offset;
};

enum control {
	CONTROL_NEXT,
	CONTROL_JUMP,          /* to `target` */
	CONTROL_CALL,          /* to `target`; the return address is not among the effects */
	CONTROL_JUMP_INDIRECT, /* to what the effects leave in the PC; returns are among these */
	CONTROL_CALL_INDIRECT,
	CONTROL_SYSCALL,
	CONTROL_TRAP, /* never goes on: undefined, halt or breakpoint */
};

/* In ARM's encoding, where flipping the low bit negates. */
enum condition {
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
	uint64_t clobbers; /* general registers that become unknown, after the effects */
	uint8_t size;
	uint8_t isa, target_isa; /* enum isa */
	uint8_t control;         /* enum control */
	uint8_t condition;       /* enum condition; it guards effects and control alike */
	uint8_t next_it;         /* Thumb's IT state for the instruction that follows */
	bool sets_flags;
	bool is_return;  /* the architecture's own return instruction */
	bool is_padding; /* a no-op, of the kinds that fill gaps */
	bool interworks; /* the low bit of an indirect target selects the instruction set */
	bool loads_exclusive, stores_exclusive;
	uint8_t effect_count;
	struct effect effects[EFFECTS_MAX]; /* applied in order */
};
