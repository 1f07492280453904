/* Finding the file of a module. Whatever is found is verified, so any place is worth a look. */
#include "symbols/module.h"
#include "target/core/core.h"
#include "target/snapshot.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

struct search {
	struct module_state *module;
	struct target *target;
	const char *path;    /* the module's, without the kernel's " (deleted)" */
	const char *refusal; /* the first file that was expected to fit and did not, and why */
	struct paths paths;
};

static void refuse(struct search *search, const char *path, const char *why)
{
	if (!search->refusal)
		search->refusal = arena_printf(&search->module->arena, "%s was not used because %s",
					       path, why);
}

static void adopt(struct module_state *module, struct binary *binary)
{
	module->binary = binary;
	module->module.bias = module_bias_with(module, binary);
	if (!module->module.end || module->described)
		module_set_extent(module, binary->segments, binary->segment_count);
	module->has_bias = true;
}

/* Tries the paths gathered so far. `expected` ones are reported if they are the wrong file. */
static bool try_paths(struct search *search, bool expected)
{
	struct module_state *module = search->module;
	for (size_t i = 0; i < search->paths.list.count && !module->binary; i++) {
		const char *path = search->paths.list.items[i];
		struct binary *binary;
		struct error *error = store_open(module->space->store, path, &binary);
		if (error) {
			if (expected && !access(path, F_OK))
				refuse(search, path,
				       access(path, R_OK)
					       ? "it may not be read"
					       : "it is not an ELF file for this machine");
			error_destroy(error);
			continue;
		}
		const char *difference = module_difference(module, binary);
		if (!difference)
			adopt(module, binary);
		else if (expected)
			refuse(search, path, difference);
	}
	search->paths.list.count = 0;
	return module->binary;
}

static bool try_named_places(struct search *search)
{
	struct module_state *module = search->module;
	struct target *target = search->target;
	struct paths *paths = &search->paths;
	const char *sysroot = store_sysroot(module->space->store);
	if (module->module.is_program && module->space->program_path)
		paths_add(paths, "%s", module->space->program_path);
	if (try_paths(search, true) || !target || !*search->path)
		return module->binary;
	if (sysroot)
		paths_add_rooted(paths, sysroot, search->path);
	if (try_paths(search, true))
		return true;
	if (target->file_root && *search->path == '/')
		paths_add_rooted(paths, target->file_root, search->path);
	/* A running process keeps even deleted and replaced files within reach. */
	bool running = target->kind == TARGET_PTRACE || target_is_snapshot(target);
	const struct mapping *mapping =
		running ? target_mapping_at(target, module->module.start) : nullptr;
	if (mapping && module->module.is_program)
		paths_add(paths, "/proc/%" PRId64 "/exe", target->pid);
	if (mapping)
		paths_add(paths, "/proc/%" PRId64 "/map_files/%" PRIx64 "-%" PRIx64, target->pid,
			  mapping->start, mapping->end);
	if (try_paths(search, false))
		return true;
	paths_add(paths, "%s", search->path);
	if (try_paths(search, !sysroot && target->kind != TARGET_REMOTE))
		return true;
	paths_add_each(paths, store_search_paths(module->space->store)->solib_search_path,
		       basename(search->path));
	return try_paths(search, true);
}

static bool try_likely_places(struct search *search)
{
	static const char *const cross_roots[][2] = {
		[ARCH_X86_64] = {"/usr/x86_64-linux-gnu"},
		[ARCH_ARM] = {"/usr/arm-linux-gnueabihf", "/usr/arm-linux-gnueabi"},
		[ARCH_AARCH64] = {"/usr/aarch64-linux-gnu"},
	};
	struct space_state *space = search->module->space;
	struct paths *paths = &search->paths;
	const char *name = basename(search->path);
	if (!search->target)
		return false;
	if (space->program_path)
		paths_add(paths, "%s/%s", path_directory(&paths->arena, space->program_path), name);
	if (core_path(search->target)) {
		const char *directory = path_directory(&paths->arena, core_path(search->target));
		paths_add(paths, "%s/%s", directory, name);
		if (*search->path != '/')
			paths_add(paths, "%s/%s", directory, search->path);
	}
	/* Systems disagree on whether /lib is a link to /usr/lib. */
	const char *sysroot = store_sysroot(space->store);
	if (sysroot && !strncmp(search->path, "/usr/", 5))
		paths_add_rooted(paths, sysroot, search->path + 4);
	else if (sysroot)
		paths_add_rooted(paths, sysroot,
				 arena_printf(&paths->arena, "/usr/%s", search->path));
	paths_add_build_id(paths, space->store, search->module->build_id, "");
	for (size_t i = 0; i < 2 && !sysroot; i++)
		if (cross_roots[search->target->arch->id][i])
			paths_add(paths, "%s/lib/%s", cross_roots[search->target->arch->id][i],
				  name);
	return try_paths(search, false);
}

static bool try_binary(struct module_state *module, struct binary *binary)
{
	if (!binary)
		return false;
	adopt(module, binary);
	return true;
}

