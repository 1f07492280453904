/* cairn triage: one row for each of many cores, or their groups. */
#include "cli/batch/files.h"
#include "cli/batch/groups.h"
#include "cli/batch/signature.h"
#include "cli/batch/workers.h"
#include "cli/session/cause.h"
#include "target/signals.h"

enum {
	OPEN_FILES_MAX =
		512, /* beyond this a worker starts afresh, so that its memory stays flat */
	SIGNATURE_DEPTH = 256,
};

struct triage {
	struct cli *cli;
	struct operands cores;
	size_t frame_limit;
	struct work work;
	struct groups groups;
	bool failed;
	struct text warnings; /* in a worker: the JSON strings about the present core */
};

static void note_warning(void *context, const char *message)
{
	struct triage *triage = context;
	text_add(&triage->warnings, triage->warnings.length ? ", " : "");
	json_add_text(&triage->warnings, message);
}

static void note_progress(void *context, [[maybe_unused]] const char *task,
			  [[maybe_unused]] uint64_t done, [[maybe_unused]] uint64_t total)
{
	work_progressed(&((struct triage *)context)->work);
}

static void add_member(struct text *row, const char *name, const char *value)
{
	text_printf(row, "%s\"%s\": ", row->data[row->length - 1] == '{' ? "" : ", ", name);
	json_add_text(row, value);
}

static void add_modules(struct text *row, struct space *space)
{
	text_add(row, ", \"modules\": [");
	VEC_EACH(item, &space->modules) {
		AUTO_TEXT struct text id = {};
		struct bytes build_id = module_build_id(*item);
		text_add_hex(&id, build_id.data, build_id.size);
		text_add(row, item == space->modules.items ? "{" : ", {");
		add_member(row, "path", (*item)->path);
		add_member(row, "build_id", build_id.size ? id.data : nullptr);
		text_add(row, ", \"start\": ");
		json_add_address(row, (*item)->start);
		text_add(row, ", \"end\": ");
		json_add_address(row, (*item)->end);
		text_add(row, "}");
	}
	text_add(row, "]");
}

static void add_signature(struct text *row, struct session *session, struct trace *trace,
			  const char *signal, const char *cause)
{
	AUTO_VEC struct frame_views frames = {};
	AUTO_TEXT struct text signature = {};
	struct source_frame frame;
	for (size_t level = 0; level < SIGNATURE_DEPTH && trace_frame(trace, level, &frame);
	     level++) {
		struct frame_view view;
		frame_view_of(session->space, session->unwinder, &frame, &view);
		VEC_PUSH(&frames.list, view);
	}
	signature_add(&signature, signal, cause, &frames);
	add_member(row, "signature", signature.data);
}

static struct error *add_crash(struct triage *triage, struct session *session, const char *path,
			       struct text *row)
{
	AUTO_ARENA struct arena arena = {};
	struct trace *trace = nullptr;
	struct signal_info info = {};
	TRY(session_open_core(session, path));
	TRY(error_wrap(session_trace(session, session->thread, &trace), "%s", path));
	struct target *target = session->target;
	const struct module *program = session->space->program;
	const char *signal =
		target_signal(target, session->thread, &info) ? signal_name(info.number) : nullptr;
	const char *cause = session_crash_cause(session, session->thread, &arena);
	add_member(row, "program", program ? program->path : nullptr);
	add_member(row, "command", target->command_line);
	text_printf(row, ", \"pid\": %lld", (long long)target->pid);
	add_member(row, "signal", signal);
	text_add(row, ", \"fault_address\": ");
	if (info.has_address)
		json_add_address(row, info.address);
	else
		text_add(row, "null");
	add_member(row, "cause", cause);
	add_signature(row, session, trace, signal, cause);
	text_add(row, ", ");
	trace_json_members(row, session->space, session->unwinder, trace, 0, triage->frame_limit);
	add_modules(row, session->space);
	return nullptr;
}

static void begin_row(struct triage *triage, size_t job, struct text *row)
{
	text_add(row, "{");
	add_member(row, "core", triage->cores.list.items[job]);
}

