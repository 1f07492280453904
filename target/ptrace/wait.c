/* Resuming threads, and stopping them all when one has something to report. */
#include "target/ptrace/process.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>

#include <unistd.h>

enum {
	/* Matches every traced task, but no ordinary child that belongs to someone else. */
	ANY_TRACED = __WCLONE,
	EVENTS_PER_POLL = 256,
	AWAIT_MS = 50,
};

struct error *process_watch_events(struct process *process)
{
	if (process->events >= 0)
		return nullptr;
	sigset_t child, before;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, &before);
	process->blocked_sigchld |= !sigismember(&before, SIGCHLD);
	/* If we were started with it ignored, the kernel would not send it at all. */
	struct sigaction action;
	if (sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
		signal(SIGCHLD, SIG_DFL);
	process->events = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
	return process->events < 0 ? error_errno("Cannot watch the process") : nullptr;
}

static void drain_events(struct process *process)
{
	struct signalfd_siginfo ours_and_shared[2];
	[[maybe_unused]] ssize_t size =
		read(process->events, ours_and_shared, sizeof(ours_and_shared));
}

void process_await_event(struct process *process)
{
	poll(&(struct pollfd){.fd = process->events, .events = POLLIN}, 1, AWAIT_MS);
	drain_events(process);
}

static pid_t wait_for(pid_t tid, int *status, int options)
{
	return (pid_t)TEMP_FAILURE_RETRY(waitpid(tid, status, options));
}

static void set_running(struct process *process, struct task *task, bool running)
{
	process->running_count += (size_t)running - task->running;
	task->running = running;
}

int task_event(const struct thread *thread)
{
	siginfo_t info;
	if (trace(PTRACE_GETSIGINFO, thread->tid, 0, (uintptr_t)&info) != 0)
		return -1;
	return info.si_code > 0 ? info.si_code >> 8 : 0;
}

/* A failure means that the thread is dying, which a wait will report. */
static void start(struct process *process, struct thread *thread)
{
	struct task *task = task_of(thread);
	task_flush(process, thread);
	int signal = task_deliver_signals(process, thread, false);
	int request = task->action == RESUME_STEP ? PTRACE_SINGLESTEP
		      : process->catch_syscalls   ? PTRACE_SYSCALL
						  : PTRACE_CONT;
	task->single_stepping = request == PTRACE_SINGLESTEP;
	task->in_syscall &= request == PTRACE_SYSCALL;
	trace(request, thread->tid, 0, (uintptr_t)signal);
	thread->signal = 0;
	set_running(process, task, true);
}

static void carry_on(struct process *process, struct thread *thread)
{
	if (!process->stopping && task_of(thread)->action != RESUME_STAY)
		start(process, thread);
}

/* A handler must not run unseen in a thread that is stepping. */
static bool passes(const struct process *process, const struct task *task, const struct stop *stop)
{
	uint64_t passed = task->action == RESUME_CONTINUE ? process->passed_signals : 0;
	return stop->kind == STOP_SIGNAL && (passed & signal_mask(stop->signal));
}

static void pass_signal(struct process *process, struct thread *thread, int signal)
{
	task_owe_signal(&process->target, thread, signal);
	task_of(thread)->pending.kind = STOP_NONE;
	start(process, thread);
}

static void keep(struct process *process, struct thread *thread, struct stop stop)
{
	stop.thread = thread;
	task_of(thread)->pending = stop;
	process->has_news = true;
}

static void forget(struct process *process, struct thread *thread)
{
	set_running(process, task_of(thread), false);
	task_forget_signals(process, thread);
	target_remove_thread(&process->target, thread);
	process->thread_exited = true;
}

static unsigned long event_message(pid_t tid)
{
	unsigned long message = 0;
	trace(PTRACE_GETEVENTMSG, tid, 0, (uintptr_t)&message);
	return message;
}

static struct thread *adopt(struct process *process, pid_t tid)
{
	struct thread *thread = process_add_thread(process, tid);
	task_of(thread)->action = process->others;
	set_running(process, task_of(thread), true);
	return thread;
}

void stop_in_user_mode(pid_t tid)
{
	siginfo_t info;
	trace(PTRACE_INTERRUPT, tid, 0, 0);
	trace(PTRACE_CONT, tid, 0, 0);
	TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)tid, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL));
	if (info.si_code == CLD_TRAPPED && info.si_status >> 8 == PTRACE_EVENT_STOP)
		wait_for(tid, nullptr, __WALL);
}

