/* Breakpoints and watchpoints: the stub's own, or instructions that we write. */
#include "target/rsp/stub.h"

#define TRAP_REQUEST "%c%d,%" PRIx64 ",%x"
#define TRAP_FIELDS(trap, insert) (insert) ? 'Z' : 'z', (trap)->kind, (trap)->address, (trap)->size

static struct trap *find_trap(struct stub *stub, const struct trap *wanted)
{
	/* A flash breakpoint is asked for as a software one, and made in hardware. */
	struct trap *found = nullptr;
	VEC_EACH(trap, &stub->traps) {
		if (trap->address != wanted->address || trap->size != wanted->size)
			continue;
		if (trap->kind == wanted->kind)
			return trap;
		if (trap->kind == TRAP_HARDWARE && wanted->kind == TRAP_SOFTWARE)
			found = trap;
	}
	return found;
}

bool stub_has_trap(struct stub *stub, uint64_t address)
{
	VEC_EACH(trap, &stub->traps)
		if (trap->address == address && trap->kind <= TRAP_HARDWARE)
			return true;
	return patches_at(&stub->patches, address) != nullptr;
}

bool stub_follows_int3(struct stub *stub, uint64_t address)
{
	uint8_t byte = 0;
	return stub->target.arch == &arch_x86_64 &&
	       stub_read(&stub->target, address - 1, &byte, 1) && byte == 0xcc;
}

void stub_withdraw_traps(struct stub *stub, trap_list *traps)
{
	VEC_EACH(trap, traps)
		link_defer(&stub->link, TRAP_REQUEST, TRAP_FIELDS(trap, false));
	patches_apply(&stub->patches, false, stub_raw_memory(stub));
}

void stub_uncover(struct stub *stub, struct span span, bool again)
{
	VEC_EACH(trap, &stub->traps)
		if (stub->target.bare_metal && trap->kind == TRAP_SOFTWARE &&
		    trap->address < span.end && span.start < trap->address + PATCH_BYTES_MAX)
			link_defer(&stub->link, TRAP_REQUEST, TRAP_FIELDS(trap, again));
}

/* Keeps the list short, by asking now and then whether any child could have those traps. */
static void prune_former_traps(struct stub *stub)
{
	const size_t interval = 64;
	trap_list *former = &stub->former_traps;
	if (!former->count || former->count % interval)
		return;
	if (!stub_holds_events(stub)) {
		VEC_REMOVE(former, former->items);
		return;
	}
	AUTO_VEC process_list processes = {};
	if (succeeded(stub_list_processes(stub, &processes)) && processes.count == 1) {
		stub->childless_epoch = stub->epoch;
		former->count = 0;
	}
}

/* Only with other threads can a fork wait behind the stop in hand. */
static void remember_trap(struct stub *stub, const struct trap *trap)
{
	trap_list *former = &stub->former_traps;
	if (!stub->can.multiprocess || stub->target.threads.count < 2 ||
	    stub->childless_epoch == stub->epoch)
		return;
	VEC_EACH(other, former)
		if (trap_equal(other, trap))
			return;
	prune_former_traps(stub);
	VEC_PUSH(former, *trap);
}

/* Nothing can tell that a trap is still in before the next request, so it goes out with that. */
static struct error *remove_trap(struct stub *stub, const struct trap *trap)
{
	if (trap->kind == TRAP_SOFTWARE && patches_at(&stub->patches, trap->address))
		return patches_remove(&stub->patches, trap, stub_raw_memory(stub));
	struct trap *held = find_trap(stub, trap);
	if (!held)
		return nullptr;
	link_defer(&stub->link, TRAP_REQUEST, TRAP_FIELDS(held, false));
	remember_trap(stub, held);
	*held = stub->traps.items[--stub->traps.count];
	return nullptr;
}

static struct trap suited_to_memory(struct stub *stub, struct trap trap)
{
	if (trap.kind == TRAP_SOFTWARE &&
	    stub_region_in(stub, (struct span){trap.address, trap.address + 1}, true))
		trap.kind = TRAP_HARDWARE;
	return trap;
}

