/* What the program does, as DAP's events. */
#include "cli/dap/dap.h"

static const char *hit_reason(struct dap *dap, const struct breakpoint *breakpoint)
{
	const struct editor_breakpoint *own = dap_own_breakpoint(dap, breakpoint->number);
	if (own)
		return own->reason;
	if (dap->launch_until == LAUNCH_TO_MAIN && breakpoint->temporary &&
	    !strcmp(breakpoint->spec, "main"))
		return "entry";
	return breakpoint_is_watch(breakpoint) ? "data breakpoint" : "breakpoint";
}

static void describe_hits(struct dap *dap, json_t *body, const struct halt *halt)
{
	const struct hit *first = halt->hits;
	json_t *numbers = put_array(body, "hitBreakpointIds");
	for (size_t i = 0; i < halt->hit_count; i++)
		json_array_append_new(numbers, json_integer(halt->hits[i].breakpoint->number));
	put_string(body, "reason", hit_reason(dap, first->breakpoint));
	AUTO_FREE char *change =
		first->old_value ? alloc_printf("%s changed from %s to %s", first->breakpoint->spec,
						first->old_value, first->new_value)
				 : nullptr;
	put_string(body, "description",
		   first->left_scope ? "The watched variable went out of scope"
		   : first->problem  ? first->problem
				     : change);
}

static void describe_halt(struct dap *dap, json_t *body, const struct halt *halt)
{
	if (halt->reason == HALT_BREAKPOINT && halt->hit_count) {
		describe_hits(dap, body, halt);
	} else if (halt->reason == HALT_SIGNAL) {
		put_string(body, "reason", "exception");
		put_string(body, "description", signal_description(halt->signal));
		put_string(body, "text", signal_name(halt->signal));
	} else if (halt->reason == HALT_FAILED) {
		put_string(body, "reason", "exception");
		put_string(body, "description", halt->message);
	} else {
		put_string(body, "reason",
			   halt->reason == HALT_ENTRY         ? "entry"
			   : halt->reason == HALT_INTERRUPTED ? "pause"
							      : "step");
	}
}

static void announce_halt(struct dap *dap, const struct halt *halt)
{
	json_t *body = json_object();
	describe_halt(dap, body, halt);
	if (halt->thread)
		put_integer(body, "threadId", halt->thread->number);
	put_flag(body, "allThreadsStopped", true);
	dap_event(dap, "stopped", body);
}

void dap_announce_attached(struct dap *dap)
{
	struct thread *thread = dap->session->thread;
	bool crashed = thread && thread->signal && !run_has_process(dap->session);
	if (thread)
		announce_halt(dap, &(struct halt){.reason = crashed ? HALT_SIGNAL : HALT_ENTRY,
						  .thread = thread,
						  .signal = thread->signal});
}

void dap_announce_end(struct dap *dap)
{
	if (!dap->terminated)
		dap_event(dap, "terminated", nullptr);
	dap->terminated = true;
}

/* The editor does not show these by itself. */
static void explain_halt(struct dap *dap, const struct halt *halt)
{
	if (halt->reason == HALT_KILLED)
		out_printf(&dap->console, "Program terminated with signal %s, %s.\n",
			   signal_name(halt->signal), signal_description(halt->signal));
	else if (halt->reason == HALT_LOST || halt->reason == HALT_FAILED)
		out_line(&dap->console, "%s", halt->message);
	else if (halt->result)
		out_printf(&dap->console, "Value returned is $%d = %s\n", halt->result_number,
			   halt->result);
}

static void stopped(struct dap *dap, const struct halt *halt)
{
	dap->running = false;
	dap_forget_handles(dap);
	channel_drain(&dap->channel);
	explain_halt(dap, halt);
	if (!halt_is_final(halt)) {
		if (!request_has(dap, DAP_ATTACHES) && dap->start != START_STOPPED &&
		    dap->start != START_CONTINUE)
			announce_halt(dap, halt);
		return;
	}
	if (halt->reason != HALT_LOST) {
		/* As a shell has it. */
		json_int_t status = halt->reason == HALT_KILLED ? 128 + halt->signal : halt->number;
		dap_event(dap, "exited", json_pack("{sI}", "exitCode", status));
	}
	dap_announce_end(dap);
}

static void resumed(struct dap *dap)
{
	const struct target *target = dap->session->target;
	if (!dap->running && !request_has(dap, DAP_RESUMES) && target->threads.count)
		dap_event(dap, "continued",
			  json_pack("{sisb}", "threadId", target->threads.items[0]->number,
				    "allThreadsContinued", true));
	dap->running = true;
	dap_forget_handles(dap);
}

static void started(struct dap *dap, int64_t pid)
{
	const struct module *program = dap->session->space->program;
	json_t *body = json_object();
	put_string(body, "name", program && program->path ? program->path : "");
	put_integer(body, "systemProcessId", pid);
	put_flag(body, "isLocalProcess", dap->session->target->kind == TARGET_PTRACE);
	dap_event(dap, "process", body);
	dap->terminated = false;
}

void dap_notify(void *context, const struct run_event *event)
{
	struct dap *dap = context;
	if (dap->terminated && event->kind != EVENT_STARTED)
		return;
	switch (event->kind) {
	case EVENT_STARTED:
		started(dap, event->pid);
		break;
	case EVENT_RUNNING:
		resumed(dap);
		break;
	case EVENT_STOPPED:
		if (!event->more_steps)
			stopped(dap, event->halt);
		break;
	case EVENT_THREAD_CREATED:
	case EVENT_THREAD_EXITED:
		dap_event(dap, "thread",
			  json_pack("{sssi}", "reason",
				    event->kind == EVENT_THREAD_CREATED ? "started" : "exited",
				    "threadId", event->thread_number));
		break;
	case EVENT_LIBRARY_LOADED:
	case EVENT_LIBRARY_UNLOADED:
		dap_event(dap, "module",
			  json_pack("{ssso}", "reason",
				    event->kind == EVENT_LIBRARY_LOADED ? "new" : "removed",
				    "module",
				    dap_module(event->text,
					       (struct span){event->start, event->end})));
		break;
	case EVENT_BREAKPOINT_MODIFIED:
	case EVENT_BREAKPOINT_DELETED:
		dap_announce_breakpoint(dap, event->breakpoint,
					event->kind == EVENT_BREAKPOINT_DELETED);
		break;
	case EVENT_OUTPUT:
	case EVENT_NOTICE:
	case EVENT_SIGNAL:
		channel_drain(&dap->channel);
		print_run_event(dap->cli, event);
		break;
	default:
		break;
	}
	editor_forget_sources(dap->cli);
}
