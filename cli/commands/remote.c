/* Commands for stubs and boards. */
#include "cli/session/remote.h"
#include "cli/commands/command.h"
#include "cli/frame_view.h"
#include "frames/unwind/cortex_m.h"

#include <inttypes.h>
#include <stdio.h>

static void show_console(void *context, const char *text)
{
	struct cli *cli = context;
	AUTO_TEXT struct text lines = {};
	for (; *text; text++)
		if (*text != '\r')
			text_add_char(&lines, *text);
	out_text(cli->out, text_string(&lines));
	out_flush(cli->out);
}

static void show_trace(void *context, const char *line)
{
	out_flush(((struct cli *)context)->out);
	fprintf(stderr, "%s\n", line);
}

static struct rsp_options *options_of(struct cli *cli)
{
	struct rsp_options *options = session_remote_options(cli->session);
	options->console = show_console;
	options->trace = show_trace;
	options->context = cli;
	return options;
}

static struct error *connect_to(struct cli *cli, const char *arguments, bool extended)
{
	if (!*arguments)
		return error_create(ERROR_USAGE, "Say where the stub is: HOST:PORT, a socket, "
						 "a serial device, or \"| COMMAND\".");
	const struct target *present = cli->session->target;
	if (present && present->live && present->threads.count && !present->attached)
		TRY(cli_confirm(cli, "A program is being debugged already.  Kill it?"));
	options_of(cli);
	AUTO_FREE char *address =
		*arguments == '|' ? alloc_string(arguments) : parse_path(arguments);
	out_flush(cli->out);
	TRY(session_connect(cli->session, address, extended));
	if (cli->out->json)
		return nullptr;
	if (!cli->batch)
		out_line(cli->out, "Remote debugging using %s", address);
	struct source_frame frame;
	if (cli->session->thread &&
	    succeeded(session_frame(cli->session, cli->session->thread, 0, &frame)))
		print_frame(cli, cli->session->thread, &frame,
			    FRAME_SHOW_ARGUMENTS | FRAME_SHOW_SOURCE);
	return nullptr;
}

static struct error *target_remote(struct cli *cli, const char *arguments)
{
	return connect_to(cli, arguments, false);
}

static struct error *target_extended_remote(struct cli *cli, const char *arguments)
{
	return connect_to(cli, arguments, true);
}

static struct error *disconnect(struct cli *cli, const char *arguments [[maybe_unused]])
{
	TRY(session_disconnect(cli->session));
	if (!cli->batch)
		out_text(cli->out, "Ending remote debugging.\n");
	return nullptr;
}

static struct error *monitor(struct cli *cli, const char *arguments)
{
	return session_monitor(cli->session, arguments);
}

static struct error *maintenance_packet(struct cli *cli, const char *arguments)
{
	TRY(session_need_stub(cli->session));
	AUTO_TEXT struct text reply = {}, shown = {};
	struct error *error = rsp_send_packet(cli->session->target, arguments, &reply);
	target_invalidate(cli->session->target);
	session_invalidate(cli->session);
	TRY(error);
	text_add_escaped(&shown, text_string(&reply), reply.length, '"');
	out_printf(cli->out, "sending: %s\nreceived: \"%s\"\n", arguments, text_string(&shown));
	return nullptr;
}

static struct error *load(struct cli *cli, const char *arguments)
{
	AUTO_FREE char *word = take_word(&arguments);
	AUTO_FREE char *path = word && *word == '~' ? parse_path(word) : nullptr;
	int64_t offset = 0;
	take_integer(&arguments, &offset);
	if (*arguments)
		return error_create(ERROR_USAGE, "Usage: load [FILE [OFFSET]]");
	CLEANUP(firmware_free) struct firmware firmware = {};
	TRY(firmware_open(cli->session, path ? path : word, (uint64_t)offset, &firmware));
	size_t total = 0;
	VEC_EACH(section, &firmware.sections) {
		out_line(cli->out, "Loading section %s, size 0x%zx lma 0x%" PRIx64, section->name,
			 section->piece.contents.size, section->piece.address);
		total += section->piece.contents.size;
	}
	out_flush(cli->out);
	TRY(session_load(cli->session, &firmware));
	const struct arch *arch = firmware.binary->arch;
	out_printf(cli->out, "Start address 0x%0*" PRIx64 ", load size %zu\n", 2 * arch->word_size,
		   arch_code_address(arch, firmware.entry), total);
	return nullptr;
}

