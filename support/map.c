/* Open addressing: with uthash's chains, look-ups took a fifth of the time of code analysis. */
#include "support/map.h"

struct map_slot {
	uint64_t key;
	void *record; /* null in a free slot */
};

static constexpr unsigned FIRST_BITS = 4;

static struct map_slot *slot_for(const struct map *map, uint64_t key)
{
	size_t mask = ((size_t)1 << map->bits) - 1;
	size_t at = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - map->bits);
	while (map->slots[at].record && map->slots[at].key != key)
		at = (at + 1) & mask;
	return &map->slots[at];
}

void *map_find(const struct map *map, uint64_t key)
{
	return map->slots ? slot_for(map, key)->record : nullptr;
}

static void grow(struct map *map)
{
	AUTO_FREE struct map_slot *old = map->slots;
	size_t old_size = old ? (size_t)1 << map->bits : 0;
	map->bits = old ? map->bits + 1 : FIRST_BITS;
	map->slots = alloc_zeroed((size_t)1 << map->bits, sizeof(*old));
	for (size_t i = 0; i < old_size; i++)
		if (old[i].record)
			*slot_for(map, old[i].key) = old[i];
}

void *map_add(struct map *map, uint64_t key, size_t size)
{
	if (!map->slots || map->count >= (size_t)3 << (map->bits - 2))
		grow(map);
	struct map_slot *slot = slot_for(map, key);
	*slot = (struct map_slot){key, arena_alloc(&map->arena, size)};
	map->count++;
	return slot->record;
}

void map_free(struct map *map)
{
	free(map->slots);
	arena_free(&map->arena);
	*map = (struct map){};
}
