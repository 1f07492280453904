/* The target's files, through the vFile packets. */
#include "target/rsp/stub.h"

#include <errno.h>

enum {
	REPLY_OVERHEAD = 32,
	/* The kernel gives no more than a page of a /proc file at a time. */
	STREAM_CHUNK = 2048,
	STREAM_CHUNKS_MIN = 6,
	STREAM_BYTES_MAX = 1 << 26,
	STAT_SIZE_OFFSET = 28,
	STAT_BYTES = 64,
};

/* "Fresult[,errno][;attachment]" */
struct answer {
	bool ok;
	uint64_t result; /* or the errno */
	struct bytes attachment;
};

static struct answer parse_answer(const struct text *reply)
{
	struct answer answer = {};
	const char *at = text_string(reply);
	if (packet_take(&at, "F-1,"))
		packet_take_number(&at, &answer.result);
	else
		answer.ok = packet_take(&at, "F") && packet_take_number(&at, &answer.result);
	if (answer.ok && packet_take(&at, ";"))
		answer.attachment = (struct bytes){(const uint8_t *)at,
						   reply->length - (size_t)(at - reply->data)};
	return answer;
}

/* The protocol's error numbers are Linux's, as far as this list goes. */
static const char *reason(struct answer answer)
{
	return answer.result && answer.result <= EROFS ? strerror((int)answer.result)
						       : "the stub refused";
}

struct error *stub_open_file(struct stub *stub, const char *path, int64_t *file)
{
	if (2 * strlen(path) + REPLY_OVERHEAD > stub->can.packet_size)
		return error_failed("The name is too long for the stub.");
	AUTO_BATCH struct batch batch = {};
	struct text *request = batch_add(&batch, "vFile:open:");
	text_add_hex(request, path, strlen(path));
	text_add(request, ",0,0");
	if (!stub->can.no_files)
		TRY(link_run(&stub->link, &batch));
	stub->can.no_files = !batch.list.items[0].reply.length;
	if (stub->can.no_files)
		return error_create(ERROR_UNSUPPORTED, "This stub cannot read files.");
	struct answer answer = parse_answer(&batch.list.items[0].reply);
	if (!answer.ok || answer.result > INT32_MAX)
		return error_failed("%s: %s.", path, reason(answer));
	*file = (int64_t)answer.result;
	return nullptr;
}

static void close_file(struct target *target, int64_t file)
{
	link_defer(&stub_of(target)->link, "vFile:close:%" PRIx64, (uint64_t)file);
}

static struct error *measure(struct stub *stub, const char *path, int64_t file, uint64_t *size)
{
	AUTO_TEXT struct text reply = {};
	TRY(link_ask(&stub->link, &reply, "vFile:fstat:%" PRIx64, (uint64_t)file));
	struct answer answer = parse_answer(&reply);
	if (answer.attachment.size >= STAT_BYTES) {
		memcpy(size, answer.attachment.data + STAT_SIZE_OFFSET, sizeof(*size));
		*size = be64toh(*size);
		return nullptr;
	}
	AUTO_TEXT struct text name = {}; /* LLDB's way */
	text_add_hex(&name, path, strlen(path));
	TRY(link_ask(&stub->link, &reply, "vFile:size:%s", text_string(&name)));
	answer = parse_answer(&reply);
	*size = answer.result;
	return answer.ok ? nullptr
			 : error_create(ERROR_UNSUPPORTED, "This stub cannot tell a file's size.");
}

static struct error *open_file(struct target *target, const char *path, int64_t *file,
			       uint64_t *size)
{
	struct stub *stub = stub_of(target);
	if (stub->running)
		return error_failed("Cannot read the target's files while it is running.");
	TRY(stub_open_file(stub, path, file));
	struct error *error = measure(stub, path, *file, size);
	if (error)
		close_file(target, *file);
	return error;
}

/* Half a packet fits even if every byte needs escaping. */
static size_t chunk_size(const struct stub *stub)
{
	return (stub->can.packet_size - REPLY_OVERHEAD) / 2;
}

static void add_read(struct batch *batch, int64_t file, uint64_t offset, size_t size)
{
	batch_add(batch, "vFile:pread:%" PRIx64 ",%zx,%" PRIx64, (uint64_t)file, size, offset);
}

static struct error *take_data(const struct text *reply, size_t asked, struct bytes *data)
{
	struct answer answer = parse_answer(reply);
	*data = answer.attachment;
	if (!answer.ok || answer.result != data->size || data->size > asked)
		return error_failed("Cannot read a file on the target: %s.",
				    answer.ok ? "the reply is malformed" : reason(answer));
	return nullptr;
}

/* One round of reads; `progress` says whether it brought anything. */
static struct error *read_round(struct stub *stub, int64_t file, struct read_request *requests,
				size_t count, bool *progress)
{
	AUTO_BATCH struct batch batch = {};
	size_t chunk = chunk_size(stub), next = 0;
	for (const struct read_request *request = requests; request < requests + count; request++)
		for (size_t at = request->done; at < request->size; at += chunk)
			add_read(&batch, file, request->address + at,
				 MIN(chunk, request->size - at));
	*progress = false;
	if (!batch.list.count)
		return nullptr;
	TRY(link_run(&stub->link, &batch));
	for (struct read_request *request = requests; request < requests + count; request++) {
		for (size_t at = request->done; at < request->size; at += chunk) {
			struct bytes data;
			TRY(take_data(&batch.list.items[next++].reply,
				      MIN(chunk, request->size - at), &data));
			if (at != request->done || !data.size)
				continue;
			memcpy(request->buffer + at, data.data, data.size);
			request->done += data.size;
			*progress = true;
		}
	}
	return nullptr;
}

static struct error *read_file(struct target *target, int64_t file, struct read_request *requests,
			       size_t count)
{
	struct stub *stub = stub_of(target);
	if (stub->running)
		return error_failed("Cannot read the target's files while it is running.");
	for (bool progress = true; progress;)
		TRY(read_round(stub, file, requests, count, &progress));
	return nullptr;
}

struct error *stub_read_stream(struct stub *stub, int64_t file, struct text *contents)
{
	size_t chunk = MIN(chunk_size(stub), STREAM_CHUNK);
	while (contents->length < STREAM_BYTES_MAX) {
		AUTO_BATCH struct batch batch = {};
		size_t start = contents->length;
		size_t count = stub->link.pipelined ? MAX(STREAM_CHUNKS_MIN, 2 * start / chunk) : 1;
		for (size_t i = 0; i < count; i++)
			add_read(&batch, file, start + i * chunk, chunk);
		TRY(link_run(&stub->link, &batch));
		for (size_t i = 0; i < count; i++) {
			struct bytes data;
			TRY(take_data(&batch.list.items[i].reply, chunk, &data));
			/* After a short read, nothing further on means that it was the last. */
			if (!data.size)
				return nullptr;
			if (contents->length != start + i * chunk)
				break;
			text_append(contents, data.data, data.size);
		}
	}
	return error_failed("A file on the target has no end.");
}

const struct file_ops stub_file_ops = {open_file, read_file, close_file};
