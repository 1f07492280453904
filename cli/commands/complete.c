/* Completing command lines. */
#include "cli/commands/table.h"
#include "cli/session/values.h"

#include <dirent.h>

/* A newline in a symbol's or a file's name would type a second command. */
static bool is_typable(const char *candidate)
{
	AUTO_TEXT struct text shown = {};
	text_add_escaped(&shown, candidate, strlen(candidate), 0);
	return shown.length == strlen(candidate);
}

void completions_offer(struct completions *completions, const char *candidate)
{
	if (strncmp(candidate, completions->word, strlen(completions->word)) == 0 &&
	    is_typable(candidate))
		VEC_PUSH(&completions->found, alloc_string(candidate));
}

void completions_free(struct completions *completions)
{
	VEC_EACH(candidate, &completions->found)
		free(*candidate);
	VEC_FREE(&completions->found);
}

void complete_files(struct cli *cli [[maybe_unused]], struct completions *completions)
{
	const char *word = completions->word, *name = basename(word);
	AUTO_FREE char *head = alloc_substring(word, name - word);
	AUTO_FREE char *path = parse_path(*head ? head : ".");
	completions->files = true;
	DIR *directory = opendir(path);
	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		AUTO_FREE char *candidate = alloc_printf("%s%s", head, entry->d_name);
		if (*entry->d_name != '.' || *name == '.')
			completions_offer(completions, candidate);
	}
	closedir(directory);
}

struct symbol_search {
	struct completions *completions;
	size_t start; /* of the name, within the line */
};

static void offer_symbol(void *context, const char *name)
{
	struct symbol_search *search = context;
	const char *word = search->completions->word;
	const char *start = search->completions->line + search->start;
	if (start < word)
		return;
	AUTO_FREE char *candidate = alloc_printf("%.*s%s", (int)(start - word), word, name);
	completions_offer(search->completions, candidate);
}

void complete_symbols(struct cli *cli, struct completions *completions)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	struct symbol_search search = {completions, 0};
	expression_complete(&scope, completions->line, &search.start, offer_symbol, &search);
}

static void complete_setting(struct cli *cli, const struct setting *setting,
			     struct completions *completions)
{
	if (setting->type == SETTING_BOOL) {
		completions_offer(completions, "on");
		completions_offer(completions, "off");
	}
	if (setting->type == SETTING_LIMIT)
		completions_offer(completions, "unlimited");
	if (setting->type == SETTING_PATH)
		complete_files(cli, completions);
	for (const char *const *choice = setting->choices; choice && *choice; choice++)
		completions_offer(completions, *choice);
}

void complete_commands(struct cli *cli, struct completions *completions)
{
	AUTO_FREE char *head =
		alloc_substring(completions->line, completions->word - completions->line);
	const char *rest = head;
	struct node *node;
	if (!succeeded(table_find(cli, &rest, &node)))
		return;
	/* Short aliases would only get in the way of the names that they stand for. */
	for (const struct node *child = node->children; child && !*rest; child = child->sibling)
		if (strncmp(child->meaning->word, child->word, strlen(child->word)) != 0 ||
		    child->meaning == child)
			completions_offer(completions, child->word);
	if (completions->found.count)
		return;
	completions->line += rest - head;
	if (node->setting && !node->shows)
		complete_setting(cli, node->setting, completions);
	else if (node->command && node->command->complete)
		node->command->complete(cli, completions);
}

static int compare_strings(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

void complete_line(struct cli *cli, const char *line, struct completions *completions)
{
	const char *space = strrchr(line, ' ');
	completions->line = line;
	completions->word = space ? space + 1 : line;
	complete_commands(cli, completions);

	VEC_SORT(&completions->found, compare_strings);
	char **found = completions->found.items;
	size_t kept = 0;
	for (size_t i = 0; i < completions->found.count; i++) {
		if (kept && strcmp(found[kept - 1], found[i]) == 0)
			free(found[i]);
		else
			found[kept++] = found[i];
	}
	completions->found.count = kept;
}

static struct error *complete(struct cli *cli, const char *arguments)
{
	CLEANUP(completions_free) struct completions completions = {};
	complete_line(cli, arguments, &completions);
	VEC_EACH(candidate, &completions.found)
		out_printf(cli->out, "%.*s%s\n", (int)(completions.word - arguments), arguments,
			   *candidate);
	return nullptr;
}

static const struct command commands[] = {
	{.name = "complete",
	 .run = complete,
	 .usage = "LINE",
	 .help = "List the ways to complete a command line."},
	{0},
};
static const struct topic completion = {"support", "Support facilities", commands, nullptr};
REGISTER(topic, completion);
