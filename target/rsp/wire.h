/* The link's lower half: bytes in and out, and every wait. */
#pragma once

#include "target/rsp/link.h"

/* One spell of waiting. */
struct patience {
	int64_t silence_ms;   /* how long the stub may say nothing */
	int64_t interrupt_at; /* when Ctrl-C was first seen; or 0 */
	size_t junk;          /* bytes received since the last packet that was of use */
};

/* Takes in what arrives meanwhile, so that neither side can block the other. */
[[nodiscard]] struct error *wire_send(struct link *link, const char *data, size_t size);
/* Frames and sends the requests in one write. */
[[nodiscard]] struct error *wire_send_requests(struct link *link, const struct exchange *exchanges,
					       size_t count);
/* Waits until bytes can be read, but leaves them for whoever polls the descriptor. */
[[nodiscard]] struct error *wire_await_input(struct link *link, struct patience *patience,
					     int *ready);
/* Waits for more bytes; `arrived` is false after too long a silence. */
[[nodiscard]] struct error *wire_fill(struct link *link, struct patience *patience, bool *arrived);
/*
 * The next token, or TOKEN_NONE after too long a silence. It acknowledges packets, and deals with
 * console output and notifications itself.
 */
[[nodiscard]] struct error *wire_next(struct link *link, struct patience *patience,
				      enum token *token, struct text *payload);
/* Whether bytes are waiting: after TOKEN_NONE, the start of a packet. */
bool wire_has_input(const struct link *link);
void wire_discard_input(struct link *link);
