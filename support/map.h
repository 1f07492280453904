/* A hash table from integers to records that it owns. A zeroed map is empty. */
#pragma once

#include "support/arena.h"

struct map {
	struct map_slot *slots;
	unsigned bits; /* of the number of slots */
	size_t count;
	struct arena arena; /* holds the records, and whatever else the owner puts there */
};

/* Null if the key is absent. */
void *map_find(const struct map *map, uint64_t key);
/* Adds a zeroed record, which never moves, for a key that is absent. */
void *map_add(struct map *map, uint64_t key, size_t size) __attribute__((returns_nonnull));
/* Leaves the map empty and usable. */
void map_free(struct map *map);
