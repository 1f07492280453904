/* Callers that keep values in saved registers, while `return` cuts their callees short. */
#include <stdio.h>

volatile int seed = 3;
volatile double fraction = 0.25;

__attribute__((noinline)) int inner(int value)
{
	return value * seed;
}

static inline int folded(int value)
{
	return inner(value) + seed;
}

__attribute__((noinline)) double middle(int value)
{
	int a = seed * 5, b = seed * 7;
	double c = fraction * 9;
	return folded(value) * c + a * b;
}

int main(void)
{
	int a = seed * 11, b = seed * 13;
	double c = fraction * 3;
	double first = middle(1);
	double second = middle(2);
	printf("%g %g %d %d %g\n", first, second, a, b, c);
	return 0;
}
