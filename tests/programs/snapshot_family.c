/* Once a line of input comes, it waits for two children, and then becomes the program named. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char line;
	puts("ready");
	fflush(stdout);
	if (argc < 2 || read(STDIN_FILENO, &line, 1) != 1)
		return 1;
	for (int i = 0; i < 2; i++) {
		int status = 1;
		pid_t child = i ? vfork() : fork();
		if (!child)
			_exit(0);
		if (waitpid(child, &status, 0) != child || status)
			return 1;
	}
	return execv(argv[1], argv + 1);
}
