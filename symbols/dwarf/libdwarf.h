/*
 * Reads the entries of one unit with libdwarf. It is shown that unit alone, because it would
 * otherwise read every unit before it. So values that point outside come back unresolved. Offsets
 * count from the unit's header. Damage ends a list of attributes or children early.
 */
#pragma once

#include "support/cursor.h"
#include "support/vec.h"

struct raw_attribute {
	uint16_t name, form;
	uint32_t size;       /* of `data` */
	const uint8_t *data; /* a block, or a string that is stored in place; otherwise null */
	uint64_t number;     /* a constant, address, index, offset or signature */
};

struct raw_entry {
	uint32_t offset;
	uint16_t tag;
	bool has_children;
	unsigned depth; /* in a walk; 0 for a child of the entry that it began at */
};

struct reader_input {
	struct bytes unit;
	struct bytes abbreviations, addresses; /* whole sections */
	unsigned version, address_size, offset_size;
	bool in_types_section;
};

struct reader;

/* Null on failure, which the other functions accept. */
struct reader *reader_open(const struct reader_input *input);
void reader_close(struct reader *reader);

struct raw_attributes {
	const struct raw_attribute *items;
	size_t count;
};

/* The attributes last until the reader is used again. */
bool reader_entry(struct reader *reader, uint32_t offset, struct raw_entry *entry,
		  struct raw_attributes *attributes);

/* Returns whether to visit the entry's children. */
typedef bool entry_visitor(void *context, const struct raw_entry *entry, struct reader *reader);
/* Visits what lies under the entry at `offset`, in order of offset. */
void reader_walk(struct reader *reader, uint32_t offset, entry_visitor *visit, void *context);
/* Those of the entry being visited that say what it is called and where it lies; no others. */
struct raw_attributes reader_attributes(struct reader *reader);

/* Null if absent. */
static inline const struct raw_attribute *raw_find(struct raw_attributes attributes, unsigned name)
{
	for (size_t i = 0; i < attributes.count; i++)
		if (attributes.items[i].name == name)
			return &attributes.items[i];
	return nullptr;
}

#define MAX_ENTRY_DEPTH 256
