/* Cases in which a careless debugger shows, or leaves behind, a wrong value. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#ifdef VALUE
__thread int local = VALUE;
struct opaque {
	int inside;
} defined = {VALUE};

int touch(void)
{
	return local;
}
#else
struct opaque *handle;
struct padded {
	char c;
	double d;
} one, other;
char magic[] = "..\177ELF\r\n";
short volatile seed = 5;

__attribute__((noipa)) void stop(void)
{
	__asm__ volatile("" : : : "memory");
}

__attribute__((noipa)) int widened(short narrow)
{
	__asm__ volatile(".globl held; held: nop" : : : "memory");
	return narrow;
}

int main(int argc, char **argv)
{
	memset(&one, 0xff, sizeof(one));
	one.c = 0;
	one.d = -0.0;
	printf("widened to %d\n", widened(seed));
	fflush(stdout);
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		handle = dlsym(library, "defined");
		stop();
		((int (*)(void))dlsym(library, "touch"))();
		stop();
		dlclose(library);
	}
	return 0;
}
#endif
