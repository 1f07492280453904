#include "target/target.h"

#include "target/cache.h"
#include "target/image.h"

#include <uthash.h>

enum {
	/* Holds most whole stacks' live frames, and costs a slow link little. */
	STACK_PREFETCH = 1024,
};

/* A thread, with its place in the index by ID. */
struct thread_entry {
	struct thread thread;
	int64_t tid;
	UT_hash_handle hh;
};

void target_init(struct target *target, const struct target_ops *ops, enum target_kind kind,
		 const struct reporter *reporter)
{
	target->ops = ops;
	target->kind = kind;
	target->reporter = reporter;
}

static void index_thread(struct target *target, struct thread_entry *entry)
{
	entry->tid = entry->thread.tid;
	HASH_ADD(hh, target->thread_index, tid, sizeof(entry->tid), entry);
}

struct thread *target_add_thread(struct target *target, int64_t tid)
{
	struct thread_entry *entry = NEW(struct thread_entry);
	entry->thread.number = ++target->last_thread_number;
	entry->thread.tid = tid;
	index_thread(target, entry);
	VEC_PUSH(&target->threads, &entry->thread);
	return &entry->thread;
}

void target_set_tid(struct target *target, struct thread *thread, int64_t tid)
{
	struct thread_entry *entry = CONTAINER_OF(thread, struct thread_entry, thread);
	HASH_DEL(target->thread_index, entry);
	thread->tid = tid;
	index_thread(target, entry);
}

