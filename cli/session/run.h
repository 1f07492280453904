/*
 * Run control. Operations that set the program running return at once. While `run_is_running`, a
 * front end polls `run_event_fd` and calls `run_pump`; all news reaches it as events.
 */
#pragma once

#include "cli/session/session.h"
#include "frames/control/control.h"

void run_observe(struct session *session, struct run_observer observer);
void run_unobserve(struct session *session, struct run_observer observer);

struct run_settings *run_settings(struct session *session);
/* Sets a variable for the next launch. A null `value` unsets it; a null `name`, all of them. */
void run_set_environment(struct session *session, const char *name, const char *value);
/* NAME=VALUE strings, then null; valid until the next change. */
char *const *run_environment(struct session *session);
/* Adds one word to `arguments`, quoted so that the shell leaves it as it is. */
void run_add_argument(struct session *session, const char *word);

/* What a bare line number counts from until the next halt; by default, the selected frame. */
void run_set_position(struct session *session, struct linespec_default position);

/* The program that was named, or else the one that was found; or null. */
const char *run_program_path(struct session *session);
/* Whether there is a live process, and whether it is running now. */
bool run_has_process(const struct session *session);
bool run_is_running(const struct session *session);
/* Fails, saying why, unless there is a process and it is stopped. */
[[nodiscard]] struct error *run_need_stopped(struct session *session);

enum launch_stop {
	LAUNCH_RUN,
	LAUNCH_TO_MAIN,  /* through a temporary breakpoint */
	LAUNCH_AT_ENTRY, /* stays at the first instruction, and reports HALT_ENTRY */
};

/* Starts the program, here or through an extended remote, after ending any present process. */
[[nodiscard]] struct error *run_launch(struct session *session, enum launch_stop until);
/* Leaves the process stopped, and reports HALT_ENTRY. */
[[nodiscard]] struct error *run_attach(struct session *session, int64_t pid);
/* These work on a running program too. */
[[nodiscard]] struct error *run_detach(struct session *session);
[[nodiscard]] struct error *run_kill(struct session *session);

/* A null `motion->thread` means the selected one. On failure nothing has moved. */
[[nodiscard]] struct error *run_resume(struct session *session, const struct motion *motion);
/* Asks for a stop, which arrives as an event. Does nothing unless running. */
[[nodiscard]] struct error *run_interrupt(struct session *session);
/* Readable when `run_pump` has work; -1 unless running. Ask again before each poll. */
int run_event_fd(struct session *session);
/* Handles what has happened, in bounded time. Failures arrive as HALT_FAILED or HALT_LOST. */
void run_pump(struct session *session);

/* Waits for the call; see control_call. The session is invalidated. */
[[nodiscard]] struct error *run_call(struct session *session, const struct call *call);

/* Breakpoints may be added, changed and deleted while the program runs. `added` may be null. */
[[nodiscard]] struct error *run_add_breakpoint(struct session *session,
					       const struct breakpoint_request *request,
					       const struct breakpoint **added);
/* By ascending number; null beyond the last. Each stays where it is until it is deleted. */
const struct breakpoint *run_breakpoint_at(struct session *session, size_t index);
/* Null if there is none. The operations after it fail with "No breakpoint number N." */
const struct breakpoint *run_breakpoint(struct session *session, int number);
[[nodiscard]] struct error *run_delete_breakpoint(struct session *session, int number);
/* `site` counts from 1; 0 is the breakpoint as a whole. */
[[nodiscard]] struct error *run_enable_breakpoint(struct session *session, int number, size_t site,
						  bool enable);
/* Enables it for one stop, after which it is deleted or else disabled. */
[[nodiscard]] struct error *run_enable_once(struct session *session, int number, bool then_delete);
/* Null or "" removes the condition, or the commands. */
[[nodiscard]] struct error *run_set_condition(struct session *session, int number,
					      const char *text);
[[nodiscard]] struct error *run_set_commands(struct session *session, int number,
					     const char *lines);
[[nodiscard]] struct error *run_set_ignore_count(struct session *session, int number,
						 uint64_t count);
/* Deletes those at a location, or at the selected frame's line for null. */
[[nodiscard]] struct error *run_clear_breakpoints(struct session *session, const char *location);

/*
 * For the session itself. It calls the first before it lets go of a target, and the second once
 * it has a new target or none, a new program, or other files for its modules.
 */
void run_release_target(struct session *session);
void run_program_changed(struct session *session);
/* Accepts null. */
void run_destroy(struct session_run *run);
