/* Memory that is freed all at once, with its module, stop or command. A zeroed arena is empty. */
#pragma once

#include "support/alloc.h"

struct arena {
	struct arena_block *newest;
	size_t used;
};

#define AUTO_ARENA CLEANUP(arena_free)

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_string(struct arena *arena, const char *string);
char *arena_substring(struct arena *arena, const char *string, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
