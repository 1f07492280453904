/* Looks up rows and landing pads at each entry of a table. */
#pragma once

#include "frames/unwind/tables.h"
#include "tests/fuzz/fuzz.h"

struct table_walk {
	struct binary *binary;
	const char *(*row_at)(struct binary *binary, uint64_t bias, uint64_t address,
			      struct row *row);
	int entries;
};

static inline void ignore_pad([[maybe_unused]] void *context, [[maybe_unused]] struct span calls,
			      [[maybe_unused]] uint64_t pad)
{
}

static inline void visit_entry(struct table_walk *walk, uint64_t start)
{
	struct row row;
	if (walk->entries++ > 64)
		return;
	if (!walk->row_at(walk->binary, 0, start, &row))
		walk->row_at(walk->binary, 0, row.function.end - 1, &row);
	each_landing_pad(walk->binary, start, ignore_pad, nullptr);
}

/* A section's bytes, after their 16-bit length. */
static inline struct bytes take_section(struct cursor *input)
{
	size_t size = cursor_u16(input);
	size = MIN(size, cursor_left(input));
	return (struct bytes){cursor_take(input, size), size};
}
