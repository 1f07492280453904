/* ELF cores, as the kernel, gcore and qemu-user write them. */
#include "target/core/core.h"

#include "support/file.h"
#include "target/arch/regset.h"
#include "target/core/minidump.h"
#include "target/core/unpack.h"
#include "target/dump.h"
#include "target/elf_image.h"
#include "target/siginfo.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	WINDOW_ON_32_BITS = 512 << 20,
	COMMAND_LINE_SIZE = 80,
	PROCESS_NAME_SIZE = 16,
};

/* A range of memory, of which the file should hold the first `stored` bytes. */
struct load {
	uint64_t start, end, offset, stored;
	unsigned flags;
};

/* The notes from a thread's NT_PRSTATUS up to the next thread's. */
struct core_thread {
	struct bytes regset, notes;
};

struct core {
	struct target target;
	const char *path;
	int fd;
	uint64_t size;
	struct bytes mapped; /* all of the file, or its start where addresses are scarce */
	VEC(struct load) loads;
	struct bytes auxv, files;
	struct arena arena;
};

static struct core *core_of(struct target *target)
{
	return (struct core *)target;
}

static void destroy(struct target *target)
{
	struct core *core = core_of(target);
	file_unmap(core->mapped);
	close_indirect(&core->fd);
	VEC_FREE(&core->loads);
	arena_free(&core->arena);
}

static const struct load *load_at(const struct core *core, uint64_t address)
{
	size_t index =
		count_up_to(core->loads.items, core->loads.count, sizeof(struct load), address);
	return index && address < core->loads.items[index - 1].end ? &core->loads.items[index - 1]
								   : nullptr;
}

/* Gives how many bytes from `address` on the file should hold, and where. */
static uint64_t locate(const struct core *core, uint64_t address, uint64_t *offset)
{
	const struct load *load = load_at(core, address);
	if (!load || address - load->start >= load->stored)
		return 0;
	*offset = load->offset + (address - load->start);
	return load->stored - (address - load->start);
}

static struct bytes view(struct target *target, uint64_t address)
{
	uint64_t offset = 0, size = locate(core_of(target), address, &offset);
	return bytes_within(core_of(target)->mapped, offset, size);
}

static size_t read_memory(struct target *target, uint64_t address, void *buffer, size_t size)
{
	size_t done = 0;
	for (uint64_t offset, held;
	     done < size && (held = locate(core_of(target), address + done, &offset));) {
		ssize_t step = pread(core_of(target)->fd, (char *)buffer + done,
				     MIN(held, size - done), (off_t)offset);
		if (step <= 0)
			break;
		done += step;
	}
	return done;
}

static const char *why_missing(struct target *target, uint64_t address)
{
	uint64_t offset;
	if (locate(core_of(target), address, &offset))
		return offset >= core_of(target)->size ? "the file is truncated" : nullptr;
	const struct mapping *mapping = target_mapping_at(target, address);
	return mapping && (mapping->flags & MAPPING_READ) ? "it was left out of the dump" : nullptr;
}

static struct bytes thread_note(const struct thread *thread, uint32_t type)
{
	const struct core_thread *state = thread->backend;
	struct note note;
	if (type == NT_PRSTATUS)
		return state->regset;
	for (struct cursor notes = cursor_over(state->notes); note_next(&notes, &note);)
		if (note.type == type &&
		    (note_is_from(&note, "CORE") || note_is_from(&note, "LINUX")))
			return note.body;
	return (struct bytes){};
}

static struct error *read_regs(struct target *target, struct thread *thread, struct regs *regs)
{
	arch_regs_from_regset(target->arch, thread_note(thread, NT_PRSTATUS), regs);
	return nullptr;
}

static bool read_register(struct target *target, struct thread *thread, int reg, void *buffer)
{
	const struct register_info *info = &target->arch->registers[reg];
	bool streams = info->slot.note == NT_ARM_SVE &&
		       regset_is_streaming(thread_note(thread, NOTE_STREAMING_SVE));
	return regset_get(thread_note(thread, streams ? NOTE_STREAMING_SVE : info->slot.note), info,
			  buffer);
}

static bool read_signal(struct target *target, struct thread *thread, struct signal_info *info)
{
	*info = (struct signal_info){.number = thread->signal};
	struct bytes raw = thread_note(thread, NT_SIGINFO);
	if (thread->signal)
		signal_info_decode(target->arch, raw, info);
	return thread->signal;
}

static void read_file_note(struct core *core, struct layout *layout)
{
	size_t word = core->target.arch->word_size;
	struct cursor names = cursor_over(core->files);
	uint64_t count = cursor_uint(&names, word), page_size = cursor_uint(&names, word);
	struct cursor ranges = cursor_slice(&names, MIN(count, UINT32_MAX) * 3 * word);
	while (cursor_left(&ranges)) {
		struct mapping mapping = {.start = cursor_uint(&ranges, word)};
		mapping.end = cursor_uint(&ranges, word);
		mapping.offset = cursor_uint(&ranges, word) * page_size;
		mapping.path = cursor_string(&names);
		const struct load *load = load_at(core, mapping.start);
		mapping.flags = load ? load->flags : 0;
		if (!names.failed && mapping.start < mapping.end)
			VEC_PUSH(&layout->mappings, mapping);
	}
}

