/* GDB's settings that cairn has in one way only, which init files and editors still set. */
#include "cli/commands/command.h"
#include "cli/commands/files.h"
#include "cli/session/run.h"

#include <strings.h>

static bool is_one_of(const char *value, const char *const *words)
{
	while (*words && strcasecmp(value, *words) != 0)
		words++;
	return *words;
}

/* What cairn does in only one way can be set to that way alone. */
#define FIXED(identifier, reason, shown, ...)                                                      \
	static struct error *set_##identifier(struct cli *cli [[maybe_unused]], const char *value) \
	{                                                                                          \
		static const char *const accepted[] = {shown, __VA_ARGS__, nullptr};               \
		return is_one_of(value, accepted) ? nullptr : error_failed("%s", reason);          \
	}                                                                                          \
	static void show_##identifier(struct cli *cli [[maybe_unused]], struct text *value)        \
	{                                                                                          \
		text_add(value, shown);                                                            \
	}

FIXED(all_stop, "cairn stops all threads together; non-stop mode is not supported.", "off", "0",
      "no")
FIXED(off, "cairn supports only \"off\" here.", "off", "0", "no")
FIXED(on, "cairn supports only \"on\" here.", "on", "1", "yes", "")
FIXED(charset, "cairn reads and writes text as UTF-8.", "UTF-8", "auto", "ASCII", "US-ASCII")
FIXED(wide_charset, "cairn reads wide strings as Unicode.", "auto", "UTF-32", "UTF-16")
FIXED(language, "cairn's expressions are C and C++.", "auto", "c", "c++", "local")
FIXED(any, "\"on\" or \"off\" expected.", "off", "on", "0", "1", "auto", "yes", "no", "")

FIXED(decimal, "cairn reads plain numbers as decimal; write 0x before hex.", "10", "0xa", "012")
FIXED(entry_values, "\"default\" or \"no\" expected.", "default", "no")
FIXED(demangling, "cairn reads the names of the Itanium C++ ABI.", "auto", "gnu-v3")
FIXED(python, "\"none\", \"message\" or \"full\" expected.", "none", "message", "full")

static struct error *set_ignored(struct cli *, const char *)
{
	return nullptr;
}

static void show_ignored(struct cli *, struct text *)
{
}

static struct error *set_prefix(struct cli *cli, const char *value)
{
	AUTO_FREE char *path = parse_path(value);
	return set_sysroot(cli, path);
}

static void show_prefix(struct cli *cli, struct text *value)
{
	error_destroy(setting_value(cli, "sysroot", value));
}

#define SETTING(words, identifier, text) \
	{.name = (words),                \
	 .type = SETTING_CUSTOM,         \
	 .help = (text),                 \
	 .set = set_##identifier,        \
	 .show = show_##identifier}

static const struct setting settings[] = {
	SETTING("non-stop", all_stop, "Always off: all threads stop together."),
	SETTING("stop-on-solib-events", any,
		"Has no effect: breakpoints follow libraries by themselves."),
	SETTING("auto-solib-add", any, "Has no effect: symbols are read when they are needed."),
	SETTING("new-console", off, "Always off: the program gets no window of its own."),
	SETTING("detach-on-fork", on, "Always on: one process is debugged at a time."),
	SETTING("interactive-mode", any, "Has no effect: questions are asked only on a terminal."),
	SETTING("print sevenbit-strings", any, "Has no effect: text is UTF-8."),
	SETTING("print demangle", on, "Always on: names are shown as in the source."),
	SETTING("print asm-demangle", on, "Always on, as print demangle is."),
	SETTING("mem inaccessible-by-default", off, "Always off: any address may be tried."),
	SETTING("python print-stack", python, "Has no effect: there is no Python."),
	SETTING("charset", charset, "Always UTF-8."),
	SETTING("host-charset", charset, "Always UTF-8."),
	SETTING("target-charset", charset, "Always UTF-8."),
	SETTING("target-wide-charset", wide_charset,
		"Always UTF-16 or UTF-32, by the character's size."),
	SETTING("verbose", off, "Always off."),
	SETTING("editing", on, "Always on, at a terminal."),
	SETTING("auto-load safe-path", ignored, "Has no effect: no script is loaded unasked."),
	SETTING("max-value-size", ignored,
		"Has no effect: a larger value than 1 MiB is read in parts."),
	SETTING("auto-load python-scripts", any, "Has no effect: there is no Python."),
	SETTING("print symbol", on,
		"Always on: a pointer is shown with the symbol that it points to."),
	SETTING("print entry-values", entry_values, "Has no effect: they are shown where known."),
	SETTING("disassemble-next-line", off, "Always off; try display/i $pc."),
	SETTING("style sources", any, "Has no effect: source lines are not coloured."),
	SETTING("history remove-duplicates", ignored,
		"Has no effect: a line that repeats the one before is not kept."),
	SETTING("history expansion", any, "Has no effect: ! starts a shell command."),
	SETTING("auto-load local-gdbinit", any, "Has no effect: .gdbinit is never read."),
	SETTING("index-cache enabled", any, "Has no effect: cairn has a cache of its own."),
	SETTING("print vtbl", any, "Has no effect: a virtual table is shown by its name."),
	SETTING("demangle-style", demangling, "Always auto."),
	SETTING("startup-with-shell", on, "Always on: a shell expands the program's arguments."),
	SETTING("step-mode", off, "Always off: step passes over functions without lines."),
	SETTING("can-use-hw-watchpoints", on, "Always on: watchpoints use the debug registers."),
	SETTING("input-radix", decimal, "Always 10."),
	{.name = "solib-absolute-prefix",
	 .type = SETTING_CUSTOM,
	 .help = "The same as sysroot.",
	 .set = set_prefix,
	 .show = show_prefix},
	SETTING("language", language, "Always C and C++ together."),
	{0},
};

static struct error *target_native(struct cli *cli, const char *arguments [[maybe_unused]])
{
	if (run_has_process(cli->session) && cli->session->target->kind != TARGET_PTRACE)
		return error_failed("A remote program is being debugged; disconnect first.");
	return run_has_process(cli->session) ? nullptr : session_set_target(cli->session, nullptr);
}

static struct error *show_endian(struct cli *cli, const char *arguments [[maybe_unused]])
{
	out_text(cli->out,
		 "The target endianness is set automatically (currently little endian).\n");
	return nullptr;
}

static const struct command commands[] = {
	{.name = "add-auto-load-safe-path",
	 .run = set_ignored,
	 .usage = "DIRECTORY",
	 .help = "Has no effect: no script is loaded unasked."},
	{.name = "show endian",
	 .run = show_endian,
	 .help = "Show the byte order, which is always little endian.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "target native",
	 .run = target_native,
	 .help = "Leave a core or an idle stub, to run programs on this machine.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{0},
};

static const struct topic fixed_settings = {"support", "Support facilities", commands, settings};
REGISTER(topic, fixed_settings);
