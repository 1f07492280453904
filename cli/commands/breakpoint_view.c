/* Breakpoints as text, in GDB's shapes, and as JSON. */
#include "cli/commands/running.h"
#include "cli/frame_view.h"
#include "target/syscalls.h"

#include <inttypes.h>

const char *breakpoint_title(const struct breakpoint *breakpoint)
{
	switch (breakpoint->kind) {
	case WATCH_WRITE:
		return "Hardware watchpoint";
	case WATCH_READ:
		return "Hardware read watchpoint";
	case WATCH_ACCESS:
		return "Hardware access (read/write) watchpoint";
	default:
		if (breakpoint_is_catch(breakpoint))
			return breakpoint->temporary ? "Temporary catchpoint" : "Catchpoint";
		return breakpoint->temporary ? "Temporary breakpoint" : "Breakpoint";
	}
}

const char *breakpoint_disposition(const struct breakpoint *breakpoint)
{
	return breakpoint->temporary ? "del" : breakpoint->once ? "dis" : "keep";
}

const char *catch_name(enum breakpoint_kind kind)
{
	static const char *const names[] = {
		[CATCH_SYSCALL] = "syscall", [CATCH_FORK] = "fork",   [CATCH_VFORK] = "vfork",
		[CATCH_EXEC] = "exec",       [CATCH_THROW] = "throw", [CATCH_RETHROW] = "rethrow",
		[CATCH_CATCH] = "catch"};
	return names[kind];
}

static void print_new_catch(struct cli *cli, const struct breakpoint *breakpoint)
{
	AUTO_ARENA struct arena arena = {};
	size_t count = breakpoint->syscalls.count;
	out_printf(cli->out, " (%s%s%s", breakpoint->kind == CATCH_SYSCALL && !count ? "any " : "",
		   catch_name(breakpoint->kind), count > 1 ? "s" : "");
	VEC_EACH(number, &breakpoint->syscalls) {
		const char *name = syscall_name(cli->session->space->arch, *number, &arena);
		if (name)
			out_printf(cli->out, " '%s' [%d]", name, *number);
		else
			out_printf(cli->out, " %d", *number);
	}
	out_text(cli->out, ")\n");
}

static void print_new_location(struct cli *cli, const struct breakpoint *breakpoint)
{
	struct output *out = cli->out;
	const struct site *site = breakpoint->sites.items;
	if (!breakpoint->sites.count) {
		out_printf(out, " (%s) pending.\n", breakpoint->spec);
		return;
	}
	out_text(out, " at ");
	out_address(out, site->address, 0);
	if (breakpoint->sites.count > 1) {
		out_text(out, ": ");
		out_styled(out, STYLE_PLAIN, breakpoint->canonical);
		out_printf(out, ". (%zu locations)", breakpoint->sites.count);
	} else if (site->file) {
		out_text(out, ": file ");
		out_styled(out, STYLE_FILE, site->file);
		out_printf(out, ", line %u.", site->line);
	}
	out_text(out, "\n");
}

static json_t *breakpoint_json(const struct breakpoint *breakpoint)
{
	json_t *sites = json_array();
	VEC_EACH(site, &breakpoint->sites)
		json_array_append_new(
			sites,
			json_pack("{s:o,s:b,s:o,s:o,s:o}", "address", json_address(site->address),
				  "enabled", site->enabled, "function", json_text(site->function),
				  "file", json_text(site->file), "line",
				  site->line ? json_integer(site->line) : json_null()));
	const char *type = breakpoint_is_catch(breakpoint) ? catch_name(breakpoint->kind)
							   : breakpoint_kind_name(breakpoint->kind);
	return json_pack("{s:i,s:s,s:o,s:b,s:b,s:o,s:o,s:I,s:I,s:o}", "breakpoint",
			 breakpoint->number, "type", type, "what", json_text(breakpoint->spec),
			 "enabled", breakpoint->enabled, "temporary", breakpoint->temporary,
			 "condition", json_text(breakpoint->condition), "thread",
			 breakpoint->thread ? json_integer(breakpoint->thread) : json_null(),
			 "hits", (json_int_t)breakpoint->hits, "ignore",
			 (json_int_t)breakpoint->ignore_count, "locations", sites);
}

void print_new_breakpoint(struct cli *cli, const struct breakpoint *breakpoint)
{
	if (cli->out->json) {
		out_json(cli->out, breakpoint_json(breakpoint));
		return;
	}
	const char *title = breakpoint->kind == BREAK_DPRINTF    ? "Dprintf"
			    : breakpoint->kind == BREAK_HARDWARE ? "Hardware assisted breakpoint"
								 : breakpoint_title(breakpoint);
	out_printf(cli->out, "%s %d", title, breakpoint->number);
	if (breakpoint_is_watch(breakpoint))
		out_printf(cli->out, ": %s\n", breakpoint->spec);
	else if (breakpoint_is_catch(breakpoint))
		print_new_catch(cli, breakpoint);
	else
		print_new_location(cli, breakpoint);
}

