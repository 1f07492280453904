/* --interpreter=mi and `new-ui mi`: reading lines and writing records. */
#include "cli/commands/command.h"
#include "cli/mi/mi.h"
#include "cli/startup.h"
#include "support/file.h"

#include <sys/epoll.h>
#include <unistd.h>

static void release_nothing(void *state [[maybe_unused]])
{
}

bool *mi_async_setting(struct cli *cli)
{
	return cli_state(cli, sizeof(bool), release_nothing);
}

static void send_line(struct mi *mi, struct text *record)
{
	text_add_char(record, '\n');
	channel_send(&mi->channel, record->data, record->length);
	text_free(record);
}

void mi_send(struct mi *mi, struct text *record)
{
	out_flush(&mi->console);
	send_line(mi, record);
}

/* A record a line, since clients match what they wait for against whole records. */
static void send_stream(struct mi *mi, char kind, const char *data, size_t length)
{
	struct text records = {};
	for (const char *end = data + length; data < end;) {
		const char *newline = memchr(data, '\n', end - data);
		size_t size = (newline ? newline + 1 : end) - data;
		text_printf(&records, "%s%c", records.length ? "\n" : "", kind);
		mi_quote(&records, data, size);
		data += size;
	}
	if (records.length)
		send_line(mi, &records);
}

void mi_log(struct mi *mi, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = alloc_vprintf(format, arguments);
	va_end(arguments);
	AUTO_OUTPUT struct output line = {};
	out_line(&line, "%s", text);
	out_flush(&mi->console);
	send_stream(mi, '&', line.buffer.data, line.buffer.length);
}

void mi_prompt(struct mi *mi)
{
	struct text prompt = {};
	text_add(&prompt, "(gdb) ");
	mi_send(mi, &prompt);
}

static void show_console(struct output *out, const char *data, size_t length)
{
	send_stream(out->context, '~', data, length);
}

static void forward_output(void *context, int fd [[maybe_unused]], const char *data, size_t length)
{
	send_stream(context, '@', data, length);
}

static void show_warning(void *cli, const char *message)
{
	mi_log(mi_of(cli), "warning: %s", message);
}

/* The next line, to be freed, or null. `refusal` says why it must not be carried out. */
static char *take_line(struct mi *mi, const char **refusal)
{
	for (;;) {
		struct bytes unread = channel_unread(&mi->channel);
		const char *start = (const char *)unread.data;
		const char *newline = memchr(start, '\n', unread.size);
		size_t length = newline ? (size_t)(newline - start) : unread.size;
		bool too_long = length > MESSAGE_SIZE_MAX, skipped = mi->skipping;
		if (!newline && (!length || !(too_long || skipped || mi->channel.ended)))
			return nullptr;
		mi->channel.used += length + (newline != nullptr);
		mi->skipping = !newline;
		if (skipped)
			continue;
		*refusal = too_long                      ? "The line is longer than 4 MiB."
			   : memchr(start, '\0', length) ? "The line holds a NUL byte."
							 : nullptr;
		return alloc_substring(start, length - (length && start[length - 1] == '\r'));
	}
}

/* For the lines of a block, as after `commands`. */
static char *read_block_line(struct cli *cli, const char *prompt)
{
	struct mi *mi = mi_of(cli);
	out_text(&mi->console, prompt);
	const char *refusal = nullptr;
	char *line;
	while (!(line = take_line(mi, &refusal)) && !mi->channel.ended && !cli->quit)
		channel_wait(&mi->channel, cli, true);
	if (!refusal)
		return line;
	free(line);
	return nullptr;
}

/* As in GDB, commands wait for the program to stop unless `mi-async` is on. */
static bool takes_commands(struct mi *mi)
{
	return *mi_async_setting(mi->cli) || !run_is_running(mi->session);
}

/* Carries out every line that is ready. */
static void handle_input(struct mi *mi)
{
	while (!mi->cli->quit) {
		cli_report(mi->cli, run_breakpoint_commands(mi->cli));
		const char *refusal = nullptr;
		AUTO_FREE char *line = takes_commands(mi) ? take_line(mi, &refusal) : nullptr;
		if (!line)
			return;
		mi_execute(mi, line, refusal);
	}
}

static void release_mi(void *state)
{
	struct mi *mi = state;
	if (mi->beside_console) {
		channel_close(&mi->channel);
		close_indirect(&mi->events);
	}
	mi_free_varobjs(mi);
	map_free(&mi->locations);
	map_free(&mi->warned);
	out_free(&mi->console);
	text_free(&mi->registers);
	text_free(&mi->last_stop);
}

struct mi *mi_of(struct cli *cli)
{
	return cli_state(cli, sizeof(struct mi), release_mi);
}

