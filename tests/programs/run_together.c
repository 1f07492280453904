/* A thread for each argument, which does what that names as soon as a byte of input comes. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	THREADS_MAX = 8,
};

atomic_int debugged, calls, failures, signals, held = 1;
static pthread_barrier_t all_running;

void hit(void)
{
	calls++;
}

static void note(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)context;
	signals += info->si_code == SI_TKILL;
	failures += info->si_code != SI_TKILL;
}

/* The C library's fork takes locks, which would keep two threads from being in it together. */
static void make_child(int sharing)
{
	pid_t child = sharing ? vfork() : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (!child) {
		hit();
		_exit(failures ? 6 : 5);
	}
	int status = 0;
	failures += waitpid(child, &status, 0) != child || status != 5 << 8;
}

/* A thread may have come to the first barrier before the debugger stopped it. */
static void meet(void)
{
	pthread_barrier_wait(&all_running);
	pthread_barrier_wait(&all_running);
}

static void *act(void *action)
{
	char byte;
	meet();
	failures += read(STDIN_FILENO, &byte, 1) != 1;
	while (strcmp(action, "late") == 0 && held)
		usleep(1000);
	if (strstr(action, "fork"))
		make_child(strcmp(action, "vfork") == 0);
	else if (strcmp(action, "hit") == 0)
		hit();
	else if (strcmp(action, "wait") == 0)
		pause();
	else
		raise(strcmp(action, "die") == 0 ? SIGUSR2 : SIGRTMIN);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];
	sigset_t all;
	sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = note, .sa_flags = SA_SIGINFO},
		  NULL);
	pthread_barrier_init(&all_running, NULL, (unsigned)argc);
	for (int i = 1; i < argc; i++)
		pthread_create(&threads[i], NULL, act, argv[i]);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	setbuf(stdout, NULL);
	puts("ready");
	while (!debugged)
		usleep(1000);
	meet();
	puts("running");
	for (int i = 1; i < argc; i++)
		pthread_join(threads[i], NULL);
	printf("%d failures, %d signals\n", (int)failures, (int)signals);
	return 0;
}
