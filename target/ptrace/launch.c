/* Starting a program under ptrace. */
#include "target/ptrace/process.h"
#include "target/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	MESSAGE_MAX = 512,
	EXEC_FAILED = 127,
};

/* What the child needs, made ready before the fork. */
struct start {
	const struct launch *launch;
	const char *words[6];
	int channel; /* carries our go-ahead one way, and the child's last words the other */
};

[[noreturn]] static void give_up(const struct start *start, const char *what)
{
	dprintf(start->channel, "%s: %s.", what, strerror(errno));
	_exit(EXEC_FAILED);
}

static void take_terminal(const struct start *start)
{
	setsid();
	int fd = open(start->launch->terminal, O_RDWR);
	if (fd < 0)
		give_up(start, start->launch->terminal);
	ioctl(fd, TIOCSCTTY, 0);
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		dup2(fd, stream);
	if (fd > STDERR_FILENO)
		close(fd);
}

/* Its own process group keeps the Ctrl-C that is typed at our prompt away from it. */
[[noreturn]] static void become_program(const struct start *start)
{
	const struct launch *launch = start->launch;
	if (launch->terminal)
		take_terminal(start);
	else
		setpgid(0, 0);
	if (launch->directory && chdir(launch->directory) != 0)
		give_up(start, launch->directory);
	if (!launch->randomize)
		personality((unsigned)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
	signal(SIGPIPE, SIG_DFL);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, nullptr);
	char go;
	if (TEMP_FAILURE_RETRY(read(start->channel, &go, 1)) != 1)
		_exit(EXEC_FAILED);
	execve(start->words[0], (char *const *)start->words,
	       launch->environment ? launch->environment : environ);
	give_up(start, start->words[0]);
}

static struct error *startup_failure(int channel, int status)
{
	char message[MESSAGE_MAX] = "";
	if (recv(channel, message, sizeof(message) - 1, MSG_DONTWAIT) > 0)
		return error_failed("Cannot start the program: %s", message);
	if (WIFEXITED(status))
		return error_failed("During startup program exited with code %d.",
				    WEXITSTATUS(status));
	return error_failed("During startup program terminated with signal %s, %s.",
			    signal_name(WTERMSIG(status)), signal_description(WTERMSIG(status)));
}

/* A redirection can block, so this wait gives way to Ctrl-C. */
static struct error *await_execs(struct process *process, int channel, int count)
{
	pid_t pid = (pid_t)process->target.pid;
	for (;;) {
		int status = 0;
		if (waitpid(pid, &status, WNOHANG) == 0) {
			if (report_interrupted(process->target.reporter))
				return error_create(ERROR_INTERRUPTED, "Quit");
			process_await_event(process);
			continue;
		}
		if (!WIFSTOPPED(status)) {
			target_remove_threads(&process->target);
			return startup_failure(channel, status);
		}
		if (status >> 16 == PTRACE_EVENT_EXEC && --count == 0)
			return nullptr;
		trace(PTRACE_CONT, pid, 0, status >> 16 ? 0 : WSTOPSIG(status));
	}
}

static struct error *follow_start(struct process *process, int channel, int execs)
{
	pid_t pid = (pid_t)process->target.pid;
	process->target.event_thread = process_add_thread(process, pid);
	TRY(process_watch_events(process));
	if (trace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL) != 0) {
		struct error *error = error_errno("Cannot trace the program");
		kill(pid, SIGKILL);
		int status = 0;
		waitpid(pid, &status, 0);
		target_remove_threads(&process->target);
		/* The child may have failed first, and said why. */
		if (!WIFEXITED(status))
			return error;
		error_destroy(error);
		return startup_failure(channel, status);
	}
	send(channel, "", 1, MSG_NOSIGNAL);
	TRY(await_execs(process, channel, execs));
	stop_in_user_mode(pid);
	trace(PTRACE_SETOPTIONS, pid, 0, TRACE_OPTIONS | PTRACE_O_EXITKILL);
	return process_open(process);
}

struct error *ptrace_launch(const struct launch *launch, const struct reporter *reporter,
			    struct target **target)
{
	/* The path must hold in the program's directory too. */
	AUTO_FREE char *here = launch->program[0] == '/' ? nullptr : getcwd(nullptr, 0);
	AUTO_FREE char *program =
		here ? alloc_printf("%s/%s", here, launch->program) : alloc_string(launch->program);
	if (access(program, X_OK) != 0)
		return error_errno("Cannot start the program: %s", program);
	bool through_shell = launch->arguments && *launch->arguments;
	AUTO_FREE char *script =
		through_shell ? alloc_printf("exec \"$0\" %s", launch->arguments) : nullptr;
	struct start start =
		through_shell ? (struct start){launch, {"/bin/sh", "-c", script, program}, -1}
			      : (struct start){launch, {program}, -1};

	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_errno("Cannot start the program");
	AUTO_CLOSE int channel = ends[0];
	start.channel = ends[1];
	pid_t pid = fork();
	if (pid == 0) {
		close(channel);
		become_program(&start);
	}
	struct error *error = pid < 0 ? error_errno("Cannot start the program") : nullptr;
	close(start.channel);
	TRY(error);

	struct process *process = process_create(pid, reporter);
	error = follow_start(process, channel, 1 + through_shell);
	if (error)
		target_destroy(&process->target);
	else
		*target = &process->target;
	return error;
}
