/* help and apropos. */
#include "cli/commands/table.h"

static void print_summary(struct cli *cli, const struct node *node)
{
	AUTO_TEXT struct text name = {};
	node_name(node, &name);
	out_styled(cli->out, STYLE_TITLE, name.data);
	const char *help = node_help(node);
	if (node->command && node->command->aliases)
		out_printf(cli->out, ", %s", node->command->aliases);
	if (help)
		out_printf(cli->out, " -- %.*s\n", (int)strcspn(help, "\n"), help);
	else
		out_printf(cli->out, " -- Type \"help %s\" for its subcommands.\n", name.data);
}

static bool is_under_show(const struct node *node)
{
	while (node->parent && node->parent->parent)
		node = node->parent;
	return node->word && strcmp(node->word, "show") == 0;
}

static void list_children(struct cli *cli, const struct node *node)
{
	for (const struct node *child = node->children; child; child = child->sibling)
		if (child->meaning == child)
			print_summary(cli, child);
}

void node_list(struct cli *cli, const struct node *node)
{
	if (is_under_show(node))
		settings_show_all(cli, node);
	else
		list_children(cli, node);
}

typedef bool node_test(const struct node *node, const char *word);

/* Lists the commands at any depth that pass the test, and counts them. */
static int list_matching(struct cli *cli, const struct node *parent, node_test *test,
			 const char *word)
{
	int count = 0;
	for (const struct node *node = parent->children; node; node = node->sibling) {
		if (node->meaning == node && node_help(node) && !node->shows && test(node, word)) {
			print_summary(cli, node);
			count++;
		}
		count += list_matching(cli, node, test, word);
	}
	return count;
}

static bool is_in_topic(const struct node *node, const char *word)
{
	return strcmp(word, "all") == 0 ||
	       strcmp(node->topic ? node->topic->name : "user-defined", word) == 0;
}

static bool mentions(const struct node *node, const char *word)
{
	return strcasestr(node->word, word) || strcasestr(node_help(node), word);
}

static void list_topics(struct cli *cli)
{
	out_text(cli->out, "List of classes of commands:\n\n");
	for (const char *last = "";;) {
		const struct topic *next = nullptr;
		REGISTERED_EACH(topic, topic)
			if (strcmp((*topic)->name, last) > 0 &&
			    (!next || strcmp((*topic)->name, next->name) < 0))
				next = *topic;
		if (!next)
			break;
		out_styled(cli->out, STYLE_TITLE, last = next->name);
		out_printf(cli->out, " -- %s\n", next->summary);
	}
	out_text(cli->out, "\nType \"help\" followed by a class for its commands, or by \"all\".\n"
			   "Type \"help\" followed by a command for its full documentation.\n"
			   "Type \"apropos WORD\" to search for commands related to WORD.\n"
			   "Command names may be abbreviated if they stay unambiguous.\n");
}

static void describe(struct cli *cli, const struct node *node)
{
	AUTO_TEXT struct text name = {};
	node_name(node, &name);
	const struct command *command = node->command;
	if (node_help(node))
		out_printf(cli->out, "%s\n", node_help(node));
	if (command && command->usage)
		out_printf(cli->out, "Usage: %s %s\n", name.data, command->usage);
	if (command && command->aliases)
		out_printf(cli->out, "Aliases: %s\n", command->aliases);
	if (node->children) {
		out_printf(cli->out, "%sList of %s subcommands:\n\n", node_help(node) ? "\n" : "",
			   name.data);
		list_children(cli, node);
	}
}

static struct error *help(struct cli *cli, const char *arguments)
{
	if (!*arguments) {
		list_topics(cli);
		return nullptr;
	}
	if (list_matching(cli, table_root(cli), is_in_topic, arguments))
		return nullptr;
	struct node *node;
	TRY(table_find(cli, &arguments, &node));
	describe(cli, node);
	return nullptr;
}

static struct error *apropos(struct cli *cli, const char *arguments)
{
	if (!*arguments)
		return error_create(ERROR_USAGE, "Argument required (a word to search for).");
	if (!list_matching(cli, table_root(cli), mentions, arguments))
		out_printf(cli->out, "No command mentions \"%s\".\n", arguments);
	return nullptr;
}

static const struct command commands[] = {
	{.name = "help",
	 .aliases = "h",
	 .run = help,
	 .usage = "[CLASS | COMMAND | all]",
	 .help = "Describe a command or a class of commands.",
	 .complete = complete_commands},
	{.name = "apropos",
	 .run = apropos,
	 .usage = "WORD",
	 .help = "List the commands whose help mentions a word."},
	{.name = "info",
	 .aliases = "i, inf",
	 .help = "Show things about the program being debugged."},
	{.name = "show", .aliases = "info set", .help = "Show the debugger's settings."},
	{0},
};
static const struct topic help_topic = {"support", "Support facilities", commands, nullptr};
REGISTER(topic, help_topic);
