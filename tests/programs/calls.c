/* Functions for a debugger to call, and variables for it to change. */
#include <complex.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

struct small {
	short a, b;
};
struct mixed {
	int n;
	double d;
};
struct floats {
	float x, y, z;
};
struct large {
	long items[5];
};
struct bits {
	unsigned low : 3;
	int middle : 6;
	unsigned high : 7;
};

int counter;
char name[8] = "none";
const char *text;
double ratio;
int numbers[3];
struct small small = {1, 2};
struct mixed mixed = {3, 4.5};
struct floats floats = {1, 2, 3};
struct large large = {{1, 2, 3, 4, 5}};
struct bits bits = {1, 2, 3};
int (*hook)(int, int);

int add(int a, int b)
{
	return a + b;
}
void touch(void)
{
	counter++;
}
signed char negate(signed char c)
{
	return -c;
}
long long widen(int a, long long b)
{
	return a * b;
}
float halve(float f)
{
	return f / 2;
}
double blend(float a, double b, float c, int d)
{
	return a + 10 * b + 100 * c + 1000 * d;
}
long double longest(int a, long double b)
{
	return a + b;
}
double complex turn(double complex z)
{
	return __builtin_complex(-cimag(z), creal(z));
}
const char *tail(const char *s)
{
	return s + 1;
}
int apply(int (*f)(int, int), int n)
{
	return f(n, n);
}
struct small swap(struct small s)
{
	return (struct small){s.b, s.a};
}
struct mixed grow(struct mixed m)
{
	return (struct mixed){m.n + 1, m.d * 2};
}
struct floats rotate(struct floats f)
{
	return (struct floats){f.y, f.z, f.x};
}
struct large shift(int by, struct large l)
{
	l.items[4] += by;
	return l;
}
int fault(void)
{
	return *(volatile int *)text;
}

long many(int a, char b, long c, short d, int e, int f, int g, int h, int i, long long j, char k)
{
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k;
}

double many_reals(double a, double b, double c, double d, double e, double f, double g, double h,
		  float i, double j)
{
	return a + b + c + d + e + f + g + h + 100 * i + 1000 * j;
}

double sum(int count, ...)
{
	va_list list;
	double total = 0;
	va_start(list, count);
	while (count--)
		total += va_arg(list, int) * 100, total += va_arg(list, double);
	va_end(list);
	return total;
}

APART void stop(void)
{
	__asm__ volatile("" : : : "memory");
}

APART int holds(int kept)
{
	stop();
	return kept * 2;
}

int main(int argc, char **argv)
{
	free(strdup(argv[0]));
	errno = ERANGE;
	int result = holds(argc + 20);
	printf("%d %d %s %s %g %d %u %d %u %d\n", result, counter, name, text ? text : "-", ratio,
	       numbers[1], bits.low, bits.middle, bits.high, hook ? hook(2, 3) : 0);
	return 0;
}
