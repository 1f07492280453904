#include "target/dump.h"

#include "support/file.h"
#include "target/arch/regset.h"
#include "target/elf_image.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	PAGE = 4096, /* the unit of the file's layout, whatever the target's own pages */
	CHUNK = 1 << 18,
	NAME_SIZE = 16,
	COMMAND_SIZE = 80,
	X86_FXSAVE_SIZE = 512,
	AARCH64_FPSIMD_SIZE = 528,
	REGSET_MAX = 1024,
};

struct region {
	const struct mapping *mapping;
	uint64_t offset, stored;
	bool untouched; /* it is all zeros */
	bool changed;   /* it is constant, but has been written to */
};

struct dump {
	struct target *target;
	size_t word;
	VEC(struct region) regions;
	struct text notes;
};

static void dump_free(struct dump *dump)
{
	VEC_FREE(&dump->regions);
	text_free(&dump->notes);
}

static void put(struct text *text, size_t size, uint64_t value)
{
	uint8_t bytes[sizeof(value)];
	store_le(bytes, size, value);
	text_append(text, bytes, size);
}

static void pad_to(struct text *text, size_t length)
{
	while (text->length < length)
		text_add_char(text, 0);
}

static uint64_t round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

static void add_note(struct text *notes, uint32_t type, const void *body, size_t size)
{
	const char *owner = type >= NT_X86_XSTATE && type <= NT_ARM_PAC_MASK ? "LINUX" : "CORE";
	put(notes, 4, strlen(owner) + 1);
	put(notes, 4, size);
	put(notes, 4, type);
	text_append(notes, owner, strlen(owner) + 1);
	pad_to(notes, round_up(notes->length, 4));
	text_append(notes, body, size);
	pad_to(notes, round_up(notes->length, 4));
}

/* Gathers the registers that a note holds, and gives its size; 0 if none could be read. */
static size_t fill_regset(struct target *target, struct thread *thread, uint32_t note,
			  uint8_t *regset)
{
	size_t size = 0;
	for (int reg = 0; reg < target->arch->register_count; reg++) {
		const struct register_info *info = &target->arch->registers[reg];
		uint8_t bytes[REGISTER_BYTES_MAX];
		if (info->slot.note == note && target_read_register(target, thread, reg, bytes) &&
		    regset_put(regset, REGSET_MAX, info, bytes))
			size = MAX(size, (size_t)info->slot.offset + info->size);
	}
	if (size && note == NT_FPREGSET)
		return target->arch->id == ARCH_X86_64 ? X86_FXSAVE_SIZE : AARCH64_FPSIMD_SIZE;
	return size;
}

/* Readers take the older registers from this note too, so it repeats them. */
static void add_avx_registers(struct dump *dump, struct thread *thread)
{
	uint8_t regset[REGSET_MAX] = {};
	fill_regset(dump->target, thread, NT_FPREGSET, regset);
	xsave_from_fxsave(regset);
	if (fill_regset(dump->target, thread, NT_X86_XSTATE, regset))
		add_note(&dump->notes, NT_X86_XSTATE, regset, XSAVE_AVX_END);
}

/* The note has the form that the kernel gives it for a thread that has not used SVE's registers. */
static void add_vector_length(struct dump *dump, struct thread *thread)
{
	uint8_t regset[SVE_HEADER_SIZE + REGSET_MAX] = {}, granules[8];
	if (!target_read_register(dump->target, thread, A64_VG, granules))
		return;
	size_t size = SVE_HEADER_SIZE + AARCH64_FPSIMD_SIZE;
	fill_regset(dump->target, thread, NT_FPREGSET, regset + SVE_HEADER_SIZE);
	sve_write_header(regset, size, load_le(granules, sizeof(granules)));
	add_note(&dump->notes, NT_ARM_SVE, regset, size);
}

