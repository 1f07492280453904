/* A library for module_host.c. A rebuild with another NAME keeps every address. */
#ifndef NAME
#define NAME first_build
#define VALUE 1
#endif

int NAME(void (*callback)(void));
const int value = VALUE;

static __attribute__((noinline)) int hidden_helper(void (*callback)(void))
{
	callback(); /* calls back */
	return *(const volatile int *)&value;
}

int NAME(void (*callback)(void))
{
	return hidden_helper(callback) + VALUE;
}
