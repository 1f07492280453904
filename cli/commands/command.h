/*
 * The command table. A file that includes this header adds a topic, and nothing else needs to know:
 *
 *	static const struct command commands[] = {
 *		{.name = "info frame", .aliases = "info f", .run = info_frame, .help = "..."},
 *		{0},
 *	};
 *	static const struct topic stack = {"stack", "Examining the stack", commands, nullptr};
 *	REGISTER(topic, stack);
 *
 * Each word of a name may be shortened while it stays unambiguous, and an exact name or alias
 * always wins. The leading words of a name ("info", "set print") need no entry of their own.
 */
#pragma once

#include "cli/registry.h"

/* The candidates for the word that is being typed. */
struct completions {
	const char *line; /* the arguments up to the cursor */
	const char *word; /* their last word, which a candidate must start with */
	bool files;       /* the candidates are file names */
	VEC(char *) found;
};

typedef void completer(struct cli *cli, struct completions *completions);

/* Copies `candidate` if it starts with the word, and holds no control character. */
void completions_offer(struct completions *completions, const char *candidate);
void completions_free(struct completions *completions);
/* Fills zeroed `completions` for the last word of a whole command line, which they borrow. */
void complete_line(struct cli *cli, const char *line, struct completions *completions);

completer complete_files, complete_commands;
/* The names of functions and global variables. */
completer complete_symbols;
/* Functions, FILE: and FILE:FUNCTION; then an expression after `*`, `if` or a comma. */
completer complete_locations;

enum command_flag {
	COMMAND_REPEATS = 1,      /* Enter runs it again; see also cli_repeat_as */
	COMMAND_OPENS_BLOCK = 2,  /* lines follow, up to `end`; see cli_read_block */
	COMMAND_NO_ARGUMENTS = 4, /* any are refused before it runs */
	COMMAND_RESUMES = 8,      /* a last "&" is not an argument */
};

struct command {
	const char *name;    /* every word, as in "info line" */
	const char *aliases; /* whole names too, as in "bt, where, info stack"; or null */
	/*
	 * `arguments` is trimmed, never null, and starts with the slash in `p/x`. A command that is
	 * also a prefix, as `set` and `thread` are, gets whatever names no subcommand.
	 */
	struct error *(*run)(struct cli *cli, const char *arguments);
	const char *usage; /* what follows the name; or null */
	const char *help;  /* a one-line sentence, then any further lines */
	completer *complete;
	unsigned flags;
};

/* Defines a command's `run`, which calls `function` with further arguments. */
#define VARIANT(name, function, ...)                                      \
	static struct error *name(struct cli *cli, const char *arguments) \
	{                                                                 \
		return function(cli, arguments, __VA_ARGS__);             \
	}

enum setting_type {
	SETTING_BOOL,   /* bool: on or off */
	SETTING_LIMIT,  /* size_t: a number, or "unlimited", which is 0 */
	SETTING_INT,    /* int, not negative */
	SETTING_STRING, /* char *, from malloc; null when empty */
	SETTING_PATH,   /* the same, without quotes and with ~ expanded */
	SETTING_CHOICE, /* int: an index into `choices` */
	SETTING_CUSTOM, /* `set` and `show` do the work */
};

/* A SETTING_LIMIT that reads "auto". To allow it, make that the first of its `choices`. */
#define LIMIT_AUTO SIZE_MAX

/* Gives both `set NAME VALUE` and `show NAME`. */
struct setting {
	const char *name; /* as in "print pretty" */
	enum setting_type type;
	const char *help;                          /* as a command's */
	void *(*variable)(struct cli *cli);        /* where the value is kept */
	struct error *(*changed)(struct cli *cli); /* optional */
	const char *const *choices;                /* ends with null; completed for any type */
	struct error *(*set)(struct cli *cli, const char *value);
	void (*show)(struct cli *cli, struct text *value);
};

/* Both arrays end with a zeroed entry, and either may be null. Topics may share a name. */
struct topic {
	const char *name; /* for `help NAME`: GDB's classes, such as "running" and "data" */
	const char *summary;
	const struct command *commands;
	const struct setting *settings;
};

DECLARE_REGISTRY(topic);

/* Appends the value of the setting with this name, as `set` would take it. */
[[nodiscard]] struct error *setting_value(struct cli *cli, const char *name, struct text *value);

/* Takes "on" or "off" as a SETTING_BOOL does. */
[[nodiscard]] struct error *parse_switch(const char *value, bool *variable);
/* Takes one of `choices`, which end with null, as a SETTING_CHOICE does. */
[[nodiscard]] struct error *parse_choice(const char *const *choices, const char *value,
					 int *variable);

/* Helpers for arguments. Those that take `const char **` step over what they use, and spaces. */

const char *skip_spaces(const char *text);
/* Whether the next word is exactly `word`. */
bool take_keyword(const char **arguments, const char *word);
/* Whether it is `word`, or at least `least` of its first letters. */
bool take_abbreviation(const char **arguments, const char *word, size_t least);
/* The next word, with quotes and backslashes undone, for the caller to free; null at the end. */
char *take_word(const char **arguments);
/* Whether the next word is a decimal, hex or octal integer. */
bool take_integer(const char **arguments, int64_t *value);
/* Whether the next word is "N" or "N-M", as in lists of threads and breakpoints. */
bool take_range(const char **arguments, int *first, int *last);
/* Steps over what follows a backslash, which must be something, and gives the byte it stands for.
 */
char take_escape(const char **text);
/* Appends `source` with its escapes undone. A last backslash only guards the spaces before it. */
void add_unescaped(struct text *text, const char *source);
/* The first comma outside brackets and quotes; or null. */
const char *find_outer_comma(const char *text);
/* All the arguments as one path, without quotes and with ~ expanded, for the caller to free. */
char *parse_path(const char *arguments);
/* A path that means the same after `cd`, for the caller to free. Links stay as they are. */
char *absolute_path(const char *path);
