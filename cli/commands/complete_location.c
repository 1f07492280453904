/* Completing the locations that `break` and `list` take. */
#include "cli/commands/command.h"
#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/names.h"
#include "symbols/symtab.h"

struct search {
	struct completions *completions;
	const char *file; /* of FILE:FUNCTION; or null */
	const char *name; /* as far as it is typed */
	size_t length;
};

static bool fits(const struct search *search, const char *name)
{
	return strncmp(name, search->name, search->length) == 0;
}

static void offer(const struct search *search, const char *name, const char *suffix)
{
	const char *word = search->completions->word;
	AUTO_FREE char *candidate =
		alloc_printf("%.*s%s%s", (int)(search->name - word), word, name, suffix);
	completions_offer(search->completions, candidate);
}

static bool is_declared_in(struct die_ref reference, const char *file)
{
	struct die *die = die_load(reference);
	const struct source_file *declared = die ? die_file(die, DW_AT_decl_file) : nullptr;
	return declared && source_file_matches(declared, file);
}

static bool offer_function(void *context, const char *name, enum name_kind, struct die_ref die)
{
	const struct search *search = context;
	if (fits(search, name) && (!search->file || is_declared_in(die, search->file)))
		offer(search, name, "");
	return true;
}

static void offer_symbols(const struct search *search, struct binary *binary)
{
	size_t count;
	const struct symbol *symbols = symtab_all(binary, &count);
	for (const struct symbol *it = symbols; it < symbols + count; it++)
		if ((it->kind == SYMBOL_FUNCTION || it->kind == SYMBOL_INDIRECT_FUNCTION) &&
		    fits(search, it->name) && strncmp(it->name, "_Z", 2) != 0 &&
		    !strchr(it->name, '.'))
			offer(search, it->name, "");
}

static bool offer_file(void *context, const struct source_file *file)
{
	if (fits(context, basename(file->name)))
		offer(context, basename(file->name), ":");
	return true;
}

static bool takes_expression(const struct completions *completions)
{
	return *completions->line == '*' || strstr(completions->line, " if ") ||
	       strstr(completions->line, "\",");
}

void complete_locations(struct cli *cli, struct completions *completions)
{
	if (takes_expression(completions)) {
		complete_symbols(cli, completions);
		return;
	}
	const char *word = completions->word, *colon = strchr(word, ':');
	AUTO_FREE char *file =
		colon && colon[1] != ':' ? alloc_substring(word, colon - word) : nullptr;
	const char *name = file ? colon + 1 : word;
	struct search search = {completions, file, name, strlen(name)};
	struct space *space = cli->session->space;
	VEC_EACH(module, &space->modules) {
		struct binary *binary = module_binary(*module);
		if (binary &&
		    !names_each_starting(binary, name, NAME_FUNCTION, offer_function, &search))
			return;
		if (binary && !file)
			offer_symbols(&search, binary);
	}
	/* "main.c:" must not stand in the way of "main". */
	if (file || completions->found.count)
		return;
	VEC_EACH(module, &space->modules)
		if (module_binary(*module) &&
		    !lines_each_file(module_binary(*module), offer_file, &search))
			return;
}
