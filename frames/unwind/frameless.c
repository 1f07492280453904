#include "frames/unwind/frameless.h"

enum {
	REMEMBERED_SIZE_MAX = 7, /* so that the bytes and their count make one key */
};

struct harmless {
	uint8_t size; /* 0 for an instruction that is not harmless */
	bool runs_on;
};

static bool is_harmless(const struct arch *arch, const struct instruction *instruction)
{
	if (instruction->is_return)
		return true;
	uint64_t written = instruction->clobbers;
	for (int i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		if (effect->kind != EFFECT_STORE && effect->kind != EFFECT_COMPARE &&
		    effect->reg != NO_REGISTER)
			written |= REG_BIT(effect->reg);
	}
	return !instruction_calls(instruction) &&
	       !(written & (arch->callee_saved | REG_BIT(arch->sp)));
}

static uint64_t key_of(struct bytes bytes, size_t size)
{
	return load_le(bytes.data, size) << 8 | size;
}

static struct harmless judge(struct code *code, uint64_t address, struct map *known)
{
	struct bytes bytes =
		code->source.fetch(code->source.context, address, INSTRUCTION_BYTES_MAX);
	/* No instruction is the start of another, so bytes seen before need no decoding. */
	for (size_t size = 1; size <= MIN(bytes.size, REMEMBERED_SIZE_MAX); size++) {
		const struct harmless *seen = map_find(known, key_of(bytes, size));
		if (seen)
			return *seen;
	}
	struct instruction instruction;
	if (!decoder_lift(code->decoder, (struct code_point){address, ISA_X86_64, 0}, bytes,
			  &instruction) ||
	    !is_harmless(code->arch, &instruction))
		return (struct harmless){};
	struct harmless found = {instruction.size, falls_through(&instruction)};
	if (found.size <= REMEMBERED_SIZE_MAX)
		*(struct harmless *)map_add(known, key_of(bytes, found.size), sizeof(found)) =
			found;
	return found;
}

bool code_is_frameless(struct code *code, struct span span, struct map *known)
{
	/* Elsewhere constants may lie among the instructions, and look like them. */
	if (code->arch->id != ARCH_X86_64)
		return false;
	for (uint64_t at = span.start; at < span.end;) {
		struct harmless next = judge(code, at, known);
		if (!next.size)
			return false;
		at += next.size;
		if (at == span.end)
			return !next.runs_on;
	}
	return false;
}
