/* Looks for symbol files in stores laid out as NAME/ID/NAME.sym. */
#include "symbols/breakpad/records.h"
#include "symbols/module.h"

#include <dirent.h>
#include <unistd.h>
#include <uthash.h>

struct search {
	struct symbol_file *file; /* Null if none was found */
	UT_hash_handle hh;        /* by build ID */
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

/* Null if there is no sound file for this build under `name`. */
static struct symbol_file *open_named(struct store *store, const char *folder, const char *name,
				      const char *id, struct bytes build_id)
{
	AUTO_FREE char *path = alloc_printf("%s/%s/%s/%s.sym", folder, name, id, name);
	struct symbol_file *file;
	if (access(path, F_OK) != 0)
		return nullptr;
	struct error *error = symbol_file_open(path, build_id, &file);
	if (!error)
		return file;
	report_warning(store_reporter(store), "Ignoring %s: %s", path, error->message);
	error_destroy(error);
	return nullptr;
}

/* The target's name for a module may not be the one that it is filed under, such as its soname. */
static struct symbol_file *open_under_other_name(struct store *store, const char *folder,
						 const char *name, const char *id,
						 struct bytes build_id)
{
	DIR *listing = opendir(folder);
	if (!listing)
		return nullptr;
	struct symbol_file *file = nullptr;
	for (const struct dirent *entry; !file && (entry = readdir(listing));)
		if (entry->d_type != DT_REG && entry->d_name[0] != '.' &&
		    strcmp(entry->d_name, name) != 0)
			file = open_named(store, folder, entry->d_name, id, build_id);
	closedir(listing);
	return file;
}

static struct symbol_file *open_first(struct store *store, const char *name, struct bytes build_id)
{
	AUTO_PATHS struct paths folders = {};
	AUTO_TEXT struct text id = {};
	breakpad_format_id(build_id, &id);
	paths_add_debug(&folders, store, nullptr);
	struct symbol_file *file = nullptr;
	for (size_t i = 0; !file && i < folders.list.count; i++) {
		const char *folder = folders.list.items[i];
		file = open_named(store, folder, name, id.data, build_id);
		if (!file)
			file = open_under_other_name(store, folder, name, id.data, build_id);
	}
	return file;
}

struct symbol_file *breakpad_of_module(struct module *module)
{
	struct store *store = module_state_of(module)->space->store;
	struct bytes build_id = module_build_id(module);
	if (!build_id.size || store_search_paths(store)->no_debug_info)
		return nullptr;
	struct symbol_files **slot = store_symbol_files(store);
	struct symbol_files *files = *slot = *slot ? *slot : NEW(struct symbol_files);
	struct search *search;
	HASH_FIND(hh, files->searches, build_id.data, build_id.size, search);
	if (search)
		return search->file;
	search = ARENA_NEW(&files->arena, struct search);
	search->file = open_first(store, basename(module->path), build_id);
	if (search->file)
		VEC_PUSH(&files->opened, search->file);
	struct bytes key = bytes_copy(&files->arena, build_id);
	HASH_ADD_KEYPTR(hh, files->searches, key.data, key.size, search);
	return search->file;
}

/* A saved trace gives only the bias, which is 0 for a program that is linked at a fixed address. */
bool breakpad_base(struct module *module, const struct symbol_file *file, uint64_t *base)
{
	struct module_state *state = module_state_of(module);
	bool placed = state->space->space.target || state->binary;
	*base = placed ? module->start : module->bias + file->link_address;
	return placed || *base;
}
