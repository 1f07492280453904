#include "target/arch/arch.h"

#include "support/alloc.h"
#include "target/arch/regset.h"

#include <elf.h>

/* clang-format off */
#define WORD(name, class, n) {name, 8, class, n, {NT_PRSTATUS, (n) * 8}}
#define X(n) WORD("x" #n, REGISTER_INTEGER, n)
#define V(n) {"v" #n, 16, REGISTER_VECTOR, 64 + (n), {NT_FPREGSET, (n) * 16}}

static const struct register_info registers[] = {
	X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13),
	X(14), X(15), X(16), X(17), X(18), X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26),
	X(27), X(28), X(29), X(30),
	WORD("sp", REGISTER_DATA_POINTER, 31), WORD("pc", REGISTER_CODE_POINTER, 32),
	{"cpsr", 4, REGISTER_FLAGS, NO_REGISTER, {NT_PRSTATUS, 33 * 8}},
	V(0), V(1), V(2), V(3), V(4), V(5), V(6), V(7), V(8), V(9), V(10), V(11), V(12), V(13),
	V(14), V(15), V(16), V(17), V(18), V(19), V(20), V(21), V(22), V(23), V(24), V(25), V(26),
	V(27), V(28), V(29), V(30), V(31),
	{"fpsr", 4, REGISTER_FLAGS, NO_REGISTER, {NT_FPREGSET, 512}},
	{"fpcr", 4, REGISTER_FLAGS, NO_REGISTER, {NT_FPREGSET, 516}},
	{"tpidr", 8, REGISTER_SYSTEM, NO_REGISTER, {NT_ARM_TLS, 0}},
	{"vg", 8, REGISTER_SYSTEM, 46, {NT_ARM_SVE, SVE_LENGTH}},
};
/* clang-format on */

static const int8_t arguments[] = {0, 1, 2, 3, 4, 5, 6, 7};

const struct arch arch_aarch64 = {
	.id = ARCH_AARCH64,
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.registers = registers,
	.register_count = COUNT_OF(registers),
	.general_count = A64_CPSR + 1,
	.pc = A64_PC,
	.sp = A64_SP,
	.status = A64_CPSR,
	.link = A64_LR,
	.frame_pointer = A64_FP,
	.thread_pointer = A64_TPIDR,
	.callee_saved = 0x3ff80000, /* x19 to x29 */
	.first_saved_float = A64_V0 + 8,
	.saved_float_count = 8,
	.argument_registers = arguments,
	.argument_register_count = COUNT_OF(arguments),
	.result_register = A64_X0,
	.stack_alignment = 16,
	.syscall_register = A64_X0 + 8,
	.syscall_clone = 220,
	.syscall_exit = 93,
	.syscall_exit_group = 94,
	.general_regset_size = 34 * 8,
};
