#include "target/snapshot.h"

#include "support/file.h"
#include "target/ptrace/ptrace.h"

#include <inttypes.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	MAIN_STACK_MAX = 64 << 20,
	OTHER_STACK_MAX = 1 << 20, /* it may lie in a heap, whose end says nothing of its own */
	DATA_BUDGET = 1 << 20,
	USUAL_COPY_SIZE = 2 << 20,
	COPY_MAX = 1 << 30,
	PIECES_AT_ONCE = 256,
};

struct piece {
	uint64_t start, end;
	size_t at; /* in `copy` */
};

struct snapshot {
	struct target target;
	enum snapshot_content content;
	VEC(struct piece) pieces; /* sorted and disjoint */
	VEC(uint8_t) copy;
	int memory; /* the process's, for what it cannot change */
	char *root;
};

static struct snapshot *snapshot_of(struct target *target)
{
	return (struct snapshot *)target;
}

static void destroy(struct target *target)
{
	struct snapshot *snapshot = snapshot_of(target);
	VEC_FREE(&snapshot->pieces);
	VEC_FREE(&snapshot->copy);
	close_indirect(&snapshot->memory);
	free(snapshot->root);
}

static struct bytes view(struct target *target, uint64_t address)
{
	struct snapshot *snapshot = snapshot_of(target);
	size_t index = count_up_to(snapshot->pieces.items, snapshot->pieces.count,
				   sizeof(struct piece), address);
	const struct piece *piece = index ? &snapshot->pieces.items[index - 1] : nullptr;
	if (!piece || address >= piece->end)
		return (struct bytes){};
	return (struct bytes){snapshot->copy.items + piece->at + (address - piece->start),
			      piece->end - address};
}

static size_t read_constant(struct target *target, uint64_t address, void *buffer, size_t size)
{
	const struct mapping *mapping = target_mapping_at(target, address);
	if (!mapping || (mapping->flags & (MAPPING_WRITE | MAPPING_DEVICE)))
		return 0;
	ssize_t done = pread(snapshot_of(target)->memory, buffer, MIN(size, mapping->end - address),
			     (off_t)address);
	return MAX(done, 0);
}

static const char *why_missing(struct target *target, uint64_t address)
{
	const struct mapping *mapping = target_mapping_at(target, address);
	return mapping && (mapping->flags & MAPPING_WRITE) ? "it was not copied in the snapshot"
							   : nullptr;
}

static struct error *read_regs([[maybe_unused]] struct target *target, struct thread *thread,
			       struct regs *regs)
{
	if (!thread->backend)
		return error_failed("Thread %" PRId64 " has exited.", thread->tid);
	*regs = *(const struct regs *)thread->backend;
	return nullptr;
}

/* The layout is taken over from the process while it is stopped, and is never read later. */
static struct error *read_layout([[maybe_unused]] struct target *target,
				 [[maybe_unused]] struct layout *layout)
{
	return nullptr;
}

static const struct target_ops snapshot_ops = {
	.destroy = destroy,
	.read = read_constant,
	.view = view,
	.read_regs = read_regs,
	.read_layout = read_layout,
	.why_missing = why_missing,
};

bool target_is_snapshot(const struct target *target)
{
	return target->ops == &snapshot_ops;
}

static void plan_stack(struct snapshot *snapshot, struct target *live, uint64_t sp)
{
	const struct mapping *mapping = target_mapping_at(live, sp);
	if (!mapping || (mapping->flags & MAPPING_DEVICE))
		return;
	bool is_main = mapping->path && !strcmp(mapping->path, "[stack]");
	uint64_t start = sp - MIN(live->arch->red_zone, sp - mapping->start);
	uint64_t size = MIN(mapping->end - start, is_main ? MAIN_STACK_MAX : OTHER_STACK_MAX);
	VEC_PUSH(&snapshot->pieces, (struct piece){.start = start, .end = start + size});
}

static int compare_sizes(const void *left_item, const void *right_item)
{
	const struct piece *left = left_item, *right = right_item;
	return COMPARE(left->end - left->start, right->end - right->start);
}

/* Smallest first, which takes in the modules' variables and a modest heap. */
static void plan_data(struct snapshot *snapshot, const struct layout *layout)
{
	AUTO_VEC VEC(struct piece) data = {};
	for (size_t i = 0; i < layout->mappings.count; i++) {
		const struct mapping *mapping = &layout->mappings.items[i];
		if ((mapping->flags & (MAPPING_WRITE | MAPPING_DEVICE)) == MAPPING_WRITE &&
		    !(mapping->path && !strcmp(mapping->path, "[stack]")))
			VEC_PUSH(&data,
				 (struct piece){.start = mapping->start, .end = mapping->end});
	}
	VEC_SORT(&data, compare_sizes);
	uint64_t spent = 0;
	VEC_EACH(piece, &data)
		if ((spent += piece->end - piece->start) <= DATA_BUDGET)
			VEC_PUSH(&snapshot->pieces, *piece);
}

