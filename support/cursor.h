/* Reads little-endian data and cannot leave its bounds: after one failure, reads give zero. */
#pragma once

#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Borrowed bytes. */
struct bytes {
	const uint8_t *data;
	size_t size;
};

struct cursor {
	const uint8_t *start, *at, *end;
	bool failed;
};

/* `size` is at most 8. */
static inline uint64_t load_le(const void *data, size_t size)
{
	uint64_t value = 0;
	memcpy(&value, data, size);
	return le64toh(value);
}

static inline void store_le(void *data, size_t size, uint64_t value)
{
	value = htole64(value);
	memcpy(data, &value, size);
}

/* `bits` is 1 to 64. */
static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline struct cursor cursor_over(struct bytes bytes)
{
	const uint8_t *data = bytes.data ? bytes.data : (const uint8_t *)"";
	return (struct cursor){data, data, data + (bytes.data ? bytes.size : 0), false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline size_t cursor_offset(const struct cursor *cursor)
{
	return (size_t)(cursor->at - cursor->start);
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->at = cursor->end;
}

/* Steps over `size` bytes and returns them, or null. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (size > cursor_left(cursor)) {
		cursor_fail(cursor);
		return nullptr;
	}
	cursor->at += size;
	return cursor->at - size;
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
	if (cursor->failed)
		return;
	cursor->at = cursor->start;
	cursor_take(cursor, offset);
}

/* Steps over `size` bytes and returns a cursor over them alone. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
	struct cursor slice = cursor_over((struct bytes){cursor_take(cursor, size), size});
	slice.failed = cursor->failed;
	return slice;
}

static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	const uint8_t *data = cursor_take(cursor, size <= 8 ? size : UINT64_MAX);
	return data ? load_le(data, size) : 0;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_uint(cursor, 8);
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	unsigned shift = 0;
	uint8_t byte;
	do {
		byte = cursor_u8(cursor);
		if (shift < 64) {
			value |= (uint64_t)(byte & 0x7f) << shift;
			shift += 7;
		}
	} while (byte & 0x80);
	return is_signed && shift < 64 ? (uint64_t)sign_extend(value, shift) : value;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	return cursor_leb(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
	return (int64_t)cursor_leb(cursor, true);
}

/* Gives "" when no terminator lies within bounds. */
static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *end = memchr(cursor->at, 0, cursor_left(cursor));
	const uint8_t *string =
		cursor_take(cursor, end ? (uint64_t)(end - cursor->at) + 1 : UINT64_MAX);
	return string ? (const char *)string : "";
}
