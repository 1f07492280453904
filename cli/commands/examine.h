/* What `x` and `disassemble` share with other commands. */
#pragma once

#include "cli/cli.h"
#include "cli/session/listing.h"

/* Sets `$_`, and where a bare `x` goes on from. */
void examine_set_next(struct cli *cli, uint64_t address);
/* Evaluates an address, failing if there is no program for it to lie in. */
[[nodiscard]] struct error *take_address(struct cli *cli, const char *text, uint64_t *address);
/* "=> " for the selected frame's PC, and otherwise as many spaces. */
const char *pc_marker(struct cli *cli, uint64_t address);
