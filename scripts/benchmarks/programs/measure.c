/*
 * usage: measure REPORT COMMAND... Writes the command's CPU ms, wall ms and peak KB to REPORT.
 * A child inherits its parent's peak memory, so the parent must be smaller than Python is.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static double milliseconds(struct timeval time)
{
	return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

int main(int argc, char **argv)
{
	double start = now();
	pid_t child = argc > 2 ? fork() : -1;
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execvp(argv[2], argv + 2);
		perror(argv[2]);
		_exit(127);
	}
	int status;
	struct rusage usage;
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		return 127;
	double wall = now() - start;
	FILE *report = fopen(argv[1], "w");
	if (!report)
		return 127;
	fprintf(report, "%f %f %ld\n", milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime),
		wall, usage.ru_maxrss);
	fclose(report);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
