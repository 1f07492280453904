/* What the run-control commands share with each other and with other front ends. */
#pragma once

#include "cli/commands/command.h"
#include "cli/session/run.h"

/* A front end that pumps the program itself sets the first two. */
struct running {
	bool background; /* commands return as soon as the program is moving */
	bool quiet;      /* events are not printed */

	bool print_threads, print_processes; /* as they come and go */
	bool observing;
	bool many_threads; /* the process has had more than one */
	int shown_thread;  /* the one that the user was last looking at */
	struct text due;   /* the commands of the breakpoints just hit */
	int last_hit;      /* the breakpoint that it is stopped at; or 0 */
	int last_signal;   /* the one that it is stopped for; or 0 */
	bool announces;    /* the breakpoint that `start` makes */
	bool hook_due;     /* hook-stop is yet to run for this stop */
	bool in_commands;
	struct error *failure; /* why it could not go on; the waiting command fails with it */
	int first_matched, last_matched; /* the breakpoints of the last `rbreak`; or 0 */
	int pending_breakpoints;         /* an index into auto, on and off */
};

/* From its first use on, run-control events are printed to `cli->out`, as GDB's console has them.
 */
struct running *running_of(struct cli *cli);
/* Runs hook-stop and the commands of the breakpoints just hit, which may resume the program. */
[[nodiscard]] struct error *run_breakpoint_commands(struct cli *cli);

/* Makes a location that is a function's name match the whole name alone. */
const char *qualified_location(struct arena *arena, const char *location);
/* Whether a list such as "1 3-5" has it; an empty one has all. */
bool number_is_listed(int number, const char *list);

/* Prints one event. */
void print_run_event(struct cli *cli, const struct run_event *event);
/* Such as "Temporary breakpoint" or "Hardware watchpoint". */
const char *breakpoint_title(const struct breakpoint *breakpoint);
/* "keep", "del" or "dis". */
const char *breakpoint_disposition(const struct breakpoint *breakpoint);
/* The word that `catch` takes for a kind from CATCH_SYSCALL on. */
const char *catch_name(enum breakpoint_kind kind);
/* What is said of a new breakpoint. */
void print_new_breakpoint(struct cli *cli, const struct breakpoint *breakpoint);
/* The table, for those that `wanted` accepts; false if there are none. */
bool print_breakpoints(struct cli *cli, bool (*wanted)(const struct breakpoint *, const char *),
		       const char *context);
/* The selected frame and its line, as at a stop. */
void print_stop_frame(struct cli *cli);
