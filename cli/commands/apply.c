#include "cli/commands/apply.h"

struct error *take_apply_options(const char **arguments, struct apply_options *options)
{
	for (;;) {
		if (take_keyword(arguments, "-q"))
			options->quiet = true;
		else if (take_keyword(arguments, "-c"))
			options->keep_going = true;
		else if (take_keyword(arguments, "-s"))
			options->silent = true;
		else if (take_keyword(arguments, "-ascending"))
			options->ascending = true;
		else
			break;
	}
	take_keyword(arguments, "--");
	return **arguments ? nullptr
			   : error_create(ERROR_USAGE, "Please specify a command to apply.");
}

void complete_apply(struct cli *cli, struct completions *completions)
{
	const char *line = completions->line;
	if (line == completions->word) {
		completions_offer(completions, "all");
		return;
	}
	/* The first word selects; so do the numbers and flags after it. */
	do
		line = skip_spaces(line + strcspn(line, " "));
	while (line < completions->word && strchr("-0123456789", *line));
	completions->line = MIN(line, completions->word);
	complete_commands(cli, completions);
}

/* The heading must wait until the command is known to have something to say. */
static struct error *run_silently(struct cli *cli, const char *command,
				  void (*heading)(struct cli *))
{
	struct output *outer = cli->out;
	AUTO_OUTPUT struct output inner = {.json = outer->json, .colour = outer->colour};
	cli->out = &inner;
	struct error *error = cli_execute(cli, command);
	cli->out = outer;
	if (error && error->kind == ERROR_INTERRUPTED)
		return error;
	if (!succeeded(error) || !inner.buffer.length)
		return nullptr;
	if (heading)
		heading(cli);
	if (outer->json) {
		text_append(out_json_begin(outer), inner.buffer.data, inner.buffer.length - 1);
		out_json_end(outer);
	} else {
		out_verbatim(outer, inner.buffer.data, inner.buffer.length);
	}
	return nullptr;
}

static struct error *run_applied(struct cli *cli, const char *command,
				 const struct apply_options *options, void (*heading)(struct cli *))
{
	if (options->quiet || cli->out->json)
		heading = nullptr;
	if (options->silent)
		return run_silently(cli, command, heading);
	if (heading)
		heading(cli);
	struct error *error = cli_execute(cli, command);
	if (!error || !options->keep_going || error->kind == ERROR_INTERRUPTED)
		return error;
	if (cli->out->json) {
		cli_report(cli, error);
	} else {
		out_line(cli->out, "%s", error->message);
		error_destroy(error);
	}
	return nullptr;
}

struct error *apply_command(struct cli *cli, struct thread *thread, size_t level,
			    const char *command, const struct apply_options *options,
			    void (*heading)(struct cli *cli))
{
	struct session *session = cli->session;
	int selected = session->thread ? session->thread->number : 0;
	size_t selected_level = session->level;
	TRY(cli_check_interrupt(cli));
	TRY(session_select(session, thread, level));
	struct error *error = run_applied(cli, command, options, heading);
	/* The command may have run the program, or ended it. */
	thread = session->thread ? target_thread_by_number(session->target, selected) : nullptr;
	if (thread && !succeeded(session_select(session, thread, selected_level)))
		error_destroy(session_select(session, thread, 0));
	return error;
}
