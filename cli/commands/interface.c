/* Leaving, and the settings of the console itself. */
#include "cli/commands/command.h"
#include "cli/private.h"
#include "cli/session/values.h"
#include "cli/startup.h"

#include <inttypes.h>

static struct error *quit(struct cli *cli, const char *arguments)
{
	int64_t status = 0;
	if (*arguments)
		TRY(session_evaluate_integer(cli->session, arguments, &status));
	const struct target *target = cli->session->target;
	if (target && target->live && target->threads.count) {
		AUTO_FREE char *question =
			alloc_printf("A debugging session is active.\n\n\tProcess %" PRId64
				     " will be %s.\n\nQuit anyway?",
				     target->pid, target->attached ? "detached" : "killed");
		TRY(cli_confirm(cli, question));
	}
	cli->quit = true;
	if (*arguments)
		cli->exit_status = (int)(status & 0xff);
	return nullptr;
}

static struct error *show_version(struct cli *cli, const char *arguments [[maybe_unused]])
{
	print_version(cli->out);
	return nullptr;
}

static struct error *show_architecture(struct cli *cli, const char *arguments [[maybe_unused]])
{
	const struct arch *arch = cli->session->space->arch;
	out_printf(cli->out, "The target architecture is set to \"auto\" (currently \"%s\").\n",
		   arch ? arch->name : "unknown");
	return nullptr;
}

static void *confirm(struct cli *cli)
{
	return &cli->confirm;
}

static void *pagination(struct cli *cli)
{
	return &cli->private->pagination;
}

static void *saves_history(struct cli *cli)
{
	return &cli->private->saves_history;
}

static void *history_path(struct cli *cli)
{
	return &cli->private->history_path;
}

static void *history_size(struct cli *cli)
{
	return &cli->private->history_size;
}

static void *height(struct cli *cli)
{
	return &cli->private->height;
}

static void *width(struct cli *cli)
{
	return &cli->private->width;
}

static void *styling(struct cli *cli)
{
	return &cli->private->styling;
}

static struct error *styling_changed(struct cli *cli)
{
	struct output *out = &cli->private->standard_output;
	out->colour = out->terminal && cli->private->styling;
	return nullptr;
}

/* The command line was trimmed, so the space that ends most prompts is put back. */
static struct error *set_prompt(struct cli *cli, const char *value)
{
	struct text prompt = {};
	add_unescaped(&prompt, value);
	if (!prompt.length || prompt.data[prompt.length - 1] != ' ')
		text_add_char(&prompt, ' ');
	free(cli->private->prompt);
	cli->private->prompt = text_take(&prompt);
	return nullptr;
}

static void show_prompt(struct cli *cli, struct text *value)
{
	text_add(value, cli->private->prompt);
}

static const struct command commands[] = {
	{.name = "quit",
	 .aliases = "q, exit",
	 .run = quit,
	 .usage = "[STATUS]",
	 .help = "Exit.\nA process that was attached to runs on; one that was started here is "
		 "killed."},
	{.name = "show version",
	 .run = show_version,
	 .help = "Show cairn's version.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "show architecture",
	 .run = show_architecture,
	 .help = "Show the architecture of the program.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{0},
};

static const char *const automatic[] = {"auto", nullptr};

static const struct setting settings[] = {
	{.name = "confirm",
	 .type = SETTING_BOOL,
	 .variable = confirm,
	 .help = "Whether to ask before anything drastic."},
	{.name = "pagination",
	 .type = SETTING_BOOL,
	 .variable = pagination,
	 .help = "Whether output to a terminal pauses after each screenful."},
	{.name = "history save",
	 .type = SETTING_BOOL,
	 .variable = saves_history,
	 .help = "Whether typed lines are kept for later sessions."},
	{.name = "history filename",
	 .type = SETTING_PATH,
	 .variable = history_path,
	 .help = "The file that keeps typed lines; it is read after the start-up commands."},
	{.name = "history size",
	 .type = SETTING_LIMIT,
	 .variable = history_size,
	 .help = "How many typed lines are kept."},
	{.name = "height",
	 .type = SETTING_LIMIT,
	 .variable = height,
	 .choices = automatic,
	 .help = "The lines in a screenful; auto follows the terminal."},
	{.name = "width",
	 .type = SETTING_LIMIT,
	 .variable = width,
	 .choices = automatic,
	 .help = "The columns in a screenful; auto follows the terminal."},
	{.name = "style enabled",
	 .type = SETTING_BOOL,
	 .variable = styling,
	 .changed = styling_changed,
	 .help = "Whether output to a terminal is coloured."},
	{.name = "prompt",
	 .type = SETTING_CUSTOM,
	 .set = set_prompt,
	 .show = show_prompt,
	 .help = "The prompt, with C escapes.\nPut \\001 and \\002 around what takes no room, such "
		 "as a colour."},
	{0},
};

static const struct topic interface = {"support", "Support facilities", commands, settings};
REGISTER(topic, interface);