static void run_job(void *context, size_t job, struct text *row)
{
	struct triage *triage = context;
	struct cli *cli = triage->cli;
	struct store *store = cli->session->store;
	cli->reporter = (struct reporter){note_warning, note_progress, nullptr, triage};
	text_truncate(&triage->warnings, 0);
	if (store_count(store) > OPEN_FILES_MAX)
		store_clear(store);
	begin_row(triage, job, row);
	struct session *session = session_create(store, &cli->reporter);
	struct error *error = add_crash(triage, session, triage->cores.list.items[job], row);
	session_destroy(session);
	if (error)
		add_member(row, "error", error->message);
	else
		text_printf(row, ", \"warnings\": [%s]", text_string(&triage->warnings));
	text_add(row, "}");
	error_destroy(error);
}

static void finish_worker(void *context)
{
	store_clear(((struct triage *)context)->cli->session->store);
}

static void fail_job(void *context, size_t job, const char *why, struct text *row)
{
	struct triage *triage = context;
	AUTO_FREE char *message = alloc_printf("%s: %s", triage->cores.list.items[job], why);
	begin_row(triage, job, row);
	add_member(row, "error", message);
	text_add(row, "}");
}

static struct error *group_row(void *context, json_t *row)
{
	return groups_add(&((struct triage *)context)->groups, row);
}

static void take_row(void *context, struct text *row)
{
	struct triage *triage = context;
	struct output *out = triage->cli->out;
	/* Only an error row ends with a string. */
	triage->failed |= row->data[row->length - 2] == '"';
	if (out->json) {
		text_append(out_json_begin(out), row->data, row->length);
		out_json_end(out);
		out_flush(out);
	} else {
		AUTO_JSON json_t *object = json_loadb(row->data, row->length, 0, nullptr);
		triage->failed |= !cli_report(triage->cli, group_row(triage, object));
	}
}

static void merge(struct triage *triage, struct operands *files)
{
	if (!files->list.count)
		VEC_PUSH(&files->list, "-");
	VEC_EACH(path, &files->list)
		triage->failed |= !saved_lines_read(triage->cli, *path, group_row, triage);
	groups_print(&triage->groups, triage->cli->out);
}

static struct error *examine(struct triage *triage, struct operands *places)
{
	AUTO_ARENA struct arena arena = {};
	struct cli *cli = triage->cli;
	TRY(batch_sort_files(cli, places, &arena, &triage->cores));
	triage->work.job_count = triage->cores.list.count;
	if (!triage->work.job_count)
		return error_failed("There are no cores in %s%s.", places->list.items[0],
				    places->list.count > 1 ? " or the others" : "");
	/* Rows on a terminal are their own display of progress. */
	triage->work.task = cli->out->json && cli->out->terminal ? nullptr : "Reading cores";
	struct error *error = work_run(cli, &triage->work);
	if (!cli->out->json)
		groups_print(&triage->groups, cli->out);
	return error;
}

static const struct subcommand triage_subcommand;

static int run(struct cli *cli, int argc, char **argv)
{
	double jobs = processor_count(), frames = SIGNATURE_DEPTH, timeout = 120;
	bool merging = false;
	const struct batch_option options[] = {
		{"jobs", 'j', .number = &jobs, .least = 1, .most = 1024, .whole = true},
		{"frames", .number = &frames, .least = 0, .most = INT32_MAX, .whole = true},
		{"timeout", .number = &timeout, .least = 1, .most = INT32_MAX, .whole = true},
		{"merge", .flag = &merging},
		{0},
	};
	AUTO_VEC struct operands operands = {};
	int status;
	if (!batch_parse(cli, &triage_subcommand, argc, argv, options, &operands, &status))
		return status;
	if (!merging && !operands.list.count)
		return batch_misused(&triage_subcommand,
				     "Name some cores, or directories of them.");
	struct triage triage = {
		.cli = cli,
		.frame_limit = frames ? (size_t)frames : SIZE_MAX,
		.work = {.worker_count = (unsigned)jobs,
			 .timeout = (unsigned)timeout,
			 .context = &triage,
			 .run = run_job,
			 .finish = finish_worker,
			 .fail = fail_job,
			 .take = take_row},
	};
	if (merging)
		merge(&triage, &operands);
	else if (!cli_report(cli, examine(&triage, &operands)))
		triage.failed = true;
	groups_free(&triage.groups);
	VEC_FREE(&triage.cores.list);
	return triage.failed;
}

static const struct subcommand triage_subcommand = {
	"triage",
	"[--json] [--jobs N] [--frames N] [--timeout SECONDS] [--sysroot DIR] CORE|DIR...\n"
	"       cairn triage --merge [--json] [SAVED-JSON...]",
	"group many cores by crash",
	run,
};
REGISTER(subcommand, triage_subcommand);
