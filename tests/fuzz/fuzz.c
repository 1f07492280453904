#include "tests/fuzz/fuzz.h"

#include "cli/session/session.h"
#include "support/file.h"

#include <elf.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	HEAP_FILE_MAX = 1 << 18,
};

/* Tells heap copies from what the caller mapped itself. */
static VEC(void *) copies;

struct error *__wrap_file_map(const char *path, struct bytes *contents)
{
	TRY(__real_file_map(path, contents));
	struct bytes mapped = *contents;
	if (mapped.size && mapped.size <= HEAP_FILE_MAX) {
		contents->data =
			memcpy(alloc_resize(nullptr, mapped.size, 1), mapped.data, mapped.size);
		VEC_PUSH(&copies, (void *)contents->data);
		__real_file_unmap(mapped);
	}
	return nullptr;
}

void __wrap_file_unmap(struct bytes contents)
{
	VEC_EACH(copy, &copies) {
		if (*copy == contents.data) {
			free(*copy);
			*copy = copies.items[--copies.count];
			return;
		}
	}
	__real_file_unmap(contents);
}

const char *fuzz_file(struct bytes contents)
{
	static int fd = -1;
	static char path[32];
	close_indirect(&fd);
	fd = memfd_create("input", MFD_CLOEXEC);
	if (fd < 0 || !file_write_all(fd, contents.data, contents.size))
		err(EXIT_FAILURE, "cannot store the input");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

const char *fuzz_fixture(const char *name)
{
	static char path[PATH_MAX];
	const char *folder = getenv("CAIRN_FUZZ_FIXTURES");
	if (!folder)
		errx(EXIT_FAILURE, "CAIRN_FUZZ_FIXTURES is not set; use scripts/fuzz");
	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return path;
}

const struct arch *fuzz_arch(struct cursor *input)
{
	static const struct arch *const all[] = {&arch_x86_64, &arch_arm, &arch_aarch64};
	return all[cursor_u8(input) % COUNT_OF(all)];
}

static void put(struct text *file, size_t size, uint64_t value)
{
	uint8_t bytes[8];
	store_le(bytes, size, value);
	text_append(file, bytes, size);
}

static void pad(struct text *file, size_t alignment)
{
	while (file->length % alignment)
		put(file, 1, 0);
}

static void put_segment(struct text *table, size_t word, uint32_t type, uint64_t offset,
			uint64_t size)
{
	const uint64_t fields[] = {offset, FUZZ_BASE + offset, FUZZ_BASE + offset, size, size};
	put(table, 4, type);
	put(table, word - 4, PF_R | PF_X);
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		put(table, word, fields[i]);
	put(table, 8 - word, PF_R | PF_X);
	put(table, word, 4);
}

static void put_section(struct text *table, size_t word, size_t name, uint32_t type, bool loaded,
			uint64_t offset, uint64_t size)
{
	const uint64_t fields[] = {loaded ? SHF_ALLOC | SHF_EXECINSTR : 0,
				   loaded ? FUZZ_BASE + offset : 0, offset, size};
	put(table, 4, name);
	put(table, 4, type);
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		put(table, word, fields[i]);
	put(table, 8, 0);
	put(table, word, 1);
	put(table, word, 0);
}

const char *fuzz_elf(const struct arch *arch, const struct fuzz_section *sections, size_t count)
{
	enum {
		HEADER_ROOM = 64
	};
	size_t word = arch->word_size, segment_size = 8 + 6 * word, section_size = 16 + 6 * word;
	AUTO_TEXT struct text file = {}, header = {}, names = {}, segments = {}, table = {};
	put(&file, 1, 0);
	pad(&file, HEADER_ROOM);
	put(&names, 1, 0);
	put_section(&table, word, 0, SHT_NULL, false, 0, 0);
	for (const struct fuzz_section *section = sections; section < sections + count; section++) {
		put_section(&table, word, names.length, section->type,
			    strncmp(section->name, ".debug", 6) != 0, file.length,
			    section->contents.size);
		if (section->segment_type)
			put_segment(&segments, word, section->segment_type, file.length,
				    section->contents.size);
		text_append(&names, section->name, strlen(section->name) + 1);
		text_append(&file, section->contents.data, section->contents.size);
		pad(&file, 8);
	}
	put_segment(&segments, word, PT_LOAD, 0, file.length);
	put_section(&table, word, 0, SHT_STRTAB, false, file.length, names.length);
	text_append(&file, names.data, names.length);
	pad(&file, 8);

	text_append(&header, (const uint8_t[EI_NIDENT]){0x7f, 'E', 'L', 'F', word / 4, 1, 1},
		    EI_NIDENT);
	const uint64_t fields[][2] = {
		{2, ET_EXEC},
		{2, arch->elf_machine},
		{4, EV_CURRENT},
		{word, 0},
		{word, file.length},
		{word, file.length + segments.length},
		{4, 0},
		{2, 40 + 3 * word},
		{2, segment_size},
		{2, segments.length / segment_size},
		{2, section_size},
		{2, count + 2},
		{2, count + 1},
	};
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		put(&header, fields[i][0], fields[i][1]);
	memcpy(file.data, header.data, header.length);
	text_append(&file, segments.data, segments.length);
	text_append(&file, table.data, table.length);
	return fuzz_file((struct bytes){(const uint8_t *)file.data, file.length});
}

void fuzz_backtrace(const char *core, const char *program)
{
	enum {
		THREADS = 4,
		FRAMES = 64
	};
	struct session *session = session_create(nullptr, nullptr);
	/* A mutated path must not lead to this machine's files. */
	store_search_paths(session->store)->sysroot = alloc_string(fuzz_fixture("."));
	if ((!program || succeeded(session_load_program(session, program))) &&
	    succeeded(session_open_core(session, core))) {
		struct source_frame frame;
		for (size_t thread = 0; thread < MIN(session->target->threads.count, THREADS);
		     thread++)
			for (size_t level = 0; level < FRAMES; level++)
				if (!succeeded(session_frame(session,
							     session->target->threads.items[thread],
							     level, &frame)))
					break;
	}
	session_destroy(session);
}
