#include "target/ptrace/debug_registers.h"

#include "target/ptrace/process.h"

#include <elf.h>
#include <sys/uio.h>
#include <sys/user.h>

#if defined(__x86_64__)

enum {
	SHARED_BANK = true,
	DR_STATUS = 6,
	DR_CONTROL = 7,
};

static uintptr_t register_offset(unsigned number)
{
	return offsetof(struct user, u_debugreg) + number * sizeof(long);
}

static bool poke(pid_t tid, unsigned number, uint64_t value)
{
	return trace(PTRACE_POKEUSER, tid, register_offset(number), value) == 0;
}

static void probe(struct debug_registers *debug, [[maybe_unused]] pid_t tid)
{
	debug->watch.count = 4;
	debug->widest = 8;
}

/* The hardware cannot watch for reads alone. */
static uint64_t control_bits(const struct debug_slot *slot)
{
	if (slot->owner.kind == TRAP_HARDWARE)
		return 0;
	uint64_t length = slot->size == 8 ? 2 : slot->size - 1;
	return length << 2 | (slot->owner.kind == TRAP_WRITE ? 1 : 3);
}

bool debug_load(const struct debug_registers *debug, pid_t tid)
{
	/* The kernel checks each address against the length that its register has at the time. */
	uint64_t control = 0;
	bool loaded = poke(tid, DR_CONTROL, 0);
	for (unsigned i = 0; loaded && i < debug->watch.count; i++) {
		const struct debug_slot *slot = &debug->watch.slots[i];
		if (!slot->used)
			continue;
		loaded = poke(tid, i, slot->address);
		control |= UINT64_C(1) << (2 * i) | control_bits(slot) << (16 + 4 * i);
	}
	return loaded && (!control || poke(tid, DR_CONTROL, control));
}

const struct debug_slot *debug_triggered(const struct debug_registers *debug, pid_t tid,
					 const siginfo_t *info)
{
	if (!debug->used || (info->si_code != TRAP_HWBKPT && info->si_code != TRAP_TRACE))
		return nullptr;
	long status = trace(PTRACE_PEEKUSER, tid, register_offset(DR_STATUS), 0);
	const struct debug_slot *found = nullptr;
	for (unsigned i = 0; i < debug->watch.count; i++) {
		const struct debug_slot *slot = &debug->watch.slots[i];
		if (slot->used && (status >> i & 1) &&
		    (!found || slot->owner.kind != TRAP_HARDWARE))
			found = slot;
	}
	return found;
}

#elif defined(__arm__) || defined(__aarch64__)

enum {
	SHARED_BANK = false,
	CONTROL_ENABLED = 1,
};

/* The kernel moves the byte mask to where the address points. */
static uint32_t control_bits(enum trap_kind kind, unsigned size)
{
	static const uint32_t access[] = {[TRAP_READ] = 1, [TRAP_WRITE] = 2, [TRAP_ACCESS] = 3};
	const uint32_t user_mode = 2;
	return ((1U << size) - 1) << 5 | access[kind] << 3 | user_mode << 1;
}

#if defined(__aarch64__)

struct bank_regset {
	uint32_t info, unused;
	struct {
		uint64_t address;
		uint32_t control, unused;
	} slots[DEBUG_SLOTS_MAX];
};

static unsigned bank_size(pid_t tid, unsigned note)
{
	struct bank_regset regset = {};
	struct iovec vector = {&regset, sizeof(regset)};
	trace(PTRACE_GETREGSET, tid, note, (uintptr_t)&vector);
	return MIN(regset.info & 0xff, DEBUG_SLOTS_MAX);
}

static void probe(struct debug_registers *debug, pid_t tid)
{
	debug->watch.count = bank_size(tid, NT_ARM_HW_WATCH);
	debug->code.count = bank_size(tid, NT_ARM_HW_BREAK);
	debug->widest = 8;
}

static bool load_bank(const struct debug_bank *bank, bool watch, pid_t tid)
{
	struct bank_regset regset = {};
	for (unsigned i = 0; i < bank->count; i++) {
		const struct debug_slot *slot = &bank->slots[i];
		if (!slot->used)
			continue;
		regset.slots[i].address = slot->address;
		regset.slots[i].control =
			control_bits(slot->owner.kind, slot->size) | CONTROL_ENABLED;
	}
	struct iovec vector = {&regset, offsetof(struct bank_regset, slots) +
						bank->count * sizeof(regset.slots[0])};
	return !bank->count ||
	       trace(PTRACE_SETREGSET, tid, watch ? NT_ARM_HW_WATCH : NT_ARM_HW_BREAK,
		     (uintptr_t)&vector) == 0;
}

#else

static void probe(struct debug_registers *debug, pid_t tid)
{
	uint32_t info = 0;
	trace(PTRACE_GETHBPREGS, tid, 0, (uintptr_t)&info);
	debug->code.count = MIN(info & 0xff, DEBUG_SLOTS_MAX);
	debug->watch.count = MIN(info >> 8 & 0xff, DEBUG_SLOTS_MAX);
	debug->widest = MAX(info >> 16 & 0xff, 4);
}

static bool poke(pid_t tid, bool watch, int number, uint32_t value)
{
	return trace(PTRACE_SETHBPREGS, tid, watch ? -number : number, (uintptr_t)&value) == 0;
}

