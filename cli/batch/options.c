#include "cli/batch/options.h"

#include "cli/batch/files.h"

#include <getopt.h>
#include <stdio.h>

enum {
	OPTIONS_MAX = 16,
	FIRST_CODE = 256,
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
