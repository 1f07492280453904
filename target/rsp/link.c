#include "target/rsp/link.h"

#include "target/rsp/wire.h"

enum {
	ATTEMPTS_MAX = 8,
	SLOW_FACTOR = 30,
	GREETINGS_MAX = 16,
	GREETINGS_PER_SILENCE = 3,
};

/* What became of one attempt. */
enum outcome {
	OUTCOME_ANSWERED,
	OUTCOME_GARBLED,
	OUTCOME_SILENT,
};

static struct text *batch_vadd(struct batch *batch, const char *format, va_list arguments)
	PRINTF_LIKE(2, 0);

static struct text *batch_vadd(struct batch *batch, const char *format, va_list arguments)
{
	VEC_PUSH(&batch->list, (struct exchange){});
	struct text *request = &batch->list.items[batch->list.count - 1].request;
	text_vprintf(request, format, arguments);
	return request;
}

struct text *batch_add(struct batch *batch, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct text *request = batch_vadd(batch, format, arguments);
	va_end(arguments);
	return request;
}

void batch_free(struct batch *batch)
{
	VEC_EACH(exchange, &batch->list) {
		text_free(&exchange->request);
		text_free(&exchange->reply);
	}
	VEC_FREE(&batch->list);
}

struct error *link_lose(struct link *link, const char *format, ...)
{
	if (!link->lost) {
		va_list arguments;
		va_start(arguments, format);
		link->lost = alloc_vprintf(format, arguments);
		va_end(arguments); /* NOLINT(clang-analyzer-security.VAList) */
		transport_close(&link->transport);
	}
	return error_create(ERROR_DISCONNECTED, "%s", link->lost);
}

static struct error *lose_to_silence(struct link *link)
{
	return link_lose(link, "The stub did not answer within the time-out of %d s.",
			 link->options->timeout_seconds);
}

static bool same_text(const struct text *left, const struct text *right)
{
	return left->length == right->length &&
	       !memcmp(text_string(left), text_string(right), left->length);
}

static bool is_marker(const struct link *link, const struct text *payload)
{
	return payload->length &&
	       (same_text(payload, &link->features) || same_text(payload, &link->marker));
}

void link_set_marker(struct link *link, const char *request, const char *reply)
{
	text_truncate(&link->greeting, 0);
	text_add(&link->greeting, request);
	text_add(&link->marker, reply);
}

const char *link_marker_reply(const struct link *link, const char *request)
{
	if (packet_take(&request, "qSupported"))
		return text_string(&link->features);
	return packet_take(&request, link->greeting.data) ? link->marker.data : nullptr;
}

static struct patience patience_of(const struct link *link, int64_t divisor)
{
	return (struct patience){.silence_ms = transport_timeout_ms(link->options) / divisor};
}

static struct error *send_greeting(struct link *link)
{
	/* The stub may be waiting for an acknowledgement that was lost. */
	if (link->acks)
		TRY(wire_send(link, "+", 1));
	return wire_send_requests(link, &(struct exchange){.request = link->greeting}, 1);
}

/* Discards input until the greeting's reply, a sign that it will not come, or silence. */
static struct error *await_marker(struct link *link, struct patience *patience)
{
	AUTO_TEXT struct text payload = {};
	for (bool heard = false;;) {
		enum token token = TOKEN_NONE;
		TRY(wire_next(link, patience, &token, &payload));
		heard |= token == TOKEN_PACKET;
		if (token == TOKEN_PACKET && is_marker(link, &payload))
			break;
		/* A stub that does not know the greeting gives no marker, but falls silent. */
		if (token == TOKEN_NONE && heard && !link->features.length)
			break;
		bool spoilt = link->acks && (token == TOKEN_NAK || token == TOKEN_DAMAGED);
		if (token == TOKEN_NONE || (spoilt && !wire_has_input(link))) {
			wire_discard_input(link);
			return nullptr;
		}
	}
	link->adrift = false;
	return nullptr;
}

