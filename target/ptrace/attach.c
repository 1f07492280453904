/* Attaching to a running process, and saying why that was refused. */
#include "target/ptrace/process.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

struct task_status {
	char state;
	pid_t process, tracer;
	long user;
};

static const char *field(const struct text *status, const char *label)
{
	const char *found = strstr(text_string(status), label);
	return found ? found + strlen(label) : "";
}

static bool read_status(pid_t tid, struct task_status *status)
{
	AUTO_FREE char *path = alloc_printf("/proc/%d/status", tid);
	AUTO_TEXT struct text text = {};
	if (!succeeded(file_read(path, &text)))
		return false;
	*status = (struct task_status){
		.state = *field(&text, "\nState:\t"),
		.process = (pid_t)strtol(field(&text, "\nTgid:"), nullptr, 10),
		.tracer = (pid_t)strtol(field(&text, "\nTracerPid:"), nullptr, 10),
		.user = strtol(field(&text, "\nUid:"), nullptr, 10),
	};
	return status->process != 0;
}

static long yama_scope(void)
{
	AUTO_TEXT struct text scope = {};
	error_destroy(file_read("/proc/sys/kernel/yama/ptrace_scope", &scope));
	return strtol(text_string(&scope), nullptr, 10);
}

static struct error *explain_refusal(const struct task_status *status)
{
	if (status->tracer)
		return error_failed("it is already traced by process %d.", status->tracer);
	if (geteuid() != 0 && status->user != (long)geteuid())
		return error_failed("it belongs to user %ld, and you are user %ld. "
				    "Run cairn as that user or as root.",
				    status->user, (long)geteuid());
	long scope = yama_scope();
	if (scope >= 3)
		return error_failed("Yama forbids all tracing until the next boot "
				    "(kernel.yama.ptrace_scope is %ld).",
				    scope);
	if (scope > 0 && geteuid() != 0)
		return error_failed("Yama forbids it (kernel.yama.ptrace_scope is %ld). "
				    "Set that to 0, or run cairn as root.",
				    scope);
	return error_failed("the kernel does not permit it. The process may be privileged or not "
			    "dumpable, or this container may lack CAP_SYS_PTRACE.");
}

static struct error *seize(struct process *process, pid_t tid)
{
	if (trace(PTRACE_SEIZE, tid, 0, TRACE_OPTIONS) == 0) {
		trace(PTRACE_INTERRUPT, tid, 0, 0);
		task_of(process_add_thread(process, tid))->running = true;
		process->running_count++;
		return nullptr;
	}
	/* It may be exiting, or the child of a thread that we have, and so ours already. */
	struct task_status status;
	if (errno == ESRCH || !read_status(tid, &status) || status.state == 'Z' ||
	    status.state == 'X' || status.tracer == gettid())
		return nullptr;
	return explain_refusal(&status);
}

/* Lists the threads before stopping any, to keep the pause short. */
static struct error *seize_new_threads(struct process *process, DIR *tasks)
{
	AUTO_VEC VEC(pid_t) found = {};
	rewinddir(tasks);
	for (struct dirent *entry; (entry = readdir(tasks));) {
		pid_t tid = (pid_t)strtol(entry->d_name, nullptr, 10);
		if (tid > 0 && !target_thread_by_tid(&process->target, tid))
			VEC_PUSH(&found, tid);
	}
	VEC_EACH(tid, &found)
		TRY(seize(process, *tid));
	return nullptr;
}

static struct error *seize_all(struct process *process)
{
	struct target *target = &process->target;
	AUTO_FREE char *path = alloc_printf("/proc/%" PRId64 "/task", target->pid);
	DIR *tasks = opendir(path);
	if (!tasks)
		return error_errno("%s", path);
	struct error *error = nullptr;
	for (int before = -1; !error && before != target->last_thread_number;) {
		before = target->last_thread_number;
		error = seize_new_threads(process, tasks);
		process_stop_all(process, false);
	}
	closedir(tasks);
	TRY(error);
	if (!target->threads.count)
		return error_failed("it has exited.");
	target->event_thread = target->threads.items[0];
	return process_open(process);
}

struct error *ptrace_attach(int64_t pid, const struct reporter *reporter, struct target **target)
{
	struct task_status status;
	if (pid <= 0 || pid > INT_MAX || !read_status((pid_t)pid, &status))
		return error_failed("Cannot attach to process %" PRId64 ": No such process.", pid);
	if (status.process == getpid())
		return error_failed("Cannot attach to process %" PRId64 ": it is cairn itself.",
				    pid);
	struct process *process = process_create(status.process, reporter);
	process->target.attached = true;
	struct error *error = seize_all(process);
	if (error) {
		target_destroy(&process->target);
		return error_wrap(error, "Cannot attach to process %" PRId64, pid);
	}
	*target = &process->target;
	return nullptr;
}
