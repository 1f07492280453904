/* The editor's debug console: commands and completion. */
#include "cli/commands/table.h"
#include "cli/dap/dap.h"
#include "cli/source.h"

#include <ctype.h>

/* Makes the editor's frame the console's. */
static struct error *select_frame(struct dap_request *request)
{
	struct handle frame = {};
	struct thread *thread = nullptr;
	if (run_is_running(request->session))
		return nullptr;
	TRY(dap_frame(request, &frame));
	if (!frame.thread)
		return nullptr;
	TRY(session_thread(request->session, frame.thread, &thread));
	if (thread != request->session->thread || frame.level != request->session->level)
		source_forget_position(request->dap->cli);
	return session_select(request->session, thread, frame.level);
}

static struct error *run_console(struct dap_request *request, const char *script)
{
	struct cli *cli = request->dap->cli;
	AUTO_OUTPUT struct output captured = {};
	struct text *output = &captured.buffer;
	bool had_process = run_has_process(request->session);
	request->affects_stacks = true;
	cli->out = &captured;
	struct error *error =
		strchr(script, '\n') ? cli_execute_script(cli, script) : cli_execute(cli, script);
	cli->out = &request->dap->console;
	if (cli->quit || (had_process && !run_has_process(request->session)))
		dap_announce_end(request->dap);
	if (error) {
		out_verbatim(&request->dap->console, text_string(output), output->length);
		return error;
	}
	if (output->length && output->data[output->length - 1] == '\n')
		text_truncate(output, output->length - 1);
	put_string(request->body, "result", text_string(output));
	put_integer(request->body, "variablesReference", 0);
	return nullptr;
}

/* The command in a line of the debug console, after any prefix; null for an expression. */
static const char *console_command(struct dap_request *request, const char *line)
{
	line = skip_spaces(line);
	if (take_keyword(&line, "-exec"))
		return line;
	if (*line == '>')
		return line + 1;
	/* A name that can be seen here wins, so that looking at `n` or `c` never moves the program.
	 */
	size_t length = 0;
	while (isalnum((unsigned char)line[length]) || line[length] == '_')
		length++;
	struct scope scope = session_selected_scope(request->session, &request->arena);
	const char *word = arena_substring(&request->arena, line, length);
	struct type *type = nullptr;
	bool names_type = false;
	struct node *node = nullptr;
	if (!length || line[length] == '(' ||
	    !succeeded(table_find(request->dap->cli, &(const char *){line}, &node)))
		return nullptr;
	if (run_is_running(request->session) ||
	    !succeeded(evaluate_type(&scope, word, &type, &names_type)) || names_type ||
	    type_resolve(type)->kind == TYPE_FUNCTION || type->kind == TYPE_UNKNOWN)
		return line;
	/* "p x" is no expression even where there is a variable p. */
	const char *rest = skip_spaces(line + length);
	return isalnum((unsigned char)*rest) || (*rest && strchr("_$", *rest)) ? line : nullptr;
}

struct error *dap_try_command(struct dap_request *request, const char *line, bool *was_command)
{
	request->affects_variables = true;
	TRY(select_frame(request));
	const char *command = console_command(request, line);
	*was_command = command != nullptr;
	return command ? run_console(request, command) : nullptr;
}

/* The protocol counts in UTF-16 code units. Gives the bytes in the first `*units`, or in all. */
static size_t utf16_prefix(const char *text, size_t length, int64_t *units)
{
	size_t at = 0;
	int64_t count = 0;
	while (at < length && count < *units) {
		uint32_t code = 0;
		at += utf8_decode((const uint8_t *)text + at, length - at, &code) ?: 1;
		count += 1 + (code > 0xffff);
	}
	*units = count;
	return at;
}

/* Each takes the place of the word that ends at `caret`, which counts from 0. */
static void put_targets(struct dap *dap, json_t *list, const struct completions *completions,
			int64_t caret)
{
	int64_t length = INT64_MAX;
	if (completions->word)
		utf16_prefix(completions->word, strlen(completions->word), &length);
	VEC_EACH(word, &completions->found) {
		json_t *target = append_object(list);
		put_string(target, "label", *word);
		put_integer(target, "start", caret - length + dap->first_column);
		put_integer(target, "length", length);
	}
}

struct error *dap_complete(struct dap_request *request)
{
	struct dap *dap = request->dap;
	const char *text = nullptr;
	TRY(need_string(request->arguments, "text", &text));
	TRY(select_frame(request));
	int64_t row = argument_integer(request->arguments, "line", 0);
	for (; row > 1 + dap->line_shift && strchr(text, '\n'); row--)
		text = strchr(text, '\n') + 1;
	int64_t caret = MAX(argument_integer(request->arguments, "column", INT64_MAX), 0) -
			dap->first_column;
	const char *line = arena_substring(&request->arena, text,
					   utf16_prefix(text, strcspn(text, "\n"), &caret));
	line = skip_spaces(line + (*line == '>'));
	take_keyword(&line, "-exec");
	CLEANUP(completions_free) struct completions commands = {}, names = {};
	complete_line(dap->cli, line, &commands);
	if (*line && (!strchr(line, ' ') || !commands.found.count))
		complete_line(dap->cli, arena_printf(&request->arena, "print %s", line), &names);
	json_t *list = put_array(request->body, "targets");
	put_targets(dap, list, &commands, caret);
	put_targets(dap, list, &names, caret);
	return nullptr;
}
