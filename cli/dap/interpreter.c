/* --interpreter=dap: reading requests and answering them. */
#include "cli/dap/dap.h"
#include "cli/registry.h"

#include <unistd.h>

enum {
	PATIENCE_SECONDS = 2, /* before a request is given up for one that waits behind it */
};

static json_t *new_event(const char *name, json_t *body)
{
	json_t *event = json_object();
	put_string(event, "type", "event");
	put_string(event, "event", name);
	if (body)
		json_object_set_new(event, "body", body);
	return event;
}

void dap_event(struct dap *dap, const char *name, json_t *body)
{
	out_flush(&dap->console);
	if (dap->request)
		json_array_append_new(dap->held, new_event(name, body));
	else
		message_send(&dap->channel, &dap->last_number, new_event(name, body), nullptr);
}

static void dap_output(struct dap *dap, const char *category, const char *data, size_t length)
{
	AUTO_TEXT struct text text = {};
	/* Colours and carriage returns are kept, since JSON escapes them and editors show them. */
	for (size_t at = 0; at < length;) {
		uint32_t code = 0;
		size_t size = utf8_decode((const uint8_t *)data + at, length - at, &code);
		if (size && code)
			text_append(&text, data + at, size);
		else
			text_add(&text, "\xef\xbf\xbd");
		at += MAX(size, 1);
	}
	json_t *body = json_object();
	put_string(body, "category", category);
	json_object_set_new(body, "output", json_string(text_string(&text)));
	message_send(&dap->channel, &dap->last_number, new_event("output", body), nullptr);
}

static void forward_output(void *context, int fd, const char *data, size_t length)
{
	dap_output(context, fd == STDOUT_FILENO ? "stdout" : "stderr", data, length);
}

static void show_console(struct output *out, const char *data, size_t length)
{
	if (length)
		dap_output(out->context, "console", data, length);
}

static void show_warning(void *context, const char *message)
{
	out_line(&((struct dap *)context)->console, "warning: %s", message);
}

/* An editor has no Ctrl-C, so a request to pause or to leave stands for it. */
static bool is_interrupted(void *context)
{
	struct dap *dap = context;
	if (report_interrupted(&dap->reporter))
		return true;
	struct timespec now;
	if (!request_has(dap, DAP_YIELDS) || clock_gettime(CLOCK_MONOTONIC, &now) ||
	    now.tv_sec - dap->request->began.tv_sec <= PATIENCE_SECONDS)
		return false;
	channel_receive(&dap->channel);
	const char *waiting = (const char *)channel_unread(&dap->channel).data;
	return strstr(waiting, "\"pause\"") || strstr(waiting, "\"disconnect\"") ||
	       strstr(waiting, "\"terminate\"");
}

static struct error *carry_out(struct dap_request *request, const json_t *message)
{
	static const struct dap_command *const tables[] = {
		dap_stack_commands, dap_variable_commands, dap_control_commands,
		dap_breakpoint_commands, dap_memory_commands};
	const char *type = argument_string(message, "type"), *name = nullptr;
	if (!type || strcmp(type, "request") != 0)
		return error_failed("A message must be an object whose \"type\" is \"request\".");
	TRY(need_string(message, "command", &name));
	TRY(check_argument(message, "arguments", JSON_OBJECT));
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		for (const struct dap_command *command = tables[i]; command->name; command++)
			if (!strcmp(command->name, name))
				request->command = command;
	if (!request->command)
		return error_failed("The request \"%.200s\" is not supported.", name);
	session_check_files(request->session);
	if (request->command->flags & DAP_STOPPED)
		TRY(editor_need_stop(request->session));
	request->arguments = json_object_get(message, "arguments");
	return request->command->run(request);
}

/* `message` is null if it could not be read. `body` is JSON. Takes `error`. */
static void respond(struct dap *dap, const json_t *message, const char *body, struct error *error)
{
	const char *command = argument_string(message, "command");
	json_t *response = json_object();
	put_string(response, "type", "response");
	put_integer(response, "request_seq", argument_integer(message, "seq", 0));
	put_string(response, "command", command ? command : "");
	put_flag(response, "success", !error);
	AUTO_TEXT struct text failure = {};
	if (error) {
		put_string(response, "message", error->message);
		/* This is what an editor shows. Braces in the format itself would name variables.
		 */
		json_auto_t *detail =
			json_pack("{s{siss s{so}}}", "error", "id", (int)error->kind + 1, "format",
				  "{reason}", "variables", "reason", json_text(error->message));
		add_json(&failure, detail);
		body = failure.data;
		error_destroy(error);
	}
	out_flush(&dap->console);
	channel_drain(&dap->channel);
	message_send(&dap->channel, &dap->last_number, response, body);
}

