/*
 * Address space is reserved for the whole section and filled a chunk at a time. Checkpoints of the
 * inflater, which are also kept in the cache, let it start in the middle of the stream.
 */
#include "symbols/dwarf/lazy.h"

#include <elf.h>
#include <sys/mman.h>

#include "support/text.h"
#include "symbols/dwarf/inflater.h"
#include "symbols/dwarf/records.h"

enum {
	COMPRESS_ZSTD = 2,
	CHUNK = 32 << 10,
	OVERRUN = 64,     /* libdwarf reads some damaged values before it checks their bounds */
	MAX_RATIO = 2048, /* deflate cannot pass 1,032 */
	MIN_CHECKPOINT_SPACING = (512 << 10) / CHUNK,
	MAX_CHECKPOINTS = 256,
	/* In a larger section, what is merely passed over is not worth its memory. */
	MAX_KEPT_WHOLE = 32 << 20,
	MIN_FOR_PROGRESS = (16 << 20) / CHUNK,
	MAX_RUN = (256 << 10) / CHUNK,
	HUGE_PAGE = 2 << 20,
	MAX_JOINED_SIZE = 256 << 20,
};

#define MAX_INFLATED_SIZE MIN((uint64_t)64 << 30, SIZE_MAX / 2)

struct lazy_section {
	struct binary *elf;
	const struct section *header;
	uint8_t *data;
	uint64_t size;
	uint8_t *copy; /* of a section in several parts, or at the very end of its file */

	/* The rest is for compressed sections, and counts in chunks. */
	struct bytes compressed;
	bool zstd;
	bool *filled;
	size_t sound; /* how many come before any damage */
	struct inflater *inflater;
	size_t position;
	size_t streak;               /* how many just before `position` were filled in a row */
	struct records *checkpoints; /* by the chunk that follows; null if there can be none */
	size_t spacing;
};

static size_t chunk_count(const struct lazy_section *section)
{
	return (section->size + CHUNK - 1) / CHUNK;
}

/* In whole huge pages, so that Linux aligns it. */
static size_t reserved_size(const struct lazy_section *section)
{
	return (section->size + OVERRUN + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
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
	void *data = mmap(nullptr, reserved_size(section), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (data == MAP_FAILED)
		return "there is no room to inflate it";
	section->data = data;
	section->sound = chunk_count(section);
	section->filled = alloc_zeroed(section->sound + 1, sizeof(bool));
	section->spacing =
		MAX(MIN_CHECKPOINT_SPACING, section->sound / MAX_CHECKPOINTS / MAX_RUN * MAX_RUN);
	return nullptr;
}

static struct lazy_section *open_part(struct binary *elf, const struct section *header)
{
	struct bytes stored = binary_section_bytes(elf, header);
	if (!stored.size)
		return nullptr;
	struct lazy_section *section = NEW(struct lazy_section);
	section->elf = elf;
	section->header = header;
	if (header->name[1] != 'z' && !(header->flags & SHF_COMPRESSED)) {
		section->data = (uint8_t *)stored.data;
		section->size = stored.size;
		if (elf->size - header->offset - stored.size < OVERRUN)
			section->data = section->copy = memcpy(
				alloc_zeroed(stored.size + OVERRUN, 1), stored.data, stored.size);
		return section;
	}
	const char *problem = prepare_to_inflate(section, stored);
	if (!problem)
		return section;
	report_warning(elf->reporter, "Ignoring %s of %s: %s.", header->name, elf->path, problem);
	free(section);
	return nullptr;
}

/* The next section after `previous`, which may be null, that is called `name` or ".zNAME". */
static const struct section *next_part(const struct binary *elf, const char *name,
				       const struct section *previous)
{
	for (size_t i = previous ? previous - elf->sections + 1 : 1; i < elf->section_count; i++) {
		const char *own = elf->sections[i].name;
		if (own[0] == '.' && strcmp(own + 1 + (own[1] == 'z'), name + 1) == 0)
			return &elf->sections[i];
	}
	return nullptr;
}

/* In a .dwo file, GCC gives each type unit a section of its own, and all of them one name. */
static struct lazy_section *join_parts(struct binary *elf, const char *name)
{
	AUTO_TEXT struct text joined = {};
	for (const struct section *header = nullptr; (header = next_part(elf, name, header));) {
		struct lazy_section *part = open_part(elf, header);
		bool fits = lazy_size(part) <= MAX_JOINED_SIZE - joined.length;
		struct bytes bytes = lazy_read(fits ? part : nullptr, 0, UINT64_MAX);
		if (bytes.size)
			text_append(&joined, bytes.data, bytes.size);
		lazy_close(part);
		if (!fits) {
			report_warning(elf->reporter, "Ignoring %s of %s: its parts are too large.",
				       name, elf->path);
			return nullptr;
		}
	}
	struct lazy_section *section = NEW(struct lazy_section);
	section->size = joined.length;
	text_append(&joined, (char[OVERRUN]){}, OVERRUN);
	section->data = section->copy = (uint8_t *)text_take(&joined);
	return section;
}

struct lazy_section *lazy_open(struct binary *elf, const char *name)
{
	const struct section *header = next_part(elf, name, nullptr);
	return header && next_part(elf, name, header) ? join_parts(elf, name)
						      : open_part(elf, header);
}

void lazy_close(struct lazy_section *section)
{
	if (!section)
		return;
	free(section->copy);
	if (section->filled) {
		records_close(section->checkpoints);
		inflater_destroy(section->inflater);
		munmap(section->data, reserved_size(section));
		free(section->filled);
	}
	free(section);
}

uint64_t lazy_size(const struct lazy_section *section)
{
	return section ? section->size : 0;
}

bool lazy_is_compressed(const struct lazy_section *section)
{
	return section && section->filled;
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
	section->position = section->streak = 0;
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
			section->streak = 0;
			return;
		}
	}
	if (section->position > chunk)
		restart(section);
}

