/* Crashes under inlined calls, a frame of variable size and a callback from the C library. */
#include <alloca.h>
#include <stdlib.h>

#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline))
#endif

static int *volatile nowhere = (int *)16;

static inline __attribute__((always_inline)) int store(int value)
{
	*nowhere = value;
	return value;
}

OPAQUE static int crash(int value)
{
	return store(value) + 1;
}

static inline __attribute__((always_inline)) int relay(int value)
{
	return crash(value) * 3;
}

OPAQUE static int allocate(int size)
{
	volatile char *block = alloca(size);
	block[0] = 1;
	return relay(block[0]) + size;
}

static int compare(const void *left, const void *right)
{
	return allocate(*(const int *)left + *(const int *)right) - 1;
}

int main(int count, char **arguments __attribute__((unused)))
{
	int numbers[] = {count, 40};
	if (count > 1)
		qsort(numbers, 2, sizeof(*numbers), compare);
	return allocate(numbers[1]) + 1;
}
