/*
 * The methods that look a row up. Each fills `row` and returns null, or returns a constant clause
 * that says why it has none. `address` is a file address, inside the call for a caller's frame.
 */
#pragma once

#include "frames/unwind/row.h"

/* From .eh_frame, then .debug_frame. */
const char *cfi_row(struct binary *binary, uint64_t bias, uint64_t address, struct row *row);
/* From .ARM.exidx. The row holds only in a function's body; `function` is the entry's reach. */
const char *exidx_row(struct binary *binary, uint64_t bias, uint64_t address, struct row *row);
/* From the STACK CFI records of a Breakpad symbol file. `address` is in the target. */
const char *breakpad_row(struct module *module, uint64_t address, struct row *row);

/*
 * If `pc` lies in a signal-return trampoline, known by its bytes, describes the kernel's frame.
 * `regs` are those of the trampoline's frame.
 */
bool signal_row(struct space *space, uint64_t pc, enum isa isa, const struct regs *regs,
		struct row *row);

typedef void row_visitor(void *context, struct span code, const struct row *row);
/* Visits in order the rows of the call frame entry that covers a file address. */
void cfi_each_row(struct binary *binary, uint64_t address, row_visitor *visit, void *context);

/* An exception thrown by a call within `calls` resumes at `pad`. All are file addresses. */
typedef void landing_pad_visitor(void *context, struct span calls, uint64_t pad);
/* Visits the landing pads of the function around `address`, found through CFI or EXIDX. */
void each_landing_pad(struct binary *binary, uint64_t address, landing_pad_visitor *visit,
		      void *context);
