#include "target/rsp/stub.h"

static struct register_block *current_block(const struct stub *stub, const struct thread *thread)
{
	struct register_block *block = thread->backend;
	return block && block->epoch == stub->epoch ? block : nullptr;
}

bool stub_keep_registers(struct stub *stub, struct thread *thread, const struct text *reply)
{
	if (!reply->length || packet_is_error(reply))
		return false;
	struct register_block *block = alloc_zeroed(1, sizeof(*block) + reply->length + 1);
	block->epoch = stub->epoch;
	block->length = block->room = reply->length;
	memcpy(block->hex, reply->data, reply->length);
	free(thread->backend);
	thread->backend = block;
	return true;
}

/* Whether the request at `index` reached the thread that it was meant for. */
static bool was_selected(const struct batch *batch, size_t index)
{
	const struct exchange *before = index ? &batch->list.items[index - 1] : nullptr;
	return !before || before->request.data[0] != 'H' || !packet_is_error(&before->reply);
}

static struct error *thread_is_gone(const struct thread *thread)
{
	return error_failed("The stub cannot reach the registers of thread %d.", thread->number);
}

/* Sends one request to a thread. */
static struct error *ask_thread(struct stub *stub, const struct thread *thread, const char *request,
				struct text *reply)
{
	AUTO_BATCH struct batch batch = {};
	/* A write must not go out before the stub has agreed to the thread. */
	if (stub->selected != thread->tid && !stub->can.no_threads && strchr("PG", request[0])) {
		stub->selected = 0;
		TRY(link_ask(&stub->link, reply, "Hg%s", stub_name_tid(stub, thread->tid).text));
		if (packet_is_error(reply))
			return thread_is_gone(thread);
		stub->selected = thread->tid;
	}
	stub_select(stub, &batch, thread);
	batch_add(&batch, "%s", request);
	TRY(link_run(&stub->link, &batch));
	size_t last = batch.list.count - 1;
	if (!was_selected(&batch, last))
		return thread_is_gone(thread);
	stub->selected = thread->tid;
	text_truncate(reply, 0);
	text_add(reply, text_string(&batch.list.items[last].reply));
	return nullptr;
}

static struct error *need_block(struct stub *stub, struct thread *thread)
{
	if (current_block(stub, thread))
		return nullptr;
	AUTO_TEXT struct text reply = {};
	TRY(ask_thread(stub, thread, "g", &reply));
	return stub_keep_registers(stub, thread, &reply) ? nullptr : thread_is_gone(thread);
}

static size_t end_of(const struct stub_register *entry)
{
	return 2 * (entry->offset + entry->size);
}

/* Null if the block does not hold it. */
static const char *place_in(const struct register_block *block, const struct stub_register *entry)
{
	if (end_of(entry) > block->room)
		return nullptr;
	const char *place = block->hex + 2 * entry->offset;
	return memchr(place, 0, 2 * entry->size) ? nullptr : place;
}

static void keep_single(struct thread *thread, const struct stub_register *entry,
			const char *digits)
{
	struct register_block *block = thread->backend;
	size_t room = MAX(block->room, end_of(entry));
	thread->backend = block = alloc_resize(block, sizeof(*block) + room + 1, 1);
	memset(block->hex + block->room, 0, room + 1 - block->room);
	memcpy(block->hex + 2 * entry->offset, digits, 2 * entry->size);
	block->room = room;
}

/* The register's digits, which are "xx" where it is unavailable; or none. */
static struct error *read_digits(struct stub *stub, struct thread *thread,
				 const struct stub_register *entry, struct text *digits)
{
	TRY(need_block(stub, thread));
	const char *place = place_in(thread->backend, entry);
	if (place) {
		text_append(digits, place, 2 * entry->size);
	} else if (!stub->can.no_register_packet) {
		AUTO_FREE char *request = alloc_printf("p%" PRIx64, entry->number);
		TRY(ask_thread(stub, thread, request, digits));
		stub->can.no_register_packet = !digits->length;
		if (digits->length == 2 * entry->size)
			keep_single(thread, entry, text_string(digits));
		else
			text_truncate(digits, 0);
	}
	return nullptr;
}

static bool read_entry(struct stub *stub, struct thread *thread, const struct stub_register *entry,
		       void *buffer, size_t size)
{
	AUTO_TEXT struct text digits = {};
	return stub_tolerate(stub, read_digits(stub, thread, entry, &digits)) &&
	       packet_decode_hex(text_string(&digits), buffer, size) == size;
}

