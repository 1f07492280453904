/*
 * A stub that answers from the input: entries end with \1, and each is a request's prefix, \2 and
 * the reply. A reply that starts with \4 serves only once. One that then starts with \3 goes out as
 * it is, without framing.
 */
#include "target/image.h"
#include "target/rsp/packet.h"
#include "target/rsp/rsp.h"
#include "tests/fuzz/fuzz.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	REQUESTS_MAX = 250,
	IDLE_MS = 20,
	RESUMES = 3,
	FIRST_SIGNAL = 34,
};

struct responder {
	struct text script;
	int fd;
};

static void answer(struct responder *responder, const struct text *request)
{
	AUTO_TEXT struct text reply = {}, wire = {};
	char *at = responder->script.data, *end = at + responder->script.length, *stop;
	for (; (stop = memchr(at, 1, (size_t)(end - at))); at = stop + 1) {
		char *middle = memchr(at, 2, (size_t)(stop - at));
		if (!middle || strncmp(text_string(request), at, (size_t)(middle - at)) != 0)
			continue;
		bool once = middle[1] == 4;
		text_append(&reply, middle + 1 + once, (size_t)(stop - middle - 1 - once));
		if (once)
			memset(at, 0, (size_t)(stop - at));
		break;
	}
	text_add_char(&wire, '+');
	if (text_string(&reply)[0] == 3)
		text_append(&wire, reply.data + 1, reply.length - 1);
	else
		packet_frame(&wire, &reply);
	send(responder->fd, wire.data, wire.length, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Hangs up when idle, so that no input can make the other side wait. */
static void *respond(void *context)
{
	struct responder *responder = context;
	AUTO_TEXT struct text input = {}, request = {};
	size_t used = 0;
	char buffer[4096];
	for (int count = 0; count < REQUESTS_MAX; count++) {
		bool ready = poll(&(struct pollfd){responder->fd, POLLIN, 0}, 1, IDLE_MS) > 0;
		ssize_t size = ready ? read(responder->fd, buffer, sizeof(buffer)) : 0;
		if (size <= 0)
			break;
		text_append(&input, buffer, (size_t)size);
		struct cursor cursor =
			cursor_over((struct bytes){(uint8_t *)input.data, input.length});
		cursor_seek(&cursor, used);
		for (enum token token; (token = packet_next(&cursor, &request));)
			if (token == TOKEN_PACKET && count++ < REQUESTS_MAX)
				answer(responder, &request);
		used = cursor_offset(&cursor);
	}
	close(responder->fd);
	return nullptr;
}

static void inspect(struct target *target)
{
	uint8_t bytes[64] = {};
	struct thread *thread = target->event_thread;
	struct signal_info info;
	uint64_t psp;
	target_prefetch_threads(target, target->threads.items, target->threads.count);
	target_read(target, 0x1ff0, bytes, sizeof(bytes));
	target_read_register(target, thread, target->arch->general_count, bytes);
	error_destroy(target_write_register(target, thread, target->arch->general_count, bytes));
	target_signal(target, thread, &info);
	if (target->cortex_m)
		target->ops->read_psp(target, thread, true, &psp);
	struct image *image;
	if (succeeded(image_open(target, "/file", (struct bytes){}, &image)))
		image_destroy(image);
	struct load_piece piece = {0x3f0, {bytes, sizeof(bytes)}};
	bool same;
	error_destroy(rsp_load(target, &piece, 1));
	error_destroy(rsp_compare(target, piece, &same));
	error_destroy(rsp_monitor(target, "help"));
}

/* The second resume owes two signals to one thread. False once there is no going on. */
static bool run_once(struct target *target, int round)
{
	const struct live_ops *live = target->live;
	struct thread *thread = target->event_thread;
	struct resume request = {thread, RESUME_CONTINUE, 0, RESUME_CONTINUE};
	if (round == 1) {
		request.signal = FIRST_SIGNAL;
		live->add_signal(target, thread, FIRST_SIGNAL + 1);
	}
	struct stop stop = {};
	if (!succeeded(live->resume(target, &request)))
		return false;
	target_invalidate(target);
	if (round && !succeeded(live->poll_stop(target, &stop)))
		return false;
	if (stop.kind == STOP_NONE &&
	    !(succeeded(live->interrupt(target)) && succeeded(live->poll_stop(target, &stop))))
		return false;
	if (stop.kind == STOP_FORK || stop.kind == STOP_VFORK)
		error_destroy(live->follow_fork(target, stop.number, stop.number & 1));
	return stop.kind != STOP_NONE && target->event_thread;
}

static void run(struct target *target)
{
	struct trap_change change = {
		{TRAP_SOFTWARE, 0x100, target->arch == &arch_x86_64 ? 1 : 4}, true, nullptr};
	target->live->change_traps(target, &change, 1);
	error_destroy(change.error);
	for (int round = 0; round < RESUMES && run_once(target, round);)
		round++;
}

static bool find_symbol(void *context [[maybe_unused]], const char *name, uint64_t *address)
{
	*address = strlen(name);
	return *address % 2;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int ends[2];
	if (!size || socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return 0;
	struct responder responder = {.fd = ends[1]};
	text_append(&responder.script, data, size);
	pthread_t thread;
	if (pthread_create(&thread, nullptr, respond, &responder))
		abort();
	struct rsp_options options = {.timeout_seconds = 1,
				      .socket = ends[0],
				      .arch = &arch_arm,
				      .find_symbol = find_symbol};
	struct target *target;
	if (succeeded(rsp_connect(nullptr, &options, nullptr, &target))) {
		inspect(target);
		run(target);
		target_destroy(target);
	}
	pthread_join(thread, nullptr);
	text_free(&responder.script);
	return 0;
}
