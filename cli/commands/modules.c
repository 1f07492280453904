/* What lies where in the program's memory. */
#include "cli/commands/command.h"
#include "cli/commands/examine.h"
#include "cli/session/inspect.h"
#include "frames/eval/catalog.h"
#include "symbols/symtab.h"

#include <elf.h>
#include <inttypes.h>

static json_t *module_json(struct module *module)
{
	struct binary *binary = module_binary(module);
	struct binary *debug = binary ? binary_debug_file(binary) : nullptr;
	struct bytes id = module_build_id(module);
	AUTO_TEXT struct text hex = {};
	text_add_hex(&hex, id.data, id.size);
	return json_pack("{sosososososososo}", "module", json_text(module->path), "start",
			 json_address(module->start), "end", json_address(module->end), "bias",
			 json_address(module->bias), "build_id",
			 json_text(id.size ? hex.data : nullptr), "file",
			 json_text(binary ? binary->path : nullptr), "debug_file",
			 json_text(debug ? debug->path : nullptr), "problem",
			 json_text(binary ? nullptr : module_problem(module)));
}

/* Gives whether it lacks debugging information. */
static bool print_module(struct output *out, struct module *module, int digits)
{
	struct binary *binary = module_binary(module);
	bool bare = binary && !binary_debug_file(binary);
	const struct section *text = binary ? binary_section(binary, ".text") : nullptr;
	uint64_t start = text ? text->address + module->bias : module->start;
	out_address(out, start, digits);
	out_text(out, "  ");
	out_address(out, text ? start + text->size : module->end, digits);
	out_printf(out, "  %-11s ", !binary ? "No" : bare ? "Yes (*)" : "Yes");
	out_styled(out, STYLE_FILE, session_module_file(module) ?: module->path);
	out_text(out, "\n");
	return bare;
}

typedef VEC(struct module *) module_list;

static void print_modules(struct cli *cli, module_list *modules, const char *title)
{
	if (cli->out->json) {
		json_t *list = json_array();
		VEC_EACH(module, modules)
			json_array_append_new(list, module_json(*module));
		out_json(cli->out, json_pack("{so}", "modules", list));
		return;
	}
	/* Warnings about their files would otherwise break up the table. */
	VEC_EACH(module, modules)
		module_binary(*module);
	int digits = cli->session->space->arch->word_size * 2;
	out_printf(cli->out, "%-*s%-*sSyms Read   %s\n", digits + 4, "From", digits + 4, "To",
		   title);
	bool any_bare = false;
	VEC_EACH(module, modules)
		any_bare |= print_module(cli->out, *module, digits);
	if (any_bare)
		out_text(cli->out, "(*): Shared library is missing debugging information.\n");
}

static struct error *info_libraries(struct cli *cli, const char *arguments)
{
	regex_t pattern;
	TRY(pattern_compile(*arguments ? arguments : "^", &pattern));
	AUTO_VEC module_list libraries = {};
	VEC_EACH(it, &cli->session->space->modules)
		if (!(*it)->is_program && !(*it)->is_vdso &&
		    regexec(&pattern, (*it)->path, 0, nullptr, 0) == 0)
			VEC_PUSH(&libraries, *it);
	regfree(&pattern);
	if (libraries.count || cli->out->json)
		print_modules(cli, &libraries, "Shared Object Library");
	else
		out_text(cli->out, *arguments ? "No shared libraries matched.\n"
					      : "No shared libraries loaded at this time.\n");
	return nullptr;
}

static void print_sections(struct output *out, struct module *module, int digits)
{
	struct binary *binary = module_binary(module);
	for (size_t i = 0; binary && i < binary->section_count; i++) {
		const struct section *section = &binary->sections[i];
		if (!(section->flags & SHF_ALLOC) || !section->size)
			continue;
		out_text(out, "\t");
		out_address(out, module->bias + section->address, digits);
		out_text(out, " - ");
		out_address(out, module->bias + section->address + section->size, digits);
		out_line(out, " is %s%s%s", section->name, module->is_program ? "" : " in ",
			 module->is_program ? "" : module->path);
	}
}

static struct error *info_files(struct cli *cli, const char *arguments [[maybe_unused]])
{
	struct space *space = cli->session->space;
	if (cli->out->json) {
		module_list all = {space->modules.items, space->modules.count, 0};
		print_modules(cli, &all, "");
		return nullptr;
	}
	struct binary *program = space->program ? module_binary(space->program) : nullptr;
	if (program) {
		out_line(cli->out, "Symbols from \"%s\".", session_module_file(space->program));
		out_line(cli->out, "\tEntry point: 0x%" PRIx64,
			 program->entry + space->program->bias);
	}
	VEC_EACH(module, &space->modules)
		print_sections(cli->out, *module, space->arch->word_size * 2);
	return nullptr;
}

static struct error *info_symbol(struct cli *cli, const char *arguments)
{
	if (!*arguments)
		return error_create(ERROR_USAGE, "Argument required (address).");
	struct space *space = cli->session->space;
	uint64_t address;
	TRY(take_address(cli, arguments, &address));
	struct module *module = space_module_at(space, address);
	struct binary *binary = module ? module_binary(module) : nullptr;
	struct symbol symbol;
	if (!binary || !symtab_at(binary, address - module->bias, &symbol)) {
		if (cli->out->json)
			out_json(cli->out, json_pack("{sn}", "symbol"));
		else
			out_printf(cli->out, "No symbol matches %s.\n", arguments);
		return nullptr;
	}
	AUTO_ARENA struct arena arena = {};
	const char *name = symbol_demangle(&arena, symbol.name, true);
	uint64_t offset = ((address - module->bias) & ~(uint64_t)symbol.thumb) - symbol.address;
	const struct section *section = binary_section_at(binary, symbol.address);
	if (cli->out->json) {
		out_json(cli->out, json_pack("{sosIsoso}", "symbol", json_text(name),
					     "displacement", (json_int_t)offset, "section",
					     json_text(section ? section->name : nullptr), "module",
					     json_text(module->path)));
		return nullptr;
	}
	out_styled(cli->out, STYLE_FUNCTION, name);
	if (offset)
		out_printf(cli->out, " + %" PRIu64, offset);
	if (section) {
		out_text(cli->out, " in section ");
		out_styled(cli->out, STYLE_PLAIN, section->name);
	}
	bool alone = space->modules.count == 1;
	out_line(cli->out, "%s%s", alone ? "" : " of ", alone ? "" : module->path);
	return nullptr;
}

static const struct command commands[] = {
	{.name = "info sharedlibrary",
	 .aliases = "info dll",
	 .run = info_libraries,
	 .usage = "[REGEXP]",
	 .help = "List the shared libraries, and whether their files were found."},
	{.name = "info files",
	 .aliases = "info target",
	 .run = info_files,
	 .help = "List the sections of every module.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "info symbol",
	 .run = info_symbol,
	 .usage = "ADDRESS",
	 .help = "Name the symbol that covers an address.",
	 .complete = complete_symbols},
	{0},
};
static const struct topic modules = {"files", "Specifying and examining files", commands, nullptr};
REGISTER(topic, modules);