/* GDB's descriptions have a ymm register as its xmm register and an upper half; else null. */
static const struct stub_register *upper_half(const struct stub *stub, int reg)
{
	const struct arch *arch = stub->target.arch;
	if (stub->description.of_arch[reg] || arch_narrower_register(arch, reg) == NO_REGISTER)
		return nullptr;
	AUTO_FREE char *name = alloc_printf("%sh", arch->registers[reg].name);
	const struct stub_register *half = description_find(&stub->description, name);
	return half && 2 * half->size == arch->registers[reg].size ? half : nullptr;
}

bool stub_read_register(struct target *target, struct thread *thread, int reg, void *buffer)
{
	struct stub *stub = stub_of(target);
	const struct stub_register *entry = stub->description.of_arch[reg];
	size_t size = target->arch->registers[reg].size;
	const struct stub_register *half = upper_half(stub, reg);
	memset(buffer, 0, size);
	if (half)
		return stub_read_register(target, thread, arch_narrower_register(target->arch, reg),
					  buffer) &&
		       read_entry(stub, thread, half, (uint8_t *)buffer + half->size, half->size);
	return entry && read_entry(stub, thread, entry, buffer, MIN(size, entry->size));
}

bool stub_read_named_register(struct target *target, struct thread *thread, const char *name,
			      uint64_t *value)
{
	struct stub *stub = stub_of(target);
	const struct stub_register *entry = description_find(&stub->description, name);
	uint8_t bytes[sizeof(*value)];
	if (!entry || entry->size > sizeof(bytes) ||
	    !read_entry(stub, thread, entry, bytes, entry->size))
		return false;
	*value = load_le(bytes, entry->size);
	return true;
}

struct error *stub_read_regs(struct target *target, struct thread *thread, struct regs *regs)
{
	TRY(need_block(stub_of(target), thread));
	*regs = (struct regs){};
	for (int reg = 0; reg < target->arch->general_count; reg++) {
		uint8_t bytes[REGISTER_BYTES_MAX];
		if (stub_read_register(target, thread, reg, bytes))
			regs_set(regs, reg, load_le(bytes, target->arch->registers[reg].size));
	}
	if (!regs_has(regs, target->arch->pc))
		return error_failed("The stub gives no PC for thread %d.", thread->number);
	return nullptr;
}

void stub_prefetch_regs(struct target *target, struct thread *const *threads, size_t count)
{
	struct stub *stub = stub_of(target);
	AUTO_BATCH struct batch batch = {};
	AUTO_VEC VEC(struct thread *) asked = {};
	/* In lock-step, asking early saves nothing. */
	for (size_t i = 0; i < count && stub->link.pipelined && !stub->can.no_threads; i++) {
		if (!current_block(stub, threads[i])) {
			stub_select(stub, &batch, threads[i]);
			batch_add(&batch, "g");
			VEC_PUSH(&asked, threads[i]);
		}
	}
	if (asked.count && !stub_tolerate(stub, link_run(&stub->link, &batch)))
		return;
	for (size_t i = 0; i < asked.count; i++)
		if (was_selected(&batch, 2 * i + 1))
			stub_keep_registers(stub, asked.items[i],
					    &batch.list.items[2 * i + 1].reply);
	for (size_t i = 0; i < count; i++)
		if (current_block(stub, threads[i]) && !threads[i]->has_regs)
			threads[i]->has_regs =
				succeeded(stub_read_regs(target, threads[i], &threads[i]->regs));
}

static struct error *write_whole_block(struct stub *stub, struct thread *thread,
				       const struct stub_register *entry, const char *digits,
				       struct text *reply)
{
	TRY(need_block(stub, thread));
	const struct register_block *block = thread->backend;
	if (end_of(entry) > block->length || memchr(block->hex, 0, block->length))
		return nullptr;
	AUTO_FREE char *request = alloc_printf("G%.*s", (int)block->length, block->hex);
	/* ARM's gdbserver lists a register that it can neither read nor write. */
	for (char *digit = request; (digit = strchr(digit, 'x'));)
		*digit = '0';
	memcpy(request + 1 + 2 * entry->offset, digits, 2 * entry->size);
	return ask_thread(stub, thread, request, reply);
}

