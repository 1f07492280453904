/* The breakpoint table, by number. */
#include "cli/session/run_state.h"

struct error *run_add_breakpoint(struct session *session, const struct breakpoint_request *request,
				 const struct breakpoint **added)
{
	struct controller *control = run_of(session)->control;
	TRY(control_pause(control));
	struct viewpoint view = run_viewpoint(session);
	struct breakpoint *breakpoint = nullptr;
	TRY(control_add_breakpoint(control, request, &view, &breakpoint));
	if (added)
		*added = breakpoint;
	return nullptr;
}

const struct breakpoint *run_breakpoint_at(struct session *session, size_t index)
{
	return control_breakpoint_at(run_of(session)->control, index);
}

const struct breakpoint *run_breakpoint(struct session *session, int number)
{
	return control_breakpoint(run_of(session)->control, number);
}

static struct error *take(struct session *session, int number, struct breakpoint **breakpoint)
{
	struct controller *control = run_of(session)->control;
	*breakpoint = control_breakpoint(control, number);
	return *breakpoint ? control_pause(control)
			   : error_failed("No breakpoint number %d.", number);
}

struct error *run_delete_breakpoint(struct session *session, int number)
{
	struct breakpoint *breakpoint = nullptr;
	TRY(take(session, number, &breakpoint));
	control_delete_breakpoint(session->run->control, breakpoint);
	return nullptr;
}

struct error *run_enable_breakpoint(struct session *session, int number, size_t site, bool enable)
{
	struct breakpoint *breakpoint = nullptr;
	TRY(take(session, number, &breakpoint));
	return control_enable_breakpoint(session->run->control, breakpoint, site, enable);
}

struct error *run_enable_once(struct session *session, int number, bool then_delete)
{
	struct breakpoint *breakpoint = nullptr;
	TRY(take(session, number, &breakpoint));
	breakpoint->temporary = then_delete;
	breakpoint->once = !then_delete;
	return control_enable_breakpoint(session->run->control, breakpoint, 0, true);
}

struct error *run_set_condition(struct session *session, int number, const char *text)
{
	struct breakpoint *breakpoint = nullptr;
	TRY(take(session, number, &breakpoint));
	return control_set_condition(session->run->control, breakpoint, text);
}

struct error *run_set_commands(struct session *session, int number, const char *lines)
{
	struct breakpoint *breakpoint = nullptr;
	TRY(take(session, number, &breakpoint));
	free(breakpoint->commands);
	breakpoint->commands = lines && *lines ? alloc_string(lines) : nullptr;
	control_breakpoint_changed(session->run->control, breakpoint);
	return nullptr;
}

struct error *run_set_ignore_count(struct session *session, int number, uint64_t count)
{
	struct breakpoint *breakpoint = nullptr;
	TRY(take(session, number, &breakpoint));
	breakpoint->ignore_count = count;
	control_breakpoint_changed(session->run->control, breakpoint);
	return nullptr;
}

struct error *run_clear_breakpoints(struct session *session, const char *location)
{
	struct controller *control = run_of(session)->control;
	TRY(control_pause(control));
	struct viewpoint view = run_viewpoint(session);
	return control_clear_breakpoints(control, location, &view);
}
