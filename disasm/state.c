#include "disasm/state.h"

enum {
	/* Added to an unknown value, less than this is a field's offset rather than a table. */
	LEAST_TABLE_ADDRESS = 0x10000,
	INLINE_TABLE_REACH = 64,
	PAGE_BYTES = 4096,
};

static const struct term unknown;

static struct term constant(uint64_t value)
{
	return (struct term){.kind = TERM_CONSTANT, .offset = (int64_t)value};
}

/* Too small to be the address of a table. */
static bool is_small_constant(const struct term *term)
{
	return term->kind == TERM_CONSTANT &&
	       (uint32_t)(term->offset + PAGE_BYTES) < 2 * PAGE_BYTES;
}

static struct term plus(struct term term, uint64_t amount)
{
	if (term.kind == TERM_UNKNOWN || term.kind == TERM_SPENT || (term.odd && amount))
		return unknown;
	term.offset = (int64_t)(term.offset + amount);
	return term;
}

struct term term_source(const struct term *term)
{
	struct term source = *term;
	source.depth--;
	source.offset = source.at[source.depth];
	source.at[source.depth] = 0;
	return source;
}

struct term term_return_address(const struct arch *arch)
{
	if (arch->link != NO_REGISTER)
		return term_initial(arch->link, 0);
	return (struct term){.kind = TERM_INITIAL, .base = arch->sp, .depth = 1};
}

static bool read_cell(const struct code *code, const struct term *cell, bool only_constant,
		      uint64_t *value)
{
	if (!code->source.read(code->source.context, cell->address, cell->size, only_constant,
			       value))
		return false;
	if (cell->is_signed)
		*value = sign_extend(*value, cell->size * 8);
	*value = (*value + cell->offset) | cell->odd;
	return true;
}

bool term_evaluate(const struct setting *setting, const struct term *term, uint64_t *value)
{
	const struct code *code = setting->code;
	uint64_t mask = arch_word_mask(code->arch);
	*value = term->offset & mask;
	if (term->kind == TERM_CELL)
		return read_cell(code, term, false, value);
	if (term->kind != TERM_INITIAL || !setting->actual ||
	    !regs_has(setting->actual, term->base))
		return term->kind == TERM_CONSTANT;
	*value = setting->actual->value[term->base];
	for (int i = 0; i < term->depth; i++)
		if (!code->source.read(code->source.context, (*value + term->at[i]) & mask,
				       code->arch->word_size, false, value))
			return false;
	*value = ((*value + term->offset) & mask) | term->odd;
	return true;
}

/* A literal is read only once something is computed from it. */
static struct term settled(const struct setting *setting, struct term term)
{
	uint64_t value;
	return term.kind == TERM_CELL && read_cell(setting->code, &term, true, &value)
		       ? constant(value)
		       : term;
}

/* The same, taking the actual value too: for a table's address or the size of a frame. */
static struct term pinned(const struct setting *setting, struct term term)
{
	uint64_t value;
	return term_evaluate(setting, &term, &value) ? constant(value) : term;
}

void state_init(struct state *state, const struct arch *arch)
{
	memset(state, 0, offsetof(struct state, slots));
	for (int reg = 0; reg < EFFECT_REGS; reg++)
		if (reg < arch->pc || reg >= REG_SAVED_FLOAT)
			state->regs[reg] = term_initial(reg, 0);
	state->flags = UINT16_MAX;
}

void state_copy(struct state *to, const struct state *from)
{
	memcpy(to, from, offsetof(struct state, slots) + from->slot_count * sizeof(struct slot));
}

static bool join_term(struct term *term, const struct term *other)
{
	if (term->kind == TERM_UNKNOWN || term_equal(term, other))
		return false;
	*term = unknown;
	return true;
}

static const struct slot *slot_at(const struct state *state, const struct term *address)
{
	for (int i = 0; i < state->slot_count; i++)
		if (state->slots[i].address.offset == address->offset &&
		    term_related(&state->slots[i].address, address))
			return &state->slots[i];
	return nullptr;
}

