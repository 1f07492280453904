#include "symbols/module.h"

enum {
	STRING_STEP = 128,
};

struct space *space_create(struct store *store, const struct reporter *reporter)
{
	struct space_state *state = NEW(struct space_state);
	state->store = store;
	state->space.reporter = reporter;
	return &state->space;
}

static void drop_modules(struct space *space)
{
	VEC_EACH(module, &space->modules)
		module_destroy(module_state_of(*module));
	VEC_FREE(&space->modules);
	space->program = space_state_of(space)->last_hit = nullptr;
	space->generation++;
}

void space_destroy(struct space *space)
{
	if (!space)
		return;
	drop_modules(space);
	free(space_state_of(space)->program_path);
	free(space_state_of(space));
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE((*(struct module_state *const *)left)->module.start,
		       (*(struct module_state *const *)right)->module.start);
}

static bool is_unchanged(const struct module_state *old, const struct module_state *new)
{
	return old->module.start == new->module.start && old->module.bias == new->module.bias &&
	       old->module.is_program == new->module.is_program &&
	       !strcmp(old->module.path, new->module.path) &&
	       same_bytes(old->build_id, new->build_id);
}

/* Takes over what was found, but keeps each module that it already has. */
static void install(struct space *space, struct modules found)
{
	struct space_state *state = space_state_of(space);
	VEC_SORT(&found.list, compare_starts);
	size_t kept = 0, next_old = 0;
	bool changed = false;
	VEC_EACH(item, &found.list) {
		struct module_state *module = *item;
		if (kept && module->module.start < found.list.items[kept - 1]->module.end) {
			module_destroy(module);
			continue;
		}
		while (next_old < space->modules.count &&
		       space->modules.items[next_old]->start <= module->module.start) {
			struct module_state *old =
				module_state_of(space->modules.items[next_old++]);
			if (module == *item && is_unchanged(old, module)) {
				if (module->module.link_map)
					old->module.link_map = module->module.link_map;
				module = old;
			} else {
				module_destroy(old);
				changed = true;
			}
		}
		if (module == *item)
			changed = true;
		else
			module_destroy(*item);
		found.list.items[kept++] = module;
	}
	for (; next_old < space->modules.count; changed = true)
		module_destroy(module_state_of(space->modules.items[next_old++]));

	space->modules.count = 0;
	space->program = state->last_hit = nullptr;
	for (size_t i = 0; i < kept; i++) {
		struct module *module = &found.list.items[i]->module;
		VEC_PUSH(&space->modules, module);
		if (module->is_program)
			space->program = module;
	}
	state->read_link_map = false;
	space->generation += changed;
}

void space_refresh(struct space *space)
{
	AUTO_VEC struct modules found = {};
	if (space->target)
		space->arch = space->target->arch;
	discover_modules(space_state_of(space), &found);
	install(space, found);
}

void space_describe(struct space *space, const struct arch *arch, const struct library *modules,
		    size_t count)
{
	AUTO_VEC struct modules found = {};
	drop_modules(space);
	space->arch = arch;
	for (size_t i = 0; i < count; i++) {
		struct module_state *module = module_of_library(space_state_of(space), &modules[i]);
		module->described = module->has_bias = true;
		module_local_binary(module);
		VEC_PUSH(&found.list, module);
	}
	install(space, found);
}

static void rediscover(struct space *space)
{
	drop_modules(space);
	space_refresh(space);
	struct binary *program = nullptr;
	/* If the file that the user named is the wrong one, say so at once. */
	if (space->program && space_program_path(space))
		program = module_binary(space->program);
	if (!space->target)
		space->arch = program ? program->arch : nullptr;
}

struct error *space_set_program(struct space *space, const char *path)
{
	struct space_state *state = space_state_of(space);
	if (path) {
		struct binary *binary;
		TRY(store_open(state->store, path, &binary));
		if (!binary_segment(binary, PT_LOAD))
			return error_failed("%s: Not a program: it has nothing to load.", path);
	}
	char *copy = path ? alloc_string(path) : nullptr;
	free(state->program_path);
	state->program_path = copy;
	rediscover(space);
	return nullptr;
}

const char *space_program_path(const struct space *space)
{
	return space_state_of(space)->program_path;
}

struct error *space_set_target(struct space *space, struct target *target)
{
	drop_modules(space);
	space->target = target;
	rediscover(space);
	return nullptr;
}

struct error *space_follow_exec(struct space *space, struct target *target)
{
	TRY(space_set_target(space, nullptr));
	TRY(space_set_program(space, nullptr));
	return space_set_target(space, target);
}

