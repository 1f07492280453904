/* Telling the programs, libraries and debug files that a user names from other files. */
#pragma once

#include "cli/batch/options.h"

bool is_directory(const char *path);
/* What --symbols does. Fails for a file that is not a program, library or debug file. */
[[nodiscard]] struct error *batch_offer_symbols(struct cli *cli, const char *path);
/*
 * Offers the programs, libraries and debug files at or under `places` to the store, by build ID,
 * and appends all other files to `others`, in order. Their names are put in `arena`.
 */
[[nodiscard]] struct error *batch_sort_files(struct cli *cli, const struct operands *places,
					     struct arena *arena, struct operands *others);
