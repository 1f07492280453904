#include "symbols/dwarf/mentions.h"

#include "symbols/name_match.h"

enum {
	FILTER_BITS = 18,
	MAX_IDENTIFIER = 100,
	FEW_VALUES = 8, /* for which a search for each is quicker than one for all */
};

typedef uint8_t lanes __attribute__((vector_size(16)));

/* Compares the first and last bytes at sixteen positions at once, which memmem does not. */
static const uint8_t *find_bytes(struct bytes haystack, const uint8_t *needle, size_t size)
{
	size_t at = 0;
	for (; size && at + size + sizeof(lanes) <= haystack.size; at += sizeof(lanes)) {
		lanes first, last;
		memcpy(&first, haystack.data + at, sizeof(first));
		memcpy(&last, haystack.data + at + size - 1, sizeof(last));
		lanes equal = (lanes)((first == needle[0]) & (last == needle[size - 1]));
		uint64_t halves[2];
		memcpy(halves, &equal, sizeof(halves));
		for (size_t i = 0; (halves[0] | halves[1]) && i < sizeof(lanes); i++)
			if (equal[i] && memcmp(haystack.data + at + i, needle, size) == 0)
				return haystack.data + at + i;
	}
	return at < haystack.size ? memmem(haystack.data + at, haystack.size - at, needle, size)
				  : nullptr;
}

static bool value_occurs(struct bytes bytes, uint32_t value)
{
	/* An offset's high bytes are mostly zeros, which match everywhere, so they are left for
	 * last. */
	uint8_t needle[4];
	store_le(needle, sizeof(needle), value);
	for (const uint8_t *found; (found = find_bytes(bytes, needle, 2));) {
		bytes = (struct bytes){found + 1, bytes.size - (found + 1 - bytes.data)};
		if (bytes.size >= 3 && memcmp(found, needle, sizeof(needle)) == 0)
			return true;
	}
	return false;
}

void offset_set_add(struct offset_set *set, uint64_t offset)
{
	VEC_PUSH(&set->values, (uint32_t)offset);
	free(set->filter);
	set->filter = nullptr;
}

void offset_set_free(struct offset_set *set)
{
	VEC_FREE(&set->values);
	free(set->filter);
	set->filter = nullptr;
}

static uint32_t filter_bit(uint32_t value)
{
	return value * 0x9e3779b1U >> (32 - FILTER_BITS);
}

static int compare_values(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

bool offset_set_occurs_in(struct offset_set *set, struct bytes bytes)
{
	if (set->values.count <= FEW_VALUES) {
		VEC_EACH(value, &set->values)
			if (value_occurs(bytes, *value))
				return true;
		return false;
	}
	if (!set->filter) {
		VEC_SORT(&set->values, compare_values);
		set->filter = alloc_zeroed(1 << (FILTER_BITS - 3), 1);
		VEC_EACH(value, &set->values)
			set->filter[filter_bit(*value) / 8] |= 1 << filter_bit(*value) % 8;
	}
	for (size_t at = 0; at + 4 <= bytes.size; at++) {
		uint32_t value = load_le(bytes.data + at, 4), bit = filter_bit(value);
		if ((set->filter[bit / 8] >> bit % 8 & 1) &&
		    bsearch(&value, set->values.items, set->values.count, sizeof(value),
			    compare_values))
			return true;
	}
	return false;
}

static bool ends_fittingly(const struct name_probe *probe, const uint8_t *at, const uint8_t *end)
{
	if (probe->ending == ENDS_ANYWHERE)
		while (at + 1 < end && is_name_character((char)*at))
			at++;
	if (!*at || probe->ending == ENDS_STRING)
		return !*at;
	/* These follow a name only where it is part of another, which is most places. */
	return *at >= ' ' && !is_name_character((char)*at) &&
	       (!strchr(":*&>,)", *at) || strncmp(probe->stem, "operator", probe->length) == 0);
}

/* The next place at or after `from` where a fitting string might start; `bytes.size` if none. */
static size_t find_stem(const struct name_probe *probe, struct bytes bytes, size_t from)
{
	while (from < bytes.size) {
		const uint8_t *found =
			find_bytes((struct bytes){bytes.data + from, bytes.size - from - 1},
				   (const uint8_t *)probe->stem, probe->length);
		if (!found)
			break;
		if (ends_fittingly(probe, found + probe->length, bytes.data + bytes.size))
			return found - bytes.data;
		from = found - bytes.data + 1;
	}
	return bytes.size;
}

/*
 * Whether an identifier could start at `at`, where any string's tail may. One that is the tail of a
 * mangled name lies within a last component, which is preceded by its length.
 */
static bool may_start_identifier(struct bytes strings, size_t at)
{
	const char *tail = (const char *)strings.data + at;
	const char *before = memrchr(strings.data, 0, at);
	const char *start = before ? before + 1 : (const char *)strings.data;
	if (tail - start < 2 || strncmp(start, "_Z", 2) != 0)
		return true;
	size_t length = strnlen(tail, MIN(strings.size - at, MAX_IDENTIFIER));
	for (; tail - start > 2 && length < MAX_IDENTIFIER; tail--, length++)
		if (tail[-1] == '0' + (char)(length % 10) &&
		    (length < 10 || tail[-2] == '0' + (char)(length / 10)))
			return true;
	return false;
}

/* Linkers store one string as the tail of another, so any occurrence may be where one starts. */
static struct offset_set *string_offsets(struct name_probe *probe, struct dwarf_file *file)
{
	while (probe->strings.count <= file->number)
		VEC_PUSH(&probe->strings, (struct probed_strings){});
	struct probed_strings *strings = &probe->strings.items[file->number];
	if (!strings->searched) {
		strings->searched = true;
		struct bytes all = lazy_read(file_section(file, SECTION_STR), 0, UINT64_MAX);
		for (size_t at = 0; (at = find_stem(probe, all, at)) < all.size; at++)
			/* A short prefix is in so many mangled names that every unit would match.
			 */
			if (probe->ending != ENDS_ANYWHERE || may_start_identifier(all, at))
				offset_set_add(&strings->offsets, at);
	}
	return &strings->offsets;
}

static bool indexes_one_of(struct unit *unit, struct offset_set *offsets)
{
	if (!offsets->values.count || unit->version < 5)
		return offsets->values.count;
	struct lazy_section *section = file_section(unit->file, SECTION_STR_OFFSETS);
	uint64_t base = unit_prepare(unit)->str_offsets_base, length;
	/* The table's length comes just before its version and padding. */
	return !lazy_uint(section, base - 4 - unit->offset_size, unit->offset_size, &length) ||
	       offset_set_occurs_in(offsets, lazy_read(section, base, length - 4));
}

bool unit_mentions(struct unit *unit, struct name_probe *probe)
{
	struct bytes bytes = unit_bytes(unit);
	struct offset_set *own = string_offsets(probe, unit->file);
	const struct unit_traits *traits = unit_traits(unit);
	if (traits->names_by_line_strings ||
	    (traits->indexes_strings && indexes_one_of(unit, own)) ||
	    (traits->points_to_strings && offset_set_occurs_in(own, bytes)))
		return true;
	struct dwarf_file *shared = dwarf_file(unit->file->dwarf, FILE_SHARED);
	if (shared && unit->file->number == FILE_MAIN &&
	    offset_set_occurs_in(string_offsets(probe, shared), bytes))
		return true;
	return find_stem(probe, bytes, 0) < bytes.size;
}

void name_probe_free(struct name_probe *probe)
{
	VEC_EACH(strings, &probe->strings)
		offset_set_free(&strings->offsets);
	VEC_FREE(&probe->strings);
}
