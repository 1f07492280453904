/* Says whether its signals came with their details. It waits for a line of input before it starts.
 */
#define _GNU_SOURCE 1
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	QUEUED = 4,
};

volatile int *page;
static volatile int values[QUEUED], count;

static void on_fault(int number, siginfo_t *info, void *context)
{
	if (number != SIGSEGV || !context || info->si_code != SEGV_ACCERR ||
	    info->si_addr != (void *)page)
		_exit(1);
	mprotect((void *)page, PAGE, PROT_READ | PROT_WRITE);
	values[count++] = 1;
}

static void on_queued(int number, siginfo_t *info, void *context)
{
	if (number == SIGRTMIN && context && count < QUEUED)
		values[count++] = info->si_code == SI_QUEUE ? info->si_value.sival_int : -1;
}

int mask_queued(int how)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	return sigprocmask(how, &set, NULL);
}

static void queue(void)
{
	mask_queued(SIG_BLOCK);
	for (int i = 1; i <= QUEUED; i++)
		sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = i});
	mask_queued(SIG_UNBLOCK); /* all are queued */
}

int main(int argc, char **argv)
{
	sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
		  NULL);
	sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_queued, .sa_flags = SA_SIGINFO},
		  NULL);
	page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	puts("ready");
	fflush(stdout);
	getchar();
	if (argc > 1 && strcmp(argv[1], "queue") == 0)
		queue();
	else
		*page = 1; /* faults */
	for (int i = 0; argc > 2 && count < QUEUED && i < 3000; i++)
		usleep(10000); /* a second argument makes it wait for them */
	for (int i = 0; i < count; i++)
		printf("%d ", values[i]);
	return 0;
}
