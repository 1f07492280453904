/* The frames that users see and number: machine frames, with inlined and tail calls added. */
#pragma once

#include "frames/unwind/stack.h"
#include "symbols/place.h"

enum frame_kind : uint8_t {
	FRAME_NORMAL,
	FRAME_INLINE,
	FRAME_TAIL_CALL,
	FRAME_SIGNAL,
};

struct source_frame {
	size_t level;
	enum frame_kind kind;
	uint64_t pc;
	bool shares_pc; /* the frame below it, shown or hidden, is inlined into it */
	bool inlined;   /* into the frame above it; every level of a tail call is FRAME_TAIL_CALL */
	const struct frame
		*machine; /* its method, trust and registers; for a tail call, its caller's */
	const struct place *place; /* never null */
	struct module *module;     /* may be null */
};

struct trace_options {
	bool past_main;
	size_t limit;       /* on the number of frames; 0 for none */
	size_t hide_inline; /* inlined frames at the top that stepping has not entered yet */
};

struct trace;

/* Valid as long as a stack is; see stack_create. */
[[nodiscard]] struct error *trace_create(struct space *space, struct unwinder *unwinder,
					 struct thread *thread, const struct trace_options *options,
					 struct trace **trace);
/* Accepts null. */
void trace_destroy(struct trace *trace);
/* Unwinds and names only as far as `level`; false beyond the last frame. */
bool trace_frame(struct trace *trace, size_t level, struct source_frame *frame);
size_t trace_depth(struct trace *trace);
/* As stack_end, but reaching `main` counts as outermost. */
enum stack_end trace_end(struct trace *trace, const char **detail);
struct stack *trace_stack(struct trace *trace);
struct thread *trace_thread(struct trace *trace);
/* For the evaluator to keep what it learns about the frames. */
struct map *trace_notes(struct trace *trace);
