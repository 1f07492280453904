/* Forking, loading and the surroundings of a process. The first argument picks a scene. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#if defined(__x86_64__)
#define BREAKPOINT "int3"
#elif defined(__aarch64__)
#define BREAKPOINT "brk #0"
#else
#define BREAKPOINT "bkpt #0"
#endif

volatile int total;
const char *wanted;

int in_both(int n)
{
	return n + 1;
}

static int reap(pid_t child)
{
	int status = 0;
	waitpid(child, &status, 0);
	in_both(10);
	printf("child status %d\n", status);
	return 0;
}

static int load_twice(const char *path)
{
	for (int i = 0; i < 2; i++) {
		void *library = dlopen(path, RTLD_NOW);
		total += ((int (*)(int))dlsym(library, "plugged_in"))(i); /* calls the library */
		dlclose(library);
	}
	return total == 201 ? 0 : 1; /* unloaded */
}

static int describe(int argc, char **argv)
{
	char folder[4096], line[100] = "";
	for (int i = 2; i < argc; i++)
		printf("argument <%s>\n", argv[i]);
	printf("variable <%s>\n", getenv("COLOUR") ? getenv("COLOUR") : "none");
	printf("folder <%s>\n", getcwd(folder, sizeof(folder)));
	printf("input <%s>\n", fgets(line, sizeof(line), stdin) ? strtok(line, "\n") : "");
	printf("stack <%p>\n", (void *)line);
	return 3;
}

/* Turns echo off, and expects to find it so after each line. */
static int converse(void)
{
	struct termios modes;
	char line[100];
	tcgetattr(0, &modes);
	modes.c_lflag &= ~ECHO;
	tcsetattr(0, TCSANOW, &modes);
	for (puts("listening"); fgets(line, sizeof(line), stdin) && *line != 'q';) {
		tcgetattr(0, &modes);
		printf("heard %zu, echo %s\n", strlen(line), modes.c_lflag & ECHO ? "on" : "off");
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "fork") == 0) {
		pid_t child = fork();
		if (!child)
			_exit(in_both(1));
		return reap(child);
	}
	if (strcmp(argv[1], "vfork") == 0) {
		pid_t child = vfork();
		if (!child) {
			in_both(1);
			execl(argv[0], argv[0], "plain", NULL);
			_exit(99);
		}
		return reap(child);
	}
	if (strcmp(argv[1], "nested") == 0) {
		pid_t child = vfork();
		if (!child) {
			if (!vfork())
				execl(argv[0], argv[0], "plain", NULL);
			_exit(in_both(1));
		}
		return reap(child);
	}
	if (strcmp(argv[1], "exec") == 0)
		execl(argv[0], argv[0], "plain", NULL);
	if (strcmp(argv[1], "load") == 0)
		return load_twice(argv[2]);
	if (strcmp(argv[1], "describe") == 0)
		return describe(argc, argv);
	if (strcmp(argv[1], "converse") == 0)
		return converse();
	if (strcmp(argv[1], "trap") == 0)
		__asm__ volatile(BREAKPOINT); /* traps */
	wanted = argv[1];
	total = (int)strlen(wanted);
	return in_both(close(-1) + 2);
}
