/* Command files, user-defined commands and control flow. */
#include "cli/commands/table.h"
#include "cli/private.h"
#include "cli/session/values.h"

#include <ctype.h>

enum {
	EXPANSION_MAX = 1 << 24, /* bytes in a user-defined command once it has its arguments */
};

static struct error *source_command(struct cli *cli, const char *arguments)
{
	if (!*arguments)
		return error_create(ERROR_USAGE,
				    "source command requires file name of file to source.");
	AUTO_FREE char *path = parse_path(arguments);
	return script_run_file(cli, path);
}

static struct error *echo(struct cli *cli, const char *arguments)
{
	AUTO_TEXT struct text text = {};
	add_unescaped(&text, arguments);
	out_verbatim(cli->out, text.data, text.length);
	return nullptr;
}

static struct error *eval_command(struct cli *cli, const char *arguments)
{
	AUTO_TEXT struct text line = {};
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	TRY(evaluate_printf(&scope, arguments, &line));
	return cli_execute(cli, text_string(&line));
}

static struct error *test_condition(struct cli *cli, const char *condition, bool *truth)
{
	if (!*condition)
		return error_create(ERROR_USAGE, "Argument required (a condition).");
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	struct value *value;
	TRY(evaluate(&scope, condition, &value));
	return value_to_truth(&scope, value, truth);
}

