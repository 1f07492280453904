/*
 * Run control, the same for every live target. It owns the breakpoint table, which outlives any one
 * process, and turns a target's raw stops into the halts that a user asked for.
 */
#pragma once

#include "frames/control/event.h"
#include "frames/control/skip.h"
#include "frames/eval/scope.h"
#include "symbols/linespec.h"
#include "target/call.h"
#include "target/signals.h"

/* Front ends change these directly. The strings are owned, from malloc, or null. */
struct run_settings {
	char *arguments; /* as typed: a shell expands them and does redirections */
	char *directory;
	char *terminal; /* for the program's standard streams; null shares ours */
	bool randomize;
	bool follow_child;
	bool lock_scheduler; /* only the moving thread runs */
	bool lock_when_stepping;
	struct signal_policy signals[SIGNAL_COUNT];
	struct skips skips;
};

/* GDB's defaults. */
void run_settings_init(struct run_settings *settings);

/* What it needs from its owner, all of which must outlive it. */
struct control_host {
	struct space *space;
	struct unwinder *unwinder;
	const struct run_settings *settings;
	size_t *hide_inline; /* the event thread's, as in struct trace_options */
	struct error *(*trace)(void *context, struct thread *thread, struct trace **trace);
	struct evaluator *(*evaluator)(void *context);
	/* Traces are stale. */
	void (*invalidate)(void *context);
	/* The process has replaced its program, which the space must now describe. */
	struct error *(*exec)(void *context);
	void (*notify)(void *context, const struct run_event *event);
	void *context;
};

struct controller;

struct controller *control_create(const struct control_host *host);
void control_destroy(struct controller *control);

/* Takes charge of the space's target, which has a stopped process. */
void control_bind(struct controller *control);
/* Reports HALT_ENTRY. */
void control_announce(struct controller *control);
/* Forgets the process, which has ended or is about to be `detached`. Does nothing without one. */
void control_unbind(struct controller *control, bool detached);
/* Looks for every breakpoint's location again. */
void control_reload(struct controller *control);
bool control_has_process(const struct controller *control);
bool control_is_running(const struct controller *control);

/* These are as their counterparts in the session, but `motion->thread` is required. */
[[nodiscard]] struct error *control_resume(struct controller *control, const struct motion *motion,
					   const struct linespec_default *defaults);
[[nodiscard]] struct error *control_interrupt(struct controller *control);
int control_event_fd(struct controller *control);
void control_pump(struct controller *control);
/*
 * Holds a running program still, unseen, until the next pump. Due before the table is changed or
 * the process is let go.
 */
[[nodiscard]] struct error *control_pause(struct controller *control);

/*
 * Runs the function to its end, in its thread alone, and puts every register back. If it crashes,
 * throws or is interrupted, the registers are put back too, and the error says what happened.
 * Breakpoints do not stop it. If the process ends, that is left for the next pump.
 */
[[nodiscard]] struct error *control_call(struct controller *control, const struct call *call);

struct breakpoint_request {
	enum breakpoint_kind kind;
	const char *spec;      /* as in struct breakpoint; null or "" is the selected frame's PC */
	const char *condition; /* or null */
	const char *format;    /* for BREAK_DPRINTF */
	int thread;
	uint64_t ignore_count;
	bool temporary, disabled;
	bool allow_pending; /* a location that is not found is no error */
	bool by_address;    /* watch the place that the expression names now, in any scope */
	/* Optional: asked before a location is left pending. False drops the request. */
	bool (*confirm_pending)(void *context);
	void *context;
};

/* Where the user is looking, which gives meaning to line numbers and local names. */
struct viewpoint {
	struct thread *thread; /* may be null */
	size_t level;
	struct linespec_default line;
};

[[nodiscard]] struct error *control_add_breakpoint(struct controller *control,
						   const struct breakpoint_request *request,
						   const struct viewpoint *view,
						   struct breakpoint **added);
/* Null beyond the last, or for an unknown number. */
struct breakpoint *control_breakpoint_at(struct controller *control, size_t index);
struct breakpoint *control_breakpoint(struct controller *control, int number);
void control_delete_breakpoint(struct controller *control, struct breakpoint *breakpoint);
[[nodiscard]] struct error *control_enable_breakpoint(struct controller *control,
						      struct breakpoint *breakpoint, size_t site,
						      bool enable);
[[nodiscard]] struct error *control_set_condition(struct controller *control,
						  struct breakpoint *breakpoint, const char *text);
/* Deletes the breakpoints at a location, or at the viewpoint's line for null. */
[[nodiscard]] struct error *control_clear_breakpoints(struct controller *control,
						      const char *location,
						      const struct viewpoint *view);
/* Reports a change that the caller made to its plain fields. */
void control_breakpoint_changed(struct controller *control, const struct breakpoint *breakpoint);
