/* The ways in which DWARF stores a value. */
#pragma once

#include "support/cursor.h"

struct raw_attribute {
	uint16_t name, form;
	uint32_t size;       /* of `data` */
	const uint8_t *data; /* a block, or a string that is stored in place; otherwise null */
	uint64_t number;     /* a constant, address, index, offset or signature */
};

struct raw_attributes {
	const struct raw_attribute *items;
	size_t count;
};

/* What the sizes of forms depend on. */
struct encoding {
	uint8_t version, address_size, offset_size;
};

/* In bytes; -1 if it varies, or the form is unknown. */
int form_size(struct encoding encoding, uint64_t form);
/* Given the form of a location, from DWARF 4 on. */
bool form_names_location_list(uint64_t form);
/* Reads a value as it is stored, following nothing. An unknown form fails the cursor. */
struct raw_attribute form_read(struct cursor *cursor, struct encoding encoding, uint64_t form);

/* Null if absent. */
static inline const struct raw_attribute *raw_find(struct raw_attributes attributes, unsigned name)
{
	for (size_t i = 0; i < attributes.count; i++)
		if (attributes.items[i].name == name)
			return &attributes.items[i];
	return nullptr;
}
