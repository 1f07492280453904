#include "symbols/dwarf/spans.h"

static int compare_spans(const void *left, const void *right)
{
	const struct mapped_span *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->value, a->value);
}

void spans_sort(span_map *spans)
{
	VEC_SORT(spans, compare_spans);
	uint64_t reach = 0;
	VEC_EACH(span, spans)
		span->reach = reach = MAX(reach, span->end);
}

const struct mapped_span *spans_find(const span_map *spans, uint64_t address)
{
	size_t i = count_up_to(spans->items, spans->count, sizeof(struct mapped_span), address);
	for (; i && spans->items[i - 1].reach > address; i--)
		if (spans->items[i - 1].end > address)
			return &spans->items[i - 1];
	return nullptr;
}
