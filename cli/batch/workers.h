/* Jobs spread over child processes, so that one that crashes or hangs costs only its own result. */
#pragma once

#include "cli/cli.h"

struct work {
	size_t job_count;
	unsigned worker_count;
	unsigned timeout; /* the seconds that a job may go without progress */
	const char *task; /* for the progress display; or null */
	void *context;
	/* In a worker: appends the job's result, which holds no newline. */
	void (*run)(void *context, size_t job, struct text *result);
	/* Optional: in a worker, after its last job. */
	void (*finish)(void *context);
	/* In place of `run`, when its worker died; `why` is a sentence. */
	void (*fail)(void *context, size_t job, const char *why, struct text *result);
	/* Gets every result, in the order of the jobs. */
	void (*take)(void *context, struct text *result);
};

/* How many processors this process may use. */
unsigned processor_count(void);
[[nodiscard]] struct error *work_run(struct cli *cli, const struct work *work);
/* In a worker: puts off the time-out. */
void work_progressed(const struct work *work);
