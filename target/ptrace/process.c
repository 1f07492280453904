/* A traced process as a target: its memory, layout and traps. */
#include "target/ptrace/process.h"

#include "target/maps.h"
#include "target/siginfo.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	PROC_PATH_MAX = 64,
};

static const char *proc_path(char path[PROC_PATH_MAX], int64_t tid, const char *name)
{
	snprintf(path, PROC_PATH_MAX, "/proc/%d/task/%d/%s", (int)tid, (int)tid, name);
	return path;
}

/* A main thread that has exited shows nothing under /proc, so ask a living one. */
static pid_t living_tid(const struct target *target)
{
	return (pid_t)(target->threads.count ? target->threads.items[0]->tid : target->pid);
}

int open_memory(pid_t tid)
{
	char path[PROC_PATH_MAX];
	return open(proc_path(path, tid, "mem"), O_RDWR | O_CLOEXEC);
}

static size_t read_raw(void *context, uint64_t address, void *buffer, size_t size)
{
	ssize_t done = pread(*(int *)context, buffer, size, (off_t)address);
	return done < 0 ? 0 : (size_t)done;
}

static struct error *write_raw(void *context, uint64_t address, const void *data, size_t size)
{
	ssize_t done = pwrite(*(int *)context, data, size, (off_t)address);
	if (done == (ssize_t)size)
		return nullptr;
	return error_memory(address + (uint64_t)MAX(done, 0));
}

struct raw_memory memory_through(int *fd)
{
	return (struct raw_memory){read_raw, write_raw, fd};
}

static size_t read_memory(struct target *target, uint64_t address, void *buffer, size_t size)
{
	struct process *process = process_of(target);
	size_t done = read_raw(&process->memory, address, buffer, size);
	patches_hide(&process->patches, address, buffer, done);
	return done;
}

static struct error *write_memory(struct target *target, uint64_t address, const void *data,
				  size_t size)
{
	struct process *process = process_of(target);
	return patches_write(&process->patches, address, data, size,
			     memory_through(&process->memory));
}

static struct error *read_layout(struct target *target, struct layout *layout)
{
	char path[PROC_PATH_MAX], program[PATH_MAX];
	pid_t tid = living_tid(target);
	AUTO_TEXT struct text maps = {};
	AUTO_TEXT struct text auxv = {};
	TRY(file_read(proc_path(path, tid, "maps"), &maps));
	maps_parse(text_string(&maps), layout);
	TRY(file_read(proc_path(path, tid, "auxv"), &auxv));
	layout->auxv.data = arena_copy(&layout->arena, text_string(&auxv), auxv.length);
	layout->auxv.size = auxv.length;
	ssize_t length = readlink(proc_path(path, tid, "exe"), program, sizeof(program));
	if (length > 0)
		layout->program = arena_substring(&layout->arena, program, (size_t)length);
	return nullptr;
}

static bool read_signal(struct target *target, struct thread *thread, struct signal_info *info)
{
	const siginfo_t *signal = task_held_signal(process_of(target), thread, thread->signal);
	if (!signal)
		return false;
	signal_info_set_cause(info, signal->si_code, (uintptr_t)signal->si_addr);
	if (target->arch->word_size == sizeof(void *))
		info->raw = (struct bytes){(const uint8_t *)signal, sizeof(*signal)};
	return true;
}

static void name_threads(struct target *target)
{
	VEC_EACH(thread, &target->threads) {
		char path[PROC_PATH_MAX], name[PROC_PATH_MAX];
		AUTO_CLOSE int fd =
			open(proc_path(path, (*thread)->tid, "comm"), O_RDONLY | O_CLOEXEC);
		ssize_t length = fd < 0 ? 0 : read(fd, name, sizeof(name));
		if (length <= 0)
			continue;
		free((*thread)->name);
		(*thread)->name = alloc_substring(name, (size_t)length - 1);
	}
}

static struct error *change_trap(struct process *process, const struct trap *trap, bool insert)
{
	struct raw_memory memory = memory_through(&process->memory);
	if (trap->kind == TRAP_SOFTWARE && insert)
		return patches_insert(&process->patches, &process->target, trap, memory);
	if (trap->kind == TRAP_SOFTWARE) {
		/* A held vfork parent sees the same memory, so this serves it too. */
		return patches_remove(&process->patches, trap, memory);
	}
	if (insert)
		return debug_insert(&process->debug, living_tid(&process->target), trap);
	debug_remove(&process->debug, trap);
	return nullptr;
}