static int address_width(struct cli *cli)
{
	const struct arch *arch = cli->session->space->arch;
	return 2 + 2 * (arch ? arch->word_size : 4);
}

static void print_site(struct cli *cli, const struct site *site)
{
	struct output *out = cli->out;
	out_address(out, site->address, address_width(cli) - 2);
	if (site->file) {
		out_text(out, " in ");
		out_styled(out, STYLE_FUNCTION, site->function ? site->function : "??");
		out_text(out, " at ");
		out_styled(out, STYLE_FILE, site->file);
		out_printf(out, ":%u\n", site->line);
		return;
	}
	print_symbol_at(cli, site->address);
	out_text(out, "\n");
}

static void print_what(struct cli *cli, const struct breakpoint *breakpoint)
{
	struct output *out = cli->out;
	int width = address_width(cli);
	if (breakpoint->kind == CATCH_SYSCALL)
		out_printf(out, "%*s syscall \"%s\"\n", width, "",
			   *breakpoint->spec ? breakpoint->spec : "<any syscall>");
	else if (breakpoint_is_catch(breakpoint))
		out_printf(out, "%*s %s%s\n", width, "",
			   breakpoint->kind >= CATCH_THROW ? "exception " : "",
			   catch_name(breakpoint->kind));
	else if (!breakpoint->sites.count)
		out_printf(out, "%-*s %s\n", width, breakpoint->watch ? "" : "<PENDING>",
			   breakpoint->spec);
	else if (breakpoint->sites.count > 1)
		out_text(out, "<MULTIPLE>\n");
	else
		print_site(cli, breakpoint->sites.items);
}

static void print_details(struct cli *cli, const struct breakpoint *breakpoint)
{
	struct output *out = cli->out;
	if (breakpoint->condition)
		out_printf(out, "\tstop only if %s\n", breakpoint->condition);
	if (breakpoint->thread)
		out_printf(out, "\tstop only in thread %d\n", breakpoint->thread);
	if (breakpoint->hits)
		out_printf(out, "\t%spoint already hit %" PRIu64 " time%s\n",
			   breakpoint_is_catch(breakpoint) ? "catch" : "break", breakpoint->hits,
			   breakpoint->hits == 1 ? "" : "s");
	if (breakpoint->ignore_count)
		out_printf(out, "\tignore next %" PRIu64 " hits\n", breakpoint->ignore_count);
	if (breakpoint->format)
		out_printf(out, "        printf %s\n", breakpoint->format);
	for (const char *line = breakpoint->commands; line && *line;) {
		int length = (int)strcspn(line, "\n");
		out_printf(out, "        %.*s\n", length, line);
		line += length + (line[length] != 0);
	}
}

static void print_row(struct cli *cli, const struct breakpoint *breakpoint, int type_width)
{
	out_printf(cli->out, "%-7d %-*s %-4s %-3s ", breakpoint->number, type_width,
		   breakpoint_kind_name(breakpoint->kind), breakpoint_disposition(breakpoint),
		   breakpoint->enabled ? "y" : "n");
	print_what(cli, breakpoint);
	print_details(cli, breakpoint);
	if (breakpoint->sites.count < 2 || breakpoint_is_catch(breakpoint))
		return;
	for (size_t i = 0; i < breakpoint->sites.count; i++) {
		const struct site *site = &breakpoint->sites.items[i];
		AUTO_FREE char *number = alloc_printf("%d.%zu", breakpoint->number, i + 1);
		out_printf(cli->out, "%-*s %-3s ", type_width + 13, number,
			   !site->enabled        ? "n"
			   : site->unfit         ? "N*"
			   : breakpoint->enabled ? "y"
						 : "y-");
		print_site(cli, site);
	}
}

bool print_breakpoints(struct cli *cli, bool (*wanted)(const struct breakpoint *, const char *),
		       const char *context)
{
	AUTO_VEC VEC(const struct breakpoint *) shown = {};
	const struct breakpoint *breakpoint;
	int type_width = 14;
	for (size_t i = 0; (breakpoint = run_breakpoint_at(cli->session, i)); i++) {
		if (!wanted(breakpoint, context))
			continue;
		VEC_PUSH(&shown, breakpoint);
		type_width = MAX(type_width, (int)strlen(breakpoint_kind_name(breakpoint->kind)));
	}
	if (cli->out->json) {
		json_t *list = json_array();
		VEC_EACH(each, &shown)
			json_array_append_new(list, breakpoint_json(*each));
		out_json(cli->out, json_pack("{s:o}", "breakpoints", list));
		return true;
	}
	if (shown.count)
		out_printf(cli->out, "Num     %-*s Disp Enb %-*s What\n", type_width, "Type",
			   address_width(cli), "Address");
	VEC_EACH(each, &shown)
		print_row(cli, *each, type_width);
	return shown.count;
}
