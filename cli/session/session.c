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
	free(session->core_path);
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

static void report_overwritten(struct session *session, const char *path)
{
	report_warning(session->reporter, "%s has been overwritten, and is read again.", path);
}

void session_check_files(struct session *session)
{
	if (run_is_running(session))
		return;
	if (session->core_path && file_was_overwritten(session->core_path, &session->core_stamp)) {
		AUTO_FREE char *core = alloc_string(session->core_path);
		report_overwritten(session, core);
		error_destroy(session_set_target(session, nullptr));
		struct error *error = session_open_core(session, core);
		if (error)
			report_warning(session->reporter, "%s", error->message);
		error_destroy(error);
	}
	const char *path = store_overwritten(session->store);
	if (path) {
		report_overwritten(session, path);
		session_reload(session);
	}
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
	struct file_stamp stamp = file_stamp_of(path);
	TRY(core_open(path, session->reporter, &core));
	TRY(session_set_target(session, core));
	session->core_path = realpath(path, nullptr);
	session->core_stamp = stamp;
	return nullptr;
}

struct error *session_set_target(struct session *session, struct target *target)
{
	run_release_target(session);
	session_invalidate(session);
	free(session->core_path);
	session->core_path = nullptr;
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
