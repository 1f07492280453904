#include "cli/session/snapshot.h"

#include "target/snapshot.h"

static bool holds_whole_stack(struct session *session, struct thread *thread)
{
	struct trace *trace = nullptr;
	const char *detail;
	return !succeeded(session_trace(session, thread, &trace)) ||
	       stack_end(trace_stack(trace), &detail) != END_NO_MEMORY;
}

struct error *session_snapshot(struct session *session, int64_t pid)
{
	struct target *snapshot;
	TRY(snapshot_take(pid, SNAPSHOT_STACKS_AND_DATA, session->reporter, &snapshot));
	TRY(session_set_target(session, snapshot));
	VEC_EACH(thread, &snapshot->threads)
		if (!holds_whole_stack(session, *thread)) {
			TRY(session_set_target(session, nullptr));
			return error_create(ERROR_UNSUPPORTED,
					    "A stack reaches beyond what a snapshot copies.");
		}
	return nullptr;
}
