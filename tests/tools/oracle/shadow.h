/* Single-steps a program and keeps the calls that it sees. No table or decoder is consulted. */
#pragma once

#include "symbols/space.h"
#include "target/live.h"

enum {
	SAVED_FLOATS_MAX = 8,
};

enum shadow_kind {
	SHADOW_CALL,
	SHADOW_DISPATCH,    /* a call of a Thumb-1 switch helper, which returns somewhere else */
	SHADOW_TRAMPOLINE,  /* where a signal handler returns to */
	SHADOW_INTERRUPTED, /* the innermost frame, or one under a signal */
};

struct shadow_frame {
	enum shadow_kind kind;
	struct regs regs; /* as they were at the call, but with the return address for a PC */
	uint64_t floats[SAVED_FLOATS_MAX];
	struct span helper; /* of SHADOW_DISPATCH */
};

struct shadow {
	struct target *target;
	struct space *space; /* with the program's symbols */
	bool with_floats;
	struct shadow_frame now;
	VEC(struct shadow_frame) callers; /* outermost first */
	bool exited;
	int exit_status;
};

/* Index 0 is innermost; null beyond the last. */
const struct shadow_frame *shadow_frame(const struct shadow *shadow, size_t index);
uint64_t shadow_pc(const struct shadow *shadow, const struct shadow_frame *frame);
uint64_t shadow_sp(const struct shadow *shadow, const struct shadow_frame *frame);

/* Runs at full speed to a code pointer, delivering `signal` first unless it is 0. */
[[nodiscard]] struct error *shadow_run_to(struct shadow *shadow, uint64_t pointer, int signal);
[[nodiscard]] struct error *shadow_step(struct shadow *shadow);
/* Delivers a signal before the next instruction, and stops at the start of its handler. */
[[nodiscard]] struct error *shadow_interrupt(struct shadow *shadow, int signal, uint64_t handler);