static struct error *write_digits(struct stub *stub, struct thread *thread,
				  const struct stub_register *entry, const char *digits)
{
	AUTO_TEXT struct text reply = {};
	if (!stub->can.no_register_store) {
		AUTO_FREE char *request = alloc_printf("P%" PRIx64 "=%s", entry->number, digits);
		TRY(ask_thread(stub, thread, request, &reply));
		stub->can.no_register_store = !reply.length;
	}
	if (stub->can.no_register_store)
		TRY(write_whole_block(stub, thread, entry, digits, &reply));
	/* The processor may not take every bit, and one register may be a view of another. */
	free(thread->backend);
	thread->backend = nullptr;
	return stub_check(&reply, "write that register");
}

static struct error *write_entry(struct stub *stub, struct thread *thread,
				 const struct stub_register *entry, const void *data, size_t size)
{
	AUTO_TEXT struct text digits = {};
	text_add_hex(&digits, data, MIN(size, entry->size));
	if (entry->size > size) { /* the stub's is wider, and keeps its upper part */
		AUTO_TEXT struct text old = {};
		TRY(read_digits(stub, thread, entry, &old));
		if (!old.length)
			return thread_is_gone(thread);
		text_add(&digits, old.data + digits.length);
	}
	return write_digits(stub, thread, entry, digits.data);
}

struct error *stub_write_register(struct target *target, struct thread *thread, int reg,
				  const void *data)
{
	struct stub *stub = stub_of(target);
	const struct register_info *info = &target->arch->registers[reg];
	const struct stub_register *entry = stub->description.of_arch[reg],
				   *half = upper_half(stub, reg);
	if (half) {
		TRY(stub_write_register(target, thread, arch_narrower_register(target->arch, reg),
					data));
		return write_entry(stub, thread, half, (const uint8_t *)data + half->size,
				   half->size);
	}
	if (!entry)
		return error_create(ERROR_UNSUPPORTED, "The stub has no register %s.", info->name);
	return write_entry(stub, thread, entry, data, info->size);
}

/* Whether writing back the architecture's registers would leave some of this one as it is. */
static bool is_extended(const struct stub *stub, const struct stub_register *entry)
{
	const struct arch *arch = stub->target.arch;
	for (int reg = 0; reg < arch->register_count; reg++)
		if (stub->description.of_arch[reg] == entry)
			return entry->size > arch->registers[reg].size;
	return true;
}

/* Beyond `g` a stub may list hundreds of system registers, which are not a function's to use. */
static bool is_vector_state(const char *name)
{
	static const char stems[][4] = {"z", "p", "ffr", "k", "xmm", "ymm", "zmm"};
	size_t length = strcspn(name, "0123456789");
	for (size_t i = 0; i < COUNT_OF(stems); i++)
		if (length == strlen(stems[i]) && strncmp(name, stems[i], length) == 0)
			return true;
	return false;
}

/* The state is a string of digits for each described register, empty for those left out. */
void stub_save_extended(struct target *target, struct thread *thread, struct text *state)
{
	struct stub *stub = stub_of(target);
	/* What else a board has controls the processor, and is not a function's to use. */
	if ((target->bare_metal && target->arch->id == ARCH_ARM) ||
	    !stub_tolerate(stub, need_block(stub, thread)))
		return;
	size_t in_block = current_block(stub, thread)->length;
	VEC_EACH(entry, &stub->description.registers) {
		AUTO_TEXT struct text digits = {};
		if (entry->size && is_extended(stub, entry) &&
		    (end_of(entry) <= in_block || is_vector_state(entry->name)))
			stub_tolerate(stub, read_digits(stub, thread, entry, &digits));
		text_append(state, text_string(&digits), digits.length + 1);
	}
}

struct error *stub_restore_extended(struct target *target, struct thread *thread,
				    const struct text *state)
{
	struct stub *stub = stub_of(target);
	struct cursor saved =
		cursor_over((struct bytes){(const uint8_t *)state->data, state->length});
	VEC_EACH(entry, &stub->description.registers) {
		const char *before = cursor_string(&saved);
		if (!*before || strchr(before, 'x'))
			continue;
		AUTO_TEXT struct text now = {};
		TRY(read_digits(stub, thread, entry, &now));
		if (strcmp(before, text_string(&now)) != 0)
			TRY(write_digits(stub, thread, entry, before));
	}
	thread->has_regs = false;
	return nullptr;
}
