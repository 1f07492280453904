/*
 * Remembers what was worked out about an address, in memory and, for a binary with much debugging
 * information, in the cache. A fact must depend on nothing but the binary and its debug file.
 */
#pragma once

#include "support/text.h"
#include "symbols/binary.h"

/* Raise the format number in dwarf/records.c when a kind's layout or meaning changes. */
enum fact_kind {
	FACT_PLACES,
	FACT_TAIL_CALLS,
	FACT_SYMBOL,
	FACT_UNIT_STARTS,
	FACT_KIND_COUNT,
};

/* Appends the fact in any layout, but at least one byte of it. */
typedef void fact_maker(struct binary *binary, uint64_t address, struct text *fact);

/* Calls `make` only if the fact is not known. The bytes live as long as the binary. */
struct bytes binary_fact(struct binary *binary, enum fact_kind kind, uint64_t address,
			 fact_maker *make);

/* No two addresses of one binary differ only in these bits. */
static inline uint64_t fact_key(enum fact_kind kind, uint64_t address)
{
	return address ^ (uint64_t)kind << 60;
}
