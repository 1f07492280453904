/* Watchpoints: the memory that an expression depends on, and the frame that it lives in. */
#include "frames/control/engine.h"

#include <limits.h>

struct watch {
	struct expression *expression, *condition;
	/* For one that names locals: */
	int thread;
	uint64_t cfa;
	struct return_point back;

	VEC(struct span) spans; /* the value's own bytes come first */
	size_t own_count;       /* how many of those make up the value; the rest lead to it */
	struct arena arena;     /* holds the next two */
	struct value *value;    /* Null while it cannot be read */
	const char *shown;
};

void watch_destroy(struct watch *watch)
{
	if (!watch)
		return;
	expression_destroy(watch->expression);
	expression_destroy(watch->condition);
	VEC_FREE(&watch->spans);
	arena_free(&watch->arena);
	free(watch);
}

struct expression **watch_condition(struct watch *watch)
{
	return &watch->condition;
}

bool watch_scope(struct controller *control, const struct watch *watch, struct thread *thread,
		 struct scope *scope)
{
	*scope = scope_of(control, thread, 0);
	if (!watch->thread)
		return true;
	struct trace *trace = nullptr;
	scope->thread = target_thread_by_number(control->target, watch->thread);
	if (!scope->thread || !succeeded(thread_trace(control, scope->thread, &trace)))
		return false;
	struct source_frame frame;
	for (uint64_t cfa = 0; trace_frame(trace, scope->level, &frame); scope->level++)
		if (frame.kind != FRAME_TAIL_CALL &&
		    stack_cfa(trace_stack(trace), frame.machine->index, &cfa) && cfa == watch->cfa)
			return true;
	return false;
}

/* Evaluates it again; `changed` compares with the last time. */
static struct error *evaluate_watch(struct controller *control, struct watch *watch,
				    struct scope *scope, bool *changed)
{
	struct dependencies dependencies = {};
	struct value *value = nullptr;
	struct error *error = expression_watch(watch->expression, scope, &value, &dependencies);
	value = error ? nullptr : value;
	*changed =
		value && watch->value ? !value_same(value, watch->value) : !value != !watch->value;
	watch->spans.count = 0;
	for (size_t i = 0; i < dependencies.count; i++)
		VEC_PUSH(&watch->spans, dependencies.spans[i]);
	watch->own_count =
		dependencies.result_in_memory ? MIN(1, dependencies.count) : dependencies.count;
	if (*changed || !watch->shown) {
		struct format_options options = FORMAT_DEFAULTS;
		options.style = STYLE_TOP;
		arena_free(&watch->arena);
		watch->value = value ? value_copy(&watch->arena, value) : nullptr;
		watch->shown = value ? arena_string(&watch->arena, format_in_arena(control, scope,
										   value, &options))
				     : "<unreadable>";
	}
	if (error && error->kind != ERROR_MEMORY)
		return error;
	error_destroy(error);
	if (dependencies.registers)
		return error_failed("Cannot watch `%s': it lives in a register, and hardware "
				    "watches only memory.",
				    expression_text(watch->expression));
	return nullptr;
}

/* Its names may belong to a file that has since been rebuilt, or loaded again. */
static void bind_names(struct controller *control, struct watch *watch)
{
	struct scope scope = scope_of(control, nullptr, 0);
	struct expression *fresh = nullptr;
	if (watch->thread || !expression_is_stale(watch->expression, &scope) ||
	    !succeeded(
		    expression_parse(&scope, expression_text(watch->expression), nullptr, &fresh)))
		return;
	expression_destroy(watch->expression);
	expression_destroy(watch->condition);
	watch->expression = fresh;
	watch->condition = nullptr;
}

void watch_refresh(struct controller *control, struct breakpoint *breakpoint)
{
	struct scope scope;
	bool changed = false;
	bind_names(control, breakpoint->watch);
	if (watch_scope(control, breakpoint->watch, control->target->event_thread, &scope))
		error_destroy(evaluate_watch(control, breakpoint->watch, &scope, &changed));
}

static struct error *bind_frame(struct controller *control, struct watch *watch,
				const struct viewpoint *view)
{
	struct trace *trace = nullptr;
	struct source_frame frame;
	TRY(thread_trace(control, view->thread, &trace));
	struct stack *stack = trace_stack(trace);
	if (!trace_frame(trace, view->level, &frame) ||
	    !stack_cfa(stack, frame.machine->index, &watch->cfa))
		return error_failed("Cannot tell where this frame ends; try \"watch -location\".");
	watch->thread = view->thread->number;
	/* Without it, the end of the frame is noticed at the next access. */
	error_destroy(return_point_of(stack_frame(stack, frame.machine->index + 1), &watch->back));
	return nullptr;
}

/* Replaces the expression by one that names the same bytes from anywhere. */
static struct error *bind_address(struct scope *scope, struct watch *watch)
{
	struct value *value = nullptr;
	struct expression *object = nullptr;
	TRY(expression_evaluate(watch->expression, scope, &value));
	TRY(expression_of_object(value, expression_text(watch->expression), &object));
	expression_destroy(watch->expression);
	watch->expression = object;
	return nullptr;
}

