/* DAP's framing, and reading a request's arguments. */
#pragma once

#include "cli/editor/channel.h"

/* A zeroed one is ready. */
struct message_reader {
	bool lost; /* a fault was reported, and no header has been seen since */
};

/*
 * Takes the next message from the input; `message` is null if none is whole yet. What is malformed
 * or oversized gives one error, and is skipped up to the next header.
 */
[[nodiscard]] struct error *message_take(struct message_reader *reader, struct channel *channel,
					 json_t **message);
/* Numbers it, sends it and releases it; `body`, if given, is that member as JSON. Safe in any
 * thread. */
void message_send(struct channel *channel, json_int_t *last_number, json_t *message,
		  const char *body);

/* An argument that is absent, or of another type, gives null, false or `otherwise`. */
const char *argument_string(const json_t *arguments, const char *name);
bool argument_flag(const json_t *arguments, const char *name);
int64_t argument_integer(const json_t *arguments, const char *name, int64_t otherwise);
/* Fails where argument_string gives null. */
[[nodiscard]] struct error *need_string(const json_t *arguments, const char *name,
					const char **value);
/* Fails if it is there with another type than `type`; JSON_TRUE stands for either truth value. */
[[nodiscard]] struct error *check_argument(const json_t *arguments, const char *name,
					   json_type type);

/* These add a member; put_string adds none for null. */
void put_string(json_t *object, const char *name, const char *value);
void put_integer(json_t *object, const char *name, int64_t value);
void put_flag(json_t *object, const char *name, bool value);
void put_address(json_t *object, const char *name, uint64_t address);
/* These give the new member or element, which its parent owns. */
json_t *put_array(json_t *object, const char *name);
json_t *append_object(json_t *array);

/* For writing JSON as text: an object or array; and a member after others, or none for null. */
void add_json(struct text *json, const json_t *value);
void add_string_member(struct text *json, const char *name, const char *value);
