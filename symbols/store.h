/* What the parts of symbols/ that look for files share. */
#pragma once

#include "support/text.h"
#include "symbols/space.h"

/* Makes store_open read files afresh. Those opened before stay valid. */
void store_forget(struct store *store);
/* These give a binary that lives as long as the store, or null. This one takes over `image`. */
struct binary *store_image(struct store *store, const char *name, struct image *image);
/* Equal contents give the same binary. */
struct binary *store_copy(struct store *store, const char *name, struct bytes contents);
/* A file that store_offer was given. */
struct offer {
	const struct offer *next;
	const char *path;
	struct bytes build_id;
	bool has_debug_content;
};

/* A list that holds every offer of that build, and perhaps others. Accepts a null store. */
const struct offer *store_offers(const struct store *store, struct bytes id);
/* Null for a binary without a store, or an unset or trivial sysroot. */
const char *store_sysroot(const struct store *store);

struct paths {
	VEC(const char *) list;
	struct arena arena;
};

#define AUTO_PATHS CLEANUP(paths_free)

void paths_free(struct paths *paths);
void paths_add(struct paths *paths, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds DIRECTORY/`name` for each of a colon-separated list. Either may be null. */
void paths_add_each(struct paths *paths, const char *directories, const char *name);
/* Adds `path` as a process whose "/" is `root` would find it: links and ".." stay inside. */
void paths_add_rooted(struct paths *paths, const char *root, const char *path);
/* Adds `name` under each debug file directory, inside the sysroot and outside. */
void paths_add_debug(struct paths *paths, struct store *store, const char *name);
/* The same for the name under which a file with this build ID is kept. */
void paths_add_build_id(struct paths *paths, struct store *store, struct bytes id,
			const char *suffix);

/* These give strings in `arena`. */
const char *path_directory(struct arena *arena, const char *path);
const char *build_id_string(struct arena *arena, struct bytes id);

enum served_file {
	SERVED_DEBUG_FILE,
	SERVED_EXECUTABLE,
};

/* Downloads from the servers in DEBUGINFOD_URLS, if any, and gives a path to free; or null. */
char *debuginfod_fetch(struct store *store, const struct reporter *reporter, enum served_file kind,
		       struct bytes id, const char *name);
