#include "target/arch/arch.h"

#include "support/alloc.h"

#include <elf.h>

/* clang-format off */
#define WORD(name, size, class, dwarf, index) {name, size, class, dwarf, {NT_PRSTATUS, (index) * 8}}
#define GENERAL(name, dwarf, index) WORD(name, 8, REGISTER_INTEGER, dwarf, index)
#define ST(n) {"st" #n, 10, REGISTER_FLOAT, 33 + (n), {NT_FPREGSET, 32 + (n) * 16}}
#define XMM(n) {"xmm" #n, 16, REGISTER_VECTOR, 17 + (n), {NT_FPREGSET, 160 + (n) * 16}}
#define YMM(n) {"ymm" #n, 32, REGISTER_VECTOR, NO_REGISTER, {NT_X86_XSTATE, (n) * 16}}

static const struct register_info registers[] = {
	GENERAL("rax", 0, 10), GENERAL("rdx", 1, 12), GENERAL("rcx", 2, 11), GENERAL("rbx", 3, 5),
	GENERAL("rsi", 4, 13), GENERAL("rdi", 5, 14),
	WORD("rbp", 8, REGISTER_DATA_POINTER, 6, 4), WORD("rsp", 8, REGISTER_DATA_POINTER, 7, 19),
	GENERAL("r8", 8, 9), GENERAL("r9", 9, 8), GENERAL("r10", 10, 7), GENERAL("r11", 11, 6),
	GENERAL("r12", 12, 3), GENERAL("r13", 13, 2), GENERAL("r14", 14, 1), GENERAL("r15", 15, 0),
	WORD("rip", 8, REGISTER_CODE_POINTER, 16, 16), WORD("eflags", 4, REGISTER_FLAGS, 49, 18),
	WORD("cs", 4, REGISTER_INTEGER, 51, 17), WORD("ss", 4, REGISTER_INTEGER, 52, 20),
	WORD("ds", 4, REGISTER_INTEGER, 53, 23), WORD("es", 4, REGISTER_INTEGER, 50, 24),
	WORD("fs", 4, REGISTER_INTEGER, 54, 25), WORD("gs", 4, REGISTER_INTEGER, 55, 26),
	GENERAL("fs_base", 58, 21), GENERAL("gs_base", 59, 22),
	WORD("orig_rax", 8, REGISTER_SYSTEM, NO_REGISTER, 15),
	ST(0), ST(1), ST(2), ST(3), ST(4), ST(5), ST(6), ST(7),
	XMM(0), XMM(1), XMM(2), XMM(3), XMM(4), XMM(5), XMM(6), XMM(7),
	XMM(8), XMM(9), XMM(10), XMM(11), XMM(12), XMM(13), XMM(14), XMM(15),
	{"mxcsr", 4, REGISTER_FLAGS, 64, {NT_FPREGSET, 24}},
	YMM(0), YMM(1), YMM(2), YMM(3), YMM(4), YMM(5), YMM(6), YMM(7),
	YMM(8), YMM(9), YMM(10), YMM(11), YMM(12), YMM(13), YMM(14), YMM(15),
};
/* clang-format on */

static const int8_t arguments[] = {X86_RDI, X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9};

const struct arch arch_x86_64 = {
	.id = ARCH_X86_64,
	.name = "i386:x86-64",
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.registers = registers,
	.register_count = COUNT_OF(registers),
	.general_count = X86_EFLAGS + 1,
	.pc = X86_RIP,
	.sp = X86_RSP,
	.status = X86_EFLAGS,
	.link = NO_REGISTER,
	.frame_pointer = X86_RBP,
	.thread_pointer = X86_FS_BASE,
	.callee_saved = REG_BIT(X86_RBX) | REG_BIT(X86_RBP) | REG_BIT(X86_R12) | REG_BIT(X86_R13) |
			REG_BIT(X86_R14) | REG_BIT(X86_R15),
	.argument_registers = arguments,
	.argument_register_count = COUNT_OF(arguments),
	.result_register = X86_RAX,
	.red_zone = 128,
	.stack_alignment = 16,
	.syscall_register = X86_RAX,
	.syscall_clone = 56,
	.syscall_exit = 60,
	.syscall_exit_group = 231,
	.general_regset_size = 27 * 8,
};