static void add_thread(struct dump *dump, struct thread *thread)
{
	struct target *target = dump->target;
	uint8_t general[REGSET_MAX] = {};
	fill_regset(target, thread, NT_PRSTATUS, general);
	AUTO_TEXT struct text status = {};
	put(&status, 4, (uint64_t)thread->signal);
	pad_to(&status, 12);
	put(&status, 4, (uint64_t)thread->signal);
	pad_to(&status, 16 + 2 * dump->word);
	put(&status, 4, (uint64_t)thread->tid);
	pad_to(&status, status.length + 12 + 8 * dump->word);
	text_append(&status, general, target->arch->general_regset_size);
	put(&status, dump->word, 1); /* pr_fpvalid */
	add_note(&dump->notes, NT_PRSTATUS, status.data, status.length);

	static const uint32_t others[] = {NT_FPREGSET, NT_ARM_VFP, NT_ARM_TLS};
	for (size_t i = 0; i < COUNT_OF(others); i++) {
		uint8_t regset[REGSET_MAX] = {};
		size_t size = fill_regset(target, thread, others[i], regset);
		if (size)
			add_note(&dump->notes, others[i], regset, size);
	}
	if (target->arch->id == ARCH_X86_64)
		add_avx_registers(dump, thread);
	if (target->arch->id == ARCH_AARCH64)
		add_vector_length(dump, thread);
	struct signal_info signal;
	if (target_signal(target, thread, &signal) && signal.raw.size)
		add_note(&dump->notes, NT_SIGINFO, signal.raw.data, signal.raw.size);
}

static void add_process(struct dump *dump, const struct layout *layout)
{
	const char *program = layout->program ? layout->program : "",
		   *slash = strrchr(program, '/');
	const char *name = slash ? slash + 1 : program;
	AUTO_TEXT struct text info = {};
	pad_to(&info, 3 * dump->word); /* state, flags and owner */
	put(&info, 4, (uint64_t)dump->target->pid);
	pad_to(&info, info.length + 12);
	size_t names = info.length;
	text_append(&info, name, strnlen(name, NAME_SIZE - 1));
	pad_to(&info, names + NAME_SIZE);
	text_append(&info, program, strnlen(program, COMMAND_SIZE - 1));
	pad_to(&info, names + NAME_SIZE + COMMAND_SIZE);
	add_note(&dump->notes, NT_PRPSINFO, info.data, info.length);
	if (layout->auxv.size)
		add_note(&dump->notes, NT_AUXV, layout->auxv.data, layout->auxv.size);
	uint8_t masks[16];
	store_le(masks, 8, dump->target->code_mask);
	store_le(masks + 8, 8, dump->target->code_mask);
	if (dump->target->code_mask)
		add_note(&dump->notes, NT_ARM_PAC_MASK, masks, sizeof(masks));
}

static bool is_file(const struct mapping *mapping)
{
	return mapping->path && mapping->path[0] == '/';
}

static void add_files(struct dump *dump, const struct layout *layout)
{
	AUTO_TEXT struct text body = {};
	AUTO_TEXT struct text names = {};
	size_t count = 0;
	pad_to(&body, dump->word);
	put(&body, dump->word, PAGE);
	VEC_EACH(mapping, &layout->mappings) {
		if (!is_file(mapping))
			continue;
		put(&body, dump->word, mapping->start);
		put(&body, dump->word, mapping->end);
		put(&body, dump->word, mapping->offset / PAGE);
		text_append(&names, mapping->path, strlen(mapping->path) + 1);
		count++;
	}
	store_le(body.data, dump->word, count);
	text_append(&body, text_string(&names), names.length);
	add_note(&dump->notes, NT_FILE, body.data, body.length);
}

/* `next` may be null. What the loader relocated and then protected lies just before the data. */
static uint64_t bytes_to_store(const struct mapping *mapping, const struct mapping *next)
{
	uint64_t size = mapping->end - mapping->start;
	if (!(mapping->flags & MAPPING_READ) || (mapping->flags & MAPPING_DEVICE))
		return 0;
	if (!is_file(mapping) || (mapping->flags & MAPPING_WRITE) ||
	    strstr(mapping->path, " (deleted)"))
		return size;
	if (!(mapping->flags & MAPPING_EXECUTE) && next && (next->flags & MAPPING_WRITE) &&
	    is_file(next) && strcmp(next->path, mapping->path) == 0)
		return size;
	return mapping->offset ? 0 : MIN(size, PAGE);
}

