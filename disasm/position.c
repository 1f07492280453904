#include "disasm/position.h"

#include "disasm/sweep.h"

enum {
	RUN_MAX = 48,   /* instructions */
	LOOK_BACK = 96, /* bytes */
};

static uint64_t preserved_registers(const struct arch *arch)
{
	uint64_t floats = REG_BIT(EFFECT_REGS) - REG_BIT(REG_SAVED_FLOAT);
	return arch->callee_saved | floats | (arch->link == NO_REGISTER ? 0 : REG_BIT(arch->link));
}

/* The start of the straight run of instructions that leads to `at`. */
static struct code_point run_start(struct code *code, struct code_point at)
{
	AUTO_VEC instruction_list before = {};
	sweep_before(code, at, LOOK_BACK, &before);
	while (before.count) {
		const struct instruction *last = before.items[--before.count];
		if (instruction_end(last) != at.address || last->control != CONTROL_NEXT ||
		    (last->is_padding && last->isa == ISA_X86_64))
			break;
		at = point_of(last);
	}
	return at;
}

bool is_in_epilogue(struct code *code, struct code_point at)
{
	const struct arch *arch = code->arch;
	const struct instruction *instruction = code_instruction(code, at);
	for (int length = 0;
	     instruction && instruction->control == CONTROL_NEXT && length < RUN_MAX; length++)
		instruction = code_instruction(code, point_after(instruction));
	const struct instruction *last = instruction;
	if (!last || (last->control != CONTROL_JUMP && last->control != CONTROL_JUMP_INDIRECT) ||
	    (last->condition != COND_ALWAYS && !last->is_return))
		return false;

	bool begun = last->is_return && at.address == last->address, leaves = last->is_return;
	instruction = code_instruction(code, run_start(code, at));
	for (; instruction && instruction->address < last->address;
	     instruction = code_instruction(code, point_after(instruction))) {
		bool shrinks = shrinks_stack(arch, instruction);
		if (instruction->address <= at.address)
			begun |= shrinks || (arch->id == ARCH_AARCH64 &&
					     (stack_transfers(arch, instruction, EFFECT_LOAD) &
					      preserved_registers(arch)));
		/* Before a jump, dropping a call's arguments is not an epilogue. */
		leaves |= stack_transfers(arch, instruction, EFFECT_LOAD) &
				  (arch->link == NO_REGISTER ? arch->callee_saved
							     : REG_BIT(arch->link)) &&
			  (shrinks || arch->id == ARCH_AARCH64);
	}
	return begun && leaves;
}

bool sets_frame_pointer(const struct arch *arch, const struct instruction *instruction)
{
	const struct effect *effect = instruction->effects;
	if (instruction->effect_count != 1 || effect->kind != EFFECT_ADD ||
	    effect->base != arch->sp)
		return false;
	return arch->id == ARCH_ARM ? effect->reg == ARM_R7 || effect->reg == ARM_R11
				    : effect->reg == arch->frame_pointer &&
					      (!effect->offset || arch->id != ARCH_X86_64);
}

/* The last instruction that builds a frame, on the straight way from `at`; or null. */
static const struct instruction *last_builder(struct code *code, struct code_point at,
					      bool is_entry)
{
	const struct arch *arch = code->arch;
	const struct instruction *last = nullptr, *instruction = code_instruction(code, at);
	uint64_t unsaved = preserved_registers(arch), saved = 0;
	bool grown = false;
	for (int length = 0; instruction && length < RUN_MAX && !shrinks_stack(arch, instruction);
	     length++) {
		if (instruction->control != CONTROL_NEXT &&
		    (last || !is_entry || !falls_through(instruction)))
			break;
		uint64_t saves = stack_transfers(arch, instruction, EFFECT_STORE) & unsaved;
		grown |= grows_stack(arch, instruction);
		if (grown && (saves || grows_stack(arch, instruction) ||
			      (saved && sets_frame_pointer(arch, instruction))))
			last = instruction;
		saved |= saves;
		unsaved &= ~saves & ~instruction->clobbers;
		for (int i = 0; i < instruction->effect_count; i++)
			if (instruction->effects[i].kind != EFFECT_STORE &&
			    instruction->effects[i].reg != NO_REGISTER)
				unsaved &= ~REG_BIT(instruction->effects[i].reg);
		instruction = code_instruction(code, point_after(instruction));
	}
	if (is_entry || !last)
		return last;
	if (arch->link != NO_REGISTER)
		return saved ? last : nullptr;
	/* Away from the entry, pushes may be a call's arguments, which are dropped after it. */
	const struct instruction *after = instruction && instruction_calls(instruction)
						  ? code_instruction(code, point_after(instruction))
						  : nullptr;
	return after && shrinks_stack(arch, after) && !is_in_epilogue(code, point_of(after))
		       ? nullptr
		       : last;
}

bool is_in_prologue(struct code *code, struct code_point at, uint64_t entry)
{
	const struct instruction *last =
		entry ? last_builder(code, (struct code_point){entry, at.isa, 0}, true) : nullptr;
	/* A shrink-wrapped function builds its frame further on. */
	if (!last)
		last = last_builder(code, run_start(code, at), false);
	return last && at.address <= last->address;
}
