/*
 * Tells which units are worth reading for a name, or for references to an entry, by searching their
 * bytes. That is some fifty times quicker than decoding them, and errs only by saying yes.
 */
#pragma once

#include "symbols/dwarf/unit.h"

/* The low 32 bits of some offsets. A zeroed set is empty. */
struct offset_set {
	VEC(uint32_t) values;
	uint8_t *filter; /* made by the first search after a change */
};

void offset_set_add(struct offset_set *set, uint64_t offset);
void offset_set_free(struct offset_set *set);
bool offset_set_occurs_in(struct offset_set *set, struct bytes bytes);

/* What may follow a stem in the strings that are sought. */
enum stem_end {
	ENDS_STRING,
	ENDS_WORD, /* template arguments, or further words */
	ENDS_ANYWHERE,
};

struct name_probe {
	const char *stem;
	size_t length;
	enum stem_end ending;
	VEC(struct probed_strings) strings; /* by file number */
};

struct probed_strings {
	bool searched;
	struct offset_set offsets;
};

bool unit_mentions(struct unit *unit, struct name_probe *probe);
void name_probe_free(struct name_probe *probe);