/* The size in a field of the first entry of smaps at `at`; 1 if there is none. */
static uint64_t smaps_size(const char *at, const char *field)
{
	at = strstr(at, field);
	return at ? strtoull(at + strlen(field), nullptr, 10) : 1;
}

/* Only the kernel knows what is marked as not to be dumped, what was changed and what untouched. */
static void ask_kernel(struct dump *dump)
{
	AUTO_FREE char *path =
		alloc_printf("/proc/%" PRId64 "/smaps", dump->target->threads.items[0]->tid);
	AUTO_TEXT struct text smaps = {};
	error_destroy(file_read(path, &smaps));
	const char *at = text_string(&smaps);
	VEC_EACH(region, &dump->regions) {
		const char *flags = strstr(at, "\nVmFlags:"),
			   *end = flags ? strchr(flags + 1, '\n') : nullptr;
		if (!end || strtoull(at, nullptr, 16) != region->mapping->start)
			return;
		const struct mapping *mapping = region->mapping;
		uint64_t size = mapping->end - mapping->start;
		region->changed =
			(mapping->flags & (MAPPING_READ | MAPPING_DEVICE)) == MAPPING_READ &&
			region->stored < size && smaps_size(at, "\nAnonymous:");
		if (region->changed)
			region->stored = size;
		if (memmem(flags, (size_t)(end - flags), " dd", 3))
			region->stored = 0;
		region->untouched =
			!mapping->path && !smaps_size(at, "\nRss:") && !smaps_size(at, "\nSwap:");
		at = end + 1;
	}
}

static void put_segment(struct text *head, size_t word, uint32_t type, const struct region *region)
{
	const struct mapping *mapping = region->mapping;
	static_assert(MAPPING_CHANGED & PF_MASKOS, "other readers ignore it");
	/* The mapping's flags have the values of ELF's. */
	uint32_t flags =
		(mapping->flags & (PF_R | PF_W | PF_X)) | (region->changed ? MAPPING_CHANGED : 0);
	put(head, 4, type);
	if (word == 8)
		put(head, 4, flags);
	const uint64_t fields[] = {region->offset, mapping->start, 0, region->stored,
				   mapping->end - mapping->start};
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		put(head, word, fields[i]);
	if (word == 4)
		put(head, 4, flags);
	put(head, word, type == PT_LOAD ? PAGE : 4);
}

/* Gives each region its place, after room for the headers, and returns the file's size. */
static uint64_t lay_out(struct dump *dump)
{
	uint64_t offset = sizeof(Elf64_Ehdr) + (dump->regions.count + 1) * sizeof(Elf64_Phdr) +
			  dump->notes.length;
	VEC_EACH(region, &dump->regions) {
		region->offset = round_up(offset, PAGE);
		offset = region->offset + region->stored;
	}
	return offset;
}

static void make_head(struct dump *dump, struct text *head)
{
	size_t word = dump->word, count = dump->regions.count + 1;
	size_t header_size = word == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	size_t entry_size = word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	const uint8_t ident[EI_NIDENT] = {
		ELFMAG0,     ELFMAG1,   ELFMAG2, ELFMAG3, word == 8 ? ELFCLASS64 : ELFCLASS32,
		ELFDATA2LSB, EV_CURRENT};
	text_append(head, ident, sizeof(ident));
	put(head, 2, ET_CORE);
	put(head, 2, dump->target->arch->elf_machine);
	put(head, 4, EV_CURRENT);
	put(head, word, 0); /* entry */
	put(head, word, header_size);
	pad_to(head, head->length + word + 4); /* sections and flags */
	put(head, 2, header_size);
	put(head, 2, entry_size);
	put(head, 2, count);
	pad_to(head, header_size);

	uint64_t offset = header_size + count * entry_size;
	put_segment(head, word, PT_NOTE,
		    &(struct region){&(struct mapping){}, offset, .stored = dump->notes.length});
	VEC_EACH(region, &dump->regions)
		put_segment(head, word, PT_LOAD, region);
	text_append(head, dump->notes.data, dump->notes.length);
}

