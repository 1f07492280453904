/* The parts of `struct cli` that only the command loop and the console use. */
#pragma once

#include "cli/cli.h"

struct topic_state {
	void *data;
	void (*release)(void *state);
};

/* Lines that are being run. */
struct script {
	const char *name; /* of the file, for errors; or null */
	const char *next; /* what is still to be read */
	unsigned line;
	bool keep_going; /* show an error and go on, rather than return it */
	bool failed;     /* an error was shown */
};

enum loop_exit {
	LOOP_NONE,
	LOOP_BREAK,
	LOOP_CONTINUE,
};

struct cli_private {
	struct output standard_output;
	int output_fd; /* where that goes */
	bool write_failed;
	VEC(struct topic_state) states;

	struct script *script;    /* the innermost one; null at the prompt */
	int depth;                /* of commands within commands */
	struct text repeat;       /* what Enter runs */
	int loops;                /* of `while` that are running */
	enum loop_exit loop_exit; /* while it is set, scripts skip their remaining lines */
	bool interpreted;         /* the standard streams carry MI or DAP */

	int watched_fd;
	void (*serve)(void *context);
	void *serve_context;

	int64_t progress_due; /* when to draw next, in milliseconds; 0 while there is no task */
	bool progress_shown;

	bool pagination, styling, saves_history;
	size_t height, width; /* 0 for unlimited, or LIMIT_AUTO */
	size_t history_size;  /* 0 for unlimited */
	char *prompt, *history_path;
};

[[nodiscard]] struct error *script_run(struct cli *cli, struct script *script);
[[nodiscard]] struct error *script_run_file(struct cli *cli, const char *path);
const char *skip_byte_order_mark(const char *text);
/* As cli_read_block, for lines that are not commands and so open no blocks. */
[[nodiscard]] struct error *cli_read_text(struct cli *cli, struct text *block);
/* 1 for a line that opens a block, -1 for `end`, and otherwise 0. */
int block_depth_change(struct cli *cli, const char *line);

/* Has Ctrl-C and requests to terminate noted, for cli_wait and cli_check_interrupt. */
void signals_install(void);
/* Has a mapped file that was cut short read as zeros, with a warning, rather than kill us. */
void signals_survive_cut_files(void);
bool signals_pending(void);
/* Makes cli_wait return. Safe in a signal handler. */
void signals_nudge(void);
/* Forgets a pending Ctrl-C. A request to terminate stays, and sets `cli->quit`. */
void signals_take(struct cli *cli);

/* The callbacks of the reporter that writes to standard error. Their context is the cli. */
void stderr_warn(void *context, const char *message);
void stderr_progress(void *context, const char *task, uint64_t done, uint64_t total);
/* Shows a line there, in its place among the results. */
void stderr_line(struct cli *cli, const char *prefix, const char *message);

/* The path of cairn's file `name` under an XDG directory, to be freed; null without a home. */
char *user_file(const char *variable, const char *fallback, const char *name);