/* Where the first thread with at least this number stands in the list. */
static size_t thread_position(const struct target *target, int number)
{
	size_t low = 0, high = target->threads.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (target->threads.items[middle]->number < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void target_remove_thread(struct target *target, struct thread *thread)
{
	struct thread **slot = target->threads.items + thread_position(target, thread->number);
	struct thread **end = target->threads.items + --target->threads.count;
	memmove(slot, slot + 1, (size_t)((char *)end - (char *)slot));
	if (target->event_thread == thread)
		target->event_thread = nullptr;
	struct thread_entry *entry = CONTAINER_OF(thread, struct thread_entry, thread);
	HASH_DEL(target->thread_index, entry); /* NOLINT(clang-analyzer-core.NullDereference) */
	free(thread->name);
	free(thread->backend);
	free(entry);
}

void target_remove_threads(struct target *target)
{
	while (target->threads.count)
		target_remove_thread(target, target->threads.items[target->threads.count - 1]);
}

struct thread *target_thread_by_tid(const struct target *target, int64_t tid)
{
	struct thread_entry *entry = nullptr;
	HASH_FIND(hh, target->thread_index, &tid, sizeof(tid), entry);
	return entry ? &entry->thread : nullptr;
}

struct thread *target_thread_by_number(const struct target *target, int number)
{
	size_t at = thread_position(target, number);
	bool found = at < target->threads.count && target->threads.items[at]->number == number;
	return found ? target->threads.items[at] : nullptr;
}

void target_destroy(struct target *target)
{
	if (!target)
		return;
	image_detach_all(target);
	if (target->ops->destroy)
		target->ops->destroy(target);
	target_remove_threads(target);
	VEC_FREE(&target->threads);
	VEC_FREE(&target->written);
	cache_drop(target);
	target_invalidate_layout(target);
	free(target);
}

void target_invalidate(struct target *target)
{
	cache_drop(target);
	VEC_EACH(thread, &target->threads)
		(*thread)->has_regs = false;
}

static void layout_clear(struct layout *layout)
{
	VEC_FREE(&layout->mappings);
	VEC_FREE(&layout->libraries);
	arena_free(&layout->arena);
}

void target_invalidate_layout(struct target *target)
{
	if (target->layout)
		layout_clear(target->layout);
	free(target->layout);
	target->layout = nullptr;
}

static size_t read_uncached(struct target *target, uint64_t address, uint8_t *buffer, size_t size)
{
	size_t done = 0;
	while (done < size && target->ops->view) {
		struct bytes view = target->ops->view(target, address + done);
		if (!view.size)
			break;
		size_t part = MIN(view.size, size - done);
		memcpy(buffer + done, view.data, part);
		done += part;
	}
	if (done < size && target->ops->read)
		done += target->ops->read(target, address + done, buffer + done, size - done);
	return done;
}

size_t target_read(struct target *target, uint64_t address, void *buffer, size_t size)
{
	size = (size_t)MIN(size, UINT64_MAX - address);
	if (!size)
		return 0;
	if (target->ops->view)
		return read_uncached(target, address, buffer, size);
	return cache_read(target, address, buffer, size);
}

void target_read_many(struct target *target, struct read_request *requests, size_t count)
{
	if (target->ops->read_many) {
		target->ops->read_many(target, requests, count);
		return;
	}
	for (size_t i = 0; i < count; i++)
		requests[i].done = read_uncached(target, requests[i].address, requests[i].buffer,
						 requests[i].size);
}

static void note_written(struct target *target, struct span added)
{
	VEC_PUSH(&target->written, added);
	VEC_SORT(&target->written, compare_keys);
	struct span *last = target->written.items;
	VEC_EACH(span, &target->written) {
		if (span->start > last->end)
			*++last = *span;
		last->end = MAX(last->end, span->end);
	}
	target->written.count = (size_t)(last - target->written.items) + 1;
}

bool target_was_written(const struct target *target, uint64_t address, uint64_t size)
{
	size_t before =
		count_up_to(target->written.items, target->written.count, sizeof(struct span),
			    address + MIN(size - 1, UINT64_MAX - address));
	return size && before && target->written.items[before - 1].end > address;
}

struct error *target_write(struct target *target, uint64_t address, const void *data, size_t size)
{
	if (!target->ops->write || size > UINT64_MAX - address)
		return error_memory(address);
	struct error *error = target->ops->write(target, address, data, size);
	note_written(target, (struct span){address, address + size});
	cache_drop(target);
	return error;
}

struct error *target_regs(struct target *target, struct thread *thread, const struct regs **regs)
{
	if (!thread->has_regs) {
		thread->regs = (struct regs){};
		TRY(target->ops->read_regs(target, thread, &thread->regs));
		thread->has_regs = true;
	}
	*regs = &thread->regs;
	return nullptr;
}

bool target_read_register(struct target *target, struct thread *thread, int reg, void *buffer)
{
	if (reg < 0 || reg >= target->arch->register_count)
		return false;
	if (reg >= target->arch->general_count)
		return target->ops->read_register &&
		       target->ops->read_register(target, thread, reg, buffer);
	const struct regs *regs = nullptr;
	if (!succeeded(target_regs(target, thread, &regs)) || !regs_has(regs, reg))
		return false;
	store_le(buffer, target->arch->registers[reg].size, regs->value[reg]);
	return true;
}

struct error *target_write_register(struct target *target, struct thread *thread, int reg,
				    const void *data)
{
	if (!target->ops->write_register)
		return error_create(ERROR_UNSUPPORTED,
				    "You can't do that without a process to debug.");
	struct error *error = target->ops->write_register(target, thread, reg, data);
	thread->has_regs = false;
	return error;
}

struct error *target_set_register(struct target *target, struct thread *thread, int reg,
				  uint64_t value)
{
	uint8_t bytes[REGISTER_BYTES_MAX] = {};
	store_le(bytes, sizeof(value), value);
	return target_write_register(target, thread, reg, bytes);
}

bool target_signal(struct target *target, struct thread *thread, struct signal_info *info)
{
	*info = (struct signal_info){.number = thread->signal};
	if (target->ops->read_signal && target->ops->read_signal(target, thread, info))
		return true;
	*info = (struct signal_info){.number = thread->signal};
	return thread->signal != 0;
}

enum isa target_isa(const struct target *target, const struct regs *regs)
{
	return target->cortex_m ? ISA_THUMB : arch_isa_of_regs(target->arch, regs);
}

const struct layout *target_layout(struct target *target)
{
	if (target->layout)
		return target->layout;
	struct layout *layout = NEW(struct layout);
	struct error *error = target->ops->read_layout(target, layout);
	if (error)
		report_warning(target->reporter, "%s", error->message);
	error_destroy(error);
	target->layout = layout;
	return layout;
}

const struct mapping *target_mapping_at(struct target *target, uint64_t address)
{
	const struct layout *layout = target_layout(target);
	size_t before = count_up_to(layout->mappings.items, layout->mappings.count,
				    sizeof(struct mapping), address);
	const struct mapping *mapping = before ? &layout->mappings.items[before - 1] : nullptr;
	return mapping && address < mapping->end ? mapping : nullptr;
}

bool target_auxv(struct target *target, uint64_t key, uint64_t *value)
{
	struct cursor cursor = cursor_over(target_layout(target)->auxv);
	for (;;) {
		uint64_t found = cursor_uint(&cursor, target->arch->word_size);
		uint64_t its_value = cursor_uint(&cursor, target->arch->word_size);
		if (cursor.failed || !found)
			return false;
		if (found == key) {
			*value = its_value;
			return true;
		}
	}
}

void target_prefetch(struct target *target, const struct span *spans, size_t count)
{
	if (target->ops->read_many)
		cache_prefetch(target, spans, count);
}

void target_prefetch_threads(struct target *target, struct thread *const *threads, size_t count)
{
	if (!target->ops->prefetch_regs)
		return;
	target->ops->prefetch_regs(target, threads, count);
	AUTO_VEC VEC(struct span) stacks = {};
	for (size_t i = 0; i < count; i++) {
		const struct regs *regs = &threads[i]->regs;
		uint64_t sp = regs->value[target->arch->sp];
		if (threads[i]->has_regs && regs_has(regs, target->arch->sp))
			VEC_PUSH(&stacks, (struct span){sp, sp + STACK_PREFETCH});
	}
	target_prefetch(target, stacks.items, stacks.count);
}