/* Of a file's mapping and the segment for the same range, the file's comes first. */
static int compare_mappings(const void *left_item, const void *right_item)
{
	const struct mapping *left = left_item, *right = right_item;
	return left->start != right->start ? COMPARE(left->start, right->start)
					   : COMPARE(!left->path, !right->path);
}

static struct error *read_layout(struct target *target, struct layout *layout)
{
	struct core *core = core_of(target);
	layout->auxv = core->auxv;
	read_file_note(core, layout);
	VEC_EACH(load, &core->loads)
		VEC_PUSH(&layout->mappings, (struct mapping){.start = load->start,
							     .end = load->end,
							     .flags = load->flags});
	VEC_SORT(&layout->mappings, compare_mappings);
	size_t kept = 0;
	VEC_EACH(mapping, &layout->mappings)
		if (!kept || mapping->start >= layout->mappings.items[kept - 1].end)
			layout->mappings.items[kept++] = *mapping;
	layout->mappings.count = kept;
	return nullptr;
}

static const struct target_ops core_ops = {
	.destroy = destroy,
	.read = read_memory,
	.view = view,
	.read_regs = read_regs,
	.read_register = read_register,
	.read_layout = read_layout,
	.read_signal = read_signal,
	.why_missing = why_missing,
};

const char *core_path(const struct target *target)
{
	const char *path = target->ops == &core_ops ? ((const struct core *)target)->path
						    : minidump_path(target);
	return path && strcmp(path, "-") != 0 ? path : nullptr;
}

static struct core_thread *add_thread(struct core *core, struct bytes status)
{
	struct target *target = &core->target;
	size_t word = target->arch->word_size;
	struct cursor cursor = cursor_over(status);
	cursor_take(&cursor, 12); /* pr_info */
	int signal = cursor_u16(&cursor);
	cursor_take(&cursor, 2 + 2 * word); /* padding, pending and held signals */
	uint32_t tid = cursor_u32(&cursor);
	cursor_take(&cursor, 12 + 8 * word); /* other IDs, and times */
	const uint8_t *regset = cursor_take(&cursor, target->arch->general_regset_size);
	if (!regset)
		return nullptr;
	struct thread *thread = target_add_thread(target, tid);
	struct core_thread *state = thread->backend = NEW(struct core_thread);
	state->regset = (struct bytes){regset, target->arch->general_regset_size};
	/* The kernel repeats the signal for every thread; the one that took it comes first. */
	if (!target->event_thread) {
		target->event_thread = thread;
		target->pid = target->pid ? target->pid : tid;
		thread->signal = signal;
	}
	return state;
}

static void read_process_info(struct core *core, struct bytes info)
{
	size_t tail = 4 * 4 + PROCESS_NAME_SIZE + COMMAND_LINE_SIZE; /* from pr_pid on */
	if (info.size < tail)
		return;
	const char *command = (const char *)info.data + info.size - COMMAND_LINE_SIZE;
	size_t length = strnlen(command, COMMAND_LINE_SIZE);
	while (length && command[length - 1] == ' ')
		length--;
	core->target.pid = (int64_t)load_le(info.data + info.size - tail, 4);
	core->target.command_line = arena_substring(&core->arena, command, length);
}

static void read_notes(struct core *core, struct bytes all)
{
	struct core_thread *thread = nullptr;
	struct note note;
	for (struct cursor notes = cursor_over(all); note_next(&notes, &note);) {
		bool from_core = note_is_from(&note, "CORE");
		if (from_core && note.type == NT_PRSTATUS && (thread = add_thread(core, note.body)))
			thread->notes.data = notes.at;
		else if (from_core && note.type == NT_PRPSINFO)
			read_process_info(core, note.body);
		else if (from_core && note.type == NT_AUXV)
			core->auxv = note.body;
		else if (from_core && note.type == NT_FILE)
			core->files = note.body;
		else if (note.type == NT_ARM_PAC_MASK && note.body.size == 16 &&
			 core->target.arch == &arch_aarch64)
			core->target.code_mask = load_le(note.body.data + 8, 8);
		if (thread)
			thread->notes.size = notes.at - thread->notes.data;
	}
}

/* gcore puts its notes at the end, which may lie beyond the mapped part. */
static struct bytes notes_of(struct core *core, const struct segment *segment)
{
	if (core->mapped.size == core->size || segment->offset >= core->size)
		return bytes_within(core->mapped, segment->offset, segment->file_size);
	size_t size = MIN(MIN(segment->file_size, core->size - segment->offset), 64 << 20);
	uint8_t *copy = arena_alloc(&core->arena, size);
	ssize_t got = pread(core->fd, copy, size, (off_t)segment->offset);
	return (struct bytes){copy, MAX(got, 0)};
}

