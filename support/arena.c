#include "support/arena.h"

#include <string.h>

enum {
	FIRST_BLOCK = 2048,
	LARGEST_BLOCK = 256 * 1024,
};

struct arena_block {
	struct arena_block *older;
	size_t size;
	alignas(max_align_t) char data[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size = (MIN(size, SIZE_MAX / 2) + alignof(max_align_t) - 1) & -alignof(max_align_t);
	struct arena_block *block = arena->newest;
	if (!block || size > block->size - arena->used) {
		size_t usual = block ? MIN(block->size * 2, LARGEST_BLOCK) : FIRST_BLOCK;
		size_t capacity = MAX(size, usual);
		block = alloc_resize(nullptr, 1, sizeof(*block) + capacity);
		block->older = arena->newest;
		block->size = capacity;
		*arena = (struct arena){block, 0};
	}
	arena->used += size;
	return memset(block->data + arena->used - size, 0, size);
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_alloc(arena, size);
	return size ? memcpy(copy, data, size) : copy;
}

char *arena_string(struct arena *arena, const char *string)
{
	return arena_copy(arena, string, strlen(string) + 1);
}

char *arena_substring(struct arena *arena, const char *string, size_t length)
{
	return memcpy(arena_alloc(arena, length + 1), string, length);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *string = alloc_vprintf(format, arguments);
	va_end(arguments);
	return arena_string(arena, string);
}

void arena_free(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;
		arena->newest = block->older;
		free(block);
	}
	arena->used = 0;
}