bool state_join(struct state *state, const struct state *other)
{
	bool changed = false;
	for (int reg = 0; reg < EFFECT_REGS; reg++)
		changed |= join_term(&state->regs[reg], &other->regs[reg]);
	for (int i = 0; i < state->slot_count; i++) {
		const struct slot *twin = slot_at(other, &state->slots[i].address);
		changed |= join_term(&state->slots[i].value, twin ? &twin->value : &unknown);
	}
	if (state->bound && state->bound != other->bound) {
		state->bound = 0;
		changed = true;
	}
	state->compared &= other->compared && state->comparison.offset == other->comparison.offset;
	changed |= join_term(&state->restored_from, &other->restored_from);
	state->sized_by_actual |= other->sized_by_actual;
	state->calls = MIN(state->calls, other->calls);
	state->guesses = MIN(state->guesses, other->guesses);
	return changed;
}

bool is_frame_register(const struct arch *arch, int reg)
{
	return reg != NO_REGISTER && (reg == arch->sp || reg == arch->frame_pointer ||
				      (arch->id == ARCH_ARM && (reg == ARM_R7 || reg == ARM_R11)));
}

bool state_gave_up(const struct state *state, const struct arch *arch, const struct term *address,
		   int margin)
{
	const struct term *sp = &state->regs[arch->sp];
	return term_related(address, sp) &&
	       (int64_t)((uint64_t)address->offset - sp->offset) < -margin;
}

static bool is_on_stack(const struct arch *arch, const struct term *address)
{
	return address->kind == TERM_DYNAMIC || (address->kind == TERM_INITIAL && !address->depth &&
						 is_frame_register(arch, address->base));
}

static struct term with_index(const struct setting *setting, const struct effect *effect,
			      struct term base, struct term index)
{
	const struct arch *arch = setting->code->arch;
	base = settled(setting, base);
	index = settled(setting, index);
	if ((effect->reg == arch->sp ||
	     (effect->kind == EFFECT_STORE && effect->reg == arch->link)) &&
	    effect->base == arch->sp && index.kind == TERM_INITIAL && !index.depth)
		index = pinned(setting, index);
	if (base.kind == TERM_ENTRY && !effect->shift && effect->kind == EFFECT_ADD)
		index = pinned(setting, index);
	if (index.kind == TERM_CONSTANT && (base.kind != TERM_UNKNOWN || effect->subtract))
		return plus(base, effect_scaled_index(effect, index.offset));
	if (index.kind == TERM_CONSTANT)
		return (struct term){.kind = TERM_INDEXED,
				     .offset = (int64_t)effect_scaled_index(effect, index.offset)};
	if (effect->subtract)
		return unknown;

	bool scaled = effect->shift || index.kind == TERM_INDEXED;
	if (effect->kind == EFFECT_LOAD
		    ? (scaled || effect->size == 1) && !is_on_stack(arch, &index) &&
			      base.base != arch->sp
		    : index.kind == TERM_ENTRY)
		base = pinned(setting, base);
	else if (effect->kind == EFFECT_LOAD && base.kind == TERM_INDEXED &&
		 pinned(setting, index).kind == TERM_CONSTANT)
		return plus(base, pinned(setting, index).offset);
	if (base.kind != TERM_CONSTANT)
		return unknown;

	if (index.kind == TERM_ENTRY && effect->kind == EFFECT_ADD &&
	    (!index.offset || !effect->shift)) {
		if (effect->index_size == index.size)
			index.is_signed = effect->index_is_signed;
		index.shift = (index.shift + effect->shift) & 63;
		return plus(index, base.offset);
	}
	if (!effect->shift && (index.kind == TERM_INDEXED || is_on_stack(arch, &index)))
		return plus(index, base.offset);
	return (struct term){.kind = TERM_INDEXED, .shift = effect->shift, .offset = base.offset};
}

