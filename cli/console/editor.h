/* Line editing, history and completion, through readline. There is one terminal, so one editor. */
#pragma once

#include "cli/cli.h"

void editor_open(struct cli *cli);
void editor_load_history(void);
/* A line for the caller to free. Null at the end of input, and after Ctrl-C, which stays pending.
 */
char *editor_read(struct cli *cli, const char *prompt);
/* Adds a line to the history, which is saved at once. */
void editor_remember(const char *line);
void editor_close(void);
