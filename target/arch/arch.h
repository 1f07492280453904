/* One constant descriptor per architecture. All are little-endian. */
#pragma once

#include "support/cursor.h"

enum arch_id {
	ARCH_X86_64,
	ARCH_ARM,
	ARCH_AARCH64,
};

/* An instruction set. ARM has two, mixed freely in one program. */
enum isa : uint8_t {
	ISA_X86_64,
	ISA_ARM,
	ISA_THUMB,
	ISA_A64,
};

/*
 * A register is named by its index in `arch->registers`. The general registers come first, in
 * DWARF's order, then the status register; together they make a `struct regs`.
 */
/* clang-format off */
enum x86_register {
	X86_RAX, X86_RDX, X86_RCX, X86_RBX, X86_RSI, X86_RDI, X86_RBP, X86_RSP,
	X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
	X86_RIP, X86_EFLAGS,
	X86_CS, X86_SS, X86_DS, X86_ES, X86_FS, X86_GS, X86_FS_BASE, X86_GS_BASE, X86_ORIG_RAX,
	X86_ST0,
	X86_XMM0 = X86_ST0 + 8,
	X86_MXCSR = X86_XMM0 + 16,
	X86_YMM0, /* each has the xmm register of its number as its low half */
};

enum arm_register {
	ARM_R0 = 0, ARM_R7 = 7, ARM_R11 = 11, ARM_IP, ARM_SP, ARM_LR, ARM_PC,
	ARM_CPSR, /* xPSR on Cortex-M */
	ARM_D0,
	ARM_FPSCR = ARM_D0 + 32,
	ARM_TPIDRURO,
};

enum aarch64_register {
	A64_X0 = 0, A64_FP = 29, A64_LR, A64_SP, A64_PC, A64_CPSR,
	A64_V0,
	A64_FPSR = A64_V0 + 32,
	A64_FPCR,
	A64_TPIDR,
	A64_VG, /* the length of SVE's vectors, in granules of 8 bytes */
};
/* clang-format on */

/* Bits of ARM's status register, and of Cortex-M's. */
enum {
	CPSR_THUMB = 1 << 5,
	XPSR_EXCEPTION = 0x1ff,
	XPSR_THUMB = 1 << 24,
};

enum {
	REGS_MAX = A64_CPSR + 1,
	REGISTER_BYTES_MAX = 32,
	NO_REGISTER = -1,
};

#define REG_BIT(reg) (UINT64_C(1) << (reg))

/* The general registers of one frame, each known or unknown. */
struct regs {
	uint64_t known;
	uint64_t value[REGS_MAX];
};

enum register_class {
	REGISTER_INTEGER,
	REGISTER_DATA_POINTER,
	REGISTER_CODE_POINTER,
	REGISTER_FLAGS,
	REGISTER_FLOAT,
	REGISTER_VECTOR,
	REGISTER_SYSTEM, /* not shown unless asked for */
};

/* Where the kernel keeps a register, for PTRACE_GETREGSET and in core notes alike. */
struct regset_slot {
	uint32_t note;   /* NT_PRSTATUS (the offset is then within pr_reg), NT_FPREGSET, ... */
	uint16_t offset; /* for NT_X86_XSTATE, of each half within its component */
};

struct register_info {
	const char *name; /* as in GDB's target descriptions */
	uint8_t size;
	enum register_class class;
	int16_t dwarf; /* NO_REGISTER if it has no DWARF number */
	struct regset_slot slot;
};

struct arch {
	enum arch_id id;
	const char *name; /* as GDB spells it */
	uint16_t elf_machine;
	uint8_t word_size;

	const struct register_info *registers;
	int register_count;
	int general_count; /* how many of them a `struct regs` holds */
	int pc, sp, status;
	int link;          /* holds the return address on entry, or NO_REGISTER */
	int frame_pointer; /* NO_REGISTER where no layout is standard */
	int thread_pointer;

	uint64_t callee_saved;                    /* of the general registers, without SP */
	int first_saved_float, saved_float_count; /* callee-saved, in their low 8 bytes */
	const int8_t *argument_registers;
	int argument_register_count;
	int result_register;
	uint8_t red_zone; /* bytes below SP that a function may use */

	uint8_t stack_alignment; /* of SP at a call */

	int syscall_register; /* holds the number */
	uint16_t syscall_clone, syscall_exit, syscall_exit_group;

	uint16_t general_regset_size; /* of pr_reg */
};

extern const struct arch arch_x86_64, arch_arm, arch_aarch64;

/* These give null for a machine that is not supported. */
const struct arch *arch_for_elf(unsigned machine, unsigned word_size);
const struct arch *arch_for_name(const char *name);
/* These give NO_REGISTER if there is none. "pc", "sp", "fp" and "lr" are understood everywhere. */
int arch_register_named(const struct arch *arch, const char *name);
int arch_register_for_dwarf(const struct arch *arch, uint64_t number);
/* The register that has `reg` as its low half, and the converse. DWARF has one number for both. */
int arch_wider_register(const struct arch *arch, int reg);
int arch_narrower_register(const struct arch *arch, int reg);
bool arch_is_callee_saved(const struct arch *arch, int reg);
/* Fills `regs` from a pr_reg; those that `regset` is too short for stay unknown. */
void arch_regs_from_regset(const struct arch *arch, struct bytes regset, struct regs *regs);
/* The instruction set that a stopped thread is running. */
enum isa arch_isa_of_regs(const struct arch *arch, const struct regs *regs);
/* The instruction set that a code pointer selects: on ARM, by its low bit. */
enum isa arch_isa_of_pointer(const struct arch *arch, uint64_t pointer);

static inline uint64_t arch_word_mask(const struct arch *arch)
{
	return arch->word_size == 8 ? UINT64_MAX : UINT32_MAX;
}

/* A code pointer without its Thumb bit. */
static inline uint64_t arch_code_address(const struct arch *arch, uint64_t pointer)
{
	return arch->id == ARCH_ARM ? pointer & ~UINT64_C(1) : pointer;
}

/* Whether `reg` is VG, which a call leaves as it was unless the callee's CFI has a rule for it. */
static inline bool arch_is_vector_length(const struct arch *arch, int reg)
{
	return arch->id == ARCH_AARCH64 && reg == A64_VG;
}

static inline bool regs_has(const struct regs *regs, int reg)
{
	return reg >= 0 && reg < REGS_MAX && (regs->known & REG_BIT(reg));
}

static inline void regs_set(struct regs *regs, int reg, uint64_t value)
{
	regs->known |= REG_BIT(reg);
	regs->value[reg] = value;
}
