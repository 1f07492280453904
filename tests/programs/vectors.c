/* Keeps values in AVX registers, and says whether the extended state has survived a stop. */
#include <immintrin.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline, target("avx")))

volatile __m256d seed = {1, 2, 3, 4}, sink;
double *volatile nowhere;

/* Changes what a program may count on between two of its instructions. */
APART long double spoil(void)
{
	unsigned short rounding_up = 0xb7f;
	__asm__ volatile("vzeroall; fldcw %0" : : "m"(rounding_up));
	_mm_setcsr(0x5f80);
	return 1;
}

APART __m256d doubled(__m256d lanes)
{
	return lanes + lanes;
}

APART void inner(__m256d lanes)
{
	*nowhere = 1;
	sink = lanes;
}

APART void outer(__m256d first)
{
	inner(first * first);
	sink = seed;
}

static void on_fault(int signal)
{
	(void)signal;
	abort();
}

APART void report(const char *summary)
{
	puts(summary);
}

APART void holds(__m256d lanes)
{
	unsigned char state[28];
	char summary[80];
	long double product = 3;
	__asm__ volatile(".globl held; held: nop" : "+x"(lanes), "+t"(product));
	__asm__ volatile("fnstenv %0" : "=m"(state));
	snprintf(summary, sizeof(summary), "%g %g %g %g, %Lg, %x %x", lanes[0], lanes[1], lanes[2],
		 lanes[3], product, state[0] | state[1] << 8, _mm_getcsr());
	report(summary);
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "crash";
	if (*way == 's')
		signal(SIGSEGV, on_fault);
	if (*way == 'h')
		holds(seed);
	else
		outer(doubled(seed));
	return 0;
}
