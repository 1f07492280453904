/* Source files, by the paths that an editor has for them. */
#pragma once

#include "cli/cli.h"

struct editor_source {
	const char *path; /* where it is on this machine, else where it was compiled */
	bool found;
};

/* The answer is remembered, and valid, until editor_forget_sources. */
struct editor_source editor_source(struct cli *cli, const char *compiled);
/* Due after each request and each event, since files and search paths change. */
void editor_forget_sources(struct cli *cli);

/* The location of a line or function in a file. Free it. */
char *editor_location(struct cli *cli, const char *file, const char *place);
/* The same for a whole location that reads /FILE:LINE; any other is copied. Free it. */
char *editor_linespec(struct cli *cli, const char *location);
