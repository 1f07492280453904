/* Listing a frame's variables and a program's names. */
#include "cli/commands/values.h"
#include "frames/eval/catalog.h"

/* An array of objects with "name", "type" and "value". */
static json_t *variables_json(struct cli *cli, struct scope *scope, struct variables variables)
{
	json_t *array = json_array();
	for (size_t i = 0; i < variables.count; i++) {
		json_t *object = json_pack("{so}", "name", json_text(variables.items[i].name));
		json_object_update_new(object,
				       value_json(scope, variables.items[i].value,
						  &session_print_settings(cli->session)->format));
		json_array_append_new(array, object);
	}
	return array;
}

static void print_variables(struct cli *cli, struct scope *scope, struct variables variables,
			    unsigned indent, const char *if_none)
{
	struct format_options options = session_print_settings(cli->session)->format;
	options.indent = indent;
	if (!variables.count && *if_none)
		out_printf(cli->out, "%s\n",
			   variables.described ? if_none : "No symbol table info available.");
	for (size_t i = 0; i < variables.count && !cli->out->stopped; i++) {
		out_printf(cli->out, "%*s", (int)indent * 2, "");
		out_styled(cli->out, STYLE_VARIABLE, variables.items[i].name);
		out_text(cli->out, " = ");
		print_value(cli, scope, variables.items[i].value, &options);
		out_text(cli->out, "\n");
	}
}

void print_frame_locals(struct cli *cli, struct thread *thread, size_t level)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_scope(cli->session, thread, level, &arena);
	print_variables(cli, &scope, scope_locals(&scope), 4, "No locals.");
}

static struct error *list_variables(struct cli *cli, const char *arguments, bool locals)
{
	if (!cli->session->thread)
		return error_failed("No frame selected.");
	bool quiet = take_keyword(&arguments, "-q");
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	struct variables all = (locals ? scope_locals : scope_arguments)(&scope), chosen = all;
	regex_t pattern;
	TRY(pattern_compile(arguments, &pattern));
	chosen.count = 0;
	for (size_t i = 0; i < all.count; i++)
		if (regexec(&pattern, all.items[i].name, 0, nullptr, 0) == 0)
			chosen.items[chosen.count++] = all.items[i];
	regfree(&pattern);
	const char *none = *arguments ? (locals ? "No matching locals." : "No matching arguments.")
				      : (locals ? "No locals." : "No arguments.");
	if (cli->out->json)
		out_json(cli->out, json_pack("{so}", locals ? "locals" : "arguments",
					     variables_json(cli, &scope, chosen)));
	else
		print_variables(cli, &scope, chosen, 0, quiet ? "" : none);
	return nullptr;
}

static struct error *info_locals(struct cli *cli, const char *arguments)
{
	return list_variables(cli, arguments, true);
}

static struct error *info_args(struct cli *cli, const char *arguments)
{
	return list_variables(cli, arguments, false);
}

static void print_entry(struct cli *cli, const struct catalog_entry *entry,
			const struct catalog_entry *before)
{
	struct output *out = cli->out;
	if (!entry->declaration) {
		if (!before || before->declaration)
			out_text(out, "\nNon-debugging symbols:\n");
		out_address(out, entry->address, cli->session->space->arch->word_size * 2);
		out_text(out, "  ");
		out_styled(out, STYLE_FUNCTION, entry->name);
		out_text(out, "\n");
		return;
	}
	if (entry->file && (!before || strcmp(before->file, entry->file) != 0)) {
		out_text(out, "\nFile ");
		out_styled(out, STYLE_FILE, entry->file);
		out_text(out, ":\n");
	} else if (!entry->file && (!before || before->file)) {
		out_text(out, "\n");
	}
	if (entry->line)
		out_printf(out, "%u:", entry->line);
	out_printf(out, "\t%s\n", entry->declaration);
}

static struct error *list_names(struct cli *cli, const char *arguments, unsigned kinds,
				const char *noun)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	AUTO_VEC catalog entries = {};
	bool quiet = take_keyword(&arguments, "-q"),
	     described_only = take_keyword(&arguments, "-n");
	quiet |= take_keyword(&arguments, "-q");
	TRY(catalog_search(&scope, kinds, arguments, &entries));
	if (!quiet && *arguments)
		out_printf(cli->out, "All %s matching regular expression \"%s\":\n", noun,
			   arguments);
	else if (!quiet)
		out_printf(cli->out, "All defined %s:\n", noun);
	VEC_EACH(entry, &entries) {
		TRY(cli_check_interrupt(cli));
		if (entry->declaration || !described_only)
			print_entry(cli, entry, entry > entries.items ? entry - 1 : nullptr);
	}
	return nullptr;
}

static struct error *info_functions(struct cli *cli, const char *arguments)
{
	return list_names(cli, arguments, NAME_FUNCTION, "functions");
}

static struct error *info_variables(struct cli *cli, const char *arguments)
{
	return list_names(cli, arguments, NAME_VARIABLE, "variables");
}

static struct error *info_types(struct cli *cli, const char *arguments)
{
	return list_names(cli, arguments, NAME_TYPE | NAME_TAG, "types");
}

static struct error *info_address(struct cli *cli, const char *arguments)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	AUTO_TEXT struct text place = {};
	if (!*arguments)
		return error_failed("Argument required.");
	TRY(catalog_describe(&scope, arguments, &place));
	out_printf(cli->out, "Symbol \"%s\" is %s.\n", arguments, place.data);
	return nullptr;
}

static const struct command commands[] = {
	{"info locals", nullptr, info_locals, "[-q] [REGEXP]",
	 "Print the selected frame's local variables.", nullptr, COMMAND_REPEATS},
	{"info args", nullptr, info_args, "[-q] [REGEXP]", "Print the selected frame's arguments.",
	 nullptr, COMMAND_REPEATS},
	{"info functions", nullptr, info_functions, "[-q] [-n] [REGEXP]",
	 "List functions; with -n, only those with debugging information.", nullptr, 0},
	{"info variables", nullptr, info_variables, "[-q] [-n] [REGEXP]",
	 "List the variables outside functions.", nullptr, 0},
	{"info types", nullptr, info_types, "[-q] [REGEXP]", "List types.", nullptr, 0},
	{"info address", nullptr, info_address, "NAME", "Say where a variable or function is.",
	 complete_expression, 0},
	{0},
};

static const struct topic variables = {"data", "Examining data", commands, nullptr};
REGISTER(topic, variables);