/* Faulting in pages one at a time would take a third as long as inflating into them. */
static void provide_memory(struct lazy_section *section, size_t count, size_t goal)
{
	uint8_t *start = section->data + section->position * CHUNK;
	size_t expected = (goal - section->position + section->streak) * CHUNK;
	size_t left = (chunk_count(section) - section->position) * CHUNK;
	if ((uintptr_t)start % HUGE_PAGE == 0 && MIN(expected, left) >= HUGE_PAGE / 4)
		madvise(start, HUGE_PAGE, MADV_HUGEPAGE);
	madvise(start, count * CHUNK, MADV_POPULATE_WRITE);
}

/* How many chunks to inflate at once: each call of the inflater copies its window. */
static size_t run_length(const struct lazy_section *section, size_t goal)
{
	size_t at = section->position, end = MIN(goal, at - at % MAX_RUN + MAX_RUN), count = 1;
	while (at + count < end && section->filled[at + count] == section->filled[at])
		count++;
	return count;
}

/* Inflates a run of the chunks before `goal`: into their place, or else into `scratch`. */
static void inflate_run(struct lazy_section *section, size_t goal, bool keep, uint8_t *scratch)
{
	size_t at = section->position, count = run_length(section, goal);
	if (section->checkpoints && at && at % section->spacing == 0 &&
	    !records_get(section->checkpoints, at).size)
		records_put(section->checkpoints, at, inflater_save(section->inflater));
	keep &= !section->filled[at];
	if (keep)
		provide_memory(section, count, goal);
	uint64_t offset = (uint64_t)at * CHUNK;
	if (!inflater_read(section->inflater, keep ? section->data + offset : scratch,
			   MIN(count * CHUNK, section->size - offset))) {
		section->sound = at;
		report_warning(section->elf->reporter, "Section %s of %s is damaged.",
			       section->header->name, section->elf->path);
		return;
	}
	if (keep)
		memset(section->filled + at, true, count);
	section->streak = keep ? section->streak + count : 0;
	section->position += count;
}

/* Fills the chunks from `first` up to `end`, as far as they are sound. */
static void fill(struct lazy_section *section, size_t first, size_t end)
{
	approach(section, first);
	bool keep_all = !section->checkpoints || section->size <= MAX_KEPT_WHOLE;
	AUTO_FREE uint8_t *scratch =
		section->position < first ? alloc_resize(nullptr, MAX_RUN, CHUNK) : nullptr;
	size_t start = section->position;
	bool slow = end - start >= MIN_FOR_PROGRESS;
	while (section->position < MIN(end, section->sound)) {
		bool keep = keep_all || section->position >= first;
		inflate_run(section, keep ? end : first, keep, scratch);
		if (slow)
			report_progress(section->elf->reporter, "Inflating debug information",
					section->position - start, end - start);
	}
	if (slow)
		report_progress(section->elf->reporter, nullptr, 0, 0);
}

struct bytes lazy_read(struct lazy_section *section, uint64_t offset, uint64_t size)
{
	if (offset >= lazy_size(section))
		return (struct bytes){};
	uint64_t end = offset + MIN(size, section->size - offset);
	size_t last = section->filled ? (end + CHUNK - 1) / CHUNK : 0;
	for (size_t chunk = offset / CHUNK; chunk < last; chunk++) {
		size_t gap_end = chunk;
		while (gap_end < MIN(last, section->sound) && !section->filled[gap_end])
			gap_end++;
		if (gap_end > chunk)
			fill(section, chunk, gap_end);
		if (!section->filled[chunk]) {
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
