#include "frames/eval/trace.h"

/* A source frame, kept small because a trace may hold millions. */
struct entry {
	const struct frame *machine;
	const struct place *place;
	struct module *module;
	uint8_t kind; /* enum frame_kind */
	bool shares_pc;
};

struct trace {
	struct space *space;
	struct thread *thread;
	struct stack *stack;
	struct trace_options options;
	VEC(struct entry) entries;
	size_t next_machine; /* the first machine frame that has no entries yet */
	bool at_main;
};

struct error *trace_create(struct space *space, struct unwinder *unwinder, struct thread *thread,
			   const struct trace_options *options, struct trace **trace)
{
	struct stack *stack;
	TRY(stack_create(unwinder, thread, &stack));
	*trace = NEW(struct trace);
	**trace = (struct trace){
		.space = space, .thread = thread, .stack = stack, .options = *options};
	return NULL;
}

void trace_destroy(struct trace *trace)
{
	if (!trace)
		return;
	stack_destroy(trace->stack);
	VEC_FREE(&trace->entries);
	free(trace);
}

static bool is_main(const struct module *module, const struct place *place)
{
	return module && module->is_program && place->function &&
	       strcmp(place->function, "main") == 0;
}

/* Adds the entries of one more machine frame; false if there is none. */
static bool extend(struct trace *trace)
{
	const struct frame *machine =
		trace->at_main ? NULL : stack_frame(trace->stack, trace->next_machine);
	if (!machine)
		return false;
	uint64_t address = frame_address(machine);
	struct module *module = space_module_at(trace->space, address);
	struct places places = space_places(trace->space, address);
	size_t outer = places.count - 1;
	size_t first = trace->next_machine++ ? 0 : MIN(trace->options.hide_inline, outer);
	for (size_t i = machine->trampoline ? outer : first; i <= outer; i++) {
		enum frame_kind kind = machine->trampoline ? FRAME_SIGNAL
				       : i < outer         ? FRAME_INLINE
							   : FRAME_NORMAL;
		VEC_PUSH(&trace->entries,
			 (struct entry){machine, &places.items[i], module, kind, i > 0});
	}
	trace->at_main = !trace->options.past_main && is_main(module, &places.items[outer]);
	return true;
}

/* Whether there is a frame at `level`, the user's limit aside. */
static bool reach(struct trace *trace, size_t level)
{
	while (level >= trace->entries.count)
		if (!extend(trace))
			return false;
	return true;
}

bool trace_frame(struct trace *trace, size_t level, struct source_frame *frame)
{
	if ((trace->options.limit && level >= trace->options.limit) || !reach(trace, level))
		return false;
	const struct entry *entry = &trace->entries.items[level];
	*frame = (struct source_frame){
		.level = level,
		.kind = entry->kind,
		.pc = entry->machine->pc,
		.shares_pc = entry->shares_pc,
		.machine = entry->machine,
		.place = entry->place,
		.module = entry->module,
	};
	return true;
}

size_t trace_depth(struct trace *trace)
{
	size_t limit = trace->options.limit ? trace->options.limit : SIZE_MAX;
	return reach(trace, limit - 1) ? limit : trace->entries.count;
}

enum stack_end trace_end(struct trace *trace, const char **detail)
{
	if (reach(trace, trace_depth(trace))) {
		*detail = "the limit was reached (raise it with \"set backtrace limit\")";
		return END_LIMIT;
	}
	*detail = NULL;
	return trace->at_main ? END_OUTERMOST : stack_end(trace->stack, detail);
}

struct stack *trace_stack(struct trace *trace)
{
	return trace->stack;
}

struct thread *trace_thread(struct trace *trace)
{
	return trace->thread;
}
