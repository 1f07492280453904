/* The host's hardware breakpoints and watchpoints. */
#pragma once

#include "target/live.h"

#include <signal.h>

enum {
	DEBUG_SLOTS_MAX = 16,
};

/* One register. A watched range takes a slot for each naturally aligned piece. */
struct debug_slot {
	bool used;
	struct trap owner;
	uint64_t address;
	unsigned size;
};

struct debug_bank {
	unsigned count;
	struct debug_slot slots[DEBUG_SLOTS_MAX];
};

/* What every thread should have. A zeroed set is empty. */
struct debug_registers {
	struct debug_bank watch, code; /* x86 has one bank for both: `watch` */
	unsigned widest;               /* bytes in a slot; 0 until the hardware was asked */
	unsigned used;
	unsigned version; /* changes with the contents */
};

/* Tries the new contents on the stopped task `tid`, and changes nothing on failure. */
[[nodiscard]] struct error *debug_insert(struct debug_registers *debug, pid_t tid,
					 const struct trap *trap);
void debug_remove(struct debug_registers *debug, const struct trap *trap);
void debug_clear(struct debug_registers *debug);
/* Loads them into a stopped task. */
bool debug_load(const struct debug_registers *debug, pid_t tid);
/* The slot that caused a task's SIGTRAP, or null. */
const struct debug_slot *debug_triggered(const struct debug_registers *debug, pid_t tid,
					 const siginfo_t *info);
/* Whether a breakpoint, or else a watchpoint, covers `address`. */
bool debug_covers(const struct debug_registers *debug, bool breakpoint, uint64_t address);
