/* Lists of places where a file may be. */
#include "symbols/store.h"

#include <limits.h>
#include <unistd.h>

enum {
	LINKS_MAX = 40,
};

void paths_free(struct paths *paths)
{
	VEC_FREE(&paths->list);
	arena_free(&paths->arena);
}

void paths_add(struct paths *paths, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *path = alloc_vprintf(format, arguments);
	va_end(arguments);
	VEC_PUSH(&paths->list, arena_string(&paths->arena, path));
}

void paths_add_each(struct paths *paths, const char *directories, const char *name)
{
	while (directories && *directories) {
		int length = (int)strcspn(directories, ":");
		if (length && !name)
			paths_add(paths, "%.*s", length, directories);
		else if (length)
			paths_add(paths, "%.*s/%s", length, directories, name + (*name == '/'));
		directories += length + (directories[length] == ':');
	}
}

void paths_add_rooted(struct paths *paths, const char *root, const char *path)
{
	AUTO_TEXT struct text done = {};
	char link[PATH_MAX];
	text_add(&done, root);
	while (done.length && done.data[done.length - 1] == '/')
		text_truncate(&done, done.length - 1);
	size_t root_length = done.length;
	for (unsigned links = 0; *(path += strspn(path, "/")) && links < LINKS_MAX;) {
		size_t length = strcspn(path, "/"), parent = done.length;
		const char *part = path;
		path += length;
		if (length <= 2 && strspn(part, ".") == length) {
			if (length == 2 && done.length > root_length)
				text_truncate(&done, strrchr(done.data, '/') - done.data);
			continue;
		}
		text_printf(&done, "/%.*s", (int)length, part);
		ssize_t size = readlink(done.data, link, sizeof(link));
		if (size > 0) {
			path = arena_printf(&paths->arena, "%.*s/%s", (int)size, link, path);
			text_truncate(&done, link[0] == '/' ? root_length : parent);
			links++;
		}
	}
	if (!*path)
		paths_add(paths, "%s", text_string(&done));
}

void paths_add_debug(struct paths *paths, struct store *store, const char *name)
{
	const char *directories = store ? store_search_paths(store)->debug_file_directory : nullptr;
	size_t first = paths->list.count;
	paths_add_each(paths, directories ? directories : "/usr/lib/debug", name);
	if (store_sysroot(store))
		for (size_t i = first, end = paths->list.count; i < end; i++)
			paths_add_rooted(paths, store_sysroot(store), paths->list.items[i]);
}

void paths_add_build_id(struct paths *paths, struct store *store, struct bytes id,
			const char *suffix)
{
	for (const struct offer *offer = store_offers(store, id); offer; offer = offer->next)
		if (same_bytes(offer->build_id, id) && (!*suffix || offer->has_debug_content))
			paths_add(paths, "%s", offer->path);
	if (id.size < 2)
		return;
	const char *hex = build_id_string(&paths->arena, id);
	paths_add_debug(paths, store,
			arena_printf(&paths->arena, ".build-id/%.2s/%s%s", hex, hex + 2, suffix));
}

const char *path_directory(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? arena_substring(arena, path, MAX(slash - path, 1)) : ".";
}

const char *build_id_string(struct arena *arena, struct bytes id)
{
	AUTO_TEXT struct text hex = {};
	text_add_hex(&hex, id.data, id.size);
	return id.size ? arena_string(arena, hex.data) : "none";
}
