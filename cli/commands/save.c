/* save breakpoints: the commands that would set them again. */
#include "cli/commands/running.h"
#include "support/file.h"

#include <fcntl.h>
#include <inttypes.h>

static void write_creation(struct output *out, const struct breakpoint *breakpoint)
{
	static const char *const verbs[] = {
		[BREAK_SOFTWARE] = "break",  [BREAK_HARDWARE] = "hbreak",
		[BREAK_DPRINTF] = "dprintf", [WATCH_WRITE] = "watch",
		[WATCH_READ] = "rwatch",     [WATCH_ACCESS] = "awatch",
	};
	bool is_catch = breakpoint_is_catch(breakpoint);
	bool on_code = breakpoint->kind <= BREAK_DPRINTF;
	if (breakpoint->temporary && (is_catch || breakpoint->kind < BREAK_DPRINTF))
		out_text(out, "t");
	if (is_catch)
		out_printf(out, "catch %s ", catch_name(breakpoint->kind));
	else
		out_printf(out, "%s ", verbs[breakpoint->kind]);
	out_styled(out, STYLE_PLAIN, on_code ? breakpoint->canonical : breakpoint->spec);
	if (breakpoint->format)
		out_line(out, ",%s", breakpoint->format);
	else if (breakpoint->thread)
		out_line(out, " thread %d", breakpoint->thread);
	else
		out_text(out, "\n");
}

static void write_breakpoint(struct output *out, const struct breakpoint *breakpoint)
{
	write_creation(out, breakpoint);
	if (breakpoint->condition)
		out_line(out, "  condition $bpnum %s", breakpoint->condition);
	if (breakpoint->ignore_count)
		out_line(out, "  ignore $bpnum %" PRIu64, breakpoint->ignore_count);
	if (breakpoint->commands)
		out_printf(out, "  commands\n%s  end\n", breakpoint->commands);
	if (!breakpoint->enabled)
		out_line(out, "  disable $bpnum");
	else if (breakpoint->once)
		out_line(out, "  enable once $bpnum");
	for (size_t i = 0; i < breakpoint->sites.count; i++)
		if (!breakpoint->sites.items[i].enabled)
			out_line(out, "  disable $bpnum.%zu", i + 1);
}

static struct error *save_breakpoints(struct cli *cli, const char *arguments)
{
	if (!*arguments)
		return error_create(ERROR_USAGE, "Argument required (file name in which to save).");
	AUTO_OUTPUT struct output script = {};
	const struct breakpoint *breakpoint;
	for (size_t i = 0; (breakpoint = run_breakpoint_at(cli->session, i)); i++)
		write_breakpoint(&script, breakpoint);
	if (!script.buffer.length)
		return error_failed("Nothing to save.");
	AUTO_FREE char *path = parse_path(arguments);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_CLOEXEC, 0666);
	if (fd < 0 || !file_write_all(fd, script.buffer.data, script.buffer.length))
		return error_errno("%s", path);
	out_line(cli->out, "Saved to file '%s'.", path);
	return nullptr;
}

static const struct command commands[] = {
	{.name = "save breakpoints",
	 .run = save_breakpoints,
	 .usage = "FILE",
	 .help = "Write the breakpoints as commands, which \"source\" reads back.",
	 .complete = complete_files},
	{0},
};
static const struct topic saving = {"breakpoints", "Making the program stop", commands, nullptr};
REGISTER(topic, saving);
