/* The one form of an unwind rule. Every method proposes a row, and one function applies them. */
#pragma once

#include "support/text.h"
#include "symbols/space.h"

enum rule_kind : uint8_t {
	RULE_UNKNOWN,
	RULE_VALUE,            /* base + offset */
	RULE_AT,               /* stored at base + offset */
	RULE_VALUE_EXPRESSION, /* a DWARF expression; the CFA is pushed first, except for its own */
	RULE_AT_EXPRESSION,
};

enum {
	BASE_CFA = -2, /* as a base; NO_REGISTER makes the offset absolute */
	ROW_RULES_MAX = 48,
};

struct rule {
	enum rule_kind kind;
	int8_t reg;  /* the caller's register that it recovers */
	int8_t base; /* one of the callee's registers */
	union {
		uint32_t expression_size;
		int32_t addend; /* RULE_AT: added to what is stored */
	};
	union {
		int64_t offset;
		const uint8_t *expression; /* lives as long as the binary */
	};
};

/*
 * Without a rule of its own, the caller's SP is the CFA, a callee-saved register keeps its value,
 * and any other is unknown. The rule for the PC gives the return address.
 */
struct row {
	struct rule cfa;
	bool outermost;       /* the table says that there is no caller */
	bool interrupts;      /* a signal or exception frame: the caller is not at a call */
	uint64_t bias;        /* for addresses in expressions */
	struct span function; /* the code that the table entry covers, in the target; or zeroes */
	int count;
	struct rule rules[ROW_RULES_MAX];
};

/* Null if the row has no rule for it. */
const struct rule *row_rule(const struct row *row, int reg);
/* Adds a rule, or replaces the one for the same register. */
void row_set(struct row *row, struct rule rule);
/* Removes the rule for `reg`, if there is one. */
void row_unset(struct row *row, int reg);
/* Appends a rule as in "at cfa-8" or "sp+16". */
void rule_format(const struct arch *arch, const struct rule *rule, struct text *text);

/* Quicker than assignment, as it leaves out the room for further rules. */
static inline void row_copy(struct row *to, const struct row *from)
{
	memcpy(to, from, offsetof(struct row, rules) + from->count * sizeof(*from->rules));
}

static inline struct rule rule_value(int reg, int base, int64_t offset)
{
	return (struct rule){.kind = RULE_VALUE, .reg = reg, .base = base, .offset = offset};
}

static inline struct rule rule_at(int reg, int base, int64_t offset)
{
	return (struct rule){.kind = RULE_AT, .reg = reg, .base = base, .offset = offset};
}
