/* Loading inputs, for the commands and for the command line alike. */
#pragma once

#include "cli/cli.h"

/* A name without a slash that is not in the current directory is looked for on PATH. */
struct error *load_program(struct cli *cli, const char *path) MUST_USE;
/* Also says how the program died. */
struct error *load_core(struct cli *cli, const char *path) MUST_USE;
/* NULL for the default. */
struct error *set_sysroot(struct cli *cli, const char *path) MUST_USE;
