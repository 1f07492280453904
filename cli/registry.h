/* Topics, subcommands and interpreters announce themselves from their own files. */
#pragma once

#include "cli/cli.h"

/* Puts a pointer to a constant in the linker section "cairn_KIND". */
#define REGISTER(kind, object)                              \
	static const struct kind *const registered_##object \
		__attribute__((used, section("cairn_" #kind))) = &(object)

/* Declares what REGISTERED_EACH needs. The symbols are weak, since a section may be empty. */
#define DECLARE_REGISTRY(kind)                                                        \
	extern const struct kind *const __start_cairn_##kind[] __attribute__((weak)); \
	extern const struct kind *const __stop_cairn_##kind[] __attribute__((weak))

/* Declares `item` as a pointer to each registered pointer in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define REGISTERED_EACH(item, kind)                                                              \
	for (const struct kind *const *item = __start_cairn_##kind; item != __stop_cairn_##kind; \
	     item++)
/* NOLINTEND(bugprone-macro-parentheses) */

enum {
	EXIT_USAGE = 2,
};

/* `cairn NAME ...`. Add one with REGISTER(subcommand, constant). */
struct subcommand {
	const char *name;
	const char *usage;   /* what follows the name */
	const char *summary; /* a few words for --help */
	/* argv[0] is the name. Gives the exit status. Ctrl-C is only noted: see cli_wait. */
	int (*run)(struct cli *cli, int argc, char **argv);
};

/* What the command line asks for: files to load and commands to run. */
struct startup;

/* Does it all, showing each error with cli_report; false if there was one. */
bool startup_run(struct cli *cli, const struct startup *startup);

/* `--interpreter=NAME`. Add one with REGISTER(interpreter, constant). */
struct interpreter {
	const char *name;
	/* Redirects `cli->out` and `cli->reporter`, calls startup_run, and gives the exit status.
	 */
	int (*run)(struct cli *cli, const struct startup *startup);
};

DECLARE_REGISTRY(subcommand);
DECLARE_REGISTRY(interpreter);
