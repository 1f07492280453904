#include "support/map.h"

#define HASH_FUNCTION(key, length, hash) \
	((hash) = *(const uint64_t *)(key) * UINT64_C(0x9e3779b97f4a7c15) >> 32)
#include <uthash.h>

struct map_entry {
	uint64_t key;
	UT_hash_handle hh;
	alignas(8) char record[];
};

void *map_find(const struct map *map, uint64_t key)
{
	struct map_entry *entry;
	HASH_FIND(hh, map->entries, &key, sizeof(key), entry);
	return entry ? entry->record : nullptr;
}

void *map_add(struct map *map, uint64_t key, size_t size)
{
	struct map_entry *entry = arena_alloc(&map->arena, sizeof(*entry) + size);
	entry->key = key;
	HASH_ADD(hh, map->entries, key, sizeof(key), entry);
	return entry->record;
}

void map_free(struct map *map)
{
	HASH_CLEAR(hh, map->entries);
	arena_free(&map->arena);
}
