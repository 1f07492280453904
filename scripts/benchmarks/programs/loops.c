/* Calls a function, and loops on one line, as often as it is told; then says how long that took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

volatile long total;

__attribute__((noinline)) void called(int n)
{
	total += n;
}

__attribute__((noinline)) long looping(int count)
{
	/* clang-format off */
	for (int i = 0; i < count; i++) total += i;
	/* clang-format on */
	return total;
}

static double milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
	int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
	double start = milliseconds();
	for (int i = 0; i < count; i++)
		called(i);
	looping(count);
	printf("took %.3f ms\n", milliseconds() - start);
	return 0;
}
