/*
 * A stub's XML documents, with no link in between. The first byte chooses the kind, and \1 parts a
 * target description from the file "core.xml" that it may include.
 */
#include "target/rsp/stub.h"
#include "tests/fuzz/fuzz.h"

enum {
	PACKET_SIZE = 1 << 16,
};

static const struct target_ops ops = {.read_layout = stub_read_layout};

/* Leaves the document among the replies that have already come. */
static void offer(struct stub *stub, const char *object, const char *annex, struct bytes document)
{
	struct batch *replies = &stub->link.foreseen;
	text_printf(&stub->link.features, "qXfer:%s:read+;", object);
	stub_foresee_object(stub, replies, object, annex);
	struct text *reply = &replies->list.items[replies->list.count - 1].reply;
	text_add_char(reply, 'l');
	text_append(reply, document.data, document.size);
}

static void read_description(struct stub *stub, struct bytes document)
{
	const uint8_t *mark = memchr(document.data, 1, document.size);
	size_t first = mark ? (size_t)(mark - document.data) : document.size;
	offer(stub, "features", "target.xml", (struct bytes){document.data, first});
	if (mark)
		offer(stub, "features", "core.xml",
		      (struct bytes){mark + 1, document.size - first - 1});
	if (!succeeded(stub_read_description(stub)))
		return;
	/* Whatever places it gave the registers must lie within the reply to `g`, or go unused. */
	struct target *target = &stub->target;
	struct thread *thread = target_add_thread(target, 1);
	AUTO_TEXT struct text digits = {};
	text_printf(&digits, "%0400d", 0);
	stub_keep_registers(stub, thread, &digits);
	for (int reg = 0; reg < target->arch->register_count; reg++) {
		uint8_t bytes[REGISTER_BYTES_MAX];
		if (stub_read_register(target, thread, reg, bytes))
			error_destroy(stub_write_register(target, thread, reg, bytes));
		stub_keep_registers(stub, thread, &digits);
	}
}

static void read_threads(struct stub *stub, struct bytes document)
{
	offer(stub, "threads", "", document);
	target_add_thread(&stub->target, 2);
	error_destroy(stub_update_threads(stub, 0));
}

static void read_libraries(struct stub *stub, struct bytes document)
{
	offer(stub, "libraries-svr4", "", document);
	target_add_thread(&stub->target, 1);
	target_layout(&stub->target);
}

static void read_memory_map(struct stub *stub, struct bytes document)
{
	offer(stub, "memory-map", "", document);
	size_t count = 0;
	const struct memory_region *regions = rsp_memory_map(&stub->target, &count);
	for (size_t i = 0; i < count; i++)
		if (regions[i].start >= regions[i].end ||
		    (i && regions[i].start < regions[i - 1].end))
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const readers[])(struct stub *, struct bytes) = {
		read_description, read_threads, read_libraries, read_memory_map};
	if (!size)
		return 0;
	struct rsp_options options = {.arch = &arch_arm};
	struct stub *stub = NEW(struct stub);
	target_init(&stub->target, &ops, TARGET_REMOTE, nullptr);
	stub->target.arch = options.arch;
	stub->target.pid = 1;
	stub->options = &options;
	stub->can.packet_size = PACKET_SIZE;
	stub->maps_file = NO_FILE;
	/* Any other request fails at once. */
	stub->link = (struct link){
		.transport.fd = -1, .options = &options, .lost = alloc_string("There is no link.")};
	readers[data[0] % COUNT_OF(readers)](stub, (struct bytes){data + 1, size - 1});
	stub_forget_program(stub);
	link_close(&stub->link);
	description_free(&stub->description);
	target_destroy(&stub->target);
	return 0;
}
