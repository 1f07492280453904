/* The memory read from a target during one stop. Only target.c uses it. */
#pragma once

#include "target/target.h"

/* Gives how many leading bytes were read. It reads ahead only in ordinary memory. */
size_t cache_read(struct target *target, uint64_t address, uint8_t *buffer, size_t size);
/* Fetches together those parts of the spans that are ordinary memory and not yet held. */
void cache_prefetch(struct target *target, const struct span *spans, size_t count);
/* Forgets everything and frees the cache. */
void cache_drop(struct target *target);
