/* What `thread apply` and `frame apply` share. */
#pragma once

#include "cli/commands/command.h"

struct apply_options {
	bool quiet;      /* -q: no headings */
	bool keep_going; /* -c: show an error and go on */
	bool silent;     /* -s: skip errors and empty results */
	bool ascending;
};

/* Steps over the flags, and fails if no command follows. */
[[nodiscard]] struct error *take_apply_options(const char **arguments,
					       struct apply_options *options);
/* Runs a command in a frame, after `heading`, and puts the selection back if it can. */
[[nodiscard]] struct error *apply_command(struct cli *cli, struct thread *thread, size_t level,
					  const char *command, const struct apply_options *options,
					  void (*heading)(struct cli *cli));
/* The selection, then the command that is applied. */
completer complete_apply;
