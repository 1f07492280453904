/* -gdb-*, -list-*, -environment-* and other commands about the debugger itself. */
#include "cli/commands/files.h"
#include "cli/commands/table.h"
#include "cli/mi/mi.h"
#include "cli/source.h"

#include <inttypes.h>
#include <unistd.h>

static struct error *do_nothing(struct mi_request *request [[maybe_unused]])
{
	return nullptr;
}

static struct error *leave(struct mi_request *request)
{
	request->mi->cli->quit = true;
	return nullptr;
}

static struct error *show(struct mi_request *request)
{
	struct cli *cli = request->mi->cli;
	const char *line = arena_printf(&request->arena, "show %s", request->text), *rest = line;
	struct node *node = nullptr;
	TRY(table_find(cli, &rest, &node));
	if (!node->setting)
		return mi_run_console(request, line);
	AUTO_TEXT struct text value = {};
	TRY(setting_value(cli, node->setting->name, &value));
	mi_string(&request->results, "value", text_string(&value));
	return nullptr;
}

static struct error *interpreter_exec(struct mi_request *request)
{
	if (strcmp(request->words[0], "console") != 0)
		return error_failed("-interpreter-exec: could not find interpreter \"%s\"",
				    request->words[0]);
	for (size_t i = 1; i < request->count; i++)
		TRY(mi_run_console(request, request->words[i]));
	return nullptr;
}

static void add_words(struct text *record, const char *name, const char *const *words, size_t count)
{
	mi_open(record, name, '[');
	for (size_t i = 0; i < count; i++)
		mi_string(record, nullptr, words[i]);
	mi_close(record, ']');
}

static struct error *list_features(struct mi_request *request)
{
	static const char *const features[] = {
		"frozen-varobjs",
		"pending-breakpoints",
		"thread-info",
		"data-read-memory-bytes",
		"breakpoint-notifications",
		"info-gdb-mi-command",
		"undefined-command-error-code",
		"exec-run-start-option",
		"data-disassemble-a-option",
		"frame-reliability",
	};
	add_words(&request->results, "features", features, COUNT_OF(features));
	return nullptr;
}

static struct error *list_target_features(struct mi_request *request)
{
	add_words(&request->results, "features", (const char *const[]){"async"},
		  *mi_async_setting(request->mi->cli));
	return nullptr;
}

static struct error *list_thread_groups(struct mi_request *request)
{
	const struct session *session = request->session;
	struct text *record = &request->results;
	const char *recurse = "0";
	if (mi_flag(request, "--available"))
		return error_failed("cairn does not list processes; give a process ID.");
	mi_option(request, "--recurse", &recurse);
	if (mi_flag(request, THREAD_GROUP)) {
		mi_add_threads(request->mi, record, 0);
		return nullptr;
	}
	if (request->count)
		return error_failed("Invalid thread group id: %s", request->words[0]);
	mi_open(record, "groups", '[');
	mi_open(record, nullptr, '{');
	mi_string(record, "id", THREAD_GROUP);
	mi_string(record, "type", "process");
	if (session->target && session->target->threads.count)
		mi_integer(record, "pid", session->target->pid);
	else if (request->mi->exit_code >= 0)
		mi_printf(record, "exit-code", "%#" PRIo64, request->mi->exit_code);
	mi_string(record, "executable",
		  session->space->program ? session->space->program->path : nullptr);
	if (strcmp(recurse, "0") != 0)
		mi_add_threads(request->mi, record, 0);
	mi_close(record, '}');
	mi_close(record, ']');
	return nullptr;
}

static struct error *describe_command(struct mi_request *request)
{
	const char *name = request->words[0];
	mi_open(&request->results, "command", '{');
	mi_string(&request->results, "exists",
		  mi_find_command(name + (*name == '-')) ? "true" : "false");
	mi_close(&request->results, '}');
	return nullptr;
}