/* Zeros become holes. What cannot be read is cut off, so that it stays unknown. */
static struct error *copy_region(struct dump *dump, struct region *region, int fd, uint8_t *buffer)
{
	struct target *target = dump->target;
	for (uint64_t done = 0; !region->untouched && done < region->stored; done += CHUNK) {
		if (report_interrupted(target->reporter))
			return error_create(ERROR_INTERRUPTED, "Quit");
		size_t wanted = (size_t)MIN(CHUNK, region->stored - done);
		size_t size =
			target->ops->read(target, region->mapping->start + done, buffer, wanted);
		if (size < wanted)
			region->stored = done + size;
		bool is_zero = !size || (!buffer[0] && memcmp(buffer, buffer + 1, size - 1) == 0);
		if (!is_zero && (lseek(fd, (off_t)(region->offset + done), SEEK_SET) < 0 ||
				 !file_write_all(fd, buffer, size)))
			return error_errno("Cannot write the core");
	}
	return nullptr;
}

static struct error *write_dump(struct dump *dump, int fd)
{
	AUTO_TEXT struct text head = {};
	uint64_t size = lay_out(dump);
	if (dump->regions.count + 1 >= PN_XNUM || size > arch_word_mask(dump->target->arch))
		return error_failed("The process is too large for a core file.");
	AUTO_FREE uint8_t *buffer = alloc_zeroed(CHUNK, 1);
	struct error *error = nullptr;
	for (size_t i = 0; !error && i < dump->regions.count; i++) {
		report_progress(dump->target->reporter, "Writing the core",
				dump->regions.items[i].offset, size);
		error = copy_region(dump, &dump->regions.items[i], fd, buffer);
	}
	report_progress(dump->target->reporter, nullptr, 0, 0);
	TRY(error);
	make_head(dump, &head);
	if (lseek(fd, 0, SEEK_SET) < 0 || !file_write_all(fd, head.data, head.length) ||
	    ftruncate(fd, (off_t)size) != 0)
		return error_errno("Cannot write the core");
	return nullptr;
}

static void describe(struct dump *dump, const struct layout *layout)
{
	struct target *target = dump->target;
	struct thread *first =
		target->event_thread ? target->event_thread : target->threads.items[0];
	add_process(dump, layout);
	add_files(dump, layout);
	add_thread(dump, first);
	VEC_EACH(thread, &target->threads)
		if (*thread != first)
			add_thread(dump, *thread);
	for (size_t i = 0; i < layout->mappings.count; i++) {
		const struct mapping *mapping = &layout->mappings.items[i];
		uint64_t stored = bytes_to_store(
			mapping, i + 1 < layout->mappings.count ? mapping + 1 : nullptr);
		VEC_PUSH(&dump->regions, (struct region){.mapping = mapping, .stored = stored});
	}
	if (target->kind == TARGET_PTRACE)
		ask_kernel(dump);
}

static bool may_replace(const char *path)
{
	struct stat old;
	if (lstat(path, &old) != 0)
		return true;
	AUTO_CLOSE int fd = -1;
	uint8_t start[sizeof(Elf32_Ehdr)];
	if (!S_ISREG(old.st_mode) || !succeeded(file_open(path, &fd)))
		return false;
	ssize_t size = read(fd, start, sizeof(start));
	return !size || (size > 0 && elf_type_of((struct bytes){start, (size_t)size}) == ET_CORE);
}

struct error *target_dump(struct target *target, const char *path)
{
	target_invalidate_layout(target);
	const struct layout *layout = target_layout(target);
	if (!layout->mappings.count || target->bare_metal)
		return error_create(
			ERROR_UNSUPPORTED,
			"This target does not list a process's memory, so it cannot be dumped.");
	if (!may_replace(path))
		return error_failed("%s exists and is not a core file.", path);
	CLEANUP(dump_free) struct dump dump = {.target = target, .word = target->arch->word_size};
	describe(&dump, layout);

	AUTO_FREE char *partial = alloc_printf("%s.XXXXXX", path);
	AUTO_CLOSE int fd = mkstemp(partial);
	if (fd < 0)
		return error_errno("Cannot create %s", path);
	struct error *error = write_dump(&dump, fd);
	if (!error && rename(partial, path) != 0)
		error = error_errno("Cannot create %s", path);
	if (error)
		unlink(partial);
	return error;
}
