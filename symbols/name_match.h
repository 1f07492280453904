/* Compares C and C++ names as people type them with names as compilers write them. */
#pragma once

#include "support/alloc.h"

enum name_match {
	MATCH_EXACT,  /* the whole qualified name, in which anonymous namespaces may be left out */
	MATCH_SUFFIX, /* any trailing components, and any template arguments, as `break` takes it */
};

/* Neither has parameters. A leading "::" in `wanted` asks for the whole name. */
bool name_matches(const char *name, const char *wanted, enum name_match match);
/* Whether they differ only in ABI tags, and in spaces that do not part words. */
bool name_spelled_alike(const char *left, const char *right);
/* What follows the last "::" that is not inside brackets. */
const char *name_last_component(const char *name);
/* The length of its leading word, which all spellings share: 6 for "vector<int>". */
size_t name_stem_length(const char *component);
/* Where "(int) const" starts in "f(int) const"; its end if it has no parameters. */
const char *name_parameters(const char *name);
bool is_name_character(char character);
