#include "cli/cli.h"

#include "cli/commands/command.h"
#include "cli/private.h"
#include "support/file.h"

#include <errno.h>
#include <unistd.h>

enum {
	HISTORY_LINES = 1000,
};

static void write_standard_output(struct output *out, const char *data, size_t length)
{
	struct cli *cli = out->context;
	stderr_progress(cli, nullptr, 0, 0);
	if (file_write_all(cli->private->output_fd, data, length))
		return;
	out->stopped = cli->quit = true;
	if (errno == EPIPE)
		return;
	cli->private->write_failed = true;
	perror("Cannot write to standard output");
}

static bool is_interrupted(void *context [[maybe_unused]])
{
	return signals_pending();
}

static bool colour_wanted(void)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
	return !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0;
}

struct cli *cli_create(void)
{
	struct cli *cli = NEW(struct cli);
	struct cli_private *private = cli->private = NEW(struct cli_private);
	bool terminal = isatty(STDOUT_FILENO);
	private->styling = colour_wanted();
	private->standard_output = (struct output){
		.terminal = terminal,
		.colour = terminal && private->styling,
		.sink = write_standard_output,
		.context = cli,
	};
	private->output_fd = STDOUT_FILENO;
	private->watched_fd = -1;
	private->pagination = private->saves_history = true;
	private->height = private->width = LIMIT_AUTO;
	private->history_size = HISTORY_LINES;
	private->history_path = user_file("XDG_STATE_HOME", ".local/state", "history");
	private->prompt = alloc_string("(cairn) ");
	cli->out = &private->standard_output;
	cli->reporter = (struct reporter){stderr_warn, stderr_progress, is_interrupted, cli};
	cli->confirm = true;
	cli->exit_status = -1;
	cli->session = session_create(nullptr, &cli->reporter);
	return cli;
}

void cli_destroy(struct cli *cli)
{
	struct cli_private *private = cli->private;
	/* An interpreter's output and callbacks may be gone by now. */
	cli->out = &private->standard_output;
	cli->reporter = (struct reporter){stderr_warn, stderr_progress, is_interrupted, cli};
	session_destroy(cli->session);
	VEC_EACH(state, &private->states) {
		state->release(state->data);
		free(state->data);
	}
	VEC_FREE(&private->states);
	out_free(&private->standard_output);
	text_free(&private->repeat);
	free(private->prompt);
	free(private->history_path);
	free(private);
	free(cli);
}

void *cli_state(struct cli *cli, size_t size, void (*release)(void *state))
{
	VEC_EACH(state, &cli->private->states)
		if (state->release == release)
			return state->data;
	void *data = alloc_zeroed(1, size);
	VEC_PUSH(&cli->private->states, (struct topic_state){data, release});
	return data;
}

bool cli_report(struct cli *cli, struct error *error)
{
	if (!error)
		return true;
	if (cli->out->json)
		out_json(cli->out, json_pack("{so}", "error", json_text(error->message)));
	else if (!(cli->out->stopped && cli->quit))
		stderr_line(cli, "", error->message);
	error_destroy(error);
	return false;
}

bool cli_is_typed(const struct cli *cli)
{
	return cli->prompt && !cli->private->script && !cli->out->json && isatty(STDIN_FILENO);
}

struct error *cli_confirm(struct cli *cli, const char *question)
{
	if (!cli->confirm || !cli_is_typed(cli))
		return nullptr;
	const char *last_line = strrchr(question, '\n');
	last_line = last_line ? last_line + 1 : question;
	out_printf(cli->out, "%.*s", (int)(last_line - question), question);
	AUTO_TEXT struct text prompt = {};
	text_add_escaped(&prompt, last_line, strlen(last_line), 0);
	text_add(&prompt, " (y or n) ");
	for (;;) {
		AUTO_FREE char *answer = cli->prompt(cli, prompt.data);
		TRY(cli_check_interrupt(cli));
		const char *letter = answer ? skip_spaces(answer) : "y";
		if (*letter == 'y' || *letter == 'Y')
			return nullptr;
		if (*letter == 'n' || *letter == 'N')
			return error_failed("Not confirmed.");
		out_text(cli->out, "Please answer y or n.\n");
	}
}
