/* Keeping the target's traps in line with what is wanted of it. */
#include "frames/control/engine.h"

enum {
	HOT_PASSES = 16,
};

bool traps_include(const trap_list *traps, uint64_t address)
{
	for (size_t i = 0; i < traps->count; i++)
		if (traps->items[i].address == address && traps->items[i].kind <= TRAP_HARDWARE)
			return true;
	return false;
}

void traps_append(trap_list *traps, const trap_list *more)
{
	for (size_t i = 0; i < more->count; i++)
		VEC_PUSH(traps, more->items[i]);
}

/* A site that is passed again and again borrows a debug register, which saves a step each time. */
static bool is_hot(const struct controller *control, const struct site *site)
{
	return site->passes >= HOT_PASSES && site->isa == ISA_X86_64 && !control->hardware_is_full;
}

/* On ARM Linux, gdbserver kills its program over a debug register at half of a word. */
static bool stub_mishandles(const struct target *target, const struct site *site)
{
	return target->kind == TARGET_REMOTE && !target->bare_metal && site->isa == ISA_THUMB &&
	       site->address % 4;
}

static enum trap_kind kind_for(const struct controller *control,
			       const struct breakpoint *breakpoint, const struct site *site)
{
	bool hardware = breakpoint->kind == BREAK_HARDWARE || is_hot(control, site);
	return hardware && !stub_mishandles(control->target, site) ? TRAP_HARDWARE : TRAP_SOFTWARE;
}

static void add_breakpoint(struct controller *control, struct breakpoint *breakpoint,
			   trap_list *traps)
{
	if (breakpoint->watch)
		watch_add_traps(control, breakpoint, traps);
	if (!breakpoint->enabled)
		return;
	VEC_EACH(site, &breakpoint->sites) {
		if (!site->enabled || site->unfit)
			continue;
		if (!site->trap_size)
			site->trap_size =
				trap_at(control, (struct code_point){site->address, site->isa, 0})
					.size;
		VEC_PUSH(traps, (struct trap){kind_for(control, breakpoint, site), site->address,
					      site->trap_size});
	}
}

/* With one of each kind on an instruction, a thread would report it twice. */
static void prefer_hardware(trap_list *traps)
{
	VEC_EACH(hardware, traps) {
		if (hardware->kind != TRAP_HARDWARE)
			continue;
		VEC_EACH(other, traps)
			if (other->kind == TRAP_SOFTWARE && other->address == hardware->address)
				*other = *hardware;
	}
}

static void add_wanted(struct controller *control, trap_list *traps)
{
	VEC_EACH(breakpoint, &control->breakpoints)
		add_breakpoint(control, *breakpoint, traps);
	VEC_EACH(resolution, &control->resolutions)
		VEC_PUSH(traps, trap_at(control, resolution->back.point));
	if (needs_library_events(control))
		traps_append(traps, landmark_traps(control, LANDMARK_LIBRARY_EVENT));
	traps_append(traps, &control->plan.traps);
	escape_add_traps(control, traps);
	if (control->plan.detoured)
		VEC_PUSH(traps,
			 trap_at(control, (struct code_point){control->plan.stepping.address,
							      control->plan.stepping.isa, 0}));
	prefer_hardware(traps);
}

bool trap_blocks(struct controller *control, struct thread *thread, uint64_t pc)
{
	AUTO_VEC trap_list traps = {};
	add_wanted(control, &traps);
	VEC_EACH(trap, &traps)
		if (trap->address == pc && trap->kind <= TRAP_HARDWARE)
			return trap->kind == TRAP_SOFTWARE ||
			       !thread_passes_hardware(control, thread);
	return false;
}

/* A thread that was let go from a debug register, but has not run yet, will hit its successor. */
static void note_passing_threads(struct controller *control, uint64_t address)
{
	VEC_EACH(each, &control->target->threads) {
		struct thread *thread = *each;
		struct code_point point;
		if (!standing_of(control, thread) &&
		    succeeded(thread_point(control, thread, &point, nullptr)) &&
		    point.address == address && thread_passes_hardware(control, thread))
			add_detour(control, (struct detour){thread->number, thread->regs, true});
	}
}

bool traps_cool(struct controller *control)
{
	bool were_hot = false;
	VEC_EACH(breakpoint, &control->breakpoints) {
		VEC_EACH(site, &(*breakpoint)->sites) {
			if (is_hot(control, site) && (*breakpoint)->kind != BREAK_HARDWARE) {
				note_passing_threads(control, site->address);
				were_hot = true;
			}
			site->passes = 0;
		}
	}
	return were_hot;
}

