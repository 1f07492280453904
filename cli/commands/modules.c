/* What lies where in the program's memory. */
#include "cli/commands/command.h"
#include "cli/commands/examine.h"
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
	out_styled(out, STYLE_FILE, binary && binary->has_file ? binary->path : module->path);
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
		out_printf(out, " is %s%s%s\n", section->name, module->is_program ? "" : " in ",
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
	if (program)
		out_printf(cli->out, "Symbols from \"%s\".\n\tEntry point: 0x%" PRIx64 "\n",
			   program->path, program->entry + space->program->bias);
	VEC_EACH(module, &space->modules)
		print_sections(cli->out, *module, space->arch->word_size * 2);
	return nullptr;
}

static void format_permissions(const struct mapping *mapping, char permissions[4])
{
	permissions[0] = mapping->flags & MAPPING_READ ? 'r' : '-';
	permissions[1] = mapping->flags & MAPPING_WRITE ? 'w' : '-';
	permissions[2] = mapping->flags & MAPPING_EXECUTE ? 'x' : '-';
	permissions[3] = '\0';
}

static void print_mapping(struct output *out, const struct mapping *mapping, int width,
			  json_t *list)
{
	char permissions[4];
	format_permissions(mapping, permissions);
	if (list) {
		json_array_append_new(
			list, json_pack("{sososossso}", "start", json_address(mapping->start),
					"end", json_address(mapping->end), "offset",
					json_address(mapping->offset), "permissions", permissions,
					"path", json_text(mapping->path)));
		return;
	}
	const uint64_t columns[] = {mapping->start, mapping->end, mapping->end - mapping->start,
				    mapping->offset};
	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		AUTO_FREE char *number = alloc_printf("0x%" PRIx64, columns[i]);
		out_printf(out, " %*s", i < 2 ? width : 10, number);
	}
	out_printf(out, "  %s    ", permissions);
	out_styled(out, STYLE_FILE, mapping->path ? mapping->path : "");
	out_text(out, "\n");
}

static struct error *current_target(struct cli *cli, struct target **target)
{
	*target = cli->session->target;
	return *target ? nullptr : error_failed("No current process or core.");
}

static struct error *info_mappings(struct cli *cli, const char *arguments [[maybe_unused]])
{
	struct target *target;
	TRY(current_target(cli, &target));
	const struct layout *layout = target_layout(target);
	if (!layout->mappings.count)
		return error_failed("This target does not list its mappings; try \"info files\".");
	json_t *list = cli->out->json ? json_array() : nullptr;
	int width = target->arch->word_size * 2 + 2;
	if (!list)
		out_printf(cli->out,
			   "Mapped address spaces:\n\n %*s %*s %10s %10s  Perms  objfile\n", width,
			   "Start Addr", width, "End Addr", "Size", "Offset");
	for (size_t i = 0; i < layout->mappings.count; i++)
		print_mapping(cli->out, &layout->mappings.items[i], width, list);
	if (list)
		out_json(cli->out, json_pack("{so}", "mappings", list));
	return nullptr;
}

static struct error *info_process(struct cli *cli, const char *arguments [[maybe_unused]])
{
	struct target *target;
	TRY(current_target(cli, &target));
	struct module *program = cli->session->space->program;
	out_printf(cli->out, "process %" PRId64 "\n", target->pid);
	if (target->command_line)
		out_printf(cli->out, "cmdline = '%s'\n", target->command_line);
	if (program)
		out_printf(cli->out, "exe = '%s'\n", program->path);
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
	if (section)
		out_printf(cli->out, " in section %s", section->name);
	bool alone = space->modules.count == 1;
	out_printf(cli->out, "%s%s\n", alone ? "" : " of ", alone ? "" : module->path);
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
	{.name = "info proc",
	 .run = info_process,
	 .help = "Show the process's ID and program.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "info proc mappings",
	 .run = info_mappings,
	 .help = "List the mapped regions of memory.",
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
