#include "target/core/minidump.h"

#include "support/file.h"
#include "target/core/minidump_context.h"
#include "target/elf_image.h"
#include "target/maps.h"
#include "target/siginfo.h"
#include "target/signals.h"

#include <iconv.h>

enum stream {
	STREAM_THREADS = 3,
	STREAM_MODULES = 4,
	STREAM_MEMORY = 5,
	STREAM_EXCEPTION = 6,
	STREAM_SYSTEM = 7,
	STREAM_WIDE_MEMORY = 9,
	STREAM_MISCELLANY = 15,
	STREAM_THREAD_NAMES = 24,
	STREAM_COMMAND_LINE = 0x47670006,
	STREAM_AUXV = 0x47670008,
	STREAM_MAPS = 0x47670009,
};

enum {
	DIRECTORY_ENTRY_SIZE = 12,
	THREAD_SIZE = 48,
	MODULE_SIZE = 108,
	RANGE_SIZE = 16,
	THREAD_NAME_SIZE = 12,
	STRING_BYTES_MAX = 8192,
	MODULES_MAX = 16384,
	MODULE_MAPPINGS_MAX = 16,

	SYSTEM_LINUX = 0x8201,
	SYSTEM_ANDROID = 0x8203,
	CODE_VIEW_ELF = 0x4270454c,
	CODE_VIEW_PDB = 0x53445352,
	EXCEPTION_FROM_LLDB = 0x4c4c4442, /* in place of si_code; the address is then the PC */
};

struct range {
	uint64_t start;
	struct bytes data;
};

struct minidump {
	struct target target;
	const char *path;
	struct bytes contents, directory;
	VEC(struct range) ranges; /* sorted and disjoint */
	struct signal_info signal;
	bool truncated;
	struct arena arena;
};

static struct minidump *dump_of(struct target *target)
{
	return (struct minidump *)target;
}

static struct bytes bytes_at(struct minidump *dump, uint64_t offset, uint64_t size)
{
	struct bytes bytes = bytes_within(dump->contents, offset, size);
	dump->truncated |= bytes.size < size;
	return bytes;
}

/* Reads a size and an offset, and gives what the file holds there. */
static struct bytes take_location(struct minidump *dump, struct cursor *cursor)
{
	uint32_t size = cursor_u32(cursor);
	return bytes_at(dump, cursor_u32(cursor), size);
}

static struct bytes find_stream(struct minidump *dump, enum stream type)
{
	struct cursor directory = cursor_over(dump->directory);
	while (cursor_left(&directory)) {
		struct cursor entry = cursor_slice(&directory, DIRECTORY_ENTRY_SIZE);
		if (cursor_u32(&entry) == type)
			return take_location(dump, &entry);
	}
	return (struct bytes){};
}

/* The whole items of a counted list, which some writers pad after the count. */
static struct cursor find_list(struct minidump *dump, enum stream type, size_t item_size)
{
	struct cursor list = cursor_over(find_stream(dump, type));
	uint64_t size = (uint64_t)cursor_u32(&list) * item_size;
	if (cursor_left(&list) == size + 4)
		cursor_take(&list, 4);
	return cursor_slice(&list, MIN(size, cursor_left(&list) / item_size * item_size));
}

/* Converts the counted UTF-16 string at `offset`, as far as it is valid. The caller frees it. */
static char *read_string(struct minidump *dump, uint64_t offset)
{
	struct cursor count = cursor_over(bytes_at(dump, offset, 4));
	uint32_t size = cursor_u32(&count);
	struct bytes wide = bytes_at(dump, offset + 4, MIN(size, STRING_BYTES_MAX));
	size_t room = wide.size * 2;
	char *string = alloc_zeroed(room + 1, 1), *from = (char *)wide.data, *to = string;
	iconv_t converter = iconv_open("UTF-8", "UTF-16LE");
	if (converter != (iconv_t)-1) {
		iconv(converter, &from, &wide.size, &to, &room);
		iconv_close(converter);
	}
	return string;
}

