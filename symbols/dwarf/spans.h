/* Maps ranges of addresses, which may overlap, to numbers. */
#pragma once

#include "support/vec.h"

struct mapped_span {
	uint64_t start, end, value;
	uint64_t reach; /* the highest end of this span and those before it */
};

typedef VEC(struct mapped_span) span_map;

/* Call it after adding spans and before finding any. */
void spans_sort(span_map *spans);
/* Of those that cover `address`, the one that starts last, then the one of least value; or null. */
const struct mapped_span *spans_find(const span_map *spans, uint64_t address);
