#include "symbols/debug_file.h"

#include "symbols/store.h"

#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

enum {
	MINI_DEBUG_MAX = 256 << 20,
};

struct debug_files {
	bool searched;
	struct binary *debug;
	VEC(struct binary *) owned;
};

/* What a file must be. Without a build ID or a checksum, any file for the machine will do. */
struct wanted {
	struct bytes build_id;
	bool has_checksum;
	uint32_t checksum;
	bool debug_content; /* it must have more than a stripped file has */
};

static void destroy(void *data)
{
	struct debug_files *files = data;
	VEC_EACH(file, &files->owned)
		binary_destroy(*file);
	VEC_FREE(&files->owned);
	free(files);
}

static struct debug_files *files_of(struct binary *binary)
{
	if (!binary->slots[SLOT_DEBUG_FILES].data) {
		binary->slots[SLOT_DEBUG_FILES].data = NEW(struct debug_files);
		binary->slots[SLOT_DEBUG_FILES].destroy = destroy;
	}
	return binary->slots[SLOT_DEBUG_FILES].data;
}

static struct binary *keep(struct binary *owner, struct binary *file)
{
	file->store = owner->store;
	VEC_PUSH(&files_of(owner)->owned, file);
	return file;
}

static bool has_content(const struct binary *binary, const char *name)
{
	const struct section *section = binary_section(binary, name);
	return section && section->type != SHT_NOBITS && section->size;
}

bool binary_lacks_code(const struct binary *binary)
{
	return binary_section(binary, ".text") &&
	       binary_section(binary, ".text")->type == SHT_NOBITS;
}

bool binary_has_dwarf(const struct binary *binary)
{
	return has_content(binary, ".debug_info") || has_content(binary, ".zdebug_info");
}

static bool is_wanted(struct binary *owner, struct binary *file, const struct wanted *wanted)
{
	AUTO_ARENA struct arena arena = {};
	if (file->arch != owner->arch ||
	    (wanted->debug_content && !binary_has_dwarf(file) && !has_content(file, ".symtab")))
		return false;
	if (wanted->build_id.size) {
		if (same_bytes(file->build_id, wanted->build_id))
			return true;
		report_warning(owner->reporter,
			       "Not using %s for %s: its build ID is %s, but %s is needed.",
			       file->path, owner->path, build_id_string(&arena, file->build_id),
			       build_id_string(&arena, wanted->build_id));
		return false;
	}
	struct bytes all = binary_file_range(file, 0, file->size);
	if (!wanted->has_checksum || crc32_z(0, all.data, all.size) == wanted->checksum)
		return true;
	report_warning(owner->reporter,
		       "Not using %s for %s: its checksum shows that it is from another build.",
		       file->path, owner->path);
	return false;
}

static struct binary *try_file(struct binary *owner, const char *path, const struct wanted *wanted)
{
	struct binary *file;
	if (!path || !strcmp(path, owner->path) || access(path, F_OK))
		return nullptr;
	struct error *error = binary_open(path, owner->reporter, &file);
	if (error) {
		report_warning(owner->reporter, "Not using %s", error->message);
		error_destroy(error);
		return nullptr;
	}
	if (is_wanted(owner, file, wanted))
		return keep(owner, file);
	binary_destroy(file);
	return nullptr;
}

static struct binary *try_paths(struct binary *owner, struct paths *paths,
				const struct wanted *wanted)
{
	struct binary *file = nullptr;
	for (size_t i = 0; i < paths->list.count && !file; i++)
		file = try_file(owner, paths->list.items[i], wanted);
	paths->list.count = 0;
	return file;
}

static struct binary *try_server(struct binary *owner, const struct wanted *wanted)
{
	AUTO_FREE char *path = debuginfod_fetch(owner->store, owner->reporter, SERVED_DEBUG_FILE,
						wanted->build_id, owner->path);
	return try_file(owner, path, wanted);
}

/* Where the file really is, whatever links led to it. */
static const char *real_directory(struct arena *arena, const char *path)
{
	AUTO_FREE char *real = realpath(path, nullptr);
	return path_directory(arena, real ? real : path);
}

