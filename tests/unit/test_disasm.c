#include "disasm/lift.h"
#include "disasm/successors.h"
#include "tests/unit/unit.h"

static int open_decoder(void **state)
{
	*state = decoder_create();
	return 0;
}

static int close_decoder(void **state)
{
	decoder_destroy(*state);
	return 0;
}

/* Every word of memory holds its own address, plus one. */
static bool read_memory([[maybe_unused]] void *context, uint64_t address,
			[[maybe_unused]] size_t size, uint64_t *value)
{
	*value = address + 1;
	return true;
}

static const struct memory_reader memory = {read_memory, nullptr};

static const struct arch *arch_of(enum isa isa)
{
	return isa == ISA_X86_64 ? &arch_x86_64 : isa == ISA_A64 ? &arch_aarch64 : &arch_arm;
}

/* Register N holds 0x1000 * (N + 1). */
static struct regs numbered_registers(const struct arch *arch)
{
	struct regs regs = {};
	for (int reg = 0; reg < arch->pc; reg++)
		regs_set(&regs, reg, 0x1000 * (reg + 1));
	return regs;
}

static void instructions_do_what_the_manuals_say(void **state)
{
	enum {
		UNKNOWN = 1
	};
	/* clang-format off */
	static const struct {
		enum isa isa;
		const char *text, *bytes;
		int size, reg;
		uint64_t value;
	} cases[] = {
		{ISA_THUMB, "strd r4, r5, [sp, #-8]!", "\x6d\xe9\x02\x45", 4, ARM_SP, 0xdff8},
		{ISA_THUMB, "ldrd r4, r5, [sp], #8", "\xfd\xe8\x02\x45", 4, 5, 0xe005},
		{ISA_THUMB, "ldrd r4, r5, [sp], #8", "\xfd\xe8\x02\x45", 4, ARM_SP, 0xe008},
		{ISA_THUMB, "pop {r4, r7, pc}", "\x90\xbd", 2, ARM_PC, 0xe009},
		{ISA_THUMB, "vpush {d8, d9}", "\x2d\xed\x04\x8b", 4, ARM_SP, 0xdff0},
		{ISA_THUMB, "ldr r3, [pc, #4]", "\x01\x4b", 2, 3, 0x109},
		{ISA_THUMB, "umull r4, r5, r0, r1", "\xa0\xfb\x01\x45", 4, 5, UNKNOWN},
		{ISA_ARM, "ldmdb fp, {fp, sp, pc}", "\x00\xa8\x1b\xe9", 4, ARM_PC, 0xbffd},
		{ISA_ARM, "ldr r0, [r1], #-4", "\x04\x00\x11\xe4", 4, 1, 0x1ffc},
		{ISA_ARM, "ldr pc, [sp], fp", "\x0b\xf0\x9d\xe6", 4, ARM_SP, 0x1a000},
		{ISA_ARM, "add ip, ip, #228, #20", "\xe4\xca\x8c\xe2", 4, ARM_IP, 0xf1000},
		{ISA_A64, "stp x29, x30, [sp, #-0x20]!", "\xfd\x7b\xbe\xa9", 4, A64_SP, 0x1ffe0},
		{ISA_A64, "ldp x29, x30, [sp], #0x20", "\xfd\x7b\xc2\xa8", 4, A64_LR, 0x20009},
		{ISA_A64, "sub sp, sp, #1, lsl #12", "\xff\x07\x40\xd1", 4, A64_SP, 0x1f000},
		{ISA_A64, "paciasp", "\x3f\x23\x03\xd5", 4, A64_LR, 0x1f000},
		{ISA_A64, "retaa", "\xff\x0b\x5f\xd6", 4, A64_PC, 0x1f000},
		{ISA_A64, "ldaddal w1, w19, [x2]", "\x53\x00\xe1\xb8", 4, 19, UNKNOWN},
		{ISA_A64, "casal x20, x1, [x2]", "\x41\xfc\xf4\xc8", 4, 20, UNKNOWN},
		{ISA_X86_64, "leave", "\xc9", 1, X86_RSP, 0x7008},
		{ISA_X86_64, "andq $0xffffffffffff8000, %rbp", "\x48\x81\xe5\x00\x80\xff\xff", 7, X86_RBP, 0},
		{ISA_X86_64, "cpuid", "\x0f\xa2", 2, X86_RBX, UNKNOWN},
		{ISA_X86_64, "kmovd %k0, %ebx", "\xc5\xfb\x93\xd8", 4, X86_RBX, UNKNOWN},
		{ISA_X86_64, "vptestnmb", "\x62\xb2\x66\x20\x26\xc3", 6, X86_RSP, 0x8000},
	};
	/* clang-format on */
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct arch *arch = arch_of(cases[i].isa);
		struct code_point at = {0x100, cases[i].isa, 0};
		struct bytes code = {(const uint8_t *)cases[i].bytes, cases[i].size};
		struct instruction instruction;
		struct regs regs = numbered_registers(arch);
		assert_true(decoder_lift(*state, at, code, &instruction));
		assert_int_equal(instruction.size, cases[i].size);
		instruction_execute(arch, &instruction, &regs, memory);
		uint64_t value = regs_has(&regs, cases[i].reg) ? regs.value[cases[i].reg] : UNKNOWN;
		if (value != cases[i].value)
			fail_msg("%s gave %#llx", cases[i].text, (unsigned long long)value);
	}
}

