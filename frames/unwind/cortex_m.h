/* Cortex-M: the frames that the processor pushes for an exception, and its fault registers. */
#pragma once

#include "frames/unwind/row.h"

/* Whether a return address on this target, which may be null, is an EXC_RETURN value. */
bool cortex_m_is_return(const struct target *target, uint64_t address);
/*
 * Describes the frame that returning to `exc_return` would pop, or gives a constant clause that
 * says why it cannot. `exc_return` keeps its low bit. `regs` are those after the handler's return.
 */
const char *cortex_m_row(struct space *space, struct thread *thread, uint64_t exc_return,
			 const struct regs *regs, struct row *row);

enum {
	FAULT_CAUSES_MAX = 32,
};

struct fault_cause {
	const char *fault; /* "HardFault", "MemManage", "BusFault" or "UsageFault" */
	const char *bit;   /* as ARM's manuals name it */
	const char *meaning;
};

struct fault_report {
	unsigned exception; /* that is being handled; 0 in thread mode */
	uint32_t cfsr, hfsr;
	bool has_mmfar, has_bfar;
	uint32_t mmfar, bfar;
	size_t count;
	struct fault_cause causes[FAULT_CAUSES_MAX];
};

/* Reads the fault registers, none of which minds being read. */
[[nodiscard]] struct error *cortex_m_read_fault(struct target *target, struct thread *thread,
						struct fault_report *report);
/* Appends a name such as "HardFault" or "IRQ 3". */
void cortex_m_format_exception(unsigned exception, struct text *text);
