#include "frames/eval/trace.h"

#include "frames/eval/callsite.h"
#include "support/map.h"

#include <signal.h>

/* A source frame, kept small because a trace may hold millions. */
struct entry {
	const struct frame *machine;
	const struct place *place;
	struct module *module;
	uint32_t tail_call; /* its index in the trace's `tail_calls` */
	enum frame_kind kind;
	bool shares_pc, inlined;
};

struct trace {
	struct space *space;
	struct thread *thread;
	struct stack *stack;
	struct trace_options options;
	VEC(struct entry) entries;
	VEC(uint64_t) tail_calls; /* the address after each jump */
	struct map chains;        /* of tail calls, by where the call went */
	uint64_t entry;           /* of the last frame's function; 0 if unknown */
	struct map notes;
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
	return nullptr;
}

void trace_destroy(struct trace *trace)
{
	if (!trace)
		return;
	stack_destroy(trace->stack);
	VEC_FREE(&trace->entries);
	VEC_FREE(&trace->tail_calls);
	map_free(&trace->chains);
	map_free(&trace->notes);
	free(trace);
}

static bool is_main(const struct module *module, const struct place *place)
{
	return module && module->is_program && place->function &&
	       strcmp(place->function, "main") == 0;
}

/* The tail calls from one function to the one at `to`, as a range of the trace's. */
struct chain {
	uint64_t to;
	size_t first, count;
};

static const struct chain *chain_between(struct trace *trace, uint64_t from, uint64_t to)
{
	struct chain *chain = map_find(&trace->chains, from);
	if (!chain)
		chain = map_add(&trace->chains, from, sizeof(*chain));
	if (chain->to != to) {
		VEC_RESERVE(&trace->tail_calls, TAIL_CALLS_MAX);
		size_t first = trace->tail_calls.count;
		*chain = (struct chain){to, first,
					tail_calls_between(trace->space, from, to,
							   trace->tail_calls.items + first)};
		trace->tail_calls.count += chain->count;
	}
	return chain;
}

/* A call that went to another function than the one which returns to it was passed on by jumps. */
static void add_tail_calls(struct trace *trace, const struct frame *caller)
{
	uint64_t first, called;
	if (!trace->entry || caller->interrupted || caller->trampoline || caller->after_gap ||
	    !stack_callee(trace->stack, caller->index, &first, &called) || first == trace->entry)
		return;
	const struct chain *chain = chain_between(trace, first, trace->entry);
	if (!chain->count)
		chain = chain_between(trace, called, trace->entry);
	for (size_t i = chain->first + chain->count; i-- > chain->first;) {
		uint64_t jump = trace->tail_calls.items[i] - 1;
		struct places places = space_places(trace->space, jump);
		for (size_t level = 0; level < places.count; level++)
			VEC_PUSH(&trace->entries,
				 (struct entry){caller, &places.items[level],
						space_module_at(trace->space, jump), (uint32_t)i,
						FRAME_TAIL_CALL, level > 0,
						level + 1 < places.count});
	}
}

/* Adds the entries of one more machine frame; false if there is none. */
static bool extend(struct trace *trace)
{
	const struct frame *machine =
		trace->at_main ? nullptr : stack_frame(trace->stack, trace->next_machine);
	if (!machine)
		return false;
	add_tail_calls(trace, machine);
	uint64_t address = frame_address(machine);
	struct module *module = space_module_at(trace->space, address);
	/* A fault belongs to its instruction's line, though a statement of another may start there.
	 */
	int signal = trace->thread->signal;
	bool faulted =
		machine->interrupted && (trace->next_machine || (signal && signal != SIGTRAP));
	struct places places =
		(faulted ? space_instruction_places : space_places)(trace->space, address);
	size_t outer = places.count - 1;
	size_t first = trace->next_machine++ ? 0 : MIN(trace->options.hide_inline, outer);
	for (size_t i = machine->trampoline ? outer : first; i <= outer; i++) {
		enum frame_kind kind = machine->trampoline ? FRAME_SIGNAL
				       : i < outer         ? FRAME_INLINE
							   : FRAME_NORMAL;
		VEC_PUSH(&trace->entries, (struct entry){machine, &places.items[i], module, 0, kind,
							 i > 0, kind == FRAME_INLINE});
	}
	uint64_t entry = machine->trampoline || !module ? 0 : places.items[outer].entry;
	trace->entry = entry ? entry + module->bias : 0;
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
		.pc = entry->kind == FRAME_TAIL_CALL ? trace->tail_calls.items[entry->tail_call]
						     : entry->machine->pc,
		.shares_pc = entry->shares_pc,
		.inlined = entry->inlined,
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
	*detail = nullptr;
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

struct map *trace_notes(struct trace *trace)
{
	return &trace->notes;
}