static struct error *resynchronize(struct link *link)
{
	struct patience patience = patience_of(link, INT64_C(2) * GREETINGS_PER_SILENCE);
	link->adrift = true;
	for (int greetings = 0, silences = 0; link->adrift; greetings++) {
		if (silences == GREETINGS_PER_SILENCE)
			return lose_to_silence(link);
		if (greetings == GREETINGS_MAX)
			return link_lose(link, "The link to the stub is too noisy to use.");
		uint64_t before = link->received;
		TRY(send_greeting(link));
		TRY(await_marker(link, &patience));
		silences = link->received == before ? silences + 1 : 0;
	}
	return nullptr;
}

/* Sends a request until the stub acknowledges it. A packet that comes first may be stale. */
static struct error *deliver(struct link *link, const struct exchange *exchange,
			     struct patience *patience, enum outcome *outcome)
{
	AUTO_TEXT struct text stale = {};
	enum token token = TOKEN_NAK;
	for (int sent = 0; token == TOKEN_NAK && sent < ATTEMPTS_MAX; sent++) {
		/* If that refusal was a damaged acknowledgement, two replies will come. */
		link->adrift |= sent > 0;
		TRY(wire_send_requests(link, exchange, 1));
		TRY(wire_next(link, patience, &token, &stale));
	}
	*outcome = token == TOKEN_ACK    ? OUTCOME_ANSWERED
		   : token == TOKEN_NONE ? OUTCOME_SILENT
					 : OUTCOME_GARBLED;
	return nullptr;
}

static struct error *receive_reply(struct link *link, struct text *reply, struct patience *patience,
				   enum outcome *outcome)
{
	for (int damaged = 0; damaged < ATTEMPTS_MAX;) {
		enum token token = TOKEN_NONE;
		TRY(wire_next(link, patience, &token, reply));
		*outcome = token == TOKEN_NONE ? OUTCOME_SILENT : OUTCOME_ANSWERED;
		if (token == TOKEN_NONE || (token == TOKEN_PACKET && !is_marker(link, reply))) {
			patience->junk = 0;
			return nullptr;
		}
		if (token != TOKEN_DAMAGED)
			continue;
		if (!link->acks)
			break;
		/* One damaged packet can look like two, and so be sent again twice. */
		link->adrift = true;
		damaged++;
		TRY(wire_send(link, "-", 1));
	}
	*outcome = OUTCOME_GARBLED;
	return nullptr;
}

/* One lost reply would shift all the later ones, so they count only when every one has come. */
static struct error *attempt(struct link *link, struct exchange *exchanges, size_t count,
			     struct patience patience, enum outcome *outcome)
{
	if (link->adrift)
		TRY(resynchronize(link));
	*outcome = OUTCOME_ANSWERED;
	TRY(link->acks ? deliver(link, exchanges, &patience, outcome)
		       : wire_send_requests(link, exchanges, count));
	for (size_t i = 0; i < count && *outcome == OUTCOME_ANSWERED; i++)
		TRY(receive_reply(link, &exchanges[i].reply, &patience, outcome));
	link->adrift |= *outcome != OUTCOME_ANSWERED;
	return nullptr;
}

/* Half the time-out is for the request, and half for finding out whether the stub is there. */
static struct patience first_patience(const struct link *link, const struct batch *batch)
{
	struct patience patience = patience_of(link, batch->once || batch->slow ? 1 : 2);
	patience.silence_ms *= batch->slow ? SLOW_FACTOR : 1;
	return patience;
}

static struct error *unconfirmed(const struct exchange *exchange)
{
	const char *request = text_string(&exchange->request);
	return error_failed("The stub's reply to \"%.*s\" was lost; it may have taken effect.",
			    (int)MIN(strcspn(request, ":;,"), 32), request);
}

static struct error *run_alone(struct link *link, const struct batch *batch,
			       struct exchange *exchange)
{
	struct patience patience = first_patience(link, batch);
	for (int attempts = 0, silences = 0; attempts < ATTEMPTS_MAX; attempts++) {
		enum outcome outcome = OUTCOME_SILENT;
		TRY(attempt(link, exchange, 1, patience, &outcome));
		if (outcome == OUTCOME_ANSWERED)
			return nullptr;
		if (batch->once)
			return unconfirmed(exchange);
		if (outcome == OUTCOME_SILENT && ++silences == ATTEMPTS_MAX / 2)
			return lose_to_silence(link);
		patience.silence_ms = MAX(patience.silence_ms, transport_timeout_ms(link->options));
	}
	return link_lose(link, "The link to the stub is too noisy to use.");
}

