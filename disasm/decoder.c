#include "disasm/lift.h"

#include <inttypes.h>

/* Cortex-M's system registers decode only in a mode that lacks other Thumb instructions. */
enum {
	MODE_CORTEX_M = ISA_A64 + 1,
	MODE_COUNT,
};

struct engine {
	csh handle;
	cs_insn *decoded;
};

struct decoder {
	struct engine engines[MODE_COUNT];
};

struct decoder *decoder_create(void)
{
	return NEW(struct decoder);
}

void decoder_destroy(struct decoder *decoder)
{
	for (int mode = 0; decoder && mode < MODE_COUNT; mode++) {
		if (decoder->engines[mode].decoded) {
			cs_free(decoder->engines[mode].decoded, 1);
			cs_close(&decoder->engines[mode].handle);
		}
	}
	free(decoder);
}

static const cs_insn *decode_in_mode(struct decoder *decoder, int mode, uint64_t address,
				     struct bytes code)
{
	static const struct {
		cs_arch arch;
		cs_mode mode;
	} modes[MODE_COUNT] = {
		[ISA_X86_64] = {CS_ARCH_X86, CS_MODE_64},
		[ISA_ARM] = {CS_ARCH_ARM, CS_MODE_ARM},
		[ISA_THUMB] = {CS_ARCH_ARM, CS_MODE_THUMB},
		[ISA_A64] = {CS_ARCH_ARM64, CS_MODE_ARM},
		[MODE_CORTEX_M] = {CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS | CS_MODE_V8},
	};
	struct engine *engine = &decoder->engines[mode];
	if (!engine->decoded) {
		if (cs_open(modes[mode].arch, modes[mode].mode, &engine->handle) != CS_ERR_OK)
			return nullptr;
		cs_option(engine->handle, CS_OPT_DETAIL, CS_OPT_ON);
		engine->decoded = cs_malloc(engine->handle);
	}
	bool known =
		cs_disasm_iter(engine->handle, &code.data, &code.size, &address, engine->decoded);
	return known ? engine->decoded : nullptr;
}

const cs_insn *decoder_decode(struct decoder *decoder, struct code_point at, struct bytes code)
{
	const cs_insn *decoded = decode_in_mode(decoder, at.isa, at.address, code);
	if (!decoded && at.isa == ISA_THUMB)
		decoded = decode_in_mode(decoder, MODE_CORTEX_M, at.address, code);
	return decoded;
}

uint8_t thumb_it_state(uint64_t status)
{
	return (uint8_t)((status >> 25 & 3) | (status >> 8 & 0xfc));
}

bool decoder_lift(struct decoder *decoder, struct code_point at, struct bytes code,
		  struct instruction *instruction)
{
	memset(instruction, 0, offsetof(struct instruction, effects));
	instruction->address = at.address;
	instruction->isa = instruction->target_isa = at.isa;
	instruction->condition = COND_ALWAYS;
	if (!code.size)
		return false;
	if (at.isa == ISA_X86_64)
		return lift_x86_64(decoder, at, code, instruction);
	if (at.isa == ISA_A64)
		return lift_aarch64(decoder, at, code, instruction);
	return lift_arm(decoder, at, code, instruction);
}

/* capstone never sees an IT instruction alone, since it would apply it to whatever came next. */
static void format_it(uint8_t state, struct text *text)
{
	static const char names[] = "eqnehslomiplvsvchilsgeltgtlealal";
	text_add(text, "it");
	for (unsigned mask = state & 15; mask != 8; mask = mask << 1 & 15)
		text_add_char(text, mask >> 3 == (state >> 4 & 1) ? 't' : 'e');
	text_printf(text, "\t%.2s", &names[(state >> 4) * 2]);
}

static bool format_aarch64_extension(uint32_t word, struct text *text)
{
	static const struct {
		uint32_t word;
		const char *text;
	} known[] = {
		{0xd503233f, "paciasp"}, {0xd503237f, "pacibsp"}, {0xd50323bf, "autiasp"},
		{0xd50323ff, "autibsp"}, {0xd50320ff, "xpaclri"}, {0xd503241f, "bti"},
		{0xd503245f, "bti\tc"},  {0xd503249f, "bti\tj"},  {0xd50324df, "bti\tjc"},
		{0xd65f0bff, "retaa"},   {0xd65f0fff, "retab"},
	};
	for (size_t i = 0; i < COUNT_OF(known); i++) {
		if (known[i].word == word) {
			text_add(text, known[i].text);
			return true;
		}
	}
	return false;
}

static const cs_insn *decode_for_text(struct decoder *decoder, struct code_point at,
				      struct bytes code, bool intel)
{
	if (at.isa == ISA_THUMB && (at.it & 15)) {
		const uint8_t it[] = {(at.it & 0xf0) | 8, 0xbf}, nop[] = {0, 0xbf};
		if (!decode_in_mode(decoder, ISA_THUMB, at.address, code))
			return decoder_decode(decoder, at, code);
		/* A block of one, which the instruction uses up. */
		decode_in_mode(decoder, ISA_THUMB, at.address, (struct bytes){it, 2});
		const cs_insn *decoded = decode_in_mode(decoder, ISA_THUMB, at.address, code);
		if (!decoded)
			decode_in_mode(decoder, ISA_THUMB, at.address, (struct bytes){nop, 2});
		return decoded;
	}
	const cs_insn *decoded = decoder_decode(decoder, at, code);
	if (decoded && at.isa == ISA_X86_64 && !intel) {
		csh handle = decoder->engines[ISA_X86_64].handle;
		cs_option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
		decoded = decoder_decode(decoder, at, code);
		cs_option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_INTEL);
	}
	return decoded;
}

void decoder_format(struct decoder *decoder, struct code_point at, struct bytes code, bool intel,
		    struct text *text)
{
	struct instruction instruction;
	if (!decoder_lift(decoder, at, code, &instruction)) {
		text_add(text, "(bad)");
		return;
	}
	if (at.isa == ISA_THUMB && is_thumb_it(code)) {
		format_it(code.data[0], text);
		return;
	}
	if (at.isa == ISA_A64 && format_aarch64_extension(load_le(code.data, 4), text))
		return;
	const cs_insn *decoded =
		instruction.undecoded ? nullptr : decode_for_text(decoder, at, code, intel);
	if (decoded) {
		text_printf(text, "%s%s%s", decoded->mnemonic, *decoded->op_str ? "\t" : "",
			    decoded->op_str);
		return;
	}
	text_add(text, ".byte\t");
	for (size_t i = 0; i < instruction.size; i++)
		text_printf(text, "%s0x%02x", i ? ", " : "", code.data[i]);
}