struct error *watch_create(struct controller *control, struct breakpoint *breakpoint,
			   bool by_address, const struct viewpoint *view)
{
	struct watch *watch = breakpoint->watch = NEW(struct watch);
	struct scope scope = scope_of(control, view->thread, view->level);
	TRY(expression_parse(&scope, breakpoint->spec, nullptr, &watch->expression));
	if (by_address) {
		TRY(bind_address(&scope, watch));
		char *spec = alloc_printf("-location %s", breakpoint->spec);
		free(breakpoint->spec);
		breakpoint->spec = spec;
	}
	if (expression_needs_frame(watch->expression) && !control->target)
		return error_failed("The program is not being run.");
	if (expression_needs_frame(watch->expression))
		TRY(bind_frame(control, watch, view));
	bool changed = false;
	TRY(evaluate_watch(control, watch, &scope, &changed));
	if (!watch->spans.count)
		return error_failed("Cannot watch constant value `%s'.", breakpoint->spec);
	return nullptr;
}

void watch_add_traps(struct controller *control, const struct breakpoint *breakpoint,
		     trap_list *traps)
{
	static const enum trap_kind kinds[] = {
		[WATCH_WRITE] = TRAP_WRITE, [WATCH_READ] = TRAP_READ, [WATCH_ACCESS] = TRAP_ACCESS};
	struct watch *watch = breakpoint->watch;
	if (watch->back.point.address && may_be_code(control, watch->back.point.address))
		VEC_PUSH(traps, trap_at(control, watch->back.point));
	for (size_t i = 0; breakpoint->enabled && i < watch->spans.count; i++) {
		/* What only leads to the value, such as a pointer, matters when it is written. */
		enum trap_kind kind = i < watch->own_count ? kinds[breakpoint->kind] : TRAP_WRITE;
		if (kind == TRAP_READ && control->target->arch->id == ARCH_X86_64)
			kind = TRAP_ACCESS;
		struct span span = watch->spans.items[i];
		VEC_PUSH(traps, (struct trap){kind, span.start,
					      (unsigned)MIN(span.end - span.start, UINT_MAX)});
	}
}

static void leave_scope(struct controller *control, const struct breakpoint *breakpoint)
{
	VEC_EACH(hit, &control->hits)
		if (hit->breakpoint == breakpoint && hit->left_scope)
			return;
	VEC_PUSH(&control->hits, (struct hit){.breakpoint = breakpoint, .left_scope = true});
}

/* A stub may not say where. */
static bool was_accessed(const struct watch *watch, uint64_t address)
{
	for (size_t i = 0; i < watch->own_count; i++)
		if (address >= watch->spans.items[i].start && address < watch->spans.items[i].end)
			return true;
	return !address;
}

static void check_watch(struct controller *control, struct thread *thread,
			struct breakpoint *breakpoint, uint64_t address)
{
	struct watch *watch = breakpoint->watch;
	struct scope scope;
	if (!watch_scope(control, watch, thread, &scope)) {
		leave_scope(control, breakpoint);
		return;
	}
	bool accessed = was_accessed(watch, address);
	struct hit hit = {.old_value = arena_string(&control->arena, watch->shown)};
	bool changed = false;
	/* After a longjmp, another function's frame may lie where its own did. */
	if (!succeeded(evaluate_watch(control, watch, &scope, &changed)) && watch->thread &&
	    !expression_in_scope(watch->expression, &scope)) {
		leave_scope(control, breakpoint);
		return;
	}
	hit.new_value = arena_string(&control->arena, watch->shown);
	if (!changed || breakpoint->kind == WATCH_READ)
		hit.old_value = nullptr;
	/* x86 traps on writes as well as reads; a change gives a write away. */
	bool only_written = changed && control->target->arch->id == ARCH_X86_64;
	bool triggered = breakpoint->kind == WATCH_WRITE  ? changed
			 : breakpoint->kind == WATCH_READ ? accessed && !only_written
							  : accessed;
	if (triggered)
		consider_hit(control, thread, breakpoint, hit, &watch->condition);
}

void check_watches(struct controller *control, struct thread *thread, uint64_t address)
{
	VEC_EACH(breakpoint, &control->breakpoints)
		if ((*breakpoint)->watch && (*breakpoint)->enabled &&
		    control->held.kind == STOP_NONE)
			check_watch(control, thread, *breakpoint, address);
}

void check_watch_scopes(struct controller *control, struct thread *thread, uint64_t pc, uint64_t sp)
{
	for (size_t i = control->breakpoints.count; i-- > 0;) {
		struct breakpoint *breakpoint = control->breakpoints.items[i];
		struct watch *watch = breakpoint->watch;
		if (!watch || watch->thread != thread->number ||
		    !return_reached(&watch->back, pc, sp))
			continue;
		if (breakpoint->enabled)
			leave_scope(control, breakpoint);
		else
			control_delete_breakpoint(control, breakpoint);
	}
}

void delete_local_watches(struct controller *control)
{
	for (size_t i = control->breakpoints.count; i-- > 0;) {
		struct breakpoint *breakpoint = control->breakpoints.items[i];
		if (breakpoint->watch && breakpoint->watch->thread)
			control_delete_breakpoint(control, breakpoint);
	}
}
