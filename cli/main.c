#include "cli/console/console.h"
#include "cli/private.h"
#include "cli/session/run.h"
#include "cli/session/values.h"
#include "cli/startup.h"

#include <fcntl.h>
#include <unistd.h>

static int usage_error(struct cli *cli, struct error *error)
{
	stderr_line(cli, "cairn: ", error->message);
	stderr_line(cli, "", "Try \"cairn --help\".");
	error_destroy(error);
	return EXIT_USAGE;
}

static int run_interpreter(struct cli *cli, const struct startup *startup)
{
	cli->private->interpreted = true;
	REGISTERED_EACH(it, interpreter)
		if (strcmp((*it)->name, startup->interpreter) == 0)
			return (*it)->run(cli, startup);
	return usage_error(cli, error_failed("unknown interpreter \"%s\"", startup->interpreter));
}

/* As a shell would give it; 255 if the program has not ended. */
static int child_result(struct session *session)
{
	int64_t number;
	if (run_has_process(session))
		return 255;
	if (succeeded(session_evaluate_integer(session, "$_exitcode", &number)))
		return (int)number;
	if (succeeded(session_evaluate_integer(session, "$_exitsignal", &number)))
		return 128 + (int)number;
	return 255;
}

/* A program that we start then writes to standard error, and cannot forge an object. */
static void reserve_standard_output(struct cli *cli)
{
	cli->private->output_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	dup2(STDERR_FILENO, STDOUT_FILENO);
}

static int run_debugger(struct cli *cli, int argc, char **argv)
{
	signals_survive_cut_files();
	CLEANUP(startup_free) struct startup startup = {};
	struct error *error = startup_parse(&startup, argc, argv);
	if (error)
		return usage_error(cli, error);
	if (startup.help || startup.version) {
		(startup.help ? print_usage : print_version)(cli->out);
		return EXIT_SUCCESS;
	}
	cli->batch = startup.batch;
	cli->out->json = startup.json;
	if (startup.json)
		reserve_standard_output(cli);
	if (startup.interpreter)
		return run_interpreter(cli, &startup);
	bool ok = startup.batch ? startup_run(cli, &startup) : console_run(cli, &startup);
	if (cli->exit_status >= 0)
		return cli->exit_status;
	return startup.child_result ? child_result(cli->session) : !ok;
}

static int run(struct cli *cli, int argc, char **argv)
{
	REGISTERED_EACH(it, subcommand)
		if (argc > 1 && strcmp((*it)->name, argv[1]) == 0)
			return (*it)->run(cli, argc - 1, argv + 1);
	return run_debugger(cli, argc, argv);
}

int main(int argc, char **argv)
{
	signals_install();
	struct cli *cli = cli_create();
	int status = run(cli, argc, argv);
	out_flush(&cli->private->standard_output);
	if (cli->private->write_failed && status == EXIT_SUCCESS)
		status = EXIT_FAILURE;
	cli_destroy(cli);
	return status;
}