static struct term address_in(const struct state *state, const struct setting *setting,
			      const struct instruction *instruction, const struct effect *effect)
{
	struct term term = effect->base == NO_REGISTER ? constant(0) : state->regs[effect->base];
	if (effect->index != NO_REGISTER)
		return plus(with_index(setting, effect, term, state->regs[effect->index]),
			    effect->offset);
	bool adds_pc = effect->kind == EFFECT_ADD && effect->offset > 0 &&
		       (uint64_t)effect->offset - instruction->address < INLINE_TABLE_REACH;
	if ((term.kind == TERM_UNKNOWN || term.kind == TERM_INITIAL) && adds_pc &&
	    instruction->isa == ISA_THUMB && instruction->size == 2 && effect->base != ARM_SP &&
	    effect->base == effect->reg)
		term = (struct term){.kind = TERM_INDEXED};
	return plus(term, effect->offset);
}

/* Two registers may point to one slot; only their actual values tell. */
static const struct slot *aliased_slot(const struct state *state, const struct setting *setting,
				       const struct term *address)
{
	uint64_t wanted, stored;
	if (!state->slot_count || address->kind != TERM_INITIAL || address->depth ||
	    !term_evaluate(setting, address, &wanted))
		return nullptr;
	for (int i = 0; i < state->slot_count; i++)
		if (term_evaluate(setting, &state->slots[i].address, &stored) && stored == wanted)
			return &state->slots[i];
	return nullptr;
}

static struct term load(const struct state *state, const struct setting *setting,
			struct term address, const struct effect *effect)
{
	const struct arch *arch = setting->code->arch;
	struct term loaded = {.size = effect->size, .is_signed = effect->is_signed};
	if (effect->size > 8 || !effect->size || address.odd)
		return unknown;
	address = settled(setting, address);
	if (address.kind == TERM_CONSTANT || address.kind == TERM_INDEXED ||
	    (address.kind == TERM_ENTRY &&
	     (address.shift || address.offset >= LEAST_TABLE_ADDRESS))) {
		loaded.kind = address.kind == TERM_CONSTANT ? TERM_CELL : TERM_ENTRY;
		loaded.address = address.offset & arch_word_mask(arch);
		loaded.stride = address.shift;
		loaded.depth = address.kind == TERM_ENTRY;
		return loaded;
	}
	if (effect->size != arch->word_size && effect->reg < REG_SAVED_FLOAT)
		return unknown;
	const struct slot *slot = is_on_stack(arch, &address) ? slot_at(state, &address) : nullptr;
	if (slot || (slot = aliased_slot(state, setting, &address)))
		return slot->value;
	if (address.kind != TERM_INITIAL || address.depth == COUNT_OF(address.at) ||
	    address.offset != (int32_t)address.offset)
		return unknown;
	address.at[address.depth++] = (int32_t)address.offset;
	address.offset = 0;
	return address;
}

static void store(struct state *state, const struct arch *arch, struct term address,
		  const struct effect *effect)
{
	if (!is_on_stack(arch, &address))
		return;
	bool whole = effect->reg != NO_REGISTER &&
		     (effect->size == arch->word_size || effect->reg >= REG_SAVED_FLOAT);
	/* A plain variable may be changed by any callee that is given its address. */
	struct term value = whole && !is_small_constant(&state->regs[effect->reg])
				    ? state->regs[effect->reg]
				    : unknown;
	struct slot *same = nullptr, *spare = nullptr;
	for (struct slot *slot = state->slots; slot < state->slots + state->slot_count; slot++) {
		int64_t distance = (int64_t)((uint64_t)slot->address.offset - address.offset);
		if (distance > -arch->word_size && distance < effect->size &&
		    term_related(&slot->address, &address)) {
			slot->value = unknown;
			same = distance ? same : slot;
		}
		if (slot->value.kind != TERM_CONSTANT && slot->value.kind != TERM_CELL &&
		    (slot->value.kind != TERM_INITIAL || slot->value.depth) &&
		    !term_equal(&slot->value, &state->regs[arch->sp]))
			spare = slot;
	}
	/* An unknown value matters only where a later load would be taken for a restore. */
	bool saves =
		whole && (effect->reg == arch->link || arch_is_callee_saved(arch, effect->reg));
	if (!same && (saves || (value.kind != TERM_UNKNOWN && value.kind != TERM_ENTRY &&
				value.kind != TERM_INDEXED)))
		same = state->slot_count < SLOTS_MAX ? &state->slots[state->slot_count++] : spare;
	if (same)
		*same = (struct slot){address, value};
}

