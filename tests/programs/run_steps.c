/* Things to step through. The first argument picks one. */
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

volatile int total, ticks;
struct pair {
	int left, right;
} pair;
long wide[16];
atomic_int counter;
jmp_buf way_out;

NOINLINE int factorial(int n)
{
	if (n <= 1)
		return 1;            /* base case */
	int rest = factorial(n - 1); /* recursive call */
	total += n;
	return n * rest;
}

NOINLINE double half(int n)
{
	return n / 2.0;
}

static inline __attribute__((always_inline)) void bump(int by)
{
	total += by;
	total *= 2;
}

NOINLINE void inlining(void)
{
	total = 1;
	bump(2);
	total += 3;
	bump(4);
	total += 5;
}

NOINLINE int tail_callee(int n)
{
	total += n;
	return total;
}

NOINLINE int tail_caller(int n)
{
	total = n;
	return tail_callee(n + 1);
}

NOINLINE void loops(int count)
{
	/* clang-format off */
	for (int i = 0; i < count; i++) total += i; /* one-line loop */
	/* clang-format on */
	for (int i = 0; i < 3; i++)
		total -= i; /* loop body */
	total = 7;          /* after the loops */
}

NOINLINE void choose(int n)
{
	switch (n) {
	case 0:
		total += 11;
		break;
	case 1:
		total *= 13;
		break;
	case 2:
		total -= 17;
		break;
	case 3:
		total ^= 19;
		break;
	case 4:
		total |= 23;
		break;
	}
}

NOINLINE void leap(int depth)
{
	if (depth)
		leap(depth - 1);
	if (!depth)
		longjmp(way_out, 1);
}

NOINLINE void leaping(void)
{
	if (!setjmp(way_out)) { /* lands here */
		leap(2);        /* leaps */
		total = -1;
	}
	total = 2; /* after the leap */
}

NOINLINE void atomics(void)
{
	counter += 2;
	counter += 3;
}

NOINLINE void locals(void)
{
	volatile int local = 1;
	local = 2; /* first change */
	pair.right = local;
	local = 2;
	local = pair.right + 1;
}

static void tick(int number)
{
	ticks += number == SIGALRM ? 1 : 1000;
}

NOINLINE void signalled(void)
{
	signal(SIGUSR1, tick);
	kill(getpid(), SIGUSR1); /* sends */
	total = ticks;           /* after the signal */
}

NOINLINE void timed(long period)
{
	signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, period}, {0, period}}, NULL);
	for (int i = 0; i < 200; i++) {
		total = tail_callee(1); /* under the timer */
		total -= 1;
	}
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
	total = 0; /* after the timer */
}

int main(int argc, char **argv)
{
	if (argc > 2 && strcmp(argv[1], "timed") == 0)
		timed(strtol(argv[2], NULL, 10));
	if (argc > 1 && strcmp(argv[1], "signalled") == 0)
		signalled();
	int result = factorial(4); /* first call */
	result += (int)half(result);
	inlining();
	result += tail_caller(5);
	loops(getenv("LOOPS") ? (int)strtol(getenv("LOOPS"), NULL, 10) : 5);
	for (int i = 0; i < 3; i++)
		choose(i);
	leaping();
	atomics();
	locals();
	return result == 47 && counter == 5 ? 0 : 1; /* last line */
}
