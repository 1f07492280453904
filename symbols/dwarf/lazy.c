/*
 * Address space is reserved for the whole section and filled a chunk at a time. Checkpoints of the
 * inflater, which are also kept in the cache, let it start in the middle of the stream.
 */
#include "symbols/dwarf/lazy.h"

#include <elf.h>
#include <sys/mman.h>

#include "symbols/dwarf/inflater.h"
#include "symbols/dwarf/records.h"

enum {
	COMPRESS_ZSTD = 2,
	CHUNK = 32 << 10,
	MAX_RATIO = 2048, /* deflate cannot pass 1,032 */
	MIN_CHECKPOINT_SPACING = (512 << 10) / CHUNK,
	MAX_CHECKPOINTS = 256,
	/* In a larger section, what is merely passed over is not worth its memory. */
	MAX_KEPT_WHOLE = 32 << 20,
	PROGRESS_SPACING = (16 << 20) / CHUNK,
};

#define MAX_INFLATED_SIZE MIN((uint64_t)64 << 30, SIZE_MAX / 2)

struct lazy_section {
	struct binary *elf;
	const struct section *header;
	uint8_t *data;
	uint64_t size;

	/* The rest is for compressed sections, and counts in chunks. */
	struct bytes compressed;
	bool zstd;
	bool *filled;
	size_t sound; /* how many come before any damage */
	struct inflater *inflater;
	size_t position;
	struct records *checkpoints; /* by the chunk that follows; null if there can be none */
	size_t spacing;
};

static size_t chunk_count(const struct lazy_section *section)
{
	return (section->size + CHUNK - 1) / CHUNK;
}

/* Reads an ELF compression header, or GNU's older one. */
static bool read_header(struct lazy_section *section, struct bytes stored)
{
	struct cursor cursor = cursor_over(stored);
	bool known;
	if (section->header->flags & SHF_COMPRESSED) {
		size_t word = section->elf->arch->word_size;
		uint32_t type = (uint32_t)cursor_uint(&cursor, word);
		section->size = cursor_uint(&cursor, word);
		cursor_take(&cursor, word);
		section->zstd = type == COMPRESS_ZSTD;
		known = type == ELFCOMPRESS_ZLIB || section->zstd;
	} else {
		known = cursor_u32(&cursor) == load_le("ZLIB", 4);
		section->size = __builtin_bswap64(cursor_u64(&cursor));
	}
	section->compressed = (struct bytes){cursor.at, cursor_left(&cursor)};
	return known && !cursor.failed;
}

