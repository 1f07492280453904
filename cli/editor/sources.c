#include "cli/editor/sources.h"

#include "cli/source.h"

#include <sys/stat.h>
#include <uthash.h>

struct known_source {
	struct editor_source source;
	UT_hash_handle hh;
};

/* A deep stack names the same few files again and again. */
struct known_sources {
	struct known_source *by_compiled_path;
	struct arena arena;
};

static void forget(void *state)
{
	struct known_sources *known = state;
	HASH_CLEAR(hh, known->by_compiled_path);
	arena_free(&known->arena);
}

static struct known_sources *known_sources(struct cli *cli)
{
	return cli_state(cli, sizeof(struct known_sources), forget);
}

void editor_forget_sources(struct cli *cli)
{
	forget(known_sources(cli));
}

static struct editor_source look_for(struct cli *cli, const char *compiled, struct arena *arena)
{
	AUTO_FREE char *found = source_find(cli, compiled);
	/* An editor would open "a/../b.c" beside "b.c", as another file. */
	AUTO_FREE char *plain = found && (*found != '/' || strstr(found, "./"))
					? realpath(found, nullptr)
					: nullptr;
	const char *path = plain ? plain : found ? found : compiled;
	return (struct editor_source){arena_string(arena, path), found != nullptr};
}

struct editor_source editor_source(struct cli *cli, const char *compiled)
{
	struct known_sources *known = known_sources(cli);
	struct known_source *entry = nullptr;
	HASH_FIND_STR(known->by_compiled_path, compiled, entry);
	if (entry)
		return entry->source;
	const char *key = arena_string(&known->arena, compiled);
	entry = arena_alloc(&known->arena, sizeof(*entry));
	entry->source = look_for(cli, compiled, &known->arena);
	HASH_ADD_KEYPTR(hh, known->by_compiled_path, key, strlen(key), entry);
	return entry->source;
}

static char *quoted_location(const char *file, const char *place)
{
	const char *quote = strchr(file, '"') ? "'" : "\"";
	return alloc_printf("%s%s%s:%s", quote, file, quote, place);
}

static bool is_found_at(struct cli *cli, const char *compiled, const struct stat *wanted)
{
	AUTO_FREE char *found = compiled ? source_find(cli, compiled) : nullptr;
	struct stat status;
	return found && !stat(found, &status) && status.st_dev == wanted->st_dev &&
	       status.st_ino == wanted->st_ino;
}

/* The editor has the path where the file is now, which need not be where it was compiled. */
char *editor_location(struct cli *cli, const char *file, const char *place)
{
	struct stat wanted;
	if (*file != '/' || stat(file, &wanted) < 0)
		return quoted_location(file, place);
	AUTO_FREE char *by_name = quoted_location(strrchr(file, '/') + 1, place);
	AUTO_VEC code_locations namesakes = {};
	error_destroy(linespec_resolve(cli->session->space, nullptr, by_name, LINESPEC_LIST,
				       nullptr, &namesakes));
	const char *moved = nullptr;
	VEC_EACH(namesake, &namesakes) {
		const char *path = namesake->file.path;
		if (path && !strcmp(path, file))
			return quoted_location(file, place);
		if (is_found_at(cli, path, &wanted))
			moved = path;
	}
	return quoted_location(moved ? moved : file, place);
}

char *editor_linespec(struct cli *cli, const char *location)
{
	const char *colon = strrchr(location, ':');
	if (*location != '/' || !colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return alloc_string(location);
	AUTO_FREE char *file = alloc_substring(location, colon - location);
	return editor_location(cli, file, colon + 1);
}
