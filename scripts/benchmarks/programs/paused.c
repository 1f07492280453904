/*
 * 200 threads, 50 frames deep. One watches the clock; for each line of input the program prints the
 * longest time in ms for which that thread has not run since the line before.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
	THREADS = 200,
	DEPTH = 50,
};

static pthread_barrier_t started;
static atomic_llong longest;

static long long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void *watch(void *unused)
{
	for (long long last = now(), time;; last = time) {
		usleep(50);
		if ((time = now()) - last > longest)
			longest = time - last;
	}
	return unused;
}

__attribute__((noinline)) static int descend(volatile int depth)
{
	if (depth)
		return descend(depth - 1) + depth;
	pthread_barrier_wait(&started);
	return pause();
}

static void *rest(void *unused)
{
	descend(DEPTH);
	return unused;
}

int main(void)
{
	pthread_t thread;
	pthread_barrier_init(&started, NULL, THREADS - 1);
	for (int i = 2; i < THREADS; i++)
		pthread_create(&thread, NULL, rest, NULL);
	pthread_barrier_wait(&started);
	pthread_create(&thread, NULL, watch, NULL);
	while (getchar() == '\n') {
		usleep(1000); /* lets the watcher note a stop that has only just ended */
		printf("%.3f\n", (double)atomic_exchange(&longest, 0) / 1e6);
		fflush(stdout);
	}
	return 0;
}
