/* Parsing the command line. */
#include "cli/startup.h"
#include "config.h"
#include "target/core/core.h"

#include <getopt.h>
#include <unistd.h>

enum option_code {
	OPERAND = 1, /* getopt's own code for one */
	OPTION_ARGS = 256,
	OPTION_BATCH,
	OPTION_BAUD,
	OPTION_CD,
	OPTION_CHILD_RESULT,
	OPTION_CORE,
	OPTION_DIRECTORY,
	OPTION_EARLY_COMMAND,
	OPTION_EARLY_FILE,
	OPTION_COMMAND,
	OPTION_FILE,
	OPTION_HELP,
	OPTION_IGNORED,
	OPTION_INTERPRETER,
	OPTION_JSON,
	OPTION_NO_INIT,
	OPTION_PID,
	OPTION_PROGRAM,
	OPTION_QUIET,
	OPTION_SYSROOT,
	OPTION_TERMINAL,
	OPTION_VERSION,
};

/* clang-format off */
#define FLAG(name, code) {name, no_argument, nullptr, code}
#define VALUE(name, code) {name, required_argument, nullptr, code}
static const struct option options[] = {
	FLAG("args", OPTION_ARGS),
	FLAG("batch", OPTION_BATCH),
	VALUE("b", OPTION_BAUD), VALUE("baud", OPTION_BAUD),
	VALUE("cd", OPTION_CD),
	VALUE("c", OPTION_CORE), VALUE("core", OPTION_CORE),
	VALUE("d", OPTION_DIRECTORY), VALUE("directory", OPTION_DIRECTORY),
	VALUE("iex", OPTION_EARLY_COMMAND), VALUE("init-eval-command", OPTION_EARLY_COMMAND),
	VALUE("ix", OPTION_EARLY_FILE), VALUE("init-command", OPTION_EARLY_FILE),
	VALUE("ex", OPTION_COMMAND), VALUE("eval-command", OPTION_COMMAND),
	VALUE("x", OPTION_FILE), VALUE("command", OPTION_FILE),
	FLAG("h", OPTION_HELP), FLAG("help", OPTION_HELP),
	FLAG("nw", OPTION_IGNORED), FLAG("nowindows", OPTION_IGNORED),
	FLAG("readnow", OPTION_IGNORED),
	VALUE("i", OPTION_INTERPRETER), VALUE("interpreter", OPTION_INTERPRETER),
	FLAG("json", OPTION_JSON),
	FLAG("n", OPTION_NO_INIT), FLAG("nx", OPTION_NO_INIT), FLAG("nh", OPTION_NO_INIT),
	VALUE("p", OPTION_PID), VALUE("pid", OPTION_PID),
	VALUE("e", OPTION_PROGRAM), VALUE("exec", OPTION_PROGRAM), VALUE("se", OPTION_PROGRAM),
	FLAG("q", OPTION_QUIET), FLAG("quiet", OPTION_QUIET), FLAG("silent", OPTION_QUIET),
	FLAG("return-child-result", OPTION_CHILD_RESULT),
	VALUE("sysroot", OPTION_SYSROOT),
	VALUE("tty", OPTION_TERMINAL),
	FLAG("v", OPTION_VERSION), FLAG("version", OPTION_VERSION),
	{},
};
/* clang-format on */

void print_version(struct output *out)
{
	/* Editors choose their MI syntax by the number after "GNU gdb". */
	out_text(out, "GNU gdb (cairn " PACKAGE_VERSION ") 13.1.0\n"
		      "cairn is not GDB: the line above tells editors which commands it speaks.\n");
}

void print_usage(struct output *out)
{
	out_text(out, "usage: cairn [OPTIONS] [PROGRAM [CORE | PID]]\n"
		      "       cairn [OPTIONS] CORE\n"
		      "       cairn [OPTIONS] --args PROGRAM ARG...\n");
	REGISTERED_EACH(it, subcommand)
		out_printf(out, "       cairn %s %s\n", (*it)->name, (*it)->usage);
	out_text(out,
		 "\nA debugger with GDB's commands, whose backtraces say how far to trust them.\n\n"
		 "Options take one dash or two:\n"
		 "  -c CORE             open a core file; - is standard input\n"
		 "  -p PID              attach to a process\n"
		 "  --args              pass what follows the program to it\n"
		 "  --sysroot DIR       find the target's libraries under DIR\n"
		 "  -ex COMMAND         run a command; -iex runs it before loading files\n"
		 "  -x FILE             run a file of commands; -ix runs it before loading files\n"
		 "  -batch              exit after the commands: 0 if all succeeded, else 1\n"
		 "  -return-child-result  exit with the program's status\n"
		 "  --json              print one JSON object a line\n"
		 "  --interpreter=NAME  speak mi (mi2, mi3, mi4) or dap to an editor\n"
		 "  -d DIR              look for source files in DIR\n"
		 "  -cd DIR             change to DIR first\n"
		 "  -tty DEVICE         give the program this terminal\n"
		 "  -b RATE             set a serial line's speed\n"
		 "  -nx                 skip ~/.config/cairn/init\n"
		 "  -q                  skip the greeting\n"
		 "  --version, --help\n\nSubcommands:\n");
	REGISTERED_EACH(it, subcommand)
		out_printf(out, "  %-18s  %s\n", (*it)->name, (*it)->summary);
	out_text(out, "\nType \"help\" at the prompt for the commands.\n");
}

