#include "disasm/sweep.h"

#include "disasm/callees.h"

enum {
	FIRST_REACH = 256,
	LAST_REACH = 128 * 1024,
	/* Enough for variable-length decoding to fall into step. */
	LEAD_IN = 64,
	/* How many instructions before the save of the link register may already lower SP. */
	EARLY_PROLOGUE = 12,
	CANDIDATES_MAX = 200,
};

static const struct effect *stack_change(const struct arch *arch,
					 const struct instruction *instruction)
{
	for (int i = instruction->effect_count; i--;)
		if (instruction->effects[i].reg == arch->sp &&
		    instruction->effects[i].kind != EFFECT_STORE)
			return &instruction->effects[i];
	return nullptr;
}

bool grows_stack(const struct arch *arch, const struct instruction *instruction)
{
	const struct effect *change = stack_change(arch, instruction);
	return change && change->base == arch->sp && change->kind != EFFECT_LOAD &&
	       (change->offset < 0 || change->subtract);
}

bool shrinks_stack(const struct arch *arch, const struct instruction *instruction)
{
	return stack_change(arch, instruction) && !grows_stack(arch, instruction);
}

uint64_t stack_transfers(const struct arch *arch, const struct instruction *instruction,
			 enum effect_kind kind)
{
	uint64_t registers = 0;
	for (int i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		if (effect->kind == kind && effect->base == arch->sp && effect->reg != NO_REGISTER)
			registers |= REG_BIT(effect->reg);
	}
	return registers;
}

static void note_literals(const struct instruction *instruction, struct map *literals)
{
	for (int i = 0; instruction->isa != ISA_X86_64 && i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		for (int part = 0; loads_literal(effect) && part < effect->size; part += 2)
			if (!map_find(literals, effect->offset + part))
				map_add(literals, effect->offset + part, 0);
	}
}

void sweep_before(struct code *code, struct code_point at, uint64_t reach, instruction_list *list)
{
	CLEANUP(map_free) struct map literals = {};
	unsigned step = isa_alignment(at.isa);
	struct code_point point = {at.address - MIN(reach, at.address), at.isa, 0};
	while (point.address < at.address) {
		const struct instruction *instruction = map_find(&literals, point.address)
								? nullptr
								: code_instruction(code, point);
		if (!instruction || instruction_end(instruction) > at.address) {
			point = (struct code_point){point.address + step, at.isa, 0};
			continue;
		}
		note_literals(instruction, &literals);
		VEC_PUSH(list, instruction);
		point = point_after(instruction);
	}
}

static bool follows_directly(const struct instruction *before, const struct instruction *after)
{
	return instruction_end(before) == after->address && falls_through(before);
}

static bool begins_frame(const struct arch *arch, const instruction_list *list, size_t index)
{
	const struct instruction *const *items = list->items;
	if (!grows_stack(arch, items[index]))
		return false;
	for (size_t i = index;
	     i && index - i < EARLY_PROLOGUE && follows_directly(items[i - 1], items[i]) &&
	     !shrinks_stack(arch, items[i - 1]);
	     i--)
		if (grows_stack(arch, items[i - 1]))
			return false;
	if (arch->link == NO_REGISTER)
		return true;
	for (size_t i = index; i < list->count && i - index < EARLY_PROLOGUE; i++)
		if (stack_transfers(arch, items[i], EFFECT_STORE) & REG_BIT(arch->link))
			return true;
	return false;
}

static bool begins_code(struct code *code, const instruction_list *list, size_t index)
{
	const struct instruction *const *items = list->items;
	if (items[index]->is_padding)
		return false;
	size_t first = index;
	while (first && items[first - 1]->is_padding &&
	       follows_directly(items[first - 1], items[first]))
		first--;
	if (!first)
		return true;
	const struct instruction *before = items[first - 1];
	if (instruction_calls(before) && instruction_end(before) == items[first]->address)
		return call_fate(code, before) != FATE_RETURNS;
	return !follows_directly(before, items[first]);
}

bool sweep_starts(struct code *code, struct code_point at, enum start_kind kind, uint64_t lowest,
		  bool (*try)(void *context, struct code_point start), void *context)
{
	const struct instruction *own = code_instruction(code, at);
	uint64_t tried_from = at.address + 1,
		 limit = MIN(at.address - MIN(lowest, at.address), LAST_REACH);
	int candidates = 0;
	for (uint64_t window = FIRST_REACH, reach = 0; own && (reach < limit || !reach);
	     window *= 3) {
		AUTO_VEC instruction_list list = {};
		reach = MIN(window, (limit | 3) + 1);
		if (!code->source.fetch(code->source.context, at.address - reach, 1).size)
			limit = reach;
		sweep_before(code, at, reach + LEAD_IN, &list);
		VEC_PUSH(&list, own);
		for (size_t i = list.count; i-- && at.address - list.items[i]->address <= reach;) {
			if (list.items[i]->address >= tried_from ||
			    !(kind == START_OF_FRAME ? begins_frame(code->arch, &list, i)
						     : begins_code(code, &list, i)))
				continue;
			tried_from = list.items[i]->address;
			if (try(context, point_of(list.items[i])))
				return true;
			if (++candidates == CANDIDATES_MAX)
				return false;
		}
	}
	return false;
}

bool sweep_far_jumps(struct code *code, struct bytes text, uint64_t address, uint64_t target,
		     bool (*try)(void *context, struct code_point jump), void *context)
{
	for (size_t end = 6; end <= text.size; end++) {
		if (address + end + (int32_t)load_le(text.data + end - 4, 4) != target)
			continue;
		struct code_point at = {address + end - (text.data[end - 5] == 0xe9 ? 5 : 6),
					ISA_X86_64, 0};
		const struct instruction *jump = code_instruction(code, at);
		if (jump && jump->control == CONTROL_JUMP && jump->target == target &&
		    try(context, at))
			return true;
	}
	return false;
}

bool is_instruction_start(struct code *code, struct code_point at)
{
	for (uint64_t reach = LEAD_IN / 2; at.isa == ISA_X86_64 && reach <= LEAD_IN; reach *= 2) {
		struct code_point point = {at.address - MIN(reach, at.address), at.isa, 0};
		while (point.address < at.address) {
			const struct instruction *instruction = code_instruction(code, point);
			point.address += instruction ? instruction->size : 1;
		}
		if (point.address == at.address)
			return true;
	}
	return at.isa != ISA_X86_64;
}