/* Whichever thread called it, it is the only one now, and has the process's ID. */
static void handle_exec(struct process *process)
{
	struct target *target = &process->target;
	struct thread *thread =
		target_thread_by_tid(target, (pid_t)event_message((pid_t)target->pid));
	if (!thread)
		thread = process_add_thread(process, (pid_t)target->pid);
	for (size_t i = target->threads.count; i-- > 0;)
		if (target->threads.items[i] != thread)
			forget(process, target->threads.items[i]);
	target_set_tid(target, thread, target->pid);
	*task_of(thread) = (struct task){.action = RESUME_CONTINUE};
	process->running_count = 0;
	release_vfork_parent(process);
	VEC_FREE(&process->patches.list);
	debug_clear(&process->debug);
	/* The event comes inside the system call, where registers and steps do not yet hold. */
	stop_in_user_mode((pid_t)target->pid);
	keep(process, thread, (struct stop){.kind = STOP_EXEC});
}

/* The new task's first stop may come before or after this event. */
static void handle_birth(struct process *process, struct thread *parent, int event)
{
	pid_t tid = (pid_t)event_message((pid_t)parent->tid);
	bool known = target_thread_by_tid(&process->target, tid);
	int status = 0;
	if (known || signal_thread(process, tid, 0)) {
		/* It may have come and gone already, and then it is no longer ours to wait for. */
		siginfo_t info;
		if (!known && waitid(P_PID, (id_t)tid, &info,
				     WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
			adopt(process, tid);
	} else if (holds_child(process, tid) ||
		   (tid > 0 && wait_for(tid, &status, __WALL) == tid && WIFSTOPPED(status))) {
		hold_child(process, tid);
		AUTO_CLOSE int memory = event == PTRACE_EVENT_VFORK ? -1 : open_memory(tid);
		patches_apply(&process->patches, false, memory_through(&memory));
		keep(process, parent,
		     (struct stop){event == PTRACE_EVENT_VFORK ? STOP_VFORK : STOP_FORK,
				   .number = tid});
		return;
	}
	/* The event comes inside the system call, where registers do not yet hold. */
	if (process->stopping)
		trace(PTRACE_INTERRUPT, parent->tid, 0, 0);
	start(process, parent);
}

static void handle_event(struct process *process, struct thread *thread, int event)
{
	if (event == PTRACE_EVENT_VFORK_DONE) {
		keep(process, thread, (struct stop){.kind = STOP_VFORK_DONE});
	} else if (event != PTRACE_EVENT_STOP) {
		handle_birth(process, thread, event);
	} else if (process->stopping && trap_is_queued(process, thread)) {
		/* Left queued, it would kill the program once we detach. It stops again at once. */
		start(process, thread);
	} else {
		carry_on(process, thread);
	}
}

static void handle_status(struct process *process, pid_t tid, int status)
{
	struct thread *thread = target_thread_by_tid(&process->target, tid);
	int event = status >> 16;
	if (!WIFSTOPPED(status) || event == PTRACE_EVENT_EXIT) {
		/* Letting it go now leaves no zombie of ours, not even an early main thread. */
		if (thread || tid == process->target.pid)
			process->exit_status = event ? (int)event_message(tid) : status;
		trace(PTRACE_DETACH, tid, 0, 0);
		if (thread)
			forget(process, thread);
		return;
	}
	if (event == PTRACE_EVENT_EXEC) {
		handle_exec(process);
		return;
	}
	if (!thread && !signal_thread(process, tid, 0)) {
		hold_child(process, tid);
		return;
	}
	thread = thread ? thread : adopt(process, tid);
	struct task *task = task_of(thread);
	set_running(process, task, false);
	task->takes_signal = false;
	task->at_event = event && event != PTRACE_EVENT_STOP;
	if (event) {
		handle_event(process, thread, event);
		return;
	}
	struct stop stop = classify_stop(process, thread, status);
	if (stop.kind == STOP_NONE)
		carry_on(process, thread);
	else if (!process->stopping && passes(process, task, &stop))
		pass_signal(process, thread, stop.signal);
	else
		keep(process, thread, stop);
}

void process_stop_all(struct process *process, bool ask)
{
	struct target *target = &process->target;
	process->stopping = true;
	if (ask && process->running_count)
		VEC_EACH(thread, &target->threads)
			if (task_of(*thread)->running)
				trace(PTRACE_INTERRUPT, (*thread)->tid, 0, 0);
	/* Asking by ID spares the kernel a search through every thread for each one. */
	int status = 0;
	for (size_t i = 0; process->running_count && i < target->threads.count; i++) {
		pid_t tid = (pid_t)target->threads.items[i]->tid;
		if (task_of(target->threads.items[i])->running &&
		    waitpid(tid, &status, __WALL | WNOHANG) == tid)
			handle_status(process, tid, status);
	}
	while (process->running_count) {
		pid_t tid = wait_for(-1, &status, ANY_TRACED);
		if (tid < 0) {
			target_remove_threads(target);
			process->running_count = 0;
			break;
		}
		handle_status(process, tid, status);
	}
	process->stopping = false;
}

/* Starts every thread that is meant to run, unless one of them has a stop to report. */
static void start_all(struct process *process)
{
	struct target *target = &process->target;
	process->has_news = false;
	VEC_EACH(thread, &target->threads) {
		struct task *task = task_of(*thread);
		if (task->action != RESUME_STAY && task->pending.kind != STOP_NONE &&
		    !passes(process, task, &task->pending))
			process->has_news = true;
	}
	if (process->has_news)
		return;
	VEC_EACH(thread, &target->threads) {
		struct task *task = task_of(*thread);
		if (task->action == RESUME_STAY || task->running)
			continue;
		if (task->pending.kind == STOP_SIGNAL)
			pass_signal(process, *thread, task->pending.signal);
		else
			start(process, *thread);
	}
}

struct error *process_resume(struct target *target, const struct resume *request)
{
	struct process *process = process_of(target);
	TRY(process_watch_events(process));
	process->others = request->others;
	process->thread_exited = false;
	VEC_EACH(thread, &target->threads) {
		struct task *task = task_of(*thread);
		task->action = *thread == request->thread ? request->action : request->others;
		if (task->action == RESUME_STAY)
			continue;
		(*thread)->signal = 0;
		if (stop_is_stale(process, *thread))
			task->pending.kind = STOP_NONE;
	}
	if (request->thread)
		task_owe_signal(target, request->thread, request->signal);
	start_all(process);
	return nullptr;
}

/* False once another thread's exit, or SIGKILL, has torn it from its stop. */
static bool is_alive(const struct thread *thread)
{
	int event = task_event(thread);
	return event >= 0 && event != PTRACE_EVENT_EXIT;
}

/* Threads take turns, so that a busy one cannot starve the others. */
static struct thread *next_with_news(struct process *process)
{
	struct thread *first = nullptr;
	VEC_EACH(thread, &process->target.threads) {
		struct task *task = task_of(*thread);
		if (task->action == RESUME_STAY || task->pending.kind == STOP_NONE ||
		    passes(process, task, &task->pending))
			continue;
		if (process->thread_exited && !is_alive(*thread))
			task->pending.kind = STOP_NONE;
		else if ((*thread)->number > process->last_reported)
			return *thread;
		else if (!first)
			first = *thread;
	}
	return first;
}

static struct thread *first_alive(struct process *process, bool resumed)
{
	VEC_EACH(thread, &process->target.threads)
		if ((!resumed || task_of(*thread)->action != RESUME_STAY) && is_alive(*thread))
			return *thread;
	return nullptr;
}

static void report_exit(struct process *process, struct stop *stop)
{
	/* Our own child must be reaped; of any other, the last thread has told the status. */
	int status = process->exit_status;
	if (waitpid((pid_t)process->target.pid, &status, WNOHANG) == 0)
		return;
	release_vfork_parent(process);
	*stop = WIFEXITED(status) ? (struct stop){STOP_EXITED, .number = WEXITSTATUS(status)}
				  : (struct stop){STOP_KILLED, .signal = WTERMSIG(status)};
}

static struct error *report_stop(struct process *process, struct stop *stop)
{
	process_stop_all(process, true);
	struct thread *thread = next_with_news(process);
	if (thread) {
		*stop = task_of(thread)->pending;
		task_of(thread)->pending.kind = STOP_NONE;
		process->last_reported = thread->number;
	} else if (process->interrupting && (thread = first_alive(process, true))) {
		*stop = (struct stop){.kind = STOP_INTERRUPT, .thread = thread};
	} else {
		start_all(process);
		return nullptr;
	}
	process->interrupting = process->has_news = false;
	thread->signal = stop->signal;
	process->target.event_thread = thread;
	return stop->kind == STOP_EXEC ? process_open(process) : nullptr;
}

struct error *process_poll_stop(struct target *target, struct stop *stop)
{
	struct process *process = process_of(target);
	*stop = (struct stop){};
	if (!process->has_news)
		drain_events(process);
	bool more = true;
	for (unsigned i = 0; more && !process->has_news && i < EVENTS_PER_POLL; i++) {
		int status = 0;
		pid_t tid = waitpid(-1, &status, ANY_TRACED | WNOHANG);
		more = tid > 0;
		if (more)
			handle_status(process, tid, status);
	}
	if (process->has_news || process->interrupting)
		TRY(report_stop(process, stop));
	if (stop->kind != STOP_NONE)
		return nullptr;
	if (!target->threads.count) {
		report_exit(process, stop);
	} else if (!process->running_count && (stop->thread = first_alive(process, false))) {
		stop->kind = STOP_THREAD_GONE;
		target->event_thread = stop->thread;
		process->interrupting = false;
	}
	if (more && stop->kind == STOP_NONE)
		raise(SIGCHLD);
	return nullptr;
}

struct error *process_interrupt(struct target *target)
{
	process_of(target)->interrupting = true;
	/* Wakes the poll loop. */
	raise(SIGCHLD);
	return nullptr;
}
