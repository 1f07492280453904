/* What the parts of an address space share. */
#pragma once

#include "symbols/store.h"

enum {
	IMAGE_HEADERS_SIZE = 1024, /* enough for the program headers and build ID of most modules */
	PATH_LENGTH_MAX = 4096,
};

struct module_state {
	struct module module;
	struct space_state *space;

	/* What the target says of it; each part may be unknown. */
	uint64_t header;                /* where its ELF header is loaded */
	uint64_t dynamic;               /* and its dynamic section */
	bool has_bias;                  /* else `module.bias` is a guess until a file is found */
	struct bytes build_id;          /* empty if it has none, or if `segments` is unknown too */
	const struct segment *segments; /* from its image in memory */
	size_t segment_count;

	bool described; /* by space_describe */
	bool searched;
	struct binary *binary;
	const char *problem; /* why there is no binary */
	const char *warning; /* held back until the module is used */
	struct arena arena;
};

struct modules {
	VEC(struct module_state *) list;
};

struct space_state {
	struct space space;
	struct store *store;
	char *program_path; /* as the user named it */
	bool read_link_map;
	struct module *last_hit;
};

static inline struct module_state *module_state_of(struct module *module)
{
	return CONTAINER_OF(module, struct module_state, module);
}

static inline struct space_state *space_state_of(const struct space *space)
{
	return CONTAINER_OF(space, struct space_state, space);
}

/* module.c */
struct module_state *module_create(struct space_state *space, const char *path);
struct module_state *module_of_library(struct space_state *space, const struct library *library);
void module_destroy(struct module_state *module);
/* Takes the segments, build ID, bias and extent from the ELF header that is loaded at `header`. */
bool module_read_image(struct module_state *module, uint64_t header);
/* Sets the extent from segments and the bias; false if they describe nothing. */
bool module_set_extent(struct module_state *module, const struct segment *segments, size_t count);
/* The file address at which the start of the file is loaded. */
uint64_t segments_base(const struct segment *segments, size_t count);
/* These give the module's file as far as its loaded image holds it, or through the stub; or null.
 */
struct binary *module_binary_from_memory(struct module_state *module);
struct binary *module_binary_from_stub(struct module_state *module, const char *path);
/* The first segment of that type, from the image or else the file; or null. */
const struct segment *module_segment(struct module_state *module, uint32_t type);

/* locate.c */
/* Looks for the file on this machine alone, and says nothing. */
struct binary *module_local_binary(struct module_state *module);

/* verify.c */
/* The bias that the module has if `binary` is its file. */
uint64_t module_bias_with(const struct module_state *module, const struct binary *binary);
/* Null if the file is the module's; else a clause, in the module's arena, on how it differs. */
const char *module_difference(struct module_state *module, struct binary *binary);

/* discover.c */
/* Finds the modules of the space's target, or of its program at rest, in any order. */
void discover_modules(struct space_state *space, struct modules *found);

/* link_map.c */
/* Appends the loader's list, with its strings in the layout's arena. */
void link_map_read(struct module_state *program, struct layout *layout);
uint64_t link_map_r_debug(struct module_state *program);