static void destroy(struct target *target)
{
	struct minidump *dump = dump_of(target);
	file_unmap(dump->contents);
	VEC_FREE(&dump->ranges);
	arena_free(&dump->arena);
}

static struct bytes view(struct target *target, uint64_t address)
{
	struct minidump *dump = dump_of(target);
	size_t count =
		count_up_to(dump->ranges.items, dump->ranges.count, sizeof(struct range), address);
	const struct range *range = count ? &dump->ranges.items[count - 1] : nullptr;
	return range ? bytes_within(range->data, address - range->start, range->data.size)
		     : (struct bytes){};
}

static size_t read_memory(struct target *target, uint64_t address, void *buffer, size_t size)
{
	size_t done = 0;
	for (struct bytes held; done < size && (held = view(target, address + done)).size;) {
		size_t step = MIN(held.size, size - done);
		memcpy((char *)buffer + done, held.data, step);
		done += step;
	}
	return done;
}

static const char *why_missing(struct target *target, uint64_t address)
{
	if (view(target, address).size)
		return nullptr;
	if (dump_of(target)->truncated)
		return "the file is truncated";
	bool may_exist =
		target_mapping_at(target, address) || !target_layout(target)->mappings.count;
	return may_exist ? "a minidump holds little but the tops of the stacks" : nullptr;
}

static bool read_register(struct target *target, struct thread *thread, int reg, void *buffer)
{
	struct bytes value = minidump_register(target->arch, *(struct bytes *)thread->backend, reg);
	memset(buffer, 0, target->arch->registers[reg].size);
	if (value.size)
		memcpy(buffer, value.data, value.size);
	return value.size;
}

static struct error *read_regs(struct target *target, struct thread *thread, struct regs *regs)
{
	*regs = (struct regs){};
	for (int reg = 0; reg < target->arch->general_count; reg++) {
		uint8_t value[8] = {};
		if (read_register(target, thread, reg, value))
			regs_set(regs, reg, load_le(value, sizeof(value)));
	}
	if (!regs_has(regs, target->arch->pc))
		return error_failed("The minidump lacks this thread's registers.");
	return nullptr;
}

static bool read_signal(struct target *target, struct thread *thread, struct signal_info *info)
{
	*info = dump_of(target)->signal;
	return thread->signal;
}

/* Old writers dress the first 16 bytes of a build ID up as a Windows GUID. */
static struct bytes build_id_in(struct bytes code_view)
{
	struct cursor cursor = cursor_over(code_view);
	uint32_t signature = cursor_u32(&cursor);
	size_t size = signature == CODE_VIEW_ELF   ? BUILD_ID_MAX
		      : signature == CODE_VIEW_PDB ? 16
						   : 0;
	struct bytes id = {cursor.at, MIN(size, cursor_left(&cursor))};
	/* For a file with no build ID, LLDB gives a checksum that stripping would change. */
	return id.size > sizeof(uint32_t) ? id : (struct bytes){};
}

/* LLDB gives the size of a module's first segment alone, but the mappings show the rest. */
static void extend_over_mappings(const struct layout *layout, struct library *library)
{
	const struct mapping *all = layout->mappings.items;
	size_t next = count_up_to(all, layout->mappings.count, sizeof(*all), library->start);
	const char *path =
		next && all[next - 1].start == library->start ? all[next - 1].path : nullptr;
	for (size_t last = MIN(next + MODULE_MAPPINGS_MAX, layout->mappings.count);
	     path && next < last; next++) {
		if (!all[next].path || !all[next].offset || strcmp(all[next].path, path) != 0)
			return;
		library->end = MAX(library->end, all[next].end);
	}
}

