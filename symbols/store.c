#include "symbols/store.h"

#include "support/map.h"
#include "symbols/breakpad/breakpad.h"
#include "symbols/debug_file.h"

#include <sys/stat.h>

struct file_identity {
	uint64_t device, size, seconds, nanoseconds, epoch;
};

struct stored_file {
	struct file_identity identity;
	struct binary *binary;
	struct stored_file *next; /* with the same inode number */
};

struct store {
	const struct reporter *reporter;
	struct search_paths paths;
	VEC(struct binary *) binaries;
	struct map files;  /* by inode number */
	struct map offers; /* lists, by the start of the build ID */
	struct symbol_files *symbol_files;
	size_t forgotten; /* how many of the binaries were opened before store_forget */
	uint64_t epoch;
};

struct store *store_create(const struct reporter *reporter)
{
	struct store *store = NEW(struct store);
	store->reporter = reporter;
	return store;
}

void store_clear(struct store *store)
{
	VEC_EACH(binary, &store->binaries)
		binary_destroy(*binary);
	VEC_FREE(&store->binaries);
	store->forgotten = 0;
	symbol_files_destroy(store->symbol_files);
	store->symbol_files = nullptr;
	map_free(&store->files);
}

void store_destroy(struct store *store)
{
	if (!store)
		return;
	store_clear(store);
	map_free(&store->offers);
	free(store->paths.sysroot);
	free(store->paths.solib_search_path);
	free(store->paths.debug_file_directory);
	free(store);
}

struct search_paths *store_search_paths(struct store *store)
{
	return &store->paths;
}

const char *store_sysroot(const struct store *store)
{
	const char *root = store ? store->paths.sysroot : nullptr;
	/* "target:" is GDB's way to ask for the target's own files, which is the default here. */
	return root && root[strspn(root, "/")] && strcmp(root, "target:") != 0 ? root : nullptr;
}

void store_forget(struct store *store)
{
	store->epoch++;
	store->forgotten = store->binaries.count;
	symbol_files_forget(store->symbol_files);
}

const char *store_overwritten(const struct store *store)
{
	for (size_t i = store->forgotten; i < store->binaries.count; i++) {
		const struct binary *binary = store->binaries.items[i];
		if (file_was_overwritten(binary->path, &binary->stamp))
			return binary->path;
	}
	return nullptr;
}

struct symbol_files **store_symbol_files(struct store *store)
{
	return &store->symbol_files;
}

const struct reporter *store_reporter(const struct store *store)
{
	return store->reporter;
}

size_t store_count(const struct store *store)
{
	return store->binaries.count;
}

static uint64_t offer_key(struct bytes id)
{
	return load_le(id.data, MIN(id.size, 8));
}

struct error *store_offer(struct store *store, const char *path)
{
	struct binary *binary;
	struct arena *arena = &store->offers.arena;
	TRY(binary_open(path, store->reporter, &binary));
	struct bytes id = binary->build_id;
	if (id.size) {
		const struct offer **list = map_find(&store->offers, offer_key(id));
		list = list ? list : map_add(&store->offers, offer_key(id), sizeof(*list));
		struct offer *offer = ARENA_NEW(arena, struct offer);
		*offer = (struct offer){*list, arena_string(arena, path), bytes_copy(arena, id),
					binary_has_dwarf(binary) || binary_lacks_code(binary)};
		*list = offer;
	}
	binary_destroy(binary);
	return nullptr;
}

const struct offer *store_offers(const struct store *store, struct bytes id)
{
	const struct offer **list =
		store && id.size ? map_find(&store->offers, offer_key(id)) : nullptr;
	return list ? *list : nullptr;
}

static struct binary *keep(struct store *store, struct binary *binary)
{
	binary->store = store;
	VEC_PUSH(&store->binaries, binary);
	return binary;
}

struct binary *store_image(struct store *store, const char *name, struct image *image)
{
	struct binary *binary;
	return succeeded(binary_open_image(name, image, store->reporter, &binary))
		       ? keep(store, binary)
		       : nullptr;
}

struct binary *store_copy(struct store *store, const char *name, struct bytes contents)
{
	struct binary *binary;
	VEC_EACH(other, &store->binaries)
		if (!(*other)->remote && !(*other)->has_file &&
		    same_bytes(binary_file_range(*other, 0, (*other)->size), contents))
			return *other;
	if (!contents.size)
		return nullptr;
	contents.data = memcpy(alloc_zeroed(contents.size, 1), contents.data, contents.size);
	return succeeded(binary_open_buffer(name, contents, store->reporter, &binary))
		       ? keep(store, binary)
		       : nullptr;
}

struct error *store_open(struct store *store, const char *path, struct binary **binary)
{
	struct stat status;
	*binary = nullptr;
	if (stat(path, &status))
		return error_errno("%s", path);
	struct file_identity identity = {status.st_dev, status.st_size, status.st_mtim.tv_sec,
					 status.st_mtim.tv_nsec, store->epoch};
	struct stored_file *file = map_find(&store->files, status.st_ino), *last = nullptr;
	for (; file; last = file, file = file->next)
		if (!memcmp(&file->identity, &identity, sizeof(identity))) {
			*binary = file->binary;
			return nullptr;
		}
	TRY(binary_open(path, store->reporter, binary));
	file = last ? last->next = ARENA_NEW(&store->files.arena, struct stored_file)
		    : map_add(&store->files, status.st_ino, sizeof(*file));
	*file = (struct stored_file){identity, keep(store, *binary), nullptr};
	return nullptr;
}
