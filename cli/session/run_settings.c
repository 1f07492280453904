/* What the next launch gets. */
#include "cli/session/run_state.h"

#include <unistd.h>

struct run_settings *run_settings(struct session *session)
{
	return &run_of(session)->settings;
}

char *const *run_environment(struct session *session)
{
	struct session_run *run = run_of(session);
	if (!run->environment.count) {
		for (char **variable = environ; *variable; variable++)
			VEC_PUSH(&run->environment, alloc_string(*variable));
		VEC_PUSH(&run->environment, nullptr);
	}
	return run->environment.items;
}

void run_set_environment(struct session *session, const char *name, const char *value)
{
	struct session_run *run = run_of(session);
	size_t kept = 0, length = name ? strlen(name) : 0;
	for (char *const *variable = run_environment(session); *variable; variable++) {
		if (name && (strncmp(*variable, name, length) != 0 || (*variable)[length] != '='))
			run->environment.items[kept++] = *variable;
		else
			free(*variable);
	}
	run->environment.count = kept;
	if (name && value)
		VEC_PUSH(&run->environment, alloc_printf("%s=%s", name, value));
	VEC_PUSH(&run->environment, nullptr);
}

void run_add_argument(struct session *session, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+=.,:/@%";
	struct run_settings *settings = run_settings(session);
	struct text line = {};
	if (settings->arguments)
		text_printf(&line, "%s ", settings->arguments);
	const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
	text_add(&line, quote);
	for (; *word; word++) {
		if (*word == '\'')
			text_add(&line, "'\\''");
		else
			text_add_char(&line, *word);
	}
	text_add(&line, quote);
	free(settings->arguments);
	settings->arguments = text_take(&line);
}
