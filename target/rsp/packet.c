#include "target/rsp/packet.h"

#include <ctype.h>

enum {
	NAME_BYTES_MAX = 32,
	ESCAPE = '}',
	ESCAPE_XOR = 0x20,
	REPEAT = '*',
	REPEAT_BIAS = 29,
};

static int hex_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	digit |= 'a' - 'A';
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

static int hex_pair(const char *hex)
{
	int high = hex_value(hex[0]), low = high < 0 ? -1 : hex_value(hex[1]);
	return low < 0 ? -1 : high * 16 + low;
}

static uint8_t checksum(const uint8_t *data, size_t size)
{
	uint8_t sum = 0;
	for (size_t i = 0; i < size; i++)
		sum += data[i];
	return sum;
}

void packet_frame(struct text *wire, const struct text *payload)
{
	uint8_t sum = checksum((const uint8_t *)payload->data, payload->length);
	text_add_char(wire, '$');
	text_append(wire, text_string(payload), payload->length);
	text_add_char(wire, '#');
	text_add_hex(wire, &sum, 1);
}

static bool expand_runs(const uint8_t *at, const uint8_t *end, struct text *payload)
{
	for (;;) {
		const uint8_t *mark = memchr(at, REPEAT, (size_t)(end - at));
		text_append(payload, at, (size_t)((mark ? mark : end) - at));
		if (!mark)
			return true;
		if (!payload->length || mark + 1 == end || mark[1] < REPEAT_BIAS ||
		    payload->length > PACKET_BYTES_MAX)
			return false;
		char run[UINT8_MAX];
		memset(run, payload->data[payload->length - 1], sizeof(run));
		text_append(payload, run, (size_t)(mark[1] - REPEAT_BIAS));
		at = mark + 2;
	}
}

static void unescape(struct text *payload)
{
	size_t kept = 0;
	for (size_t i = 0; i < payload->length; i++) {
		char byte = payload->data[i];
		if (byte == ESCAPE && i + 1 < payload->length)
			byte = (char)(payload->data[++i] ^ ESCAPE_XOR);
		payload->data[kept++] = byte;
	}
	text_truncate(payload, kept);
}

/* `input` is at a '$' or '%'. */
static enum token take_packet(struct cursor *input, struct text *payload)
{
	const uint8_t *body = input->at + 1;
	size_t available = cursor_left(input) - 1;
	const uint8_t *hash = memchr(body, '#', available);
	size_t size = hash ? (size_t)(hash - body) : available;
	const uint8_t *restart = memchr(body, '$', MIN(size + 3, available));
	if (restart || size > PACKET_BYTES_MAX) {
		input->at = restart ? restart : body + size;
		return TOKEN_DAMAGED;
	}
	if (!hash || size + 3 > available)
		return TOKEN_NONE;
	input->at = hash + 3;
	text_truncate(payload, 0);
	if (hex_pair((const char *)hash + 1) != checksum(body, size) ||
	    !expand_runs(body, hash, payload))
		return TOKEN_DAMAGED;
	unescape(payload);
	return TOKEN_PACKET;
}

/* Whether "%name:" starts here, as far as the input goes. */
static bool is_notification(const struct cursor *input)
{
	const uint8_t *at = input->at + 1,
		      *end = input->at + MIN(cursor_left(input), NAME_BYTES_MAX);
	if (*input->at != '%')
		return false;
	while (at < end && (isalnum(*at) || *at == '_'))
		at++;
	return at == input->end || *at == ':';
}

enum token packet_next(struct cursor *input, struct text *payload)
{
	while (cursor_left(input)) {
		if (*input->at == '$')
			return take_packet(input, payload);
		if (is_notification(input)) {
			enum token token = take_packet(input, payload);
			if (token == TOKEN_DAMAGED)
				text_truncate(payload, 0);
			return token == TOKEN_NONE ? TOKEN_NONE : TOKEN_NOTIFICATION;
		}
		uint8_t byte = cursor_u8(input);
		if (byte == '+' || byte == '-')
			return byte == '+' ? TOKEN_ACK : TOKEN_NAK;
		if (byte == '#')
			return TOKEN_DAMAGED;
	}
	return TOKEN_NONE;
}

size_t packet_add_binary(struct text *payload, struct bytes bytes, size_t room)
{
	size_t done = 0;
	for (size_t start = payload->length; done < bytes.size; done++) {
		uint8_t byte = bytes.data[done];
		bool special = byte == '$' || byte == '#' || byte == ESCAPE || byte == REPEAT;
		if (payload->length - start + special >= room)
			break;
		if (special)
			text_add_char(payload, ESCAPE);
		text_add_char(payload, (char)(special ? byte ^ ESCAPE_XOR : byte));
	}
	return done;
}

size_t packet_decode_hex(const char *hex, void *buffer, size_t size)
{
	size_t done = 0;
	for (int byte; done < size && (byte = hex_pair(hex + 2 * done)) >= 0; done++)
		((uint8_t *)buffer)[done] = (uint8_t)byte;
	return done;
}

void packet_add_decoded(struct text *text, const char *hex)
{
	for (int byte; (byte = hex_pair(hex)) >= 0; hex += 2)
		text_add_char(text, (char)byte);
}

bool packet_take_number(const char **at, uint64_t *value)
{
	const char *start = *at;
	*value = 0;
	for (int digit; (digit = hex_value(**at)) >= 0; ++*at) {
		if (*value >> 60)
			return false;
		*value = *value << 4 | (uint64_t)digit;
	}
	return *at != start;
}

bool packet_take(const char **at, const char *prefix)
{
	bool found = !strncmp(*at, prefix, strlen(prefix));
	*at += found ? strlen(prefix) : 0;
	return found;
}

bool packet_is_error(const struct text *payload)
{
	const char *text = text_string(payload);
	if (text[0] != 'E')
		return false;
	/* Memory in hex may start with an E too, but has an even length and only digits. */
	size_t digits = strspn(text, "0123456789abcdefABCDEF");
	return digits != payload->length || digits % 2;
}

bool packet_is_output(const struct text *payload)
{
	const char *text = text_string(payload);
	return text[0] == 'O' && (payload->length == 1 || hex_pair(text + 1) >= 0);
}

bool packet_is_stop(const struct text *payload)
{
	const char *text = text_string(payload);
	if (text[0] == 'N')
		return payload->length == 1;
	return text[0] && strchr("STWXw", text[0]) && hex_value(text[1]) >= 0;
}
