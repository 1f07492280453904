/* Parsing a line of GDB/MI, carrying it out and answering it. */
#include "cli/commands/command.h"
#include "cli/mi/mi.h"

enum {
	TOKEN_LENGTH_MAX = 256,
};

struct selection {
	int thread; /* its number, or 0 */
	size_t level;
};

static struct selection selection_of(const struct session *session)
{
	return (struct selection){session->thread ? session->thread->number : 0, session->level};
}

static bool is_selected(const struct session *session, struct selection selection)
{
	struct selection now = selection_of(session);
	return now.thread == selection.thread && now.level == selection.level;
}

const struct mi_command *mi_find_command(const char *name)
{
	static const struct mi_command *const tables[] = {
		mi_stack_commands,      mi_var_commands,  mi_exec_commands,   mi_data_commands,
		mi_breakpoint_commands, mi_file_commands, mi_general_commands};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		for (const struct mi_command *command = tables[i]; command->name; command++)
			if (!strcmp(command->name, name))
				return command;
	return nullptr;
}

struct error *mi_usage(const struct mi_request *request)
{
	const struct mi_command *command = request->command;
	return error_failed("-%s: Usage: %s", command->name, command->usage ? command->usage : "");
}

bool mi_flag(struct mi_request *request, const char *name)
{
	if (!request->count || strcmp(request->words[0], name) != 0)
		return false;
	request->words++;
	request->count--;
	return true;
}

bool mi_option(struct mi_request *request, const char *name, const char **value)
{
	if (request->count < 2 || !mi_flag(request, name))
		return false;
	*value = request->words[0];
	return mi_flag(request, *value);
}

struct error *mi_end_options(struct mi_request *request)
{
	if (mi_flag(request, "--") || !request->count || request->words[0][0] != '-')
		return nullptr;
	return error_failed("-%s: Unknown option ``%s''", request->command->name,
			    request->words[0] + 1);
}

const char *mi_join(struct mi_request *request, size_t first)
{
	AUTO_TEXT struct text joined = {};
	for (size_t i = first; i < request->count; i++)
		text_printf(&joined, "%s%s", i > first ? " " : "", request->words[i]);
	return arena_string(&request->arena, text_string(&joined));
}

struct error *mi_integer_at(struct mi_request *request, size_t index, int64_t least, int64_t *value)
{
	return index < request->count ? mi_parse_integer(request->words[index], least, value)
				      : nullptr;
}

struct scope mi_scope(struct mi_request *request)
{
	return session_selected_scope(request->session, &request->arena);
}

struct error *mi_run_console(struct mi_request *request, const char *line)
{
	struct session *session = request->session;
	struct selection before = selection_of(session);
	TRY(cli_execute(request->mi->cli, line));
	if (before.thread && session->thread && !request->answered && !is_selected(session, before))
		mi_announce_selection(request->mi->cli);
	return nullptr;
}

static struct error *split_words(struct mi_request *request)
{
	AUTO_VEC VEC(const char *) words = {};
	VEC_RESERVE(&words, 1);
	for (const char *rest = request->text; *rest;) {
		const char *word = nullptr;
		TRY(mi_take_word(&request->arena, &rest, &word));
		if (!word)
			break;
		VEC_PUSH(&words, word);
	}
	request->words = arena_copy(&request->arena, words.items, words.count * sizeof(char *));
	request->count = words.count;
	return nullptr;
}

/* Takes the options that every command has. Either number stays as it is if it is not given. */
static struct error *take_context(struct mi_request *request, int64_t *thread, int64_t *level)
{
	for (;;) {
		const char **text = &request->text, *value = nullptr;
		if (take_keyword(text, "--all"))
			continue;
		int64_t *number = take_keyword(text, "--thread")  ? thread
				  : take_keyword(text, "--frame") ? level
								  : nullptr;
		bool group = !number && take_keyword(text, "--thread-group");
		if (!number && !group && !take_keyword(text, "--language"))
			return nullptr;
		TRY(mi_take_word(&request->arena, text, &value));
		if (!value)
			return error_failed("An option lacks its value.");
		if (group && strcmp(value, THREAD_GROUP) != 0)
			return error_failed("Invalid thread group for the --thread-group option");
		if (number)
			TRY(mi_parse_integer(value, 0, number));
	}
}

