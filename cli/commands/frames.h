/* What the frame commands offer to the others. */
#pragma once

#include "cli/cli.h"

/* Takes the arguments of `frame`; with none, the selection stays. */
[[nodiscard]] struct error *select_frame(struct cli *cli, const char *arguments);
