/* Errors, warnings and progress on standard error. */
#include "cli/private.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
	PROGRESS_DELAY_MS = 300, /* a task shorter than this shows nothing */
	PROGRESS_INTERVAL_MS = 100,
	BAR_WIDTH = 24,
	TASK_WIDTH = 44,
};

static void erase_progress(struct cli_private *private)
{
	if (private->progress_shown)
		fputs("\r\033[K", stderr);
	private->progress_shown = false;
}

void stderr_line(struct cli *cli, const char *prefix, const char *message)
{
	erase_progress(cli->private);
	if (!cli->out->json)
		out_flush(cli->out);
	AUTO_OUTPUT struct output line = {};
	out_line(&line, "%s%s", prefix, message);
	fputs(line.buffer.data, stderr);
}

void stderr_warn(void *context, const char *message)
{
	stderr_line(context, "warning: ", message);
}

static void draw_progress(const char *task, uint64_t done, uint64_t total)
{
	AUTO_TEXT struct text line = {};
	text_add_char(&line, '\r');
	text_add_escaped(&line, task, strnlen(task, TASK_WIDTH), 0);
	if (total) {
		double part = (double)MIN(done, total) / (double)total;
		text_add(&line, " [");
		for (int i = 0; i < BAR_WIDTH; i++)
			text_add_char(&line, i < part * BAR_WIDTH ? '#' : ' ');
		text_printf(&line, "] %3.0f%%", part * 100);
	} else {
		text_printf(&line, "... %" PRIu64, done);
	}
	fprintf(stderr, "%s\033[K", line.data);
}

void stderr_progress(void *context, const char *task, uint64_t done, uint64_t total)
{
	struct cli_private *private = ((struct cli *)context)->private;
	if (!task) {
		erase_progress(private);
		private->progress_due = 0;
		return;
	}
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	int64_t now = (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
	if (!private->progress_due)
		private->progress_due = now + PROGRESS_DELAY_MS;
	if (now < private->progress_due)
		return;
	private->progress_due = now + PROGRESS_INTERVAL_MS;
	private->progress_shown = isatty(STDERR_FILENO);
	if (private->progress_shown)
		draw_progress(task, done, total);
}
