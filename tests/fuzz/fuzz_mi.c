/* Lines of GDB/MI, on a core. Commands that reach the console, files or programs are refused. */
#include "cli/mi/mi.h"
#include "tests/fuzz/fuzz.h"

static bool is_harmless(const char *line)
{
	static const char *const starts[] = {"-break-",  "-catch-",     "-data-",   "-dprintf-",
					     "-enable-", "-file-list-", "-info-",   "-list-",
					     "-stack-",  "-symbol-",    "-thread-", "-var-"};
	line += strspn(line, "0123456789");
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (!strncmp(line, starts[i], strlen(starts[i])))
			return true;
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cli *cli = cli_create();
	cli->reporter.warn = nullptr;
	if (!succeeded(session_load_program(cli->session, fuzz_fixture("freestanding"))) ||
	    !succeeded(session_open_core(cli->session, fuzz_fixture("core"))))
		abort();
	struct mi *mi = mi_of(cli);
	channel_init(&mi->channel);
	mi_start(mi, cli, size % 2 ? "mi2" : "mi3");
	AUTO_FREE char *script = alloc_substring((const char *)data, size);
	for (char *rest = script, *line; (line = strsep(&rest, "\n"));)
		mi_execute(mi, line, is_harmless(line) ? nullptr : "Not here.");
	run_unobserve(cli->session, (struct run_observer){mi_notify, mi});
	channel_close(&mi->channel);
	cli_destroy(cli);
	return 0;
}
