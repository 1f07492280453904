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
	int owed;             /* a signal to deliver when it next runs */
	uint64_t injected;    /* signals that we sent it, which are not to be reported */
	struct stop pending;  /* seen but not yet reported */
	siginfo_t signal;     /* the last one that was not ours */
	unsigned debug_version;
	bool has_regset, regset_changed;
	uint8_t regset[GENERAL_REGSET_MAX];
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
void task_queue_signal(struct target *target, struct thread *thread, int signal);
/* Readies a signal to be delivered as the thread runs; gives what to pass to ptrace for it. */
int task_prepare_signal(struct process *process, struct thread *thread, int signal);
/* The PTRACE_EVENT at which it stands; 0 for any other stop, and -1 if it is not stopped. */
int task_event(const struct thread *thread);
/* Waits until no thread is running. With `ask`, tells them to stop first. */
void process_stop_all(struct process *process, bool ask);
/* Resumes a task only as far as its next instruction; after exec, that is its first. */
void stop_in_user_mode(pid_t tid);

/* stops.c */

/* Says why a thread stopped with this wait status, which is a signal or a system call. */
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
