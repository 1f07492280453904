/* Signals, and the one poll loop. */
#include "cli/private.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile sig_atomic_t interrupted, terminated_by, nudged;
static const int noted_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};

void cli_interrupt(void)
{
	interrupted = true;
}

void signals_nudge(void)
{
	nudged = true;
}

/* Dying on the spot would leave breakpoints in a program that we are attached to. */
static void note_signal(int number)
{
	if (number == SIGINT)
		interrupted = true;
	else if (number != SIGPIPE) {
		interrupted = true;
		terminated_by = number;
	}
}

void signals_install(void)
{
	/* A handler, unlike SIG_IGN, is not inherited by the programs that we start. */
	struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, before;
	for (size_t i = 0; i < COUNT_OF(noted_signals); i++) {
		sigaction(noted_signals[i], &action, &before);
		if (before.sa_handler == SIG_IGN && noted_signals[i] == SIGHUP)
			sigaction(SIGHUP, &before, nullptr); /* under nohup */
	}
}

static uintptr_t page_size;

static void fill_lost_page(int number, siginfo_t *info, [[maybe_unused]] void *context)
{
	static const char warning[] = "warning: A file in use has been cut short, so the output of "
				      "this command may be wrong.\n";
	void *page = (void *)((uintptr_t)info->si_addr & -page_size);
	if (info->si_code != BUS_ADRERR ||
	    mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
		    page) {
		signal(number, SIG_DFL);
		raise(number);
	} else if (!interrupted) {
		interrupted = true;
		[[maybe_unused]] ssize_t size = write(STDERR_FILENO, warning, sizeof(warning) - 1);
	}
}

void signals_survive_cut_files(void)
{
	page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
	sigaction(SIGBUS,
		  &(struct sigaction){.sa_sigaction = fill_lost_page, .sa_flags = SA_SIGINFO},
		  nullptr);
}

bool signals_pending(void)
{
	return interrupted;
}

void signals_take(struct cli *cli)
{
	interrupted = false;
	if (terminated_by) {
		cli->quit = true;
		cli->exit_status = 128 + terminated_by;
	}
}

struct error *cli_check_interrupt(struct cli *cli)
{
	if (!interrupted && !cli->out->stopped)
		return nullptr;
	signals_take(cli);
	return error_create(ERROR_INTERRUPTED, "Quit");
}

void cli_watch(struct cli *cli, int fd, void (*serve)(void *context), void *context)
{
	cli->private->watched_fd = fd;
	cli->private->serve = serve;
	cli->private->serve_context = context;
}

enum wake cli_wait(struct cli *cli, int fd, int timeout_ms)
{
	struct cli_private *private = cli->private;
	out_flush(cli->out);
	struct pollfd fds[] = {{fd, POLLIN, 0}, {private->watched_fd, POLLIN, 0}};
	struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};

	/* Blocked between the test and the poll, so that none is slept through. */
	sigset_t noted, before;
	sigemptyset(&noted);
	for (size_t i = 0; i < COUNT_OF(noted_signals); i++)
		sigaddset(&noted, noted_signals[i]);
	sigprocmask(SIG_BLOCK, &noted, &before);
	while (!interrupted && !nudged &&
	       ppoll(fds, 2, timeout_ms < 0 ? nullptr : &timeout, &before) < 0)
		continue;
	sigprocmask(SIG_SETMASK, &before, nullptr);

	if (interrupted) {
		signals_take(cli);
		return WAKE_INTERRUPT;
	}
	if (nudged) {
		nudged = false;
		return WAKE_SERVED;
	}
	if (fds[1].revents) {
		private->serve(private->serve_context);
		return WAKE_SERVED;
	}
	return fds[0].revents ? WAKE_READY : WAKE_TIMEOUT;
}
