#include "target/rsp/stub.h"

enum {
	/* gdbserver fails a whole read that runs off a mapping, so none crosses a page. */
	LINUX_PAGE = 4096,
	/* A microcontroller's RAM ends on such a boundary. */
	RAM_GRANULE = 1024,
	PACKET_OVERHEAD = 48,
	BATCH_BYTES = 1 << 18,
	BATCH_WRITES = 16,
};

/* The part of a request that one packet asks for. */
struct slice {
	struct read_request *request;
	size_t offset, size;
};

typedef VEC(struct slice) slice_list;

static size_t slice_size(const struct stub *stub, uint64_t address, size_t wanted)
{
	/* Whole words keep a probe's accesses aligned. */
	size_t limit = (stub->can.packet_size - 4) / 2 & ~(size_t)7;
	return MIN(MIN(wanted, limit), LINUX_PAGE - address % LINUX_PAGE);
}

/* Asks for what comes next in the requests that are still `open`. */
static void plan_reads(const struct stub *stub, struct read_request *requests, const bool *open,
		       size_t count, slice_list *slices, struct batch *batch)
{
	size_t budget = stub->link.pipelined ? BATCH_BYTES : 1, total = 0;
	for (size_t i = 0; i < count; i++) {
		struct read_request *request = &requests[i];
		for (size_t offset = request->done, size;
		     open[i] && offset < request->size && total < budget; offset += size) {
			size = slice_size(stub, request->address + offset, request->size - offset);
			total += size;
			VEC_PUSH(slices, (struct slice){request, offset, size});
			batch_add(batch, "%c%" PRIx64 ",%zx", stub->can.binary_reads ? 'x' : 'm',
				  request->address + offset, size);
		}
	}
}

static size_t decode_read(const struct stub *stub, const struct text *reply, uint8_t *buffer,
			  size_t size)
{
	if (!stub->can.binary_reads)
		return packet_is_error(reply) || reply->length > 2 * size
			       ? 0
			       : packet_decode_hex(text_string(reply), buffer, size);
	if (text_string(reply)[0] != 'b' || reply->length - 1 > size)
		return 0;
	memcpy(buffer, reply->data + 1, reply->length - 1);
	return reply->length - 1;
}

/* A short reply is legal, and the rest is asked for again; an empty one ends its request. */
static void read_raw_many(struct stub *stub, struct read_request *requests, size_t count)
{
	AUTO_FREE bool *open = alloc_zeroed(count + 1, sizeof(bool));
	for (size_t i = 0; i < count; i++) {
		requests[i].done = 0;
		open[i] = true;
	}
	for (bool first = true;; first = false) {
		AUTO_VEC slice_list slices = {};
		AUTO_BATCH struct batch batch = {};
		plan_reads(stub, requests, open, count, &slices, &batch);
		if (!slices.count || (!first && report_interrupted(stub->target.reporter)) ||
		    !stub_tolerate(stub, link_run(&stub->link, &batch)))
			return;
		for (size_t i = 0; i < slices.count; i++) {
			struct slice slice = slices.items[i];
			if (slice.offset != slice.request->done)
				continue;
			size_t size = decode_read(stub, &batch.list.items[i].reply,
						  slice.request->buffer + slice.offset, slice.size);
			slice.request->done += size;
			open[slice.request - requests] = size > 0;
		}
	}
}

static struct span hull(const struct read_request *requests, size_t count)
{
	struct span span = {UINT64_MAX, 0};
	for (const struct read_request *request = requests; request < requests + count; request++) {
		span.start = MIN(span.start, request->address);
		span.end = MAX(span.end, request->address + request->size);
	}
	return span;
}

void stub_read_many(struct target *target, struct read_request *requests, size_t count)
{
	struct stub *stub = stub_of(target);
	if (stub->running || !target->threads.count)
		return;
	stub_uncover(stub, hull(requests, count), false);
	read_raw_many(stub, requests, count);
	stub_uncover(stub, hull(requests, count), true);
	for (size_t i = 0; i < count; i++)
		patches_hide(&stub->patches, requests[i].address, requests[i].buffer,
			     requests[i].done);
}