void mi_start(struct mi *mi, struct cli *cli, const char *name)
{
	mi->cli = cli;
	mi->session = cli->session;
	mi->exit_code = -1;
	mi->lists_locations = strcmp(name, "mi2") != 0;
	mi->lists_script = mi->lists_locations && strcmp(name, "mi3") != 0;
	mi->console = (struct output){.sink = show_console, .context = mi};
	running_of(cli); /* so that its text comes before our records */
	run_observe(mi->session, (struct run_observer){mi_notify, mi});
	struct text record = {};
	text_add(&record, "=thread-group-added,id=\"" THREAD_GROUP "\"");
	mi_send(mi, &record);
}

static int run_mi(struct cli *cli, const struct startup *startup)
{
	struct mi *mi = mi_of(cli);
	if (!cli_report(cli, channel_open_standard(&mi->channel, false, forward_output, mi))) {
		channel_close(&mi->channel);
		return EXIT_FAILURE;
	}
	mi_start(mi, cli, startup->interpreter);
	cli->out = &mi->console;
	cli->reporter.warn = show_warning;
	cli->reporter.progress = nullptr;
	cli->prompt = read_block_line;
	if (!startup->quiet)
		print_version(cli->out);
	running_of(cli)->background = true;
	startup_run(cli, startup);
	mi_announce_core(mi);
	mi_prompt(mi);
	for (handle_input(mi); !cli->quit && !channel_broken(&mi->channel); handle_input(mi)) {
		if (mi->channel.ended && takes_commands(mi))
			break;
		channel_wait(&mi->channel, cli, takes_commands(mi));
	}
	run_unobserve(mi->session, (struct run_observer){mi_notify, mi});
	out_flush(&mi->console);
	channel_close(&mi->channel);
	return MAX(cli->exit_status, 0);
}

/* Called from the console's own wait, for input or for the running program. */
static void serve_beside_console(void *context)
{
	struct mi *mi = context;
	if (mi->request)
		return;
	epoll_ctl(mi->events, EPOLL_CTL_DEL, mi->watched, nullptr);
	channel_receive(&mi->channel);
	if (run_is_running(mi->session))
		run_pump(mi->session);
	handle_input(mi);
	if (mi->channel.ended)
		epoll_ctl(mi->events, EPOLL_CTL_DEL, mi->channel.in, nullptr);
	mi->watched = run_event_fd(mi->session);
	epoll_ctl(mi->events, EPOLL_CTL_ADD, mi->watched, &(struct epoll_event){.events = EPOLLIN});
	if (mi->cli->quit)
		cli_interrupt();
}

static bool names_mi(const char *name)
{
	return !strncmp(name, "mi", 2) && (!name[2] || (strchr("234", name[2]) && !name[3]));
}

static struct error *new_ui(struct cli *cli, const char *arguments)
{
	struct mi *mi = mi_of(cli);
	AUTO_FREE char *name = take_word(&arguments);
	if (!*arguments || !names_mi(name))
		return error_create(ERROR_USAGE, "Usage: new-ui mi|mi2|mi3|mi4 TERMINAL");
	if (mi->cli)
		return error_failed("There is an MI interpreter already.");
	AUTO_FREE char *path = parse_path(arguments);
	struct error *error = channel_open_terminal(&mi->channel, path);
	if (!error && (mi->events = epoll_create1(EPOLL_CLOEXEC)) < 0)
		error = error_errno("%s", path);
	if (error) {
		channel_close(&mi->channel);
		return error;
	}
	mi->beside_console = true;
	cli->selection_changed = mi_announce_selection;
	mi->watched = -1;
	epoll_ctl(mi->events, EPOLL_CTL_ADD, mi->channel.in,
		  &(struct epoll_event){.events = EPOLLIN});
	cli_watch(cli, mi->events, serve_beside_console, mi);
	mi_start(mi, cli, name);
	mi_prompt(mi);
	out_text(cli->out, "New UI allocated\n");
	return nullptr;
}

static const struct command commands[] = {
	{.name = "new-ui",
	 .run = new_ui,
	 .usage = "mi|mi2|mi3|mi4 TERMINAL",
	 .help = "Speak GDB/MI on another terminal, beside this console.",
	 .complete = complete_files},
	{0},
};

static void *async_variable(struct cli *cli)
{
	return mi_async_setting(cli);
}

static const struct setting settings[] = {
	{.name = "mi-async",
	 .type = SETTING_BOOL,
	 .variable = async_variable,
	 .help = "Whether GDB/MI commands are read while the program runs."},
	{.name = "target-async",
	 .type = SETTING_BOOL,
	 .variable = async_variable,
	 .help = "The same as mi-async."},
	{0},
};

static const struct topic mi_topic = {"support", "Support facilities", commands, settings};
REGISTER(topic, mi_topic);

static const struct interpreter mi_latest = {"mi", run_mi}, mi2 = {"mi2", run_mi},
				mi3 = {"mi3", run_mi}, mi4 = {"mi4", run_mi};
REGISTER(interpreter, mi_latest);
REGISTER(interpreter, mi2);
REGISTER(interpreter, mi3);
REGISTER(interpreter, mi4);
