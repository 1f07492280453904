/* Loading inputs, for the commands and for the command line alike. */
#pragma once

#include "cli/cli.h"

/* A name without a slash that is not in the current directory is looked for on PATH. */
[[nodiscard]] struct error *load_program(struct cli *cli, const char *path);
/* A program that was named by a relative path stays the same one. */
[[nodiscard]] struct error *change_directory(struct cli *cli, const char *path);
/* Takes the debug file of the program, by its build ID; any other file becomes the program. */
[[nodiscard]] struct error *load_symbols(struct cli *cli, const char *path);
/* Also says how the program died. */
[[nodiscard]] struct error *load_core(struct cli *cli, const char *path);
/* Null for the default. */
[[nodiscard]] struct error *set_sysroot(struct cli *cli, const char *path);
