/* Functions and files that `step` passes over. */
#pragma once

#include "symbols/place.h"

#include <regex.h>

enum skip_kind {
	SKIP_FUNCTION,
	SKIP_FUNCTION_REGEX,
	SKIP_FILE,
	SKIP_FILE_GLOB,
};

struct skip {
	int number;
	enum skip_kind kind;
	bool enabled;
	char *pattern;
	regex_t *regex;
};

/* A zeroed list is empty. */
struct skips {
	VEC(struct skip) list;
	int last_number;
};

[[nodiscard]] struct error *skips_add(struct skips *skips, enum skip_kind kind,
				      const char *pattern);
void skips_remove(struct skips *skips, size_t index);
void skips_free(struct skips *skips);
bool skips_match(const struct skips *skips, const struct place *place);