static struct term bitwise(struct state *state, const struct setting *setting,
			   const struct effect *effect)
{
	struct term base = settled(setting, state->regs[effect->base]);
	if (base.kind == TERM_CONSTANT)
		return constant(
			effect_bitwise(effect, base.offset & arch_word_mask(setting->code->arch)));
	if (effect->kind == EFFECT_OR && effect->offset == 1 && base.kind != TERM_UNKNOWN &&
	    base.kind != TERM_SPENT) {
		base.odd = true;
		return base;
	}
	if (effect->kind == EFFECT_AND && !state->bound && effect->offset > 0 &&
	    effect->offset < UINT16_MAX) {
		state->bound = effect->offset + 1;
		state->bound_is_exact = false;
	}
	return unknown;
}

static struct term cut_to_size(const struct arch *arch, struct term term, bool narrow)
{
	if (arch->word_size == 4)
		term.offset = term.kind == TERM_CONSTANT ? (int64_t)(uint32_t)term.offset
							 : (int32_t)term.offset;
	else if (narrow && term.kind == TERM_CONSTANT)
		term.offset = (uint32_t)term.offset;
	else if (narrow && (term.kind == TERM_INITIAL || term.kind == TERM_DYNAMIC))
		return unknown;
	return term;
}

static void apply_effect(struct state *state, const struct setting *setting,
			 const struct instruction *instruction, const struct effect *effect)
{
	const struct arch *arch = setting->code->arch;
	struct term result;
	if (effect->kind == EFFECT_COMPARE) {
		state->comparison = *effect;
		struct term other = effect->index == NO_REGISTER
					    ? unknown
					    : settled(setting, state->regs[effect->index]);
		if (other.kind == TERM_CONSTANT && !effect->shift) {
			state->comparison.index = NO_REGISTER;
			state->comparison.offset = other.offset;
		}
		state->compared = instruction->condition == COND_ALWAYS;
	} else if (effect->kind == EFFECT_STORE) {
		if (effect->base != NO_REGISTER && is_on_stack(arch, &state->regs[effect->base]))
			store(state, arch, address_in(state, setting, instruction, effect), effect);
	} else if (effect->reg != NO_REGISTER) {
		bool is_owed = arch->link == NO_REGISTER ? arch_is_callee_saved(arch, effect->reg)
							 : effect->reg == arch->link;
		if (is_owed && effect->kind == EFFECT_LOAD && effect->base == arch->sp &&
		    effect->offset >= 0)
			state->restored_from = address_in(state, setting, instruction, effect);
		else if (is_owed)
			state->restored_from = unknown;
		if (effect->reg == arch->sp && effect->index != NO_REGISTER &&
		    state->regs[effect->index].kind == TERM_INITIAL)
			state->sized_by_actual = true;
		if (effect->kind == EFFECT_LOAD)
			result = load(state, setting,
				      address_in(state, setting, instruction, effect), effect);
		else if (effect->kind == EFFECT_ADD)
			result = address_in(state, setting, instruction, effect);
		else
			result = bitwise(state, setting, effect);
		state->regs[effect->reg] = cut_to_size(arch, result, effect->narrow);
	}
}

static void forget_registers(struct state *state, uint64_t registers)
{
	for (; registers; registers &= registers - 1)
		state->regs[__builtin_ctzll(registers)] = unknown;
}

static void forget_flags(struct state *state)
{
	state->flags = UINT16_MAX;
	state->compared = false;
}

/* Gives a computed stack pointer a name, which whatever bore that name before must give up. */
static void name_stack_pointer(struct state *state, const struct arch *arch, uint64_t address)
{
	struct term name = {.kind = TERM_DYNAMIC, .address = address};
	for (int reg = 0; reg < REGS_MAX; reg++)
		if (term_related(&state->regs[reg], &name))
			state->regs[reg] = unknown;
	for (int i = 0; i < state->slot_count; i++)
		if (term_related(&state->slots[i].address, &name) ||
		    term_related(&state->slots[i].value, &name))
			state->slots[i].value = unknown;
	state->regs[arch->sp] = name;
}

