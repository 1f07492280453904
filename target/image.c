#include "target/image.h"

#include "support/cache.h"
#include "support/file.h"
#include "target/elf_image.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <zlib.h>

enum {
	BLOCK_SIZE = 1024,
	STEP_BYTES = 1 << 16, /* between looks at Ctrl-C */
	/* Code is read in many small steps, and a round trip costs more than these bytes. */
	READ_AROUND = 2 * BLOCK_SIZE,
	/* In the cache, each run of blocks follows its offset, size and CRC-32. */
	RECORD_HEADER = 8 + 4 + 4,
	RECORD_BYTES_MAX = 1 << 24,
	HEADERS_MAX = 1 << 16, /* of the program headers, and of the notes */
};

#define IMAGE_BYTES_MAX (UINT64_C(1) << (sizeof(size_t) == 8 ? 36 : 30))

struct image {
	struct target *target; /* Null once that is gone */
	struct image *next;
	char *path;
	int64_t file;               /* the target's handle, unless there are pieces */
	VEC(struct mapping) pieces; /* where in memory it lies */
	uint8_t *data;
	size_t size;
	bool *present;    /* for each block */
	char *cache_name; /* Null if it has no identity to be kept under */
	uint64_t fetched; /* bytes, for the progress display */
	bool unsaved, warned;
};

typedef VEC(struct read_request) request_list;

static size_t block_count(uint64_t size)
{
	return (size_t)((size + BLOCK_SIZE - 1) / BLOCK_SIZE);
}

static void mark_present(struct image *image, uint64_t offset, uint64_t size)
{
	memset(image->present + offset / BLOCK_SIZE, true, block_count(size));
}

/* The loader changes what is writable, differently in each process. */
static bool is_lasting(struct image *image, size_t block)
{
	uint64_t start = (uint64_t)block * BLOCK_SIZE;
	VEC_EACH(piece, &image->pieces)
		if ((piece->flags & MAPPING_WRITE) && piece->offset < start + BLOCK_SIZE &&
		    start < piece->offset + (piece->end - piece->start))
			return false;
	return image->present[block];
}

static uint32_t record_sum(const uint8_t *header, struct bytes run)
{
	return (uint32_t)crc32(crc32(0, header, RECORD_HEADER - 4), run.data, (unsigned)run.size);
}

static void save(struct image *image)
{
	if (!image->unsaved || !image->cache_name)
		return;
	image->unsaved = false;
	AUTO_ARENA struct arena headers = {};
	AUTO_VEC VEC(struct bytes) parts = {};
	size_t blocks = block_count(image->size);
	for (size_t first = 0, end; first < blocks; first = MAX(end, first + 1)) {
		end = first;
		while (end < blocks && is_lasting(image, end) &&
		       end - first < RECORD_BYTES_MAX / BLOCK_SIZE)
			end++;
		if (end == first)
			continue;
		size_t offset = first * BLOCK_SIZE;
		struct bytes run = {image->data + offset,
				    MIN(end * BLOCK_SIZE, image->size) - offset};
		uint8_t *header = arena_alloc(&headers, RECORD_HEADER);
		store_le(header, 8, offset);
		store_le(header + 8, 4, run.size);
		store_le(header + 12, 4, record_sum(header, run));
		VEC_PUSH(&parts, (struct bytes){header, RECORD_HEADER});
		VEC_PUSH(&parts, run);
	}
	cache_store(image->cache_name, parts.items, parts.count);
}

static void restore(struct image *image)
{
	struct bytes saved = cache_map(image->cache_name);
	for (struct cursor cursor = cursor_over(saved); cursor_left(&cursor);) {
		const uint8_t *header = cursor.at;
		uint64_t offset = cursor_u64(&cursor);
		uint32_t size = cursor_u32(&cursor), sum = cursor_u32(&cursor);
		struct bytes run = {cursor_take(&cursor, size), size};
		if (cursor.failed || offset % BLOCK_SIZE || offset > image->size ||
		    size > image->size - offset || sum != record_sum(header, run))
			break;
		memcpy(image->data + offset, run.data, size);
		mark_present(image, offset, size);
		image->unsaved = false;
	}
	file_unmap(saved);
}

/* Only hex digits go into the name, so nothing that a stub says can lead out of the cache. */
static void use_cache(struct image *image, struct bytes build_id)
{
	if (!build_id.size || build_id.size > BUILD_ID_MAX)
		return;
	struct text name = {};
	text_add(&name, image->pieces.count ? "memory-" : "remote-");
	text_add_hex(&name, build_id.data, build_id.size);
	/* A stripped file has the same build ID as the whole one. */
	text_printf(&name, "-%zx-%08lx", image->size,
		    crc32(0, image->data, (unsigned)MIN(image->size, BLOCK_SIZE)));
	image->cache_name = text_take(&name);
	restore(image);
}

