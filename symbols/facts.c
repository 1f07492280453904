#include "symbols/facts.h"

#include "symbols/dwarf/records.h"
#include "symbols/dwarf/unit.h"

struct bytes binary_fact(struct binary *binary, enum fact_kind kind, uint64_t address,
			 fact_maker *make)
{
	struct dwarf *dwarf = dwarf_of(binary);
	struct bytes *known = map_find(&dwarf->facts[kind], address);
	if (known)
		return *known;
	/* Any number may be asked about, but only an address in the binary has a key of its own. */
	struct records *records = binary_load_segment_at(binary, address) ? dwarf->records : NULL;
	uint64_t key = fact_key(kind, address);
	struct bytes fact = records_get(records, key);
	if (!fact.size) {
		struct text made = {0};
		make(binary, address, &made);
		fact = (struct bytes){arena_copy(&dwarf->arena, made.data, made.length),
				      made.length};
		records_put(dwarf->incomplete ? NULL : records, key,
			    (struct bytes){(uint8_t *)made.data, made.length});
	}
	known = map_add(&dwarf->facts[kind], address, sizeof(*known));
	return *known = fact;
}