static struct error *read_layout(struct target *target, struct layout *layout)
{
	struct minidump *dump = dump_of(target);
	struct bytes maps = find_stream(dump, STREAM_MAPS);
	if (maps.size)
		maps_parse(arena_substring(&layout->arena, (const char *)maps.data, maps.size),
			   layout);
	layout->auxv = find_stream(dump, STREAM_AUXV);
	layout->lists_libraries = true;
	struct cursor list = find_list(dump, STREAM_MODULES, MODULE_SIZE);
	while (cursor_left(&list) && layout->libraries.count < MODULES_MAX) {
		struct cursor record = cursor_slice(&list, MODULE_SIZE);
		struct library library = {.start = cursor_u64(&record)};
		library.bias = library.start;
		library.end = library.start + cursor_u32(&record);
		cursor_seek(&record, 20);
		AUTO_FREE char *path = read_string(dump, cursor_u32(&record));
		library.path = arena_string(&layout->arena, path);
		cursor_seek(&record, 76);
		library.build_id = build_id_in(take_location(dump, &record));
		extend_over_mappings(layout, &library);
		if (library.start < library.end)
			VEC_PUSH(&layout->libraries, library);
	}
	/* By convention the program comes first. */
	layout->program = layout->libraries.count ? layout->libraries.items[0].path : nullptr;
	return nullptr;
}

static const struct target_ops minidump_ops = {
	.destroy = destroy,
	.read = read_memory,
	.view = view,
	.read_regs = read_regs,
	.read_register = read_register,
	.read_layout = read_layout,
	.read_signal = read_signal,
	.why_missing = why_missing,
};

static struct error *read_system(struct minidump *dump)
{
	struct cursor system = cursor_over(find_stream(dump, STREAM_SYSTEM));
	uint16_t processor = cursor_u16(&system);
	cursor_seek(&system, 20);
	uint32_t platform = cursor_u32(&system);
	if (system.failed)
		return error_failed("The minidump is %s: it does not say what machine it is from.",
				    dump->truncated ? "truncated" : "damaged");
	if (platform != SYSTEM_LINUX && platform != SYSTEM_ANDROID)
		return error_failed("The minidump is not from Linux.");
	dump->target.arch = processor == 9                           ? &arch_x86_64
			    : processor == 5                         ? &arch_arm
			    : processor == 12 || processor == 0x8003 ? &arch_aarch64
								     : nullptr;
	if (!dump->target.arch)
		return error_failed("The minidump is for an unsupported machine (%u).", processor);
	return nullptr;
}

static void add_range(struct minidump *dump, uint64_t start, struct bytes data)
{
	if (start + data.size > start)
		VEC_PUSH(&dump->ranges, (struct range){start, data});
}

static void take_range(struct minidump *dump, struct cursor *cursor)
{
	uint64_t start = cursor_u64(cursor);
	add_range(dump, start, take_location(dump, cursor));
}

static void read_memory_lists(struct minidump *dump)
{
	for (struct cursor list = find_list(dump, STREAM_MEMORY, RANGE_SIZE); cursor_left(&list);)
		take_range(dump, &list);
	struct cursor list = cursor_over(find_stream(dump, STREAM_WIDE_MEMORY));
	uint64_t count = cursor_u64(&list), offset = cursor_u64(&list);
	for (; count && cursor_left(&list) >= RANGE_SIZE; count--) {
		uint64_t start = cursor_u64(&list), size = cursor_u64(&list);
		add_range(dump, start, bytes_at(dump, offset, size));
		offset += size;
	}

	VEC_SORT(&dump->ranges, compare_keys);
	size_t kept = 0;
	uint64_t end = 0;
	VEC_EACH(range, &dump->ranges) {
		uint64_t start = MAX(range->start, end);
		struct bytes rest =
			bytes_within(range->data, start - range->start, range->data.size);
		if (!rest.size)
			continue;
		dump->ranges.items[kept++] = (struct range){start, rest};
		end = start + rest.size;
	}
	dump->ranges.count = kept;
}

static struct thread *set_context(struct minidump *dump, uint32_t tid, struct bytes context)
{
	struct thread *thread = target_thread_by_tid(&dump->target, tid);
	if (!thread) {
		thread = target_add_thread(&dump->target, tid);
		thread->backend = NEW(struct bytes);
	}
	*(struct bytes *)thread->backend = context;
	return thread;
}

