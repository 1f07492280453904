/* Five ways to crash, chosen by the argument. No call is in tail position. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATE __attribute__((noinline))

static int *volatile null_data;
static const char *volatile null_string;
static void (*volatile null_function)(void);
static volatile size_t sink;

static SEPARATE void handler(int number)
{
	*null_data = number; /* in handler */
}

static SEPARATE void crash(const char *how)
{
	if (strcmp(how, "segfault") == 0)
		*null_data = 1; /* at segfault */
	else if (strcmp(how, "abort") == 0)
		abort(); /* at abort */
	else if (strcmp(how, "strlen") == 0)
		sink = strlen(null_string); /* at strlen */
	else if (strcmp(how, "null-call") == 0)
		null_function(); /* at null-call */
	else
		raise(SIGALRM); /* at handler */
	sink++;
}

static inline __attribute__((always_inline)) void inlined(const char *how)
{
	crash(how); /* calls crash */
	sink++;
}

static SEPARATE void outer(const char *how)
{
	inlined(how); /* calls inlined */
	sink++;
}

int main(int argc, char **argv)
{
	signal(SIGALRM, handler);
	outer(argc > 1 ? argv[1] : "segfault"); /* calls outer */
	return 0;
}
