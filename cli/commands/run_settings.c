/* What a program starts with, and what happens when it forks or gets a signal. */
#include "cli/commands/running.h"

#include <signal.h>

static void *arguments_of(struct cli *cli)
{
	return &run_settings(cli->session)->arguments;
}

static void *directory_of(struct cli *cli)
{
	return &run_settings(cli->session)->directory;
}

static void *terminal_of(struct cli *cli)
{
	return &run_settings(cli->session)->terminal;
}

static void *pending_of(struct cli *cli)
{
	return &running_of(cli)->pending_breakpoints;
}

static void *thread_events_of(struct cli *cli)
{
	return &running_of(cli)->print_threads;
}

static void *process_events_of(struct cli *cli)
{
	return &running_of(cli)->print_processes;
}

static const char *const switches[] = {"on", "off", nullptr};
static const char *const fork_sides[] = {"parent", "child", nullptr};
static const char *const lock_modes[] = {"off", "on", "step", nullptr};
static const char *const pending_modes[] = {"auto", "on", "off", nullptr};

static struct error *set_randomization(struct cli *cli, const char *value)
{
	bool disable = true;
	TRY(parse_switch(value, &disable));
	run_settings(cli->session)->randomize = !disable;
	return nullptr;
}

static void show_randomization(struct cli *cli, struct text *value)
{
	text_add(value, switches[run_settings(cli->session)->randomize]);
}

static struct error *set_fork_side(struct cli *cli, const char *value)
{
	int choice = 0;
	TRY(parse_choice(fork_sides, value, &choice));
	run_settings(cli->session)->follow_child = choice;
	return nullptr;
}

static void show_fork_side(struct cli *cli, struct text *value)
{
	text_add(value, fork_sides[run_settings(cli->session)->follow_child]);
}

static struct error *set_locking(struct cli *cli, const char *value)
{
	int choice = 0;
	TRY(parse_choice(lock_modes, value, &choice));
	run_settings(cli->session)->lock_scheduler = choice == 1;
	run_settings(cli->session)->lock_when_stepping = choice == 2;
	return nullptr;
}

static void show_locking(struct cli *cli, struct text *value)
{
	const struct run_settings *settings = run_settings(cli->session);
	text_add(value, lock_modes[settings->lock_when_stepping ? 2 : settings->lock_scheduler]);
}

static struct error *set_environment(struct cli *cli, const char *arguments)
{
	size_t length = strcspn(arguments, "= \t");
	if (!length)
		return error_create(ERROR_USAGE,
				    "Argument required (environment variable and value).");
	AUTO_FREE char *name = alloc_substring(arguments, length);
	const char *value = skip_spaces(arguments + length);
	run_set_environment(cli->session, name, *value == '=' ? skip_spaces(value + 1) : value);
	return nullptr;
}

static struct error *unset_environment(struct cli *cli, const char *arguments)
{
	if (!*arguments)
		TRY(cli_confirm(cli, "Delete all environment variables?"));
	run_set_environment(cli->session, *arguments ? arguments : nullptr, nullptr);
	return nullptr;
}

static struct error *show_environment(struct cli *cli, const char *name)
{
	size_t length = strlen(name);
	for (char *const *variable = run_environment(cli->session); *variable; variable++) {
		if (!length) {
			out_printf(cli->out, "%s\n", *variable);
		} else if (strncmp(*variable, name, length) == 0 && (*variable)[length] == '=') {
			out_printf(cli->out, "%s = %s\n", name, *variable + length + 1);
			return nullptr;
		}
	}
	if (length)
		out_printf(cli->out, "Environment variable \"%s\" not defined.\n", name);
	return nullptr;
}

static void print_policies(struct cli *cli, uint64_t signals)
{
	out_text(cli->out, "Signal        Stop\tPrint\tPass to program\tDescription\n");
	for (int signal = 1; signal < SIGNAL_COUNT; signal++) {
		const struct signal_policy *policy = &run_settings(cli->session)->signals[signal];
		if (signals & signal_mask(signal))
			out_printf(cli->out, "%-14s%s\t%s\t%s\t\t%s\n", signal_name(signal),
				   policy->stop ? "Yes" : "No", policy->print ? "Yes" : "No",
				   policy->pass ? "Yes" : "No", signal_description(signal));
	}
}

/* A name, a number, a range of numbers or "all"; 0 for anything else. */
static uint64_t parse_signals(const char *word)
{
	if (strcmp(word, "all") == 0)
		return ~(signal_mask(SIGINT) | signal_mask(SIGTRAP) | signal_mask(32) |
			 signal_mask(33));
	int first = signal_named(word), last = first;
	if (!first && (!take_range(&word, &first, &last) || first < 1 || last >= SIGNAL_COUNT))
		return 0;
	uint64_t signals = 0;
	for (; first <= last; first++)
		signals |= signal_mask(first);
	return signals;
}

/* To stop is also to print, and so not to print is not to stop. */
static bool apply_action(const char *word, struct signal_policy *policy)
{
	bool on = strncmp(word, "no", 2) != 0;
	word += on ? 0 : 2;
	if (take_abbreviation(&word, "stop", 1))
		*policy = (struct signal_policy){on, policy->print || on, policy->pass};
	else if (take_abbreviation(&word, "print", 2))
		*policy = (struct signal_policy){policy->stop && on, on, policy->pass};
	else if (take_abbreviation(&word, "pass", 2))
		policy->pass = on;
	else if (take_abbreviation(&word, "ignore", 1))
		policy->pass = !on;
	else
		return false;
	return true;
}