static struct error *complete(struct mi_request *request)
{
	const char *line = request->words[0];
	CLEANUP(completions_free) struct completions completions = {};
	complete_line(request->mi->cli, line, &completions);
	int kept = (int)(strlen(line) - (completions.word ? strlen(completions.word) : 0));
	if (completions.found.count) {
		const char *first = completions.found.items[0];
		size_t common = strlen(first);
		VEC_EACH(word, &completions.found)
			while (strncmp(first, *word, common) != 0)
				common--;
		mi_printf(&request->results, "completion", "%.*s%.*s", kept, line, (int)common,
			  first);
	}
	mi_open(&request->results, "matches", '[');
	VEC_EACH(word, &completions.found)
		mi_printf(&request->results, nullptr, "%.*s%s", kept, line, *word);
	mi_close(&request->results, ']');
	mi_string(&request->results, "max_completions_reached", "0");
	return nullptr;
}

static struct error *set_terminal(struct mi_request *request)
{
	struct run_settings *settings = run_settings(request->session);
	free(settings->terminal);
	settings->terminal = request->count ? alloc_string(request->words[0]) : nullptr;
	return nullptr;
}

static struct error *show_terminal(struct mi_request *request)
{
	mi_string(&request->results, "inferior_tty_terminal",
		  run_settings(request->session)->terminal);
	return nullptr;
}

static struct error *set_directory(struct mi_request *request)
{
	return change_directory(request->mi->cli, request->words[0]);
}

static struct error *show_directory(struct mi_request *request)
{
	AUTO_FREE char *path = getcwd(nullptr, 0);
	mi_string(&request->results, "cwd", path);
	return path ? nullptr : error_errno("The working directory");
}

static struct error *source_directories(struct mi_request *request)
{
	struct cli *cli = request->mi->cli;
	if (mi_flag(request, "-r"))
		TRY(cli_execute(cli, "set directories"));
	while (request->count)
		source_add_directories(cli, request->words[--request->count]);
	AUTO_TEXT struct text value = {};
	TRY(setting_value(cli, "directories", &value));
	mi_string(&request->results, "source-path", text_string(&value));
	return nullptr;
}

static struct error *program_path(struct mi_request *request)
{
	const char *path = getenv("PATH");
	if (!mi_flag(request, "-r"))
		for (char *const *variable = run_environment(request->session); *variable;
		     variable++)
			if (!strncmp(*variable, "PATH=", strlen("PATH=")))
				path = *variable + strlen("PATH=");
	path = arena_string(&request->arena, path ? path : "");
	while (request->count)
		path = arena_printf(&request->arena, "%s%s%s", request->words[--request->count],
				    *path ? ":" : "", path);
	run_set_environment(request->session, "PATH", path);
	mi_string(&request->results, "path", path);
	return nullptr;
}

static struct error *use_location_lists(struct mi_request *request)
{
	request->mi->lists_locations = true;
	return nullptr;
}

static struct error *use_script_lists(struct mi_request *request)
{
	request->mi->lists_script = true;
	return nullptr;
}

const struct mi_command mi_general_commands[] = {
	{.name = "complete", .run = complete, .usage = "TEXT", .least = 1},
	{.name = "enable-frame-filters", .run = do_nothing},
	{.name = "environment-cd", .run = set_directory, .usage = "DIRECTORY", .least = 1},
	{.name = "environment-directory", .run = source_directories},
	{.name = "environment-path", .run = program_path},
	{.name = "environment-pwd", .run = show_directory},
	{.name = "fix-breakpoint-script-output", .run = use_script_lists},
	{.name = "fix-multi-location-breakpoint-output", .run = use_location_lists},
	{.name = "gdb-exit", .run = leave},
	{.name = "gdb-set", .detail = "set"},
	{.name = "gdb-show", .run = show, .flags = MI_RAW},
	{.name = "gdb-version", .detail = "show version"},
	{.name = "inferior-tty-set", .run = set_terminal},
	{.name = "inferior-tty-show", .run = show_terminal},
	{.name = "info-gdb-mi-command", .run = describe_command, .usage = "NAME", .least = 1},
	{.name = "interpreter-exec",
	 .run = interpreter_exec,
	 .usage = "console COMMAND...",
	 .least = 2,
	 .flags = MI_CONSOLE},
	{.name = "list-features", .run = list_features},
	{.name = "list-target-features", .run = list_target_features},
	{.name = "list-thread-groups", .run = list_thread_groups},
	{0},
};
