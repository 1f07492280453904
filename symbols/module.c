/* A module as the target's memory shows it. */
#include "symbols/module.h"

enum {
	IMAGE_HEADERS_MAX = 16384,
	VDSO_SIZE_MAX = 1 << 20,
	SMALLEST_PAGE = 4096,
};

struct module_state *module_create(struct space_state *space, const char *path)
{
	struct module_state *module = NEW(struct module_state);
	module->space = space;
	module->module.path = arena_string(&module->arena, path);
	return module;
}

struct module_state *module_of_library(struct space_state *space, const struct library *library)
{
	struct module_state *module = module_create(space, library->path);
	module->module.start = library->start;
	module->module.end = library->end;
	module->module.bias = library->bias;
	module->module.link_map = library->link_map;
	module->has_bias = library->dynamic || !library->end;
	module->dynamic = library->dynamic;
	module->build_id = bytes_copy(&module->arena, library->build_id);
	return module;
}

void module_destroy(struct module_state *module)
{
	arena_free(&module->arena);
	free(module);
}

uint64_t segments_base(const struct segment *segments, size_t count)
{
	const struct segment *first = segment_of_type(segments, count, PT_LOAD);
	return first ? first->address - first->offset : 0;
}

bool module_set_extent(struct module_state *module, const struct segment *segments, size_t count)
{
	uint64_t start = UINT64_MAX, end = 0;
	for (size_t i = 0; i < count; i++)
		if (segments[i].type == PT_LOAD && segments[i].memory_size) {
			start = MIN(start, segments[i].address);
			end = MAX(end, segments[i].address + segments[i].memory_size);
		}
	if (start >= end || start + module->module.bias >= end + module->module.bias)
		return false;
	module->module.start = start + module->module.bias;
	module->module.end = end + module->module.bias;
	return true;
}

static void read_build_id(struct module_state *module)
{
	uint8_t notes[IMAGE_HEADERS_SIZE];
	for (size_t i = 0; i < module->segment_count && !module->build_id.size; i++) {
		const struct segment *segment = &module->segments[i];
		if (segment->type != PT_NOTE)
			continue;
		size_t size = target_read(module->space->space.target,
					  segment->address + module->module.bias, notes,
					  MIN(segment->file_size, sizeof(notes)));
		module->build_id =
			bytes_copy(&module->arena, notes_build_id((struct bytes){notes, size}));
	}
}

static bool read_segments(struct module_state *module, uint64_t header, size_t size,
			  struct elf_image *image)
{
	alignas(8) uint8_t start[IMAGE_HEADERS_MAX];
	struct target *target = module->space->space.target;
	size = target_read(target, header, start, size);
	bool opened = succeeded(elf_image_open((struct bytes){start, size}, &module->arena, image));
	elf_image_close(image);
	return opened && image->arch == target->arch &&
	       (image->header.e_type == ET_EXEC || image->header.e_type == ET_DYN);
}

bool module_read_image(struct module_state *module, uint64_t header)
{
	struct elf_image image;
	module->header = header;
	if (!read_segments(module, header, IMAGE_HEADERS_SIZE, &image))
		return false;
	if (image.segment_count < image.header.e_phnum &&
	    (!read_segments(module, header, IMAGE_HEADERS_MAX, &image) ||
	     image.segment_count < image.header.e_phnum))
		return false;
	uint64_t bias = header - segments_base(image.segments, image.segment_count);
	if ((module->has_bias && bias != module->module.bias) ||
	    (image.header.e_type == ET_EXEC && bias))
		return false;
	module->module.bias = bias;
	if (!module_set_extent(module, image.segments, image.segment_count))
		return false;
	module->has_bias = true;
	module->segments = image.segments;
	module->segment_count = image.segment_count;
	read_build_id(module);
	return true;
}

const struct segment *module_segment(struct module_state *module, uint32_t type)
{
	if (module->segments)
		return segment_of_type(module->segments, module->segment_count, type);
	struct binary *binary = module_local_binary(module);
	return binary ? binary_segment(binary, type) : nullptr;
}

/* The vDSO is mapped whole, section headers included. */
static struct binary *vdso_from_memory(struct module_state *module)
{
	struct target *target = module->space->space.target;
	const struct mapping *mapping = target_mapping_at(target, module->header);
	uint64_t end =
		mapping ? mapping->end
			: (module->module.end + SMALLEST_PAGE - 1) & -(uint64_t)SMALLEST_PAGE;
	size_t size = MIN(end - module->header, VDSO_SIZE_MAX);
	AUTO_FREE uint8_t *copy = alloc_zeroed(size, 1);
	size = target_read(target, module->header, copy, size);
	return store_copy(module->space->store, module->module.path, (struct bytes){copy, size});
}

struct binary *module_binary_from_memory(struct module_state *module)
{
	struct target *target = module->space->space.target;
	AUTO_VEC VEC(struct mapping) pieces = {};
	uint8_t byte;
	if (!module->segments)
		return nullptr;
	if (module->module.is_vdso)
		return vdso_from_memory(module);
	for (size_t i = 0; i < module->segment_count; i++) {
		const struct segment *segment = &module->segments[i];
		if (segment->type != PT_LOAD || !segment->file_size)
			continue;
		struct mapping piece = {.start = module->module.bias + segment->address,
					.offset = segment->offset,
					.flags = segment->flags & PF_W ? MAPPING_WRITE : 0};
		piece.end = piece.start + segment->file_size;
		if (target->kind == TARGET_CORE && !target_read(target, piece.end - 1, &byte, 1))
			return nullptr;
		VEC_PUSH(&pieces, piece);
	}
	/* Given a build ID, the image is kept on disk, which only a slow link makes worthwhile. */
	struct bytes id = target->kind == TARGET_REMOTE ? module->build_id : (struct bytes){};
	struct image *image;
	if (!pieces.count || !succeeded(image_from_memory(target, module->module.path, id,
							  pieces.items, pieces.count, &image)))
		return nullptr;
	struct binary *binary = store_image(module->space->store, module->module.path, image);
	if (binary) {
		binary->from_memory = true;
		binary->image_bias = module->module.bias;
	}
	return binary;
}

struct binary *module_binary_from_stub(struct module_state *module, const char *path)
{
	struct target *target = module->space->space.target;
	struct image *image;
	if (target->kind != TARGET_REMOTE || !*path ||
	    !succeeded(image_open(target, path, module->build_id, &image)))
		return nullptr;
	struct binary *binary = store_image(module->space->store, path, image);
	return binary && !module_difference(module, binary) ? binary : nullptr;
}
