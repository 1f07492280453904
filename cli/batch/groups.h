/* Triage rows, grouped by signature. */
#pragma once

#include "cli/batch/saved.h"

/* A zeroed one is empty. */
struct groups {
	json_t *by_signature; /* the first row of each, with a "count" */
	json_t *failures;     /* the rows that hold an "error" */
};

/* Takes the row of one core, or of a whole group from an earlier merge. */
[[nodiscard]] struct error *groups_add(struct groups *groups, json_t *row);
/* Most frequent first; as JSON, one row for each group and each failure. */
void groups_print(const struct groups *groups, struct output *out);
void groups_free(struct groups *groups);
/* The core of a row, with its program, signal and cause. */
void crash_print_heading(struct output *out, const json_t *row);
