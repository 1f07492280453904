/* Buffered results: styled text, or one JSON object a line. */
#pragma once

#include <jansson.h>

#include "support/text.h"

enum style {
	STYLE_PLAIN,
	STYLE_ADDRESS,
	STYLE_FUNCTION,
	STYLE_FILE,
	STYLE_VARIABLE,
	STYLE_NOTE, /* secondary, such as <optimized out> */
	STYLE_WARNING,
	STYLE_TITLE,
};

/* A zeroed one has no sink, and collects everything in `buffer`. */
struct output {
	bool json;     /* commands with a structured form give that in place of text */
	bool terminal; /* a person is reading */
	bool colour;
	bool stopped; /* the reader has left, so long listings may end early */
	void (*sink)(struct output *out, const char *data, size_t length);
	void *context; /* the sink's */
	struct text buffer;
	struct text unwrapped; /* under `json`, text that is yet to become {"output": ...} */
};

#define AUTO_OUTPUT CLEANUP(out_free)

/* Neither can send a control character other than newline and tab: the rest are escaped. */
void out_text(struct output *out, const char *text);
void out_printf(struct output *out, const char *format, ...) PRINTF_LIKE(2, 3);
/* Ends the line itself, and escapes any other newline: for one that holds a name or a path. */
void out_line(struct output *out, const char *format, ...) PRINTF_LIKE(2, 3);
/* For a name, path or value from the target or a file: newlines and tabs are escaped too. */
void out_styled(struct output *out, enum style style, const char *text);
/* In hex, padded with zeroes to `digits`. */
void out_address(struct output *out, uint64_t address, int digits);
/* In decimal, followed by spaces up to `width`. */
void out_number(struct output *out, uint64_t number, size_t width);
/* Bytes that the user spelt out, as for `echo`, or that another output has already escaped. */
void out_verbatim(struct output *out, const char *data, size_t length);

/* Prints one line and releases `object`. */
void out_json(struct output *out, json_t *object);
/* To write a line of JSON directly, append it to what out_json_begin returns. */
struct text *out_json_begin(struct output *out);
void out_json_end(struct output *out);

/* Ends a command's results. Under `json`, the text that it printed becomes one object. */
void out_end_command(struct output *out);
/* Passes on all that is buffered. Due before anything else may write to the same place. */
void out_flush(struct output *out);
/* Frees the buffers without flushing them. */
void out_free(struct output *out);

/* Jansson values for any bytes (null for null), and for an address as a hex string. */
json_t *json_text(const char *text);
json_t *json_address(uint64_t address);
/* The same, appended as JSON text. */
void json_add_text(struct text *json, const char *text);
void json_add_address(struct text *json, uint64_t address);
/* Appends what json_dumps would give. */
void json_add_dump(struct text *json, const json_t *value, size_t flags);
