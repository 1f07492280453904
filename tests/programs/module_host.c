/* Loads the library in argv[1], calls its first_build, and crashes or waits in the callback. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static const char *how;
static int *volatile nowhere;

static void callback(void)
{
	char byte;
	if (!strcmp(how, "wait")) {
		puts("ready");
		fflush(stdout);
		*(volatile ssize_t *)&nowhere = read(0, &byte, 1);
		return;
	}
	if (!strcmp(how, "vdso"))
		clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)8);
	*nowhere = 1;
}

int main(int argc, char **argv)
{
	how = argc > 2 ? argv[2] : "";
	void *library = dlopen(argv[1], RTLD_NOW);
	/* As data, the same file is no module. */
	int file = open(argv[1], O_RDONLY);
	if (!library ||
	    mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0) == MAP_FAILED)
		return 1;
	if (!strcmp(how, "delete") && (unlink(argv[0]) || unlink(argv[1])))
		return 1;
	int (*entry)(void (*)(void)) = (int (*)(void (*)(void)))dlsym(library, "first_build");
	return entry(callback) != 2;
}
