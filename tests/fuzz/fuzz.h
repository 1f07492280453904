/* What the fuzz targets share. Each fuzz_NAME.c has its seeds in seeds/NAME.py. */
#pragma once

#include "symbols/binary.h"

/* Each target defines this. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file that holds these bytes until the next call. */
const char *fuzz_file(struct bytes contents);
/* The path of a file that the target's seed script left among its fixtures; lasts until the next
 * call. */
const char *fuzz_fixture(const char *name);
/* Takes the first byte as a choice of architecture. */
const struct arch *fuzz_arch(struct cursor *input);

enum {
	FUZZ_BASE = 0x10000,
};

struct fuzz_section {
	const char *name;
	uint32_t type;         /* SHT_ */
	uint32_t segment_type; /* PT_, for a segment of its own; or 0 */
	struct bytes contents;
};

/* An executable ELF file with these sections, all of it loaded at FUZZ_BASE; see fuzz_file. */
const char *fuzz_elf(const struct arch *arch, const struct fuzz_section *sections, size_t count);
/* Opens a core or minidump, if it is one, and names the frames of its first threads. */
void fuzz_backtrace(const char *core, const char *program);

/* The linker's --wrap puts these between cairn and support/file.c. */
struct error *__real_file_map(const char *path, struct bytes *contents);
struct error *__wrap_file_map(const char *path, struct bytes *contents);
void __real_file_unmap(struct bytes contents);
void __wrap_file_unmap(struct bytes contents);
