/* The interactive front end. */
#pragma once

#include "cli/registry.h"

/* Runs the start-up commands, then reads more until `quit` or the end of input. */
bool console_run(struct cli *cli, const struct startup *startup);
