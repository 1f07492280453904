#include "cli/session/return.h"

#include "cli/session/run_state.h"
#include "cli/session/values.h"
#include "frames/control/pop.h"

struct error *session_return(struct session *session, const char *expression)
{
	TRY(run_need_stopped(session));
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(session, &arena);
	struct value *result = nullptr;
	if (expression && *expression) {
		TRY(evaluate(&scope, expression, &result));
		TRY(value_fetch(&scope, result));
	}
	TRY(control_pop_frame(run_of(session)->control, &scope, result));
	return session_select(session, scope.thread, 0);
}
