#include "target/rsp/wire.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
	SLICE_MS = 100,
	/* A healthy stub answers sooner, and finishing an exchange is cleaner than leaving it. */
	INTERRUPT_GRACE_MS = 1000,
	TRACE_BYTES_MAX = 512,
	NOTICES_MAX = 16, /* each must be acknowledged before the next is sent */
	BUFFERED_MAX = 1 << 26,
	JUNK_MAX = 4 * PACKET_BYTES_MAX,
};

static void trace(const struct link *link, const char *label, const struct text *payload)
{
	if (!link->options->debug || !link->options->trace)
		return;
	AUTO_TEXT struct text line = {};
	text_printf(&line, "[remote] %s", label);
	text_add_escaped(&line, text_string(payload), MIN(payload->length, TRACE_BYTES_MAX), 0);
	if (payload->length > TRACE_BYTES_MAX)
		text_printf(&line, " [%zu bytes omitted]", payload->length - TRACE_BYTES_MAX);
	link->options->trace(link->options->context, line.data);
}

static struct error *lose_by_errno(struct link *link)
{
	if (errno == EPIPE || errno == ECONNRESET || errno == EIO)
		return link_lose(link, "Remote connection closed");
	return link_lose(link, "Remote communication error: %s.", strerror(errno));
}

static struct error *receive(struct link *link, size_t *count)
{
	if (link->consumed > link->input.length / 2) {
		size_t left = link->input.length - link->consumed;
		memmove(link->input.data, link->input.data + link->consumed, left);
		text_truncate(&link->input, left);
		link->consumed = 0;
	}
	char buffer[1 << 15];
	ssize_t size = read(link->transport.fd, buffer, sizeof(buffer));
	*count = size > 0 ? (size_t)size : 0;
	if (size < 0)
		return errno == EAGAIN || errno == EINTR ? nullptr : lose_by_errno(link);
	if (!size)
		return link_lose(link, "Remote connection closed");
	if (link->input.length > BUFFERED_MAX)
		return link_lose(link, "The stub sends without end.");
	text_append(&link->input, buffer, *count);
	link->received += *count;
	return nullptr;
}

static struct error *check_interrupt(struct link *link, struct patience *patience)
{
	if (!report_interrupted(link->reporter)) {
		link->abandoned = false;
		return nullptr;
	}
	int64_t now = transport_now_ms();
	patience->interrupt_at = patience->interrupt_at ? patience->interrupt_at : now;
	if (!link->abandoned && now - patience->interrupt_at < INTERRUPT_GRACE_MS)
		return nullptr;
	link->abandoned = link->adrift = true;
	return error_create(ERROR_INTERRUPTED, "Quit");
}

/* Leaves in `ready` the events that came, or none after too long a silence. */
static struct error *await(struct link *link, struct patience *patience, short events, int *ready)
{
	if (link->lost)
		return link_lose(link, "%s", link->lost);
	int64_t left = patience->silence_ms, deadline = transport_now_ms() + left;
	do {
		if (patience->silence_ms)
			TRY(check_interrupt(link, patience));
		struct pollfd watched = {link->transport.fd, events, 0};
		*ready = poll(&watched, 1, (int)MIN(left, SLICE_MS)) > 0 ? watched.revents : 0;
	} while (!*ready && (left = deadline - transport_now_ms()) > 0);
	return nullptr;
}

struct error *wire_send(struct link *link, const char *data, size_t size)
{
	struct patience patience = {.silence_ms = transport_timeout_ms(link->options)};
	while (size) {
		if (link->lost)
			return link_lose(link, "%s", link->lost);
		ssize_t sent = transport_write(&link->transport, data, size);
		if (sent > 0) {
			data += sent;
			size -= (size_t)sent;
			continue;
		}
		if (errno != EAGAIN && errno != EINTR)
			return lose_by_errno(link);
		int ready = 0;
		size_t count = 0;
		TRY(await(link, &patience, POLLIN | POLLOUT, &ready));
		if (!ready)
			return link_lose(link, "The stub has stopped taking input.");
		if (ready & POLLIN)
			TRY(receive(link, &count));
	}
	return nullptr;
}

struct error *wire_send_requests(struct link *link, const struct exchange *exchanges, size_t count)
{
	AUTO_TEXT struct text wire = {};
	for (size_t i = 0; i < count; i++) {
		trace(link, "Sending packet: ", &exchanges[i].request);
		packet_frame(&wire, &exchanges[i].request);
	}
	return wire_send(link, wire.data, wire.length);
}

struct error *wire_await_input(struct link *link, struct patience *patience, int *ready)
{
	return await(link, patience, POLLIN, ready);
}

struct error *wire_fill(struct link *link, struct patience *patience, bool *arrived)
{
	size_t count = 0;
	for (int ready = 1; ready && !count;) {
		TRY(await(link, patience, POLLIN, &ready));
		if (ready)
			TRY(receive(link, &count));
	}
	*arrived = count > 0;
	patience->junk += count;
	if (patience->junk > JUNK_MAX)
		return link_lose(link, "What the other end sends is not the remote protocol.");
	return nullptr;
}

static enum token take_token(struct link *link, struct text *payload)
{
	struct cursor input =
		cursor_over((struct bytes){(uint8_t *)link->input.data, link->input.length});
	cursor_seek(&input, link->consumed);
	enum token token = packet_next(&input, payload);
	link->consumed = cursor_offset(&input);
	if (token == TOKEN_PACKET)
		trace(link, "Packet received: ", payload);
	else if (token == TOKEN_NOTIFICATION)
		trace(link, "Notification received: ", payload);
	else if (token == TOKEN_DAMAGED)
		trace(link, "Damaged packet received", &(struct text){});
	return token;
}

static void pass_output(struct link *link, const struct text *payload)
{
	AUTO_TEXT struct text output = {};
	packet_add_decoded(&output, payload->data + 1);
	if (output.length && link->options->console)
		link->options->console(link->options->context, output.data);
}

/* Others are such as OpenOCD's signs of life. */
static void keep_notice(struct link *link, const struct text *payload)
{
	const char *stop = text_string(payload);
	if ((payload->length && !packet_take(&stop, "Stop:")) || link->notices.count >= NOTICES_MAX)
		return;
	struct text notice = {};
	text_add(&notice, stop);
	VEC_PUSH(&link->notices, notice);
}

struct error *wire_next(struct link *link, struct patience *patience, enum token *token,
			struct text *payload)
{
	for (bool more = true; more;) {
		*token = take_token(link, payload);
		if (*token == TOKEN_NONE) {
			TRY(wire_fill(link, patience, &more));
			continue;
		}
		if (*token == TOKEN_NOTIFICATION) {
			keep_notice(link, payload);
			continue;
		}
		if (*token != TOKEN_PACKET)
			return nullptr;
		/* A stub may close the link straight after its last word, which still counts. */
		if (link->acks && transport_write(&link->transport, "+", 1) < 0 && errno == EAGAIN)
			TRY(wire_send(link, "+", 1));
		if (!packet_is_output(payload))
			return nullptr;
		pass_output(link, payload);
		patience->junk = 0;
		/* A poll must come back even if the program never stops printing. */
		*token = TOKEN_NONE;
		more = patience->silence_ms || wire_has_input(link);
	}
	return nullptr;
}

bool wire_has_input(const struct link *link)
{
	return link->consumed < link->input.length;
}

void wire_discard_input(struct link *link)
{
	link->consumed = link->input.length;
}
