#include "symbols/facts.h"

#include "symbols/dwarf/records.h"
#include "symbols/dwarf/unit.h"

struct bytes binary_fact(struct binary *binary, enum fact_kind kind, uint64_t subject,
			 fact_maker *make, const void *context)
{
	struct dwarf *dwarf = dwarf_of(binary);
	struct bytes *known = map_find(&dwarf->facts[kind], subject);
	if (known)
		return *known;
	struct records *records = subject < FACT_KEY(1, 0) ? dwarf->records : nullptr;
	uint64_t key = FACT_KEY(kind, subject);
	struct bytes fact = records_get(records, key);
	if (!fact.size) {
		struct text made = {};
		make(binary, subject, context, &made);
		fact = (struct bytes){arena_copy(&dwarf->arena, made.data, made.length),
				      made.length};
		records_put(dwarf->incomplete ? nullptr : records, key,
			    (struct bytes){(uint8_t *)made.data, made.length});
	}
	known = map_add(&dwarf->facts[kind], subject, sizeof(*known));
	return *known = fact;
}
