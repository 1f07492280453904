/* -exec-* and -target-*. */
#include "cli/commands/command.h"
#include "cli/mi/mi.h"
#include "cli/session/remote.h"
#include "cli/session/return.h"

static struct error *run(struct mi_request *request)
{
	bool to_main = mi_flag(request, "--start");
	if (request->count)
		return mi_usage(request);
	return run_launch(request->session, to_main ? LAUNCH_TO_MAIN : LAUNCH_RUN);
}

static struct error *move(struct mi_request *request)
{
	struct motion motion = {.kind = request->command->variant,
				.level = request->session->level};
	if (mi_flag(request, "--reverse"))
		return error_failed("cairn does not run programs backwards.");
	int64_t count = 1;
	bool takes_location = motion.kind == MOVE_UNTIL || request->command->least;
	AUTO_FREE char *location = takes_location && request->count
					   ? editor_linespec(request->mi->cli, mi_join(request, 0))
					   : nullptr;
	if (!takes_location && motion.kind != MOVE_CONTINUE)
		TRY(mi_integer_at(request, 0, 1, &count));
	motion.location = location;
	motion.count = count;
	return run_resume(request->session, &motion);
}

static struct error *interrupt(struct mi_request *request)
{
	return run_interrupt(request->session);
}

static struct error *return_now(struct mi_request *request)
{
	TRY(session_return(request->session, mi_join(request, 0)));
	mi_add_frame(request->mi, &request->results, request->session->thread, 0, true);
	return nullptr;
}

static struct error *abort_program(struct mi_request *request)
{
	return run_kill(request->session);
}

static struct error *detach(struct mi_request *request)
{
	const struct target *target = request->session->target;
	int64_t pid = target ? target->pid : 0;
	if (!mi_flag(request, THREAD_GROUP))
		TRY(mi_integer_at(request, 0, 1, &pid));
	if (target && pid != target->pid)
		return error_failed("-target-detach: That process is not being debugged.");
	return run_detach(request->session);
}

static struct error *select_target(struct mi_request *request)
{
	TRY(mi_run_console(request, arena_printf(&request->arena, "target %s", request->text)));
	request->result_class = "connected";
	return nullptr;
}

static struct error *download(struct mi_request *request)
{
	struct mi *mi = request->mi;
	CLEANUP(firmware_free) struct firmware firmware = {};
	TRY(firmware_open(mi->session, request->count ? request->words[0] : nullptr, 0, &firmware));
	size_t total = 0;
	VEC_EACH(section, &firmware.sections)
		total += section->piece.contents.size;
	VEC_EACH(section, &firmware.sections) {
		struct text record = {};
		text_printf(&record, "%s+download", request->token);
		mi_open(&record, nullptr, '{');
		mi_string(&record, "section", section->name);
		mi_integer(&record, "section-size", section->piece.contents.size);
		mi_integer(&record, "total-size", total);
		mi_close(&record, '}');
		mi_send(mi, &record);
	}
	TRY(session_load(mi->session, &firmware));
	const struct arch *arch = firmware.binary->arch;
	mi_address(&request->results, "address", arch_code_address(arch, firmware.entry),
		   arch->word_size);
	mi_integer(&request->results, "load-size", total);
	return nullptr;
}

#define MOVES(command, kind) \
	{.name = (command), .run = move, .flags = MI_STOPPED, .variant = (kind)}

const struct mi_command mi_exec_commands[] = {
	MOVES("exec-continue", MOVE_CONTINUE),
	MOVES("exec-finish", MOVE_FINISH),
	MOVES("exec-next", MOVE_NEXT),
	MOVES("exec-next-instruction", MOVE_NEXTI),
	MOVES("exec-step", MOVE_STEP),
	MOVES("exec-step-instruction", MOVE_STEPI),
	MOVES("exec-until", MOVE_UNTIL),
	{.name = "exec-abort", .run = abort_program},
	{.name = "exec-arguments", .detail = "set args"},
	{.name = "exec-interrupt", .run = interrupt},
	{.name = "exec-jump",
	 .run = move,
	 .usage = "LOCATION",
	 .least = 1,
	 .flags = MI_STOPPED,
	 .variant = MOVE_CONTINUE},
	{.name = "exec-return", .run = return_now, .flags = MI_STOPPED | MI_SELECTS},
	{.name = "exec-run", .run = run, .usage = "[--start]"},
	{.name = "target-attach", .flags = MI_SELECTS, .detail = "attach"},
	{.name = "target-detach", .run = detach},
	{.name = "target-disconnect", .detail = "disconnect"},
	{.name = "target-download", .run = download, .flags = MI_STOPPED},
	{.name = "target-select", .run = select_target, .flags = MI_RAW | MI_SELECTS},
	{0},
};
