/*
 * The program's signals, from their report until their delivery. The kernel delivers only one from
 * a stop, and only from some stops. The others are sent again, and get their details back on
 * arrival.
 */
#include "target/signals.h"
#include "target/ptrace/process.h"

#include <sys/syscall.h>
#include <unistd.h>

bool signal_thread(const struct process *process, pid_t tid, int signal)
{
	return syscall(SYS_tgkill, (pid_t)process->target.pid, tid, signal) == 0;
}

/* The oldest; or null. */
static struct kept_signal *find(struct process *process, const struct thread *thread, int signal,
				enum signal_state state)
{
	VEC_EACH(kept, &process->signals)
		if (kept->thread == thread->number && kept->info.si_signo == signal &&
		    kept->state == state)
			return kept;
	return nullptr;
}

static void forget(struct process *process, struct kept_signal *kept)
{
	VEC_REMOVE(&process->signals, kept);
}

/* Only real-time signals queue up, so only they could be another's. */
static bool is_resent(const struct process *process, const struct kept_signal *sent,
		      const siginfo_t *info)
{
	if (info->si_signo < FIRST_REALTIME_SIGNAL)
		return true;
	if (info->si_code == SI_TKILL)
		return info->si_pid != process->target.pid;
	return info->si_code == sent->info.si_code && info->si_pid == sent->info.si_pid &&
	       info->si_ptr == sent->info.si_ptr;
}

bool task_keep_signal(struct process *process, struct thread *thread, const siginfo_t *info)
{
	struct kept_signal *kept = find(process, thread, info->si_signo, SIGNAL_SENT);
	if (kept && is_resent(process, kept, info)) {
		kept->state = SIGNAL_OWED;
		return false;
	}
	kept = find(process, thread, info->si_signo, SIGNAL_HELD);
	if (kept && info->si_signo < FIRST_REALTIME_SIGNAL)
		forget(process, kept);
	VEC_PUSH(&process->signals, (struct kept_signal){thread->number, SIGNAL_HELD, *info});
	return true;
}

const siginfo_t *task_held_signal(struct process *process, const struct thread *thread, int signal)
{
	const siginfo_t *newest = nullptr;
	VEC_EACH(kept, &process->signals)
		if (kept->thread == thread->number && kept->info.si_signo == signal &&
		    kept->state == SIGNAL_HELD)
			newest = &kept->info;
	return newest;
}

void task_owe_signal(struct target *target, struct thread *thread, int signal)
{
	struct process *process = process_of(target);
	struct kept_signal *kept = find(process, thread, signal, SIGNAL_HELD);
	if (kept) {
		kept->state = SIGNAL_OWED;
	} else if (signal) {
		siginfo_t info = {.si_signo = signal, .si_code = SI_USER};
		info.si_pid = getpid();
		info.si_uid = getuid();
		VEC_PUSH(&process->signals,
			 (struct kept_signal){thread->number, SIGNAL_OWED, info});
	}
}

void task_drop_signal(struct target *target, struct thread *thread, int signal)
{
	struct kept_signal *kept = find(process_of(target), thread, signal, SIGNAL_HELD);
	if (kept)
		forget(process_of(target), kept);
}

void task_forget_signals(struct process *process, const struct thread *thread)
{
	for (size_t i = process->signals.count; i-- > 0;)
		if (process->signals.items[i].thread == thread->number)
			forget(process, &process->signals.items[i]);
}

/* The kernel lets us pass on the details of a queued signal or a timer's, but not of its own. */
static void send_again(struct process *process, struct thread *thread, struct kept_signal *kept)
{
	pid_t tid = (pid_t)thread->tid;
	if (syscall(SYS_rt_tgsigqueueinfo, (pid_t)process->target.pid, tid, kept->info.si_signo,
		    &kept->info) != 0)
		signal_thread(process, tid, kept->info.si_signo);
	kept->state = SIGNAL_SENT;
}

int task_deliver_signals(struct process *process, struct thread *thread, bool leaving)
{
	struct task *task = task_of(thread);
	struct kept_signal *direct = nullptr;
	VEC_EACH(kept, &process->signals) {
		if (kept->thread != thread->number || kept->state != SIGNAL_OWED)
			continue;
		if (task->takes_signal && !direct)
			direct = kept;
		/* A fault comes again by itself, with an address that we could not give it. */
		else if (!leaving || !signal_is_fault(kept->info.si_signo, kept->info.si_code))
			send_again(process, thread, kept);
	}
	if (!direct)
		return 0;
	int signal = direct->info.si_signo;
	trace(PTRACE_SETSIGINFO, thread->tid, 0, (uintptr_t)&direct->info);
	task->takes_signal = false;
	forget(process, direct);
	return signal;
}
