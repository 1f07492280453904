#include "disasm/successors.h"

static bool effect_value(const struct effect *effect, const struct regs *regs,
			 struct memory_reader memory, uint64_t mask, uint64_t *value)
{
	if ((effect->base != NO_REGISTER && !regs_has(regs, effect->base)) ||
	    (effect->index != NO_REGISTER && !regs_has(regs, effect->index)))
		return false;
	*value = effect->base == NO_REGISTER ? 0 : regs->value[effect->base];
	if (effect->kind != EFFECT_ADD && effect->kind != EFFECT_LOAD) {
		*value = effect_bitwise(effect, *value);
		return true;
	}
	*value += effect->offset;
	if (effect->index != NO_REGISTER)
		*value += effect_scaled_index(effect, regs->value[effect->index]);
	if (effect->kind == EFFECT_ADD)
		return true;
	if (effect->size > 8 || !memory.read(memory.context, *value & mask, effect->size, value))
		return false;
	if (effect->is_signed)
		*value = sign_extend(*value, effect->size * 8);
	return true;
}

void instruction_execute(const struct arch *arch, const struct instruction *instruction,
			 struct regs *regs, struct memory_reader memory)
{
	uint64_t mask = arch_word_mask(arch);
	for (int i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		uint64_t value;
		if (effect->kind == EFFECT_STORE || effect->reg == NO_REGISTER ||
		    effect->reg >= REGS_MAX)
			continue;
		if (effect_value(effect, regs, memory, mask, &value))
			regs_set(regs, effect->reg, value & (effect->narrow ? UINT32_MAX : mask));
		else
			regs->known &= ~REG_BIT(effect->reg);
	}
	regs->known &= ~instruction->clobbers;
}

struct code_point indirect_target(const struct arch *arch, const struct instruction *instruction,
				  uint64_t pointer)
{
	enum isa isa =
		instruction->interworks ? arch_isa_of_pointer(arch, pointer) : instruction->isa;
	return (struct code_point){arch_code_address(arch, pointer & arch_word_mask(arch)), isa, 0};
}

size_t instruction_successors(const struct arch *arch, const struct instruction *instruction,
			      const struct regs *regs, struct memory_reader memory,
			      struct code_point next[2])
{
	enum control control = instruction->control;
	bool may_skip = instruction->condition != COND_ALWAYS, may_run = true;
	if (arch->id == ARCH_ARM && instruction->condition < COND_ALWAYS &&
	    regs_has(regs, arch->status)) {
		may_run = condition_holds(instruction->condition) &
			  flags_in_status(regs->value[arch->status]);
		may_skip = !may_run;
	}
	next[0] = next[1] = point_after(instruction);
	if (!may_run || control == CONTROL_NEXT || control == CONTROL_SYSCALL ||
	    control == CONTROL_TRAP)
		return 1;
	if (control == CONTROL_JUMP || control == CONTROL_CALL) {
		next[0] = (struct code_point){instruction->target, instruction->target_isa, 0};
	} else {
		struct regs after = *regs;
		instruction_execute(arch, instruction, &after, memory);
		if (!regs_has(&after, arch->pc))
			return 0;
		next[0] = indirect_target(arch, instruction, after.value[arch->pc]);
	}
	return may_skip && next[0].address != next[1].address ? 2 : 1;
}
