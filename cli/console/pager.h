/* Pauses long output on a terminal after each screenful. */
#pragma once

#include "cli/cli.h"

/* Does nothing unless the output is text for a terminal. */
void pager_install(struct cli *cli);
/* Starts a new page. */
void pager_restart(struct cli *cli);