static struct error *run_all(struct link *link, struct batch *batch)
{
	size_t count = batch->list.count;
	if (link->pipelined && count > 1) {
		enum outcome outcome = OUTCOME_SILENT;
		TRY(attempt(link, batch->list.items, count, first_patience(link, batch), &outcome));
		if (outcome == OUTCOME_ANSWERED)
			return nullptr;
		/* Perhaps this stub drops what arrives while it is busy. */
		link->pipelined = outcome != OUTCOME_SILENT;
		if (batch->once)
			return unconfirmed(&batch->list.items[count - 1]);
	}
	VEC_EACH(exchange, &batch->list)
		TRY(run_alone(link, batch, exchange));
	return nullptr;
}

struct error *link_run(struct link *link, struct batch *batch)
{
	AUTO_BATCH struct batch all = link->deferred;
	link->deferred = (struct batch){};
	if (!link->pipelined || !all.list.count) {
		TRY(run_all(link, &all));
		return run_all(link, batch);
	}
	size_t ahead = all.list.count;
	all.once = batch->once;
	all.slow = batch->slow;
	VEC_EACH(exchange, &batch->list)
		VEC_PUSH(&all.list, *exchange);
	struct error *error = run_all(link, &all);
	for (size_t i = 0; i < batch->list.count; i++)
		batch->list.items[i] = all.list.items[ahead + i];
	all.list.count = ahead;
	if (error) { /* they may not have arrived */
		link->deferred.list = all.list;
		all = (struct batch){};
	}
	return error;
}

static void move_reply(struct exchange *exchange, struct text *reply)
{
	text_free(reply);
	*reply = exchange->reply;
	exchange->reply = (struct text){};
	text_free(&exchange->request);
}

struct error *link_ask(struct link *link, struct text *reply, const char *format, ...)
{
	AUTO_BATCH struct batch batch = {};
	va_list arguments;
	va_start(arguments, format);
	const struct text *request = batch_vadd(&batch, format, arguments);
	va_end(arguments);
	VEC_EACH(foreseen, &link->foreseen.list) {
		if (same_text(&foreseen->request, request)) {
			move_reply(foreseen, reply);
			return nullptr;
		}
	}
	TRY(link_run(link, &batch));
	move_reply(batch.list.items, reply);
	return nullptr;
}

void link_defer(struct link *link, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	batch_vadd(&link->deferred, format, arguments);
	va_end(arguments);
}

void link_foresee(struct link *link, struct batch *batch)
{
	if (link->pipelined && batch->list.count && succeeded(link_run(link, batch))) {
		VEC_EACH(exchange, &batch->list)
			VEC_PUSH(&link->foreseen.list, *exchange);
		batch->list.count = 0;
	}
	batch_free(batch);
}

void link_forget(struct link *link)
{
	batch_free(&link->foreseen);
}

struct error *link_start(struct link *link, const struct text *request)
{
	link_forget(link);
	if (!link->pipelined)
		TRY(link_run(link, &(struct batch){}));
	if (link->adrift)
		TRY(resynchronize(link));
	link->owed = link->deferred.list.count;
	AUTO_BATCH struct batch all = link->deferred;
	link->deferred = (struct batch){};
	text_append(batch_add(&all, "%s", ""), request->data, request->length);
	if (!link->acks)
		return wire_send_requests(link, all.list.items, all.list.count);
	/* With no acknowledgement the program may still be running: Ctrl-C will tell. */
	struct patience patience = patience_of(link, 1);
	enum outcome outcome = OUTCOME_SILENT;
	TRY(deliver(link, all.list.items, &patience, &outcome));
	if (outcome == OUTCOME_GARBLED)
		link->adrift = link->stop_lost = true;
	return nullptr;
}

/* A stop reply is the one packet that can be asked for again. */
static struct error *ask_for_stop(struct link *link, struct text *reply)
{
	link->adrift = true;
	link->stop_lost = false;
	link->owed = 0;
	return link_ask(link, reply, "?");
}

