/* Starting, moving and leaving the program. */
#include "cli/commands/command.h"
#include "cli/commands/files.h"
#include "cli/dap/dap.h"
#include "cli/session/remote.h"

static struct error *initialize(struct dap_request *request)
{
	static const char *const capabilities[] = {
		"supportsConfigurationDoneRequest",
		"supportsFunctionBreakpoints",
		"supportsConditionalBreakpoints",
		"supportsHitConditionalBreakpoints",
		"supportsLogPoints",
		"supportsDataBreakpoints",
		"supportsInstructionBreakpoints",
		"supportsEvaluateForHovers",
		"supportsClipboardContext",
		"supportsSetVariable",
		"supportsSetExpression",
		"supportsValueFormattingOptions",
		"supportsCompletionsRequest",
		"supportsDelayedStackTraceLoading",
		"supportsSteppingGranularity",
		"supportsModulesRequest",
		"supportsReadMemoryRequest",
		"supportsWriteMemoryRequest",
		"supportsDisassembleRequest",
		"supportsTerminateRequest",
		"supportTerminateDebuggee",
	};
	const char *paths = argument_string(request->arguments, "pathFormat");
	if (paths && !strcmp(paths, "uri"))
		return error_failed("cairn names files by their paths, not by URIs.");
	for (size_t i = 0; i < COUNT_OF(capabilities); i++)
		put_flag(request->body, capabilities[i], true);
	json_object_set_new(request->body, "exceptionBreakpointFilters",
			    json_pack("[{ssss}{ssss}]", "filter", "throw", "label", "C++ throw",
				      "filter", "catch", "label", "C++ catch"));
	request->dap->line_shift =
		json_is_false(json_object_get(request->arguments, "linesStartAt1")) ? -1 : 0;
	request->dap->first_column =
		!json_is_false(json_object_get(request->arguments, "columnsStartAt1"));
	request->dap->refetches = argument_flag(request->arguments, "supportsInvalidatedEvent");
	dap_event(request->dap, "initialized", nullptr);
	return nullptr;
}

/* A misspelt configuration must not start the program in a way that was not meant. */
static struct error *check_configuration(const struct dap_request *request)
{
	static const struct {
		const char *name;
		json_type type;
	} known[] = {{"program", JSON_STRING},
		     {"args", JSON_ARRAY},
		     {"cwd", JSON_STRING},
		     {"env", JSON_OBJECT},
		     {"target", JSON_STRING},
		     {"coreFile", JSON_STRING},
		     {"sysroot", JSON_STRING},
		     {"initCommands", JSON_ARRAY},
		     {"attachCommands", JSON_ARRAY},
		     {"stopOnEntry", JSON_TRUE},
		     {"stopAtBeginningOfMainSubprogram", JSON_TRUE}};
	if (request->dap->start != START_NOTHING)
		return error_failed("A program has been launched or attached already.");
	for (size_t i = 0; i < COUNT_OF(known); i++) {
		TRY(check_argument(request->arguments, known[i].name, known[i].type));
		const json_t *array = json_object_get(request->arguments, known[i].name);
		for (size_t n = 0; n < json_array_size(array); n++)
			if (!json_is_string(json_array_get(array, n)))
				return error_failed("\"%s\" must hold only strings.",
						    known[i].name);
	}
	return nullptr;
}

static struct error *run_commands(struct dap_request *request, const char *name)
{
	const json_t *commands = json_object_get(request->arguments, name);
	for (size_t i = 0; i < json_array_size(commands); i++) {
		const char *line = json_string_value(json_array_get(commands, i));
		TRY(error_wrap(cli_execute_script(request->dap->cli, line), "%s", line));
	}
	return nullptr;
}

static void replace(char **string, const char *text)
{
	if (!text || !*text)
		return;
	free(*string);
	*string = alloc_string(text);
}

