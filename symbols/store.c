#include "symbols/store.h"

#include "support/map.h"
#include "symbols/breakpad/breakpad.h"
#include "symbols/debug_file.h"

#include <sys/stat.h>
#include <uthash.h>

struct file_identity {
	uint64_t device, inode, size, seconds, nanoseconds, epoch;
};

struct stored_file {
	struct file_identity identity;
	struct binary *binary;
	UT_hash_handle hh;
};

struct store {
	const struct reporter *reporter;
	struct search_paths paths;
	struct stored_file *files;
	VEC(struct binary *) others; /* those with no file on this machine */
	struct map offers;           /* lists, by the start of the build ID */
	struct symbol_files *symbol_files;
	uint64_t epoch;
	struct arena arena;
};

struct store *store_create(const struct reporter *reporter)
{
	struct store *store = NEW(struct store);
	store->reporter = reporter;
	return store;
}

void store_clear(struct store *store)
{
	for (struct stored_file *file = store->files; file; file = file->hh.next)
		binary_destroy(file->binary);
	HASH_CLEAR(hh, store->files);
	VEC_EACH(binary, &store->others)
		binary_destroy(*binary);
	VEC_FREE(&store->others);
	symbol_files_destroy(store->symbol_files);
	store->symbol_files = NULL;
	arena_free(&store->arena);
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
	const char *root = store ? store->paths.sysroot : NULL;
	/* "target:" is GDB's way to ask for the target's own files, which is the default here. */
	return root && root[strspn(root, "/")] && strcmp(root, "target:") != 0 ? root : NULL;
}

void store_forget(struct store *store)
{
	store->epoch++;
	symbol_files_forget(store->symbol_files);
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
	return HASH_COUNT(store->files) + store->others.count;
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
	return NULL;
}

const struct offer *store_offers(const struct store *store, struct bytes id)
{
	const struct offer **list =
		store && id.size ? map_find(&store->offers, offer_key(id)) : NULL;
	return list ? *list : NULL;
}

static struct binary *keep(struct store *store, struct binary *binary)
{
	binary->store = store;
	VEC_PUSH(&store->others, binary);
	return binary;
}

struct binary *store_image(struct store *store, const char *name, struct image *image)
{
	struct binary *binary;
	return succeeded(binary_open_image(name, image, store->reporter, &binary))
		       ? keep(store, binary)
		       : NULL;
}

struct binary *store_copy(struct store *store, const char *name, struct bytes contents)
{
	struct binary *binary;
	VEC_EACH(other, &store->others)
		if (!(*other)->remote &&
		    same_bytes(binary_file_range(*other, 0, (*other)->size), contents))
			return *other;
	if (!contents.size)
		return NULL;
	contents.data = memcpy(alloc_zeroed(contents.size, 1), contents.data, contents.size);
	return succeeded(binary_open_buffer(name, contents, store->reporter, &binary))
		       ? keep(store, binary)
		       : NULL;
}

struct error *store_open(struct store *store, const char *path, struct binary **binary)
{
	struct stat status;
	struct stored_file *file;
	*binary = NULL;
	if (stat(path, &status))
		return error_errno("%s", path);
	struct file_identity identity = {status.st_dev,          status.st_ino,
					 status.st_size,         status.st_mtim.tv_sec,
					 status.st_mtim.tv_nsec, store->epoch};
	HASH_FIND(hh, store->files, &identity, sizeof(identity), file);
	if (!file) {
		TRY(binary_open(path, store->reporter, binary));
		(*binary)->store = store;
		file = ARENA_NEW(&store->arena, struct stored_file);
		*file = (struct stored_file){.identity = identity, .binary = *binary};
		HASH_ADD(hh, store->files, identity, sizeof(identity), file);
	}
	*binary = file->binary;
	return NULL;
}
