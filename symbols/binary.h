/* An ELF file at rest. Addresses are the file's own; what it returns lives as long as it does. */
#pragma once

#include "support/file.h"
#include "support/reporter.h"
#include "target/elf_image.h"
#include "target/image.h"

struct section {
	const char *name;
	uint32_t type, link; /* SHT_ */
	uint64_t flags, address, offset, size;
};

/* What a higher layer derives from a binary and keeps with it. */
enum binary_slot {
	SLOT_SYMTAB,
	SLOT_RELOCATIONS,
	SLOT_DEBUG_FILES,
	SLOT_DWARF,
	SLOT_CFI,
	SLOT_COUNT,
};

struct binary {
	const char *path; /* on this machine */
	const struct arch *arch;
	const struct reporter *reporter;
	bool position_independent;
	uint32_t elf_flags;
	uint64_t entry;
	struct bytes build_id; /* may be empty */
	const struct segment *segments;
	size_t segment_count;
	const struct section *sections; /* by ELF index; there may be none */
	size_t section_count;
	uint64_t size;    /* of the file */
	bool remote;      /* its bytes are fetched from the target, so ask for few */
	bool has_file;    /* else `path` is only a name */
	bool from_memory; /* rebuilt from a loaded image, whose writable parts are relocated... */
	uint64_t image_bias;     /* ...by this much */
	struct file_stamp stamp; /* as it was opened; zeroed unless by binary_open */
	struct store *store;     /* says where its debug files are; may be null */
	struct {
		void *data;
		void (*destroy)(void *data);
	} slots[SLOT_COUNT];
};

[[nodiscard]] struct error *binary_open(const char *path, const struct reporter *reporter,
					struct binary **binary);
/* Takes over `image`, even on failure, and fetches only what is asked for. */
[[nodiscard]] struct error *binary_open_image(const char *name, struct image *image,
					      const struct reporter *reporter,
					      struct binary **binary);
/* Takes over `contents`, which is from malloc, even on failure. */
[[nodiscard]] struct error *binary_open_buffer(const char *name, struct bytes contents,
					       const struct reporter *reporter,
					       struct binary **binary);
/* Accepts null. */
void binary_destroy(struct binary *binary);

/* These give null if there is none. */
const struct section *binary_section(const struct binary *binary, const char *name);
const struct section *binary_section_at(const struct binary *binary, uint64_t address);
const struct segment *binary_segment(const struct binary *binary, uint32_t type);
const struct segment *binary_load_segment_at(const struct binary *binary, uint64_t address);

/* What the file holds of a range of offsets; empty if it cannot be fetched. */
struct bytes binary_file_range(struct binary *binary, uint64_t offset, uint64_t size);
/* The string at `offset` if it ends before the offset `limit`; else "". */
const char *binary_string(struct binary *binary, uint64_t offset, uint64_t limit);
/* The file offset of what is loaded at `address`, and how many bytes of its segment follow. */
bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset,
		      uint64_t *left);
/* As stored, so perhaps compressed. Empty for null, SHT_NOBITS or a section beyond the file. */
struct bytes binary_section_bytes(struct binary *binary, const struct section *section);
/*
 * Up to `size` bytes that are loaded at `address`; fewer at the end of a segment. Ask for no more
 * than is needed: the file may lie across a slow link.
 */
struct bytes binary_bytes_at(struct binary *binary, uint64_t address, uint64_t size);
/* The value of the first such DT_ entry. */
bool binary_dynamic(struct binary *binary, int64_t tag, uint64_t *value);
/* The same for an entry that holds an address. */
bool binary_dynamic_address(struct binary *binary, int64_t tag, uint64_t *address);
/* The file with its DWARF: itself, or a verified separate one, found on first use; or null. */
struct binary *binary_debug_file(struct binary *binary);
/* A verified companion such as a dwz file, by path (relative to `binary`) or build ID; or null. */
struct binary *binary_companion(struct binary *binary, const char *path, struct bytes build_id);

struct relocation {
	uint64_t address; /* of the word that it fills */
	uint32_t type;
	const char *symbol; /* Null for a relative one */
	uint64_t target;    /* symbol value (0 if imported) plus addend, explicit or in place */
};

/* The dynamic relocations, those of the PLT and packed ones included, sorted by address. */
const struct relocation *binary_relocations(struct binary *binary, size_t *count);
