/* An address space: the modules of a program, bound to a target or still at rest. */
#pragma once

#include "symbols/binary.h"
#include "target/target.h"

/* Opens each file once, for any number of spaces, and says where to look for files. */
struct store;

/* The strings are owned, from malloc; null means the default. */
struct search_paths {
	char *sysroot;
	char *solib_search_path;    /* colon-separated */
	char *debug_file_directory; /* colon-separated */
	bool no_debug_info;
	bool no_debuginfod; /* whatever DEBUGINFOD_URLS says */
};

struct store *store_create(const struct reporter *reporter);
void store_destroy(struct store *store);
/* After changing these, call space_reload. */
struct search_paths *store_search_paths(struct store *store);
/* The file as it is now. The binary lives as long as the store. */
[[nodiscard]] struct error *store_open(struct store *store, const char *path,
				       struct binary **binary);
/* Makes a program, library or debug file findable by its build ID. */
[[nodiscard]] struct error *store_offer(struct store *store, const char *path);
/* Closes every file; no space may be using it. */
void store_clear(struct store *store);
/* How many files it holds open. */
size_t store_count(const struct store *store);
/* The path of a file that was written to while in use, until space_reload; or null. */
const char *store_overwritten(const struct store *store);

/* One loaded ELF object. It stays valid until the space's `generation` changes. */
struct module {
	uint64_t start, end; /* in the target */
	uint64_t bias;       /* target address minus file address */
	const char *path;    /* as the target names it */
	uint64_t link_map;   /* its entry in the loader's list, if read yet; see module_link_map */
	bool is_program, is_loader, is_vdso;
};

struct space {
	const struct arch *arch; /* Null with neither program nor target */
	struct target *target;   /* borrowed; may be null */
	const struct reporter *reporter;
	VEC(struct module *) modules; /* sorted by address */
	struct module *program;       /* may be null */
	unsigned generation;          /* changes whenever the modules or their files do */
};

struct space *space_create(struct store *store, const struct reporter *reporter);
void space_destroy(struct space *space);
/* Names the executable, or forgets it given null. With no target it sits at its file addresses. */
[[nodiscard]] struct error *space_set_program(struct space *space, const char *path);
/* The executable that was named, or null. */
const char *space_program_path(const struct space *space);
/*
 * Binds a target, or none, and finds its modules; the program too, if it was not named. Unbind a
 * target before destroying it.
 */
[[nodiscard]] struct error *space_set_target(struct space *space, struct target *target);
/* Forgets the program and binds the target anew, which has just executed another. */
[[nodiscard]] struct error *space_follow_exec(struct space *space, struct target *target);
/*
 * Gives a space without a target these modules, by path, bias, build ID and a part of their extent.
 * It serves only for naming, since a module's binary may be its debug file alone.
 */
void space_describe(struct space *space, const struct arch *arch, const struct library *modules,
		    size_t count);
/* Reads the target's modules again, keeping those that are unchanged. */
void space_refresh(struct space *space);
/* Looks for every module's file again. */
void space_reload(struct space *space);

struct module *space_module_at(const struct space *space, uint64_t address);
/* The module's verified file, found on first use; null, after one warning, if there is none. */
struct binary *module_binary(struct module *module);
/* Why module_binary gave null, as a clause that includes the remedy. */
const char *module_problem(struct module *module);
/* As the target has it, else as the file does; may be empty. */
struct bytes module_build_id(struct module *module);
/* The address of its entry in the loader's list, which is read on first use; or 0. */
uint64_t module_link_map(struct module *module);
/* The address of the loader's `struct r_debug`; 0 if there is none yet. */
uint64_t space_r_debug(struct space *space);

/* Reads the target, and verified files for what it cannot have changed. Gives the bytes read. */
size_t space_read(struct space *space, uint64_t address, void *buffer, size_t size);
/* A little-endian integer of up to 8 bytes. */
bool space_read_uint(struct space *space, uint64_t address, size_t size, uint64_t *value);
/* A terminated string of at most `limit` bytes, in `arena`; or null. */
const char *space_read_string(struct space *space, struct arena *arena, uint64_t address,
			      size_t limit);
/* Whether `address` lies in an executable segment of a module, or an executable mapping. */
bool space_is_code(struct space *space, uint64_t address);
