#include "target/cache.h"

#include <uthash.h>

enum {
	BLOCK_SIZE = 256,
	/* Readable and unreadable memory meet only at multiples of this, under Linux. */
	SMALLEST_PAGE = 4096,
	/* A link pays for every byte, so it starts small and doubles while reads are sequential. */
	LINK_WINDOW_MIN = BLOCK_SIZE,
	LINK_WINDOW_MAX = 1 << 16,
	LINK_BLOCKS_MAX = 1 << 17,
	LOCAL_BLOCKS_MAX = 1 << 11,
	/* Larger reads gain nothing from a cache, and would only flush it. */
	CACHED_READ_MAX = 1 << 16,
};

enum byte_state {
	BYTE_UNKNOWN,
	BYTE_HELD,
	BYTE_MISSING,
};

struct block {
	uint64_t address;
	UT_hash_handle hh;
	uint8_t data[BLOCK_SIZE];
	uint8_t state[BLOCK_SIZE]; /* enum byte_state */
};

struct memory_cache {
	struct block *blocks;
	struct block *recent;
	struct arena arena;
	uint64_t window; /* how far the last miss read ahead */
};

typedef VEC(struct read_request) request_list;

void cache_drop(struct target *target)
{
	struct memory_cache *cache = target->cache;
	if (!cache)
		return;
	HASH_CLEAR(hh, cache->blocks);
	arena_free(&cache->arena);
	free(cache);
	target->cache = nullptr;
}

static struct memory_cache *cache_with_room(struct target *target)
{
	unsigned limit = target->ops->read_many ? LINK_BLOCKS_MAX : LOCAL_BLOCKS_MAX;
	if (target->cache && HASH_COUNT(target->cache->blocks) > limit)
		cache_drop(target);
	if (!target->cache)
		target->cache = NEW(struct memory_cache);
	return target->cache;
}

static struct block *find_block(struct memory_cache *cache, uint64_t address)
{
	address -= address % BLOCK_SIZE;
	if (!cache->recent || cache->recent->address != address)
		HASH_FIND(hh, cache->blocks, &address, sizeof(address), cache->recent);
	return cache->recent;
}

/* The state of the byte at `address`. `length` shrinks to the run of that state in its block. */
static enum byte_state run_at(struct memory_cache *cache, uint64_t address, size_t *length)
{
	size_t offset = address % BLOCK_SIZE;
	*length = MIN(*length, BLOCK_SIZE - offset);
	const struct block *block = find_block(cache, address);
	if (!block)
		return BYTE_UNKNOWN;
	size_t same = 1;
	while (same < *length && block->state[offset + same] == block->state[offset])
		same++;
	*length = same;
	return block->state[offset];
}

/* With null `data`, records that the bytes cannot be read. */
static void store(struct memory_cache *cache, uint64_t address, const uint8_t *data, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t offset = (address + done) % BLOCK_SIZE;
		part = MIN(size - done, BLOCK_SIZE - offset);
		struct block *block = find_block(cache, address + done);
		if (!block) {
			block = ARENA_NEW(&cache->arena, struct block);
			block->address = address + done - offset;
			HASH_ADD(hh, cache->blocks, address, sizeof(block->address), block);
		}
		if (data)
			memcpy(block->data + offset, data + done, part);
		memset(block->state + offset, data ? BYTE_HELD : BYTE_MISSING, part);
	}
}

/* Never reads the layout for this: that would cost more than reading ahead saves. */
static const struct mapping *known_mapping(struct target *target, uint64_t address)
{
	return target->layout ? target_mapping_at(target, address) : nullptr;
}

static struct span ordinary_memory(struct target *target, uint64_t address)
{
	const struct mapping *mapping = known_mapping(target, address);
	if (mapping && !(mapping->flags & MAPPING_DEVICE))
		return (struct span){mapping->start, mapping->end};
	if (!mapping && target->ops->ordinary_memory)
		return target->ops->ordinary_memory(target, address);
	return (struct span){};
}

/* A device's registers change while the processor stands still, so they are read afresh. */
static bool is_volatile(struct target *target, uint64_t address)
{
	if (target->bare_metal)
		return !ordinary_memory(target, address).end;
	const struct mapping *mapping = known_mapping(target, address);
	return mapping && (mapping->flags & MAPPING_DEVICE);
}