static void add_load(struct core *core, const struct segment *segment)
{
	struct load load = {
		.start = segment->address,
		.end = segment->address + segment->memory_size,
		.offset = segment->offset,
		.stored = MIN(segment->file_size, segment->memory_size),
		.flags = segment->flags & (PF_R | PF_W | PF_X | MAPPING_CHANGED),
	};
	static_assert(PF_R == MAPPING_READ && PF_W == MAPPING_WRITE && PF_X == MAPPING_EXECUTE,
		      "the flags carry over");
	if (load.start < load.end && load.offset + load.stored >= load.offset)
		VEC_PUSH(&core->loads, load);
}

static uint64_t end_of_segments(const struct elf_image *image)
{
	uint64_t end = 0;
	for (size_t i = 0; i < image->segment_count; i++)
		if (image->segments[i].file_size)
			end = MAX(end, image->segments[i].offset + image->segments[i].file_size);
	return end;
}

static struct error *read_segments(struct core *core, const struct elf_image *image)
{
	enum {
		NOTE_SEGMENTS_MAX = 16
	};
	uint64_t expected = end_of_segments(image);
	unsigned note_segments = 0;
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];
		if (segment->type == PT_LOAD)
			add_load(core, segment);
		else if (segment->type == PT_NOTE && note_segments++ < NOTE_SEGMENTS_MAX)
			read_notes(core, notes_of(core, segment));
	}
	VEC_SORT(&core->loads, compare_keys);
	if (!core->target.threads.count && (expected > core->size || !image->segment_count))
		return error_failed("The core is truncated at %" PRIu64
				    " bytes, before the registers of any thread.",
				    core->size);
	if (!core->target.threads.count)
		return error_failed("The core holds no thread's registers.");
	if (expected > core->size)
		report_warning(core->target.reporter,
			       "%s is truncated: %" PRIu64 " of its %" PRIu64
			       " bytes (%.1f%%) are missing.",
			       core->path, expected - core->size, expected,
			       100.0 * (double)(expected - core->size) / (double)expected);
	return nullptr;
}

static bool starts_core(struct bytes start)
{
	return elf_type_of(start) == ET_CORE || minidump_recognize(start);
}

static uint64_t extent_of_core(struct bytes start)
{
	AUTO_ARENA struct arena arena = {};
	AUTO_ELF_IMAGE struct elf_image image = {};
	if (minidump_recognize(start))
		return UINT32_MAX; /* as far as its offsets reach */
	if (!starts_core(start) || !succeeded(elf_image_open(start, &arena, &image)))
		return 0;
	/* The first section header may hold the count of segments. */
	return MAX(end_of_segments(&image), image.header.e_shoff + sizeof(Elf64_Shdr));
}

static struct error *map(struct core *core)
{
	struct stat status;
	if (fstat(core->fd, &status))
		return error_errno("Cannot be read");
	if (!status.st_size)
		return error_failed("Not a core file: it is empty.");
	core->size = status.st_size;
	size_t size = sizeof(size_t) < 8 ? MIN(core->size, WINDOW_ON_32_BITS) : core->size;
	void *data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, core->fd, 0);
	if (data == MAP_FAILED)
		return error_errno("Cannot be mapped");
	core->mapped = (struct bytes){data, size};
	return nullptr;
}

static struct error *parse(struct core *core)
{
	AUTO_ARENA struct arena arena = {};
	AUTO_ELF_IMAGE struct elf_image image = {};
	if (!starts_core(core->mapped))
		return error_failed(elf_type_of(core->mapped) == ET_NONE
					    ? "Not a core file."
					    : "Not a core file, but a program or library.");
	TRY(elf_image_open(core->mapped, &arena, &image));
	core->target.arch = image.arch;
	return read_segments(core, &image);
}

struct error *core_open(const char *path, const struct reporter *reporter, struct target **target)
{
	int fd;
	*target = nullptr;
	TRY(unpack_open(path, extent_of_core, reporter, &fd));
	struct core *core = NEW(struct core);
	target_init(&core->target, &core_ops, TARGET_CORE, reporter);
	core->fd = fd;
	core->path = arena_string(&core->arena, path);
	struct error *error = map(core);
	if (!error && minidump_recognize(core->mapped)) {
		error = minidump_open(path, core->mapped, reporter, target);
		core->mapped = (struct bytes){};
	} else if (!error && !(error = parse(core))) {
		*target = &core->target;
		return nullptr;
	}
	target_destroy(&core->target);
	return error_wrap(error, "%s", path);
}

bool core_recognize(const char *path)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	uint8_t magic[MAGIC_SIZE];
	if (!strcmp(path, "-") || (!stat(path, &status) && S_ISFIFO(status.st_mode)))
		return true;
	ssize_t size = succeeded(file_open(path, &fd)) ? read(fd, magic, sizeof(magic)) : -1;
	struct bytes start = {magic, MAX(size, 0)};
	return starts_core(start) || is_compressed(start);
}