static struct error *read_pieces(struct image *image, request_list *ranges)
{
	AUTO_VEC request_list reads = {};
	VEC_EACH(range, ranges) {
		range->done = range->size;
		VEC_EACH(piece, &image->pieces) {
			uint64_t start = MAX(range->address, piece->offset);
			uint64_t end = MIN(range->address + range->size,
					   piece->offset + (piece->end - piece->start));
			if (start < end)
				VEC_PUSH(&reads,
					 (struct read_request){
						 piece->start + (start - piece->offset),
						 image->data + start, (size_t)(end - start), 0});
		}
	}
	target_read_many(image->target, reads.items, reads.count);
	VEC_EACH(read, &reads)
		if (read->done < read->size)
			return error_memory(read->address + read->done);
	return nullptr;
}

static struct error *read_ranges(struct image *image, request_list *ranges)
{
	struct target *target = image->target;
	if (report_interrupted(target->reporter))
		return error_create(ERROR_INTERRUPTED, "Quit");
	TRY(image->pieces.count
		    ? read_pieces(image, ranges)
		    : target->ops->files->read(target, image->file, ranges->items, ranges->count));
	VEC_EACH(range, ranges) {
		if (range->done < range->size)
			return error_failed("The file has become shorter.");
		mark_present(image, range->address, range->size);
		image->fetched += range->size;
		image->unsaved = true;
	}
	ranges->count = 0;
	return nullptr;
}

static struct error *bring(struct image *image, const size_t *blocks, size_t count)
{
	AUTO_FREE char *task = alloc_printf("Reading %s from the target", image->path);
	AUTO_VEC request_list ranges = {};
	uint64_t total = image->fetched + (uint64_t)count * BLOCK_SIZE;
	for (size_t i = 0; i < count; i++) {
		size_t offset = blocks[i] * BLOCK_SIZE,
		       size = MIN(image->size - offset, BLOCK_SIZE);
		if (ranges.count && blocks[i - 1] + 1 == blocks[i])
			ranges.items[ranges.count - 1].size += size;
		else
			VEC_PUSH(&ranges,
				 (struct read_request){offset, image->data + offset, size, 0});
		size_t in_step = i % (STEP_BYTES / BLOCK_SIZE);
		if (!in_step && image->target->kind == TARGET_REMOTE)
			report_progress(image->target->reporter, task, image->fetched, total);
		if (i + 1 == count || in_step + 1 == STEP_BYTES / BLOCK_SIZE)
			TRY(read_ranges(image, &ranges));
	}
	return nullptr;
}

static struct error *fetch_span(struct image *image, uint64_t start, uint64_t end)
{
	AUTO_VEC VEC(size_t) absent = {};
	size_t limit = block_count(MIN(end, image->size));
	for (size_t block = (size_t)(start / BLOCK_SIZE); block < limit; block++)
		if (!image->present[block])
			VEC_PUSH(&absent, block);
	if (!absent.count)
		return nullptr;
	if (!image->target)
		return error_create(ERROR_DISCONNECTED, "Remote connection closed");
	struct error *error = bring(image, absent.items, absent.count);
	if (image->target->kind == TARGET_REMOTE)
		report_progress(image->target->reporter, nullptr, 0, 0);
	return error;
}

static bool tolerate(struct image *image, struct error *error)
{
	if (error && image->target) {
		image->target->fetch_interrupted |= error->kind == ERROR_INTERRUPTED;
		if (!image->warned && error->kind != ERROR_INTERRUPTED)
			report_warning(image->target->reporter,
				       "Cannot read %s from the target: %s", image->path,
				       error->message);
		image->warned = true;
	}
	return succeeded(error);
}

bool image_fetch(struct image *image, uint64_t offset, uint64_t size)
{
	if (offset > image->size || size > image->size - offset)
		return false;
	size_t first = (size_t)(offset / BLOCK_SIZE);
	if (!size || !memchr(image->present + first, false, block_count(offset + size) - first))
		return true;
	/* In memory, what lies around may be missing. */
	uint64_t unit = image->pieces.count ? 1 : READ_AROUND, end = offset + size + unit - 1;
	return tolerate(image, fetch_span(image, offset - offset % unit, end - end % unit));
}

struct bytes image_bytes(const struct image *image)
{
	return (struct bytes){image->data, image->size};
}

static struct image *create(struct target *target, const char *path)
{
	struct image *image = NEW(struct image);
	image->target = target;
	image->next = target->images;
	image->path = alloc_string(path);
	target->images = image;
	return image;
}

