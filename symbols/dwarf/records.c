/* A file is a header, a table sorted by key, and the values; all in the host's own layout. */
#include "symbols/dwarf/records.h"

#include <inttypes.h>
#include <stdio.h>

#include <zlib.h>

#include "config.h"
#include "support/cache.h"
#include "support/file.h"
#include "support/map.h"
#include "support/vec.h"

#ifdef HAVE_LIBISAL
#include <isa-l/crc.h>
#endif

/* Raise the number whenever a record's layout or meaning changes. */
#define FORMAT "cairn " PACKAGE_VERSION " records 5"

enum {
	MAX_RECORDS = 1 << 16,
};

struct identity {
	char format[48], topic[32];
	uint64_t word_size;
	struct file_stamp files[2];
	uint8_t build_id[32];
};

struct header {
	struct identity identity;
	uint64_t count;
};

struct slot {
	uint64_t key, offset;
	uint32_t size;
	uint32_t sum; /* of the identity, the key and the value */
};

struct record {
	uint64_t key;
	struct bytes value;
};

struct records {
	struct identity identity;
	uint32_t identity_sum;
	char name[64];
	struct bytes file;
	const struct slot *slots;
	size_t count;
	VEC(struct record) additions;
	struct map positions; /* of the additions, by key */
};

static uint32_t add_to_sum(uint32_t sum, const void *data, size_t size)
{
#ifdef HAVE_LIBISAL
	return crc32_gzip_refl(sum, data, size);
#else
	return crc32(sum, data, size);
#endif
}

static uint32_t record_sum(const struct records *records, uint64_t key, struct bytes value)
{
	return add_to_sum(add_to_sum(records->identity_sum, &key, sizeof(key)), value.data,
			  value.size);
}

static void load(struct records *records)
{
	records->file = cache_map(records->name);
	const struct header *header = (const void *)records->file.data;
	if (records->file.size < sizeof(*header) ||
	    memcmp(&header->identity, &records->identity, sizeof(records->identity)) != 0 ||
	    header->count > (records->file.size - sizeof(*header)) / sizeof(struct slot))
		return;
	records->slots = (const void *)(header + 1);
	records->count = header->count;
}

struct records *records_open(const struct binary *binary, const struct binary *other,
			     const char *topic)
{
	if (!binary->stamp.size || !other->stamp.size)
		return nullptr;
	struct identity identity = {.format = FORMAT,
				    .word_size = sizeof(void *),
				    .files = {binary->stamp, other->stamp}};
	snprintf(identity.topic, sizeof(identity.topic), "%s", topic);
	if (binary->build_id.size)
		memcpy(identity.build_id, binary->build_id.data,
		       MIN(binary->build_id.size, sizeof(identity.build_id)));

	struct records *records = NEW(struct records);
	records->identity = identity;
	records->identity_sum = add_to_sum(0, &identity, sizeof(identity));
	/* A rebuilt file mostly keeps its path, and so replaces its stale records. */
	uint32_t paths = add_to_sum(add_to_sum(0, binary->path, strlen(binary->path)), other->path,
				    strlen(other->path));
	snprintf(records->name, sizeof(records->name), "%08" PRIx32 "-%s", paths, identity.topic);
	load(records);
	return records;
}

static struct record *find_addition(const struct records *records, uint64_t key)
{
	const size_t *position = map_find(&records->positions, key);
	return position ? &records->additions.items[*position] : nullptr;
}

static const struct slot *find_slot(const struct records *records, uint64_t key)
{
	size_t below = count_up_to(records->slots, records->count, sizeof(struct slot), key);
	return below && records->slots[below - 1].key == key ? &records->slots[below - 1] : nullptr;
}

static struct bytes slot_value(const struct records *records, const struct slot *slot)
{
	if (!slot || slot->offset % 8 || slot->offset > records->file.size ||
	    slot->size > records->file.size - slot->offset)
		return (struct bytes){};
	struct bytes value = {records->file.data + slot->offset, slot->size};
	return record_sum(records, slot->key, value) == slot->sum ? value : (struct bytes){};
}

struct bytes records_get(struct records *records, uint64_t key)
{
	if (!records)
		return (struct bytes){};
	const struct record *addition = find_addition(records, key);
	return addition ? addition->value : slot_value(records, find_slot(records, key));
}

void records_put(struct records *records, uint64_t key, struct bytes value)
{
	struct record *addition = records ? find_addition(records, key) : nullptr;
	if (addition) {
		free((void *)addition->value.data);
		addition->value = value;
	} else if (records && records->additions.count < MAX_RECORDS) {
		*(size_t *)map_add(&records->positions, key, sizeof(size_t)) =
			records->additions.count;
		VEC_PUSH(&records->additions, (struct record){key, value});
	} else {
		free((void *)value.data);
	}
}

static void store(const struct records *records, const struct record *list, size_t count)
{
	struct header header = {records->identity, count};
	AUTO_TEXT struct text file = {};
	text_append(&file, &header, sizeof(header));
	uint64_t offset = sizeof(header) + count * sizeof(struct slot);
	for (size_t i = 0; i < count; i++) {
		struct slot slot = {list[i].key, offset, list[i].value.size,
				    record_sum(records, list[i].key, list[i].value)};
		text_append(&file, &slot, sizeof(slot));
		offset += (slot.size + 7) & ~(uint64_t)7;
	}
	/* Large values are written from where they lie; small ones are worth gathering. */
	bool gather = offset < (uint64_t)count * 4096;
	static const uint8_t padding[8];
	AUTO_VEC VEC(struct bytes) pieces = {};
	VEC_PUSH(&pieces, (struct bytes){});
	for (size_t i = 0; i < 2 * count; i++) {
		struct bytes value = list[i / 2].value;
		struct bytes piece = i % 2 ? (struct bytes){padding, -value.size % 8} : value;
		if (gather)
			text_append(&file, piece.data, piece.size);
		else
			VEC_PUSH(&pieces, piece);
	}
	pieces.items[0] = (struct bytes){(const uint8_t *)file.data, file.length};
	cache_store(records->name, pieces.items, pieces.count);
}

static void save(struct records *records)
{
	AUTO_VEC VEC(struct record) list = {};
	VEC_EACH(addition, &records->additions)
		VEC_PUSH(&list, *addition);
	for (size_t i = 0; i < records->count && list.count < MAX_RECORDS; i++) {
		const struct slot *slot = &records->slots[i];
		struct bytes value = slot_value(records, slot);
		if (value.size && !find_addition(records, slot->key))
			VEC_PUSH(&list, (struct record){slot->key, value});
	}
	VEC_SORT(&list, compare_keys);
	store(records, list.items, list.count);
}

void records_close(struct records *records)
{
	if (!records)
		return;
	if (records->additions.count)
		save(records);
	VEC_EACH(addition, &records->additions)
		free((void *)addition->value.data);
	VEC_FREE(&records->additions);
	map_free(&records->positions);
	file_unmap(records->file);
	free(records);
}
