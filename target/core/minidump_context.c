#include "target/core/minidump_context.h"

#include "target/elf_image.h"

#define OLD_AARCH64_FLAG UINT32_C(0x80000000)

/* Registers that follow each other both in the descriptor and in the context. */
struct run {
	uint8_t first, count, size;
	uint16_t offset;
	uint8_t flag; /* the context's flag that says they are present; 0 for always */
};

static const struct run x86_64[] = {
	{X86_RAX, 1, 8, 120, 2},   {X86_RCX, 1, 8, 128, 2},
	{X86_RDX, 1, 8, 136, 2},   {X86_RBX, 1, 8, 144, 2},
	{X86_RSP, 1, 8, 152, 0},   {X86_RBP, 1, 8, 160, 2},
	{X86_RSI, 2, 8, 168, 2},   {X86_R8, 8, 8, 184, 2},
	{X86_RIP, 1, 8, 248, 0},   {X86_EFLAGS, 1, 4, 68, 0},
	{X86_CS, 1, 2, 56, 0},     {X86_SS, 1, 2, 66, 0},
	{X86_DS, 4, 2, 58, 4},     {X86_MXCSR, 1, 4, 280, 8},
	{X86_ST0, 24, 16, 288, 8}, {0},
};

static const struct run arm[] = {
	{ARM_R0, 17, 4, 4, 0}, {ARM_FPSCR, 1, 4, 72, 4}, {ARM_D0, 32, 8, 80, 4}, {0}};

static const struct run aarch64[] = {
	{A64_CPSR, 1, 4, 4, 0},   {A64_X0, 33, 8, 8, 0},    {A64_V0, 32, 16, 272, 4},
	{A64_FPCR, 1, 4, 784, 4}, {A64_FPSR, 1, 4, 788, 4}, {0},
};

/* Breakpad's own layout, from before Windows had one. */
static const struct run old_aarch64[] = {
	{A64_X0, 33, 8, 8, 0},
	{A64_CPSR, 1, 4, 272, 0},
	{A64_FPSR, 2, 4, 276, 4},
	{A64_V0, 32, 16, 284, 4},
	{0},
};

/* Breakpad's ARM client says that it has these, but writes zeros. */
static bool is_placeholder(struct bytes context, int reg)
{
	enum {
		CPSR_AT = 68,
		DOUBLES_AT = 80,
		DOUBLES_SIZE = 32 * 8,
	};
	static const uint8_t zeros[DOUBLES_SIZE];
	struct bytes stored = reg == ARM_CPSR ? bytes_within(context, CPSR_AT, 4)
					      : bytes_within(context, DOUBLES_AT, DOUBLES_SIZE);
	return reg >= ARM_CPSR && same_bytes(stored, (struct bytes){zeros, stored.size});
}

struct bytes minidump_register(const struct arch *arch, struct bytes context, int reg)
{
	if (arch->id == ARCH_ARM && is_placeholder(context, reg))
		return (struct bytes){};
	struct cursor cursor = cursor_over(context);
	cursor_seek(&cursor, arch->id == ARCH_X86_64 ? 48 : 0);
	uint32_t flags = cursor_u32(&cursor);
	const struct run *run = arch->id == ARCH_X86_64    ? x86_64
				: arch->id == ARCH_ARM     ? arm
				: flags & OLD_AARCH64_FLAG ? old_aarch64
							   : aarch64;
	for (; run->count; run++) {
		if (reg < run->first || reg >= run->first + run->count || (run->flag & ~flags))
			continue;
		size_t size = MIN(run->size, arch->registers[reg].size);
		cursor_seek(&cursor, run->offset + (reg - run->first) * run->size);
		const uint8_t *data = cursor_take(&cursor, size);
		return (struct bytes){data, data ? size : 0};
	}
	return (struct bytes){};
}
