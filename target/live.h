/* Running a live target, all-stop: when a stop is reported, every thread is stopped. */
#pragma once

#include "support/text.h"
#include "target/target.h"

enum resume_action {
	RESUME_STAY,
	RESUME_CONTINUE,
	RESUME_STEP,
};

struct resume {
	struct thread *thread;     /* may be null, leaving only `others` */
	enum resume_action action; /* of `thread` */
	int signal;                /* delivered to `thread`; Linux's numbering, or 0 */
	enum resume_action others; /* stay or continue */
};

enum stop_kind {
	STOP_NONE,       /* still running */
	STOP_SIGNAL,     /* a stub that does not say why reports breakpoints and steps as SIGTRAP */
	STOP_BREAKPOINT, /* the PC is back at the breakpoint's address */
	STOP_STEP,
	STOP_WATCHPOINT, /* after the access on x86, before it on ARM and AArch64 */
	STOP_INTERRUPT,  /* we asked; the program is not to get a signal for it */
	STOP_SYSCALL_ENTRY,
	STOP_SYSCALL_RETURN,
	STOP_FORK,
	STOP_VFORK,
	STOP_VFORK_DONE,
	STOP_EXEC,
	STOP_THREAD_GONE, /* the only resumed thread exited */
	STOP_EXITED,
	STOP_KILLED,
};

struct stop {
	enum stop_kind kind;
	struct thread *thread; /* Null once the process is gone */
	int signal;            /* STOP_SIGNAL, STOP_KILLED */
	int64_t number;        /* the exit status, system call or child's process ID */
	uint64_t address;      /* the watched address */
};

/* In the order of RSP's Z packets. */
enum trap_kind {
	TRAP_SOFTWARE,
	TRAP_HARDWARE,
	TRAP_WRITE,
	TRAP_READ,
	TRAP_ACCESS,
};

struct trap {
	enum trap_kind kind;
	uint64_t address;
	/* Bytes watched; or RSP's breakpoint kind: 1 on x86, 2 Thumb, 3 wide Thumb, 4 otherwise. */
	unsigned size;
};

static inline bool trap_equal(const struct trap *left, const struct trap *right)
{
	return left->kind == right->kind && left->address == right->address &&
	       left->size == right->size;
}

struct trap_change {
	struct trap trap;
	bool insert;         /* else remove */
	struct error *error; /* the backend's answer, for the caller to free */
};

struct launch {
	const char *program;
	const char *arguments;    /* as typed: a shell expands them and does redirections */
	char *const *environment; /* Null for the default */
	const char *directory;    /* Null for the default */
	const char *terminal;     /* for its standard streams; null for our own */
	bool randomize;
};

/* A signal's bit in a set of them; none for 0, or for a number that Linux lacks. */
static inline uint64_t signal_mask(int signal)
{
	return signal > 0 && signal <= 64 ? UINT64_C(1) << (signal - 1) : 0;
}

/* What a live backend provides. What it cannot do gives ERROR_UNSUPPORTED. */
struct live_ops {
	/* Returns at once; the caller invalidates the target. */
	struct error *(*resume)(struct target *target, const struct resume *request);
	/* Readable when `poll_stop` may have news. */
	int (*event_fd)(struct target *target);
	/*
	 * Never waits for the program, and is called once straight after `resume`. After a stop,
	 * the thread list is current. It reports only threads that were resumed.
	 */
	struct error *(*poll_stop)(struct target *target, struct stop *stop);
	struct error *(*interrupt)(struct target *target);
	/*
	 * Both leave the target with no threads. `detach` takes out whatever traps remain, and
	 * gives each thread its `signal`.
	 */
	struct error *(*detach)(struct target *target);
	struct error *(*kill)(struct target *target);

	/*
	 * Makes the changes in order; they come together so that a slow link needs one round trip.
	 * Traps stay in across stops. A thread at one hits it again unless it is removed first.
	 * No trap is inserted twice.
	 */
	void (*change_traps)(struct target *target, struct trap_change *changes, size_t count);
	/* Whether RESUME_STEP works. */
	bool (*can_step)(struct target *target);

	/* This set of signals may go to the program without a stop. */
	struct error *(*pass_signals)(struct target *target, uint64_t signals);
	struct error *(*catch_syscalls)(struct target *target, bool enable);
	/*
	 * After STOP_FORK or STOP_VFORK, keeps one process and lets the other go without our traps.
	 * To keep a vfork's parent, the caller first takes the software traps out, until
	 * STOP_VFORK_DONE. After STOP_EXEC no trap is inserted any more.
	 */
	struct error *(*follow_fork)(struct target *target, int64_t child, bool follow_child);

	/* Optional: leaves a process without traps so that it would run on if we were killed. */
	void (*make_safe)(struct target *target);
	/* Optional: leaves a signal pending, which the thread then gets without a stop. */
	void (*queue_signal)(struct target *target, struct thread *thread, int signal);
	/*
	 * Optional: has the next resume, which must continue the thread, by name or as one of the
	 * `others`, deliver a signal to it. False if there is no room for that.
	 */
	bool (*add_signal)(struct target *target, struct thread *thread, int signal);
	/* Optional: the oldest such signal that the thread reported is not to be delivered. */
	void (*drop_signal)(struct target *target, struct thread *thread, int signal);
	/* Optional: whether it stands within a system call that will yet set its registers. */
	bool (*is_in_kernel)(struct target *target, struct thread *thread);
	/* Optional: brings the threads' names up to date, before a stop is shown. */
	void (*name_threads)(struct target *target);
	/* Optional: registers that the descriptor lacks, such as AVX-512's, to put back later. */
	void (*save_extended)(struct target *target, struct thread *thread, struct text *state);
	struct error *(*restore_extended)(struct target *target, struct thread *thread,
					  const struct text *state);
	/* Optional, for a stub that outlives its programs: these give it a new, stopped process. */
	struct error *(*launch)(struct target *target, const struct launch *launch);
	struct error *(*attach)(struct target *target, int64_t pid);
};
