/* Calling a function in the live program. */
#pragma once

#include "target/target.h"

/* One register's contents, in `arch->registers[reg].size` bytes. */
struct register_value {
	int reg;
	uint8_t bytes[REGISTER_BYTES_MAX];
};

/*
 * The caller lays the arguments out by the ABI, and writes those that go in memory below the
 * thread's red zone, down to `sp`.
 */
struct call {
	struct thread *thread;
	uint64_t function; /* a code pointer: on ARM its low bit selects Thumb */
	uint64_t sp; /* aligned as at a call instruction, before any return address is pushed */
	const struct register_value *arguments;
	size_t argument_count;
	struct register_value *results; /* the caller names the registers; the call fills them */
	size_t result_count;
};

struct control;

/*
 * Runs the function to its end and puts every register back. If it crashes, throws or is
 * interrupted, the registers are put back too, and the error says what happened. Breakpoints do
 * not stop it. The target is invalidated either way.
 */
struct error *control_call(struct control *control, const struct call *call) MUST_USE;
