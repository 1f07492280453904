/* set logging: a copy of the results in a file. */
#include "cli/commands/command.h"
#include "cli/private.h"
#include "support/file.h"

#include <fcntl.h>
#include <unistd.h>

struct logging {
	char *path;
	bool enabled, overwrite, redirect;
	int fd;
	/* What the output had before; `sink` is null while no file is open. */
	void (*sink)(struct output *out, const char *data, size_t length);
	bool colour;
};

static void release_logging(void *state)
{
	struct logging *log = state;
	if (log->sink)
		close(log->fd);
	free(log->path);
}

static struct logging *logging_of(struct cli *cli)
{
	struct logging *log = cli_state(cli, sizeof(*log), release_logging);
	if (!log->path)
		log->path = alloc_string("cairn.txt");
	return log;
}

static void write_logged(struct output *out, const char *data, size_t length)
{
	struct cli *cli = out->context;
	struct logging *log = logging_of(cli);
	if (!file_write_all(log->fd, data, length) && !cli->private->write_failed) {
		cli->private->write_failed = true;
		perror("Cannot write to the log");
	}
	if (!log->redirect)
		log->sink(out, data, length);
}

static struct error *enabled_changed(struct cli *cli)
{
	struct logging *log = logging_of(cli);
	struct output *out = &cli->private->standard_output;
	if (cli->private->interpreted) {
		log->enabled = false;
		return error_failed("Logging works only in the console and in batch mode.");
	}
	out_flush(out);
	if (log->sink) {
		close(log->fd);
		out->sink = log->sink;
		out->colour = log->colour;
		log->sink = nullptr;
	}
	if (!log->enabled)
		return nullptr;
	log->fd =
		open(log->path,
		     O_WRONLY | O_CREAT | O_CLOEXEC | (log->overwrite ? O_TRUNC : O_APPEND), 0600);
	log->enabled = log->fd >= 0;
	if (!log->enabled)
		return error_errno("%s", log->path);
	log->sink = out->sink;
	log->colour = out->colour;
	out->sink = write_logged;
	out->colour = false;
	return nullptr;
}

static struct error *logging_on(struct cli *cli, const char *arguments [[maybe_unused]])
{
	logging_of(cli)->enabled = true;
	return enabled_changed(cli);
}

static struct error *logging_off(struct cli *cli, const char *arguments [[maybe_unused]])
{
	logging_of(cli)->enabled = false;
	return enabled_changed(cli);
}

static void *enabled(struct cli *cli)
{
	return &logging_of(cli)->enabled;
}

static void *file(struct cli *cli)
{
	return &logging_of(cli)->path;
}

static void *overwrite(struct cli *cli)
{
	return &logging_of(cli)->overwrite;
}

static void *redirect(struct cli *cli)
{
	return &logging_of(cli)->redirect;
}

static const struct command commands[] = {
	{.name = "set logging on",
	 .run = logging_on,
	 .help = "Start logging.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "set logging off",
	 .run = logging_off,
	 .help = "Stop logging.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{0},
};

static const struct setting settings[] = {
	{.name = "logging enabled",
	 .type = SETTING_BOOL,
	 .variable = enabled,
	 .changed = enabled_changed,
	 .help = "Whether results are copied to the log file."},
	{.name = "logging file", .type = SETTING_PATH, .variable = file, .help = "The log file."},
	{.name = "logging overwrite",
	 .type = SETTING_BOOL,
	 .variable = overwrite,
	 .help = "Whether logging replaces the file rather than appending to it."},
	{.name = "logging redirect",
	 .type = SETTING_BOOL,
	 .variable = redirect,
	 .help = "Whether results go to the log file alone."},
	{0},
};

static const struct topic logging = {"support", "Support facilities", commands, settings};
REGISTER(topic, logging);
