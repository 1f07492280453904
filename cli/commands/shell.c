/* The shell and the working directory. */
#include "cli/commands/command.h"
#include "cli/commands/files.h"
#include "cli/private.h"
#include "cli/session/values.h"
#include "support/file.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* `input` and `output` become its standard streams, unless negative. */
static struct error *run_shell(const char *command, int input, int output, int *status)
{
	const char *shell = getenv("SHELL");
	const char *argv[] = {shell && *shell ? shell : "/bin/sh", *command ? "-c" : nullptr,
			      command, nullptr};
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	if (input >= 0)
		posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	if (output >= 0)
		posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	sigset_t none;
	sigemptyset(&none);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

	pid_t child;
	errno = posix_spawnp(&child, argv[0], &actions, &attributes, (char *const *)argv, environ);
	struct error *error = errno || waitpid(child, status, 0) < 0
				      ? error_errno("Cannot run %s", argv[0])
				      : nullptr;
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static struct error *scratch_file(const struct text *contents, int *fd)
{
	*fd = memfd_create("cairn", MFD_CLOEXEC);
	if (*fd < 0 || !file_write_all(*fd, contents->data, contents->length) ||
	    lseek(*fd, 0, SEEK_SET) < 0)
		return error_errno("Cannot make a temporary file");
	return nullptr;
}

/* With a null `input`, the command shares ours. */
static struct error *shell_with_input(struct cli *cli, const char *command,
				      const struct text *input)
{
	/* Where our streams carry JSON or a protocol, the shell must not touch them. */
	bool direct = cli->out == &cli->private->standard_output && !cli->out->json &&
		      !cli->private->interpreted;
	AUTO_TEXT struct text results = {};
	AUTO_CLOSE int input_fd = -1;
	AUTO_CLOSE int output_fd = -1;
	if (input || !direct)
		TRY(scratch_file(input ? input : &results, &input_fd));
	if (!direct)
		TRY(scratch_file(&results, &output_fd));
	out_flush(cli->out);
	int status = 0;
	TRY(run_shell(command, input_fd, output_fd, &status));
	signals_take(cli);
	convenience_set_integer(session_evaluator(cli->session), "_shell_exitcode",
				WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	if (direct)
		return nullptr;
	AUTO_FREE char *path = alloc_printf("/proc/self/fd/%d", output_fd);
	TRY(file_read(path, &results));
	out_text(cli->out, text_string(&results));
	return nullptr;
}

static struct error *shell(struct cli *cli, const char *arguments)
{
	return shell_with_input(cli, arguments, nullptr);
}

static struct error *pipe_command(struct cli *cli, const char *arguments)
{
	AUTO_FREE char *delimiter =
		take_keyword(&arguments, "-d") ? take_word(&arguments) : alloc_string("|");
	const char *bar = delimiter ? strstr(arguments, delimiter) : nullptr;
	const char *filter = bar ? skip_spaces(bar + strlen(delimiter)) : "";
	if (!*filter)
		return error_create(ERROR_USAGE, "Usage: pipe COMMAND | SHELL-COMMAND");
	AUTO_FREE char *command = alloc_substring(arguments, bar - arguments);
	AUTO_TEXT struct text results = {};
	TRY(cli_capture(cli, command, &results));
	return shell_with_input(cli, filter, &results);
}

static struct error *make(struct cli *cli, const char *arguments)
{
	AUTO_FREE char *command = alloc_printf("make %s", arguments);
	return shell(cli, command);
}

static struct error *pwd(struct cli *cli, const char *arguments [[maybe_unused]])
{
	AUTO_FREE char *directory = getcwd(nullptr, 0);
	if (!directory)
		return error_errno("Cannot find the working directory");
	out_printf(cli->out, "Working directory %s.\n", directory);
	return nullptr;
}

static struct error *cd(struct cli *cli, const char *arguments)
{
	AUTO_FREE char *directory = parse_path(*arguments ? arguments : "~");
	TRY(change_directory(cli, directory));
	return cli->batch ? nullptr : pwd(cli, "");
}

static const struct command commands[] = {
	{.name = "shell",
	 .aliases = "!",
	 .run = shell,
	 .usage = "[COMMAND]",
	 .help = "Run a shell command, or a shell.",
	 .complete = complete_files},
	{.name = "pipe",
	 .aliases = "|",
	 .run = pipe_command,
	 .usage = "COMMAND | SHELL-COMMAND",
	 .help = "Send a command's output to a shell command.\n"
		 "With \"-d WORD\" first, that word stands between the two in place of |."},
	{.name = "make", .run = make, .usage = "[ARGUMENT...]", .help = "Run make."},
	{.name = "pwd",
	 .run = pwd,
	 .help = "Print the working directory.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "cd",
	 .run = cd,
	 .usage = "[DIRECTORY]",
	 .help = "Change the working directory.",
	 .complete = complete_files},
	{0},
};
static const struct topic shell_topic = {"support", "Support facilities", commands, nullptr};
REGISTER(topic, shell_topic);
