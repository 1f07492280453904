#include "cli/session/terminal.h"

#include <signal.h>
#include <unistd.h>

void terminal_lend(struct terminal *terminal, pid_t pid)
{
	if (terminal->lent || tcgetpgrp(STDIN_FILENO) != getpgrp() ||
	    tcgetattr(STDIN_FILENO, &terminal->ours) != 0)
		return;
	if (terminal->has_theirs)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->theirs);
	terminal->lent = tcsetpgrp(STDIN_FILENO, getpgid(pid)) == 0;
	if (!terminal->lent)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->ours);
}

void terminal_reclaim(struct terminal *terminal)
{
	if (!terminal->lent)
		return;
	terminal->lent = false;
	/* From the background, this would otherwise stop us. */
	sigset_t output, before;
	sigemptyset(&output);
	sigaddset(&output, SIGTTOU);
	sigprocmask(SIG_BLOCK, &output, &before);
	tcsetpgrp(STDIN_FILENO, getpgrp());
	sigprocmask(SIG_SETMASK, &before, nullptr);
	terminal->has_theirs = tcgetattr(STDIN_FILENO, &terminal->theirs) == 0;
	tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->ours);
}
