#include "cli/session/session.h"

#include "cli/session/remote.h"
#include "cli/session/run.h"
#include "cli/session/values.h"
#include "target/core/core.h"

struct session *session_create(struct store *store, const struct reporter *reporter)
{
	struct session *session = NEW(struct session);
	session->reporter = reporter;
	session->owns_store = !store;
	session->store = store ? store : store_create(reporter);
	session->space = space_create(session->store, reporter);
	session->unwinder = unwinder_create(session->space);
	return session;
}

void session_destroy(struct session *session)
{
	run_release_target(session);
	run_destroy(session->run);
	session_values_destroy(session->values);
	session_invalidate(session);
	VEC_FREE(&session->traces);
	unwinder_destroy(session->unwinder);
	space_destroy(session->space);
	target_destroy(session->target);
	session_remote_destroy(session);
	if (session->owns_store)
		store_destroy(session->store);
	free(session);
}

void session_invalidate(struct session *session)
{
	VEC_EACH(trace, &session->traces)
		trace_destroy(*trace);
	session->traces.count = 0;
	session->generation++;
	unwinder_invalidate(session->unwinder);
}

void session_reload(struct session *session)
{
	session_invalidate(session);
	session->level = 0;
	space_reload(session->space);
	run_program_changed(session);
}

struct error *session_load_program(struct session *session, const char *path)
{
	session_invalidate(session);
	session->level = 0;
	TRY(space_set_program(session->space, path));
	run_program_changed(session);
	return nullptr;
}

struct error *session_open_core(struct session *session, const char *path)
{
	struct target *core;
	TRY(core_open(path, session->reporter, &core));
	return session_set_target(session, core);
}

struct error *session_set_target(struct session *session, struct target *target)
{
	run_release_target(session);
	session_invalidate(session);
	struct error *error = space_set_target(session->space, target);
	if (error) {
		error_destroy(space_set_target(session->space, nullptr));
		target_destroy(target);
		target = nullptr;
	}
	target_destroy(session->target);
	session->target = target;
	session->thread = target ? target->event_thread : nullptr;
	if (target && !session->thread && target->threads.count)
		session->thread = target->threads.items[0];
	session->level = 0;
	session->trace_options.hide_inline = 0;
	run_program_changed(session);
	return error;
}

struct error *session_trace(struct session *session, struct thread *thread, struct trace **trace)
{
	if (!thread)
		return error_failed("No stack.");
	while (session->traces.count <= (size_t)thread->number)
		VEC_PUSH(&session->traces, nullptr);
	struct trace **kept = &session->traces.items[thread->number];
	if (!*kept) {
		struct trace_options options = session->trace_options;
		if (thread != session->target->event_thread)
			options.hide_inline = 0;
		TRY(trace_create(session->space, session->unwinder, thread, &options, kept));
	}
	*trace = *kept;
	return nullptr;
}

struct error *session_frame(struct session *session, struct thread *thread, size_t level,
			    struct source_frame *frame)
{
	struct trace *trace = nullptr;
	TRY(session_trace(session, thread, &trace));
	if (!trace_frame(trace, level, frame))
		return error_failed("No frame at level %zu.", level);
	return nullptr;
}

struct error *session_select(struct session *session, struct thread *thread, size_t level)
{
	struct source_frame frame;
	if (level || !thread)
		TRY(session_frame(session, thread, level, &frame));
	session->thread = thread;
	session->level = level;
	return nullptr;
}
