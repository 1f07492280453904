/* News from run control. */
#pragma once

#include "frames/control/halt.h"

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
	bool of_fork;    /* EVENT_NOTICE: it tells which side of a fork is let go */
	bool more_steps; /* EVENT_STOPPED: only a step on the way, as in `next 3`; it runs on */
};

/*
 * Called from within run-control operations. It may inspect the session, but must leave resuming
 * and changing breakpoints until that operation has returned.
 */
struct run_observer {
	void (*notify)(void *context, const struct run_event *event);
	void *context;
};
