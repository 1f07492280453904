/* The asynchronous records of GDB/MI. */
#include "cli/mi/mi.h"

#include <inttypes.h>

static void add_signal(struct text *record, int signal)
{
	mi_string(record, "signal-name", signal_name(signal));
	mi_string(record, "signal-meaning", signal_description(signal));
}

static void add_watch_hit(struct text *record, const struct hit *hit)
{
	static const char *const reasons[] = {"watchpoint-trigger", "read-watchpoint-trigger",
					      "access-watchpoint-trigger"};
	const struct breakpoint *breakpoint = hit->breakpoint;
	if (hit->left_scope) {
		mi_string(record, "reason", "watchpoint-scope");
		mi_integer(record, "wpnum", breakpoint->number);
		return;
	}
	mi_string(record, "reason", reasons[breakpoint->kind - WATCH_WRITE]);
	mi_add_watchpoint(record, breakpoint);
	mi_open(record, "value", '{');
	mi_string(record, "old", hit->old_value);
	mi_string(record, breakpoint->kind == WATCH_READ ? "value" : "new", hit->new_value);
	mi_close(record, '}');
}

static const char *hit_reason(const struct halt *halt, enum breakpoint_kind kind)
{
	switch (kind) {
	case CATCH_SYSCALL:
		return halt->syscall_return ? "syscall-return" : "syscall-entry";
	case CATCH_FORK:
		return "fork";
	case CATCH_VFORK:
		return "vfork";
	case CATCH_EXEC:
		return "exec";
	default:
		return "breakpoint-hit";
	}
}

static void add_hit(struct text *record, const struct halt *halt)
{
	const struct hit *hit = halt->hits;
	const struct breakpoint *breakpoint = hit->breakpoint;
	if (breakpoint_is_watch(breakpoint)) {
		add_watch_hit(record, hit);
		return;
	}
	mi_string(record, "reason", hit_reason(halt, breakpoint->kind));
	mi_string(record, "disp", breakpoint_disposition(breakpoint));
	mi_integer(record, "bkptno", breakpoint->number);
	if (breakpoint->sites.count > 1)
		mi_integer(record, "locno", hit->site + 1);
	if (breakpoint->kind == CATCH_SYSCALL) {
		mi_integer(record, "syscall-number", halt->number);
		mi_string(record, "syscall-name", halt->message);
	} else if (breakpoint->kind == CATCH_FORK || breakpoint->kind == CATCH_VFORK) {
		mi_integer(record, "newpid", halt->number);
	} else if (breakpoint->kind == CATCH_EXEC) {
		mi_string(record, "new-exec", halt->message);
	}
}

static void add_reason(struct text *record, const struct halt *halt)
{
	static const char *const reasons[HALT_LOST + 1] = {
		[HALT_STEPPED] = "end-stepping-range",  [HALT_FINISHED] = "function-finished",
		[HALT_REACHED] = "location-reached",    [HALT_SIGNAL] = "signal-received",
		[HALT_INTERRUPTED] = "signal-received", [HALT_THREAD_EXITED] = "no-resumed",
		[HALT_KILLED] = "exited-signalled",     [HALT_LOST] = "exited",
	};
	mi_string(record, "reason", reasons[halt->reason]);
	if (halt->reason == HALT_BREAKPOINT && halt->hit_count)
		add_hit(record, halt);
	if (halt->reason == HALT_INTERRUPTED)
		add_signal(record, signal_named("SIGINT"));
	if (halt->reason == HALT_SIGNAL || halt->reason == HALT_KILLED)
		add_signal(record, halt->signal);
	if (halt->reason == HALT_EXITED) {
		mi_string(record, "reason", halt->number ? "exited" : "exited-normally");
		if (halt->number)
			mi_printf(record, "exit-code", "0%" PRIo64, halt->number);
	}
}

static void send_stop(struct mi *mi, struct text *record)
{
	mi_send(mi, record);
	if (!mi->request || mi->request->answered)
		mi_prompt(mi);
}

static void announce_stop(struct mi *mi, const struct halt *halt)
{
	struct text record = {};
	text_add(&record, "*stopped");
	add_reason(&record, halt);
	if (halt->thread) {
		mi_add_frame(mi, &record, halt->thread, 0, false);
		if (halt->result) {
			mi_printf(&record, "gdb-result-var", "$%d", halt->result_number);
			mi_string(&record, "return-value", halt->result);
		}
		mi_integer(&record, "thread-id", halt->thread->number);
		mi_string(&record, "stopped-threads", "all");
	}
	mi->running = false;
	map_free(&mi->warned);
	channel_drain(&mi->channel);
	if (halt->reason == HALT_FAILED || halt->reason == HALT_LOST)
		mi_log(mi, "%s", halt->message);
	if (!halt_is_final(halt)) {
		send_stop(mi, &record);
		return;
	}
	mi->last_stop = record;
	mi->exit_code = halt->reason == HALT_EXITED ? halt->number : -1;
}

static void announce_running(struct mi *mi)
{
	struct mi_request *request = mi->request;
	bool answers = request && !request->answered;
	if (answers) {
		request->result_class = "running";
		request->answered = true;
		mi_answer(request, nullptr);
	}
	struct text record = {};
	text_add(&record, "*running,thread-id=\"all\"");
	mi->running = true;
	mi_send(mi, &record);
	if (answers)
		mi_prompt(mi);
}