static bool try_server(struct search *search, enum served_file kind)
{
	struct module_state *module = search->module;
	AUTO_FREE char *path = debuginfod_fetch(module->space->store, module->space->space.reporter,
						kind, module->build_id, search->path);
	if (path)
		paths_add(&search->paths, "%s", path);
	return try_paths(search, false);
}

/* Only a build ID can show that a file is the right one for a saved trace. */
static bool try_described(struct search *search)
{
	struct module_state *module = search->module;
	struct store *store = module->space->store;
	struct paths *paths = &search->paths;
	if (!module->build_id.size) {
		search->refusal = arena_printf(&module->arena, "%s has no build ID to find it by",
					       search->path);
		return false;
	}
	if (store_sysroot(store))
		paths_add_rooted(paths, store_sysroot(store), search->path);
	paths_add(paths, "%s", search->path);
	paths_add_each(paths, store_search_paths(store)->solib_search_path, basename(search->path));
	paths_add_build_id(paths, store, module->build_id, "");
	paths_add_build_id(paths, store, module->build_id, ".debug");
	return try_paths(search, false) || try_server(search, SERVED_DEBUG_FILE);
}

static const char *remedy_for(const struct module_state *module)
{
	if (module->described)
		return module->build_id.size ? "name its debug file with --symbols"
					     : "link it with -Wl,--build-id";
	return module->module.is_program
		       ? "name the program that the target ran, or set the sysroot"
		       : "use \"set sysroot\" or \"set solib-search-path\"";
}

/* Such a file passed every check, but a core holds too little code to show a small change. */
static bool was_replaced_since(const struct search *search)
{
	const struct binary *binary = search->module->binary;
	const char *core = search->target ? core_path(search->target) : nullptr;
	struct stat dumped, used, original;
	return core && !binary->build_id.size && !stat(core, &dumped) &&
	       !stat(binary->path, &used) && !stat(search->path, &original) &&
	       used.st_dev == original.st_dev && used.st_ino == original.st_ino &&
	       used.st_mtime > dumped.st_mtime;
}

static void explain(struct search *search)
{
	struct module_state *module = search->module;
	struct arena *arena = &module->arena;
	const char *cause = search->refusal;
	bool across_link = search->target && search->target->kind == TARGET_REMOTE;
	if (!cause && module->build_id.size)
		cause = arena_printf(arena, "%s (build ID %s) was not found", search->path,
				     build_id_string(arena, module->build_id));
	else if (!cause)
		cause = arena_printf(arena, "%s was not found",
				     *search->path ? search->path : "the program");
	if (!module->binary)
		module->warning = module->problem =
			arena_printf(arena, "%s; %s", cause, remedy_for(module));
	else if (module->binary->from_memory && (search->refusal || !across_link))
		module->warning =
			arena_printf(arena, "%s; reading it from the target's memory", cause);
	else if (search->refusal)
		module->warning = arena_printf(arena, "%s; using %s%s", cause,
					       module->binary->remote ? "the target's " : "",
					       module->binary->path);
	else if (was_replaced_since(search))
		module->warning =
			arena_printf(arena,
				     "%s is newer than the core and has no build ID, so it "
				     "may be another build; link it with -Wl,--build-id",
				     search->path);
}

static void search_for(struct module_state *module, bool local_only)
{
	static const char deleted[] = " (deleted)";
	struct search search = {.module = module,
				.target = module->space->space.target,
				.path = module->module.path};
	size_t length = strlen(search.path);
	if (length > strlen(deleted) && !strcmp(search.path + length - strlen(deleted), deleted))
		search.path =
			arena_substring(&module->arena, search.path, length - strlen(deleted));

	bool found = module->described ? try_described(&search)
				       : try_named_places(&search) || try_likely_places(&search);
	if (!found && !local_only && search.target && !try_server(&search, SERVED_EXECUTABLE) &&
	    !try_binary(module, module_binary_from_stub(module, search.path)))
		try_binary(module, module_binary_from_memory(module));
	module->searched = found || !local_only || module->described;
	if (module->searched)
		explain(&search);
	paths_free(&search.paths);
}

struct binary *module_local_binary(struct module_state *module)
{
	if (!module->searched && !module->module.is_vdso)
		search_for(module, true);
	return module->binary;
}

struct binary *module_binary(struct module *module)
{
	struct module_state *state = module_state_of(module);
	if (!state->searched && module->is_vdso) {
		state->searched = true;
		if (!try_binary(state, module_binary_from_memory(state)))
			state->problem = "the target lacks the vDSO's memory";
	} else if (!state->searched) {
		search_for(state, false);
	}
	if (state->warning)
		report_warning(state->space->space.reporter, "%s.", state->warning);
	state->warning = nullptr;
	return state->binary;
}

const char *module_problem(struct module *module)
{
	return module_binary(module) ? nullptr : module_state_of(module)->problem;
}

struct bytes module_build_id(struct module *module)
{
	struct module_state *state = module_state_of(module);
	if (state->build_id.size)
		return state->build_id;
	struct binary *binary = module_local_binary(state);
	return binary ? binary->build_id : (struct bytes){};
}
