/*
 * Remembers what was worked out about an address or an entry, in memory and, for a binary with much
 * debugging information, in the cache. A fact must depend on nothing but the binary and its debug
 * file.
 */
#pragma once

#include "support/text.h"
#include "symbols/binary.h"

/* Raise the format number in dwarf/records.c when a kind's layout or meaning changes. */
enum fact_kind {
	FACT_PLACES,
	FACT_INSTRUCTION_PLACES,
	FACT_TAIL_CALLS,
	FACT_SYMBOL,
	FACT_ARGUMENT_NAMES,
	FACT_UNIT_STARTS,
	FACT_KIND_COUNT,
};

/* Appends the fact in any layout, but at least one byte of it. */
typedef void fact_maker(struct binary *binary, uint64_t subject, const void *context,
			struct text *fact);

/*
 * `subject` is a file address, or the offset of a die_ref. Calls `make`, with `context`, only if
 * the fact is not known. The bytes live as long as the binary.
 */
struct bytes binary_fact(struct binary *binary, enum fact_kind kind, uint64_t subject,
			 fact_maker *make, const void *context);

/* In the cache, a fact's key holds its kind above its subject. */
#define FACT_KEY(kind, subject) ((uint64_t)(kind) << 60 | (subject))
