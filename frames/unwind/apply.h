/* The one function that applies rows, and the test of the caller that comes out. */
#pragma once

#include "frames/unwind/unwinder.h"

enum outcome {
	OUTCOME_PLAUSIBLE,
	OUTCOME_NEEDS_REGISTER,
	OUTCOME_NO_MEMORY,
	OUTCOME_WRONG_WAY, /* the stack does not move towards its base */
	OUTCOME_NOT_CODE,
	OUTCOME_NO_CALL, /* the return address follows no call */
};

struct result {
	enum outcome outcome;
	bool has_cfa;
	uint64_t cfa;
	uint64_t missing;       /* the address, with OUTCOME_NO_MEMORY */
	struct foothold caller; /* from OUTCOME_WRONG_WAY on, and if plausible */
};

/* Where a rule finds its value, given the callee's registers. HOME_REGISTER names one of those. */
struct register_home rule_home(struct space *space, const struct row *row, const struct rule *rule,
			       const struct foothold *here, const uint64_t *cfa);
/* Writes a fresh set of registers for the caller, and judges it. True if it is plausible. */
bool row_apply(struct unwinder *unwinder, const struct row *row, const struct foothold *here,
	       struct result *result);
/* Whether two rows gave a return address at all, and the same one at the same place. */
bool results_agree(const struct result *left, const struct result *right);
/* The same, and the same value for each callee-saved register that both recovered. */
bool results_match(const struct arch *arch, const struct result *left, const struct result *right);
/* A clause for an outcome that is not plausible. */
const char *outcome_reason(enum outcome outcome);
/* The row that holds at a function's first instruction. */
void row_at_entry(const struct arch *arch, struct row *row);

static inline bool result_has_caller(const struct result *result)
{
	return result->outcome == OUTCOME_PLAUSIBLE || result->outcome >= OUTCOME_WRONG_WAY;
}
