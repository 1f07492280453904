/* A call of one of the live program's functions. */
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
