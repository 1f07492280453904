/* Crashes a few calls above the start of the stack that its argument names. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define OPAQUE __attribute__((noipa))

static int *volatile nowhere;

OPAQUE static int crash(int depth)
{
	volatile int kept = depth;
	return (depth ? crash(depth - 1) : *nowhere) + kept;
}

OPAQUE static void plain(void)
{
	nowhere += crash(2);
}

OPAQUE static void *in_thread(void *unused)
{
	plain();
	return unused;
}

/* The C library passes constructors the arguments of main. */
__attribute__((constructor)) static void early(int count, char **arguments)
{
	if (count > 1 && !strcmp(arguments[1], "constructor"))
		plain();
}

int main(int count, char **arguments)
{
	static char stack[65536];
	static ucontext_t coroutine, own;
	pthread_t thread;
	const char *where = arguments[count - 1];
	if (!strcmp(where, "thread")) {
		pthread_create(&thread, NULL, in_thread, NULL);
		pthread_join(thread, NULL);
	} else if (!strcmp(where, "coroutine")) {
		getcontext(&coroutine);
		coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
		coroutine.uc_link = &own;
		makecontext(&coroutine, plain, 0);
		swapcontext(&own, &coroutine);
	} else if (!strcmp(where, "exit")) {
		atexit(plain);
	} else {
		plain();
	}
	return 0;
}
