/* Traces that were saved as lines of JSON, by `bt` or by triage. */
#pragma once

#include "cli/frame_view.h"

struct frame_views {
	VEC(struct frame_view) list;
};

/* Its strings are borrowed from the JSON object. */
struct saved_trace {
	const struct arch *arch;
	struct frame_views frames;
	enum stack_end end;
	const char *end_detail;
	struct arena arena;
};

#define AUTO_SAVED_TRACE CLEANUP(saved_trace_free)
#define AUTO_JSON CLEANUP(json_decrefp)

/* `trace` starts zeroed. */
[[nodiscard]] struct error *saved_trace_read(const json_t *object, struct saved_trace *trace);
void saved_trace_free(struct saved_trace *trace);
/* As `bt` shows it, up to `limit` frames. */
void saved_trace_print(struct output *out, const struct saved_trace *trace, size_t limit);

/* Orders pointers to strings for qsort. */
static inline int compare_strings(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* A string member, or null. */
const char *json_member_text(const json_t *object, const char *name);
/* A number member, or 0. */
int64_t json_member_integer(const json_t *object, const char *name);

/*
 * Passes the object on each line of a file, or of standard input for "-", to `take`. Every faulty
 * line is reported, and makes the result false.
 */
bool saved_lines_read(struct cli *cli, const char *path,
		      struct error *(*take)(void *context, json_t *object), void *context);
