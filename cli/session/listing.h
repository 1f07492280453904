/* Instructions one after another, as text. */
#pragma once

#include "cli/session/session.h"
#include "disasm/decoder.h"

struct listing {
	struct session *session;
	struct code_point at;   /* of the next instruction */
	struct span function;   /* within which the instruction set stays the same */
	VEC(uint64_t) literals; /* words ahead that the code so far loads as data */

	/* What listing_next has just read. */
	uint64_t address;
	uint8_t bytes[INSTRUCTION_BYTES_MAX];
	size_t size;
	struct text text; /* with the symbol that it refers to */
	bool is_data;
};

#define AUTO_LISTING CLEANUP(listing_free)

/* The session must have an architecture. On ARM, an odd address means Thumb. */
struct listing listing_at(struct session *session, uint64_t address);
/* Fails with ERROR_MEMORY where there are no bytes. */
[[nodiscard]] struct error *listing_next(struct listing *listing);
void listing_free(struct listing *listing);
/* Moves `*address` back by `*count` instructions. On failure, both say how far it got. */
[[nodiscard]] struct error *listing_back(struct session *session, uint64_t *address,
					 int64_t *count);
