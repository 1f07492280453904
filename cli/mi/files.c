/* -file-* and -symbol-*. */
#include "cli/commands/files.h"
#include "cli/mi/mi.h"
#include "cli/source.h"
#include "frames/eval/catalog.h"

static struct error *load(struct mi_request *request)
{
	return request->count ? load_program(request->mi->cli, request->words[0])
			      : session_load_program(request->session, nullptr);
}

static struct error *load_symbol_file(struct mi_request *request)
{
	return request->count ? load_symbols(request->mi->cli, request->words[0]) : load(request);
}

static struct error *current_source(struct mi_request *request)
{
	struct linespec_default position = source_position(request->mi->cli);
	const char *file = position.file;
	AUTO_VEC code_locations found = {};
	if (!file) {
		TRY(linespec_resolve(request->session->space, nullptr, "main", LINESPEC_LIST,
				     nullptr, &found));
		position = (struct linespec_default){found.items->file.path, found.items->line};
		file = found.items->file.name;
	}
	if (!file)
		return error_failed("No symbol table is loaded.  Use the \"file\" command.");
	mi_add_source(request->mi, &request->results, file, position.file, position.line);
	mi_string(&request->results, "macro-info", "0");
	return nullptr;
}

static struct error *list_sources(struct mi_request *request)
{
	enum path_part part = mi_flag(request, "--dirname")    ? PATH_DIRECTORY
			      : mi_flag(request, "--basename") ? PATH_BASE
							       : PATH_WHOLE;
	TRY(mi_end_options(request));
	AUTO_VEC source_files files = {};
	TRY(session_source_files(request->session, mi_join(request, 0), part, &files));
	mi_open(&request->results, "files", '[');
	VEC_EACH(file, &files) {
		mi_open(&request->results, nullptr, '{');
		mi_string(&request->results, "file", (*file)->name);
		mi_string(&request->results, "fullname",
			  editor_source(request->mi->cli, (*file)->path).path);
		mi_close(&request->results, '}');
	}
	mi_close(&request->results, ']');
	return nullptr;
}

static struct error *list_libraries(struct mi_request *request)
{
	regex_t pattern;
	TRY(pattern_compile(request->count ? request->words[0] : "", &pattern));
	mi_open(&request->results, "shared-libraries", '[');
	VEC_EACH(each, &request->session->space->modules) {
		struct module *module = *each;
		if (module->is_program || module->is_vdso ||
		    regexec(&pattern, module->path, 0, nullptr, 0) != 0)
			continue;
		mi_open(&request->results, nullptr, '{');
		mi_add_library(request->mi, &request->results, module->path,
			       session_module_file(module),
			       (struct span){module->start, module->end});
		mi_close(&request->results, '}');
	}
	mi_close(&request->results, ']');
	regfree(&pattern);
	return nullptr;
}

/* Those of one file, from `entry` on; gives the entry after them. */
static const struct catalog_entry *add_file_symbols(struct mi_request *request,
						    const struct catalog_entry *entry,
						    const struct catalog_entry *end)
{
	struct text *record = &request->results;
	const char *file = entry->file;
	mi_open(record, nullptr, '{');
	mi_string(record, "filename", file);
	mi_string(record, "fullname", entry->path);
	mi_open(record, "symbols", '[');
	for (; entry < end && entry->file && !strcmp(entry->file, file); entry++) {
		mi_open(record, nullptr, '{');
		mi_integer(record, "line", entry->line);
		mi_string(record, "name", entry->name);
		if (entry->type)
			mi_string(record, "type", entry->type);
		mi_string(record, "description", entry->declaration);
		mi_close(record, '}');
	}
	mi_close(record, ']');
	mi_close(record, '}');
	return entry;
}

static void add_symbols(struct mi_request *request, const catalog *found, bool bare_too)
{
	struct text *record = &request->results;
	const struct catalog_entry *entry = found->items, *end = entry + found->count;
	if (entry->file) {
		mi_open(record, "debug", '[');
		while (entry < end && entry->file)
			entry = add_file_symbols(request, entry, end);
		mi_close(record, ']');
	}
	if (entry == end || !bare_too)
		return;
	mi_open(record, "nondebug", '[');
	for (; entry < end; entry++) {
		mi_open(record, nullptr, '{');
		mi_address(record, "address", entry->address,
			   request->session->space->arch->word_size);
		mi_string(record, "name", entry->name);
		mi_close(record, '}');
	}
	mi_close(record, ']');
}

static struct error *list_symbols(struct mi_request *request)
{
	const char *pattern = "", *most = "1000000";
	bool bare_too = false;
	while (request->count) {
		if (mi_flag(request, "--include-nondebug"))
			bare_too = true;
		else if (!mi_option(request, "--name", &pattern) &&
			 !mi_option(request, "--max-results", &most))
			return mi_usage(request);
	}
	int64_t limit = 0;
	TRY(mi_parse_integer(most, 0, &limit));
	struct scope scope = mi_scope(request);
	AUTO_VEC catalog found = {};
	TRY(catalog_search(&scope, request->command->variant, pattern, &found));
	found.count = MIN(found.count, (uint64_t)limit);
	mi_open(&request->results, "symbols", '{');
	if (found.count)
		add_symbols(request, &found, bare_too);
	mi_close(&request->results, '}');
	return nullptr;
}

#define SYMBOL_USAGE "[--include-nondebug] [--name REGEXP] [--max-results COUNT]"

const struct mi_command mi_file_commands[] = {
	{.name = "file-exec-and-symbols", .run = load, .flags = MI_STOPPED},
	{.name = "file-exec-file", .run = load, .flags = MI_STOPPED},
	{.name = "file-list-exec-source-file", .run = current_source},
	{.name = "file-list-exec-source-files", .run = list_sources},
	{.name = "file-list-shared-libraries", .run = list_libraries},
	{.name = "file-symbol-file", .run = load_symbol_file, .flags = MI_STOPPED},
	{.name = "symbol-info-functions",
	 .run = list_symbols,
	 .usage = SYMBOL_USAGE,
	 .variant = NAME_FUNCTION},
	{.name = "symbol-info-variables",
	 .run = list_symbols,
	 .usage = SYMBOL_USAGE,
	 .variant = NAME_VARIABLE},
	{0},
};
