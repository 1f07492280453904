/* `cairn dump-syms`: writes a Breakpad symbol file. */
#include "cli/registry.h"
#include "frames/unwind/export.h"
#include "support/file.h"
#include "symbols/breakpad/write.h"
#include "symbols/debug_file.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] = "[--store DIR] [--debug-file-directory DIRS] FILE...";

static struct error *enter_directory(struct text *path, const char *name)
{
	text_printf(path, "%s/", name);
	return mkdir(path->data, 0700) && errno != EEXIST ? error_errno("%s", path->data) : nullptr;
}

/* A reader of the store sees the whole file or none. */
static struct error *save(const char *store, struct binary *binary, const struct text *contents)
{
	AUTO_ARENA struct arena arena = {};
	AUTO_TEXT struct text path = {}, id = {};
	const char *name = breakpad_module_name(binary, &arena);
	breakpad_module_id(binary, &id);
	TRY(enter_directory(&path, store));
	TRY(enter_directory(&path, name));
	TRY(enter_directory(&path, id.data));
	char *draft = arena_printf(&arena, "%sdraft.XXXXXX", path.data);
	text_printf(&path, "%s.sym", name);
	AUTO_CLOSE int fd = mkstemp(draft);
	if (fd >= 0 && file_write_all(fd, contents->data, contents->length) &&
	    !rename(draft, path.data))
		return nullptr;
	struct error *error = error_errno("%s", path.data);
	if (fd >= 0)
		unlink(draft);
	return error;
}

static struct error *dump(struct cli *cli, const char *path, const char *store)
{
	AUTO_TEXT struct text contents = {};
	TRY(session_load_program(cli->session, path));
	struct module *module = cli->session->space->program;
	struct binary *binary = module ? module_binary(module) : nullptr;
	if (!binary)
		return error_failed("%s: Not a program or shared library.", path);
	if (binary_lacks_code(binary))
		report_warning(&cli->reporter,
			       "%s is a debug file, so it gives no unwind rules; name its program "
			       "instead.",
			       path);
	TRY(breakpad_write_names(binary, module->start, &contents));
	TRY(export_breakpad_frames(cli->session->unwinder, module->start, &contents));
	if (store)
		return save(store, binary, &contents);
	/* In pieces, or the output's buffer would grow to hold a second copy. */
	constexpr size_t piece = 64 << 10;
	for (size_t at = 0; at < contents.length; at += piece)
		out_verbatim(cli->out, contents.data + at, MIN(piece, contents.length - at));
	return nullptr;
}

static int wrong_call(struct cli *cli, const char *problem)
{
	cli_report(cli, error_create(ERROR_USAGE, "%s Usage: cairn dump-syms %s", problem, usage));
	return EXIT_USAGE;
}

static int run(struct cli *cli, int argc, char **argv)
{
	static const struct option options[] = {
		{"store", required_argument, nullptr, 's'},
		{"debug-file-directory", required_argument, nullptr, 'd'},
		{"help", no_argument, nullptr, 'h'},
		{0}};
	struct search_paths *paths = store_search_paths(cli->session->store);
	const char *store = nullptr;
	for (int option; (option = getopt_long_only(argc, argv, ":", options, nullptr)) != -1;) {
		if (option == 's' && *optarg) {
			store = optarg;
		} else if (option == 'd') {
			free(paths->debug_file_directory);
			paths->debug_file_directory = alloc_string(optarg);
		} else if (option == 'h') {
			out_printf(cli->out, "Usage: cairn dump-syms %s\n", usage);
			return EXIT_SUCCESS;
		} else {
			return wrong_call(cli, "An option is unknown or lacks its value.");
		}
	}
	if (optind == argc || (argc - optind > 1 && !store))
		return wrong_call(cli, "Name one file, or several with --store.");
	bool ok = true;
	for (int i = optind; i < argc && !report_interrupted(&cli->reporter); i++)
		ok &= cli_report(cli, dump(cli, argv[i], store));
	return ok && !report_interrupted(&cli->reporter) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct subcommand dump_syms = {"dump-syms", usage, "write a Breakpad symbol file",
					    run};
REGISTER(subcommand, dump_syms);
