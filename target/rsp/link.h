/*
 * Requests and replies over a transport that may be slow, noisy or dead. Replies carry no sequence
 * number, so after any doubt the link is brought back in step before a reply is believed.
 */
#pragma once

#include "target/rsp/packet.h"
#include "target/rsp/transport.h"

struct exchange {
	struct text request, reply;
};

/* Requests that can go back to back, because none needs the reply to another. */
struct batch {
	VEC(struct exchange) list;
	bool once; /* they have effects, and must not be sent again after a fault */
	bool slow; /* the stub may rightly take many time-outs over them */
};

#define AUTO_BATCH CLEANUP(batch_free)

/* Gives the request, valid until the next is added, for more to be appended. */
struct text *batch_add(struct batch *batch, const char *format, ...) PRINTF_LIKE(2, 3);
/* Leaves the batch empty and usable. */
void batch_free(struct batch *batch);

struct link {
	struct transport transport;
	const struct rsp_options *options;
	const struct reporter *reporter;
	bool acks;      /* every packet is acknowledged */
	bool pipelined; /* a batch takes one round trip, rather than one for each request */
	char *lost;     /* why nothing more can be sent; or null */

	/* The greeting's reply is like no other, so repeating it marks a place in the stream. */
	struct text greeting, features;
	struct text marker; /* the reply to a `greeting` that has taken the first one's place */
	bool adrift;        /* stale replies may still come */
	bool abandoned;     /* the last wait ended with Ctrl-C */
	bool stop_lost;     /* the stop reply came, but could not be read */
	size_t owed;        /* replies to what went ahead of a resume */

	VEC(struct text) notices; /* stop replies that came as notifications; empty if damaged */

	struct text input;
	size_t consumed;
	uint64_t received; /* bytes, ever */
	struct batch deferred, foreseen;
};

/* Connects and sends `greeting`, whose reply is kept in `features`. Close the link in any case. */
[[nodiscard]] struct error *link_open(struct link *link, const char *address, const char *greeting,
				      const struct rsp_options *options,
				      const struct reporter *reporter);
/* Marks places with this request from now on. Nothing else may send it. */
void link_set_marker(struct link *link, const char *request, const char *reply);
/* The reply to a request that marks places; null for any other. */
const char *link_marker_reply(const struct link *link, const char *request);
void link_close(struct link *link);
/* Gives up on the link, and returns the error that every later request gets. */
[[nodiscard]] struct error *link_lose(struct link *link, const char *format, ...) PRINTF_LIKE(2, 3);

/* Fills in every reply; an empty one means that the stub does not know the request. */
[[nodiscard]] struct error *link_run(struct link *link, struct batch *batch);
/* One request that may safely be repeated. `reply` is replaced. */
[[nodiscard]] struct error *link_ask(struct link *link, struct text *reply, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Queues a repeatable request whose reply does not matter, to go ahead of the next. */
void link_defer(struct link *link, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * On a pipelined link, runs and empties `batch` now, so that link_ask has those replies at once.
 * Each serves once, and only until link_forget.
 */
void link_foresee(struct link *link, struct batch *batch);
void link_forget(struct link *link);

/* Sends a request that is answered only when the program stops, or not at all. */
[[nodiscard]] struct error *link_start(struct link *link, const struct text *request);
/* Leaves the answer to that in `reply`, if it has begun to arrive. */
[[nodiscard]] struct error *link_poll(struct link *link, struct text *reply, bool *answered);
/* In non-stop mode: takes in what has begun to arrive, which may add to `notices`. */
[[nodiscard]] struct error *link_poll_notice(struct link *link);
void link_forget_notices(struct link *link);
/* Sends the byte that asks a running program to stop. */
[[nodiscard]] struct error *link_send_break(struct link *link);
/* Waits, within the time-out, until link_poll has something to read. */
[[nodiscard]] struct error *link_await_input(struct link *link);
