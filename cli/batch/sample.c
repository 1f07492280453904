/* cairn sample: folded stacks for flame graphs, from repeated brief stops. */
#include "cli/batch/options.h"
#include "cli/batch/saved.h"
#include "cli/session/remote.h"
#include "frames/unwind/entry.h"
#include "support/map.h"
#include "target/live.h"
#include "target/snapshot.h"

#include <inttypes.h>
#include <time.h>

enum {
	DEPTH_MAX = 1024,
	STUB_PATIENCE_MS = 10000,
};

struct sampler {
	struct cli *cli;
	struct session *session;
	json_t *counts;      /* by folded stack */
	struct map entries;  /* of nameless functions, by an address within them */
	unsigned generation; /* of the space, when those were found */
	size_t taken;
	bool done; /* the program has gone, or the user has had enough */
};

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int milliseconds_until(double time)
{
	double left = time - now();
	return left > 0 ? (int)(left * 1000) + 1 : 0;
}

/* Semicolons part the frames, so a name may hold none. */
static void add_name(struct text *stack, const char *name)
{
	size_t start = stack->length;
	text_add_escaped(stack, name, strlen(name), 0);
	for (size_t i = start; i < stack->length; i++)
		if (stack->data[i] == ';')
			stack->data[i] = ':';
}

/* Samples within one function should fall together, whether or not it has a name. */
static uint64_t entry_of(struct sampler *sampler, const struct frame *frame,
			 const struct frame *caller)
{
	struct session *session = sampler->session;
	if (sampler->generation != session->space->generation)
		map_free(&sampler->entries);
	sampler->generation = session->space->generation;
	uint64_t *entry = map_find(&sampler->entries, frame_address(frame));
	if (entry)
		return *entry;
	entry = map_add(&sampler->entries, frame_address(frame), sizeof(*entry));
	if (!frame_entry(session->unwinder, frame, caller, entry))
		*entry = frame->pc;
	return *entry;
}

static void add_frame(struct sampler *sampler, struct text *stack, const struct source_frame *frame,
		      const struct frame *caller)
{
	const struct frame *machine = frame->machine;
	text_add(stack, stack->length ? ";" : "");
	if (frame->kind == FRAME_SIGNAL) {
		text_add(stack, "[signal handler]");
	} else if (frame->place->function) {
		add_name(stack, frame->place->function);
	} else if (frame->module) {
		add_name(stack, basename(frame->module->path));
		text_printf(stack, "+0x%" PRIx64,
			    entry_of(sampler, machine, caller) - frame->module->bias);
	} else {
		text_add(stack, "[unknown]");
	}
	if (machine->doubt)
		text_add(stack, " [UNRELIABLE]");
}

static void record_thread(struct sampler *sampler, struct thread *thread)
{
	AUTO_TEXT struct text stack = {};
	struct trace *trace = nullptr;
	struct source_frame frame;
	const char *detail;
	if (!succeeded(session_trace(sampler->session, thread, &trace)))
		return;
	if (trace_end(trace, &detail) != END_OUTERMOST)
		text_add(&stack, "[incomplete]");
	const struct frame *caller = nullptr;
	for (size_t level = trace_depth(trace); level-- && trace_frame(trace, level, &frame);) {
		add_frame(sampler, &stack, &frame, caller);
		caller = frame.machine;
	}
	json_t *count = json_object_get(sampler->counts, text_string(&stack));
	json_object_set_new(sampler->counts, text_string(&stack),
			    json_integer(json_integer_value(count) + 1));
}

static void record(struct sampler *sampler)
{
	struct target *target = sampler->session->target;
	target_prefetch_threads(target, target->threads.items, target->threads.count);
	VEC_EACH(thread, &target->threads)
		record_thread(sampler, *thread);
	session_invalidate(sampler->session);
	sampler->taken++;
}

static struct error *sample_process(struct sampler *sampler, double due)
{
	if (cli_wait(sampler->cli, -1, milliseconds_until(due)) == WAKE_INTERRUPT) {
		sampler->done = true;
		return nullptr;
	}
	struct error *error = snapshot_retake(sampler->session->target);
	if (error) {
		report_warning(&sampler->cli->reporter, "Sampling ends here. %s", error->message);
		error_destroy(error);
		sampler->done = true;
		return nullptr;
	}
	space_refresh(sampler->session->space);
	record(sampler);
	return nullptr;
}

/* Leaves STOP_NONE if the program is still running at `due`. */
static struct error *await_stop(struct sampler *sampler, double due, bool interruptible,
				struct stop *stop)
{
	struct target *target = sampler->session->target;
	for (*stop = (struct stop){};;) {
		TRY(target->live->poll_stop(target, stop));
		if (stop->kind != STOP_NONE || now() >= due || (sampler->done && interruptible))
			return nullptr;
		if (cli_wait(sampler->cli, target->live->event_fd(target),
			     milliseconds_until(due)) == WAKE_INTERRUPT)
			sampler->done = true;
	}
}

/* Runs the program until `due`, passing on its signals and letting its children go. */
static struct error *run_until(struct sampler *sampler, double due, struct stop *stop)
{
	struct target *target = sampler->session->target;
	struct resume resume = {.action = RESUME_CONTINUE, .others = RESUME_CONTINUE};
	do {
		if (stop->kind == STOP_FORK || stop->kind == STOP_VFORK)
			TRY(target->live->follow_fork(target, stop->number, false));
		if (stop->kind == STOP_EXEC)
			TRY(space_follow_exec(sampler->session->space, target));
		resume.thread = stop->thread;
		resume.signal = stop->kind == STOP_SIGNAL ? stop->signal : 0;
		TRY(target->live->resume(target, &resume));
		target_invalidate(target);
		TRY(await_stop(sampler, due, true, stop));
		if (stop->kind != STOP_NONE)
			continue;
		TRY(target->live->interrupt(target));
		TRY(await_stop(sampler, now() + STUB_PATIENCE_MS / 1000.0, false, stop));
		if (stop->kind == STOP_NONE)
			return error_failed("The stub does not stop the program when asked to.");
	} while (stop->thread && stop->kind != STOP_INTERRUPT);
	return nullptr;
}

