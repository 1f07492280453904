/* Letting go of a process, or of one side of a fork. */
#include "target/ptrace/process.h"

#include <inttypes.h>
#include <unistd.h>

bool holds_child(struct process *process, pid_t pid)
{
	VEC_EACH(child, &process->children)
		if (child->tid == pid)
			return true;
	return false;
}

void hold_child(struct process *process, pid_t pid)
{
	if (!holds_child(process, pid))
		VEC_PUSH(&process->children, (struct held_task){.tid = pid});
}

static void let_go(struct held_task task)
{
	/* One that was killed meanwhile stays a zombie, unseen by its parent, until we wait. */
	if (trace(PTRACE_DETACH, task.tid, 0, (uintptr_t)task.signal) != 0)
		waitpid(task.tid, nullptr, __WCLONE | WNOHANG);
}

static void release_children(struct process *process)
{
	VEC_EACH(child, &process->children)
		let_go(*child);
	VEC_FREE(&process->children);
}

/* Readies a thread to run without us, with every signal that was meant for it. */
static struct held_task prepare_release(struct process *process, struct thread *thread)
{
	struct task *task = task_of(thread);
	task_flush(process, thread);
	task_owe_signal(&process->target, thread, thread->signal);
	if (task->pending.kind == STOP_SIGNAL)
		task_owe_signal(&process->target, thread, task->pending.signal);
	int signal = task_deliver_signals(process, thread, true);
	task_forget_signals(process, thread);
	return (struct held_task){(pid_t)thread->tid, signal};
}

void process_make_safe(struct target *target)
{
	VEC_EACH(thread, &target->threads) {
		struct task *task = task_of(*thread);
		task_flush(process_of(target), *thread);
		if (task->single_stepping && !task->at_event) {
			stop_in_user_mode((pid_t)(*thread)->tid);
			task->single_stepping = task->takes_signal = false;
		}
	}
}

void release_vfork_parent(struct process *process)
{
	patches_apply(&process->patches, false, memory_through(&process->vfork_memory));
	VEC_EACH(task, &process->vfork_parent)
		let_go(*task);
	VEC_FREE(&process->vfork_parent);
	close_indirect(&process->vfork_memory);
	process->vfork_memory = -1;
}

/* After vfork the parent shares the child's breakpoints, so it waits until the child leaves. */
static struct error *switch_to_child(struct process *process, pid_t child)
{
	struct target *target = &process->target;
	bool shares_memory =
		target->event_thread && task_event(target->event_thread) == PTRACE_EVENT_VFORK;
	struct debug_registers debug = process->debug;
	debug_clear(&process->debug);
	VEC_EACH(thread, &target->threads) {
		struct held_task held = prepare_release(process, *thread);
		VEC_PUSH(&process->vfork_parent, held);
	}
	process->debug = debug;
	close_indirect(&process->vfork_memory);
	process->vfork_memory = process->memory;
	process->memory = -1;
	if (!shares_memory)
		release_vfork_parent(process);
	release_children(process);

	target_remove_threads(target);
	target->pid = child;
	target->event_thread = process_add_thread(process, child);
	TRY(process_open(process));
	patches_apply(&process->patches, true, memory_through(&process->memory));
	return nullptr;
}

struct error *process_follow_fork(struct target *target, int64_t child, bool follow_child)
{
	struct process *process = process_of(target);
	VEC_EACH(held, &process->children) {
		if (held->tid != child)
			continue;
		struct held_task task = *held;
		*held = process->children.items[--process->children.count];
		if (follow_child)
			return switch_to_child(process, task.tid);
		let_go(task);
		return nullptr;
	}
	return error_failed("Process %" PRId64 " is not a new child.", child);
}

struct error *process_detach(struct target *target)
{
	struct process *process = process_of(target);
	process_stop_all(process, true);
	patches_apply(&process->patches, false, memory_through(&process->memory));
	VEC_FREE(&process->patches.list);
	debug_clear(&process->debug);
	VEC_EACH(thread, &target->threads)
		let_go(prepare_release(process, *thread));
	release_children(process);
	release_vfork_parent(process);
	target_remove_threads(target);
	return nullptr;
}

struct error *process_kill(struct target *target)
{
	struct process *process = process_of(target);
	TRY(process_watch_events(process));
	if (kill((pid_t)target->pid, SIGKILL) != 0)
		return error_errno("Cannot kill process %" PRId64, target->pid);
	VEC_EACH(child, &process->children)
		kill(child->tid, SIGKILL);
	for (struct stop stop = {}; stop.kind != STOP_EXITED && stop.kind != STOP_KILLED;) {
		process_await_event(process);
		TRY(process_poll_stop(target, &stop));
	}
	release_children(process);
	return nullptr;
}