static struct error *settle_insertion(struct stub *stub, const struct trap *trap,
				      const struct text *reply)
{
	if (!strcmp(text_string(reply), "OK")) {
		VEC_PUSH(&stub->traps, *trap);
		return nullptr;
	}
	if (reply->length && trap->kind == TRAP_SOFTWARE)
		return error_memory(trap->address);
	const char *what = trap->kind <= TRAP_HARDWARE ? "breakpoint" : "watchpoint";
	if (reply->length)
		return error_failed("The target has no hardware %s left for 0x%" PRIx64 ".", what,
				    trap->address);
	stub->can.unknown_traps |= 1U << trap->kind;
	if (trap->kind == TRAP_SOFTWARE)
		return patches_insert(&stub->patches, &stub->target, trap, stub_raw_memory(stub));
	return error_create(ERROR_UNSUPPORTED, "This stub has no hardware %ss of that kind.", what);
}

static bool needs_request(const struct stub *stub, const struct trap *trap)
{
	return !(stub->can.unknown_traps & 1U << trap->kind);
}

static void insert_traps(struct stub *stub, struct trap_change *changes, size_t count)
{
	AUTO_BATCH struct batch batch = {};
	AUTO_FREE bool *sent = alloc_zeroed(count, sizeof(bool));
	for (size_t i = 0; i < count; i++) {
		struct trap trap = suited_to_memory(stub, changes[i].trap);
		sent[i] = needs_request(stub, &trap);
		if (sent[i])
			batch_add(&batch, TRAP_REQUEST, TRAP_FIELDS(&trap, true));
	}
	struct error *error = batch.list.count ? link_run(&stub->link, &batch) : nullptr;
	const struct text none = {};
	for (size_t i = 0, next = 0; i < count; i++) {
		struct trap trap = suited_to_memory(stub, changes[i].trap);
		if (error) { /* it may have gone in */
			changes[i].error = error_create(error->kind, "%s", error->message);
			link_defer(&stub->link, TRAP_REQUEST, TRAP_FIELDS(&trap, false));
		} else {
			changes[i].error = settle_insertion(
				stub, &trap, sent[i] ? &batch.list.items[next++].reply : &none);
		}
	}
	error_destroy(error);
}

/*
 * lldb-server would report the program's own int3 just as it does a breakpoint that follows it.
 * One more on top of that byte changes nothing in memory, and tells the two apart.
 */
static void change_companion(struct stub *stub, const struct trap_change *change)
{
	if (!stub->can.is_lldb || change->error || change->trap.kind != TRAP_SOFTWARE ||
	    !stub_follows_int3(stub, change->trap.address))
		return;
	struct trap_change companion = *change;
	companion.trap.address--;
	if (companion.insert)
		insert_traps(stub, &companion, 1);
	else
		companion.error = remove_trap(stub, &companion.trap);
	error_destroy(companion.error);
}

bool stub_traps_are_parents(const struct stub *stub)
{
	return stub->can.is_lldb && stub->held_parent.pid;
}

void stub_change_traps(struct target *target, struct trap_change *changes, size_t count)
{
	struct stub *stub = stub_of(target);
	if (stub_traps_are_parents(stub))
		stub_defer_selection(stub, stub->held_parent);
	for (size_t i = 0, end; i < count; i = end) {
		end = i + 1;
		changes[i].error =
			changes[i].insert ? nullptr : remove_trap(stub, &changes[i].trap);
		if (!changes[i].insert)
			continue;
		while (end < count && changes[end].insert)
			changes[end++].error = nullptr;
		insert_traps(stub, changes + i, end - i);
	}
	for (size_t i = 0; i < count; i++)
		change_companion(stub, &changes[i]);
	if (stub_traps_are_parents(stub)) {
		stub_share_traps(stub);
		stub_defer_selection(stub, (struct thread_id){target->pid, target->pid});
	}
}
