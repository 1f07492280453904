/* Threads to look at while they run. It says "ready", and exits with 0 once its input ends. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static pthread_barrier_t started;
static volatile unsigned long turns;

KEPT static void rest(const char *label)
{
	pthread_barrier_wait(&started);
	for (;;)
		turns += pause() + (unsigned long)label[0];
}

KEPT static void spin(void)
{
	pthread_barrier_wait(&started);
	for (;;)
		turns++;
}

static void on_signal(int number)
{
	(void)number;
	rest("handler");
}

KEPT static void *worker(void *how)
{
	if (!strcmp(how, "spin"))
		spin();
	if (!strcmp(how, "altstack")) {
		sigaltstack(&(stack_t){.ss_sp = malloc(1 << 20), .ss_size = 1 << 20}, NULL);
		sigaction(SIGUSR1,
			  &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK},
			  NULL);
		raise(SIGUSR1);
	}
	rest(strdup("on the heap"));
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (argc == 2 && !strcmp(argv[1], "alone")) {
		pthread_barrier_init(&started, NULL, 1);
		return worker("spin") != NULL;
	}
	pthread_barrier_init(&started, NULL, argc);
	for (int i = 1; i < argc; i++)
		pthread_create(&thread, NULL, worker, argv[i]);
	pthread_barrier_wait(&started);
	puts("ready");
	fflush(stdout);
	return getchar() != EOF;
}