/* Not after a watch expression's call, which the editor would then evaluate for ever. */
static void announce_change(const struct dap_request *request)
{
	struct dap *dap = request->dap;
	if (dap->refetches && request->affects_variables && !dap->running && !dap->terminated)
		dap_event(dap, "invalidated",
			  json_pack("{s[ss*]}", "areas", "variables",
				    request->affects_stacks ? "stacks" : nullptr));
}

void dap_handle_message(struct dap *dap, json_t *message)
{
	struct dap_request request = {.dap = dap, .session = dap->session, .body = json_object()};
	clock_gettime(CLOCK_MONOTONIC, &request.began);
	dap->request = &request;
	unsigned generation = dap->session->generation;
	struct error *error = carry_out(&request, message);
	if (dap->session->generation != generation)
		announce_change(&request);
	dap->request = nullptr;
	if (!request.written_body.length)
		add_json(&request.written_body, request.body);
	respond(dap, message, request.written_body.data, error);
	for (size_t i = 0; i < json_array_size(dap->held); i++)
		message_send(&dap->channel, &dap->last_number,
			     json_incref(json_array_get(dap->held, i)), nullptr);
	json_array_clear(dap->held);
	editor_forget_sources(dap->cli);
	text_free(&request.written_body);
	json_decref(request.body);
	arena_free(&request.arena);
	json_decref(message);
}

/* False if there is no whole message. */
static bool handle_input(struct dap *dap)
{
	json_t *message = nullptr;
	struct error *error = message_take(&dap->reader, &dap->channel, &message);
	if (error)
		respond(dap, nullptr, nullptr, error);
	else if (message)
		dap_handle_message(dap, message);
	return error || message;
}

/* Until the editor has gone, or with `once`, until a message has been answered. */
static void serve(struct dap *dap, bool once)
{
	while (!dap->cli->quit && !channel_broken(&dap->channel)) {
		cli_report(dap->cli, run_breakpoint_commands(dap->cli));
		out_flush(&dap->console);
		bool answered = handle_input(dap);
		if (answered ? once : dap->channel.ended)
			return;
		if (!answered)
			channel_wait(&dap->channel, dap->cli, true);
	}
}

void dap_start(struct dap *dap, struct cli *cli)
{
	dap->cli = cli;
	dap->session = cli->session;
	dap->console = (struct output){.sink = show_console, .context = dap};
	dap->held = json_array();
	cli->out = &dap->console;
	dap->reporter = cli->reporter;
	cli->reporter = (struct reporter){show_warning, nullptr, is_interrupted, dap};
	running_of(cli)->background = running_of(cli)->quiet = true;
}

void dap_finish(struct dap *dap)
{
	dap->cli->reporter = dap->reporter;
	out_flush(&dap->console);
	out_free(&dap->console);
	channel_close(&dap->channel);
	dap_forget_handles(dap);
	dap_free_breakpoints(dap);
	VEC_FREE(&dap->handles);
	json_decref(dap->held);
}

static int run_dap(struct cli *cli, const struct startup *startup)
{
	struct dap dap = {};
	if (!cli_report(cli, channel_open_standard(&dap.channel, true, forward_output, &dap))) {
		channel_close(&dap.channel);
		return EXIT_FAILURE;
	}
	struct output *out = cli->out;
	dap_start(&dap, cli);
	/* Start-up commands may print, and no event may precede the answer to `initialize`. */
	serve(&dap, true);
	startup_run(cli, startup);
	struct run_observer observer = {dap_notify, &dap};
	run_observe(dap.session, observer);
	serve(&dap, false);
	run_unobserve(dap.session, observer);
	dap_finish(&dap);
	cli->out = out;
	return MAX(cli->exit_status, 0);
}

static const struct interpreter dap_interpreter = {"dap", run_dap};
REGISTER(interpreter, dap_interpreter);