static bool is_outside_modules(struct session *session)
{
	const struct regs *regs = nullptr;
	VEC_EACH(thread, &session->target->threads)
		if (succeeded(target_regs(session->target, *thread, &regs)) &&
		    !space_module_at(session->space, regs->value[session->target->arch->pc]))
			return true;
	return false;
}

/* Across a link, unwinding at once reads less, and so stops for less, than copying the stacks. */
static struct error *sample_stub(struct sampler *sampler, double due)
{
	struct session *session = sampler->session;
	struct thread *last = session->target->event_thread; /* an attach may find it at a signal */
	struct stop stop = {STOP_SIGNAL, last, .signal = last ? last->signal : 0};
	TRY(run_until(sampler, due, &stop));
	if (!stop.thread) {
		sampler->done = true;
		return nullptr;
	}
	/* Libraries come mostly at the start, so the list is read ever more rarely. */
	if (!(sampler->taken & (sampler->taken - 1)) || is_outside_modules(session)) {
		target_invalidate_layout(session->target);
		space_refresh(session->space);
	}
	record(sampler);
	return nullptr;
}

static void print_counts(struct sampler *sampler)
{
	AUTO_VEC VEC(const char *) stacks = {};
	struct output *out = sampler->cli->out;
	for (void *at = json_object_iter(sampler->counts); at;
	     at = json_object_iter_next(sampler->counts, at))
		VEC_PUSH(&stacks, json_object_iter_key(at));
	VEC_SORT(&stacks, compare_strings);
	VEC_EACH(stack, &stacks) {
		json_int_t count = json_integer_value(json_object_get(sampler->counts, *stack));
		if (out->json)
			out_json(out, json_pack("{sssI}", "stack", *stack, "count", count));
		else
			out_printf(out, "%s %lld\n", *stack, count);
	}
}

struct plan {
	double pid, frequency, duration, count;
	const char *remote, *program;
};

static struct error *connect_to(struct session *session, const struct plan *plan)
{
	struct target *snapshot;
	if (plan->program)
		TRY(session_load_program(session, plan->program));
	if (plan->remote)
		return session_connect(session, plan->remote, false);
	TRY(snapshot_take((int64_t)plan->pid, SNAPSHOT_STACKS, session->reporter, &snapshot));
	return session_set_target(session, snapshot);
}

static struct error *follow(struct sampler *sampler, const struct plan *plan)
{
	TRY(connect_to(sampler->session, plan));
	if (!plan->remote)
		record(sampler);
	double start = now(), period = 1 / plan->frequency, due = start;
	while (!sampler->done && (!plan->count || (double)sampler->taken < plan->count)) {
		/* However long a sample takes, the program gets time to run. */
		due = MAX(due + period, now() + period / 2);
		if (plan->duration && sampler->taken && due > start + plan->duration)
			break;
		TRY(plan->remote ? sample_stub(sampler, due) : sample_process(sampler, due));
		double share = plan->count ? (double)sampler->taken / plan->count
					   : (now() - start) / plan->duration;
		report_progress(&sampler->cli->reporter, "Sampling", (uint64_t)(share * 1000),
				1000);
	}
	struct target *target = sampler->session->target;
	return target->live && target->threads.count ? target->live->detach(target) : nullptr;
}

static const struct subcommand sample_subcommand;

static int run(struct cli *cli, int argc, char **argv)
{
	struct plan plan = {.frequency = 49};
	const struct batch_option options[] = {
		{"pid", 'p', .number = &plan.pid, .least = 1, .most = INT32_MAX, .whole = true},
		{"remote", .text = &plan.remote},
		{"frequency", 'F', .number = &plan.frequency, .least = 0.01, .most = 1000},
		{"duration", 'd', .number = &plan.duration, .least = 0.001, .most = 1e7},
		{"count", 'n', .number = &plan.count, .least = 1, .most = INT32_MAX, .whole = true},
		{0},
	};
	AUTO_VEC struct operands operands = {};
	int status;
	if (!batch_parse(cli, &sample_subcommand, argc, argv, options, &operands, &status))
		return status;
	if (!plan.pid == !plan.remote || operands.list.count > 1)
		return batch_misused(&sample_subcommand,
				     "Give either -p or --remote, and at most one program.");
	plan.program = operands.list.count ? operands.list.items[0] : nullptr;
	if (!plan.duration && !plan.count)
		plan.duration = 10;
	AUTO_JSON json_t *counts = json_object();
	struct sampler sampler = {.cli = cli, .session = cli->session, .counts = counts};
	cli->session->trace_options.limit = DEPTH_MAX;
	struct error *error = follow(&sampler, &plan);
	report_progress(&cli->reporter, nullptr, 0, 0);
	print_counts(&sampler);
	map_free(&sampler.entries);
	return !cli_report(cli, error);
}

static const struct subcommand sample_subcommand = {
	"sample",
	"-p PID | --remote ADDRESS [--frequency HZ] [--duration SECONDS] [--count N] [PROGRAM]",
	"profile a running program, as folded stacks",
	run,
};
REGISTER(subcommand, sample_subcommand);
