#include "cli/batch/files.h"

#include "cli/batch/workers.h"
#include "target/core/core.h"

#include <dirent.h>
#include <sys/stat.h>

enum {
	DEPTH_MAX = 32,
	TIMEOUT_SECONDS = 120,
};

/* A worker's result starts with one of these. */
enum verdict : char {
	VERDICT_SYMBOLS = 's',
	VERDICT_OTHER = 'o',
	VERDICT_FATAL = 'f',
};

struct sorting {
	struct cli *cli;
	struct arena *arena;
	struct stat sysroot;
	struct operands found, *others;
	size_t taken;
	bool fatal; /* some file has killed its worker */
};

bool is_directory(const char *path)
{
	struct stat status;
	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' || !strcmp(entry->d_name, ".build-id") ||
	       !strcmp(entry->d_name, ".debug");
}

static void visit(struct sorting *sorting, const char *path, unsigned depth)
{
	struct stat status;
	struct dirent **entries;
	bool exists = !stat(path, &status);
	if (depth && exists && !S_ISREG(status.st_mode)) {
		bool is_sysroot = status.st_dev == sorting->sysroot.st_dev &&
				  status.st_ino == sorting->sysroot.st_ino;
		/* Links to directories could lead in circles. */
		if (is_sysroot || lstat(path, &status) || !S_ISDIR(status.st_mode))
			return;
	}
	int count = exists && S_ISDIR(status.st_mode) && depth < DEPTH_MAX
			    ? scandir(path, &entries, is_visible, versionsort)
			    : -1;
	if (count < 0) {
		VEC_PUSH(&sorting->found.list, arena_string(sorting->arena, path));
		return;
	}
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *inner =
			alloc_printf("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
				     entries[i]->d_name);
		visit(sorting, inner, depth + 1);
		free(entries[i]);
	}
	free(entries);
}

static void try_file(void *context, size_t job, struct text *result)
{
	struct sorting *sorting = context;
	const char *path = sorting->found.list.items[job];
	sorting->cli->reporter = (struct reporter){}; /* the second reading warns */
	bool fits =
		!core_recognize(path) && succeeded(store_offer(sorting->cli->session->store, path));
	text_add_char(result, fits ? VERDICT_SYMBOLS : VERDICT_OTHER);
}

static void fail_file([[maybe_unused]] void *context, [[maybe_unused]] size_t job,
		      [[maybe_unused]] const char *why, struct text *result)
{
	text_add_char(result, VERDICT_FATAL);
}

static void take_file(void *context, struct text *result)
{
	struct sorting *sorting = context;
	const char *path = sorting->found.list.items[sorting->taken++];
	sorting->fatal |= *result->data == VERDICT_FATAL;
	if (*result->data != VERDICT_SYMBOLS ||
	    !succeeded(store_offer(sorting->cli->session->store, path)))
		VEC_PUSH(&sorting->others->list, path);
}

/* This process reads only the files that a worker has read and survived. */
static struct error *sort(struct sorting *sorting, const char *const *places, size_t count)
{
	const char *sysroot = store_search_paths(sorting->cli->session->store)->sysroot;
	if (sysroot && stat(sysroot, &sorting->sysroot))
		sorting->sysroot = (struct stat){};
	for (size_t i = 0; i < count; i++)
		visit(sorting, places[i], 0);
	struct error *error =
		work_run(sorting->cli, &(struct work){.job_count = sorting->found.list.count,
						      .worker_count = processor_count(),
						      .timeout = TIMEOUT_SECONDS,
						      .context = sorting,
						      .run = try_file,
						      .fail = fail_file,
						      .take = take_file});
	VEC_FREE(&sorting->found.list);
	return error;
}

struct error *batch_sort_files(struct cli *cli, const struct operands *places, struct arena *arena,
			       struct operands *others)
{
	return sort(&(struct sorting){.cli = cli, .arena = arena, .others = others},
		    places->list.items, places->list.count);
}

struct error *batch_offer_symbols(struct cli *cli, const char *path)
{
	AUTO_ARENA struct arena arena = {};
	AUTO_VEC struct operands others = {};
	struct sorting sorting = {.cli = cli, .arena = &arena, .others = &others};
	TRY(sort(&sorting, &path, 1));
	if (!others.list.count || is_directory(path))
		return nullptr;
	return sorting.fatal ? error_failed("%s: The process that was reading it died.", path)
			     : store_offer(cli->session->store, path);
}
