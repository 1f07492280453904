#include "cli/batch/workers.h"

#include "support/file.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	WINDOW = 1024, /* how far the jobs may run ahead of the oldest unfinished one */
	QUEUED = 2,    /* jobs that a worker holds, so that it need not wait between them */
};

struct worker {
	pid_t pid; /* 0 if it is not running */
	int socket;
	size_t jobs[QUEUED], job_count;
	struct text received;
};

struct pool {
	struct cli *cli;
	const struct work *work;
	struct worker *workers;
	size_t given, taken;
	struct text results[WINDOW]; /* by job, modulo WINDOW; empty until it is done */
};

unsigned processor_count(void)
{
	cpu_set_t allowed;
	return sched_getaffinity(0, sizeof(allowed), &allowed) ? 1 : CPU_COUNT(&allowed);
}

void work_progressed(const struct work *work)
{
	alarm(work->timeout);
}

[[noreturn]] static void serve(const struct work *work, int socket)
{
	struct text result = {};
	size_t job;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	signal(SIGALRM, SIG_DFL);
	while (TEMP_FAILURE_RETRY(recv(socket, &job, sizeof(job), MSG_WAITALL)) == sizeof(job)) {
		work_progressed(work);
		text_truncate(&result, 0);
		work->run(work->context, job, &result);
		text_add_char(&result, '\n');
		alarm(0);
		if (!file_write_all(socket, result.data, result.length))
			break;
	}
	work_progressed(work);
	if (work->finish)
		work->finish(work->context);
	_exit(EXIT_SUCCESS);
}

/* A worker that has died shows as the end of its output, so failure needs no notice here. */
static void send_job(const struct worker *worker, size_t job)
{
	(void)TEMP_FAILURE_RETRY(send(worker->socket, &job, sizeof(job), MSG_NOSIGNAL));
}

static struct error *start(struct pool *pool, struct worker *worker)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return error_errno("Cannot start a worker");
	pid_t pid = fork();
	if (!pid) {
		for (unsigned i = 0; i < pool->work->worker_count; i++)
			if (pool->workers[i].pid)
				close(pool->workers[i].socket);
		close(pair[0]);
		serve(pool->work, pair[1]);
	}
	struct error *error = pid < 0 ? error_errno("Cannot start a worker") : nullptr;
	close(pair[1]);
	if (error) {
		close(pair[0]);
		return error;
	}
	worker->pid = pid;
	worker->socket = pair[0];
	for (size_t i = 0; i < worker->job_count; i++)
		send_job(worker, worker->jobs[i]);
	return nullptr;
}

static int reap(struct worker *worker)
{
	int status = 0;
	close(worker->socket);
	(void)TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
	worker->pid = 0;
	text_free(&worker->received);
	return status;
}

static struct error *hand_out(struct pool *pool)
{
	const struct work *work = pool->work;
	size_t limit = MIN(work->job_count, pool->taken + WINDOW);
	for (size_t held = 0; held < QUEUED; held++)
		for (unsigned i = 0; i < work->worker_count; i++) {
			struct worker *worker = &pool->workers[i];
			/* The last jobs go to whoever is free first. */
			bool wants = worker->job_count == held &&
				     pool->given + held * work->worker_count < limit;
			if (!worker->pid && (wants || worker->job_count))
				TRY(start(pool, worker));
			if (wants)
				send_job(worker, worker->jobs[worker->job_count++] = pool->given++);
		}
	return nullptr;
}

/* Ends the worker's oldest job, and gives the place for its result. */
static struct text *complete(struct pool *pool, struct worker *worker)
{
	size_t job = worker->jobs[0];
	memmove(worker->jobs, worker->jobs + 1, --worker->job_count * sizeof(job));
	return &pool->results[job % WINDOW];
}

static void bury(struct pool *pool, struct worker *worker)
{
	const struct work *work = pool->work;
	int status = reap(worker);
	if (!worker->job_count)
		return;
	AUTO_FREE char *why =
		WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM
			? alloc_printf("Gave up after %u seconds without progress.", work->timeout)
			: alloc_printf("The process that was reading it died (%s).",
				       WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
							   : "exited");
	size_t job = worker->jobs[0];
	work->fail(work->context, job, why, complete(pool, worker));
}

static void receive(struct pool *pool, struct worker *worker)
{
	char block[65536];
	ssize_t size = TEMP_FAILURE_RETRY(read(worker->socket, block, sizeof(block)));
	if (size <= 0) {
		bury(pool, worker);
		return;
	}
	const char *rest = block, *end = block + size;
	for (const char *newline; worker->job_count && (newline = memchr(rest, '\n', end - rest));
	     rest = newline + 1) {
		text_append(&worker->received, rest, newline - rest);
		*complete(pool, worker) = worker->received;
		worker->received = (struct text){};
	}
	text_append(&worker->received, rest, end - rest);
}

static struct error *step(struct pool *pool, struct pollfd *waits)
{
	const struct work *work = pool->work;
	TRY(hand_out(pool));
	for (unsigned i = 0; i < work->worker_count; i++)
		waits[i] = (struct pollfd){pool->workers[i].pid ? pool->workers[i].socket : -1,
					   POLLIN, 0};
	if (poll(waits, work->worker_count, 200) < 0 && errno != EINTR)
		return error_errno("Cannot wait for the workers");
	TRY(cli_check_interrupt(pool->cli));
	for (unsigned i = 0; i < work->worker_count; i++)
		if (waits[i].revents)
			receive(pool, &pool->workers[i]);
	for (struct text *next; (next = &pool->results[pool->taken % WINDOW])->length;
	     pool->taken++) {
		work->take(work->context, next);
		text_free(next);
	}
	if (work->task)
		report_progress(&pool->cli->reporter, work->task, pool->taken, work->job_count);
	return nullptr;
}

struct error *work_run(struct cli *cli, const struct work *work)
{
	AUTO_FREE struct pool *pool = NEW(struct pool);
	AUTO_FREE struct worker *workers = alloc_zeroed(work->worker_count, sizeof(*workers));
	AUTO_FREE struct pollfd *waits = alloc_zeroed(work->worker_count, sizeof(*waits));
	struct error *error = nullptr;
	*pool = (struct pool){.cli = cli, .work = work, .workers = workers};
	while (!error && pool->taken < work->job_count)
		error = step(pool, waits);
	report_progress(&cli->reporter, nullptr, 0, 0);
	for (unsigned i = 0; i < work->worker_count; i++)
		if (workers[i].pid && error)
			kill(workers[i].pid, SIGKILL);
		else if (workers[i].pid)
			shutdown(workers[i].socket, SHUT_WR);
	for (unsigned i = 0; i < work->worker_count; i++)
		if (workers[i].pid)
			reap(&workers[i]);
	for (size_t i = 0; i < WINDOW; i++)
		text_free(&pool->results[i]);
	return error;
}
