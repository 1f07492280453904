/* Saved lines of JSON, through cairn symbolize and cairn triage --merge. */
#include "cli/registry.h"
#include "tests/fuzz/fuzz.h"

static void run_subcommand(const char *name, const char *option, const char *path, bool json)
{
	struct cli *cli = cli_create();
	char *argv[] = {(char *)name, (char *)option, (char *)path, nullptr};
	cli->reporter.warn = nullptr;
	cli->out->json = json;
	cli->out->sink = nullptr;
	REGISTERED_EACH(subcommand, subcommand)
		if (!strcmp((*subcommand)->name, name))
			(*subcommand)->run(cli, COUNT_OF(argv) - 1, argv);
	cli_destroy(cli);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *symbols = alloc_printf("--symbols=%s", fuzz_fixture("freestanding"));
	const char *path = fuzz_file((struct bytes){data, size});
	run_subcommand("symbolize", symbols, path, size % 2);
	run_subcommand("triage", "--merge", path, size % 2);
	return 0;
}