static struct error *compare_sections(struct cli *cli, const char *arguments)
{
	bool read_only = take_keyword(&arguments, "-r"), all_same = true, found = false;
	CLEANUP(firmware_free) struct firmware firmware = {};
	TRY(firmware_open(cli->session, nullptr, 0, &firmware));
	VEC_EACH(section, &firmware.sections) {
		if ((read_only && section->writable) ||
		    (*arguments && strcmp(arguments, section->name) != 0))
			continue;
		bool same = false;
		TRY(rsp_compare(cli->session->target, section->piece, &same));
		out_line(cli->out, "Section %s, range 0x%" PRIx64 " -- 0x%" PRIx64 ": %s",
			 section->name, section->piece.address,
			 section->piece.address + section->piece.contents.size,
			 same ? "matched." : "MIS-MATCHED!");
		all_same &= same;
		found = true;
	}
	if (!found)
		return error_failed("No loaded section named '%s'.", arguments);
	return all_same ? nullptr
			: error_failed("One or more sections of the target image does not match "
				       "the loaded file.");
}

static struct error *info_mem(struct cli *cli, const char *arguments [[maybe_unused]])
{
	TRY(session_need_stub(cli->session));
	size_t count = 0;
	const struct memory_region *regions = rsp_memory_map(cli->session->target, &count);
	int digits = 2 * cli->session->target->arch->word_size;
	if (!count)
		out_text(cli->out, "The stub gives no memory map.\n");
	else
		out_printf(cli->out, "Num Enb %-*s %-*s Attrs\n", digits + 2, "Low Addr",
			   digits + 2, "High Addr");
	for (size_t i = 0; i < count; i++) {
		out_printf(cli->out, "%-3zu y   0x%0*" PRIx64 " 0x%0*" PRIx64 " ", i, digits,
			   regions[i].start, digits, regions[i].end);
		if (regions[i].kind == REGION_FLASH)
			out_printf(cli->out, "flash blocksize 0x%" PRIx64 "\n",
				   regions[i].block_size);
		else
			out_text(cli->out, regions[i].kind == REGION_ROM ? "ro\n" : "rw\n");
	}
	return nullptr;
}

static json_t *fault_json(const struct fault_report *report, const char *exception)
{
	json_t *causes = json_array();
	for (const struct fault_cause *cause = report->causes;
	     cause < report->causes + report->count; cause++)
		json_array_append_new(causes, json_pack("{ssssss}", "fault", cause->fault, "bit",
							cause->bit, "meaning", cause->meaning));
	return json_pack("{sssososososo}", "exception", exception, "cfsr",
			 json_address(report->cfsr), "hfsr", json_address(report->hfsr), "mmfar",
			 report->has_mmfar ? json_address(report->mmfar) : json_null(), "bfar",
			 report->has_bfar ? json_address(report->bfar) : json_null(), "causes",
			 causes);
}

static void print_fault_address(struct cli *cli, const char *name, uint64_t address)
{
	out_printf(cli->out, "Faulting address (%s): ", name);
	print_address(cli, address);
	out_text(cli->out, "\n");
}

static struct error *info_fault(struct cli *cli, const char *arguments [[maybe_unused]])
{
	struct session *session = cli->session;
	if (!session->thread || !session->target->cortex_m)
		return error_failed("That needs a stopped Cortex-M target.");
	struct fault_report report;
	TRY(cortex_m_read_fault(session->target, session->thread, &report));
	AUTO_TEXT struct text exception = {};
	cortex_m_format_exception(report.exception, &exception);
	if (cli->out->json) {
		out_json(cli->out, fault_json(&report, exception.data));
		return nullptr;
	}
	out_printf(cli->out, "In %s.  CFSR = 0x%08" PRIx32 ", HFSR = 0x%08" PRIx32 "\n",
		   exception.data, report.cfsr, report.hfsr);
	for (const struct fault_cause *cause = report.causes; cause < report.causes + report.count;
	     cause++)
		out_printf(cli->out, "%s: %s [%s].\n", cause->fault, cause->meaning, cause->bit);
	if (report.has_mmfar)
		print_fault_address(cli, "MMFAR", report.mmfar);
	if (report.has_bfar)
		print_fault_address(cli, "BFAR", report.bfar);
	if (!report.count)
		out_text(cli->out, "No fault is recorded.\n");
	return nullptr;
}