static const char *prepare_to_inflate(struct lazy_section *section, struct bytes stored)
{
	if (!read_header(section, stored))
		return "it is compressed in an unknown way";
	if (section->size > MAX_INFLATED_SIZE || section->size / MAX_RATIO > stored.size)
		return "it claims to inflate to an unreasonable size";
	/* The spare chunk absorbs a library's reads just past the end. */
	void *data = mmap(nullptr, section->size + CHUNK, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (data == MAP_FAILED)
		return "there is no room to inflate it";
	section->data = data;
	section->sound = chunk_count(section);
	section->filled = alloc_zeroed(section->sound + 1, sizeof(bool));
	section->spacing = MAX(MIN_CHECKPOINT_SPACING, section->sound / MAX_CHECKPOINTS);
	return nullptr;
}

struct lazy_section *lazy_open(struct binary *elf, const char *name)
{
	const struct section *header = binary_section(elf, name);
	bool gnu_style = !header;
	if (gnu_style) {
		AUTO_FREE char *old_name = alloc_printf(".z%s", name + 1);
		header = binary_section(elf, old_name);
	}
	struct bytes stored = binary_section_bytes(elf, header);
	if (!header || !stored.size)
		return nullptr;
	struct lazy_section *section = NEW(struct lazy_section);
	section->elf = elf;
	section->header = header;
	if (!gnu_style && !(header->flags & SHF_COMPRESSED)) {
		section->data = (uint8_t *)stored.data;
		section->size = stored.size;
		return section;
	}
	const char *problem = prepare_to_inflate(section, stored);
	if (!problem)
		return section;
	report_warning(elf->reporter, "Ignoring %s of %s: %s.", name, elf->path, problem);
	free(section);
	return nullptr;
}

void lazy_close(struct lazy_section *section)
{
	if (section && section->filled) {
		records_close(section->checkpoints);
		inflater_destroy(section->inflater);
		munmap(section->data, section->size + CHUNK);
		free(section->filled);
	}
	free(section);
}

uint64_t lazy_size(const struct lazy_section *section)
{
	return section ? section->size : 0;
}

struct bytes lazy_view(struct lazy_section *section)
{
	return section ? (struct bytes){section->data, section->size} : (struct bytes){};
}

static void restart(struct lazy_section *section)
{
	bool first = !section->inflater;
	inflater_destroy(section->inflater);
	section->inflater = inflater_create(section->compressed, section->zstd);
	section->position = 0;
	if (first && section->sound > 2 * section->spacing &&
	    inflater_can_resume(section->inflater))
		section->checkpoints =
			records_open(section->elf, section->elf, section->header->name + 1);
}

/* Brings the inflater to the nearest point that it can reach at or before `chunk`. */
static void approach(struct lazy_section *section, size_t chunk)
{
	if (!section->inflater)
		restart(section);
	size_t reached = section->position <= chunk ? section->position : 0;
	for (size_t at = chunk - chunk % section->spacing; at > reached; at -= section->spacing) {
		if (inflater_resume(section->inflater, records_get(section->checkpoints, at))) {
			section->position = at;
			return;
		}
	}
	if (section->position > chunk)
		restart(section);
}

static bool inflate_next(struct lazy_section *section, bool wanted)
{
	size_t chunk = section->position++;
	if (section->checkpoints && chunk && chunk % section->spacing == 0 &&
	    !records_get(section->checkpoints, chunk).size)
		records_put(section->checkpoints, chunk, inflater_save(section->inflater));
	bool keep = !section->filled[chunk] &&
		    (wanted || !section->checkpoints || section->size <= MAX_KEPT_WHOLE);
	uint8_t scratch[CHUNK];
	uint64_t offset = (uint64_t)chunk * CHUNK;
	if (!inflater_read(section->inflater, keep ? section->data + offset : scratch,
			   MIN(CHUNK, section->size - offset))) {
		section->sound = chunk;
		report_warning(section->elf->reporter, "Section %s of %s is damaged.",
			       section->header->name, section->elf->path);
		return false;
	}
	section->filled[chunk] |= keep;
	return true;
}

static bool fill(struct lazy_section *section, size_t chunk)
{
	if (chunk >= section->sound)
		return false;
	approach(section, chunk);
	size_t start = section->position;
	bool sound = true;
	while (sound && section->position <= chunk) {
		sound = inflate_next(section, section->position == chunk);
		if ((section->position - start) % PROGRESS_SPACING == 0)
			report_progress(section->elf->reporter, "Inflating debug information",
					section->position - start, chunk + 1 - start);
	}
	if (section->position - start >= PROGRESS_SPACING)
		report_progress(section->elf->reporter, nullptr, 0, 0);
	return sound;
}

struct bytes lazy_read(struct lazy_section *section, uint64_t offset, uint64_t size)
{
	if (offset >= lazy_size(section))
		return (struct bytes){};
	uint64_t end = offset + MIN(size, section->size - offset);
	for (size_t chunk = offset / CHUNK; section->filled && (uint64_t)chunk * CHUNK < end;
	     chunk++) {
		if (!section->filled[chunk] && !fill(section, chunk)) {
			end = MAX(offset, (uint64_t)chunk * CHUNK);
			break;
		}
	}
	return (struct bytes){section->data + offset, end - offset};
}

const char *lazy_string(struct lazy_section *section, uint64_t offset)
{
	for (uint64_t at = offset;;) {
		struct bytes piece = lazy_read(section, at, CHUNK - at % CHUNK);
		if (!piece.size)
			return nullptr;
		if (memchr(piece.data, 0, piece.size))
			return (const char *)section->data + offset;
		at += piece.size;
	}
}