void mi_add_library(struct mi *mi, struct text *record, const char *path, const char *file,
		    struct span range)
{
	unsigned word_size = mi->session->space->arch->word_size;
	mi_string(record, "id", path);
	mi_string(record, "target-name", path);
	mi_string(record, "host-name", file ? file : path);
	mi_string(record, "symbols-loaded", file ? "1" : "0");
	mi_string(record, "thread-group", THREAD_GROUP);
	mi_open(record, "ranges", '[');
	mi_open(record, nullptr, '{');
	mi_address(record, "from", range.start, word_size);
	mi_address(record, "to", range.end, word_size);
	mi_close(record, '}');
	mi_close(record, ']');
}

static void describe_breakpoint_event(struct mi *mi, struct text *record,
				      const struct run_event *event)
{
	const struct mi_command *command = mi->request ? mi->request->command : nullptr;
	if (command && command->flags & MI_QUIET)
		return;
	if (event->kind == EVENT_BREAKPOINT_DELETED) {
		text_add(record, "=breakpoint-deleted");
		mi_integer(record, "id", event->breakpoint->number);
		return;
	}
	text_add(record, event->kind == EVENT_BREAKPOINT_CREATED ? "=breakpoint-created"
								 : "=breakpoint-modified");
	mi_add_breakpoint(mi, record, event->breakpoint);
}

static void describe_event(struct mi *mi, struct text *record, const struct run_event *event)
{
	switch (event->kind) {
	case EVENT_STARTED:
		text_add(record, "=thread-group-started,id=\"" THREAD_GROUP "\"");
		mi_integer(record, "pid", event->pid);
		break;
	case EVENT_ENDED:
		text_add(record, "=thread-group-exited,id=\"" THREAD_GROUP "\"");
		if (mi->last_stop.length && mi->exit_code >= 0)
			mi_printf(record, "exit-code", "%#" PRIo64, mi->exit_code);
		mi->running = false;
		break;
	case EVENT_THREAD_CREATED:
	case EVENT_THREAD_EXITED:
		text_add(record, event->kind == EVENT_THREAD_CREATED ? "=thread-created"
								     : "=thread-exited");
		mi_integer(record, "id", event->thread_number);
		mi_string(record, "group-id", THREAD_GROUP);
		break;
	case EVENT_LIBRARY_LOADED:
	case EVENT_LIBRARY_UNLOADED:
		text_add(record, event->kind == EVENT_LIBRARY_LOADED ? "=library-loaded"
								     : "=library-unloaded");
		/* Its file is looked for only once it is needed. */
		mi_add_library(mi, record, event->text, event->text,
			       (struct span){event->start, event->end});
		break;
	case EVENT_BREAKPOINT_CREATED:
	case EVENT_BREAKPOINT_MODIFIED:
	case EVENT_BREAKPOINT_DELETED:
		describe_breakpoint_event(mi, record, event);
		break;
	default:
		break;
	}
}

void mi_announce_selection(struct cli *cli)
{
	struct text record = {};
	text_add(&record, "=thread-selected");
	mi_integer(&record, "id", cli->session->thread->number);
	mi_add_frame(mi_of(cli), &record, cli->session->thread, cli->session->level, true);
	mi_send(mi_of(cli), &record);
}

static void close_core(struct mi *mi)
{
	int count = mi->core_threads;
	mi->core_threads = 0;
	for (int number = 1; number <= count; number++)
		mi_notify(mi, &(struct run_event){.kind = EVENT_THREAD_EXITED,
						  .thread_number = number});
	if (count)
		mi_notify(mi, &(struct run_event){.kind = EVENT_ENDED});
}

void mi_notify(void *context, const struct run_event *event)
{
	struct mi *mi = context;
	if (event->kind == EVENT_STARTED) {
		close_core(mi);
		mi->exit_code = -1;
	}
	if (event->kind == EVENT_RUNNING && !mi->running)
		announce_running(mi);
	if (event->kind == EVENT_STOPPED && !event->more_steps)
		announce_stop(mi, event->halt);
	struct text record = {};
	describe_event(mi, &record, event);
	if (record.length)
		mi_send(mi, &record);
	if (event->kind == EVENT_ENDED && mi->last_stop.length)
		send_stop(mi, &mi->last_stop);
	editor_forget_sources(mi->cli);
}

void mi_announce_core(struct mi *mi)
{
	const struct space *space = mi->session->space;
	const struct target *core =
		space->target && space->target->kind == TARGET_CORE ? space->target : nullptr;
	if (core && mi->core_threads == core->last_thread_number && mi->core_pid == core->pid)
		return;
	close_core(mi);
	if (!core)
		return;
	mi_notify(mi, &(struct run_event){.kind = EVENT_STARTED, .pid = core->pid});
	VEC_EACH(thread, &core->threads)
		mi_notify(mi, &(struct run_event){.kind = EVENT_THREAD_CREATED,
						  .thread_number = (*thread)->number});
	mi->core_pid = core->pid;
	mi->core_threads = core->last_thread_number;
}
