/* DAP messages, on a core. Requests that reach the console, files or programs are left out. */
#include "cli/dap/dap.h"
#include "tests/fuzz/fuzz.h"

static bool is_one_of(const char *text, const char *one, const char *other)
{
	return text && (!strcmp(text, one) || !strcmp(text, other));
}

static bool is_harmless(const json_t *message)
{
	const char *command = argument_string(message, "command");
	const char *context = argument_string(json_object_get(message, "arguments"), "context");
	return !is_one_of(command, "launch", "attach") && !is_one_of(context, "repl", "repl");
}

/* Lines become messages of their own, so that mutations need not keep the lengths right. */
static void add_input(struct text *input, const char *data, size_t size)
{
	if (!size || *data != '{') {
		text_append(input, data, size);
		return;
	}
	for (const char *end = data + size; data < end;) {
		const char *newline = memchr(data, '\n', end - data);
		size_t length = (newline ? newline + 1 : end) - data;
		text_printf(input, "Content-Length: %zu\r\n\r\n", length);
		text_append(input, data, length);
		data += length;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cli *cli = cli_create();
	cli->reporter.warn = nullptr;
	if (!succeeded(session_load_program(cli->session, fuzz_fixture("freestanding"))) ||
	    !succeeded(session_open_core(cli->session, fuzz_fixture("core"))))
		abort();
	struct dap dap = {};
	channel_init(&dap.channel);
	dap_start(&dap, cli);
	add_input(&dap.channel.input, (const char *)data, size);
	json_t *message = nullptr;
	while (!succeeded(message_take(&dap.reader, &dap.channel, &message)) || message) {
		if (message && is_harmless(message))
			dap_handle_message(&dap, message);
		else
			json_decref(message);
	}
	dap_finish(&dap);
	cli_destroy(cli);
	return 0;
}
