/* Looks for symbol files in stores laid out as NAME/ID/NAME.sym. */
#include "symbols/breakpad/records.h"
#include "symbols/module.h"

#include <limits.h>
#include <unistd.h>
#include <uthash.h>

struct search {
	struct symbol_file *file; /* Null if none was found */
	UT_hash_handle hh;        /* by build ID and name */
};

struct symbol_files {
	struct search *searches;
	VEC(struct symbol_file *) opened;
	struct arena arena;
};

void symbol_files_forget(struct symbol_files *files)
{
	if (!files)
		return;
	HASH_CLEAR(hh, files->searches);
	arena_free(&files->arena);
}

void symbol_files_destroy(struct symbol_files *files)
{
	if (!files)
		return;
	symbol_files_forget(files);
	VEC_EACH(file, &files->opened)
		symbol_file_destroy(*file);
	VEC_FREE(&files->opened);
	free(files);
}

/* A library is filed under its soname, which usually lacks the last parts of its version. */
static void add_candidates(struct paths *paths, struct store *store, const char *name,
			   struct bytes build_id)
{
	AUTO_TEXT struct text id = {};
	breakpad_format_id(build_id, &id);
	for (char *stem = arena_string(&paths->arena, name);;) {
		paths_add_debug(paths, store,
				arena_printf(&paths->arena, "%s/%s/%s.sym", stem, id.data, stem));
		char *dot = strrchr(stem, '.');
		if (!dot || !dot[1] || dot[1 + strspn(dot + 1, "0123456789")])
			return;
		*dot = '\0';
	}
}

static struct symbol_file *open_first(struct store *store, const char *name, struct bytes build_id)
{
	AUTO_PATHS struct paths paths = {};
	add_candidates(&paths, store, name, build_id);
	VEC_EACH(path, &paths.list) {
		struct symbol_file *file;
		if (access(*path, F_OK) != 0)
			continue;
		struct error *error = symbol_file_open(*path, build_id, &file);
		if (!error)
			return file;
		report_warning(store_reporter(store), "Ignoring %s: %s", *path, error->message);
		error_destroy(error);
	}
	return nullptr;
}

struct symbol_file *breakpad_find(struct store *store, const char *path, struct bytes build_id)
{
	const char *name = basename(path);
	if (!build_id.size || strlen(name) > NAME_MAX || store_search_paths(store)->no_debug_info)
		return nullptr;
	struct symbol_files **slot = store_symbol_files(store);
	struct symbol_files *files = *slot = *slot ? *slot : NEW(struct symbol_files);
	AUTO_TEXT struct text key = {};
	text_append(&key, build_id.data, build_id.size);
	text_add(&key, name);

	struct search *search;
	HASH_FIND(hh, files->searches, key.data, key.length, search);
	if (search)
		return search->file;
	search = ARENA_NEW(&files->arena, struct search);
	search->file = open_first(store, name, build_id);
	if (search->file)
		VEC_PUSH(&files->opened, search->file);
	const char *kept = arena_copy(&files->arena, key.data, key.length);
	HASH_ADD_KEYPTR(hh, files->searches, kept, key.length, search);
	return search->file;
}

struct symbol_file *breakpad_of_module(struct module *module)
{
	return breakpad_find(module_state_of(module)->space->store, module->path,
			     module_build_id(module));
}

/* A saved trace gives only the bias, which is 0 for a program that is linked at a fixed address. */
bool breakpad_base(struct module *module, const struct symbol_file *file, uint64_t *base)
{
	struct module_state *state = module_state_of(module);
	bool placed = state->space->space.target || state->binary;
	*base = placed ? module->start : module->bias + file->link_address;
	return placed || *base;
}