/* A signal handler may overwrite whatever SP has risen above. */
static void give_up_slots(struct state *state, const struct term *old_sp, const struct term *sp)
{
	for (struct slot *slot = state->slots; slot < state->slots + state->slot_count; slot++)
		if (term_related(&slot->address, sp) && slot->address.offset < sp->offset &&
		    (!term_related(old_sp, sp) || slot->address.offset >= old_sp->offset))
			slot->value = unknown;
}

void state_apply(struct state *state, const struct setting *setting,
		 const struct instruction *instruction)
{
	const struct arch *arch = setting->code->arch;
	const struct term old_sp = state->regs[arch->sp];
	if (instruction->sets_flags)
		forget_flags(state);
	for (int i = 0; i < instruction->effect_count; i++)
		apply_effect(state, setting, instruction, &instruction->effects[i]);
	forget_registers(state, instruction->clobbers);
	state->regs[REG_TEMPORARY] = unknown;
	if (state->regs[arch->sp].kind != TERM_INITIAL &&
	    state->regs[arch->sp].kind != TERM_DYNAMIC)
		name_stack_pointer(state, arch, instruction->address);
	else if (!term_equal(&old_sp, &state->regs[arch->sp]))
		give_up_slots(state, &old_sp, &state->regs[arch->sp]);
}

void state_blur(struct state *state, const struct instruction *instruction)
{
	if (instruction->sets_flags)
		forget_flags(state);
	for (int i = 0; i < instruction->effect_count; i++)
		if (instruction->effects[i].kind != EFFECT_STORE &&
		    instruction->effects[i].reg != NO_REGISTER)
			state->regs[instruction->effects[i].reg] = unknown;
	forget_registers(state, instruction->clobbers);
}

void state_call(struct state *state, const struct arch *arch)
{
	forget_registers(state,
			 (REG_BIT(arch->pc + 1) - 1) & ~arch->callee_saved & ~REG_BIT(arch->sp));
	if (arch->link != NO_REGISTER)
		state->regs[arch->link].kind = TERM_SPENT;
	forget_flags(state);
	state->bound = 0;
	state->restored_from = unknown;
	const struct term *sp = &state->regs[arch->sp];
	int kept = 0;
	for (int i = 0; i < state->slot_count; i++)
		if (!term_related(&state->slots[i].address, sp) ||
		    state->slots[i].address.offset >= sp->offset)
			state->slots[kept++] = state->slots[i];
	state->slot_count = kept;
}

void state_assume(struct state *state, const struct arch *arch, enum condition condition)
{
	const struct effect *comparison = &state->comparison;
	state->bound = 0;
	if (!state->compared)
		return;
	if (comparison->index == NO_REGISTER) {
		if ((condition == COND_LS || condition == COND_LO) &&
		    (uint64_t)comparison->offset < UINT16_MAX) {
			state->bound = comparison->offset + (condition == COND_LS);
			state->bound_is_exact = true;
			/* What is checked can vary, even if it is constant on this path. */
			if (comparison->base != NO_REGISTER &&
			    is_small_constant(&state->regs[comparison->base]))
				state->regs[comparison->base] = unknown;
		}
	} else if (condition == COND_EQ &&
		   (comparison->base == arch->sp || comparison->index == arch->sp)) {
		/* A stack probe loops until SP reaches the limit in another register. */
		const struct term *limit =
			&state->regs[comparison->base == arch->sp ? comparison->index
								  : comparison->base];
		if (limit->kind == TERM_INITIAL)
			state->regs[arch->sp] = *limit;
	}
}

void state_return(struct state *state, const struct setting *setting)
{
	const struct arch *arch = setting->code->arch;
	struct term *sp = &state->regs[arch->sp];
	if (arch->link != NO_REGISTER) {
		state->regs[arch->pc] = state->regs[arch->link];
		return;
	}
	state->regs[arch->pc] = load(state, setting, *sp,
				     &(struct effect){.reg = arch->pc, .size = arch->word_size});
	*sp = plus(*sp, arch->word_size);
}
