/* `set` and `show` for every type of setting. */
#include "cli/commands/table.h"
#include "cli/session/values.h"

#include <limits.h>

/* The index of the choice that `word` is or abbreviates; -1 if there is not just one. */
static int match_choice(const char *const *choices, const char *word)
{
	int match = -1, count = 0;
	for (int i = 0; choices[i]; i++) {
		if (strcmp(choices[i], word) == 0)
			return i;
		if (*word && strncmp(choices[i], word, strlen(word)) == 0) {
			match = i;
			count++;
		}
	}
	return count == 1 ? match : -1;
}

struct error *parse_switch(const char *value, bool *variable)
{
	static const char *const words[] = {"off", "on",      "no",     "yes",  "0",
					    "1",   "disable", "enable", nullptr};
	int index = *value ? match_choice(words, value) : 1;
	if (index < 0)
		return error_create(ERROR_USAGE, "\"on\" or \"off\" expected.");
	*variable = index % 2;
	return nullptr;
}

/* Most are plain, and spare starting the evaluator. */
static struct error *parse_number(struct cli *cli, const char *value, int64_t *number)
{
	const char *rest = value;
	if (take_integer(&rest, number) && !*rest)
		return nullptr;
	return session_evaluate_integer(cli->session, value, number);
}

static struct error *set_number(struct cli *cli, const struct setting *setting, void *variable,
				const char *value)
{
	static const char *const unlimited[] = {"unlimited", nullptr};
	bool is_limit = setting->type == SETTING_LIMIT;
	if (is_limit && setting->choices && match_choice(setting->choices, value) == 0) {
		*(size_t *)variable = LIMIT_AUTO;
		return nullptr;
	}
	int64_t number = 0;
	if (!(is_limit && match_choice(unlimited, value) == 0) &&
	    (!succeeded(parse_number(cli, value, &number)) || number < 0 || number > INT_MAX))
		return error_create(ERROR_USAGE, "A number from 0 to %d%s expected.", INT_MAX,
				    is_limit ? ", or \"unlimited\"," : "");
	if (is_limit)
		*(size_t *)variable = number;
	else
		*(int *)variable = (int)number;
	return nullptr;
}

struct error *parse_choice(const char *const *choices, const char *value, int *variable)
{
	int index = match_choice(choices, value);
	if (index >= 0) {
		*variable = index;
		return nullptr;
	}
	AUTO_TEXT struct text valid = {};
	for (const char *const *choice = choices; *choice; choice++)
		text_printf(&valid, "%s%s", valid.length ? ", " : "", *choice);
	return error_create(ERROR_USAGE, "Undefined item: \"%s\".  Valid arguments are %s.", value,
			    valid.data);
}

static struct error *set_value(struct cli *cli, const struct setting *setting, const char *value)
{
	if (setting->type == SETTING_CUSTOM)
		return setting->set(cli, value);
	void *variable = setting->variable(cli);
	switch (setting->type) {
	case SETTING_BOOL:
		return parse_switch(value, variable);
	case SETTING_LIMIT:
	case SETTING_INT:
		return set_number(cli, setting, variable, value);
	case SETTING_CHOICE:
		return parse_choice(setting->choices, value, variable);
	default:
		free(*(char **)variable);
		*(char **)variable = !*value                         ? nullptr
				     : setting->type == SETTING_PATH ? parse_path(value)
								     : alloc_string(value);
		return nullptr;
	}
}

static void format_value(struct cli *cli, const struct setting *setting, struct text *value)
{
	if (setting->type == SETTING_CUSTOM) {
		setting->show(cli, value);
		return;
	}
	void *variable = setting->variable(cli);
	switch (setting->type) {
	case SETTING_BOOL:
		text_add(value, *(bool *)variable ? "on" : "off");
		break;
	case SETTING_LIMIT:
		if (*(size_t *)variable == LIMIT_AUTO)
			text_add(value, "auto");
		else if (*(size_t *)variable)
			text_printf(value, "%zu", *(size_t *)variable);
		else
			text_add(value, "unlimited");
		break;
	case SETTING_INT:
		text_printf(value, "%d", *(int *)variable);
		break;
	case SETTING_CHOICE:
		text_add(value, setting->choices[*(int *)variable]);
		break;
	default:
		text_add(value, *(char **)variable ? *(char **)variable : "");
	}
}

static void show_value(struct cli *cli, const struct setting *setting)
{
	AUTO_TEXT struct text text = {};
	format_value(cli, setting, &text);
	const char *value = text_string(&text);
	const char *quote = setting->type == SETTING_BOOL || setting->type == SETTING_LIMIT ||
					    setting->type == SETTING_INT
				    ? ""
				    : "\"";
	if (cli->out->json)
		out_json(cli->out,
			 json_pack("{ssso}", "setting", setting->name, "value", json_text(value)));
	else
		out_printf(cli->out, "%s is %s%s%s.\n", setting->name, quote, value, quote);
}

struct error *setting_run(struct cli *cli, const struct node *node, const char *arguments)
{
	const struct setting *setting = node->setting;
	if (node->shows) {
		show_value(cli, setting);
		return nullptr;
	}
	TRY(set_value(cli, setting, arguments));
	return setting->changed ? setting->changed(cli) : nullptr;
}

void settings_show_all(struct cli *cli, const struct node *prefix)
{
	for (const struct node *node = prefix->children; node; node = node->sibling) {
		if (node->setting)
			show_value(cli, node->setting);
		settings_show_all(cli, node);
	}
}

struct error *setting_value(struct cli *cli, const char *name, struct text *value)
{
	AUTO_FREE char *line = alloc_printf("show %s", name);
	const char *rest = line;
	struct node *node;
	TRY(table_find(cli, &rest, &node));
	if (!node->setting)
		return error_create(ERROR_USAGE, "\"%s\" is not a setting.", name);
	format_value(cli, node->setting, value);
	return nullptr;
}
