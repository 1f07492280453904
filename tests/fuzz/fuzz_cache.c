/* A cache file: however it is damaged, no record may come back altered. */
#include <dirent.h>
#include <unistd.h>

#include "support/cache.h"
#include "support/file.h"
#include "symbols/dwarf/records.h"
#include "tests/fuzz/fuzz.h"

enum {
	RECORDS = 8,
};

static char *value_of(uint64_t key)
{
	return alloc_printf("record %*d", (int)key * 5, (int)key);
}

/* Fills the cache, checking what it still holds. */
static void check_and_fill(struct binary *binary)
{
	struct records *records = records_open(binary, binary, "fuzz");
	for (uint64_t key = 0; key < RECORDS; key++) {
		char *value = value_of(key);
		struct bytes found = records_get(records, key);
		if (found.size &&
		    (found.size != strlen(value) || memcmp(found.data, value, found.size) != 0))
			abort();
		if (found.size)
			free(value);
		else
			records_put(records, key, (struct bytes){(uint8_t *)value, strlen(value)});
	}
	records_close(records);
}

/* The input holds how much to cut off, and then the bits to flip; zeros leave the file whole. */
static void damage(const char *name, struct cursor input)
{
	struct bytes file = cache_map(name);

	size_t cut = cursor_u16(&input);
	size_t size = file.size - MIN(file.size, cut);
	AUTO_FREE uint8_t *changed = alloc_zeroed(size + 1, 1);
	for (size_t i = 0; i < size; i++)
		changed[i] = file.data[i] ^ cursor_u8(&input);
	file_unmap(file);
	cache_store(name, &(struct bytes){changed, size}, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char home[] = "cache-XXXXXX";
	AUTO_FREE char *path = mkdtemp(home) ? realpath(home, nullptr) : nullptr;
	struct binary *binary;
	if (!path || setenv("XDG_CACHE_HOME", path, 1) != 0 ||
	    !succeeded(binary_open(fuzz_fixture("program"), nullptr, &binary)))
		abort();
	check_and_fill(binary);

	AUTO_FREE char *folder = alloc_printf("%s/cairn", path);
	DIR *listing = opendir(folder);
	const struct dirent *entry;
	do
		entry = listing ? readdir(listing) : nullptr;
	while (entry && entry->d_name[0] == '.');
	if (!entry)
		abort();
	damage(entry->d_name, cursor_over((struct bytes){data, size}));
	check_and_fill(binary);

	unlinkat(dirfd(listing), entry->d_name, 0);
	closedir(listing);
	rmdir(folder);
	rmdir(path);
	binary_destroy(binary);
	return 0;
}