static void change_traps(struct target *target, struct trap_change *changes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		changes[i].error =
			change_trap(process_of(target), &changes[i].trap, changes[i].insert);
}

static bool can_step([[maybe_unused]] struct target *target)
{
#if defined(__arm__)
	return false;
#else
	return true;
#endif
}

static bool is_in_kernel([[maybe_unused]] struct target *target, struct thread *thread)
{
	return task_of(thread)->in_syscall || task_of(thread)->at_event;
}

static int event_fd(struct target *target)
{
	return process_of(target)->events;
}

static struct error *pass_signals(struct target *target, uint64_t signals)
{
	process_of(target)->passed_signals = signals;
	return nullptr;
}

static struct error *catch_syscalls(struct target *target, bool enable)
{
	process_of(target)->catch_syscalls = enable;
	return nullptr;
}

static void destroy(struct target *target)
{
	struct process *process = process_of(target);
	if (target->threads.count)
		error_destroy(target->attached ? process_detach(target) : process_kill(target));
	release_vfork_parent(process);
	close_indirect(&process->memory);
	close_indirect(&process->events);
	if (process->blocked_sigchld) {
		sigset_t child;
		sigemptyset(&child);
		sigaddset(&child, SIGCHLD);
		sigprocmask(SIG_UNBLOCK, &child, nullptr);
	}
	VEC_FREE(&process->patches.list);
	VEC_FREE(&process->children);
	VEC_FREE(&process->signals);
	free(process->root);
}

static const struct target_ops target_ops = {
	.destroy = destroy,
	.read = read_memory,
	.read_regs = task_read_regs,
	.read_register = task_read_register,
	.read_layout = read_layout,
	.read_signal = read_signal,
	.write = write_memory,
	.write_register = task_write_register,
};

static bool add_signal(struct target *target, struct thread *thread, int signal)
{
	task_owe_signal(target, thread, signal);
	return true;
}

static const struct live_ops live_ops = {
	.resume = process_resume,
	.event_fd = event_fd,
	.poll_stop = process_poll_stop,
	.interrupt = process_interrupt,
	.detach = process_detach,
	.kill = process_kill,
	.change_traps = change_traps,
	.can_step = can_step,
	.pass_signals = pass_signals,
	.catch_syscalls = catch_syscalls,
	.follow_fork = process_follow_fork,
	.make_safe = process_make_safe,
	.queue_signal = task_owe_signal,
	.drop_signal = task_drop_signal,
	.add_signal = add_signal,
	.is_in_kernel = is_in_kernel,
	.name_threads = name_threads,
	.save_extended = task_save_extended,
	.restore_extended = task_restore_extended,
};

struct process *process_create(pid_t pid, const struct reporter *reporter)
{
	struct process *process = NEW(struct process);
	target_init(&process->target, &target_ops, TARGET_PTRACE, reporter);
	process->target.live = &live_ops;
	process->target.pid = pid;
	process->memory = process->events = process->vfork_memory = -1;
	return process;
}

struct thread *process_add_thread(struct process *process, pid_t tid)
{
	struct thread *thread = target_add_thread(&process->target, tid);
	thread->backend = NEW(struct task);
	return thread;
}

/* The files of a process in a container are reached through /proc. */
static void find_root(struct process *process, pid_t tid)
{
	char path[PROC_PATH_MAX];
	struct stat ours, theirs;
	if (process->root || stat("/proc/self/ns/mnt", &ours) != 0 ||
	    stat(proc_path(path, tid, "ns/mnt"), &theirs) != 0 || ours.st_ino == theirs.st_ino)
		return;
	process->target.file_root = process->root = alloc_string(proc_path(path, tid, "root"));
}

struct error *process_open(struct process *process)
{
	struct target *target = &process->target;
	pid_t tid = living_tid(target);
	const struct arch *arch = task_arch(tid);
	if (!arch)
		return error_create(ERROR_UNSUPPORTED,
				    "Process %" PRId64 " is not x86-64, ARM or AArch64 code.",
				    target->pid);
	target->arch = arch;
	if (arch->id == ARCH_AARCH64)
		target->code_mask = task_code_mask(tid);
	close_indirect(&process->memory);
	process->memory = open_memory(tid);
	if (process->memory < 0)
		return error_errno("Cannot open the memory of process %" PRId64, target->pid);
	find_root(process, tid);
	target_invalidate_layout(target);
	return nullptr;
}
