/* Something for each console command to look at: data, deep recursion and resting threads. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

const char greeting[] = "hello\0\033[31mworld\n";
uint32_t words[6] = {1, 2, 0xfffffffd, 0x41424344, 5, 6};
double reals[2] = {1.5, -0.25};
static volatile int resting;

/* Once it has counted itself, a thread is at the one instruction that follows. */
static void *rest(void *unused)
{
	__atomic_add_fetch(&resting, 1, __ATOMIC_SEQ_CST);
#ifdef __x86_64__
	__asm__("jmp .");
#else
	__asm__("b .");
#endif
	return unused;
}

static int odd(int depth);

static int even(int depth)
{
	if (!depth)
		__builtin_trap(); /* the bottom */
	return odd(depth - 1) + 1;
}

static int odd(int depth)
{
	return even(depth - 1) + 1; /* odd recurses */
}

int main(int argc, char **argv)
{
	for (int i = 0; argc > 2 && i < 3; i++)
		pthread_create(&(pthread_t){0}, NULL, rest, NULL);
	while (argc > 2 && resting < 3)
		usleep(1000);
	return even(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 2); /* main starts */
}
