/* The DWARF expression machine, for unwind rules and variable locations alike. */
#pragma once

#include "frames/unwind/row.h"

/* Evaluates one of a row's expressions over the callee's registers. `cfa` may be NULL. */
bool expression_for_rule(struct space *space, const struct row *row, const struct rule *rule,
			 const struct regs *regs, const uint64_t *cfa, uint64_t *result);