static struct error *reserve(struct image *image, uint64_t size)
{
	if (!size || size > IMAGE_BYTES_MAX)
		return error_failed("%s on the target is empty or too large.", image->path);
	void *data = mmap(nullptr, (size_t)size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (data == MAP_FAILED)
		return error_errno("Cannot make room for %s", image->path);
	image->data = data;
	image->size = (size_t)size;
	image->present = alloc_zeroed(block_count(size), sizeof(bool));
	return nullptr;
}

/* The first block nearly always holds all of this, but patchelf moves notes to the end. */
static struct error *check_build_id(struct image *image, struct bytes build_id)
{
	AUTO_ARENA struct arena arena = {};
	AUTO_ELF_IMAGE struct elf_image elf = {};
	struct bytes all = image_bytes(image);
	if (memmem(all.data, MIN(all.size, BLOCK_SIZE), build_id.data, build_id.size))
		return nullptr;
	TRY(elf_image_open(bytes_within(all, 0, BLOCK_SIZE), &arena, &elf));
	uint64_t start = MIN(elf.header.e_phoff, all.size);
	uint64_t end = start + MIN(elf.header.e_phnum * sizeof(Elf64_Phdr), HEADERS_MAX);
	elf_image_close(&elf);
	TRY(fetch_span(image, start, end));
	TRY(elf_image_open(bytes_within(all, 0, MAX(end, BLOCK_SIZE)), &arena, &elf));
	uint64_t budget = HEADERS_MAX;
	for (size_t i = 0; i < elf.segment_count; i++) {
		const struct segment *segment = &elf.segments[i];
		struct bytes notes =
			bytes_within(all, segment->offset, MIN(segment->file_size, budget));
		if (segment->type != PT_NOTE || !notes.size)
			continue;
		budget -= notes.size;
		TRY(fetch_span(image, segment->offset, segment->offset + notes.size));
		if (same_bytes(notes_build_id(notes), build_id))
			return nullptr;
	}
	return error_failed("%s on the target has been replaced since it was loaded.", image->path);
}

static struct error *identify(struct image *image, struct bytes build_id)
{
	TRY(fetch_span(image, 0, BLOCK_SIZE));
	if (build_id.size && !image->pieces.count)
		TRY(check_build_id(image, build_id));
	use_cache(image, build_id);
	return nullptr;
}

static struct error *finish(struct image *image, uint64_t size, struct bytes build_id,
			    struct image **result)
{
	struct error *error = reserve(image, size);
	error = error ? error : identify(image, build_id);
	if (error) {
		image->target->fetch_interrupted |= error->kind == ERROR_INTERRUPTED;
		image_destroy(image);
	}
	*result = error ? nullptr : image;
	return error;
}

struct error *image_open(struct target *target, const char *path, struct bytes build_id,
			 struct image **image)
{
	if (!target->ops->files)
		return error_create(ERROR_UNSUPPORTED, "This target has no files of its own.");
	int64_t file = 0;
	uint64_t size = 0;
	TRY(target->ops->files->open(target, path, &file, &size));
	struct image *made = create(target, path);
	made->file = file;
	return finish(made, size, build_id, image);
}

struct error *image_from_memory(struct target *target, const char *path, struct bytes build_id,
				const struct mapping *pieces, size_t count, struct image **image)
{
	if (!count)
		return error_create(ERROR_UNSUPPORTED, "%s cannot be read from memory.", path);
	struct image *made = create(target, path);
	uint64_t size = 0;
	for (const struct mapping *piece = pieces; piece < pieces + count; piece++) {
		bool sane = piece->start <= piece->end && piece->offset <= IMAGE_BYTES_MAX &&
			    piece->end - piece->start <= IMAGE_BYTES_MAX;
		size = sane ? MAX(size, piece->offset + (piece->end - piece->start)) : UINT64_MAX;
		VEC_PUSH(&made->pieces, *piece);
	}
	return finish(made, size, build_id, image);
}

static void detach(struct image *image)
{
	struct target *target = image->target;
	save(image);
	if (!image->pieces.count)
		target->ops->files->close(target, image->file);
	struct image **link = &target->images;
	while (*link != image)
		link = &(*link)->next;
	*link = image->next;
	image->target = nullptr;
}

void image_detach_all(struct target *target)
{
	while (target->images)
		detach(target->images);
}

void image_detach_memory(struct target *target)
{
	for (struct image *image = target->images, *next; image; image = next) {
		next = image->next;
		if (image->pieces.count)
			detach(image);
	}
}

void image_destroy(struct image *image)
{
	if (!image)
		return;
	if (image->target)
		detach(image);
	if (image->data)
		munmap(image->data, image->size);
	VEC_FREE(&image->pieces);
	free(image->present);
	free(image->cache_name);
	free(image->path);
	free(image);
}
