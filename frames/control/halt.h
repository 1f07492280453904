/* How a program is told to move, and why it halted. */
#pragma once

#include "frames/control/breakpoint.h"

enum motion_kind {
	MOVE_CONTINUE,
	MOVE_STEP,
	MOVE_NEXT,
	MOVE_STEPI,
	MOVE_NEXTI,
	MOVE_FINISH,
	MOVE_UNTIL,   /* with no location: `next`, but never backwards */
	MOVE_ADVANCE, /* as until, but it stops at the location in inner frames too */
};

struct motion {
	enum motion_kind kind;
	struct thread *thread; /* the one that steps or gets the signal */
	size_t level;          /* the frame that next, finish, until and advance start from */
	uint64_t count;        /* of steps; 0 counts as 1 */
	const char *location;  /* for until and advance; for continue, where to jump first */
	bool set_signal;       /* deliver `signal`, or none for 0, in place of the pending one */
	int signal;
};

enum halt_reason {
	HALT_ENTRY,      /* just launched, attached or connected */
	HALT_BREAKPOINT, /* see `hits`, which may be watchpoints and catchpoints */
	HALT_STEPPED,
	HALT_FINISHED,
	HALT_REACHED, /* the end of until or advance */
	HALT_SIGNAL,
	HALT_INTERRUPTED,
	HALT_THREAD_EXITED, /* the one that was stepping */
	HALT_FAILED,        /* it cannot go on; see `message` */
	/* After these there is no process. */
	HALT_EXITED,
	HALT_KILLED, /* by `signal` */
	HALT_LOST,   /* the link broke; see `message` */
};

struct hit {
	const struct breakpoint *breakpoint;
	size_t site;           /* which of its sites */
	bool left_scope;       /* the watchpoint's frame is gone, and it is being deleted */
	const char *old_value; /* a watched value, formatted; null unless it changed */
	const char *new_value;
	const char *problem; /* why its condition could not be tested; or null */
};

/* Valid while it is being reported. */
struct halt {
	enum halt_reason reason;
	struct thread *thread; /* Null with no process */
	int64_t pid;
	const struct hit *hits; /* by number */
	size_t hit_count;
	int signal;
	int64_t number;      /* the exit status; a caught system call or child process */
	bool syscall_return; /* a caught system call is returning */
	bool new_frame;      /* a step ended in another function or frame than it began in */
	const char *message; /* also the path of a caught exec, or a system call's name; or null */
	/* HALT_FINISHED, if the function has a known result: */
	const char *result; /* formatted */
	int result_number;  /* its N as $N in the value history */
};

static inline bool halt_is_final(const struct halt *halt)
{
	return halt->reason >= HALT_EXITED;
}

/* What happens when the program gets a signal. */
struct signal_policy {
	bool stop, print, pass;
};
