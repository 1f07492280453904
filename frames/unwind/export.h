/* The best row at every address of a program at rest, and Breakpad's text for them. */
#pragma once

#include "frames/unwind/stack.h"
#include "frames/unwind/tables.h"

/* For those without expressions. Any but `left` of rules_equal may be null, which equals nothing.
 */
bool rules_equal(const struct rule *left, const struct rule *right);
bool rows_equal(const struct row *left, const struct row *right);

/*
 * Visits, in the order of their addresses, rows that need no DWARF expression. `row->function`
 * starts where its function does. The unwinder's space holds a program and no target.
 */
[[nodiscard]] struct error *export_rows(struct unwinder *unwinder, row_visitor *visit,
					void *context);
/* Appends those rows as STACK CFI records, with addresses relative to `base`. */
[[nodiscard]] struct error *export_breakpad_frames(struct unwinder *unwinder, uint64_t base,
						   struct text *text);
