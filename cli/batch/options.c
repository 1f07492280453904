#include "cli/batch/options.h"

#include "target/core/core.h"

#include <dirent.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
	OPTIONS_MAX = 16,
	FIRST_CODE = 256,
	DEPTH_MAX = 32,
};

static const char common_usage[] =
	"\nSymbols are looked for as these say:\n"
	"  --sysroot DIR                the target's \"/\"\n"
	"  --solib-search-path DIRS     libraries, by name\n"
	"  --debug-file-directory DIRS  debug files, in place of /usr/lib/debug\n"
	"  --symbols FILE|DIR           programs, libraries and debug files, by build ID\n";

int batch_misused(const struct subcommand *subcommand, const char *complaint)
{
	if (complaint)
		fprintf(stderr, "cairn %s: %s\n", subcommand->name, complaint);
	fprintf(stderr, "Usage: cairn %s %s\n", subcommand->name, subcommand->usage);
	return EXIT_USAGE;
}

static bool apply(const struct batch_option *option, const char *value)
{
	char *end;
	if (option->flag)
		*option->flag = true;
	if (option->text)
		*option->text = value;
	if (!option->number)
		return true;
	double number = *option->number = strtod(value, &end);
	return end > value && !*end && number >= option->least && number <= option->most &&
	       (!option->whole || number == (double)(int64_t)number);
}

static void set_path(char **path, const char *value)
{
	if (value) {
		free(*path);
		*path = alloc_string(value);
	}
}

static bool is_directory(const char *path)
{
	struct stat status;
	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

/* Gives the option's entry, or null for a wrong one, which getopt has complained of. */
static const struct batch_option *find(const struct batch_option *all, int code)
{
	for (size_t i = 0; all[i].name; i++)
		if (code == all[i].letter || code == FIRST_CODE + (int)i)
			return &all[i];
	return nullptr;
}

static bool scan(const struct subcommand *subcommand, int argc, char **argv,
		 const struct batch_option *all, struct operands *symbols)
{
	struct option table[OPTIONS_MAX] = {};
	AUTO_TEXT struct text letters = {};
	for (int i = 0; all[i].name; i++) {
		table[i] = (struct option){all[i].name, !all[i].flag, nullptr, FIRST_CODE + i};
		if (all[i].letter)
			text_printf(&letters, "%c%s", all[i].letter, all[i].flag ? "" : ":");
	}
	optind = 0;
	for (int code; (code = getopt_long_only(argc, argv, letters.data, table, nullptr)) != -1;) {
		const struct batch_option *option = find(all, code);
		if (!option)
			return !batch_misused(subcommand, nullptr);
		if (!strcmp(option->name, "symbols"))
			VEC_PUSH(&symbols->list, optarg);
		if (!apply(option, optarg)) {
			AUTO_FREE char *complaint = alloc_printf(
				"--%s takes a %snumber from %.10g to %.10g.", option->name,
				option->whole ? "whole " : "", option->least, option->most);
			return !batch_misused(subcommand, complaint);
		}
	}
	return true;
}

struct error *batch_offer_symbols(struct cli *cli, const char *path)
{
	AUTO_ARENA struct arena arena = {};
	AUTO_VEC struct operands others = {};
	if (!is_directory(path))
		return store_offer(cli->session->store, path);
	batch_sort_files(cli, path, &arena, &others);
	return nullptr;
}

bool batch_parse(struct cli *cli, const struct subcommand *subcommand, int argc, char **argv,
		 const struct batch_option *own, struct operands *operands, int *status)
{
	const char *sysroot = nullptr, *libraries = nullptr, *debug_files = nullptr;
	bool help = false;
	struct batch_option all[OPTIONS_MAX] = {
		{"help", 'h', .flag = &help},
		{"json", .flag = &cli->out->json},
		{"sysroot", .text = &sysroot},
		{"solib-search-path", .text = &libraries},
		{"debug-file-directory", .text = &debug_files},
		{.name = "symbols"},
	};
	for (size_t count = 0; count < OPTIONS_MAX - 1 && own->name; count++)
		if (!all[count].name)
			all[count] = *own++;
	AUTO_VEC struct operands symbols = {};
	*status = EXIT_USAGE;
	if (!scan(subcommand, argc, argv, all, &symbols))
		return false;
	if (help) {
		cli->out->json = false;
		out_printf(cli->out, "Usage: cairn %s %s\n%s", subcommand->name, subcommand->usage,
			   common_usage);
		*status = EXIT_SUCCESS;
		return false;
	}
	*status = EXIT_FAILURE;
	if (sysroot && !is_directory(sysroot))
		return cli_report(cli, error_failed("The sysroot %s is not a directory.", sysroot));
	struct search_paths *paths = store_search_paths(cli->session->store);
	set_path(&paths->sysroot, sysroot);
	set_path(&paths->solib_search_path, libraries);
	set_path(&paths->debug_file_directory, debug_files);
	VEC_EACH(path, &symbols.list)
		if (!cli_report(cli, batch_offer_symbols(cli, *path)))
			return false;
	for (int i = optind; i < argc; i++)
		VEC_PUSH(&operands->list, argv[i]);
	return true;
}

struct walk {
	struct store *store;
	struct arena *arena;
	struct operands *others;
	struct stat sysroot;
};

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' || !strcmp(entry->d_name, ".build-id") ||
	       !strcmp(entry->d_name, ".debug");
}

static void visit(struct walk *walk, const char *path, unsigned depth)
{
	struct stat status;
	struct dirent **entries;
	bool exists = !stat(path, &status);
	if (exists && S_ISREG(status.st_mode) && !core_recognize(path) &&
	    succeeded(store_offer(walk->store, path)))
		return;
	if (depth && exists && !S_ISREG(status.st_mode)) {
		bool is_sysroot = status.st_dev == walk->sysroot.st_dev &&
				  status.st_ino == walk->sysroot.st_ino;
		/* Links to directories could lead in circles. */
		if (is_sysroot || lstat(path, &status) || !S_ISDIR(status.st_mode))
			return;
	}
	int count = exists && S_ISDIR(status.st_mode) && depth < DEPTH_MAX
			    ? scandir(path, &entries, is_visible, versionsort)
			    : -1;
	if (count < 0) {
		VEC_PUSH(&walk->others->list, arena_string(walk->arena, path));
		return;
	}
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *inner =
			alloc_printf("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
				     entries[i]->d_name);
		visit(walk, inner, depth + 1);
		free(entries[i]);
	}
	free(entries);
}

void batch_sort_files(struct cli *cli, const char *path, struct arena *arena,
		      struct operands *others)
{
	struct walk walk = {.store = cli->session->store, .arena = arena, .others = others};
	const char *sysroot = store_search_paths(walk.store)->sysroot;
	if (sysroot && stat(sysroot, &walk.sysroot))
		walk.sysroot = (struct stat){};
	visit(&walk, path, 0);
}
