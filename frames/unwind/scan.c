#include "frames/unwind/scan.h"

#include "frames/unwind/lead.h"

enum {
	SCAN_BYTES_MAX = 1 << 20,
	FIRMWARE_SCAN_BYTES_MAX = 2048, /* devices may lie beyond its stack */
	CANDIDATES_MAX = 256,
	/* A candidate is believed once this many callers follow from it without contradiction. */
	WITNESSES = 8,
	/* How far above the saved link register its frame may end. */
	ARM_SLACK = 16,
	AARCH64_SLACK = 1024,
};

enum support {
	SUPPORT_REFUTED,
	SUPPORT_NONE, /* nothing is known of the code there */
	SUPPORT_SOME,
};

/* A stale return address is followed by a frame that is no longer whole. */
static enum support support_for(struct unwinder *unwinder, const struct foothold *candidate)
{
	AUTO_FREE struct step *step = NEW(struct step);
	struct foothold here = *candidate;
	for (int witnesses = 0; witnesses < WITNESSES; witnesses++) {
		choose_step(unwinder, &here, false, step);
		if (!step->found && step->end == END_OUTERMOST)
			return SUPPORT_SOME;
		if (!step->found)
			return step->end == END_CORRUPT ? SUPPORT_REFUTED
			       : witnesses              ? SUPPORT_SOME
							: SUPPORT_NONE;
		const struct foothold *caller = &step->result.caller;
		if (caller->frame.interrupted
			    ? !caller->spot->is_code
			    : call_leads_to(unwinder, caller->spot->call, &here) == LEAD_NO)
			return SUPPORT_REFUTED;
		here = *caller;
	}
	return SUPPORT_SOME;
}

struct guess {
	struct unwinder *unwinder;
	const struct arch *arch;
	const struct foothold *here;
	struct step *step;
	struct rule return_address;
	struct rule frame_pointer; /* RULE_UNKNOWN without a frame record */
};

/* Proposes that the caller's SP is `sp`. */
static bool propose(const struct guess *guess, uint64_t sp)
{
	const struct arch *arch = guess->arch;
	struct row *row = &guess->step->scratch;
	*row = (struct row){
		.cfa = rule_value(NO_REGISTER, arch->sp, (int64_t)(sp - guess->here->frame.sp))};
	row_set(row, guess->return_address);
	for (int reg = 0; reg < arch->register_count; reg++)
		if (arch_is_callee_saved(arch, reg))
			row_set(row, (struct rule){.kind = RULE_UNKNOWN, .reg = reg});
	if (guess->frame_pointer.kind != RULE_UNKNOWN)
		row_set(row, guess->frame_pointer);
	const struct foothold *caller = &guess->step->result.caller;
	return row_apply(guess->unwinder, row, guess->here, &guess->step->result) &&
	       (caller->spot->call || caller->frame.trampoline);
}

static enum support try_sp(const struct guess *guess, uint64_t sp)
{
	return propose(guess, sp) ? support_for(guess->unwinder, &guess->step->result.caller)
				  : SUPPORT_REFUTED;
}

/* Only on x86-64 does a return address mark the end of its frame. */
static bool settle_frame(const struct guess *guess, uint64_t lowest)
{
	const struct arch *arch = guess->arch;
	unsigned slack = arch->id == ARCH_ARM       ? ARM_SLACK
			 : arch->id == ARCH_AARCH64 ? AARCH64_SLACK
						    : 0;
	uint64_t saved = 0;
	/* GCC starts an AArch64 frame with its record, so the caller's SP is often its frame
	 * pointer. */
	if (arch->id == ARCH_AARCH64 && guess->return_address.kind == RULE_AT &&
	    space_read_uint(guess->unwinder->space, lowest - 16, 8, &saved) &&
	    saved - lowest < SCAN_BYTES_MAX && try_sp(guess, saved) == SUPPORT_SOME)
		return true;
	for (uint64_t sp = lowest; sp - lowest <= slack; sp += arch->id == ARCH_ARM ? 4 : 8)
		if ((arch->id != ARCH_AARCH64 || sp % 16 == 0) &&
		    try_sp(guess, sp) != SUPPORT_REFUTED)
			return true;
	return false;
}

/* Tries the return address that the guess names, whose frame ends at `lowest` or above. */
static bool try_candidate(const struct guess *guess, uint64_t lowest, bool damaged, int *candidates)
{
	if (!propose(guess, lowest))
		return false;
	++*candidates;
	enum lead lead =
		call_leads_to(guess->unwinder, guess->step->result.caller.spot->call, guess->here);
	if ((lead == LEAD_NO && !damaged) || !settle_frame(guess, lowest))
		return false;
	guess->step->result.caller.frame.after_gap = damaged || !guess->here->spot->is_readable;
	return true;
}

/* Searches the stack below `limit`. */
static bool scan_below(struct unwinder *unwinder, const struct foothold *here, bool damaged,
		       uint64_t limit, struct step *step)
{
	struct space *space = unwinder->space;
	const struct arch *arch = space->arch;
	struct guess guess = {unwinder, arch, here, step, rule_value(arch->pc, arch->link, 0), {0}};
	int candidates = 0;
	if (!damaged && regs_has(&here->regs, arch->link) &&
	    try_candidate(&guess, here->frame.sp, false, &candidates))
		return true;
	const struct mapping *stack = target_mapping_at(space->target, here->frame.sp);
	if (stack)
		limit = MIN(limit, stack->end);
	else if (space->target->bare_metal)
		limit = MIN(limit, here->frame.sp + FIRMWARE_SCAN_BYTES_MAX);
	for (uint64_t slot = here->frame.sp, word;
	     slot < limit && slot - here->frame.sp < SCAN_BYTES_MAX && candidates < CANDIDATES_MAX;
	     slot += arch->word_size) {
		if (!space_read_uint(space, slot, arch->word_size, &word))
			break;
		guess.return_address =
			rule_at(arch->pc, arch->sp, (int64_t)(slot - here->frame.sp));
		if (space_is_code(space, without_signature(space, word)) &&
		    try_candidate(&guess, slot + arch->word_size, damaged, &candidates))
			return true;
	}
	return false;
}

const char *scan_stack(struct unwinder *unwinder, const struct foothold *here, bool damaged,
		       struct step *step)
{
	if (scan_below(unwinder, here, damaged, UINT64_MAX, step))
		return nullptr;
	return "nothing further up the stack is a live return address";
}

const char *follow_frame_pointer(struct unwinder *unwinder, const struct foothold *here,
				 bool damaged, struct step *step)
{
	const struct arch *arch = unwinder->space->arch;
	int fp = arch->frame_pointer, candidates = 0;
	if (fp == NO_REGISTER)
		return "this architecture has no standard frame layout";
	if (!regs_has(&here->regs, fp) || here->regs.value[fp] - here->frame.sp > SCAN_BYTES_MAX)
		return "the frame pointer does not point into the stack";
	uint64_t slot = here->regs.value[fp] + arch->word_size;
	if (unwinder_uses(unwinder, METHOD_SCAN) && scan_below(unwinder, here, damaged, slot, step))
		return "it skips a frame that the scan finds";
	struct guess guess = {
		unwinder,          arch, here, step, rule_at(arch->pc, fp, arch->word_size),
		rule_at(fp, fp, 0)};
	return try_candidate(&guess, slot + arch->word_size, damaged, &candidates)
		       ? nullptr
		       : "it leads to no live return address";
}
