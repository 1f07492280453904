/*
 * Loads an entry of one unit with libdwarf. It is shown that unit alone, because it would
 * otherwise read every unit before it. So values that point outside come back unresolved. Offsets
 * count from the unit's header. Damage ends a list of attributes early.
 */
#pragma once

#include "support/vec.h"
#include "symbols/dwarf/scanner.h"

struct reader_input {
	struct bytes unit;
	struct bytes abbreviations, addresses; /* whole sections */
	struct encoding encoding;
	bool in_types_section;
};

struct reader;

/* Null on failure, which the other functions accept. */
struct reader *reader_open(const struct reader_input *input);
void reader_close(struct reader *reader);

/* The attributes last until the reader is used again. */
bool reader_entry(struct reader *reader, uint32_t offset, struct raw_entry *entry,
		  struct raw_attributes *attributes);
