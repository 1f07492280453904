/* Growing arrays. A zeroed vector is empty; pushing moves the items. */
#pragma once

#include "support/alloc.h"

#include <string.h>

#define VEC(type)                       \
	struct {                        \
		typeof(type) *items;    \
		size_t count, capacity; \
	}

/* Frees the items when the vector leaves scope. */
#define AUTO_VEC CLEANUP(free_indirect)

/* Makes room for `more` further items. */
#define VEC_RESERVE(vec, more)                                                           \
	((vec)->items = vec_grown((vec)->items, &(vec)->capacity, (vec)->count + (more), \
				  sizeof(*(vec)->items)))

/* The value must not mention the vector itself. */
#define VEC_PUSH(vec, ...) (VEC_RESERVE(vec, 1), (vec)->items[(vec)->count++] = (__VA_ARGS__))

/* Takes out the item that `item` points to. The rest keep their order. */
#define VEC_REMOVE(vec, item) \
	vec_close_gap(item, (vec)->items + --(vec)->count, sizeof(*(vec)->items))

#define VEC_FREE(vec) \
	(free((vec)->items), (vec)->items = nullptr, (vec)->count = (vec)->capacity = 0)

#define VEC_SORT(vec, compare)                                                                \
	((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) \
			  : (void)0)

/* Declares `item` as a pointer to each element in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define VEC_EACH(item, vec)                              \
	for (typeof(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

__attribute__((returns_nonnull)) static inline void *vec_grown(void *items, size_t *capacity,
							       size_t needed, size_t size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = MAX(MAX(needed, *capacity * 2), 8);
	return alloc_resize(items, *capacity, size);
}

static inline void vec_close_gap(void *gap, const void *last, size_t size)
{
	memmove(gap, (char *)gap + size, (size_t)((const char *)last - (char *)gap));
}

/*
 * In an array sorted by the uint64_t that starts each item, counts the items whose key is at most
 * `key`. The last of them is the one that may cover an address.
 */
static inline size_t count_up_to(const void *items, size_t count, size_t size, uint64_t key)
{
	size_t low = 0;
	while (low < count) {
		size_t middle = low + (count - low) / 2;
		if (*(const uint64_t *)((const char *)items + middle * size) <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Orders such items for qsort. */
static inline int compare_keys(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
