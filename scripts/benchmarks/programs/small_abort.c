/* Aborts a few calls deep; given an argument, by another way through libc. */
#include <assert.h>
#include <stdlib.h>

static int compare(const void *left, const void *right)
{
	assert(*(const int *)left == *(const int *)right);
	return 0;
}

__attribute__((noinline)) static int check(int count)
{
	int numbers[] = {2, 1};
	if (count == 1)
		abort();
	qsort(numbers, 2, sizeof(*numbers), compare);
	return numbers[0];
}

int main(int argc, char **argv)
{
	return check(argc) + !argv;
}
