/* return. */
#include "cli/session/return.h"
#include "cli/commands/command.h"
#include "cli/frame_view.h"
#include "cli/session/run.h"

static struct error *return_command(struct cli *cli, const char *arguments)
{
	TRY(run_need_stopped(cli->session));
	TRY(cli_confirm(cli, "Make the selected frame return now?"));
	TRY(session_return(cli->session, arguments));
	return print_selected_frame(cli);
}

static const struct command commands[] = {
	{.name = "return",
	 .run = return_command,
	 .usage = "[EXPRESSION]",
	 .help = "Make the selected frame return at once, with that value.\n"
		 "The rest of it is not run, and nor are destructors.",
	 .complete = complete_symbols},
	{},
};
static const struct topic returning = {"stack", "Examining the stack", commands, nullptr};
REGISTER(topic, returning);
