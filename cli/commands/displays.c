/* Expressions that are printed again at each stop. */
#include "cli/commands/values.h"

#include <inttypes.h>

#define FORMAT_CHARACTERS "-0123456789abcdefghijklmnopqrstuvwxyz"

/* With a count, a size, `i` or `s`, it is `x` that shows it. */
static bool examines(const char *format)
{
	return strpbrk(format, "0123456789bhwgis");
}

static struct error *examine(struct cli *cli, struct scope *scope, const struct display *display)
{
	struct value *value;
	uint64_t address = 0;
	TRY(expression_evaluate(display->expression, scope, &value));
	TRY(value_to_address(scope, value, &address));
	if (value_doubt(value))
		report_warning(&cli->reporter, "The address comes from an UNRELIABLE frame: %s.",
			       value_doubt(value));
	bool one_line = !strpbrk(display->format, "0123456789i");
	out_printf(cli->out, "%d: x/%s %s%s", display->number, display->format,
		   expression_text(display->expression), one_line ? "  " : "\n");
	AUTO_FREE char *command = alloc_printf("x/%s 0x%" PRIx64, display->format, address);
	return cli_execute(cli, command);
}

static struct error *show(struct cli *cli, struct scope *scope, const struct display *display)
{
	struct format_options options = session_print_settings(cli->session)->format;
	AUTO_FREE char *format = alloc_printf("/%s ", display->format);
	const char *letters = format;
	struct value *value;
	options.style = STYLE_TOP;
	out_printf(cli->out, "%d: %s%s = ", display->number, *display->format ? format : "",
		   expression_text(display->expression));
	TRY(take_print_format(&letters, "display", &options));
	TRY(expression_evaluate(display->expression, scope, &value));
	print_value(cli, scope, value, &options);
	out_text(cli->out, "\n");
	return nullptr;
}

static bool is_in_scope(struct cli *cli, const struct display *display)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	return expression_in_scope(display->expression, &scope);
}

static void print_display(struct cli *cli, const struct display *display)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	if (!display->enabled || !is_in_scope(cli, display))
		return;
	struct error *error = (examines(display->format) ? examine : show)(cli, &scope, display);
	if (error)
		out_printf(cli->out, "<error: %s>\n", error->message);
	error_destroy(error);
}

void print_displays(struct cli *cli)
{
	session_rebind_displays(cli->session);
	for (size_t i = 0; session_display(cli->session, i); i++)
		print_display(cli, session_display(cli->session, i));
}

static struct error *display_command(struct cli *cli, const char *arguments)
{
	if (!*arguments) {
		print_displays(cli);
		return nullptr;
	}
	size_t length = *arguments == '/' ? 1 + strspn(arguments + 1, FORMAT_CHARACTERS) : 0;
	AUTO_FREE char *format = alloc_substring(arguments, length);
	const char *letters = format;
	struct display *display;
	if (!examines(format))
		TRY(take_print_format(&letters, "display", &(struct format_options){}));
	TRY(session_add_display(cli->session, format + (length > 0), arguments + length, &display));
	print_display(cli, display);
	return nullptr;
}

enum change {
	CHANGE_DISABLE,
	CHANGE_ENABLE,
	CHANGE_DELETE,
};

static bool change_range(struct session *session, int first, int last, enum change change)
{
	bool found = false;
	struct display *display;
	for (size_t i = 0; (display = session_display(session, i));) {
		bool named = display->number >= first && display->number <= last;
		found |= named;
		if (named)
			display->enabled = change == CHANGE_ENABLE;
		if (named && change == CHANGE_DELETE)
			session_remove_display(session, display);
		else
			i++;
	}
	return found;
}

static struct error *change_displays(struct cli *cli, const char *arguments, enum change change)
{
	if (!*arguments && change == CHANGE_DELETE)
		TRY(cli_confirm(cli, "Delete all auto-display expressions?"));
	if (!*arguments)
		change_range(cli->session, 0, INT32_MAX, change);
	for (int first, last; *arguments;) {
		if (!take_range(&arguments, &first, &last))
			return error_failed("Arguments must be display numbers.");
		if (!change_range(cli->session, first, last, change))
			return error_failed("No display number %d.", first);
	}
	return nullptr;
}

static struct error *undisplay(struct cli *cli, const char *arguments)
{
	return change_displays(cli, arguments, CHANGE_DELETE);
}

static struct error *enable_display(struct cli *cli, const char *arguments)
{
	return change_displays(cli, arguments, CHANGE_ENABLE);
}

static struct error *disable_display(struct cli *cli, const char *arguments)
{
	return change_displays(cli, arguments, CHANGE_DISABLE);
}

static struct error *info_display(struct cli *cli, [[maybe_unused]] const char *arguments)
{
	const struct display *display = session_display(cli->session, 0);
	out_text(cli->out, display ? "Auto-display expressions now in effect:\nNum Enb Expression\n"
				   : "There are no auto-display expressions now.\n");
	for (size_t i = 0; (display = session_display(cli->session, i)); i++)
		out_printf(cli->out, "%d:   %c  %s%s%s%s%s\n", display->number,
			   display->enabled ? 'y' : 'n', *display->format ? "/" : "",
			   display->format, *display->format ? " " : "",
			   expression_text(display->expression),
			   is_in_scope(cli, display)
				   ? ""
				   : " (cannot be evaluated in the current context)");
	return nullptr;
}

static const struct command commands[] = {
	{"display", "disp", display_command, "[/FMT] [EXPRESSION]",
	 "Print an expression now and each time the program stops.\n"
	 "FMT is as for `print`, or as for `x` with a count, a size, i or s.",
	 complete_expression, 0},
	{"undisplay", "delete display", undisplay, "[NUMBER...]", "Delete displays.", nullptr, 0},
	{"enable display", nullptr, enable_display, "[NUMBER...]", "Show these displays again.",
	 nullptr, 0},
	{"disable display", nullptr, disable_display, "[NUMBER...]",
	 "Keep displays without showing them.", nullptr, 0},
	{"info display", nullptr, info_display, nullptr, "List the displays.", nullptr,
	 COMMAND_NO_ARGUMENTS},
	{0},
};

static const struct topic displays = {"data", "Examining data", commands, nullptr};
REGISTER(topic, displays);
