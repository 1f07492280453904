/* Breakpoint instructions written into a program's memory, and the bytes that they hide. */
#pragma once

#include "target/live.h"

enum {
	PATCH_BYTES_MAX = 4,
};

/* Memory as it really is, patches included. */
struct raw_memory {
	size_t (*read)(void *context, uint64_t address, void *buffer, size_t size);
	struct error *(*write)(void *context, uint64_t address, const void *data, size_t size);
	void *context;
};

struct patch {
	uint64_t address;
	uint8_t size;
	uint8_t original[PATCH_BYTES_MAX], instruction[PATCH_BYTES_MAX];
};

/* A zeroed set is empty. Free it with VEC_FREE(&patches->list). */
struct patches {
	VEC(struct patch) list; /* sorted by address */
};

/* These take a TRAP_SOFTWARE. Removal leaves alone what the program has since put there. */
[[nodiscard]] struct error *patches_insert(struct patches *patches, const struct target *target,
					   const struct trap *trap, struct raw_memory memory);
[[nodiscard]] struct error *patches_remove(struct patches *patches, const struct trap *trap,
					   struct raw_memory memory);
/* Writes every patch, or what each hides, into `memory`; the set does not change. */
void patches_apply(struct patches *patches, bool inserted, struct raw_memory memory);
/* Null if none starts there. */
const struct patch *patches_at(const struct patches *patches, uint64_t address);

/* Puts the hidden bytes back into `buffer`, which was read from `address`. */
void patches_hide(const struct patches *patches, uint64_t address, void *buffer, size_t size);
/* Writes beneath the patches, which stay in. */
[[nodiscard]] struct error *patches_write(struct patches *patches, uint64_t address,
					  const void *data, size_t size, struct raw_memory memory);
