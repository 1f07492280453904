/* Whether a breakpoint that was reached stops the program. */
#include "frames/control/engine.h"

#include <limits.h>

/* A condition that cannot be tested stops the program, with the reason. */
static bool condition_holds_in(struct controller *control, struct scope *scope, const char *text,
			       struct expression **condition, struct hit *hit)
{
	bool truth = false;
	struct error *error =
		*condition ? nullptr : expression_parse(scope, text, nullptr, condition);
	error = error ? error : expression_test(*condition, scope, &truth);
	if (!error)
		return truth;
	hit->problem = arena_string(&control->arena, error->message);
	error_destroy(error);
	return true;
}

static void print(struct controller *control, struct scope *scope,
		  const struct breakpoint *breakpoint, struct hit *hit)
{
	AUTO_TEXT struct text text = {};
	struct error *error = evaluate_printf(scope, breakpoint->format, &text);
	if (error)
		hit->problem = arena_string(&control->arena, error->message);
	else
		notify(control, (struct run_event){EVENT_OUTPUT, .text = text_string(&text)});
	error_destroy(error);
}

void consider_hit(struct controller *control, struct thread *thread, struct breakpoint *breakpoint,
		  struct hit hit, struct expression **condition)
{
	/* A function called by an earlier condition may have ended the process. */
	if (control->held.kind != STOP_NONE ||
	    (breakpoint->thread && breakpoint->thread != thread->number))
		return;
	hit.breakpoint = breakpoint;
	struct scope scope = {};
	if (breakpoint->condition || breakpoint->format) {
		size_t hide = hit.site < breakpoint->sites.count
				      ? breakpoint->sites.items[hit.site].inline_depth
				      : 0;
		scope = scope_of(control, thread, hide);
		if (breakpoint->watch)
			watch_scope(control, breakpoint->watch, thread, &scope);
	}
	if (breakpoint->condition &&
	    !condition_holds_in(control, &scope, breakpoint->condition, condition, &hit))
		return;
	breakpoint->hits++;
	bool ignored = breakpoint->ignore_count && !hit.problem;
	breakpoint->ignore_count -= ignored;
	if (breakpoint->format && !ignored && !hit.problem) {
		print(control, &scope, breakpoint, &hit);
		breakpoint->enabled = !breakpoint->once;
	}
	control_breakpoint_changed(control, breakpoint);
	if (!ignored && (!breakpoint->format || hit.problem))
		VEC_PUSH(&control->hits, hit);
}

static void await_resolution(struct controller *control, struct thread *thread, int number)
{
	struct resolution resolution = {.breakpoint = number};
	if (succeeded(caller_of(control, thread, &resolution.back)))
		VEC_PUSH(&control->resolutions, resolution);
}

void check_sites(struct controller *control, struct thread *thread, uint64_t pc)
{
	VEC_EACH(each, &control->breakpoints) {
		struct breakpoint *breakpoint = *each;
		size_t after = count_up_to(breakpoint->sites.items, breakpoint->sites.count,
					   sizeof(struct site), pc);
		struct site *site = after ? &breakpoint->sites.items[after - 1] : nullptr;
		if (!breakpoint->enabled || !site || site->address != pc || !site->enabled ||
		    site->unfit)
			continue;
		site->passes += site->passes < UINT_MAX;
		if (site->resolver)
			await_resolution(control, thread, breakpoint->number);
		else
			consider_hit(control, thread, breakpoint, (struct hit){.site = after - 1},
				     &site->condition);
	}
}

static bool catches(struct breakpoint *breakpoint, const struct stop *stop)
{
	if (stop->kind == STOP_FORK || stop->kind == STOP_VFORK)
		return breakpoint->kind == (stop->kind == STOP_FORK ? CATCH_FORK : CATCH_VFORK);
	if (stop->kind == STOP_EXEC)
		return breakpoint->kind == CATCH_EXEC;
	VEC_EACH(number, &breakpoint->syscalls)
		if (*number == stop->number)
			return true;
	return breakpoint->kind == CATCH_SYSCALL && !breakpoint->syscalls.count;
}

void check_catchpoints(struct controller *control, const struct stop *stop)
{
	VEC_EACH(each, &control->breakpoints) {
		/* It is parsed afresh, since each event comes at another place. */
		struct expression *condition = nullptr;
		if ((*each)->enabled && catches(*each, stop))
			consider_hit(control, stop->thread, *each, (struct hit){}, &condition);
		expression_destroy(condition);
	}
}

void retire_hits(struct controller *control)
{
	AUTO_VEC VEC(int) doomed = {};
	VEC_EACH(hit, &control->hits) {
		struct breakpoint *breakpoint =
			control_breakpoint(control, hit->breakpoint->number);
		if (breakpoint->temporary || hit->left_scope) {
			VEC_PUSH(&doomed, breakpoint->number);
		} else if (breakpoint->once) {
			breakpoint->enabled = false;
			control_breakpoint_changed(control, breakpoint);
		}
	}
	control->hits.count = 0;
	VEC_EACH(number, &doomed)
		if (control_breakpoint(control, *number))
			control_delete_breakpoint(control, control_breakpoint(control, *number));
}
