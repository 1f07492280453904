/* usage: stubbed [crash | threads | spin | fork | vfork | exec | echo WORD...] */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

volatile int counter;
unsigned char every_byte[20000];
static pthread_barrier_t parked;

int leaf(int value)
{
	counter += value; /* in leaf */
	return counter;
}

void crash(volatile int *pointer)
{
	*pointer = 1; /* the fault */
}

void middle(void)
{
	crash((volatile int *)16);
}

void *worker(void *name)
{
	pthread_setname_np(pthread_self(), name);
	pthread_barrier_wait(&parked);
	for (;;)
		pause();
}

static void start_workers(void)
{
	static char *const names[] = {"plain", "caf\xc3\xa9", "bad\xff\x1b"};
	pthread_t thread;
	pthread_barrier_init(&parked, NULL, 4);
	for (int i = 0; i < 3; i++)
		pthread_create(&thread, NULL, worker, names[i]);
	pthread_barrier_wait(&parked);
}

static int run_child(int shares_memory)
{
	int status = 0;
	pid_t child = shares_memory ? vfork() : fork();
	if (!child)
		_exit(leaf(0) + 7);
	waitpid(child, &status, 0);
	printf("child status %#x\n", status);
	return leaf(0);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "crash";
	for (size_t i = 0; i < sizeof(every_byte); i++)
		every_byte[i] = (unsigned char)(i + i / 256);
	if (!strcmp(mode, "threads"))
		start_workers();
	if (!strcmp(mode, "spin")) {
		puts("spinning");
		fflush(stdout);
		while (counter >= 0)
			usleep(1000);
		return 0;
	}
	if (strstr(mode, "fork"))
		return run_child(*mode == 'v');
	if (!strcmp(mode, "exec"))
		execl(argv[0], argv[0], "crash", NULL);
	if (!strcmp(mode, "echo")) {
		for (int i = 2; i < argc; i++)
			printf("<%s=%s>", argv[i], getenv(argv[i]) ? getenv(argv[i]) : "");
		return leaf(3);
	}
	counter = 5;     /* a plain line */
	counter += argc; /* the line after */
	middle();
	return 0;
}
