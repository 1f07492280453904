/* Questions about a program's names, for `info functions`, `info address` and their like. */
#pragma once

#include <regex.h>

#include "frames/eval/scope.h"
#include "symbols/dwarf/names.h"

struct catalog_entry {
	const char *name;
	const char *file;        /* Null for a base type or a bare symbol */
	const char *path;        /* where that file is */
	unsigned line;           /* 0 if it is not known */
	const char *declaration; /* "static int count;"; null for a bare symbol */
	const char *type;        /* of a function or a variable, as `whatis` shows it; else null */
	uint64_t address;        /* of a bare symbol */
};

/* By file and name; then base types; then, by address, symbols without debugging information. */
typedef VEC(struct catalog_entry) catalog;

/* A basic regular expression, for regexec and then regfree. */
[[nodiscard]] struct error *pattern_compile(const char *text, regex_t *pattern);
/*
 * Appends every module's functions, variables or types, as `kinds` says, whose names match a basic
 * regular expression. The strings are in the scope's arena.
 */
[[nodiscard]] struct error *catalog_search(struct scope *scope, unsigned kinds, const char *pattern,
					   catalog *entries);
/* Says where a name's object is, to follow `Symbol "name" is `. */
[[nodiscard]] struct error *catalog_describe(struct scope *scope, const char *name,
					     struct text *text);
