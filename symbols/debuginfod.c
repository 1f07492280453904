/* libdebuginfod brings in dozens of libraries, so it is loaded only when a file is wanted. */
#include "symbols/store.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

struct debuginfod_client;

struct library_calls {
	struct debuginfod_client *(*begin)(void);
	void (*end)(struct debuginfod_client *client);
	int (*find)(struct debuginfod_client *client, const unsigned char *id, int size,
		    char **path);
	void (*set_progress)(struct debuginfod_client *client,
			     int (*progress)(struct debuginfod_client *, long, long));
	void (*set_context)(struct debuginfod_client *client, void *context);
};

struct download {
	const struct reporter *reporter;
	const char *task;
};

static void *library_symbol(const char *name)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);
	if (!library)
		return nullptr;
	void *symbol = dlsym(library, name);
	dlclose(library);
	return symbol;
}

static int show_progress(struct debuginfod_client *client, long done, long total)
{
	void *(*context_of)(struct debuginfod_client *) =
		library_symbol("debuginfod_get_user_data");
	const struct download *download = context_of(client);
	report_progress(download->reporter, download->task, MAX(done, 0), MAX(total, 0));
	return report_interrupted(download->reporter);
}

char *debuginfod_fetch(struct store *store, const struct reporter *reporter, enum served_file kind,
		       struct bytes id, const char *name)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	if (!servers || !servers[strspn(servers, " ")] || !id.size ||
	    (store && store_search_paths(store)->no_debuginfod))
		return nullptr;
	struct library_calls calls = {
		.begin = library_symbol("debuginfod_begin"),
		.end = library_symbol("debuginfod_end"),
		.find = library_symbol(kind == SERVED_EXECUTABLE ? "debuginfod_find_executable"
								 : "debuginfod_find_debuginfo"),
		.set_progress = library_symbol("debuginfod_set_progressfn"),
		.set_context = library_symbol("debuginfod_set_user_data"),
	};
	bool complete =
		calls.begin && calls.end && calls.find && calls.set_progress && calls.set_context;
	struct debuginfod_client *client = complete ? calls.begin() : nullptr;
	if (!client) {
		report_warning(reporter,
			       "Cannot ask DEBUGINFOD_URLS about %s: install libdebuginfod1.",
			       name);
		return nullptr;
	}
	AUTO_FREE char *task = alloc_printf("Downloading %s", basename(name));
	struct download download = {reporter, task};
	char *path = nullptr;
	calls.set_context(client, &download);
	calls.set_progress(client, show_progress);
	int result = calls.find(client, id.data, (int)id.size, &path);
	calls.end(client);
	report_progress(reporter, nullptr, 0, 0);
	if (result >= 0) {
		close(result);
		return path;
	}
	if (result != -ENOENT)
		report_warning(reporter, "The debuginfod download for %s failed: %s.", name,
			       strerror(-result));
	return nullptr;
}
