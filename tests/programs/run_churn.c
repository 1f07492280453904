/* Makes threads, children and signals until SIGTERM, then says whether any went wrong. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

atomic_long calls, failures, unanswered;
volatile sig_atomic_t done;

void hit(void)
{
	calls++;
}

static void note(int number)
{
	if (number == SIGTERM)
		done = 1;
	else
		unanswered--;
	hit();
}

static void *visit(void *unused)
{
	hit();
	return unused;
}

static void *make_threads(void *unused)
{
	for (pthread_t thread; !done; usleep(500))
		failures +=
			pthread_create(&thread, NULL, visit, NULL) || pthread_join(thread, NULL);
	return unused;
}

static void *make_children(void *sharing)
{
	for (int status = 0; !done; usleep(2000)) {
		pid_t child = sharing ? vfork() : fork();
		hit();
		if (!child)
			_exit(5);
		failures += waitpid(child, &status, 0) != child || status != 5 << 8;
	}
	return NULL;
}

static void *make_signals(void *unused)
{
	for (; !done; usleep(3000))
		unanswered += sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0;
	return unused;
}

int main(void)
{
	void *(*const jobs[])(void *) = {make_threads, make_children, make_children, make_signals};
	pthread_t threads[4];
	signal(SIGTERM, note);
	signal(SIGRTMIN, note);
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, jobs[i], i == 2 ? threads : NULL);
	puts("ready");
	fflush(stdout);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	printf("%ld failures, %ld signals lost\n", (long)failures, (long)unanswered);
	return 0;
}
