/* The headers and notes of an ELF image: a program, a core, or a module in a target's memory. */
#pragma once

#include "support/arena.h"
#include "support/error.h"
#include "target/arch/arch.h"

#include <gelf.h>

enum {
	BUILD_ID_MAX = 64,
};

struct segment {
	uint32_t type, flags; /* PT_ and PF_ */
	uint64_t address, load_address, offset, file_size, memory_size, alignment;
};

struct elf_image {
	Elf *elf;
	GElf_Ehdr header;
	const struct arch *arch;
	struct segment *segments; /* as many as the bytes hold */
	size_t segment_count;
};

#define AUTO_ELF_IMAGE CLEANUP(elf_image_close)

/* The ET_ type of an ELF file that starts so, of either byte order; otherwise ET_NONE. */
unsigned elf_type_of(struct bytes start);
/* `bytes` may be only the start of the file. The segments go to `arena` and outlive the image. */
[[nodiscard]] struct error *elf_image_open(struct bytes bytes, struct arena *arena,
					   struct elf_image *image);
void elf_image_close(struct elf_image *image);

/* These give null if there is none. */
const struct segment *segment_of_type(const struct segment *segments, size_t count, uint32_t type);
const struct segment *segment_loaded_at(const struct segment *segments, size_t count,
					uint64_t address);

struct note {
	uint32_t type;
	struct bytes owner, body;
};

/* False at the end, or at a note that is cut short. */
bool note_next(struct cursor *notes, struct note *note);
bool note_is_from(const struct note *note, const char *owner);
/* Empty if there is none. */
struct bytes notes_build_id(struct bytes notes);

static inline bool same_bytes(struct bytes left, struct bytes right)
{
	return left.size == right.size && (!left.size || !memcmp(left.data, right.data, left.size));
}

static inline struct bytes bytes_copy(struct arena *arena, struct bytes bytes)
{
	return (struct bytes){bytes.size ? arena_copy(arena, bytes.data, bytes.size) : nullptr,
			      bytes.size};
}

/* What `bytes` holds of a range. */
static inline struct bytes bytes_within(struct bytes bytes, uint64_t offset, uint64_t size)
{
	if (offset >= bytes.size)
		return (struct bytes){};
	return (struct bytes){bytes.data + offset, MIN(size, bytes.size - offset)};
}