static void request_unknown(struct memory_cache *cache, struct span span, request_list *requests)
{
	for (size_t length; span.start < span.end; span.start += length) {
		length = (size_t)MIN(span.end - span.start, BLOCK_SIZE);
		if (run_at(cache, span.start, &length) != BYTE_UNKNOWN)
			continue;
		struct read_request *last =
			requests->count ? &requests->items[requests->count - 1] : nullptr;
		if (last && last->address + last->size == span.start)
			last->size += length;
		else
			VEC_PUSH(requests,
				 (struct read_request){.address = span.start, .size = length});
	}
}

static void fetch(struct target *target, request_list *requests)
{
	AUTO_ARENA struct arena buffers = {};
	VEC_EACH(request, requests)
		request->buffer = arena_alloc(&buffers, request->size);
	target_read_many(target, requests->items, requests->count);
	/* Without pages, a read may have failed for any of its bytes; Ctrl-C proves nothing. */
	bool failures_last = !target->bare_metal && !report_interrupted(target->reporter);
	struct memory_cache *cache = cache_with_room(target);
	VEC_EACH(request, requests) {
		store(cache, request->address, request->buffer, request->done);
		uint64_t hole = request->address + request->done;
		if (request->done < request->size && failures_last)
			store(cache, hole, nullptr, SMALLEST_PAGE - hole % SMALLEST_PAGE);
	}
}

static uint64_t next_window(struct target *target, uint64_t block)
{
	struct memory_cache *cache = target->cache;
	if (!target->ops->read_many)
		return SMALLEST_PAGE;
	size_t length = 1;
	bool sequential = run_at(cache, block - 1, &length) == BYTE_HELD;
	cache->window = sequential ? MIN(MAX(cache->window, LINK_WINDOW_MIN) * 2, LINK_WINDOW_MAX)
				   : LINK_WINDOW_MIN;
	return cache->window;
}

static void fill(struct target *target, struct span wanted)
{
	struct span ordinary = ordinary_memory(target, wanted.start);
	if (ordinary.end) {
		uint64_t block = wanted.start - wanted.start % BLOCK_SIZE;
		uint64_t ahead = MIN(next_window(target, block), UINT64_MAX - block);
		wanted.start = MAX(block, ordinary.start);
		wanted.end = MAX(wanted.end, MIN(block + ahead, ordinary.end));
	}
	AUTO_VEC request_list requests = {};
	request_unknown(target->cache, wanted, &requests);
	fetch(target, &requests);
}

static size_t read_cached(struct target *target, uint64_t address, uint8_t *buffer, size_t size)
{
	cache_with_room(target);
	size_t done = 0;
	for (bool filled = false; done < size;) {
		uint64_t at = address + done;
		size_t length = size - done;
		enum byte_state state = run_at(target->cache, at, &length);
		if (state == BYTE_MISSING)
			break;
		if (state == BYTE_HELD) {
			memcpy(buffer + done, find_block(target->cache, at)->data + at % BLOCK_SIZE,
			       length);
			done += length;
		} else if (!filled) {
			fill(target, (struct span){at, address + size});
			filled = true;
		} else {
			/* What lay around these bytes may be what failed. */
			return done + target->ops->read(target, at, buffer + done, size - done);
		}
	}
	return done;
}

size_t cache_read(struct target *target, uint64_t address, uint8_t *buffer, size_t size)
{
	size_t steady = size;
	if (size > CACHED_READ_MAX || is_volatile(target, address))
		steady = 0;
	else if (is_volatile(target, address + size - 1))
		steady = (size_t)MIN(size,
				     MAX(ordinary_memory(target, address).end, address) - address);
	size_t done = read_cached(target, address, buffer, steady);
	if (done == steady && done < size)
		done += target->ops->read(target, address + done, buffer + done, size - done);
	return done;
}

void cache_prefetch(struct target *target, const struct span *spans, size_t count)
{
	AUTO_VEC VEC(struct span) sorted = {};
	for (size_t i = 0; i < count; i++) {
		struct span span = spans[i], ordinary = ordinary_memory(target, span.start);
		span.end = MIN(span.end, ordinary.end);
		if (span.start < span.end) {
			span.end = span.start + MIN(span.end - span.start, CACHED_READ_MAX);
			VEC_PUSH(&sorted, span);
		}
	}
	VEC_SORT(&sorted, compare_keys);
	struct memory_cache *cache = cache_with_room(target);
	AUTO_VEC request_list requests = {};
	uint64_t covered = 0;
	VEC_EACH(span, &sorted) {
		request_unknown(cache, (struct span){MAX(span->start, covered), span->end},
				&requests);
		covered = MAX(covered, span->end);
	}
	if (requests.count)
		fetch(target, &requests);
}
