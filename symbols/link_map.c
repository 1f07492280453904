/* The dynamic loader's list of modules, which glibc, musl and uClibc all lay out alike. */
#include "symbols/module.h"

enum {
	DYNAMIC_ENTRIES_MAX = 1024,
	LINK_MAP_ENTRIES_MAX = 65536,
	NAMESPACES_MAX = 256,
};

enum r_debug_word {
	R_DEBUG_VERSION,
	R_DEBUG_MAP,
	R_DEBUG_NEXT = 5, /* from version 2 */
};

enum link_map_word {
	LINK_MAP_BIAS,
	LINK_MAP_NAME,
	LINK_MAP_DYNAMIC,
	LINK_MAP_NEXT,
	LINK_MAP_PREVIOUS,
	LINK_MAP_WORDS,
};

static bool read_words(struct target *target, uint64_t address, uint64_t *words, size_t count)
{
	uint8_t raw[8 * (R_DEBUG_NEXT + 1)];
	size_t size = target->arch->word_size;
	if (target_read(target, address, raw, count * size) < count * size)
		return false;
	for (size_t i = 0; i < count; i++)
		words[i] = load_le(raw + i * size, size);
	return true;
}

uint64_t link_map_r_debug(struct module_state *program)
{
	struct target *target = program->space->space.target;
	const struct segment *dynamic = target ? module_segment(program, PT_DYNAMIC) : nullptr;
	if (!dynamic)
		return 0;
	uint64_t address = program->module.bias + dynamic->address, entry[2];
	for (size_t i = 0; i < DYNAMIC_ENTRIES_MAX; i++, address += 2 * target->arch->word_size) {
		if (!read_words(target, address, entry, 2) || entry[0] == DT_NULL)
			break;
		if (entry[0] == DT_DEBUG)
			return entry[1];
	}
	return 0;
}

static void read_list(struct space *space, uint64_t entry, struct layout *layout)
{
	uint64_t words[LINK_MAP_WORDS], previous = 0;
	while (entry && layout->libraries.count < LINK_MAP_ENTRIES_MAX &&
	       read_words(space->target, entry, words, LINK_MAP_WORDS) &&
	       words[LINK_MAP_PREVIOUS] == previous) {
		const char *path = space_read_string(space, &layout->arena, words[LINK_MAP_NAME],
						     PATH_LENGTH_MAX);
		VEC_PUSH(&layout->libraries, (struct library){.path = path ? path : "",
							      .bias = words[LINK_MAP_BIAS],
							      .dynamic = words[LINK_MAP_DYNAMIC],
							      .link_map = entry});
		previous = entry;
		entry = words[LINK_MAP_NEXT];
	}
}

void link_map_read(struct module_state *program, struct layout *layout)
{
	struct space *space = &program->space->space;
	uint64_t r_debug = link_map_r_debug(program), words[R_DEBUG_NEXT + 1];
	for (size_t i = 0; i < NAMESPACES_MAX && r_debug; i++) {
		if (!read_words(space->target, r_debug, words, R_DEBUG_MAP + 1))
			return;
		read_list(space, words[R_DEBUG_MAP], layout);
		if ((uint32_t)words[R_DEBUG_VERSION] < 2 ||
		    !read_words(space->target, r_debug, words, R_DEBUG_NEXT + 1))
			return;
		r_debug = words[R_DEBUG_NEXT];
	}
}
