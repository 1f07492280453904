/* Running command lines, scripts and command files. */
#include "cli/commands/running.h"
#include "cli/commands/table.h"
#include "cli/private.h"
#include "cli/session/remote.h"
#include "support/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
	NESTING_MAX = 200,
	COMMAND_FILE_MAX = 64 << 20,
};

static char *trimmed_copy(const char *text)
{
	text = skip_spaces(text);
	size_t length = strlen(text);
	/* A space after a backslash is meant, as in `echo a\ `. */
	while (length && isspace((unsigned char)text[length - 1]) &&
	       !(length > 1 && text[length - 2] == '\\' && text[length - 1] == ' '))
		length--;
	return alloc_substring(text, length);
}

/* GDB's "&" asks for the prompt back at once, which only an editor gets. `copy` is to be freed. */
static struct error *drop_ampersand(struct cli *cli, const char **arguments, char **copy)
{
	const char *mark = strrchr(*arguments, '&');
	if (!mark || mark[1] || (mark > *arguments && mark[-1] == '\\'))
		return nullptr;
	if (!running_of(cli)->background)
		return error_create(ERROR_USAGE,
				    "The console cannot run the program in the background.  "
				    "Leave out the \"&\"; Ctrl-C stops it.");
	AUTO_FREE char *before = alloc_substring(*arguments, mark - *arguments);
	*arguments = *copy = trimmed_copy(before);
	return nullptr;
}

/* `line` is the whole command, and `arguments` what follows the words of `node`. */
static struct error *run_node(struct cli *cli, const struct node *node, const char *line,
			      const char *arguments)
{
	if (node->setting)
		return setting_run(cli, node, arguments);
	if (node->preset) {
		AUTO_FREE char *joined = alloc_printf("%s %s", node->preset, arguments);
		cli_repeat_as(cli, node->repeats ? line : "");
		return cli_execute(cli, joined);
	}
	if (node->script) {
		cli_repeat_as(cli, line);
		return user_command_run(cli, node->script, arguments);
	}
	const struct command *command = node->command;
	if (!command || !command->run) {
		node_list(cli, node);
		return nullptr;
	}
	AUTO_FREE char *plain = nullptr;
	if (command->flags & COMMAND_RESUMES)
		TRY(drop_ampersand(cli, &arguments, &plain));
	if ((command->flags & COMMAND_NO_ARGUMENTS) && *arguments)
		return error_create(ERROR_USAGE, "The \"%s\" command does not take any arguments.",
				    command->name);
	if (command->flags & COMMAND_REPEATS)
		cli_repeat_as(cli, line);
	return command->run(cli, arguments);
}

/* A hook may use the command that it is hooked to. */
static struct error *run_hook(struct cli *cli, struct node *hook)
{
	if (!hook || hook->running)
		return nullptr;
	hook->running = true;
	struct error *error = user_command_run(cli, hook->script, "");
	hook->running = false;
	return error;
}

struct error *cli_run_stop_hook(struct cli *cli)
{
	return run_hook(cli, table_root(cli)->before);
}

static struct error *dispatch(struct cli *cli, const char *line)
{
	const char *arguments = line;
	struct node *node;
	TRY(table_find(cli, &arguments, &node));
	TRY(run_hook(cli, node->before));
	TRY(run_node(cli, node, line, arguments));
	return run_hook(cli, node->after);
}

/* Lines copied from web pages and documents hold characters that only look right. */
static struct error *blame_typography(struct error *error, const char *line)
{
	if (strstr(line, "\u00a0"))
		return error_wrap(error, "The line holds a no-break space");
	if (strstr(line, "\u201c") || strstr(line, "\u2018"))
		return error_wrap(error, "The line holds curly quotes");
	return error;
}

struct error *cli_execute(struct cli *cli, const char *line)
{
	struct cli_private *private = cli->private;
	AUTO_FREE char *command = trimmed_copy(line);
	if (!private->depth)
		text_truncate(&private->repeat, 0);
	if (!*command || *command == '#')
		return nullptr;
	if (private->depth >= NESTING_MAX)
		return error_failed("Commands are nested more than %d deep.", NESTING_MAX);
	if (!private->depth) {
		session_remote_recover(cli->session);
		session_check_files(cli->session);
	}
	private->depth++;
	struct error *error = dispatch(cli, command);
	private->depth--;
	out_end_command(cli->out);
	return error ? blame_typography(error, command) : nullptr;
}

void cli_repeat_as(struct cli *cli, const char *line)
{
	if (cli->private->depth != 1)
		return;
	text_truncate(&cli->private->repeat, 0);
	text_add(&cli->private->repeat, line);
}

