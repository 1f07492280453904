/*
 * Run control. Operations that set the program running return at once. While `run_is_running`, a
 * front end polls `run_event_fd` and calls `run_pump`; all news reaches it as events.
 */
#pragma once

#include "cli/session/session.h"
#include "frames/control/call.h"
#include "frames/control/halt.h"
#include "target/signals.h"

enum run_event_kind {
	EVENT_STARTED, /* there is a new process, or we follow a child: `pid` */
	EVENT_RUNNING,
	EVENT_STOPPED, /* `halt`, with its thread and frame 0 selected; exits come this way too */
	EVENT_ENDED,   /* the process exited, was killed or lost, or `detached`: `pid` */
	EVENT_SIGNAL,  /* printed but not stopped for: `signal`, `thread_number` */
	EVENT_THREAD_CREATED, /* `thread_number`, `tid` */
	EVENT_THREAD_EXITED,
	EVENT_LIBRARY_LOADED, /* `text` is its path; `start`, `end` */
	EVENT_LIBRARY_UNLOADED,
	EVENT_BREAKPOINT_CREATED, /* `breakpoint` */
	EVENT_BREAKPOINT_MODIFIED,
	EVENT_BREAKPOINT_DELETED,
	EVENT_OUTPUT, /* `text`, from a dprintf */
	EVENT_NOTICE, /* `text`, a line such as "[Detaching after fork from child process 7]" */
};

/* It and what it points to are valid during the callback only. */
struct run_event {
	enum run_event_kind kind;
	const struct halt *halt;
	const struct breakpoint *breakpoint;
	const char *text;
	int64_t pid, tid;
	int thread_number, signal;
	uint64_t start, end;
	bool detached;
	bool more_steps; /* EVENT_STOPPED: only a step on the way, as in `next 3`; it runs on */
};

/*
 * Called from within the operations below. It may inspect the session, but must leave resuming
 * and changing breakpoints until that operation has returned.
 */
struct run_observer {
	void (*notify)(void *context, const struct run_event *event);
	void *context;
};

void run_observe(struct session *session, struct run_observer observer);
void run_unobserve(struct session *session, struct run_observer observer);

/* Front ends change these directly. The strings are owned, from malloc, or NULL. */
struct run_settings {
	char *arguments; /* as typed: a shell expands them and does redirections */
	char *directory;
	char *terminal; /* for the program's standard streams; NULL shares ours */
	bool randomize;
	bool follow_child;
	bool lock_scheduler; /* only the moving thread runs */
	bool lock_when_stepping;
	struct signal_policy signals[SIGNAL_COUNT];
};

struct run_settings *run_settings(struct session *session);
/* Sets a variable for the next launch. A NULL `value` unsets it; a NULL `name`, all of them. */
void run_set_environment(struct session *session, const char *name, const char *value);
/* NAME=VALUE strings, then NULL; valid until the next change. */
char *const *run_environment(struct session *session);
/* Adds one word to `arguments`, quoted so that the shell leaves it as it is. */
void run_add_argument(struct session *session, const char *word);

/* Whether there is a live process, and whether it is running now. */
bool run_has_process(const struct session *session);
bool run_is_running(const struct session *session);

enum launch_stop {
	LAUNCH_RUN,
	LAUNCH_TO_MAIN,  /* through a temporary breakpoint */
	LAUNCH_AT_ENTRY, /* stays at the first instruction, and reports HALT_ENTRY */
};

/* Starts the program, here or through an extended remote, after ending any present process. */
struct error *run_launch(struct session *session, enum launch_stop until) MUST_USE;
/* Leaves the process stopped, and reports HALT_ENTRY. */
struct error *run_attach(struct session *session, int64_t pid) MUST_USE;
/* These work on a running program too. */
struct error *run_detach(struct session *session) MUST_USE;
struct error *run_kill(struct session *session) MUST_USE;

/* A NULL `motion->thread` means the selected one. On failure nothing has moved. */
struct error *run_resume(struct session *session, const struct motion *motion) MUST_USE;
/* Asks for a stop, which arrives as an event. Does nothing unless running. */
struct error *run_interrupt(struct session *session) MUST_USE;
/* Readable when `run_pump` has work; -1 unless running. Ask again before each poll. */
int run_event_fd(struct session *session);
/* Handles what has happened, in bounded time. Failures arrive as HALT_FAILED or HALT_LOST. */
void run_pump(struct session *session);
/* Pumps until the program stops, and interrupts it when the reporter says so. */
void run_wait(struct session *session);

/* Waits for the call; see control_call. Traces made before it stay valid. */
struct error *run_call(struct session *session, const struct call *call) MUST_USE;

struct breakpoint_request {
	enum breakpoint_kind kind;
	const char *spec;      /* as in struct breakpoint; NULL or "" is the selected frame's PC */
	const char *condition; /* or NULL */
	const char *format;    /* for BREAK_DPRINTF */
	int thread;
	uint64_t ignore_count;
	bool temporary, disabled;
	bool allow_pending; /* a location that is not found is no error */
	bool by_address;    /* watch the place that the expression names now, in any scope */
};

/* Breakpoints may be added, changed and deleted while the program runs. `added` may be NULL. */
struct error *run_add_breakpoint(struct session *session, const struct breakpoint_request *request,
				 const struct breakpoint **added) MUST_USE;
/* By ascending number; NULL beyond the last. Each stays where it is until it is deleted. */
const struct breakpoint *run_breakpoint_at(struct session *session, size_t index);
/* NULL if there is none. The operations after it fail with "No breakpoint number N." */
const struct breakpoint *run_breakpoint(struct session *session, int number);
struct error *run_delete_breakpoint(struct session *session, int number) MUST_USE;
/* `site` counts from 1; 0 is the breakpoint as a whole. */
struct error *run_enable_breakpoint(struct session *session, int number, size_t site,
				    bool enable) MUST_USE;
/* Enables it for one stop, after which it is deleted or else disabled. */
struct error *run_enable_once(struct session *session, int number, bool then_delete) MUST_USE;
/* NULL or "" removes the condition, or the commands. */
struct error *run_set_condition(struct session *session, int number, const char *text) MUST_USE;
struct error *run_set_commands(struct session *session, int number, const char *lines) MUST_USE;
struct error *run_set_ignore_count(struct session *session, int number, uint64_t count) MUST_USE;
/* Deletes those at a location, or at the selected frame's line for NULL. */
struct error *run_clear_breakpoints(struct session *session, const char *location) MUST_USE;

/*
 * For the session itself. It calls the first before it lets go of a target, and the second once
 * it has a new target or none, a new program, or other files for its modules.
 */
void run_release_target(struct session *session);
void run_program_changed(struct session *session);
/* Accepts NULL. */
void run_destroy(struct session_run *run);