size_t stub_read(struct target *target, uint64_t address, void *buffer, size_t size)
{
	struct read_request request = {address, buffer, size, 0};
	stub_read_many(target, &request, 1);
	return request.done;
}

static size_t read_raw(void *context, uint64_t address, void *buffer, size_t size)
{
	struct read_request request = {address, buffer, size, 0};
	read_raw_many(context, &request, 1);
	return request.done;
}

/* Gives how many of the bytes the new request holds. */
static size_t add_write(const struct stub *stub, struct batch *batch, uint64_t address,
			struct bytes bytes)
{
	size_t room = stub->can.packet_size - PACKET_OVERHEAD;
	AUTO_TEXT struct text data = {};
	size_t size = stub->can.no_binary_writes ? MIN(bytes.size, room / 2)
						 : packet_add_binary(&data, bytes, room);
	size -= size < bytes.size ? (address + size) % 4 : 0;
	struct text *request = batch_add(
		batch, "%c%" PRIx64 ",%zx:", stub->can.no_binary_writes ? 'M' : 'X', address, size);
	if (stub->can.no_binary_writes)
		text_add_hex(request, bytes.data, size);
	else
		packet_add_binary(request, (struct bytes){bytes.data, size}, room);
	return size;
}

static struct error *write_raw(void *context, uint64_t address, const void *data, size_t size)
{
	struct stub *stub = context;
	for (size_t done = 0; done < size;) {
		/* A second write to a device's register is not the same as one. */
		AUTO_BATCH struct batch batch = {
			.once = stub->target.bare_metal && size <= sizeof(uint64_t) &&
				!stub_ordinary_memory(&stub->target, address).end};
		size_t sizes[BATCH_WRITES] = {}, count = 0;
		size_t limit = stub->link.pipelined ? BATCH_WRITES : 1;
		for (size_t at = done; at < size && count < limit; at += sizes[count++])
			sizes[count] =
				add_write(stub, &batch, address + at,
					  (struct bytes){(const uint8_t *)data + at, size - at});
		TRY(link_run(&stub->link, &batch));
		if (!batch.list.items[0].reply.length && !stub->can.no_binary_writes) {
			stub->can.no_binary_writes = true;
			continue;
		}
		for (size_t i = 0; i < count; done += sizes[i++])
			if (strcmp(text_string(&batch.list.items[i].reply), "OK") != 0)
				return error_memory(address + done);
	}
	return nullptr;
}

struct raw_memory stub_raw_memory(struct stub *stub)
{
	return (struct raw_memory){read_raw, write_raw, stub};
}

struct error *stub_write(struct target *target, uint64_t address, const void *data, size_t size)
{
	struct stub *stub = stub_of(target);
	if (stub->running)
		return error_failed("Cannot write to the target while it is running.");
	struct span span = {address, address + size};
	const struct memory_region *region = stub_region_in(stub, span, true);
	if (region && region->kind == REGION_FLASH)
		return error_create(ERROR_MEMORY,
				    "Cannot write to flash at 0x%" PRIx64 "; use \"load\".",
				    address);
	stub_uncover(stub, span, false);
	struct error *error =
		patches_write(&stub->patches, address, data, size, stub_raw_memory(stub));
	stub_uncover(stub, span, true);
	return error;
}

/*
 * A memory map's "ram" proves nothing: OpenOCD calls everything but flash so, peripherals included.
 * What a stack pointer points into is ordinary, as far as the next possible boundary.
 */
struct span stub_ordinary_memory(struct target *target, uint64_t address)
{
	const struct memory_region *region =
		stub_region_in(stub_of(target), (struct span){address, address + 1}, true);
	if (region)
		return (struct span){region->start, region->end};
	uint64_t granule = target->bare_metal ? RAM_GRANULE : LINUX_PAGE;
	uint64_t start = address - address % granule;
	int sp = target->arch->sp;
	VEC_EACH(entry, &target->threads) {
		const struct regs *regs = &(*entry)->regs;
		if (!(*entry)->has_regs || !regs_has(regs, sp) ||
		    regs->value[sp] - start >= granule)
			continue;
		/* An empty stack's pointer lies just past its memory. */
		if (regs->value[sp] != start && start + granule > start)
			return (struct span){start, start + granule};
	}
	return (struct span){};
}