/* Makes the pieces disjoint, and gives each its place in the copy. */
static void arrange_pieces(struct snapshot *snapshot)
{
	uint64_t done = 0;
	size_t kept = 0, size = 0;
	VEC_SORT(&snapshot->pieces, compare_keys);
	VEC_EACH(planned, &snapshot->pieces) {
		struct piece piece = {MAX(planned->start, done), planned->end, size};
		if (piece.start >= piece.end || piece.end - piece.start > COPY_MAX - size)
			continue;
		size += piece.end - piece.start;
		done = piece.end;
		snapshot->pieces.items[kept++] = piece;
	}
	snapshot->pieces.count = kept;
	VEC_RESERVE(&snapshot->copy, size);
}

/* Gives how many pieces from `first` on were copied whole. */
static size_t copy_together(struct snapshot *snapshot, size_t first)
{
	const struct piece *pieces = snapshot->pieces.items + first;
	struct iovec from[PIECES_AT_ONCE] = {}, to = {snapshot->copy.items + pieces->at, 0};
	size_t count = MIN(snapshot->pieces.count - first, PIECES_AT_ONCE), whole = 0;
	for (size_t i = 0; i < count; i++) {
		from[i] = (struct iovec){(void *)(uintptr_t)pieces[i].start,
					 pieces[i].end - pieces[i].start};
		to.iov_len += from[i].iov_len;
	}
	ssize_t left =
		process_vm_readv((pid_t)snapshot->target.event_thread->tid, &to, 1, from, count, 0);
	while (whole < count && (left -= (ssize_t)from[whole].iov_len) >= 0)
		whole++;
	return whole;
}

static void copy_pieces(struct snapshot *snapshot, struct target *live)
{
	arrange_pieces(snapshot);
	for (size_t next = 0, whole; next < snapshot->pieces.count; next += MAX(whole, 1)) {
		struct piece *piece = &snapshot->pieces.items[next];
		if (!(whole = copy_together(snapshot, next)))
			piece->end =
				piece->start + live->ops->read(live, piece->start,
							       snapshot->copy.items + piece->at,
							       piece->end - piece->start);
	}
}

static void copy_threads(struct snapshot *snapshot, struct target *live)
{
	VEC_EACH(stopped, &live->threads) {
		const struct regs *regs = nullptr;
		struct thread *thread = target_add_thread(&snapshot->target, (*stopped)->tid);
		if (!succeeded(target_regs(live, *stopped, &regs)))
			continue;
		*(struct regs *)(thread->backend = NEW(struct regs)) = *regs;
		plan_stack(snapshot, live, regs->value[live->arch->sp]);
	}
	snapshot->target.event_thread = snapshot->target.threads.items[0];
}

static void name_threads(struct target *target)
{
	VEC_EACH(thread, &target->threads) {
		AUTO_FREE char *path = alloc_printf("/proc/%" PRId64 "/comm", (*thread)->tid);
		AUTO_TEXT struct text name = {};
		if (succeeded(file_read(path, &name)) && name.length)
			(*thread)->name = alloc_substring(name.data, name.length - 1);
	}
}

struct error *snapshot_retake(struct target *target)
{
	struct snapshot *snapshot = snapshot_of(target);
	struct target *live = nullptr;
	target_remove_threads(target);
	target_invalidate_layout(target);
	close_indirect(&snapshot->memory);
	snapshot->memory = -1;
	snapshot->pieces.count = 0;

	TRY(ptrace_attach(target->pid, target->reporter, &live));
	const struct layout *layout = target_layout(live);
	copy_threads(snapshot, live);
	if (snapshot->content == SNAPSHOT_STACKS_AND_DATA)
		plan_data(snapshot, layout);
	copy_pieces(snapshot, live);
	/* Opened now, it stays with this image of the process, even if that goes on to exec. */
	AUTO_FREE char *memory = alloc_printf("/proc/%" PRId64 "/mem", target->event_thread->tid);
	error_destroy(file_open(memory, &snapshot->memory));
	target->arch = live->arch;
	target->pid = live->pid;
	target->code_mask = live->code_mask;
	target->layout = live->layout;
	live->layout = nullptr;
	free(snapshot->root);
	target->file_root = snapshot->root =
		live->file_root ? alloc_string(live->file_root) : nullptr;
	target_destroy(live);

	if (snapshot->content == SNAPSHOT_STACKS_AND_DATA)
		name_threads(target);
	return nullptr;
}

struct error *snapshot_take(int64_t pid, enum snapshot_content content,
			    const struct reporter *reporter, struct target **target)
{
	struct snapshot *snapshot = NEW(struct snapshot);
	target_init(&snapshot->target, &snapshot_ops, TARGET_CORE, reporter);
	snapshot->target.pid = pid;
	snapshot->content = content;
	snapshot->memory = -1;
	/* Page faults are better taken before the process is stopped. */
	memset(VEC_RESERVE(&snapshot->copy, USUAL_COPY_SIZE), 1, USUAL_COPY_SIZE);
	struct error *error = snapshot_retake(&snapshot->target);
	if (error)
		target_destroy(&snapshot->target);
	*target = error ? nullptr : &snapshot->target;
	return error;
}
