/* Telling our own traps from the program's signals. */
#include "target/ptrace/process.h"

enum {
	SYSCALL_TRAP = SIGTRAP | 0x80,
	/* PTRACE_GET_SYSCALL_INFO, and the first byte of its answer at an entry. */
	GET_SYSCALL_INFO = 0x420e,
	SYSCALL_ENTRY = 1,
	QUEUED_SIGNALS_MAX = 32,
};

static struct stop syscall_stop(struct process *process, struct thread *thread)
{
	struct target *target = &process->target;
	struct task *task = task_of(thread);
	uint8_t operation = 0;
	if (trace(GET_SYSCALL_INFO, thread->tid, sizeof(operation), (uintptr_t)&operation) > 0)
		task->in_syscall = operation == SYSCALL_ENTRY;
	else
		task->in_syscall = !task->in_syscall;
	static const int number_register[] = {
		[ARCH_X86_64] = X86_ORIG_RAX, [ARCH_ARM] = ARM_R7, [ARCH_AARCH64] = A64_X0 + 8};
	uint8_t number[sizeof(uint64_t)] = {};
	task_read_register(target, thread, number_register[target->arch->id], number);
	return (struct stop){.kind = task->in_syscall ? STOP_SYSCALL_ENTRY : STOP_SYSCALL_RETURN,
			     .number = (int32_t)load_le(number, sizeof(int32_t))};
}

static bool is_trap_instruction(const struct target *target, const siginfo_t *info)
{
	return info->si_code == (target->arch->id == ARCH_X86_64 ? SI_KERNEL : TRAP_BRKPT);
}

/* After a system call, AArch64 reports a step as sent by process 0. */
static bool was_sent(const siginfo_t *info)
{
	return info->si_code < 0 || (info->si_code == SI_USER && info->si_pid);
}

static struct stop trap_stop(struct process *process, struct thread *thread, const siginfo_t *info)
{
	struct target *target = &process->target;
	if (is_trap_instruction(target, info)) {
		/* Only int3 leaves the PC after itself. */
		uint64_t address = task_pc(target, thread) - (target->arch->id == ARCH_X86_64);
		if (!patches_at(&process->patches, address))
			return (struct stop){};
		uint8_t pc[sizeof(uint64_t)];
		store_le(pc, sizeof(pc), address);
		error_destroy(task_write_register(target, thread, target->arch->pc, pc));
		return (struct stop){.kind = STOP_BREAKPOINT, .address = address};
	}
	const struct debug_slot *slot = debug_triggered(&process->debug, (pid_t)thread->tid, info);
	if (slot)
		return (struct stop){.kind = slot->owner.kind == TRAP_HARDWARE ? STOP_BREAKPOINT
									       : STOP_WATCHPOINT,
				     .address = slot->address};
	bool stepped = task_of(thread)->action == RESUME_STEP && !was_sent(info);
	return (struct stop){.kind = stepped ? STOP_STEP : STOP_NONE};
}

struct stop classify_stop(struct process *process, struct thread *thread, int status)
{
	int signal = WSTOPSIG(status);
	if (signal == SYSCALL_TRAP)
		return syscall_stop(process, thread);
	struct task *task = task_of(thread);
	siginfo_t info = {.si_signo = signal};
	trace(PTRACE_GETSIGINFO, thread->tid, 0, (uintptr_t)&info);
	task->in_syscall = false;
	/* A step into a signal handler is reported with SIGTRAP as its code. */
	task->takes_signal = signal != SIGTRAP || info.si_code != SIGTRAP;
	struct stop stop = signal == SIGTRAP ? trap_stop(process, thread, &info) : (struct stop){};
	if (stop.kind != STOP_NONE || !task_keep_signal(process, thread, &info))
		return stop;
	return (struct stop){.kind = STOP_SIGNAL, .signal = signal};
}

bool trap_is_queued(struct process *process, struct thread *thread)
{
	if (!process->patches.list.count && !process->debug.used &&
	    task_of(thread)->action != RESUME_STEP)
		return false;
	struct {
		uint64_t offset;
		uint32_t flags;
		int32_t count;
	} range = {.count = QUEUED_SIGNALS_MAX};
	siginfo_t queue[QUEUED_SIGNALS_MAX];
	long count = trace(PTRACE_PEEKSIGINFO, thread->tid, (uintptr_t)&range, (uintptr_t)queue);
	for (long i = 0; i < count; i++)
		if (queue[i].si_signo == SIGTRAP && !was_sent(&queue[i]))
			return true;
	return false;
}

bool stop_is_stale(struct process *process, struct thread *thread)
{
	const struct stop *stop = &task_of(thread)->pending;
	switch (stop->kind) {
	case STOP_BREAKPOINT:
		return task_pc(&process->target, thread) != stop->address ||
		       !(patches_at(&process->patches, stop->address) ||
			 debug_covers(&process->debug, true, stop->address));
	case STOP_WATCHPOINT:
		return !debug_covers(&process->debug, false, stop->address);
	case STOP_SYSCALL_ENTRY:
	case STOP_SYSCALL_RETURN:
		return !process->catch_syscalls;
	default:
		return stop->kind == STOP_STEP;
	}
}
