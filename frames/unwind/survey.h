/* Finds the functions in a stretch of code at rest, and the row at each of their instructions. */
#pragma once

#include "frames/unwind/unwinder.h"

struct survey;

/* For code of the unwinder's program, which must not be bound to a target. */
struct survey *survey_create(struct unwinder *unwinder, struct span region);
void survey_destroy(struct survey *survey);
/* Leaves out code that is described well enough already. */
void survey_exclude(struct survey *survey, struct span code);
/* False if Ctrl-C cut it short. */
bool survey_run(struct survey *survey);

/* The proved row of the instruction that starts at `address`, and its size; or null. */
const struct row *survey_row(const struct survey *survey, uint64_t address, size_t *size);
bool survey_is_entry(const struct survey *survey, uint64_t address);
/* Whether the byte at `address` is in a literal or in padding. */
bool survey_is_filler(const struct survey *survey, uint64_t address);
