#include "cli/console/console.h"

#include "cli/commands/command.h"
#include "cli/console/editor.h"
#include "cli/console/pager.h"
#include "cli/private.h"
#include "cli/startup.h"
#include "config.h"

#include <errno.h>
#include <unistd.h>

/* A byte at a time, since what follows the line may be meant for the program. */
static char *read_piped_line(struct cli *cli, const char *prompt [[maybe_unused]])
{
	AUTO_TEXT struct text line = {};
	for (;;) {
		enum wake wake = cli_wait(cli, STDIN_FILENO, -1);
		if (wake == WAKE_INTERRUPT) {
			cli_interrupt();
			return nullptr;
		}
		char byte;
		ssize_t count = wake == WAKE_READY ? read(STDIN_FILENO, &byte, 1) : -1;
		if (count < 0 && (wake != WAKE_READY || errno == EAGAIN))
			continue;
		if (count <= 0)
			return line.length ? text_take(&line) : nullptr;
		if (byte == '\n')
			return text_take(&line);
		text_add_char(&line, byte);
	}
}

/* Pasted text arrives from the editor in one piece. */
struct pasted {
	char *text;
	const char *next; /* its first line that has not been read; or null */
};

static void release_pasted(void *state)
{
	free(((struct pasted *)state)->text);
}

static struct pasted *pasted_of(struct cli *cli)
{
	return cli_state(cli, sizeof(struct pasted), release_pasted);
}

/* Answers to questions and the lines of a block start a new page too. */
static char *read_typed_line(struct cli *cli, const char *prompt)
{
	struct pasted *pasted = pasted_of(cli);
	if (!pasted->next) {
		free(pasted->text);
		pasted->next = pasted->text = editor_read(cli, prompt);
	}
	pager_restart(cli);
	const char *line = pasted->next;
	if (!line)
		return nullptr;
	/* Blank lines within it are dropped, since each would repeat a command. */
	size_t length = strcspn(line, "\r\n");
	const char *rest = skip_spaces(line + length);
	pasted->next = *rest ? rest : nullptr;
	return alloc_substring(line, length);
}

static void run_line(struct cli *cli, const char *line, bool typed)
{
	line = skip_byte_order_mark(line);
	bool blank = !*skip_spaces(line);
	if (typed && !blank)
		editor_remember(line);
	AUTO_FREE char *command =
		alloc_string(typed && blank ? text_string(&cli->private->repeat) : line);
	const struct session *session = cli->session, before = *session;
	struct error *error = cli_execute(cli, command);
	/* A stop is announced as such. */
	if (cli->selection_changed && session->thread && session->generation == before.generation &&
	    (session->thread != before.thread || session->level != before.level))
		cli->selection_changed(cli);
	if (error && error->kind == ERROR_INTERRUPTED)
		pasted_of(cli)->next = nullptr;
	cli_report(cli, error);
}

bool console_run(struct cli *cli, const struct startup *startup)
{
	bool typed = isatty(STDIN_FILENO);
	cli->prompt = typed ? read_typed_line : read_piped_line;
	if (typed) {
		editor_open(cli);
		pager_install(cli);
	}
	if (typed && !startup->quiet && !cli->out->json) {
		out_text(cli->out, "cairn " PACKAGE_VERSION ".  For help, type \"help\".\n");
		out_flush(cli->out);
	}
	startup_run(cli, startup);
	if (typed)
		editor_load_history();
	while (!cli->quit) {
		out_flush(cli->out);
		cli->out->stopped = false;
		AUTO_FREE char *line = cli->prompt(cli, cli->private->prompt ?: "");
		if (!cli_report(cli, cli_check_interrupt(cli)))
			continue;
		if (!line && !typed)
			break;
		if (!line)
			stderr_line(cli, "", "quit");
		run_line(cli, line ? line : "quit", typed && line);
	}
	if (typed)
		editor_close();
	cli->prompt = nullptr;
	return true;
}