/* Where an option's value is kept; null unless it has just one. */
static const char **value_of_option(struct startup *startup, int code)
{
	switch (code) {
	case OPTION_BAUD:
		return &startup->baud;
	case OPTION_CD:
		return &startup->working_directory;
	case OPTION_CORE:
		return &startup->core;
	case OPTION_INTERPRETER:
		return &startup->interpreter;
	case OPTION_PID:
		return &startup->pid;
	case OPTION_PROGRAM:
		return &startup->program;
	case OPTION_SYSROOT:
		return &startup->sysroot;
	case OPTION_TERMINAL:
		return &startup->terminal;
	default:
		return nullptr;
	}
}

static void apply_option(struct startup *startup, int code)
{
	bool is_file = code == OPTION_FILE || code == OPTION_EARLY_FILE;
	bool early = code == OPTION_EARLY_COMMAND || code == OPTION_EARLY_FILE;
	if (is_file || early || code == OPTION_COMMAND) {
		startup_commands *commands = early ? &startup->early : &startup->late;
		VEC_PUSH(commands, (struct startup_command){optarg, is_file});
	}
	if (code == OPTION_DIRECTORY)
		VEC_PUSH(&startup->source_directories, optarg);
	startup->child_result |= code == OPTION_CHILD_RESULT;
	startup->batch |= code == OPTION_BATCH;
	startup->help |= code == OPTION_HELP;
	startup->json |= code == OPTION_JSON;
	startup->no_init_file |= code == OPTION_NO_INIT;
	startup->quiet |= code == OPTION_QUIET;
	startup->version |= code == OPTION_VERSION;
	const char **value = value_of_option(startup, code);
	if (value)
		*value = optarg;
}

static bool is_number(const char *word)
{
	return *word && !word[strspn(word, "0123456789")];
}

/* The files' contents tell a core from a program, so they may come in either order. */
static struct error *add_operand(struct startup *startup, const char *word)
{
	bool has_target = startup->core || startup->pid;
	if (!has_target && is_number(word) && access(word, F_OK) != 0)
		startup->pid = word;
	else if (!has_target &&
		 (startup->program || strcmp(word, "-") == 0 || core_recognize(word)))
		startup->core = word;
	else if (!startup->program)
		startup->program = word;
	else
		return error_create(ERROR_USAGE,
				    "unexpected \"%s\": give the program's arguments with --args",
				    word);
	return nullptr;
}

static struct error *check_combination(const struct startup *startup, bool wants_arguments)
{
	if (wants_arguments && !startup->arguments)
		return error_create(ERROR_USAGE, "--args needs a program");
	if (startup->pid && !is_number(startup->pid))
		return error_create(ERROR_USAGE, "\"%s\" is not a process ID", startup->pid);
	if (startup->baud && !is_number(startup->baud))
		return error_create(ERROR_USAGE, "\"%s\" is not a baud rate", startup->baud);
	if (startup->pid && startup->core)
		return error_create(ERROR_USAGE, "give a core or a process, not both");
	if (startup->json && startup->interpreter)
		return error_create(ERROR_USAGE, "give --json or --interpreter, not both");
	return nullptr;
}

struct error *startup_parse(struct startup *startup, int argc, char **argv)
{
	bool wants_arguments = false;
	AUTO_VEC VEC(const char *) operands = {};
	for (int code; (code = getopt_long_only(argc, argv, "-:", options, nullptr)) != -1;) {
		if (code == '?')
			return error_create(ERROR_USAGE, "unknown option \"%s\"", argv[optind - 1]);
		if (code == ':')
			return error_create(ERROR_USAGE, "%s needs a value", argv[optind - 1]);
		if (code == OPERAND && wants_arguments) {
			optind--;
			break;
		}
		if (code == OPERAND)
			VEC_PUSH(&operands, optarg);
		wants_arguments |= code == OPTION_ARGS;
		apply_option(startup, code);
	}
	if (wants_arguments && optind < argc) {
		startup->program = argv[optind];
		startup->arguments = &argv[optind + 1];
	}
	for (; !wants_arguments && optind < argc; optind++)
		VEC_PUSH(&operands, argv[optind]);
	if (startup->working_directory && chdir(startup->working_directory) != 0)
		return error_errno("%s", startup->working_directory);
	VEC_EACH(operand, &operands)
		TRY(add_operand(startup, *operand));
	if (startup->interpreter && strcmp(startup->interpreter, "console") == 0)
		startup->interpreter = nullptr;
	return check_combination(startup, wants_arguments);
}

void startup_free(struct startup *startup)
{
	VEC_FREE(&startup->early);
	VEC_FREE(&startup->late);
	VEC_FREE(&startup->source_directories);
}
