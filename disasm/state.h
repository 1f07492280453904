/* What is known of the registers and the stack, in terms of those where an analysis began. */
#pragma once

#include "disasm/code.h"

enum term_kind : uint8_t {
	TERM_UNKNOWN,
	TERM_CONSTANT, /* offset */
	TERM_INITIAL,  /* register `base` at the start, loaded through `depth` times, + offset */
	TERM_DYNAMIC,  /* the stack pointer that the instruction at `address` computed, + offset */
	TERM_INDEXED,  /* offset + (some index << shift) */
	TERM_CELL,     /* offset + the `size` bytes at `address` */
	TERM_ENTRY,    /* offset + (some entry of the table at `address` << shift); `depth` is 1 if
			  another table gave the index */
	TERM_SPENT,    /* the link register after a call */
};

/* Unused members are zero, so that equal terms have equal bytes. */
struct term {
	enum term_kind kind;
	int8_t base;
	uint8_t depth, shift, size;
	uint8_t stride; /* of a table, as a shift */
	bool is_signed;
	bool odd; /* the low bit is then set, as for a jump to Thumb code */
	union {
		int32_t at[2]; /* the offset of each load */
		uint64_t address;
	};
	int64_t offset;
};

/* A word on the stack that was stored since the start. */
struct slot {
	struct term address, value;
};

enum {
	SLOTS_MAX = 36,
};

struct state {
	struct term regs[EFFECT_REGS];
	struct effect comparison;  /* the one in the flags, if `compared` */
	struct term restored_from; /* the slot from which the link, or on x86 a saved register, was
				      last loaded */
	bool sized_by_actual;      /* SP has moved by what a register happened to hold */
	bool in_table_helper;      /* whose return is the jump through its caller's table */
	bool compared;
	bool bound_is_exact;
	uint16_t bound;  /* the last index that was checked or masked is below it; or 0 */
	uint16_t flags;  /* the values that they may have; see condition_holds */
	uint8_t calls;   /* passed on the way without knowing that they return */
	uint8_t guesses; /* entries taken on the way from tables of unknown length */
	uint8_t slot_count;
	struct slot slots[SLOTS_MAX];
};

/* What a state is evaluated against. */
struct setting {
	struct code *code;
	const struct regs *actual; /* the registers at the start, where they are known; or null */
};

static inline struct term term_initial(int reg, int64_t offset)
{
	return (struct term){.kind = TERM_INITIAL, .base = reg, .offset = offset};
}

static inline bool term_equal(const struct term *left, const struct term *right)
{
	return !memcmp(left, right, sizeof(*left));
}

/* Whether two stack addresses differ by a known amount: that of their offsets. */
static inline bool term_related(const struct term *left, const struct term *right)
{
	return (left->kind == TERM_INITIAL || left->kind == TERM_DYNAMIC) &&
	       !memcmp(left, right, offsetof(struct term, offset));
}

/* The address from which a TERM_INITIAL of some depth was loaded. */
struct term term_source(const struct term *term);
/* Its value, from constants and the actual registers and memory. */
bool term_evaluate(const struct setting *setting, const struct term *term, uint64_t *value);
/* The return address as a function finds it on entry. */
struct term term_return_address(const struct arch *arch);

/* SP, or one that compilers use as a frame pointer. */
bool is_frame_register(const struct arch *arch, int reg);
/* Whether a stack address lies more than `margin` bytes below SP. */
bool state_gave_up(const struct state *state, const struct arch *arch, const struct term *address,
		   int margin);

void state_init(struct state *state, const struct arch *arch);
void state_copy(struct state *to, const struct state *from);
/* Keeps in `state` what `other` agrees with; true if that changed it. */
bool state_join(struct state *state, const struct state *other);
/* Applies the effects of an instruction that runs. */
void state_apply(struct state *state, const struct setting *setting,
		 const struct instruction *instruction);
/* Forgets what an instruction would write, for one that may or may not run. */
void state_blur(struct state *state, const struct instruction *instruction);
/* Applies what the calling convention lets a callee do. */
void state_call(struct state *state, const struct arch *arch);
/* Learns from a condition that is known to hold. */
void state_assume(struct state *state, const struct arch *arch, enum condition condition);
/* Takes the return address as a return instruction would, at a tail call. */
void state_return(struct state *state, const struct setting *setting);