/* In a file, a backslash at the end of a line continues it. Null at the end. */
static char *next_script_line(struct script *script)
{
	if (!*script->next)
		return nullptr;
	struct text line = {};
	bool continued;
	do {
		size_t length = strcspn(script->next, "\r\n");
		const char *end = script->next + length;
		continued = script->name && length && end[-1] == '\\' && *end;
		text_append(&line, script->next, length - continued);
		end += *end == '\r';
		script->next = end + (*end == '\n');
		script->line++;
	} while (continued);
	return text_take(&line);
}

static struct error *run_next_line(struct cli *cli, struct script *script)
{
	AUTO_FREE char *line = next_script_line(script);
	unsigned number = script->line;
	TRY(cli_check_interrupt(cli));
	struct error *error = cli_execute(cli, line);
	/* A file that sources itself would otherwise be named at every level. */
	if (error && script->name && error->kind != ERROR_INTERRUPTED &&
	    !strstr(error->message, script->name))
		return error_wrap(error, "%s:%u", script->name, number);
	return error;
}

struct error *script_run(struct cli *cli, struct script *script)
{
	struct cli_private *private = cli->private;
	struct script *outer = private->script;
	private->script = script;
	struct error *error = nullptr;
	while (*script->next && !error && !cli->quit && !private->loop_exit) {
		error = run_next_line(cli, script);
		if (script->keep_going) {
			script->failed |= !cli_report(cli, error);
			error = nullptr;
			out_flush(cli->out);
			cli->out->stopped &= cli->quit;
		}
	}
	private->script = outer;
	return error;
}

struct error *cli_execute_script(struct cli *cli, const char *script)
{
	return script_run(cli, &(struct script){.next = script});
}

/* The user named it, so unlike other files it may be a pipe, as in `-x <(...)`. */
static struct error *read_command_file(struct cli *cli, const char *path, struct text *contents)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return error_errno("%s", path);
	bool may_block = lseek(fd, 0, SEEK_CUR) < 0;
	while (contents->length <= COMMAND_FILE_MAX) {
		enum wake wake = may_block ? cli_wait(cli, fd, -1) : WAKE_READY;
		if (wake == WAKE_INTERRUPT)
			return error_create(ERROR_INTERRUPTED, "Quit");
		char block[4096];
		ssize_t size = wake == WAKE_READY ? read(fd, block, sizeof(block)) : -1;
		if (size < 0 && (wake != WAKE_READY || errno == EAGAIN))
			continue;
		if (size <= 0)
			return size ? error_errno("%s", path) : nullptr;
		if (memchr(block, '\0', size))
			return error_failed(
				"%s holds NUL bytes: save a command file as UTF-8, not UTF-16.",
				path);
		text_append(contents, block, size);
	}
	return error_failed("%s: a command file may hold at most %d MB.", path,
			    COMMAND_FILE_MAX >> 20);
}

const char *skip_byte_order_mark(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";
	return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}

struct error *script_run_file(struct cli *cli, const char *path)
{
	AUTO_TEXT struct text contents = {};
	TRY(read_command_file(cli, path, &contents));
	const char *lines = contents.data ? skip_byte_order_mark(contents.data) : "";
	return script_run(cli, &(struct script){.name = path, .next = lines});
}

struct error *cli_capture(struct cli *cli, const char *script, struct text *captured)
{
	struct output *outer = cli->out;
	AUTO_OUTPUT struct output inner = {};
	cli->out = &inner;
	struct error *error = cli_execute_script(cli, script);
	cli->out = outer;
	text_append(captured, inner.buffer.data, inner.buffer.length);
	return error;
}

int block_depth_change(struct cli *cli, const char *line)
{
	line = skip_spaces(line);
	if (take_keyword(&line, "end"))
		return -1;
	struct node *node;
	return succeeded(table_find(cli, &line, &node)) && node->command &&
	       (node->command->flags & COMMAND_OPENS_BLOCK);
}

static struct error *read_to_end(struct cli *cli, bool nests, struct text *block)
{
	struct script *script = cli->private->script;
	for (int depth = 1;;) {
		AUTO_FREE char *prompt = alloc_printf("%*s", MIN(depth, NESTING_MAX), ">");
		AUTO_FREE char *line = script        ? next_script_line(script)
				       : cli->prompt ? cli->prompt(cli, prompt)
						     : nullptr;
		TRY(cli_check_interrupt(cli));
		if (!line)
			return error_create(ERROR_USAGE, "The block has no \"end\".");
		int change = block_depth_change(cli, line);
		depth += nests ? change : MIN(change, 0);
		if (!depth)
			return nullptr;
		AUTO_FREE char *trimmed = trimmed_copy(line);
		text_printf(block, "%s\n", trimmed);
	}
}

struct error *cli_read_block(struct cli *cli, struct text *block)
{
	return read_to_end(cli, true, block);
}

struct error *cli_read_text(struct cli *cli, struct text *block)
{
	return read_to_end(cli, false, block);
}