#define OPTION(field)                                  \
	static void *field##_variable(struct cli *cli) \
	{                                              \
		return &options_of(cli)->field;        \
	}

OPTION(timeout_seconds)
OPTION(baud)
OPTION(no_ack)
OPTION(pipeline)
OPTION(exec_file)
OPTION(debug)

static const char *const choices[] = {
	[RSP_AUTO] = "auto", [RSP_ON] = "on", [RSP_OFF] = "off", nullptr};

#define ADDRESS_USAGE "HOST:PORT | [IPV6]:PORT | SOCKET | DEVICE | '|' COMMAND"

static const struct command commands[] = {
	{.name = "target remote",
	 .run = target_remote,
	 .usage = ADDRESS_USAGE,
	 .help = "Debug a program through a stub, such as gdbserver, QEMU or OpenOCD.\n"
		 "No program or sysroot need be named: files are fetched from the target.\n"
		 "Over ssh: target remote | ssh -T board gdbserver --attach - PID",
	 .complete = complete_files},
	{.name = "target extended-remote",
	 .run = target_extended_remote,
	 .usage = ADDRESS_USAGE,
	 .help = "Connect to a stub that stays for \"run\" and \"attach\".",
	 .complete = complete_files},
	{.name = "disconnect",
	 .run = disconnect,
	 .help = "Close the link to the stub, and leave the program stopped.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "monitor",
	 .run = monitor,
	 .usage = "COMMAND",
	 .help = "Send a command to the stub itself; most understand \"help\"."},
	{.name = "load",
	 .run = load,
	 .usage = "[FILE [OFFSET]]",
	 .help = "Write a program into the target's RAM and flash, and put the PC at its entry.",
	 .complete = complete_files},
	{.name = "compare-sections",
	 .run = compare_sections,
	 .usage = "[-r | SECTION]",
	 .help = "Check that the target holds the program's sections.\n"
		 "With -r, only the read-only ones.  It fails if any differs."},
	{.name = "info mem",
	 .run = info_mem,
	 .help = "Show the stub's map of RAM, ROM and flash.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "info fault",
	 .run = info_fault,
	 .help = "Explain a Cortex-M fault from CFSR, HFSR and the fault address.",
	 .flags = COMMAND_NO_ARGUMENTS},
	{.name = "maintenance packet",
	 .run = maintenance_packet,
	 .usage = "TEXT",
	 .help = "Send one packet to the stub, and show its reply."},
	{0},
};

static const struct setting settings[] = {
	{.name = "remotetimeout",
	 .type = SETTING_INT,
	 .help = "How many seconds a stub may stay silent; 0 for no limit.",
	 .variable = timeout_seconds_variable},
	{.name = "serial baud",
	 .type = SETTING_INT,
	 .help = "The speed of a serial link; 0 keeps the device's own.",
	 .variable = baud_variable},
	{.name = "remote noack-packet",
	 .type = SETTING_CHOICE,
	 .help = "Whether the next link does without acknowledgements.\n"
		 "\"auto\" keeps them on a serial device.  Turn it off for a serial line behind "
		 "TCP.",
	 .variable = no_ack_variable,
	 .choices = choices},
	{.name = "remote pipeline",
	 .type = SETTING_CHOICE,
	 .help = "Whether the next link sends independent requests back to back.\n"
		 "That needs no-ack mode.  \"auto\" does it for gdbserver and lldb-server.",
	 .variable = pipeline_variable,
	 .choices = choices},
	{.name = "remote exec-file",
	 .type = SETTING_STRING,
	 .help = "The path, on the target, of the program that \"run\" starts there.",
	 .variable = exec_file_variable},
	{.name = "debug remote",
	 .type = SETTING_BOOL,
	 .help = "Whether every packet is shown on standard error.",
	 .variable = debug_variable},
	{0},
};

static const struct topic remote = {"remote", "Debugging through a stub", commands, settings};
REGISTER(topic, remote);
