/* What the parts of the ptrace backend share. */
#pragma once

#include "support/file.h"
#include "target/patches.h"
#include "target/ptrace/debug_registers.h"
#include "target/ptrace/ptrace.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
	GENERAL_REGSET_MAX = 34 * 8,
	TRACE_OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
			PTRACE_O_TRACEVFORK | PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC |
			PTRACE_O_TRACEEXIT,
};

/* A thread's `backend`. */
struct task {
	enum resume_action action; /* what it was last told to do */
	bool running;
	bool single_stepping; /* the kernel keeps it so until it is resumed in another way */
	bool takes_signal;    /* it is at a stop from which the kernel can deliver one */
	bool at_event;        /* it stands where it forks, inside that system call */
	bool in_syscall;      /* its last stop was inside a system call */
	struct stop pending;  /* seen but not yet reported */

	unsigned debug_version;
	bool has_regset, regset_changed;
	uint8_t regset[GENERAL_REGSET_MAX];
};

enum signal_state {
	SIGNAL_HELD, /* the thread stopped for it, and it may yet be dropped */
	SIGNAL_OWED, /* it is to be delivered when the thread next runs */
	SIGNAL_SENT, /* it is in the kernel's queue again, and is not to be reported twice */
};

struct kept_signal {
	int thread; /* its number */
	enum signal_state state;
	siginfo_t info;
};

/* A stopped task outside the target, and the signal that it gets when it is let go. */
struct held_task {
	pid_t tid;
	int signal;
};

struct process {
	struct target target;
	int memory; /* /proc/PID/mem */
	int events; /* a signalfd for SIGCHLD; -1 until it first runs */
	bool blocked_sigchld;
	char *root;
	struct patches patches;
	struct debug_registers debug;

	VEC(struct kept_signal) signals; /* in the order of their arrival */
	uint64_t passed_signals;
	bool catch_syscalls;
	enum resume_action others; /* what new threads do */
	size_t running_count;
	bool stopping, interrupting;
	bool has_news;      /* a resumed thread has a pending stop */
	bool thread_exited; /* since it was resumed */
	int last_reported;  /* a thread's number, so that threads take turns */
	int exit_status;    /* of the thread that ended last, as from wait */

	VEC(struct held_task) children;     /* forked, until follow_fork */
	VEC(struct held_task) vfork_parent; /* its threads, while we follow a child in its memory */
	int vfork_memory;
};

static inline struct process *process_of(struct target *target)
{
	return CONTAINER_OF(target, struct process, target);
}

static inline struct task *task_of(const struct thread *thread)
{
	return thread->backend;
}

/* ptrace, with integers for its last two arguments. */
static inline long trace(int request, int64_t tid, uintptr_t address, uintptr_t data)
{
	return ptrace(request, (pid_t)tid, (void *)address, (void *)data);
}

/* process.c */

struct process *process_create(pid_t pid, const struct reporter *reporter);
struct thread *process_add_thread(struct process *process, pid_t tid);
/* Finds the architecture and opens the memory of a stopped process; due again after exec. */
[[nodiscard]] struct error *process_open(struct process *process);
/* Opens a task's memory, or gives -1. */
int open_memory(pid_t tid);
struct raw_memory memory_through(int *fd);

/* registers.c */

/* The architecture of a stopped task, or null. */
const struct arch *task_arch(pid_t tid);
uint64_t task_code_mask(pid_t tid);
struct error *task_read_regs(struct target *target, struct thread *thread, struct regs *regs);
bool task_read_register(struct target *target, struct thread *thread, int reg, void *buffer);
struct error *task_write_register(struct target *target, struct thread *thread, int reg,
				  const void *data);
void task_save_extended(struct target *target, struct thread *thread, struct text *state);
struct error *task_restore_extended(struct target *target, struct thread *thread,
				    const struct text *state);
/* 0 if the thread is gone. */
uint64_t task_pc(struct target *target, struct thread *thread);
/* Writes changed registers, debug registers included, and forgets them; due before it runs. */
void task_flush(struct process *process, struct thread *thread);

/* wait.c */

[[nodiscard]] struct error *process_watch_events(struct process *process);
/* Waits a short while for SIGCHLD. */
void process_await_event(struct process *process);
struct error *process_resume(struct target *target, const struct resume *request);
struct error *process_poll_stop(struct target *target, struct stop *stop);
struct error *process_interrupt(struct target *target);
/* The PTRACE_EVENT at which it stands; 0 for any other stop, and -1 if it is not stopped. */
int task_event(const struct thread *thread);
/* Waits until no thread is running. With `ask`, tells them to stop first. */
void process_stop_all(struct process *process, bool ask);
/* Resumes a task only as far as its next instruction; after exec, that is its first. */
void stop_in_user_mode(pid_t tid);

/* signals.c */

bool signal_thread(const struct process *process, pid_t tid, int signal);
/* Notes the signal that a thread has stopped for; false if it is one that we sent again. */
bool task_keep_signal(struct process *process, struct thread *thread, const siginfo_t *info);
/* The details of the last such signal that it stopped for; or null. */
const siginfo_t *task_held_signal(struct process *process, const struct thread *thread, int signal);
/* Does nothing for 0. */
void task_owe_signal(struct target *target, struct thread *thread, int signal);
void task_drop_signal(struct target *target, struct thread *thread, int signal);
void task_forget_signals(struct process *process, const struct thread *thread);
/* Due just before it runs, with us or `leaving`; gives the signal to pass to ptrace. */
int task_deliver_signals(struct process *process, struct thread *thread, bool leaving);

/* stops.c */

/* Says why a thread stopped with this wait status, which is a signal or a system call; STOP_NONE if
 * that is no news. */
struct stop classify_stop(struct process *process, struct thread *thread, int status);
/* Whether one of our traps has fired in a thread that has yet to report it. */
bool trap_is_queued(struct process *process, struct thread *thread);
/* Whether a pending stop has lost its meaning, through what was done since. */
bool stop_is_stale(struct process *process, struct thread *thread);

/* release.c */

/* Notes a forked child at its first stop. */
void hold_child(struct process *process, pid_t pid);
bool holds_child(struct process *process, pid_t pid);
void process_make_safe(struct target *target);
void release_vfork_parent(struct process *process);
struct error *process_follow_fork(struct target *target, int64_t child, bool follow_child);
struct error *process_detach(struct target *target);
struct error *process_kill(struct target *target);