static void an_it_block_guards_just_its_own_instructions(void **state)
{
	/* ite ne; movne r0, #1; popeq {r4, pc}; movs r0, #1 */
	static const uint8_t code[] = {0x14, 0xbf, 0x01, 0x20, 0x10, 0xbd, 0x01, 0x20};
	static const enum condition conditions[] = {COND_ALWAYS, COND_NE, COND_EQ, COND_ALWAYS};
	struct code_point at = {0, ISA_THUMB, 0}, next[2];
	struct regs regs = numbered_registers(&arch_arm);
	for (size_t i = 0; i < COUNT_OF(conditions); i++) {
		struct instruction instruction;
		assert_true(decoder_lift(*state, at, (struct bytes){code + at.address, 2},
					 &instruction));
		assert_int_equal(instruction.condition, conditions[i]);
		assert_int_equal(instruction.sets_flags, i == 3);
		for (unsigned zero = 0; zero < 2; zero++) {
			regs_set(&regs, ARM_CPSR, zero << 30);
			assert_int_equal(instruction_successors(&arch_arm, &instruction, &regs,
								memory, next),
					 1);
			assert_int_equal(next[0].address, i == 2 && zero ? 0xe004 : at.address + 2);
		}
		at = point_after(&instruction);
	}
}

static void conditions_match_their_definitions([[maybe_unused]] void **state)
{
	for (unsigned flags = 0; flags < 16; flags++) {
		bool n = flags & 8, z = flags & 4, c = flags & 2, v = flags & 1;
		const bool holds[] = {z, c, n, v, c && !z, n == v, !z && n == v};
		for (unsigned condition = 0; condition < COND_ALWAYS; condition++)
			assert_int_equal(condition_holds(condition) >> flags & 1,
					 holds[condition / 2] ^ (condition & 1));
	}
}

static void measured_sizes_agree_with_capstone(void **state)
{
	uint64_t seed = 3;
	int compared = 0;
	for (int round = 0; round < 40000; round++) {
		uint64_t noise[] = {next_random(&seed), next_random(&seed)}, clobbers;
		uint8_t bytes[sizeof(noise)];
		store_le(bytes, 8,
			 round % 2 ? (noise[0] & ~UINT64_C(0x1cff)) | 0xc4
				   : (noise[0] & ~UINT64_C(0xff)) | 0xc5);
		store_le(bytes + 8, 8, noise[1]);
		struct bytes code = {bytes, sizeof(noise)};
		const cs_insn *decoded =
			decoder_decode(*state, (struct code_point){0, ISA_X86_64, 0}, code);
		if (!decoded || !decoded->op_str[0])
			continue;
		assert_int_equal(x86_measure(code, &clobbers), decoded->size);
		compared++;
	}
	assert_true(compared > 1000);
}

static void any_bytes_lift_to_well_formed_effects(void **state)
{
	uint64_t seed = 4;
	for (int round = 0; round < 40000; round++) {
		uint64_t noise[] = {next_random(&seed), next_random(&seed)};
		struct code_point at = {0x1000, round % 4, 0};
		struct bytes code = {(const uint8_t *)noise,
				     1 + next_random(&seed) % sizeof(noise)};
		struct instruction instruction;
		if (!decoder_lift(*state, at, code, &instruction))
			continue;
		assert_in_range(instruction.size, 1, code.size);
		for (int i = 0; i < instruction.effect_count; i++) {
			const struct effect *effect = &instruction.effects[i];
			assert_in_range(effect->reg + 1, 0, EFFECT_REGS);
			assert_in_range(effect->base + 1, 0, REGS_MAX);
			assert_in_range(effect->index + 1, 0, REGS_MAX);
			assert_in_range(effect->shift, 0, 63);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(instructions_do_what_the_manuals_say),
		cmocka_unit_test(an_it_block_guards_just_its_own_instructions),
		cmocka_unit_test(conditions_match_their_definitions),
		cmocka_unit_test(measured_sizes_agree_with_capstone),
		cmocka_unit_test(any_bytes_lift_to_well_formed_effects),
	};
	return cmocka_run_group_tests(tests, open_decoder, close_decoder);
}
