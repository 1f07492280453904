/* How packets and their fields look on the wire. */
#pragma once

#include "support/cursor.h"
#include "support/text.h"

enum {
	PACKET_BYTES_MAX = 1 << 20, /* before and after expansion */
};

enum token {
	TOKEN_NONE, /* more input is needed */
	TOKEN_ACK,
	TOKEN_NAK,
	TOKEN_PACKET,
	TOKEN_NOTIFICATION, /* its payload is empty if it was damaged */
	TOKEN_DAMAGED, /* a bad checksum or encoding, or a packet that lacks its start or end */
};

/* Appends `$payload#checksum`. */
void packet_frame(struct text *wire, const struct text *payload);
/*
 * Steps over noise and the next token. A packet replaces `payload`, expanded and
 * unescaped. With TOKEN_NONE, what is left in `input` is the start of a packet.
 */
enum token packet_next(struct cursor *input, struct text *payload);
/* Appends as many bytes, escaped, as fit in `room` characters, and gives how many that was. */
size_t packet_add_binary(struct text *payload, struct bytes bytes, size_t room);

/* Decodes up to `size` bytes, stopping at anything but a pair of hex digits; gives how many. */
size_t packet_decode_hex(const char *hex, void *buffer, size_t size);
/* Appends the bytes that leading pairs of hex digits spell. */
void packet_add_decoded(struct text *text, const char *hex);
/* Steps over a hex number that fits in 64 bits. */
bool packet_take_number(const char **at, uint64_t *value);
/* Steps over `prefix`, if it is there. */
bool packet_take(const char **at, const char *prefix);

/* "Enn" or "E.text". */
bool packet_is_error(const struct text *payload);
/* Console output: "O" and hex digits. */
bool packet_is_output(const struct text *payload);
/* A stop reply. */
bool packet_is_stop(const struct text *payload);
