#include "frames/control/skip.h"

#include <fnmatch.h>

struct error *skips_add(struct skips *skips, enum skip_kind kind, const char *pattern)
{
	regex_t *regex = kind == SKIP_FUNCTION_REGEX ? NEW(regex_t) : nullptr;
	if (regex && regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB) != 0) {
		free(regex);
		return error_create(ERROR_USAGE, "Invalid regular expression: %s", pattern);
	}
	VEC_PUSH(&skips->list,
		 (struct skip){++skips->last_number, kind, true, alloc_string(pattern), regex});
	return nullptr;
}

void skips_remove(struct skips *skips, size_t index)
{
	struct skip *skip = &skips->list.items[index];
	if (skip->regex)
		regfree(skip->regex);
	free(skip->regex);
	free(skip->pattern);
	VEC_REMOVE(&skips->list, skip);
}

void skips_free(struct skips *skips)
{
	while (skips->list.count)
		skips_remove(skips, skips->list.count - 1);
	VEC_FREE(&skips->list);
}

/* The pattern stands for the whole path, or for some of its last components. */
static bool file_matches(const struct skip *skip, const char *path)
{
	while (path) {
		if (skip->kind == SKIP_FILE ? strcmp(skip->pattern, path) == 0
					    : fnmatch(skip->pattern, path, 0) == 0)
			return true;
		const char *slash = strchr(path, '/');
		path = slash ? slash + 1 : nullptr;
	}
	return false;
}

static bool matches(const struct skip *skip, const struct place *place)
{
	if (skip->kind == SKIP_FILE || skip->kind == SKIP_FILE_GLOB)
		return file_matches(skip, place->path);
	return place->function &&
	       (skip->regex ? regexec(skip->regex, place->function, 0, nullptr, 0)
			    : strcmp(skip->pattern, place->function)) == 0;
}

bool skips_match(const struct skips *skips, const struct place *place)
{
	for (size_t i = 0; i < skips->list.count; i++)
		if (skips->list.items[i].enabled && matches(&skips->list.items[i], place))
			return true;
	return false;
}
