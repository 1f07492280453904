/* What the lifters share. */
#pragma once

#include "disasm/decoder.h"

#include <capstone/capstone.h>

/* Decodes one instruction with capstone; the result lasts until the next call. Null if it cannot.
 */
const cs_insn *decoder_decode(struct decoder *decoder, struct code_point at, struct bytes code);

/* Each fills an instruction that has its defaults already. */
bool lift_x86_64(struct decoder *decoder, struct code_point at, struct bytes code,
		 struct instruction *out);
bool lift_arm(struct decoder *decoder, struct code_point at, struct bytes code,
	      struct instruction *out);
bool lift_aarch64(struct decoder *decoder, struct code_point at, struct bytes code,
		  struct instruction *out);

/* The size of an x86-64 instruction from the newer opcode maps, and what it may write; or 0. */
size_t x86_measure(struct bytes code, uint64_t *clobbers);

static inline bool is_thumb_it(struct bytes code)
{
	return code.size >= 2 && code.data[1] == 0xbf && (code.data[0] & 15);
}

static inline bool starts_with(const cs_insn *decoded, const char *prefix)
{
	return !strncmp(decoded->mnemonic, prefix, strlen(prefix));
}

/* The address base + offset, as the start of an effect. */
static inline struct effect address_of(int base, int64_t offset)
{
	return (struct effect){.base = base, .index = NO_REGISTER, .offset = offset};
}

static inline struct effect *emit(struct instruction *out, enum effect_kind kind, int reg,
				  struct effect address)
{
	struct effect *effect = &out->effects[out->effect_count];
	if (out->effect_count < EFFECTS_MAX - 1)
		out->effect_count++;
	*effect = address;
	effect->kind = kind;
	effect->reg = reg;
	return effect;
}

static inline struct effect *emit_add(struct instruction *out, int reg, int base, int64_t offset)
{
	return emit(out, EFFECT_ADD, reg, address_of(base, offset));
}

static inline void clobber(struct instruction *out, int reg)
{
	if (reg >= 0 && reg < EFFECT_REGS)
		out->clobbers |= REG_BIT(reg);
}

/* Notes a write to floating-point register d`number`, unless a load already accounts for it. */
void clobber_float(struct instruction *out, int number);

/* Consecutive registers moved to or from memory, as by ARM's LDM and AArch64's STP. */
struct transfer {
	enum effect_kind kind; /* load or store */
	struct effect address; /* of the first */
	int regs[32];          /* NO_REGISTER for one that is not followed */
	int count;
	uint8_t size; /* of each */
	bool is_signed;
	struct effect *step; /* the new base after indexing by a register, where that is followed */
};

void emit_transfer(struct instruction *out, const struct transfer *transfer);

enum writeback {
	WRITEBACK_NONE,
	WRITEBACK_BEFORE,
	WRITEBACK_AFTER, /* by `amount` */
	WRITEBACK_AFTER_REGISTER,
};

/* Read from the text of an ARM or AArch64 instruction, since capstone 4 has no flag for it. */
enum writeback writeback_of(const cs_insn *decoded, int64_t *amount);
/* A transfer, then its base register's update. */
void emit_indexed_transfer(struct instruction *out, const cs_insn *decoded,
			   struct transfer *transfer);