static void read_threads(struct minidump *dump)
{
	struct cursor list = find_list(dump, STREAM_THREADS, THREAD_SIZE);
	while (cursor_left(&list)) {
		struct cursor record = cursor_slice(&list, THREAD_SIZE);
		uint32_t tid = cursor_u32(&record);
		cursor_seek(&record, 24);
		take_range(dump, &record);
		set_context(dump, tid, take_location(dump, &record));
	}
	list = find_list(dump, STREAM_THREAD_NAMES, THREAD_NAME_SIZE);
	while (cursor_left(&list)) {
		struct thread *thread = target_thread_by_tid(&dump->target, cursor_u32(&list));
		uint64_t name = cursor_u64(&list);
		if (thread && !thread->name)
			thread->name = read_string(dump, name);
	}
}

/* The thread list shows the crashed thread in its handler; this has it at the crash. */
static void read_exception(struct minidump *dump)
{
	struct cursor record = cursor_over(find_stream(dump, STREAM_EXCEPTION));
	uint32_t tid = cursor_u32(&record);
	cursor_seek(&record, 8);
	uint32_t number = cursor_u32(&record);
	int code = (int32_t)cursor_u32(&record);
	cursor_seek(&record, 24);
	uint64_t address = cursor_u64(&record);
	cursor_seek(&record, 160);
	struct bytes context = take_location(dump, &record);
	if (!context.size)
		return;
	struct thread *thread = dump->target.event_thread = set_context(dump, tid, context);
	thread->signal = number < SIGNAL_COUNT ? (int)number : 0; /* else the dump was asked for */
	dump->signal = (struct signal_info){.number = thread->signal};
	if (code != EXCEPTION_FROM_LLDB)
		signal_info_set_cause(&dump->signal, code, address);
}

static void read_process(struct minidump *dump)
{
	struct target *target = &dump->target;
	struct cursor miscellany = cursor_over(find_stream(dump, STREAM_MISCELLANY));
	cursor_seek(&miscellany, 4);
	bool has_pid = cursor_u32(&miscellany) & 1;
	target->pid = has_pid ? cursor_u32(&miscellany) : target->threads.items[0]->tid;

	AUTO_TEXT struct text line = {};
	struct cursor words = cursor_over(find_stream(dump, STREAM_COMMAND_LINE));
	while (cursor_left(&words))
		text_printf(&line, "%s%s", line.length ? " " : "", cursor_string(&words));
	target->command_line = line.length ? arena_string(&dump->arena, line.data) : nullptr;
}

static struct error *parse(struct minidump *dump)
{
	struct cursor header = cursor_over(dump->contents);
	cursor_seek(&header, 8);
	uint64_t count = cursor_u32(&header);
	dump->directory = bytes_at(dump, cursor_u32(&header), count * DIRECTORY_ENTRY_SIZE);
	TRY(read_system(dump));
	read_threads(dump);
	read_exception(dump);
	if (!dump->target.threads.count)
		return error_failed("The minidump holds no threads.");
	if (!dump->target.event_thread)
		dump->target.event_thread = dump->target.threads.items[0];
	read_memory_lists(dump);
	read_process(dump);
	if (dump->truncated)
		report_warning(dump->target.reporter, "The minidump is truncated.");
	return nullptr;
}

bool minidump_recognize(struct bytes start)
{
	return start.size >= 6 && !memcmp(start.data, "MDMP\x93\xa7", 6);
}

const char *minidump_path(const struct target *target)
{
	return target->ops == &minidump_ops ? ((const struct minidump *)target)->path : nullptr;
}

struct error *minidump_open(const char *path, struct bytes contents,
			    const struct reporter *reporter, struct target **target)
{
	struct minidump *dump = NEW(struct minidump);
	target_init(&dump->target, &minidump_ops, TARGET_CORE, reporter);
	dump->path = arena_string(&dump->arena, path);
	dump->contents = contents;
	struct error *error = parse(dump);
	*target = error ? nullptr : &dump->target;
	if (error)
		target_destroy(&dump->target);
	return error;
}
