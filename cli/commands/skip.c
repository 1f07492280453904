/* Choosing what `step` passes over. */
#include "cli/commands/running.h"

static const struct {
	const char *words[3];
	const char *title;
} kinds[] = {
	[SKIP_FUNCTION] = {{"function", "-function", "-fu"}, "Function"},
	[SKIP_FUNCTION_REGEX] = {{"rfunction", "-rfunction", "-rfu"}, "Function(s)"},
	[SKIP_FILE] = {{"file", "-file", "-fi"}, "File"},
	[SKIP_FILE_GLOB] = {{"gfile", "-gfile", "-gfi"}, "File(s)"},
};

static struct skips *skips_of(struct cli *cli)
{
	return &run_settings(cli->session)->skips;
}

static enum skip_kind take_kind(const char **arguments)
{
	for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
		for (size_t i = 0; i < COUNT_OF(kinds[kind].words); i++)
			if (take_keyword(arguments, kinds[kind].words[i]))
				return (enum skip_kind)kind;
	return SKIP_FUNCTION;
}

static struct error *skip(struct cli *cli, const char *arguments)
{
	struct session *session = cli->session;
	enum skip_kind kind = take_kind(&arguments);
	if (*arguments == '-' || strstr(arguments, " -"))
		return error_create(ERROR_USAGE,
				    "Give one of -function, -rfunction, -file and -gfile.");
	const char *pattern = *arguments ? arguments : nullptr;
	struct source_frame frame;
	if (!pattern && (kind == SKIP_FUNCTION || kind == SKIP_FILE) &&
	    succeeded(session_frame(session, session->thread, session->level, &frame)))
		pattern = kind == SKIP_FILE ? frame.place->path : frame.place->function;
	if (!pattern)
		return error_create(ERROR_USAGE, "Argument required (a function or a file).");
	TRY(skips_add(skips_of(cli), kind, pattern));
	out_line(cli->out, "%s %s will be skipped when stepping.", kinds[kind].title, pattern);
	return nullptr;
}

enum change {
	CHANGE_DELETE,
	CHANGE_ENABLE,
	CHANGE_DISABLE,
};

static struct error *change(struct cli *cli, const char *list, enum change how)
{
	struct skips *skips = skips_of(cli);
	bool found = false;
	for (size_t i = skips->list.count; i-- > 0;) {
		if (!number_is_listed(skips->list.items[i].number, list))
			continue;
		found = true;
		skips->list.items[i].enabled = how == CHANGE_ENABLE;
		if (how == CHANGE_DELETE)
			skips_remove(skips, i);
	}
	return found || !*list ? nullptr
			       : error_failed("No skiplist entries found with number %s.", list);
}

VARIANT(delete_skips, change, CHANGE_DELETE)
VARIANT(enable_skips, change, CHANGE_ENABLE)
VARIANT(disable_skips, change, CHANGE_DISABLE)

static struct error *info_skip(struct cli *cli, [[maybe_unused]] const char *arguments)
{
	struct skips *skips = skips_of(cli);
	out_text(cli->out, skips->list.count ? "Num   Enb Kind      Pattern\n"
					     : "Not skipping any files or functions.\n");
	VEC_EACH(each, &skips->list)
		out_line(cli->out, "%-5d %-3s %-9s %s", each->number, each->enabled ? "y" : "n",
			 kinds[each->kind].words[0], each->pattern);
	return nullptr;
}

static const struct command commands[] = {
	{.name = "skip",
	 .run = skip,
	 .usage = "[FUNCTION | file FILE | -rfunction REGEX | -gfile GLOB]",
	 .complete = complete_symbols,
	 .help = "Make \"step\" pass over a function, or the functions of a file.\n"
		 "By default it is the selected frame's."},
	{.name = "skip delete",
	 .run = delete_skips,
	 .usage = "[NUMBER...]",
	 .help = "Delete some skips, or all."},
	{.name = "skip enable",
	 .run = enable_skips,
	 .usage = "[NUMBER...]",
	 .help = "Enable some skips, or all."},
	{.name = "skip disable",
	 .run = disable_skips,
	 .usage = "[NUMBER...]",
	 .help = "Disable some skips, or all."},
	{.name = "info skip",
	 .run = info_skip,
	 .flags = COMMAND_NO_ARGUMENTS,
	 .help = "List what \"step\" passes over."},
	{},
};

static const struct topic skipping = {"running", "Running the program", commands, nullptr};
REGISTER(topic, skipping);
