#include "cli/source.h"

#include "cli/commands/command.h"
#include "cli/frame_view.h"
#include "cli/private.h"
#include "support/file.h"
#include "symbols/dwarf/lines.h"

#include <sys/stat.h>

struct substitution {
	char *from, *to;
};

struct sources {
	VEC(char *) directories;
	VEC(struct substitution) substitutions;
	struct source_cursor cursor;
	char *checked;       /* the file whose age was looked at last... */
	time_t checked_time; /* ...and when it had been written */
};

static void forget_directories(struct sources *sources)
{
	VEC_EACH(directory, &sources->directories)
		free(*directory);
	VEC_FREE(&sources->directories);
}

/* With a null `from`, all of them. Gives whether there was one. */
static bool forget_substitutions(struct sources *sources, const char *from)
{
	size_t kept = 0, before = sources->substitutions.count;
	VEC_EACH(rule, &sources->substitutions) {
		if (from && strcmp(rule->from, from) != 0) {
			sources->substitutions.items[kept++] = *rule;
			continue;
		}
		free(rule->from);
		free(rule->to);
	}
	sources->substitutions.count = kept;
	return kept < before;
}

static void release_sources(void *state)
{
	struct sources *sources = state;
	forget_directories(sources);
	forget_substitutions(sources, nullptr);
	VEC_FREE(&sources->substitutions);
	free(sources->cursor.path);
	free(sources->checked);
}

static struct sources *sources_of(struct cli *cli)
{
	return cli_state(cli, sizeof(struct sources), release_sources);
}

struct source_cursor *source_cursor(struct cli *cli)
{
	return &sources_of(cli)->cursor;
}

void source_move_to(struct cli *cli, const char *path, unsigned line)
{
	struct source_cursor *cursor = source_cursor(cli);
	char *copy = alloc_string(path);
	free(cursor->path);
	*cursor = (struct source_cursor){.path = copy, .line = line};
}

void source_forget_position(struct cli *cli)
{
	free(source_cursor(cli)->path);
	*source_cursor(cli) = (struct source_cursor){};
}

struct linespec_default source_position(struct cli *cli)
{
	const struct source_cursor *cursor = source_cursor(cli);
	struct session *session = cli->session;
	struct source_frame frame;
	if (!cursor->path && session->thread &&
	    succeeded(session_frame(session, session->thread, session->level, &frame)))
		return (struct linespec_default){frame.place->path, frame.place->line};
	return (struct linespec_default){cursor->path, cursor->line};
}

void source_add_directories(struct cli *cli, const char *list)
{
	struct sources *sources = sources_of(cli);
	AUTO_FREE char *copy = alloc_string(list);
	/* They are searched from the last to the first. */
	for (char *colon = copy; colon;) {
		colon = strrchr(copy, ':');
		const char *directory = colon ? colon + 1 : copy;
		AUTO_FREE char *path = parse_path(directory);
		if (*directory && *directory != '$')
			VEC_PUSH(&sources->directories, absolute_path(path));
		if (colon)
			*colon = '\0';
	}
}

static char *substituted(struct sources *sources, const char *path)
{
	VEC_EACH(rule, &sources->substitutions) {
		size_t length = strlen(rule->from);
		if (strncmp(path, rule->from, length) == 0 &&
		    (path[length] == '/' || !path[length]))
			return alloc_printf("%s%s", rule->to, path + length);
	}
	return alloc_string(path);
}

