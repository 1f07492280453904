/* Threads that hit breakpoints together. The first argument picks a scene. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	THREADS_MAX = 256,
};

atomic_long calls, signals_seen;
volatile sig_atomic_t done;
long rounds;
pthread_t main_thread;

void hit(long round)
{
	calls += round >= 0; /* counts */
}

static void *work(void *unused)
{
	for (long round = 0; round < rounds; round++)
		hit(round);
	return unused;
}

static void *work_until_done(void *count)
{
	while (!done)
		hit(++*(long *)count);
	return NULL;
}

static void *outlive(void *unused)
{
	pthread_join(main_thread, NULL);
	puts("alone");
	fflush(stdout);
	hit(getchar());
	exit(7);
	return unused;
}

static void note(int number)
{
	if (number == SIGTERM)
		done = 1;
	else
		signals_seen++;
}

/* Runs until SIGTERM, then says whether every call was counted. */
static int busy(int count)
{
	static long made[THREADS_MAX];
	pthread_t threads[THREADS_MAX];
	signal(SIGTERM, note);
	signal(SIGRTMIN, note);
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work_until_done, &made[i]);
	puts("ready");
	fflush(stdout);
	long sum = 0;
	for (int i = 0; i < count; i++) {
		pthread_join(threads[i], NULL); /* joins */
		sum += made[i];
	}
	printf("%s %ld\n", sum == calls ? "right" : "wrong", (long)signals_seen);
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];
	int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
	rounds = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
	main_thread = pthread_self();
	if (strcmp(argv[1], "busy") == 0)
		return busy(count);
	if (strcmp(argv[1], "orphan") == 0) {
		pthread_create(threads, NULL, outlive, NULL);
		pthread_exit(NULL);
	}
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL); /* waits */
	return calls == count * rounds ? 0 : 1; /* all joined */
}