struct error *link_poll(struct link *link, struct text *reply, bool *answered)
{
	*answered = true;
	for (struct patience patience = {}; !link->stop_lost;) {
		enum token token = TOKEN_NONE;
		TRY(wire_next(link, &patience, &token, reply));
		if (token == TOKEN_NONE && !wire_has_input(link)) {
			*answered = false;
			return nullptr;
		}
		if (token == TOKEN_NONE) { /* the rest of a packet is due */
			struct patience rest = patience_of(link, 2);
			bool arrived = false;
			TRY(wire_fill(link, &rest, &arrived));
			link->stop_lost = !arrived;
		} else if (token == TOKEN_PACKET && !is_marker(link, reply)) {
			if (!link->owed || packet_is_stop(reply))
				return nullptr;
			link->owed--;
		} else if (token == TOKEN_DAMAGED && link->acks) {
			link->adrift = true;
			TRY(wire_send(link, "-", 1));
		} else if (token == TOKEN_DAMAGED && link->owed) {
			link->adrift = true;
			link->owed--;
		} else if (token == TOKEN_DAMAGED) {
			link->stop_lost = true;
		}
	}
	return ask_for_stop(link, reply);
}

struct error *link_poll_notice(struct link *link)
{
	AUTO_TEXT struct text payload = {};
	while (!link->notices.count) {
		enum token token = TOKEN_NONE;
		TRY(wire_next(link, &(struct patience){}, &token, &payload));
		if (token == TOKEN_NONE && !wire_has_input(link))
			break;
		struct patience rest = patience_of(link, 2);
		bool arrived = false;
		if (token == TOKEN_NONE)
			TRY(wire_fill(link, &rest, &arrived));
		/* Nothing else is due, so this may be what is left of a notification. */
		if (!arrived) {
			link->adrift = true;
			VEC_PUSH(&link->notices, (struct text){});
		}
	}
	return nullptr;
}

void link_forget_notices(struct link *link)
{
	VEC_EACH(notice, &link->notices)
		text_free(notice);
	VEC_FREE(&link->notices);
}

struct error *link_send_break(struct link *link)
{
	return wire_send(link, "\3", 1);
}

struct error *link_await_input(struct link *link)
{
	struct patience patience = patience_of(link, 2);
	int ready = wire_has_input(link) || link->stop_lost;
	if (!ready)
		TRY(wire_await_input(link, &patience, &ready));
	if (ready)
		return nullptr;
	/* The program may have stopped long ago, and the news have been lost. */
	TRY(resynchronize(link));
	return wire_send_requests(link, &(struct exchange){.request = {(char *)"?", 1, 0}}, 1);
}

/* A stub may speak first, with a stop reply; a shell on the way may print anything. */
static struct error *greet(struct link *link)
{
	struct patience patience = patience_of(link, 2);
	AUTO_TEXT struct text payload = {};
	int sent = 1, silences = 0;
	TRY(send_greeting(link));
	for (;;) {
		enum token token = TOKEN_NONE;
		TRY(wire_next(link, &patience, &token, &payload));
		if (token == TOKEN_PACKET && !packet_is_stop(&payload))
			break;
		if (token == TOKEN_NONE && ++silences == 2)
			return link->received ? link_lose(link, "The other end does not speak the "
								"remote protocol.")
					      : lose_to_silence(link);
		bool refused = token == TOKEN_NAK && !wire_has_input(link) && sent < ATTEMPTS_MAX;
		if (token == TOKEN_NONE || refused) {
			sent++;
			TRY(send_greeting(link));
		}
	}
	text_append(&link->features, text_string(&payload), payload.length);
	link->adrift = sent > 1;
	return nullptr;
}

struct error *link_open(struct link *link, const char *address, const char *greeting,
			const struct rsp_options *options, const struct reporter *reporter)
{
	*link = (struct link){.options = options, .reporter = reporter, .acks = true};
	text_add(&link->greeting, greeting);
	TRY(transport_open(address, options, reporter, &link->transport));
	return greet(link);
}

void link_close(struct link *link)
{
	transport_close(&link->transport);
	free(link->lost);
	text_free(&link->greeting);
	text_free(&link->features);
	text_free(&link->marker);
	text_free(&link->input);
	link_forget_notices(link);
	batch_free(&link->deferred);
	batch_free(&link->foreseen);
}
