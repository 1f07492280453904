/* What every front end and command shares: a session, an output, input lines and one poll loop. */
#pragma once

#include "cli/output.h"
#include "cli/session/session.h"

struct cli {
	struct session *session;
	struct output *out;
	struct reporter reporter; /* the session's; an interpreter may replace its callbacks */
	bool batch;
	bool confirm;    /* ask before anything drastic */
	bool quit;       /* leave after this command */
	int exit_status; /* that `quit` asked for; -1 otherwise */

	/* The front end's own way to ask for a line, which the caller frees; may be null. */
	char *(*prompt)(struct cli *cli, const char *prompt);
	/* Tells a second front end that the console selected another thread or frame; may be null.
	 */
	void (*selection_changed)(struct cli *cli);

	struct cli_private *private;
};

/* Results go to standard output, and warnings and progress to standard error. */
struct cli *cli_create(void);
void cli_destroy(struct cli *cli);
/* A topic's own `size` bytes, zeroed on first use. `release` names them and frees what they hold.
 */
void *cli_state(struct cli *cli, size_t size, void (*release)(void *state));

/* Runs one command line. Its error is returned, not shown. */
[[nodiscard]] struct error *cli_execute(struct cli *cli, const char *line);
/* Runs lines of commands, blocks included, up to the first error. */
[[nodiscard]] struct error *cli_execute_script(struct cli *cli, const char *script);
/* As cli_execute_script, but appends the results to `captured` as plain text. */
[[nodiscard]] struct error *cli_capture(struct cli *cli, const char *script, struct text *captured);
/* Runs the user's `hook-stop`, if there is one. Due when the program has stopped. */
[[nodiscard]] struct error *cli_run_stop_hook(struct cli *cli);
/* Shows and destroys an error, on standard error or as {"error": ...}; true if there was none. */
bool cli_report(struct cli *cli, struct error *error);

/* Appends the next lines of the current script or terminal, up to their matching `end`. */
[[nodiscard]] struct error *cli_read_block(struct cli *cli, struct text *block);
/* Whether a person is typing the current command, and so can be asked for more. */
bool cli_is_typed(const struct cli *cli);
/* Asks "QUESTION (y or n)" on a terminal, and fails with "Not confirmed."; elsewhere, agrees. */
[[nodiscard]] struct error *cli_confirm(struct cli *cli, const char *question);
/* Makes Enter run this line in place of the current command; "" for nothing. */
void cli_repeat_as(struct cli *cli, const char *line);

enum wake {
	WAKE_READY,
	WAKE_INTERRUPT, /* Ctrl-C; it is no longer pending */
	WAKE_SERVED,    /* the watcher ran, or a signal was handled */
	WAKE_TIMEOUT,
};

/* The one place that waits: flushes the output, then polls `fd`. Either number may be -1. */
enum wake cli_wait(struct cli *cli, int fd, int timeout_ms);
/* Has cli_wait call `serve` whenever `fd` is readable; -1 ends that. There is one watcher. */
void cli_watch(struct cli *cli, int fd, void (*serve)(void *context), void *context);
/* Acts as Ctrl-C does. Safe in a signal handler. */
void cli_interrupt(void);
/* For long loops: ERROR_INTERRUPTED after Ctrl-C, or once the reader has left the pager. */
[[nodiscard]] struct error *cli_check_interrupt(struct cli *cli);
