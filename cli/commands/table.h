/* The tree of command words, built from the registered topics. */
#pragma once

#include "cli/commands/command.h"

/* One word of a name. */
struct node {
	const char *word;
	struct node *parent, *children, *sibling;
	struct node *meaning; /* itself, or what it is an alias of */
	const struct topic *topic;
	/* At most one of these is set; a mere prefix has none. */
	const struct command *command;
	const struct setting *setting;
	const char *script;   /* of a user-defined command */
	const char *preset;   /* the line that an alias with arguments stands for */
	bool repeats;         /* that alias, on Enter */
	bool shows;           /* the `show` half of a setting */
	const char *document; /* a user-defined command's help */
	/* The user's hook-NAME and hookpost-NAME. The root's `before` is hook-stop. */
	struct node *before, *after;
	bool running; /* as a hook */
};

struct node *table_root(struct cli *cli);
/* Finds or makes the node with exactly these words. */
struct node *table_add(struct cli *cli, const char *name);
/* A copy that lives as long as the table. */
const char *table_keep(struct cli *cli, const char *text);
/* Steps over the words of `*line` that name a command. */
[[nodiscard]] struct error *table_find(struct cli *cli, const char **line, struct node **found);

/* How many leading characters can be a command word. */
size_t command_word_length(const char *text);
/* Appends all its words. */
void node_name(const struct node *node, struct text *name);
/* Its help text; null for a mere prefix. */
const char *node_help(const struct node *node);
/* Lists its subcommands, each with the first line of its help. */
void node_list(struct cli *cli, const struct node *node);

/* Does the `set` or `show` that `node` stands for. */
[[nodiscard]] struct error *setting_run(struct cli *cli, const struct node *node,
					const char *arguments);
/* Shows every setting below a prefix such as `show print`. */
void settings_show_all(struct cli *cli, const struct node *prefix);
/* Runs a user-defined command, with $arg0 and the like replaced. */
[[nodiscard]] struct error *user_command_run(struct cli *cli, const char *script,
					     const char *arguments);