static struct error *select_context(struct session *session, int64_t number, int64_t level)
{
	struct thread *thread = session->thread;
	if (number >= 0)
		TRY(session_thread(session, number, &thread));
	if (run_is_running(session) || (level < 0 && thread == session->thread))
		return nullptr;
	return session_select(session, thread, MIN(MAX(level, 0), INT32_MAX));
}

static struct error *run_command(struct mi_request *request)
{
	const struct mi_command *command = request->command;
	if (command->flags & MI_STOPPED)
		TRY(editor_need_stop(request->session));
	if (!command->run)
		return mi_run_console(request, arena_printf(&request->arena, "%s %s",
							    command->detail, request->text));
	if (!(command->flags & MI_RAW))
		TRY(split_words(request));
	return request->count < command->least ? mi_usage(request) : command->run(request);
}

static struct error *run_in_context(struct mi_request *request)
{
	struct session *session = request->session;
	int64_t thread = -1, level = -1;
	TRY(take_context(request, &thread, &level));
	struct selection before = selection_of(session);
	TRY(select_context(session, thread, level));
	struct selection during = selection_of(session);
	struct error *error = run_command(request);

	/* --thread and --frame last for one command, unless that moved the selection itself. */
	struct thread *previous = nullptr;
	if (!(request->command->flags & MI_SELECTS) && !request->answered &&
	    is_selected(session, during) && !is_selected(session, before) &&
	    succeeded(session_thread(session, before.thread, &previous)))
		error_destroy(session_select(session, previous, before.level));
	return error;
}

void mi_answer(struct mi_request *request, struct error *error)
{
	struct text record = {};
	text_printf(&record, "%s^%s", request->token, error ? "error" : request->result_class);
	if (error)
		mi_string(&record, "msg", error->message);
	if (!error || !request->command)
		text_add(&record, text_string(&request->results));
	error_destroy(error);
	channel_drain(&request->mi->channel);
	mi_send(request->mi, &record);
}

static struct error *run_line(struct mi_request *request, const char *line)
{
	struct mi *mi = request->mi;
	if (*line != '-') {
		mi_log(mi, "%s", line);
		return mi_run_console(request, line);
	}
	size_t length = strcspn(line, " \t");
	const char *name = arena_substring(&request->arena, line + 1, length - 1);
	request->text = skip_spaces(line + length);
	request->command = mi_find_command(name);
	if (request->command)
		return run_in_context(request);
	mi_string(&request->results, "code", "undefined-command");
	return error_failed("Undefined MI command: %.200s", name);
}

void mi_execute(struct mi *mi, const char *line, const char *refusal)
{
	session_check_files(mi->session);
	struct mi_request request = {.mi = mi, .session = mi->session, .result_class = "done"};
	line = skip_spaces(line);
	size_t digits = strspn(line, "0123456789");
	request.token = arena_substring(&request.arena, line, MIN(digits, TOKEN_LENGTH_MAX));

	line = skip_spaces(line + digits);

	struct output *out = mi->cli->out;
	struct running *running = running_of(mi->cli);
	bool background = running->background;
	running->background = true;
	mi->cli->out = &mi->console;
	mi->request = &request;
	struct error *error = refusal ? error_failed("%s", refusal) : run_line(&request, line);
	mi->request = nullptr;
	mi->cli->out = out;
	running->background = background;
	mi_announce_core(mi);

	if (error && !refusal &&
	    (request.command ? request.command->flags & MI_CONSOLE : *line != '-'))
		mi_log(mi, "%s", error->message);
	if (mi->cli->quit)
		request.result_class = "exit";
	if (error || !request.answered) {
		mi_answer(&request, error);
		if (!mi->cli->quit)
			mi_prompt(mi);
	}
	editor_forget_sources(mi->cli);
	text_free(&request.results);
	arena_free(&request.arena);
}
