/* Finding and reading source files. */
#pragma once

#include "cli/cli.h"
#include "symbols/linespec.h"

/* Puts directories, separated by colons, at the front of those that are searched. */
void source_add_directories(struct cli *cli, const char *list);
/* Where a file that was compiled at `path` is now, for the caller to free; or null. */
char *source_find(struct cli *cli, const char *path);

typedef void line_visitor(void *context, unsigned number, const char *text);
/* Visits the lines that exist from `first` to `last`, and gives the number after the last one. */
[[nodiscard]] struct error *source_each_line(struct cli *cli, const char *path, unsigned first,
					     unsigned last, line_visitor *visit, void *context,
					     unsigned *next);
/* Prints them likewise, and fails if there is none. */
[[nodiscard]] struct error *source_print(struct cli *cli, const char *path, unsigned first,
					 unsigned last, unsigned *next);
/* The file and line last shown, from which a bare line number counts. */
struct linespec_default source_position(struct cli *cli);

/* Where `list` goes on from. */
struct source_cursor {
	char *path; /* Null until something is shown */
	unsigned line;
	unsigned first, next; /* the lines last listed; 0 if only `line` was shown */
};

struct source_cursor *source_cursor(struct cli *cli);
void source_move_to(struct cli *cli, const char *path, unsigned line);
/* Makes the position that of the selected frame again. */
void source_forget_position(struct cli *cli);
