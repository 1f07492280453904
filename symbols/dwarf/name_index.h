/* The names that one unit defines or declares, found without reading any other. */
#pragma once

#include "support/text.h"
#include "symbols/dwarf/names.h"
#include "symbols/dwarf/unit.h"

struct name_entry {
	const char *name; /* Null if only its origin has one */
	uint64_t origin;  /* the entry_key of its abstract origin or specification; or 0 */
	uint32_t offset;
	uint32_t context; /* 1 + the number of the entry that qualifies its name; or 0 */
	uint16_t kind;    /* an enum name_kind; 0 if it only lends its name to others */
	uint16_t tag;
	bool has_value;    /* a variable with a location or a constant */
	bool is_instance;  /* its origin is an abstract one */
	bool is_displaced; /* it or an ancestor lies outside the scope that declares it */
};

struct name_index {
	bool deep; /* covers the insides of functions too */
	size_t count;
	struct name_entry entries[];
};

/* Valid until a deep one is first asked for. */
const struct name_index *name_index_of(struct unit *unit, bool deep);
/* Appends the qualified name of an entry of the unit's present index. */
void name_entry_qualify(struct unit *unit, const struct name_entry *entry, struct text *name);