static int compare_traps(const void *left, const void *right)
{
	const struct trap *a = left, *b = right;
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->size, b->size);
}

static bool holds(const trap_list *sorted, const struct trap *trap)
{
	return sorted->count &&
	       bsearch(trap, sorted->items, sorted->count, sizeof(*trap), compare_traps);
}

/*
 * gdbserver cannot take a trap out of code that was unmapped, and would take the next one at that
 * address to be in already. Reading the address makes it see that it is not.
 */
static void clear_stranded(struct controller *control, const trap_list *wanted)
{
	for (size_t i = control->stranded.count; i-- > 0;) {
		struct trap *trap = &control->stranded.items[i];
		uint8_t byte;
		if (holds(wanted, trap) && target_read(control->target, trap->address, &byte, 1))
			VEC_DROP(&control->stranded, trap);
	}
}

struct error *traps_install(struct controller *control, trap_list *traps, struct trap *failed)
{
	VEC_SORT(traps, compare_traps);
	clear_stranded(control, traps);
	AUTO_VEC VEC(struct trap_change) changes = {};
	trap_list *inserted = &control->inserted;
	size_t kept = 0;
	VEC_EACH(trap, inserted) {
		if (holds(traps, trap))
			inserted->items[kept++] = *trap;
		else
			VEC_PUSH(&changes, (struct trap_change){.trap = *trap});
	}
	inserted->count = kept;
	VEC_EACH(trap, traps)
		if (!holds(inserted, trap) && (trap == traps->items || !trap_equal(trap - 1, trap)))
			VEC_PUSH(&changes, (struct trap_change){.trap = *trap, .insert = true});
	if (!changes.count)
		return nullptr;

	control->target->live->change_traps(control->target, changes.items, changes.count);
	struct error *first = nullptr;
	VEC_EACH(change, &changes) {
		/* A removal fails where the code has been unmapped, and then there is none to undo.
		 */
		if (change->insert && !change->error)
			VEC_PUSH(inserted, change->trap);
		if (change->insert && change->error && !first) {
			first = change->error;
			*failed = change->trap;
		} else {
			error_destroy(change->error);
		}
	}
	VEC_SORT(inserted, compare_traps);
	return first;
}

void traps_lift(struct controller *control)
{
	struct target *target = control->target;
	if (control->running || !target->attached || !target->live->make_safe)
		return;
	trap_list none = {};
	struct trap failed;
	error_destroy(traps_install(control, &none, &failed));
	target->live->make_safe(target);
}

static bool is_lifted(const struct controller *control, const struct trap *trap)
{
	if (trap->kind > TRAP_HARDWARE)
		return control->step.lifts_watches;
	return (control->vfork_thread && trap->kind == TRAP_SOFTWARE) ||
	       (trap->address >= control->step.lifted.start &&
		trap->address < control->step.lifted.end);
}

static struct error *name_owner(struct controller *control, const struct trap *failed,
				struct error *error)
{
	VEC_EACH(each, &control->breakpoints) {
		AUTO_VEC trap_list traps = {};
		add_breakpoint(control, *each, &traps);
		VEC_EACH(trap, &traps)
			if (trap_equal(trap, failed))
				return error_wrap(error, "Cannot insert %s %d",
						  trap->kind == TRAP_SOFTWARE ? "breakpoint"
						  : trap->kind == TRAP_HARDWARE
							  ? "hardware breakpoint"
							  : "hardware watchpoint",
						  (*each)->number);
	}
	return error_wrap(error, "Cannot insert a breakpoint for stepping");
}

struct error *traps_sync(struct controller *control, struct trap *failed)
{
	AUTO_VEC trap_list traps = {};
	add_wanted(control, &traps);
	size_t kept = 0;
	VEC_EACH(trap, &traps)
		if (!is_lifted(control, trap))
			traps.items[kept++] = *trap;
	traps.count = kept;
	traps_append(&traps, &control->step.traps);
	struct error *error = traps_install(control, &traps, failed);
	if (error && failed->kind != TRAP_SOFTWARE && traps_cool(control)) {
		error_destroy(error);
		control->hardware_is_full = true;
		return traps_sync(control, failed);
	}
	return error ? name_owner(control, failed, error) : nullptr;
}
