#include "target/maps.h"

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static bool may_be_device(const char *path)
{
	if (starts_with(path, "/dev/"))
		return !starts_with(path, "/dev/zero") && !starts_with(path, "/dev/shm/");
	return starts_with(path, "/sys/") || starts_with(path, "/proc/") ||
	       starts_with(path, "/dmabuf") || starts_with(path, "anon_inode:");
}

/* Reads a hex number and the character that must follow it. */
static bool take_number(const char **at, char separator, uint64_t *value)
{
	char *end = nullptr;
	if (**at < '0')
		return false;
	*value = strtoull(*at, &end, 16);
	if (end == *at || *end != separator)
		return false;
	*at = end + 1;
	return true;
}

static const char *after_field(const char *at)
{
	at += strcspn(at, " \n");
	return at + strspn(at, " ");
}

static void parse_line(const char *at, struct layout *layout)
{
	struct mapping mapping = {};
	if (!take_number(&at, '-', &mapping.start) || !take_number(&at, ' ', &mapping.end) ||
	    strcspn(at, " \n") != 4)
		return;
	mapping.flags = (at[0] == 'r' ? MAPPING_READ : 0) | (at[1] == 'w' ? MAPPING_WRITE : 0) |
			(at[2] == 'x' ? MAPPING_EXECUTE : 0);
	at = after_field(at);
	size_t count = layout->mappings.count;
	if (!take_number(&at, ' ', &mapping.offset) || mapping.start >= mapping.end ||
	    (count && mapping.start < layout->mappings.items[count - 1].end))
		return;
	at = after_field(after_field(at)); /* the device and the inode */
	size_t length = strcspn(at, "\n");
	if (length) {
		mapping.path = arena_substring(&layout->arena, at, length);
		mapping.flags |= may_be_device(mapping.path) ? MAPPING_DEVICE : 0;
	}
	VEC_PUSH(&layout->mappings, mapping);
}

void maps_parse(const char *text, struct layout *layout)
{
	for (const char *end; (end = strchr(text, '\n')); text = end + 1)
		parse_line(text, layout);
}
