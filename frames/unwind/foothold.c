#include "frames/unwind/cortex_m.h"
#include "frames/unwind/outermost.h"
#include "frames/unwind/tables.h"
#include "frames/unwind/unwinder.h"

enum {
	X86_CARRY = 1 << 0,
	X86_ZERO = 1 << 6,
	X86_SIGN = 1 << 7,
	X86_OVERFLOW = 1 << 11,
};

uint16_t foothold_flags(const struct unwinder *unwinder, const struct foothold *here)
{
	const struct arch *arch = unwinder->space->arch;
	if (!here->frame.interrupted || !regs_has(&here->regs, arch->status))
		return 0;
	uint64_t status = here->regs.value[arch->status];
	if (arch->id != ARCH_X86_64)
		return flags_in_status(status);
	/* After a subtraction, x86's carry is the inverse of ARM's. */
	return 1U << (!!(status & X86_SIGN) << 3 | !!(status & X86_ZERO) << 2 |
		      !(status & X86_CARRY) << 1 | !!(status & X86_OVERFLOW));
}

bool foothold_register(struct space *space, const struct foothold *here, int reg, uint64_t *value)
{
	uint8_t bytes[sizeof(*value)];
	if (!arch_is_vector_length(space->arch, reg)) {
		if (reg >= space->arch->general_count || !regs_has(&here->regs, reg))
			return false;
		*value = here->regs.value[reg];
	} else if (here->granules != GRANULES_AS_THREAD) {
		*value = here->granules;
		return here->granules != GRANULES_LOST;
	} else if (here->thread && target_read_register(space->target, here->thread, reg, bytes)) {
		*value = load_le(bytes, sizeof(bytes));
	} else {
		return false;
	}
	return true;
}

static struct code_point point_at_pc(const struct foothold *here)
{
	const struct frame *frame = &here->frame;
	bool has_state =
		frame->isa == ISA_THUMB && frame->interrupted && regs_has(&here->regs, ARM_CPSR);
	return (struct code_point){frame->pc, frame->isa,
				   has_state ? thumb_it_state(here->regs.value[ARM_CPSR]) : 0};
}

struct code_point foothold_point(const struct foothold *here)
{
	return here->spot->call ? point_of(here->spot->call) : point_at_pc(here);
}

static void survey(struct unwinder *unwinder, const struct foothold *here, struct spot *spot)
{
	const struct frame *frame = &here->frame;
	struct space *space = unwinder->space;
	uint64_t inside = frame->pc - !frame->interrupted;
	struct row row;
	if (cortex_m_is_return(space->target, here->pointer)) {
		spot->is_trampoline = true;
		return;
	}
	spot->is_code = space_is_code(space, inside) || space_is_code(space, frame->pc);
	unwinder->read_volatile_code |= !spot->is_code && frame->interrupted;
	spot->is_readable = unwinder->code.source.fetch(unwinder, inside, 1).size;
	/* Some stubs list no mapping for the page that holds the trampolines. */
	spot->is_trampoline = !space->target->bare_metal &&
			      signal_row(space, frame->pc, frame->isa, &here->regs, &row);
	spot->module = space_module_at(space, spot->is_trampoline ? frame->pc : inside);
	if (!spot->is_readable || frame->interrupted || spot->is_trampoline)
		return;
	spot->call = code_call_before(&unwinder->code, point_at_pc(here));
	spot->ends_coroutine =
		!spot->call && ends_coroutine(unwinder, spot->module, point_at_pc(here));
	if (spot->ends_coroutine)
		spot->starts_thread = ANSWER_YES;
}

/* Unless the target says otherwise, the signature is in the bits above a 48-bit address. */
uint64_t without_signature(const struct space *space, uint64_t pointer)
{
	if (space->arch->id != ARCH_AARCH64)
		return pointer;
	uint64_t mask = space->target && space->target->code_mask
				? space->target->code_mask | UINT64_MAX << 55
				: UINT64_MAX << 48;
	return pointer >> 55 & 1 ? pointer | mask : pointer & ~mask;
}

void foothold_settle(struct unwinder *unwinder, struct foothold *here)
{
	const struct arch *arch = unwinder->space->arch;
	struct frame *frame = &here->frame;
	uint64_t *pc = &here->regs.value[arch->pc];
	here->pointer = *pc;
	*pc = arch_code_address(arch,
				frame->interrupted ? *pc : without_signature(unwinder->space, *pc));
	frame->pc = *pc;
	frame->sp = here->regs.value[arch->sp];

	/* The flags can decide the rule, between two conditional instructions. */
	int kind = frame->interrupted ? 1 + __builtin_ffs(foothold_flags(unwinder, here)) : 0;
	uint64_t key = point_key(point_at_pc(here));
	here->spot = map_find(&unwinder->spots[kind], key);
	if (!here->spot) {
		here->spot = map_add(&unwinder->spots[kind], key, sizeof(struct spot));
		survey(unwinder, here, here->spot);
	}
	frame->trampoline = here->spot->is_trampoline;
}

const struct instruction *frame_call(struct unwinder *unwinder, const struct frame *frame)
{
	if (!frame || frame->interrupted || frame->trampoline)
		return nullptr;
	return code_call_before(&unwinder->code, (struct code_point){frame->pc, frame->isa, 0});
}