void space_reload(struct space *space)
{
	store_forget(space_state_of(space)->store);
	rediscover(space);
}

struct module *space_module_at(const struct space *space, uint64_t address)
{
	struct module *module = space_state_of(space)->last_hit;
	if (module && address >= module->start && address < module->end)
		return module;
	for (size_t low = 0, high = space->modules.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		module = space->modules.items[middle];
		if (address < module->start)
			high = middle;
		else if (address >= module->end)
			low = middle + 1;
		else
			return space_state_of(space)->last_hit = module;
	}
	return nullptr;
}

uint64_t space_r_debug(struct space *space)
{
	return space->program ? link_map_r_debug(module_state_of(space->program)) : 0;
}

uint64_t module_link_map(struct module *module)
{
	struct space_state *state = module_state_of(module)->space;
	struct space *space = &state->space;
	if (module->link_map || state->read_link_map || !space->program)
		return module->link_map;
	struct layout list = {};
	link_map_read(module_state_of(space->program), &list);
	state->read_link_map = list.libraries.count;
	VEC_EACH(library, &list.libraries) {
		struct module *listed = space_module_at(space, library->dynamic);
		if (listed && !listed->link_map)
			listed->link_map = library->link_map;
	}
	VEC_FREE(&list.libraries);
	arena_free(&list.arena);
	return module->link_map;
}

/* From the image in memory where there is one, so that no file need be opened. */
static const struct segment *segment_at(struct module *module, uint64_t address)
{
	const struct module_state *state = module_state_of(module);
	if (state->segments)
		return segment_loaded_at(state->segments, state->segment_count,
					 address - module->bias);
	struct binary *binary = module_binary(module);
	return binary ? binary_load_segment_at(binary, address - module->bias) : nullptr;
}

static size_t read_file(struct space *space, uint64_t address, uint8_t *buffer, size_t size)
{
	struct module *module = space_module_at(space, address);
	const struct segment *segment = module ? segment_at(module, address) : nullptr;
	if (!segment || (space->target && (segment->flags & PF_W)))
		return 0;
	struct binary *binary = module_binary(module);
	if (!binary || binary->from_memory)
		return 0;
	uint64_t into = address - module->bias - segment->address;
	if (into >= segment->file_size) {
		size = MIN(size, segment->memory_size - into);
		memset(buffer, 0, size);
		return size;
	}
	struct bytes bytes = binary_bytes_at(binary, address - module->bias, size);
	if (bytes.size)
		memcpy(buffer, bytes.data, bytes.size);
	return bytes.size;
}

size_t space_read(struct space *space, uint64_t address, void *buffer, size_t size)
{
	struct target *target = space->target;
	/* Firmware is not verified, so its file may not stand in for it. */
	bool file_first = !target || (target->kind == TARGET_REMOTE && !target->bare_metal &&
				      !target_was_written(target, address, size));
	size_t done = 0;
	while (done < size) {
		uint8_t *rest = (uint8_t *)buffer + done;
		size_t step = file_first ? read_file(space, address + done, rest, size - done) : 0;
		if (!step && target)
			step = target_read(target, address + done, rest, size - done);
		if (!step && !file_first)
			step = read_file(space, address + done, rest, size - done);
		if (!step)
			break;
		done += step;
	}
	return done;
}

bool space_read_uint(struct space *space, uint64_t address, size_t size, uint64_t *value)
{
	uint8_t raw[8];
	if (size > sizeof(raw) || space_read(space, address, raw, size) < size)
		return false;
	*value = load_le(raw, size);
	return true;
}

const char *space_read_string(struct space *space, struct arena *arena, uint64_t address,
			      size_t limit)
{
	AUTO_TEXT struct text text = {};
	char piece[STRING_STEP];
	while (text.length <= limit) {
		uint64_t at = address + text.length;
		size_t size = space_read(space, at, piece, sizeof(piece) - at % sizeof(piece));
		size_t length = strnlen(piece, size);
		if (!size)
			break;
		text_append(&text, piece, length);
		if (length < size)
			return text.length <= limit ? arena_string(arena, text_string(&text))
						    : nullptr;
	}
	return nullptr;
}

bool space_is_code(struct space *space, uint64_t address)
{
	struct module *module = space_module_at(space, address);
	const struct segment *segment = module ? segment_at(module, address) : nullptr;
	if (segment && (segment->flags & PF_X))
		return true;
	const struct mapping *mapping =
		space->target ? target_mapping_at(space->target, address) : nullptr;
	if (mapping)
		return mapping->flags & MAPPING_EXECUTE;
	/* A minidump may give nothing but a module's extent. */
	return module && !module_state_of(module)->segments && !module_binary(module);
}