static struct error *handle(struct cli *cli, const char *arguments)
{
	struct run_settings changed = *run_settings(cli->session);
	uint64_t signals = 0;
	for (const char *rest = arguments; *rest;) {
		AUTO_FREE char *word = take_word(&rest);
		uint64_t named = parse_signals(word);
		signals |= named;
		if (!named && !apply_action(word, &changed.signals[0]))
			return error_create(ERROR_USAGE, "Unrecognized flag word: \"%s\".", word);
		for (int signal = 1; !named && signal < SIGNAL_COUNT; signal++)
			if (signals & signal_mask(signal))
				apply_action(word, &changed.signals[signal]);
	}
	if (!signals)
		return error_create(ERROR_USAGE, "Argument required (signal to handle).");
	*run_settings(cli->session) = changed;
	if (!cli->batch)
		print_policies(cli, signals);
	return nullptr;
}

static struct error *info_signals(struct cli *cli, const char *arguments)
{
	uint64_t signals = *arguments ? parse_signals(arguments) : UINT64_MAX;
	if (!signals)
		return error_failed("There is no signal %s.", arguments);
	print_policies(cli, signals);
	return nullptr;
}

static void complete_signals([[maybe_unused]] struct cli *cli, struct completions *completions)
{
	static const char *const words[] = {"all",     "stop", "nostop", "print",
					    "noprint", "pass", "nopass"};
	for (int signal = 1; signal < SIGNAL_COUNT; signal++)
		completions_offer(completions, signal_name(signal));
	for (size_t i = 0; i < COUNT_OF(words); i++)
		completions_offer(completions, words[i]);
}

static struct error *set_terminal(struct cli *cli, const char *arguments)
{
	AUTO_FREE char *line = alloc_printf("set inferior-tty %s", arguments);
	return cli_execute(cli, line);
}

static const struct command commands[] = {
	{.name = "tty",
	 .run = set_terminal,
	 .usage = "[DEVICE]",
	 .complete = complete_files,
	 .help = "Short for \"set inferior-tty\"."},
	{.name = "set environment",
	 .run = set_environment,
	 .usage = "NAME [=] VALUE",
	 .help = "Set an environment variable for the next run."},
	{.name = "unset environment",
	 .run = unset_environment,
	 .usage = "[NAME]",
	 .help = "Remove one environment variable, or all, for the next run."},
	{.name = "show environment",
	 .run = show_environment,
	 .usage = "[NAME]",
	 .help = "Show the environment that the next run gets."},
	{.name = "handle",
	 .run = handle,
	 .usage = "SIGNAL... ACTION...",
	 .complete = complete_signals,
	 .help = "Say what happens when the program gets a signal.\n"
		 "Signals are names, numbers, ranges or \"all\". The actions are stop, nostop, "
		 "print,\n"
		 "noprint, pass and nopass."},
	{.name = "info signals",
	 .aliases = "info handle",
	 .run = info_signals,
	 .usage = "[SIGNAL]",
	 .complete = complete_signals,
	 .help = "Show what happens when the program gets a signal."},
	{0},
};

static const struct setting settings[] = {
	{.name = "args",
	 .type = SETTING_STRING,
	 .variable = arguments_of,
	 .help = "The program's arguments, which a shell expands."},
	{.name = "cwd",
	 .type = SETTING_PATH,
	 .variable = directory_of,
	 .help = "The directory that the program starts in."},
	{.name = "inferior-tty",
	 .type = SETTING_PATH,
	 .variable = terminal_of,
	 .help = "The terminal that the program gets in place of ours."},
	{.name = "disable-randomization",
	 .type = SETTING_CUSTOM,
	 .choices = switches,
	 .set = set_randomization,
	 .show = show_randomization,
	 .help = "Whether the program's addresses are the same in every run."},
	{.name = "follow-fork-mode",
	 .type = SETTING_CUSTOM,
	 .choices = fork_sides,
	 .set = set_fork_side,
	 .show = show_fork_side,
	 .help = "Which process is debugged after a fork.\nThe other runs on without breakpoints."},
	{.name = "scheduler-locking",
	 .type = SETTING_CUSTOM,
	 .choices = lock_modes,
	 .set = set_locking,
	 .show = show_locking,
	 .help = "Whether the other threads stay stopped: never, always, or during steps."},
	{.name = "print thread-events",
	 .type = SETTING_BOOL,
	 .variable = thread_events_of,
	 .help = "Whether threads are announced as they start and exit."},
	{.name = "print inferior-events",
	 .type = SETTING_BOOL,
	 .variable = process_events_of,
	 .help = "Whether forks, detaching and killing are announced."},
	{.name = "breakpoint pending",
	 .type = SETTING_CHOICE,
	 .choices = pending_modes,
	 .variable = pending_of,
	 .help = "Whether a location that is not found waits for a library.\n"
		 "With auto, cairn asks on a terminal, and elsewhere waits."},
	{0},
};

static const struct topic run_setup = {"running", "Running the program", commands, settings};
REGISTER(topic, run_setup);
