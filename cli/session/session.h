/* One debugging session: typed operations that every front end shares. It prints nothing. */
#pragma once

#include "frames/eval/trace.h"

struct session {
	const struct reporter *reporter;
	struct store *store;
	bool owns_store;
	struct space *space;
	struct unwinder *unwinder;
	struct target *target; /* Null until there is a core, process or link */
	char *core_path;       /* absolute; null unless the target is a core */
	struct file_stamp core_stamp;

	struct thread *thread;              /* the selected one; null without a stopped target */
	size_t level;                       /* the selected frame */
	struct trace_options trace_options; /* `hide_inline` holds for the event thread alone */
	bool intel_syntax;                  /* for x86 instructions; otherwise AT&T's */
	unsigned generation;                /* changes in session_invalidate */
	VEC(struct trace *) traces;         /* by thread number; see session_trace */

	/* Each feature keeps its state behind its own header, and makes it on first use. */
	struct session_run *run;       /* run.h: launching, breakpoints, stepping, events */
	struct session_values *values; /* values.h: expressions, history, displays */
	struct session_remote *remote; /* remote.h: link settings */
};

/* With a null `store` it makes its own. The reporter must outlive it. */
struct session *session_create(struct store *store, const struct reporter *reporter);
/* Lets go of the target, as target_destroy does. */
void session_destroy(struct session *session);

/* Null forgets the program. */
[[nodiscard]] struct error *session_load_program(struct session *session, const char *path);
[[nodiscard]] struct error *session_open_core(struct session *session, const char *path);
/* Takes over `target`, even on failure, in place of the current one; null leaves none. */
[[nodiscard]] struct error *session_set_target(struct session *session, struct target *target);
/* The one place where traces are dropped: on resume, write or new modules. Keeps the selection. */
void session_invalidate(struct session *session);

/* Looks for every module's file again, after the search paths have changed. */
void session_reload(struct session *session);
/* Due before each command: reads again, with a warning, any file that was written to while in use.
 */
void session_check_files(struct session *session);

/* The thread's trace, kept until the session is invalidated. Fails with "No stack." for null. */
[[nodiscard]] struct error *session_trace(struct session *session, struct thread *thread,
					  struct trace **trace);
[[nodiscard]] struct error *session_frame(struct session *session, struct thread *thread,
					  size_t level, struct source_frame *frame);
[[nodiscard]] struct error *session_select(struct session *session, struct thread *thread,
					   size_t level);
