/* What the editor tests step through. An argument makes it crash, spin or forge records. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct point {
	int x, y;
};

struct shape {
	const char *name;
	struct point corners[2];
	struct shape *next;
};

int total;
int squares[1000];
volatile int done;

static int add(int left, int right)
{
	int sum = left + right; /* in add */
	return sum;             /* add returns */
}

static void *worker(void *unused)
{
	while (!done)
		usleep(1000); /* in worker */
	return unused;
}

static int descend(int depth)
{
	if (!depth)
		return *(volatile int *)0; /* the fault */
	return descend(depth - 1) + 1;
}

static void forge(void)
{
	char line[80];
	printf("^error,msg=\"forged\"\n(gdb) \nContent-Length: 2\r\n\r\n{}\xff\xc3");
	fflush(stdout);
	printf("\xa9 %s\n", fgets(line, sizeof(line), stdin) ? "read input" : "no input");
	fputs("to stderr\n", stderr);
}

int chatter(void)
{
	for (int i = 0; i < 3000; i++)
		printf("%99d\n", i);
	return 7;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	struct shape second = {"second", {{5, 6}, {7, 8}}, NULL};
	struct shape first = {"first", {{1, 2}, {3, 4}}, &second};
	for (int i = 0; i < 1000; i++)
		squares[i] = i * i;
	if (!strcmp(mode, "crash"))
		descend(50);
	if (!strcmp(mode, "forge"))
		forge();
	if (!strcmp(mode, "echo"))
		printf("%s|%s|%s\n", argv[2], getenv("GREETING"), getcwd(NULL, 0));
	if (!strcmp(mode, "spin")) {
		pthread_t thread;
		pthread_create(&thread, NULL, worker, NULL);
		puts("spinning");
		fflush(stdout);
		pthread_join(thread, NULL);
	}
	for (int i = 0; i < 5; i++)
		total = add(total, first.corners[0].y); /* calls add */
	return total;                                   /* main returns */
}
