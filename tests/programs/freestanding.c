/* A small program that needs no library, and crashes a few calls deep. */
struct pair {
	int first, second;
};

volatile int input = 3;
int *volatile nowhere;

static inline int scaled(struct pair pair)
{
	return pair.first * input + pair.second;
}

__attribute__((noinline)) int store(int value)
{
	*nowhere = scaled((struct pair){value, 1});
	return value;
}

__attribute__((noinline)) int choose(int which)
{
	switch (which) {
	case 0:
		return store(5) + 1;
	case 1:
		return store(input) * 3;
	case 2:
		return input;
	case 3:
		return store(which) - store(2);
	case 4:
		return store(9);
	default:
		return 0;
	}
}

__attribute__((noinline)) int with_array(int size)
{
	volatile int array[size];
	array[0] = size;
	return choose(array[0]) + size;
}

void _start(void)
{
	for (;;)
		input = with_array(input);
}
