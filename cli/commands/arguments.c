/* Taking command arguments apart. */
#include "cli/commands/command.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <unistd.h>

const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Steps to the next word if this one ends at `end`. */
static bool finish_word(const char **arguments, const char *end)
{
	if (*end && !isspace((unsigned char)*end))
		return false;
	*arguments = skip_spaces(end);
	return true;
}

bool take_abbreviation(const char **arguments, const char *word, size_t least)
{
	const char *start = skip_spaces(*arguments);
	size_t length = 0;
	while (word[length] && start[length] == word[length])
		length++;
	return length >= least && finish_word(arguments, start + length);
}

bool take_keyword(const char **arguments, const char *word)
{
	return take_abbreviation(arguments, word, strlen(word));
}

char *take_word(const char **arguments)
{
	const char *at = *arguments = skip_spaces(*arguments);
	if (!*at)
		return nullptr;
	struct text word = {};
	for (char quote = 0; *at && (quote || !isspace((unsigned char)*at)); at++) {
		if (*at == '\\' && at[1] && quote != '\'')
			text_add_char(&word, *++at);
		else if (*at == quote)
			quote = 0;
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		else
			text_add_char(&word, *at);
	}
	*arguments = skip_spaces(at);
	return text_take(&word);
}

bool take_integer(const char **arguments, int64_t *value)
{
	char *end;
	errno = 0;
	int64_t number = strtoll(*arguments, &end, 0);
	if (errno || end == *arguments || !finish_word(arguments, end))
		return false;
	*value = number;
	return true;
}

/* Gives -1 for anything but a number that fits an int. */
static int take_digits(const char **at)
{
	if (!isdigit((unsigned char)**at))
		return -1;
	char *end;
	long long number = strtoll(*at, &end, 10);
	*at = end;
	return number < INT_MAX ? (int)number : -1;
}

bool take_range(const char **arguments, int *first, int *last)
{
	const char *at = skip_spaces(*arguments);
	int low = take_digits(&at), high = low;
	if (*at == '-') {
		at++;
		high = take_digits(&at);
	}
	if (low < 0 || high < low || !finish_word(arguments, at))
		return false;
	*first = low;
	*last = high;
	return true;
}

char take_escape(const char **text)
{
	static const char letters[] = "abtnvfre", codes[] = "\a\b\t\n\v\f\r\033";
	unsigned code = 0, digits = 0;
	for (; digits < 3 && **text >= '0' && **text <= '7'; digits++)
		code = code * 8 + *(*text)++ - '0';
	if (digits)
		return (char)code;
	const char *letter = strchr(letters, *(*text)++);
	return letter ? codes[letter - letters] : (*text)[-1];
}

void add_unescaped(struct text *text, const char *source)
{
	while (*source) {
		char character = *source++;
		if (character != '\\')
			text_add_char(text, character);
		else if (*source)
			text_add_char(text, take_escape(&source));
	}
}

const char *find_outer_comma(const char *text)
{
	char quote = 0;
	for (int depth = 0; *text; text++) {
		if (text[1] && (*text == '\\' || strncmp(text, "->", 2) == 0)) {
			text++;
			continue;
		}
		if (quote || *text == '"' || *text == '\'') {
			quote = !quote ? *text : *text == quote ? 0 : quote;
			continue;
		}
		depth += (strchr("([<", *text) != nullptr) - (strchr(")]>", *text) != nullptr);
		if (*text == ',' && depth <= 0)
			return text;
	}
	return nullptr;
}

char *parse_path(const char *arguments)
{
	const char *rest = arguments = skip_spaces(arguments);
	AUTO_FREE char *word = take_word(&rest);
	/* Several words, or an apostrophe inside one, are a name typed as it is. */
	bool quoted = strspn(arguments, "'\"") || strchr(arguments, '\\');
	const char *path = word && !*rest && quoted ? word : arguments;
	const char *home = getenv("HOME");
	if (home && path[0] == '~' && (!path[1] || path[1] == '/'))
		return alloc_printf("%s%s", home, path + 1);
	return alloc_string(path);
}

char *absolute_path(const char *path)
{
	AUTO_FREE char *here = *path == '/' ? nullptr : getcwd(nullptr, 0);
	if (!here)
		return alloc_string(path);
	while (path[0] == '.' && (!path[1] || path[1] == '/'))
		path += 1 + strspn(path + 1, "/");
	return alloc_printf("%s%s%s", here, here[1] && *path ? "/" : "", path);
}