/* Ends the block at its own `else`, and gives the lines after that. */
static const char *split_at_else(struct cli *cli, char *block)
{
	int depth = 0;
	for (char *line = block, *end; line && (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		if (!depth && strcmp(line, "else") == 0) {
			*line = '\0';
			return end + 1;
		}
		depth += block_depth_change(cli, line);
		*end = '\n';
	}
	return "";
}

static struct error *if_command(struct cli *cli, const char *arguments)
{
	AUTO_TEXT struct text block = {};
	TRY(cli_read_block(cli, &block));
	const char *otherwise = split_at_else(cli, block.data);
	bool truth = false;
	TRY(test_condition(cli, arguments, &truth));
	return cli_execute_script(cli, truth ? text_string(&block) : otherwise);
}

static struct error *run_loop(struct cli *cli, const char *condition, const char *body)
{
	for (enum loop_exit exit = LOOP_NONE; exit != LOOP_BREAK && !cli->quit;) {
		bool truth = false;
		TRY(cli_check_interrupt(cli));
		TRY(test_condition(cli, condition, &truth));
		if (!truth)
			break;
		struct error *error = cli_execute_script(cli, body);
		exit = cli->private->loop_exit;
		cli->private->loop_exit = LOOP_NONE;
		TRY(error);
	}
	return nullptr;
}

static struct error *while_command(struct cli *cli, const char *arguments)
{
	AUTO_TEXT struct text body = {};
	TRY(cli_read_block(cli, &body));
	cli->private->loops++;
	struct error *error = run_loop(cli, arguments, text_string(&body));
	cli->private->loops--;
	return error;
}

static struct error *leave_loop_body(struct cli *cli, enum loop_exit exit)
{
	if (!cli->private->loops)
		return error_create(ERROR_USAGE, "This command belongs inside \"while\".");
	cli->private->loop_exit = exit;
	return nullptr;
}

static struct error *loop_break(struct cli *cli, const char *arguments [[maybe_unused]])
{
	return leave_loop_body(cli, LOOP_BREAK);
}

static struct error *loop_continue(struct cli *cli, const char *arguments [[maybe_unused]])
{
	return leave_loop_body(cli, LOOP_CONTINUE);
}

/* An argument as it was typed: spaces within quotes and parentheses do not end it. */
static size_t argument_length(const char *text)
{
	size_t length = 0;
	int depth = 0;
	for (char quote = 0;
	     text[length] && (quote || depth > 0 || !isspace((unsigned char)text[length]));
	     length++) {
		char character = text[length];
		if (character == '\\' && text[length + 1])
			length++;
		else if (quote)
			quote = character == quote ? 0 : quote;
		else if (character == '"' || character == '\'')
			quote = character;
		else
			depth += (character == '(') - (character == ')');
	}
	return length;
}

struct error *user_command_run(struct cli *cli, const char *script, const char *arguments)
{
	AUTO_VEC VEC(const char *) words = {};
	for (; *arguments; arguments = skip_spaces(arguments + argument_length(arguments)))
		VEC_PUSH(&words, arguments);
	AUTO_TEXT struct text lines = {};
	for (const char *mark; (mark = strstr(script, "$arg"));) {
		char *end = (char *)mark + strlen("$arg");
		text_append(&lines, script, mark - script);
		if (*end == 'c' && !isalnum((unsigned char)end[1])) {
			text_add_decimal(&lines, words.count);
			script = end + 1;
			continue;
		}
		/* One that was not given stays, since `if $argc` may guard its use. */
		size_t index = isdigit((unsigned char)*end) ? strtoul(end, &end, 10) : SIZE_MAX;
		if (index < words.count)
			text_append(&lines, words.items[index],
				    argument_length(words.items[index]));
		else
			text_append(&lines, mark, end - mark);
		script = end;
		if (lines.length > EXPANSION_MAX)
			return error_failed("The command's arguments are too long.");
	}
	text_add(&lines, script);
	return cli_execute_script(cli, lines.data);
}

/* Makes or finds the node for a name of the user's own. */
static struct error *claim_name(struct cli *cli, const char *name, struct node **node)
{
	if (!*name || name[command_word_length(name)] ||
	    !(isalpha((unsigned char)*name) || *name == '_'))
		return error_create(ERROR_USAGE, "\"%s\" is not a name for a command.", name);
	*node = table_add(cli, name);
	if ((*node)->command || (*node)->children || (*node)->preset || (*node)->meaning != *node)
		return error_failed("Command \"%s\" is built in, or is an alias.", name);
	return nullptr;
}

/* Where a command of this name is to be hooked in; null for an ordinary name. */
static struct error *find_hook_slot(struct cli *cli, const char *name, struct node ***slot)
{
	*slot = nullptr;
	bool after = strncmp(name, "hookpost-", strlen("hookpost-")) == 0;
	if (!after && strncmp(name, "hook-", strlen("hook-")) != 0)
		return nullptr;
	const char *command = strchr(name, '-') + 1;
	struct node *hooked = table_root(cli);
	if (after || strcmp(command, "stop") != 0) {
		TRY(table_find(cli, &command, &hooked));
		if (!hooked->parent)
			return error_create(ERROR_USAGE, "\"%s\" names no command to hook.", name);
	}
	*slot = after ? &hooked->after : &hooked->before;
	return nullptr;
}

static struct error *define(struct cli *cli, const char *arguments)
{
	AUTO_TEXT struct text body = {};
	if (*arguments && cli_is_typed(cli))
		out_printf(cli->out,
			   "Type commands for definition of \"%s\".\nEnd with a line saying just "
			   "\"end\".\n",
			   arguments);
	TRY(cli_read_block(cli, &body));
	struct node *node = nullptr, **slot;
	TRY(find_hook_slot(cli, arguments, &slot));
	TRY(claim_name(cli, arguments, &node));
	node->script = table_keep(cli, text_string(&body));
	if (slot)
		*slot = node;
	return nullptr;
}

static struct error *find_user_command(struct cli *cli, const char *name, struct node **node)
{
	TRY(table_find(cli, &name, node));
	return (*node)->script ? nullptr : error_failed("Not a user-defined command.");
}

static struct error *document(struct cli *cli, const char *arguments)
{
	AUTO_TEXT struct text help = {};
	TRY(cli_read_text(cli, &help));
	struct node *node;
	TRY(find_user_command(cli, arguments, &node));
	text_truncate(&help, help.length - 1);
	node->document = table_keep(cli, text_string(&help));
	return nullptr;
}

static struct error *show_user(struct cli *cli, const char *arguments)
{
	struct node *only = nullptr;
	if (*arguments)
		TRY(find_user_command(cli, arguments, &only));
	for (const struct node *node = table_root(cli)->children; node; node = node->sibling)
		if (node->script && (!only || node == only))
			out_printf(cli->out, "User command \"%s\":\n%s\n", node->word,
				   node->script);
	return nullptr;
}

static struct error *dont_repeat(struct cli *cli, const char *arguments [[maybe_unused]])
{
	text_truncate(&cli->private->repeat, 0);
	return nullptr;
}

static struct error *alias(struct cli *cli, const char *arguments)
{
	take_keyword(&arguments, "-a");
	const char *equals = strchr(arguments, '='),
		   *command = equals ? skip_spaces(equals + 1) : "";
	if (!*command)
		return error_create(ERROR_USAGE, "Usage: alias NAME = COMMAND [ARGUMENTS]");
	AUTO_FREE char *name = alloc_substring(arguments, strcspn(arguments, " \t="));
	struct node *node = nullptr, *meaning;
	const char *rest = command;
	TRY(table_find(cli, &rest, &meaning));
	TRY(claim_name(cli, name, &node));
	if (node->script)
		return error_failed("Command \"%s\" is already defined.", name);
	node->repeats = meaning->command && (meaning->command->flags & COMMAND_REPEATS);
	if (*rest)
		node->preset = table_keep(cli, command);
	else
		node->meaning = meaning;
	return nullptr;
}

/* with SETTING [VALUE] -- COMMAND */
static struct error *with(struct cli *cli, const char *arguments)
{
	const char *dashes = strstr(arguments, " -- ");
	if (!dashes)
		return error_create(ERROR_USAGE, "Usage: with SETTING [VALUE] -- COMMAND");
	AUTO_FREE char *change = alloc_printf("set %.*s", (int)(dashes - arguments), arguments);
	const char *value = change;
	struct node *node;
	TRY(table_find(cli, &value, &node));
	if (!node->setting)
		return error_create(ERROR_USAGE, "\"with\" needs a setting.");
	AUTO_TEXT struct text before = {};
	TRY(setting_value(cli, node->setting->name, &before));
	TRY(setting_run(cli, node, value));
	struct error *error = cli_execute(cli, dashes + strlen(" -- "));
	cli_report(cli, setting_run(cli, node, text_string(&before)));
	return error;
}

static const struct command commands[] = {
	{.name = "source",
	 .run = source_command,
	 .usage = "FILE",
	 .help = "Run the commands in a file, up to the first error.",
	 .complete = complete_files},
	{.name = "echo",
	 .run = echo,
	 .usage = "TEXT",
	 .help = "Print text, with C escapes and no newline of its own."},
	{.name = "eval",
	 .run = eval_command,
	 .usage = "\"FORMAT\", VALUE...",
	 .help = "Make a command line as printf would, and run it."},
	{.name = "if",
	 .run = if_command,
	 .usage = "CONDITION",
	 .help = "Run the lines up to \"else\" or \"end\" if a condition holds.",
	 .flags = COMMAND_OPENS_BLOCK},
	{.name = "while",
	 .run = while_command,
	 .usage = "CONDITION",
	 .help = "Run the lines up to \"end\" as long as a condition holds.",
	 .flags = COMMAND_OPENS_BLOCK},
	{.name = "loop_break", .run = loop_break, .help = "Leave the innermost \"while\"."},
	{.name = "loop_continue",
	 .run = loop_continue,
	 .help = "Start the next round of the innermost \"while\"."},
	{.name = "define",
	 .run = define,
	 .usage = "NAME",
	 .help = "Define a command from the lines up to \"end\".\nIn them, $arg0, $arg1 and so on "
		 "are its arguments, and $argc is their number.\nhook-COMMAND runs before that "
		 "command, hookpost-COMMAND after it,\nand hook-stop when the program stops.",
	 .flags = COMMAND_OPENS_BLOCK},
	{.name = "document",
	 .run = document,
	 .usage = "NAME",
	 .help = "Give a user-defined command its help, from the lines up to \"end\".",
	 .flags = COMMAND_OPENS_BLOCK},
	{.name = "dont-repeat",
	 .run = dont_repeat,
	 .help = "Keep Enter from running this user-defined command again.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "show user",
	 .run = show_user,
	 .usage = "[NAME]",
	 .help = "Show user-defined commands."},
	{.name = "alias",
	 .run = alias,
	 .usage = "NAME = COMMAND [ARGUMENTS]",
	 .help = "Give a command another name."},
	{.name = "with",
	 .run = with,
	 .usage = "SETTING [VALUE] -- COMMAND",
	 .help = "Run a command with a setting changed for its duration."},
	{0},
};
static const struct topic scripting = {"support", "Support facilities", commands, nullptr};
REGISTER(topic, scripting);
