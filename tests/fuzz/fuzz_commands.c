/* Command lines and command files, on a core. Commands that reach outside cairn are disarmed. */
#include "cli/commands/table.h"
#include "cli/private.h"
#include "tests/fuzz/fuzz.h"

#include <signal.h>
#include <sys/time.h>

enum {
	PATIENCE_US = 20'000, /* of CPU time, before Ctrl-C is pressed for the user */
};

/* Each of these allows its subcommands too. A command that is not listed never runs. */
static bool is_harmless(const char *name)
{
	static const char *const allowed[] = {
		"alias",
		"apropos",
		"awatch",
		"backtrace",
		"break",
		"clear",
		"commands",
		"complete",
		"condition",
		"define",
		"delete",
		"disable",
		"disassemble",
		"display",
		"document",
		"down",
		"dprintf",
		"echo",
		"enable",
		"eval",
		"faas",
		"find",
		"forward-search",
		"frame",
		"reverse-search",
		"taas",
		"tfaas",
		"handle",
		"help",
		"if",
		"ignore",
		"info",
		"list",
		"loop_break",
		"loop_continue",
		"output",
		"print",
		"printf",
		"ptype",
		"rbreak",
		"select-frame",
		"set backtrace",
		"set confirm",
		"set height",
		"set listsize",
		"set print",
		"set prompt",
		"set unwind",
		"set variable",
		"show",
		"tbreak",
		"thread",
		"undisplay",
		"up",
		"watch",
		"whatis",
		"while",
		"with",
		"x",
	};
	for (size_t i = 0; i < COUNT_OF(allowed); i++) {
		size_t length = strlen(allowed[i]);
		if (strncmp(name, allowed[i], length) == 0 &&
		    (!name[length] || name[length] == ' '))
			return true;
	}
	return strcmp(name, "set") == 0;
}

static struct error *refuse(struct cli *, const char *)
{
	return error_failed("Not here.");
}

/* Done in the table, so that `eval`, `alias`, `with` and `define` lead nowhere else. */
static void disarm(struct node *node)
{
	static const struct command refusal = {
		.name = "refused", .run = refuse, .help = "Refused."};
	for (; node; node = node->sibling) {
		AUTO_TEXT struct text name = {};
		node_name(node, &name);
		if ((node->command || node->setting) && !is_harmless(name.data)) {
			node->command = &refusal;
			node->setting = nullptr;
		}
		disarm(node->children);
	}
}

static void press_ctrl_c(int)
{
	cli_interrupt();
}

/* A loop of the user's own is no fault, but one that ignores Ctrl-C is. */
static void interrupt_every(suseconds_t microseconds)
{
	struct sigaction action = {.sa_handler = press_ctrl_c, .sa_flags = SA_RESTART};
	sigaction(SIGVTALRM, &action, nullptr);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, microseconds}, {0, microseconds}},
		  nullptr);
}

static void discard(struct output *, const char *, size_t)
{
}

static char *untyped; /* the rest of the input */

static char *next_line(struct cli *, const char *)
{
	const char *line = strsep(&untyped, "\n");
	return line ? alloc_string(line) : nullptr;
}

/* As at the prompt: Tab, then Enter, and an error ends nothing. */
static void type_lines(struct cli *cli, char *lines)
{
	untyped = lines;
	cli->prompt = next_line;
	while (untyped) {
		AUTO_FREE char *line = next_line(cli, "");
		struct completions completions = {};
		complete_line(cli, line, &completions);
		completions_free(&completions);
		error_destroy(cli_execute(cli, line));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cli *cli = cli_create();
	cli->reporter.warn = nullptr;
	cli->reporter.progress = nullptr;
	cli->confirm = false;
	cli->out->sink = discard;
	cli->out->json = size % 3 == 1;
	cli->out->terminal = cli->out->colour = size % 3 == 2;
	if (!succeeded(session_load_program(cli->session, fuzz_fixture("freestanding"))) ||
	    !succeeded(session_open_core(cli->session, fuzz_fixture("core"))))
		abort();
	disarm(table_root(cli)->children);

	interrupt_every(PATIENCE_US);
	AUTO_FREE char *lines = alloc_substring((const char *)data, size);
	if (size && *data == '#')
		error_destroy(script_run_file(cli, fuzz_file((struct bytes){data, size})));
	else
		type_lines(cli, lines);
	interrupt_every(0);
	signals_take(cli);
	cli_destroy(cli);
	return 0;
}