static bool is_file(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Tries the whole path below `directory`, then ever shorter tails of it. */
static char *find_below(const char *directory, const char *path)
{
	for (const char *tail = path; tail; tail = strchr(tail, '/')) {
		tail += strspn(tail, "/");
		char *candidate = alloc_printf("%s/%s", directory, tail);
		if (is_file(candidate))
			return candidate;
		free(candidate);
	}
	return nullptr;
}

static bool stop_at_once(void *, const struct source_file *)
{
	return false;
}

static bool is_source_of(struct binary *binary, const char *path)
{
	return binary && !lines_each_match(binary, path, stop_at_once, nullptr);
}

static size_t common_ending(const char *left, const char *right)
{
	size_t a = strlen(left), b = strlen(right), length = 0;
	while (length < MIN(a, b) && left[a - length - 1] == right[b - length - 1])
		length++;
	return length;
}

/* Of namesakes in several directories, the one whose path ends most like `path`. */
static char *find_in_directories(struct sources *sources, const char *path)
{
	char *best = nullptr;
	size_t best_depth = 0;
	for (size_t i = sources->directories.count; i--;) {
		char *found = find_below(sources->directories.items[i], path);
		size_t depth = 0;
		for (size_t n = found ? common_ending(found, path) : 0; n; n--)
			depth += path[strlen(path) - n] == '/';
		if (found && (!best || depth > best_depth)) {
			free(best);
			best = found;
			best_depth = depth;
		} else {
			free(found);
		}
	}
	return best;
}

char *source_find(struct cli *cli, const char *path)
{
	struct sources *sources = sources_of(cli);
	AUTO_FREE char *moved = substituted(sources, path);
	char *found = find_in_directories(sources, moved);
	/* Another of the program's own files is no copy of this one. */
	struct module *program = cli->session->space->program;
	if (found &&
	    (strcmp(found, path) == 0 || !program || !is_source_of(module_binary(program), found)))
		return found;
	free(found);
	return is_file(moved) ? alloc_string(moved) : nullptr;
}

/* The file that `path` was compiled into: that of the selected frame, or the program. */
static bool built_before(struct session *session, const char *path, time_t written)
{
	struct source_frame frame;
	bool in_frame =
		session->thread &&
		succeeded(session_frame(session, session->thread, session->level, &frame)) &&
		frame.place->path && strcmp(frame.place->path, path) == 0;
	struct module *module = in_frame ? frame.module : session->space->program;
	struct binary *binary = module ? module_binary(module) : nullptr;
	struct stat built;
	return binary && binary->has_file && stat(binary->path, &built) == 0 &&
	       built.st_mtime < written && (in_frame || is_source_of(binary, path));
}

/* The lines of a file that was edited after the build may not be those that run. */
static void warn_if_edited(struct cli *cli, const char *path, const char *found)
{
	struct sources *sources = sources_of(cli);
	struct stat source;
	if (stat(found, &source) != 0 ||
	    (sources->checked && strcmp(sources->checked, found) == 0 &&
	     sources->checked_time == source.st_mtime))
		return;
	free(sources->checked);
	sources->checked = alloc_string(found);
	sources->checked_time = source.st_mtime;
	if (built_before(cli->session, path, source.st_mtime))
		report_warning(&cli->reporter, "Source file is more recent than executable.");
}

/* Steps over a line, and gives it without its ending. To a compiler, a lone CR is one too. */
static struct bytes take_line(struct cursor *cursor)
{
	const uint8_t *text = cursor->at;
	size_t length = 0, left = cursor_left(cursor);
	while (length < left && text[length] != '\n' && text[length] != '\r')
		length++;
	bool both = length + 1 < left && text[length] == '\r' && text[length + 1] == '\n';
	cursor_take(cursor, MIN(length + 1 + both, left));
	return (struct bytes){text, length};
}

struct error *source_each_line(struct cli *cli, const char *path, unsigned first, unsigned last,
			       line_visitor *visit, void *context, unsigned *next)
{
	AUTO_FREE char *found = source_find(cli, path);
	if (!found)
		return error_failed("%u\t%s: No such file or directory.", first, path);
	warn_if_edited(cli, path, found);
	struct bytes contents;
	TRY(file_map(found, &contents));
	struct cursor cursor = cursor_over(contents);
	for (*next = 1; *next <= last && cursor_left(&cursor); ++*next) {
		struct bytes line = take_line(&cursor);
		if (*next < first)
			continue;
		AUTO_FREE char *text = alloc_substring((const char *)line.data, line.size);
		visit(context, *next, *next == 1 ? skip_byte_order_mark(text) : text);
	}
	file_unmap(contents);
	return nullptr;
}

static void print_line(void *out, unsigned number, const char *text)
{
	out_printf(out, "%u\t%s\n", number, text);
}

struct error *source_print(struct cli *cli, const char *path, unsigned first, unsigned last,
			   unsigned *next)
{
	TRY(source_each_line(cli, path, first, last, print_line, cli->out, next));
	if (*next <= first)
		return error_failed("Line number %u out of range; \"%s\" has %u lines.", first,
				    path, *next - 1);
	return nullptr;
}

void print_source_line(struct cli *cli, const struct place *place)
{
	if (!place->path || !place->line)
		return;
	const char *shown = source_cursor(cli)->path;
	bool same_file = shown && strcmp(shown, place->path) == 0;
	source_move_to(cli, place->path, place->line);
	unsigned next;
	struct error *error = source_print(cli, place->path, place->line, place->line, &next);
	if (error && same_file) /* the reason has been given */
		out_line(cli->out, "%u\tin %s", place->line, place->file);
	else if (error)
		out_line(cli->out, "%s", error->message);
	error_destroy(error);
}

static void show_directories(struct cli *cli, struct text *value)
{
	struct sources *sources = sources_of(cli);
	for (size_t i = sources->directories.count; i--;)
		text_printf(value, "%s:", sources->directories.items[i]);
	text_add(value, "$cdir");
}

static struct error *set_directories(struct cli *cli, const char *list)
{
	forget_directories(sources_of(cli));
	source_add_directories(cli, list);
	return nullptr;
}

static struct error *directory_command(struct cli *cli, const char *arguments)
{
	if (!*arguments)
		forget_directories(sources_of(cli));
	AUTO_TEXT struct text list = {}, searched = {};
	for (char *word; (word = take_word(&arguments)); free(word))
		text_printf(&list, "%s:", word);
	source_add_directories(cli, text_string(&list));
	show_directories(cli, &searched);
	if (!cli->batch)
		out_printf(cli->out, "Source directories searched: %s\n", searched.data);
	return nullptr;
}

static char *take_directory(const char **arguments)
{
	char *word = take_word(arguments);
	for (size_t length = word ? strlen(word) : 0; length && word[length - 1] == '/';)
		word[--length] = '\0';
	return word;
}

static struct error *set_substitution(struct cli *cli, const char *arguments)
{
	AUTO_FREE char *from = take_directory(&arguments);
	AUTO_FREE char *to = take_directory(&arguments);
	if (!to || *arguments)
		return error_create(ERROR_USAGE, "Usage: set substitute-path FROM TO");
	struct sources *sources = sources_of(cli);
	forget_substitutions(sources, from);
	VEC_PUSH(&sources->substitutions,
		 (struct substitution){alloc_string(from), parse_path(to)});
	return nullptr;
}

static void show_substitutions(struct cli *cli, struct text *value)
{
	VEC_EACH(rule, &sources_of(cli)->substitutions)
		text_printf(value, "%s%s -> %s", value->length ? ", " : "", rule->from, rule->to);
}

static struct error *unset_substitution(struct cli *cli, const char *arguments)
{
	AUTO_FREE char *from = take_directory(&arguments);
	if (!forget_substitutions(sources_of(cli), from) && from)
		return error_failed("No substitution rule defined for `%s'.", from);
	return nullptr;
}

static const struct command commands[] = {
	{.name = "directory",
	 .aliases = "dir",
	 .run = directory_command,
	 .usage = "[DIRECTORY...]",
	 .help = "Look for source files in these directories first; with none, forget them all.",
	 .complete = complete_files},
	{.name = "unset substitute-path",
	 .run = unset_substitution,
	 .usage = "[FROM]",
	 .help = "Delete one rule for rewriting source paths, or all."},
	{0},
};

static const struct setting settings[] = {
	{.name = "directories",
	 .type = SETTING_CUSTOM,
	 .set = set_directories,
	 .show = show_directories,
	 .help = "Where source files are looked for, separated by colons."},
	{.name = "substitute-path",
	 .type = SETTING_CUSTOM,
	 .set = set_substitution,
	 .show = show_substitutions,
	 .help = "Rules that rewrite the start of source paths: set substitute-path FROM TO."},
	{0},
};

static const struct topic source_paths = {"files", "Specifying and examining files", commands,
					  settings};
REGISTER(topic, source_paths);