static void add_linked_paths(struct paths *paths, struct binary *binary, const char *name)
{
	const char *directory = real_directory(&paths->arena, binary->path);
	const char *sysroot = store_sysroot(binary->store);
	AUTO_FREE char *root = sysroot ? realpath(sysroot, nullptr) : nullptr;
	paths_add(paths, "%s/%s", directory, name);
	paths_add(paths, "%s/.debug/%s", directory, name);
	if (root && !strncmp(directory, root, strlen(root)))
		directory += strlen(root);
	paths_add_debug(paths, binary->store,
			arena_printf(&paths->arena, "%s/%s", directory, name));
	paths_add_debug(paths, binary->store, name);
}

static struct binary *find_separate(struct binary *binary)
{
	AUTO_PATHS struct paths paths = {};
	struct wanted wanted = {.build_id = binary->build_id, .debug_content = true};
	paths_add_build_id(&paths, binary->store, binary->build_id, ".debug");
	struct binary *file = try_paths(binary, &paths, &wanted);
	if (file)
		return file;

	struct cursor link =
		cursor_over(binary_section_bytes(binary, binary_section(binary, ".gnu_debuglink")));
	const char *name = cursor_string(&link);
	cursor_take(&link, -cursor_offset(&link) & 3);
	wanted.checksum = cursor_u32(&link);
	wanted.has_checksum = true;
	if (!link.failed && *name)
		add_linked_paths(&paths, binary, basename(name));
	file = try_paths(binary, &paths, &wanted);
	return file ? file : try_server(binary, &wanted);
}

struct binary *binary_debug_file(struct binary *binary)
{
	struct debug_files *files = files_of(binary);
	if (files->searched)
		return files->debug;
	files->searched = true;
	if (binary->store && store_search_paths(binary->store)->no_debug_info)
		return nullptr;
	/* Across a slow link, a local debug file is better than the binary's own sections. */
	if (!binary_has_dwarf(binary) || binary->remote)
		files->debug = find_separate(binary);
	if (binary_has_dwarf(binary) ? !files->debug || !binary_has_dwarf(files->debug)
				     : !files->debug && has_content(binary, ".debug_frame"))
		files->debug = binary;
	return files->debug;
}

struct binary *binary_companion(struct binary *binary, const char *path, struct bytes build_id)
{
	AUTO_PATHS struct paths paths = {};
	struct wanted wanted = {.build_id = build_id};
	VEC_EACH(file, &files_of(binary)->owned)
		if (build_id.size && same_bytes((*file)->build_id, build_id))
			return *file;
	paths_add_build_id(&paths, binary->store, build_id, ".debug");
	if (path && *path) {
		const char *directory = real_directory(&paths.arena, binary->path);
		const char *in_debug_tree = strstr(path, "/.dwz/");
		if (*path != '/')
			paths_add(&paths, "%s/%s", directory, path);
		else if (store_sysroot(binary->store))
			paths_add_rooted(&paths, store_sysroot(binary->store), path);
		if (*path == '/')
			paths_add(&paths, "%s", path);
		if (in_debug_tree)
			paths_add_debug(&paths, binary->store, in_debug_tree);
		if (strchr(path, '/'))
			paths_add(&paths, "%s/%s", directory, basename(path));
	}
	struct binary *file = try_paths(binary, &paths, &wanted);
	return file ? file : try_server(binary, &wanted);
}

static struct bytes unpack_xz(struct bytes packed)
{
	for (size_t capacity = MIN(packed.size, MINI_DEBUG_MAX / 8) * 8; capacity <= MINI_DEBUG_MAX;
	     capacity *= 4) {
		uint8_t *data = alloc_resize(nullptr, capacity, 1);
		uint64_t memory_limit = MINI_DEBUG_MAX;
		size_t used = 0, size = 0;
		lzma_ret result =
			lzma_stream_buffer_decode(&memory_limit, 0, nullptr, packed.data, &used,
						  packed.size, data, &size, capacity);
		if (result == LZMA_OK)
			return (struct bytes){data, size};
		free(data);
		if (result != LZMA_BUF_ERROR)
			break;
	}
	return (struct bytes){};
}

struct binary *binary_mini_debug_file(struct binary *binary)
{
	struct bytes packed =
		binary_section_bytes(binary, binary_section(binary, ".gnu_debugdata"));
	struct binary *file;
	if (!packed.size)
		return nullptr;
	if (succeeded(binary_open_buffer(binary->path, unpack_xz(packed), binary->reporter, &file)))
		return keep(binary, file);
	report_warning(binary->reporter, "The MiniDebugInfo of %s is damaged.", binary->path);
	return nullptr;
}
