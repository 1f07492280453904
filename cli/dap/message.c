#include "cli/dap/message.h"

#include <ctype.h>
#include <inttypes.h>

#define LENGTH_FIELD "Content-Length:"

enum {
	HEADER_SIZE_MAX = 1024,
};

static const char *find(const char *start, const char *end, const char *wanted)
{
	return memmem(start, end - start, wanted, strlen(wanted));
}

/* Whether the bytes are blank, or whole header fields that need no attention. */
static bool is_harmless(const char *start, const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	return start == end || (isalpha((unsigned char)*start) && end[-1] == '\n' &&
				find(start, end, ": ") && !find(start, end, "\r\n\r\n"));
}

/* Gives the error unless this run of bad input has had one. */
static struct error *lose_track(struct message_reader *reader, struct error *error)
{
	bool reported = reader->lost;
	reader->lost = true;
	if (!reported)
		return error;
	error_destroy(error);
	return nullptr;
}

/* Drops what precedes the next length field. */
static struct error *seek_header(struct message_reader *reader, struct channel *channel)
{
	struct bytes unread = channel_unread(channel);
	const char *start = (const char *)unread.data, *end = start + unread.size;
	const char *field = find(start, end, LENGTH_FIELD);
	if (field && is_harmless(start, field)) {
		channel->used += field - start;
		return nullptr;
	}
	if (!field && unread.size <= HEADER_SIZE_MAX && !find(start, end, "\r\n\r\n"))
		return nullptr;
	const char *kept = field ? field : end - MIN(unread.size, strlen(LENGTH_FIELD) - 1);
	channel->used += kept - start;
	return lose_track(reader, error_failed("A message lacks its Content-Length header."));
}

static struct error *parse_body(const char *body, size_t size, json_t **message)
{
	json_error_t problem;
	*message = json_loadb(body, size, 0, &problem);
	return *message ? nullptr : error_failed("A message is not valid JSON: %s", problem.text);
}

struct error *message_take(struct message_reader *reader, struct channel *channel, json_t **message)
{
	*message = nullptr;
	TRY(seek_header(reader, channel));
	struct bytes unread = channel_unread(channel);
	const char *start = (const char *)unread.data;
	const char *blank = find(start, start + MIN(unread.size, HEADER_SIZE_MAX), "\r\n\r\n");
	if (strncmp(start, LENGTH_FIELD, strlen(LENGTH_FIELD)) != 0 ||
	    (!blank && unread.size < HEADER_SIZE_MAX))
		return nullptr;

	const char *digits = start + strlen(LENGTH_FIELD);
	digits += strspn(digits, " \t");
	char *after = nullptr;
	uintmax_t size = strtoumax(digits, &after, 10);
	bool valid = blank && isdigit((unsigned char)*digits) && after[strspn(after, " ")] == '\r';
	if (!valid || size > MESSAGE_SIZE_MAX) {
		channel->used += strlen(LENGTH_FIELD);
		reader->lost = true;
		return valid ? error_failed("A message is longer than %d bytes.", MESSAGE_SIZE_MAX)
			     : error_failed("A message has an invalid Content-Length header.");
	}
	const char *body = blank + 4;
	if (size > unread.size - (body - start))
		return nullptr;
	struct error *error = parse_body(body, size, message);
	/* If the length was wrong, the next header may lie anywhere. */
	channel->used += body - start + (error ? 0 : size);
	reader->lost = error != nullptr;
	return error;
}

void add_json(struct text *json, const json_t *value)
{
	json_add_dump(json, value, JSON_COMPACT);
}

void add_string_member(struct text *json, const char *name, const char *value)
{
	if (!value)
		return;
	text_add(json, ",\"");
	text_add(json, name);
	text_add(json, "\":");
	json_add_text(json, value);
}

void message_send(struct channel *channel, json_int_t *last_number, json_t *message,
		  const char *body)
{
	AUTO_TEXT struct text members = {}, whole = {};
	pthread_mutex_lock(&channel->lock);
	put_integer(message, "seq", ++*last_number);
	add_json(&members, message);
	text_truncate(&members, members.length - 1); /* the closing brace */
	text_add(&members, body ? ",\"body\":" : "");
	size_t length = body ? strlen(body) : 0;
	text_printf(&whole, LENGTH_FIELD " %zu\r\n\r\n%s", members.length + length + 1,
		    members.data);
	text_append(&whole, body, length);
	text_add_char(&whole, '}');
	channel_send(channel, whole.data, whole.length);
	pthread_mutex_unlock(&channel->lock);
	json_decref(message);
}

const char *argument_string(const json_t *arguments, const char *name)
{
	return json_string_value(json_object_get(arguments, name));
}

bool argument_flag(const json_t *arguments, const char *name)
{
	return json_is_true(json_object_get(arguments, name));
}

int64_t argument_integer(const json_t *arguments, const char *name, int64_t otherwise)
{
	const json_t *value = json_object_get(arguments, name);
	return json_is_integer(value) ? json_integer_value(value) : otherwise;
}

struct error *need_string(const json_t *arguments, const char *name, const char **value)
{
	*value = argument_string(arguments, name);
	return *value ? nullptr : error_failed("\"%s\" must be given, as a string.", name);
}

struct error *check_argument(const json_t *arguments, const char *name, json_type type)
{
	static const char *const names[] = {[JSON_OBJECT] = "an object",
					    [JSON_ARRAY] = "an array",
					    [JSON_STRING] = "a string",
					    [JSON_INTEGER] = "an integer",
					    [JSON_TRUE] = "true or false"};
	const json_t *value = json_object_get(arguments, name);
	if (!value || json_is_null(value) ||
	    (json_is_false(value) ? JSON_TRUE : json_typeof(value)) == type)
		return nullptr;
	return error_failed("\"%s\" must be %s.", name, names[type]);
}

void put_string(json_t *object, const char *name, const char *value)
{
	if (value)
		json_object_set_new_nocheck(object, name, json_text(value));
}

void put_integer(json_t *object, const char *name, int64_t value)
{
	json_object_set_new_nocheck(object, name, json_integer(value));
}

void put_flag(json_t *object, const char *name, bool value)
{
	json_object_set_new_nocheck(object, name, json_boolean(value));
}

void put_address(json_t *object, const char *name, uint64_t address)
{
	json_object_set_new_nocheck(object, name, json_address(address));
}

json_t *put_array(json_t *object, const char *name)
{
	json_t *array = json_array();
	json_object_set_new_nocheck(object, name, array);
	return array;
}

json_t *append_object(json_t *array)
{
	json_t *object = json_object();
	json_array_append_new(array, object);
	return object;
}
