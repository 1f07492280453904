/* What optimisation does to variables. The first argument picks a way to crash. */
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define APART __attribute__((noinline, used))
#else
#define APART __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline))

struct pair {
	long first, second;
};

int *volatile nowhere;
volatile int sink, seed = 7;

/* It overwrites every register that a callee may. */
APART void crash(void)
{
	sink = (int)random();
	*nowhere = 1;
}

APART int forgets(int lost, int kept, double ratio)
{
	const int constant = -12;
	int derived = kept * 3 + 1;
	sink = lost;
	crash();
	return kept + (int)ratio;
}

APART int changes(int counter)
{
	counter += seed;
	crash();
	return counter;
}

INLINE int through(const int *pointer, const struct pair *both, const char *text)
{
	static volatile int visits = 3;
	crash();
	return *pointer + both->first + *text + visits;
}

APART int scattered(int n)
{
	struct pair halves = {n + seed, 5};
	struct pair partial = {(int)random(), n};
	int target = n + 1;
	sink = partial.first;
	return through(&target, &halves, "text") + n;
}

APART int last(int n)
{
	crash();
	return n + 1;
}

APART int middle(int n)
{
	sink = n;
	return last(n + 10);
}

static inline __attribute__((always_inline)) int relay(int passed)
{
	return last(passed + 1); /* the inlined jump */
}

APART int relays(int n)
{
	sink = n;
	return relay(n * 3);
}

APART int first(int n)
{
	sink = n;
	return middle(n * 2);
}

APART int left(int n)
{
	sink = 1;
	return middle(n);
}

APART int right(int n)
{
	sink = 2;
	return middle(n + 1);
}

APART int either(int n)
{
	if (seed > 5)
		return left(n);
	return right(n);
}

/* Its entry value belongs to the first round, which the last must not show as its own. */
APART int bounce(int n);

APART int again(int n)
{
	sink = n;
	if (n > 0)
		return bounce(n - 1);
	crash();
	return sink;
}

APART int bounce(int n)
{
	return again(n);
}

/* Each call knows its argument only as one more than its caller's. */
APART int descend(int depth)
{
	if (sink++ < 500)
		descend(depth + 1);
	crash();
	return sink;
}

/* GCC sees that it touches few registers, and lets its caller keep values in the others. */
__attribute__((noinline)) static void spare(void)
{
	*nowhere = 1;
}

APART int spared(int kept)
{
	spare();
	return kept + 1;
}

APART int aborts(int before, int after)
{
	sink = (int)random();
	if (before == 1234)
		abort();
	return before + after;
}

/* Since it never returns, it may take its caller's registers without saving them. */
APART __attribute__((noreturn)) void squander(void)
{
	int a = (int)random(), b = (int)random(), c = (int)random(), d = (int)random();
	sink = (int)random();
	sink = a + b + c + d;
	abort();
}

APART int abandons(int before, int after)
{
	sink = (int)random();
	if (before == 1234)
		squander();
	return before + after;
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	int result = 0;
	if (strcmp(way, "forgets") == 0)
		result = forgets(11, seed, 2.5);
	else if (strcmp(way, "unknown") == 0)
		result = forgets(seed, 22, 2.5);
	else if (strcmp(way, "changes") == 0)
		result = changes(30);
	else if (strcmp(way, "scattered") == 0)
		result = scattered(seed);
	else if (strcmp(way, "tail") == 0)
		result = first(4);
	else if (strcmp(way, "relays") == 0)
		result = relays(4);
	else if (strcmp(way, "either") == 0)
		result = either(4);
	else if (strcmp(way, "again") == 0)
		result = again(3);
	else if (strcmp(way, "spared") == 0)
		result = spared(seed);
	else if (strcmp(way, "descend") == 0)
		result = descend(1000);
	else if (strcmp(way, "abandons") == 0)
		result = abandons(seed + 1227, seed + 5671);
	else
		result = aborts(seed + 1227, seed + 5671);
	sink = result;
	return 0;
}
