/* Doing what the command line asks for. */
#include "cli/startup.h"

#include "cli/commands/apply.h"
#include "cli/commands/files.h"
#include "cli/commands/table.h"
#include "cli/private.h"
#include "cli/session/run.h"
#include "cli/session/snapshot.h"
#include "cli/source.h"

#include <unistd.h>

char *user_file(const char *variable, const char *fallback, const char *name)
{
	const char *base = getenv(variable), *home = getenv("HOME");
	/* A relative path would make it depend on the current directory. */
	if (base && *base == '/')
		return alloc_printf("%s/cairn/%s", base, name);
	return home && *home == '/' ? alloc_printf("%s/%s/cairn/%s", home, fallback, name)
				    : nullptr;
}

static struct error *run_init_file(struct cli *cli)
{
	AUTO_FREE char *path = user_file("XDG_CONFIG_HOME", ".config", "init");
	return path && access(path, F_OK) == 0 ? script_run_file(cli, path) : nullptr;
}

static bool run_commands(struct cli *cli, const startup_commands *commands)
{
	bool ok = true;
	for (size_t i = 0; i < commands->count && !cli->quit;) {
		if (commands->items[i].is_file) {
			ok &= cli_report(cli, script_run_file(cli, commands->items[i++].text));
			continue;
		}
		/* Neighbours make one script, so that a block can span several -ex. */
		AUTO_TEXT struct text lines = {};
		for (; i < commands->count && !commands->items[i].is_file; i++)
			text_printf(&lines, "%s\n", commands->items[i].text);
		struct script script = {.next = lines.data, .keep_going = true};
		ok &= cli_report(cli, script_run(cli, &script)) && !script.failed;
	}
	return ok;
}

static struct error *apply_settings(struct cli *cli, const struct startup *startup)
{
	for (char **word = startup->arguments; word && *word; word++)
		run_add_argument(cli->session, *word);
	if (startup->terminal) {
		free(run_settings(cli->session)->terminal);
		run_settings(cli->session)->terminal = alloc_string(startup->terminal);
	}
	VEC_EACH(directory, &startup->source_directories)
		source_add_directories(cli, *directory);
	if (startup->baud) {
		AUTO_FREE char *line = alloc_printf("set serial baud %s", startup->baud);
		TRY(cli_execute(cli, line));
	}
	return startup->sysroot ? set_sysroot(cli, startup->sysroot) : nullptr;
}

/* Whether a command needs no more of a process than its registers and stacks. */
static bool only_traces(struct cli *cli, const char *line)
{
	struct node *node;
	if (strchr(line, '\n') || !succeeded(table_find(cli, &line, &node)))
		return false;
	const char *name = node->command ? node->command->name : "";
	int64_t count;
	if (strcmp(name, "backtrace") == 0) {
		while (take_integer(&line, &count) || take_keyword(&line, "-unique"))
			continue;
		return !*line;
	}
	if (strcmp(name, "thread apply") == 0)
		return take_abbreviation(&line, "all", 1) &&
		       succeeded(take_apply_options(&line, &(struct apply_options){})) &&
		       only_traces(cli, line);
	return node->setting || strcmp(name, "info threads") == 0 || strcmp(name, "echo") == 0 ||
	       strcmp(name, "quit") == 0;
}

/* A batch of backtraces works on a copy, so that the process stops for milliseconds only. */
static struct error *open_process(struct cli *cli, const struct startup *startup)
{
	bool copy = cli->batch && startup->late.count && !startup->interpreter;
	for (size_t i = 0; copy && i < startup->late.count; i++)
		copy = !startup->late.items[i].is_file &&
		       only_traces(cli, startup->late.items[i].text);
	if (copy) {
		struct error *error =
			session_snapshot(cli->session, strtoll(startup->pid, nullptr, 10));
		if (!error || error->kind != ERROR_UNSUPPORTED)
			return error;
		error_destroy(error);
	}
	AUTO_FREE char *attach = alloc_printf("attach %s", startup->pid);
	return cli_execute(cli, attach);
}

static struct error *load_inputs(struct cli *cli, const struct startup *startup)
{
	if (startup->program)
		TRY(load_program(cli, startup->program));
	if (startup->core)
		return load_core(cli, startup->core);
	return startup->pid ? open_process(cli, startup) : nullptr;
}

bool startup_run(struct cli *cli, const struct startup *startup)
{
	bool ok = startup->no_init_file || cli_report(cli, run_init_file(cli));
	ok &= cli_report(cli, apply_settings(cli, startup));
	ok &= run_commands(cli, &startup->early);
	if (cli->quit)
		return ok;
	/* In a batch, the commands would only bury the one error that matters. */
	if (!cli_report(cli, load_inputs(cli, startup))) {
		if (cli->batch)
			return false;
		ok = false;
	}
	return run_commands(cli, &startup->late) && ok;
}
