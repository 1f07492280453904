/* Decoding single instructions, to effects or to text. */
#pragma once

#include "disasm/effect.h"
#include "support/text.h"

struct decoder;

/* Cheap: each instruction set is set up on first use. */
struct decoder *decoder_create(void);
void decoder_destroy(struct decoder *decoder);

/* Where an instruction is, and how to read it. */
struct code_point {
	uint64_t address;
	enum isa isa;
	uint8_t it; /* Thumb's IT state; 0 outside a block */
};

static inline struct code_point point_after(const struct instruction *instruction)
{
	return (struct code_point){instruction_end(instruction), instruction->isa,
				   instruction->next_it};
}

/* Of instructions; also the size of the shortest. */
static inline unsigned isa_alignment(enum isa isa)
{
	return isa == ISA_X86_64 ? 1 : isa == ISA_THUMB ? 2 : 4;
}

static inline bool is_narrow_thumb(struct bytes code)
{
	return code.size >= 2 && code.data[1] < 0xe8;
}

/* The IT state in a CPSR or xPSR. */
uint8_t thumb_it_state(uint64_t status);

/* False if `code` does not start with a whole instruction. */
bool decoder_lift(struct decoder *decoder, struct code_point at, struct bytes code,
		  struct instruction *instruction);
/* Appends the mnemonic, a tab and the operands; x86 is in AT&T syntax unless `intel`. Lift it for
 * its size. */
void decoder_format(struct decoder *decoder, struct code_point at, struct bytes code, bool intel,
		    struct text *text);
