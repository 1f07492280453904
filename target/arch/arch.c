#include "target/arch/arch.h"

#include "support/alloc.h"

static const struct arch *const all[] = {&arch_x86_64, &arch_arm, &arch_aarch64};

const struct arch *arch_for_elf(unsigned machine, unsigned word_size)
{
	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i]->elf_machine == machine && all[i]->word_size == word_size)
			return all[i];
	return nullptr;
}

const struct arch *arch_for_name(const char *name)
{
	for (size_t i = 0; name && i < COUNT_OF(all); i++)
		if (!strcmp(all[i]->name, name))
			return all[i];
	return nullptr;
}

int arch_register_named(const struct arch *arch, const char *name)
{
	for (int reg = 0; reg < arch->register_count; reg++)
		if (!strcmp(arch->registers[reg].name, name))
			return reg;
	if (!strcmp(name, "pc"))
		return arch->pc;
	if (!strcmp(name, "sp"))
		return arch->sp;
	if (!strcmp(name, "lr"))
		return arch->link;
	if (!strcmp(name, "fp"))
		return arch->id == ARCH_ARM ? ARM_R11 : arch->frame_pointer;
	if (!strcmp(name, "xpsr") && arch->id == ARCH_ARM)
		return ARM_CPSR;
	return NO_REGISTER;
}

int arch_register_for_dwarf(const struct arch *arch, uint64_t number)
{
	if (number <= (uint64_t)arch->pc)
		return (int)number;
	for (int reg = arch->pc + 1; reg < arch->register_count && number <= INT16_MAX; reg++)
		if (arch->registers[reg].dwarf == (int)number)
			return reg;
	return NO_REGISTER;
}

int arch_wider_register(const struct arch *arch, int reg)
{
	bool is_xmm = arch->id == ARCH_X86_64 && reg >= X86_XMM0 && reg < X86_MXCSR;
	return is_xmm ? reg - X86_XMM0 + X86_YMM0 : NO_REGISTER;
}

int arch_narrower_register(const struct arch *arch, int reg)
{
	bool is_ymm = arch->id == ARCH_X86_64 && reg >= X86_YMM0 && reg < arch->register_count;
	return is_ymm ? reg - X86_YMM0 + X86_XMM0 : NO_REGISTER;
}

bool arch_is_callee_saved(const struct arch *arch, int reg)
{
	if (reg < arch->general_count)
		return reg >= 0 && (arch->callee_saved & REG_BIT(reg));
	return reg >= arch->first_saved_float &&
	       reg < arch->first_saved_float + arch->saved_float_count;
}

void arch_regs_from_regset(const struct arch *arch, struct bytes regset, struct regs *regs)
{
	*regs = (struct regs){};
	for (int reg = 0; reg < arch->general_count; reg++) {
		const struct register_info *info = &arch->registers[reg];
		if ((size_t)info->slot.offset + info->size <= regset.size)
			regs_set(regs, reg, load_le(regset.data + info->slot.offset, info->size));
	}
}

enum isa arch_isa_of_regs(const struct arch *arch, const struct regs *regs)
{
	return arch_isa_of_pointer(arch, (regs->value[arch->status] & CPSR_THUMB) != 0);
}

enum isa arch_isa_of_pointer(const struct arch *arch, uint64_t pointer)
{
	if (arch->id == ARCH_ARM)
		return pointer & 1 ? ISA_THUMB : ISA_ARM;
	return arch->id == ARCH_AARCH64 ? ISA_A64 : ISA_X86_64;
}