/* What `launch` and `attach` have in common. */
static struct error *load_files(struct dap_request *request)
{
	TRY(check_configuration(request));
	const char *sysroot = argument_string(request->arguments, "sysroot");
	if (sysroot && *sysroot)
		TRY(set_sysroot(request->dap->cli, sysroot));
	const char *program = argument_string(request->arguments, "program");
	if (program && *program)
		TRY(load_program(request->dap->cli, program));
	return run_commands(request, "initCommands");
}

/* Due once the editor has both named the program and set its breakpoints, in either order. */
static struct error *start_if_ready(struct dap *dap)
{
	enum dap_start start = dap->start;
	if (!dap->configured || start == START_NOTHING || start == START_DONE)
		return nullptr;
	dap->start = START_DONE;
	struct error *error = nullptr;
	if (start == START_LAUNCH)
		error = run_launch(dap->session, dap->launch_until);
	else if (start == START_CONTINUE && !run_is_running(dap->session))
		error = run_resume(dap->session, &(struct motion){.kind = MOVE_CONTINUE});
	else
		dap_announce_attached(dap);
	if (error && !run_has_process(dap->session)) {
		/* Editors make little of a failed configurationDone. */
		out_line(&dap->console, "%s", error->message);
		dap_announce_end(dap);
	}
	return error;
}

static struct error *set_environment(struct session *session, json_t *variables)
{
	const char *name;
	json_t *value;
	json_object_foreach(variables, name, value)
	{
		if (!json_is_string(value) && !json_is_null(value))
			return error_failed("The variable %s must be a string or null.", name);
		run_set_environment(session, name, json_string_value(value));
	}
	return nullptr;
}

/* Breakpoints are only disabled, since an editor deletes its own if told that they have gone. */
static struct error *stop_for_nothing(struct dap *dap)
{
	dap->no_debug = true;
	dap->launch_until = LAUNCH_RUN;
	for (int signal = 1; signal < SIGNAL_COUNT; signal++)
		run_settings(dap->session)->signals[signal] = (struct signal_policy){.pass = true};
	const struct breakpoint *breakpoint;
	for (size_t i = 0; (breakpoint = run_breakpoint_at(dap->session, i)); i++)
		TRY(run_enable_breakpoint(dap->session, breakpoint->number, 0, false));
	return nullptr;
}

static struct error *launch(struct dap_request *request)
{
	struct session *session = request->session;
	const json_t *arguments = request->arguments;
	TRY(load_files(request));
	if (!space_program_path(session->space))
		return error_failed("\"program\" must be given, as a string.");
	TRY(set_environment(session, json_object_get(arguments, "env")));
	struct run_settings *settings = run_settings(session);
	replace(&settings->directory, argument_string(arguments, "cwd"));
	const json_t *words = json_object_get(arguments, "args");
	if (json_is_array(words)) {
		free(settings->arguments);
		settings->arguments = nullptr;
	}
	for (size_t i = 0; i < json_array_size(words); i++)
		run_add_argument(session, json_string_value(json_array_get(words, i)));

	request->dap->launch_until = LAUNCH_RUN;
	if (argument_flag(arguments, "stopAtBeginningOfMainSubprogram"))
		request->dap->launch_until = LAUNCH_TO_MAIN;
	if (argument_flag(arguments, "stopOnEntry"))
		request->dap->launch_until = LAUNCH_AT_ENTRY;
	if (argument_flag(arguments, "noDebug"))
		TRY(stop_for_nothing(request->dap));
	request->dap->start = START_LAUNCH;
	request->dap->launched = true;
	return start_if_ready(request->dap);
}

/* An editor's process picker gives a string. */
static struct error *process_id(const json_t *arguments, int64_t *pid)
{
	const char *name = json_object_get(arguments, "pid") ? "pid" : "processId";
	const char *text = argument_string(arguments, name);
	*pid = argument_integer(arguments, name, 0);
	if (json_object_get(arguments, name) &&
	    ((text && (!take_integer(&text, pid) || *text)) || *pid <= 0))
		return error_failed("\"%s\" must be a process ID.", name);
	return nullptr;
}

