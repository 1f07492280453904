#include "cli/commands/table.h"

#include <ctype.h>

struct table {
	struct node root;
	struct arena arena;
};

static void release_table(void *state)
{
	arena_free(&((struct table *)state)->arena);
}

/* Children stay sorted, for help and completion. */
static struct node *add_child(struct table *table, struct node *parent, const char *word,
			      size_t length)
{
	struct node **link = &parent->children;
	while (*link && (*link)->word[0] < word[0])
		link = &(*link)->sibling;
	while (*link && strncmp((*link)->word, word, length) < 0)
		link = &(*link)->sibling;
	if (*link && strncmp((*link)->word, word, length) == 0 && !(*link)->word[length])
		return *link;
	struct node *node = ARENA_NEW(&table->arena, struct node);
	node->word = arena_substring(&table->arena, word, length);
	node->parent = parent;
	node->sibling = *link;
	node->meaning = node;
	return *link = node;
}

/* Steps over one name of a list, and its comma. */
static struct node *add_name(struct table *table, struct node *node, const char **names)
{
	while (**names && **names != ',') {
		size_t length = strcspn(*names, " ,");
		node = add_child(table, node->meaning, *names, length);
		*names = skip_spaces(*names + length);
	}
	*names = skip_spaces(*names + (**names == ','));
	return node;
}

static void add_command(struct table *table, const struct topic *topic,
			const struct command *command)
{
	const char *names = command->name;
	struct node *node = add_name(table, &table->root, &names);
	node->topic = topic;
	node->command = command;
	for (names = command->aliases; names && *names;)
		add_name(table, &table->root, &names)->meaning = node;
}

static void add_setting(struct table *table, const struct topic *topic,
			const struct setting *setting, const char *verb)
{
	const char *name = setting->name;
	struct node *prefix = add_child(table, &table->root, verb, strlen(verb));
	struct node *node = add_name(table, prefix, &name);
	node->topic = topic;
	node->setting = setting;
	node->shows = strcmp(verb, "show") == 0;
}

static struct table *table_of(struct cli *cli)
{
	struct table *table = cli_state(cli, sizeof(*table), release_table);
	if (table->root.meaning)
		return table;
	table->root.meaning = &table->root;
	REGISTERED_EACH(topic, topic) {
		for (const struct command *it = (*topic)->commands; it && it->name; it++)
			add_command(table, *topic, it);
		for (const struct setting *it = (*topic)->settings; it && it->name; it++) {
			add_setting(table, *topic, it, "set");
			add_setting(table, *topic, it, "show");
		}
	}
	return table;
}

struct node *table_root(struct cli *cli)
{
	return &table_of(cli)->root;
}

struct node *table_add(struct cli *cli, const char *name)
{
	return add_name(table_of(cli), table_root(cli), &name);
}

const char *table_keep(struct cli *cli, const char *text)
{
	return arena_string(&table_of(cli)->arena, text);
}

size_t command_word_length(const char *text)
{
	if (*text == '!' || *text == '|')
		return 1;
	size_t length = 0;
	while (isalnum((unsigned char)text[length]) || text[length] == '_' ||
	       (text[length] == '-' && text[length + 1] != '>'))
		length++;
	return length;
}

void node_name(const struct node *node, struct text *name)
{
	if (!node->parent)
		return;
	node_name(node->parent, name);
	text_printf(name, "%s%s", node->parent->parent ? " " : "", node->word);
}

const char *node_help(const struct node *node)
{
	if (node->preset)
		return node->preset;
	if (node->script)
		return node->document ? node->document : "User-defined.";
	return node->command ? node->command->help : node->setting ? node->setting->help : nullptr;
}

/* The child that a word means; null if there is none, or if `*ambiguous` gets set. */
static struct node *match_child(const struct node *parent, const char *word, size_t length,
				bool *ambiguous)
{
	struct node *match = nullptr;
	for (struct node *child = parent->children; child && length; child = child->sibling) {
		if (strncmp(child->word, word, length) != 0)
			continue;
		if (!child->word[length])
			return child->meaning;
		*ambiguous |= match && match != child->meaning;
		match = child->meaning;
	}
	return *ambiguous ? nullptr : match;
}

static struct error *unmatched(const struct node *parent, const char *word, size_t length,
			       bool ambiguous)
{
	AUTO_TEXT struct text prefix = {}, choices = {};
	node_name(parent, &prefix);
	const char *name = text_string(&prefix), *space = *name ? " " : "";
	if (!ambiguous)
		return error_create(
			ERROR_USAGE, "Undefined %s%scommand: \"%.*s\".  Try \"help%s%s\".", name,
			space, (int)(length ? length : strcspn(word, " \t")), word, space, name);
	for (const struct node *child = parent->children; child; child = child->sibling)
		if (strncmp(child->word, word, length) == 0)
			text_printf(&choices, "%s%s", choices.length ? ", " : "", child->word);
	return error_create(ERROR_USAGE, "Ambiguous %s%scommand \"%.*s\": %s.", name, space,
			    (int)length, word, choices.data);
}

/* In `set p = 1` and `set s.x = 1`, the word starts an expression and abbreviates nothing. */
static bool starts_assignment(const char *word, size_t length)
{
	const char *next = word + length, *sign = skip_spaces(next);
	return *next == '.' || *next == '[' || *next == '-' || *sign == '=' ||
	       (*sign && strchr("+-*/%&|^", *sign) && sign[1] == '=');
}

/* `set verbose off` was meant as a setting, and its error should say so. */
static bool names_unknown_setting(const struct node *node, const char *word)
{
	return node->parent && !node->parent->parent && strcmp(node->word, "set") == 0 &&
	       isalpha((unsigned char)*word) && !strpbrk(word, "=(") && !strstr(word, "++") &&
	       !strstr(word, "--");
}

struct error *table_find(struct cli *cli, const char **line, struct node **found)
{
	struct node *node = *found = table_root(cli);
	*line = skip_spaces(*line);
	while (**line && node->children) {
		size_t length = command_word_length(*line);
		bool runs = (node->command && node->command->run) || node->setting || node->script;
		if (runs && starts_assignment(*line, length))
			break;
		bool ambiguous = false;
		struct node *child = match_child(node, *line, length, &ambiguous);
		if (!child && runs && !ambiguous && !names_unknown_setting(node, *line))
			break;
		if (!child)
			return unmatched(node, *line, length, ambiguous);
		node = *found = child;
		*line = skip_spaces(*line + length);
	}
	return nullptr;
}
