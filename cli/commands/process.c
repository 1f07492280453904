/* The process itself: its identity, mappings and auxiliary vector. */
#include "cli/commands/command.h"

#include <elf.h>
#include <inttypes.h>
#include <limits.h>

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
		out_line(cli->out, "cmdline = '%s'", target->command_line);
	if (program)
		out_line(cli->out, "exe = '%s'", program->path);
	return nullptr;
}

static const char *auxv_name(uint64_t key)
{
#define NAMED(key) [key] = #key
	static const char *const names[] = {
		NAMED(AT_NULL),         NAMED(AT_EXECFD),      NAMED(AT_PHDR),   NAMED(AT_PHENT),
		NAMED(AT_PHNUM),        NAMED(AT_PAGESZ),      NAMED(AT_BASE),   NAMED(AT_FLAGS),
		NAMED(AT_ENTRY),        NAMED(AT_UID),         NAMED(AT_EUID),   NAMED(AT_GID),
		NAMED(AT_EGID),         NAMED(AT_PLATFORM),    NAMED(AT_HWCAP),  NAMED(AT_CLKTCK),
		NAMED(AT_SECURE),       NAMED(AT_RANDOM),      NAMED(AT_HWCAP2), NAMED(AT_EXECFN),
		NAMED(AT_SYSINFO_EHDR), NAMED(AT_MINSIGSTKSZ),
	};
#undef NAMED
	return key < COUNT_OF(names) && names[key] ? names[key] : "???";
}

static struct error *info_auxv(struct cli *cli, const char *arguments [[maybe_unused]])
{
	struct target *target;
	TRY(current_target(cli, &target));
	struct bytes auxv = target_layout(target)->auxv;
	if (!auxv.size)
		return error_failed("This target has no auxiliary vector.");
	size_t word = target->arch->word_size;
	AUTO_ARENA struct arena arena = {};
	for (size_t at = 0; at + 2 * word <= auxv.size; at += 2 * word) {
		uint64_t key = load_le(auxv.data + at, word);
		uint64_t value = load_le(auxv.data + at + word, word);
		out_printf(cli->out, "%-4" PRIu64 " %-16s 0x%" PRIx64, key, auxv_name(key), value);
		const char *string =
			key == AT_EXECFN || key == AT_PLATFORM
				? space_read_string(cli->session->space, &arena, value, PATH_MAX)
				: nullptr;
		if (string) {
			out_text(cli->out, " \"");
			out_styled(cli->out, STYLE_PLAIN, string);
			out_text(cli->out, "\"");
		}
		out_text(cli->out, "\n");
		if (key == AT_NULL)
			break;
	}
	return nullptr;
}

static const struct command commands[] = {
	{.name = "info proc",
	 .run = info_process,
	 .help = "Show the process's ID and program.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "info proc mappings",
	 .run = info_mappings,
	 .help = "List the mapped regions of memory.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "info auxv",
	 .run = info_auxv,
	 .help = "Show the auxiliary vector that the kernel gave the process.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{},
};
static const struct topic process = {"files", "Specifying and examining files", commands, nullptr};
REGISTER(topic, process);
