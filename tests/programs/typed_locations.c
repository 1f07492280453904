/* Variables that GCC describes by typed operations on registers. The first argument picks one. */
#include <string.h>

int *volatile nowhere;
volatile long long seed = -0x500000007;

#define CRASH_HOLDING(...)                            \
	do {                                          \
		__asm__ volatile("" : : __VA_ARGS__); \
		*nowhere = 1;                         \
		__asm__ volatile("" : : __VA_ARGS__); \
	} while (0)

__attribute__((noipa)) void pair(long long n)
{
	long long size = __builtin_llabs(n), next = n + 1;
	CRASH_HOLDING("r"(n));
}

#if defined(__x86_64__) && !defined(__clang__)
__attribute__((noipa)) void decimal(_Decimal64 n, _Decimal64 m)
{
	_Decimal64 sum = n + m, negated = -n;
	CRASH_HOLDING("r"(n), "r"(m));
}

__attribute__((noipa, target("fpmath=387"))) void stacked(double n)
{
	struct {
		double held, constant;
	} both = {n * n, 2};
	double alone = both.held, twice = alone * 2;
	CRASH_HOLDING("t"(alone));
}
#endif

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	if (strcmp(way, "pair") == 0)
		pair(seed);
#if defined(__x86_64__) && !defined(__clang__)
	if (strcmp(way, "decimal") == 0)
		decimal(1.5DD, 2.25DD);
	if (strcmp(way, "stacked") == 0)
		stacked(1.5);
#endif
}