static bool load_bank(const struct debug_bank *bank, bool watch, pid_t tid)
{
	/* Even a disabled register must be valid, so give it a length that suits any address. */
	uint32_t disabled = watch ? control_bits(TRAP_WRITE, 1) : control_bits(TRAP_HARDWARE, 2);
	for (int i = 0; i < (int)bank->count; i++) {
		const struct debug_slot *slot = &bank->slots[i];
		poke(tid, watch, 2 * i + 2, disabled);
		if (slot->used &&
		    !(poke(tid, watch, 2 * i + 1, slot->address) &&
		      poke(tid, watch, 2 * i + 2,
			   control_bits(slot->owner.kind, slot->size) | CONTROL_ENABLED)))
			return false;
	}
	return true;
}

#endif

bool debug_load(const struct debug_registers *debug, pid_t tid)
{
	return load_bank(&debug->watch, true, tid) && load_bank(&debug->code, false, tid);
}

/* A wide access may be reported at an address below the one watched, so take the nearest. */
const struct debug_slot *debug_triggered(const struct debug_registers *debug,
					 [[maybe_unused]] pid_t tid, const siginfo_t *info)
{
	if (info->si_code != TRAP_HWBKPT)
		return nullptr;
	uint64_t address = (uintptr_t)info->si_addr, least = UINT64_MAX;
	const struct debug_slot *found = nullptr;
	for (unsigned i = 0; i < 2 * DEBUG_SLOTS_MAX; i++) {
		bool watch = i >= DEBUG_SLOTS_MAX;
		const struct debug_slot *slot =
			&(watch ? &debug->watch : &debug->code)->slots[i % DEBUG_SLOTS_MAX];
		if (!slot->used || (!watch && slot->address != address))
			continue;
		uint64_t distance =
			address - slot->address < slot->size
				? 0
				: MAX(address, slot->address) - MIN(address, slot->address);
		if (distance < least) {
			least = distance;
			found = slot;
		}
	}
	return found;
}

#else

enum {
	SHARED_BANK = true,
};

static void probe(struct debug_registers *debug, [[maybe_unused]] pid_t tid)
{
	debug->widest = 1;
}

bool debug_load([[maybe_unused]] const struct debug_registers *debug, [[maybe_unused]] pid_t tid)
{
	return true;
}

const struct debug_slot *debug_triggered([[maybe_unused]] const struct debug_registers *debug,
					 [[maybe_unused]] pid_t tid,
					 [[maybe_unused]] const siginfo_t *info)
{
	return nullptr;
}

#endif

static bool uses_code_bank(bool breakpoint)
{
	return breakpoint && !SHARED_BANK;
}

static struct debug_bank *bank_for(struct debug_registers *debug, const struct trap *trap)
{
	return uses_code_bank(trap->kind == TRAP_HARDWARE) ? &debug->code : &debug->watch;
}

static bool take_slot(struct debug_registers *debug, const struct trap *trap, uint64_t address,
		      unsigned size)
{
	struct debug_bank *bank = bank_for(debug, trap);
	for (unsigned i = 0; i < bank->count; i++) {
		if (bank->slots[i].used)
			continue;
		bank->slots[i] = (struct debug_slot){true, *trap, address, size};
		debug->used++;
		return true;
	}
	return false;
}

static bool take_slots(struct debug_registers *debug, const struct trap *trap)
{
	if (trap->kind == TRAP_HARDWARE)
		return take_slot(debug, trap, trap->address, trap->size == 3 ? 2 : trap->size);
	for (unsigned done = 0, size; done < trap->size; done += size) {
		size = debug->widest;
		while (size > trap->size - done || (trap->address + done) % size)
			size /= 2;
		if (!take_slot(debug, trap, trap->address + done, size))
			return false;
	}
	return true;
}

struct error *debug_insert(struct debug_registers *debug, pid_t tid, const struct trap *trap)
{
	if (!debug->widest)
		probe(debug, tid);
	unsigned count = bank_for(debug, trap)->count;
	if (!count)
		return error_create(ERROR_UNSUPPORTED,
				    "This machine has no debug registers for it");
	struct error *error = nullptr;
	if (!take_slots(debug, trap))
		error = error_failed("The hardware has too few debug registers left: there are %u, "
				     "each for up to %u aligned bytes",
				     count, debug->widest);
	else if (!debug_load(debug, tid))
		error = error_errno("The kernel refuses the debug register");
	if (error)
		debug_remove(debug, trap);
	debug->version++;
	return error;
}

void debug_remove(struct debug_registers *debug, const struct trap *trap)
{
	struct debug_bank *bank = bank_for(debug, trap);
	for (unsigned i = 0; i < bank->count; i++) {
		struct debug_slot *slot = &bank->slots[i];
		if (slot->used && trap_equal(&slot->owner, trap)) {
			slot->used = false;
			debug->used--;
		}
	}
	debug->version++;
}

void debug_clear(struct debug_registers *debug)
{
	memset(debug->watch.slots, 0, sizeof(debug->watch.slots));
	memset(debug->code.slots, 0, sizeof(debug->code.slots));
	debug->version += debug->used != 0;
	debug->used = 0;
}

bool debug_covers(const struct debug_registers *debug, bool breakpoint, uint64_t address)
{
	const struct debug_bank *bank = uses_code_bank(breakpoint) ? &debug->code : &debug->watch;
	for (unsigned i = 0; i < bank->count; i++) {
		const struct debug_slot *slot = &bank->slots[i];
		if (slot->used && (slot->owner.kind == TRAP_HARDWARE) == breakpoint &&
		    address - slot->address < slot->size)
			return true;
	}
	return false;
}