static struct error *attach(struct dap_request *request)
{
	struct session *session = request->session;
	const char *address = argument_string(request->arguments, "target");
	const char *core = argument_string(request->arguments, "coreFile");
	int64_t pid = 0;
	TRY(process_id(request->arguments, &pid));
	if (core && (address || pid))
		return error_failed("\"coreFile\" goes with neither \"pid\" nor \"target\".");
	TRY(load_files(request));
	if (core)
		TRY(session_open_core(session, core));
	if (address)
		TRY(session_connect(session, address, pid != 0));
	if (pid)
		TRY(run_attach(session, pid));
	if (!session->target)
		return error_failed("Give one of \"pid\", \"target\" and \"coreFile\".");
	TRY(run_commands(request, "attachCommands"));
	bool go_on = json_is_false(json_object_get(request->arguments, "stopOnEntry"));
	request->dap->start = go_on && run_has_process(session) ? START_CONTINUE : START_STOPPED;
	return start_if_ready(request->dap);
}

static struct error *configuration_done(struct dap_request *request)
{
	request->dap->configured = true;
	return start_if_ready(request->dap);
}

static struct error *move(struct dap_request *request)
{
	struct motion motion = {.kind = request->command->variant};
	const char *granularity = argument_string(request->arguments, "granularity");
	if (granularity && !strcmp(granularity, "instruction"))
		motion.kind = motion.kind == MOVE_STEP   ? MOVE_STEPI
			      : motion.kind == MOVE_NEXT ? MOVE_NEXTI
							 : motion.kind;
	if (!run_has_process(request->session))
		return error_failed("The program is not being run.");
	int64_t number = argument_integer(request->arguments, "threadId", 0);
	if (motion.kind == MOVE_CONTINUE)
		put_flag(request->body, "allThreadsContinued", true);
	else
		TRY(session_thread(request->session, number, &motion.thread));
	return run_resume(request->session, &motion);
}

static struct error *pause_program(struct dap_request *request)
{
	return run_interrupt(request->session);
}

static struct error *terminate(struct dap_request *request)
{
	if (run_has_process(request->session))
		TRY(run_kill(request->session));
	dap_announce_end(request->dap);
	return nullptr;
}

/* Unless told otherwise, it ends only what it launched. */
static struct error *disconnect(struct dap_request *request)
{
	struct dap *dap = request->dap;
	const json_t *choice = json_object_get(request->arguments, "terminateDebuggee");
	bool end = json_is_boolean(choice) ? json_is_true(choice) : dap->launched;
	dap->cli->quit = true;
	if (run_has_process(request->session))
		TRY(end ? run_kill(request->session) : run_detach(request->session));
	dap_announce_end(dap);
	return nullptr;
}

const struct dap_command dap_control_commands[] = {
	{.name = "attach",
	 .run = attach,
	 .flags = DAP_STOPPED | DAP_RESUMES | DAP_ATTACHES | DAP_YIELDS},
	{.name = "configurationDone", .run = configuration_done, .flags = DAP_RESUMES},
	{"continue", move, DAP_STOPPED | DAP_RESUMES, MOVE_CONTINUE},
	{.name = "disconnect", .run = disconnect},
	{.name = "initialize", .run = initialize},
	{.name = "launch", .run = launch, .flags = DAP_STOPPED | DAP_RESUMES},
	{"next", move, DAP_STOPPED | DAP_RESUMES, MOVE_NEXT},
	{.name = "pause", .run = pause_program},
	{"stepIn", move, DAP_STOPPED | DAP_RESUMES, MOVE_STEP},
	{"stepOut", move, DAP_STOPPED | DAP_RESUMES, MOVE_FINISH},
	{.name = "terminate", .run = terminate},
	{0},
};
