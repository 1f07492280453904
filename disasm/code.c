#include "disasm/code.h"

void code_forget(struct code *code)
{
	map_free(&code->instructions);
	map_free(&code->encodings);
	map_free(&code->calls);
	map_free(&code->callees[false]);
	map_free(&code->callees[true]);
}

static uint32_t word_at(struct code *code, uint64_t address)
{
	struct bytes bytes = code->source.fetch(code->source.context, address, 4);
	return bytes.size == 4 ? load_le(bytes.data, 4) : 0;
}

/* Two of ARM's idioms take more than one instruction to recognise. */
static void refine_arm(struct code *code, struct instruction *instruction)
{
	if (instruction->isa == ISA_ARM &&
	    (instruction->control == CONTROL_JUMP ||
	     instruction->control == CONTROL_JUMP_INDIRECT) &&
	    (word_at(code, instruction->address - 4) & 0x0fffffff) == 0x01a0e00f) {
		/* "mov lr, pc" makes a call of the jump after it. */
		instruction->control =
			instruction->control == CONTROL_JUMP ? CONTROL_CALL : CONTROL_CALL_INDIRECT;
		instruction->is_return = false;
	} else if (instruction->control == CONTROL_CALL && instruction->target_isa == ISA_THUMB) {
		/* "push {r1}" or "push {r0, r1}", then "mov r1, lr" */
		instruction->has_inline_table =
			(word_at(code, instruction->target) | 1) == 0x4671b403;
	}
}

/* Compilers repeat themselves, and decoding is the dearest part of an analysis. 0 for no key. */
static uint64_t encoding_key(struct code_point at, struct bytes bytes)
{
	if (at.isa == ISA_X86_64 || bytes.size < 4)
		return 0;
	size_t size = at.isa == ISA_THUMB && is_narrow_thumb(bytes) ? 2 : 4;
	return load_le(bytes.data, size) | (uint64_t)at.it << 32 | (uint64_t)at.isa << 40;
}

static struct instruction *keep(struct code *code, struct code_point at,
				const struct instruction *instruction)
{
	size_t size = offsetof(struct instruction, effects) +
		      instruction->effect_count * sizeof(struct effect);
	return memcpy(map_add(&code->instructions, point_key(at), size), instruction, size);
}

const struct instruction *code_instruction(struct code *code, struct code_point at)
{
	struct instruction *known = map_find(&code->instructions, point_key(at));
	if (known)
		return known->size ? known : nullptr;

	unsigned alignment = isa_alignment(at.isa);
	size_t longest = at.isa == ISA_X86_64 ? INSTRUCTION_BYTES_MAX : 4;
	if (at.address % alignment)
		return nullptr;
	struct bytes bytes = code->source.fetch(code->source.context, at.address, longest);
	uint64_t encoding = encoding_key(at, bytes);
	const struct instruction **twin = encoding ? map_find(&code->encodings, encoding) : nullptr;
	if (twin) {
		known = keep(code, at, *twin);
		known->address = at.address;
		return known;
	}
	struct instruction lifted;
	if (!decoder_lift(code->decoder, at, bytes, &lifted))
		lifted.size = lifted.effect_count = 0;
	else if (code->arch->id == ARCH_ARM)
		refine_arm(code, &lifted);
	known = keep(code, at, &lifted);
	if (encoding && known->is_relocatable)
		*(const struct instruction **)map_add(&code->encodings, encoding, sizeof(*twin)) =
			known;
	return known->size ? known : nullptr;
}

/* Spares the decoder the many places where no x86 call can start. */
static bool may_start_x86_call(struct code *code, uint64_t address)
{
	struct bytes bytes = code->source.fetch(code->source.context, address, 2);
	return bytes.size == 2 &&
	       (bytes.data[0] == 0xe8 || bytes.data[(bytes.data[0] & 0xf0) == 0x40] == 0xff);
}

static const struct instruction *find_call_before(struct code *code, struct code_point at)
{
	/* The likeliest first; a prefix decides the register, so longer before shorter. */
	static const uint8_t sizes[][8] = {
		[ISA_X86_64] = {5, 8, 7, 6, 4, 3, 2},
		[ISA_ARM] = {4},
		[ISA_THUMB] = {4, 2},
		[ISA_A64] = {4},
	};
	for (const uint8_t *size = sizes[at.isa]; *size; size++) {
		struct code_point before = {at.address - *size, at.isa, 0};
		if (at.isa == ISA_X86_64 && !may_start_x86_call(code, before.address))
			continue;
		const struct instruction *call = code_instruction(code, before);
		if (!call || call->size != *size || !instruction_calls(call))
			continue;
		/* Bytes that only look like a direct call seldom point at code. */
		if (call->control == CONTROL_CALL_INDIRECT || at.isa != ISA_X86_64 ||
		    code->source.fetch(code->source.context, call->target, 1).size)
			return call;
	}
	return nullptr;
}

const struct instruction *code_call_before(struct code *code, struct code_point at)
{
	const struct instruction **known = map_find(&code->calls, point_key(at));
	if (!known) {
		known = map_add(&code->calls, point_key(at), sizeof(*known));
		*known = find_call_before(code, at);
	}
	return *known;
}
