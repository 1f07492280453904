/*
 * Passes over many entries of one unit. libdwarf allocates each entry and attribute that it meets,
 * which would take most of the time of such a pass. Offsets count from the unit's header. Damage
 * ends a walk early.
 */
#pragma once

#include "symbols/dwarf/form.h"

#define MAX_ENTRY_DEPTH 256

struct raw_entry {
	uint32_t offset;
	uint16_t tag;
	bool has_children;
	unsigned depth; /* in a walk; 0 for a child of the entry that it began at */
};

struct scanner;

/* `abbreviations` starts with the unit's table. */
struct scanner *scanner_open(struct bytes unit, struct bytes abbreviations,
			     struct encoding encoding);
/* Accepts null. */
void scanner_close(struct scanner *scanner);

/* Returns whether to visit the entry's children. */
typedef bool entry_visitor(void *context, const struct raw_entry *entry, struct scanner *scanner);
/* Visits what lies under the entry at `offset`, in order of offset. */
void scanner_walk(struct scanner *scanner, uint32_t offset, entry_visitor *visit, void *context);
/* Those of the entry being visited. They last until the visitor returns. */
struct raw_attributes scanner_attributes(struct scanner *scanner);
