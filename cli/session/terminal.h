/* Lending our terminal to a program that we started. */
#pragma once

#include <sys/types.h>
#include <termios.h>

/* A zeroed one is not lent. */
struct terminal {
	bool lent, has_theirs;
	struct termios ours, theirs;
};

/* Puts the process in the foreground, with the modes that it last had, if we are there now. */
void terminal_lend(struct terminal *terminal, pid_t pid);
void terminal_reclaim(struct terminal *terminal);
