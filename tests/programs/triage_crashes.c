/* Crashes in the way that its first argument names; the second varies how deep it goes first. */
#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))
#ifndef BUILD_NUMBER
#define BUILD_NUMBER 0
#endif

static int *volatile nowhere;
static void (*volatile wild)(void);
static volatile int zero, calls;
static const char constant[] = "constant";

static inline __attribute__((always_inline)) void store(int *place)
{
	*place = 1; /* the null store */
}

KEPT void write_null(int depth)
{
	if (depth)
		write_null(depth - 1);
	else
		store(nowhere);
	calls++;
}

KEPT void check_balance(int balance)
{
	assert(balance > 100);
	calls++;
}

KEPT int pong(int depth);

KEPT int ping(int depth)
{
	volatile char room[200];
	room[0] = (char)depth;
	return (calls ? 0 : pong(depth + 1)) + room[0];
}

KEPT int pong(int depth)
{
	volatile char room[72];
	room[0] = (char)depth;
	return ping(depth + 1) + room[0];
}

KEPT void overflow(int padding)
{
	volatile char *room = __builtin_alloca(padding + 1);
	room[0] = (char)ping(0);
}

KEPT void jump(void *address)
{
	wild = (void (*)(void))address;
	wild();
	calls++;
}

static void report_crash(int number)
{
	(void)number;
	abort();
}

int main(int argc, char **argv)
{
	const char *how = argv[1];
	int depth = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
	if (!strcmp(how, "handled"))
		signal(SIGSEGV, report_crash);
	if (!strcmp(how, "null") || !strcmp(how, "handled"))
		write_null(depth);
	if (!strcmp(how, "assert"))
		check_balance(depth);
	if (!strcmp(how, "overflow"))
		overflow(depth);
	if (!strcmp(how, "jump"))
		jump((void *)0x12340000);
	if (!strcmp(how, "garbage"))
		jump((void *)(size_t)0xdeadbeefdeadbeef);
	if (!strcmp(how, "divide"))
		calls = argc / zero;
	if (!strcmp(how, "constant"))
		*(volatile char *)constant = 0;
	if (!strcmp(how, "raise"))
		raise(SIGSEGV);
	return BUILD_NUMBER;
}
