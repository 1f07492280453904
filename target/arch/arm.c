#include "target/arch/arch.h"

#include "support/alloc.h"

#include <elf.h>

/* clang-format off */
#define WORD(name, class, n) {name, 4, class, n, {NT_PRSTATUS, (n) * 4}}
#define R(n) WORD("r" #n, REGISTER_INTEGER, n)
#define D(n) {"d" #n, 8, REGISTER_FLOAT, 256 + (n), {NT_ARM_VFP, (n) * 8}}
#define M(name) {name, 4, REGISTER_SYSTEM, NO_REGISTER, {}}

static const struct register_info registers[] = {
	R(0), R(1), R(2), R(3), R(4), R(5), R(6), R(7), R(8), R(9), R(10), R(11), R(12),
	WORD("sp", REGISTER_DATA_POINTER, 13), WORD("lr", REGISTER_INTEGER, 14),
	WORD("pc", REGISTER_CODE_POINTER, 15),
	{"cpsr", 4, REGISTER_FLAGS, NO_REGISTER, {NT_PRSTATUS, 64}},
	D(0), D(1), D(2), D(3), D(4), D(5), D(6), D(7), D(8), D(9), D(10), D(11), D(12), D(13),
	D(14), D(15), D(16), D(17), D(18), D(19), D(20), D(21), D(22), D(23), D(24), D(25), D(26),
	D(27), D(28), D(29), D(30), D(31),
	{"fpscr", 4, REGISTER_FLAGS, NO_REGISTER, {NT_ARM_VFP, 256}},
	{"tpidruro", 4, REGISTER_SYSTEM, NO_REGISTER, {NT_ARM_TLS, 0}},
	/* Cortex-M's, which only a stub can give. */
	M("msp"), M("psp"), M("primask"), M("basepri"), M("faultmask"), M("control"),
};
/* clang-format on */

static const int8_t arguments[] = {0, 1, 2, 3};

const struct arch arch_arm = {
	.id = ARCH_ARM,
	.name = "arm",
	.elf_machine = EM_ARM,
	.word_size = 4,
	.registers = registers,
	.register_count = COUNT_OF(registers),
	.general_count = ARM_CPSR + 1,
	.pc = ARM_PC,
	.sp = ARM_SP,
	.status = ARM_CPSR,
	.link = ARM_LR,
	.frame_pointer = NO_REGISTER,
	.thread_pointer = ARM_TPIDRURO,
	.callee_saved = 0x0ff0, /* r4 to r11 */
	.first_saved_float = ARM_D0 + 8,
	.saved_float_count = 8,
	.argument_registers = arguments,
	.argument_register_count = COUNT_OF(arguments),
	.result_register = ARM_R0,
	.stack_alignment = 8,
	.syscall_register = ARM_R7,
	.syscall_clone = 120,
	.syscall_exit = 1,
	.syscall_exit_group = 248,
	.general_regset_size = 18 * 4,
};
