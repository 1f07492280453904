#include "frames/control/pop.h"

#include "frames/control/engine.h"

typedef VEC(struct register_value) register_values;

static struct error *find_caller(struct trace *trace, const struct source_frame *frame,
				 const struct frame **caller)
{
	if (frame->kind == FRAME_INLINE || frame->kind == FRAME_TAIL_CALL)
		return error_failed("Can not force return from %s.", frame->kind == FRAME_INLINE
									     ? "an inlined function"
									     : "a tail call");
	struct stack *stack = trace_stack(trace);
	*caller = stack_frame(stack, frame->machine->index + 1);
	if (!*caller)
		return error_failed("Can not force return from the outermost frame.");
	if ((*caller)->doubt)
		return error_failed("Can not force return to an UNRELIABLE frame: %s.",
				    (*caller)->doubt);
	for (size_t i = 0; i <= frame->machine->index; i++)
		if (stack_frame(stack, i)->trampoline)
			return error_failed(
				"Can not force return across a signal or an exception.");
	return nullptr;
}

/* A callee keeps only the low 8 bytes of a vector register, so the rest stay as they are. */
static bool read_saved(struct controller *control, struct trace *trace, size_t index,
		       struct register_value *value)
{
	struct register_home home = stack_register_home(trace_stack(trace), index, value->reg);
	size_t size = MIN(control->target->arch->registers[value->reg].size, 8);
	if (!target_read_register(control->target, trace_thread(trace),
				  home.kind == HOME_REGISTER ? home.reg : value->reg, value->bytes))
		return false;
	if (home.kind == HOME_COMPUTED)
		store_le(value->bytes, size, home.value);
	if (home.kind == HOME_MEMORY)
		return space_read(control->space, home.value, value->bytes, size) == size;
	return home.kind != HOME_UNKNOWN;
}

/* The registers that the caller counts on, but for those that hold the right value already. */
static struct error *collect_saved(struct controller *control, struct trace *trace, size_t index,
				   register_values *values)
{
	const struct arch *arch = control->target->arch;
	for (int reg = 0; reg < arch->register_count; reg++) {
		if (reg == arch->sp || !arch_is_callee_saved(arch, reg))
			continue;
		struct register_home home = stack_register_home(trace_stack(trace), index, reg);
		struct register_value value = {.reg = reg};
		if (home.kind == HOME_REGISTER && home.reg == reg)
			continue;
		if (!read_saved(control, trace, index, &value))
			return error_failed("Can not force return: the caller's %s was not saved.",
					    arch->registers[reg].name);
		VEC_PUSH(values, value);
	}
	return nullptr;
}

struct error *control_pop_frame(struct controller *control, struct scope *scope,
				struct value *result)
{
	struct target *target = control->target;
	struct trace *trace = nullptr;
	struct source_frame frame;
	const struct frame *caller = nullptr;
	AUTO_VEC register_values saved = {};
	TRY(thread_trace(control, scope->thread, &trace));
	if (!trace_frame(trace, scope->level, &frame))
		return error_failed("No frame at level %zu.", scope->level);
	TRY(find_caller(trace, &frame, &caller));
	TRY(collect_saved(control, trace, caller->index, &saved));
	struct code_point back = {.address = caller->pc, .isa = caller->isa};
	uint64_t sp = caller->sp;

	/* From here on, the trace is stale. */
	if (result)
		TRY(value_set_return(scope, frame.place->die, result));
	if (scope->thread == target->event_thread)
		*control->host.hide_inline = 0;
	TRY(thread_jump(control, scope->thread, back));
	VEC_EACH(value, &saved)
		TRY(target_write_register(target, scope->thread, value->reg, value->bytes));
	return target_set_register(target, scope->thread, target->arch->sp, sp);
}
