/*
 * A section that is inflated only where it is read. What was read never moves, and lasts as long as
 * the section. Null stands for an absent section, which reads as empty.
 */
#pragma once

#include "symbols/binary.h"

struct lazy_section;

/* `name` is as in ".debug_info"; the older ".zdebug_info" is found too. */
struct lazy_section *lazy_open(struct binary *elf, const char *name);
void lazy_close(struct lazy_section *section);

uint64_t lazy_size(const struct lazy_section *section);
bool lazy_is_compressed(const struct lazy_section *section);
/* Up to `size` bytes: fewer at the end of the section, or where it is damaged. */
struct bytes lazy_read(struct lazy_section *section, uint64_t offset, uint64_t size);
/* Null unless a terminated string lies there. */
const char *lazy_string(struct lazy_section *section, uint64_t offset);
/* The whole section as it stands, in which the parts not yet read may be zeros. */
struct bytes lazy_view(struct lazy_section *section);

static inline struct cursor lazy_cursor(struct lazy_section *section, uint64_t offset,
					uint64_t size)
{
	return cursor_over(lazy_read(section, offset, size));
}

/* A little-endian integer of `size` bytes. */
static inline bool lazy_uint(struct lazy_section *section, uint64_t offset, size_t size,
			     uint64_t *value)
{
	struct cursor cursor = lazy_cursor(section, offset, size);
	*value = cursor_uint(&cursor, size);
	return !cursor.failed;
}
