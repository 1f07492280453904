/* Frames and traces as text and JSON. It runs for every frame, so it avoids printf. */
#include "cli/frame_view.h"

static const char *const kind_names[] = {
	[FRAME_NORMAL] = "normal",
	[FRAME_INLINE] = "inline",
	[FRAME_TAIL_CALL] = "tail-call",
	[FRAME_SIGNAL] = "signal",
};

const char *frame_kind_name(enum frame_kind kind)
{
	return kind_names[kind];
}

void frame_view_of(struct space *space, struct unwinder *unwinder, const struct source_frame *frame,
		   struct frame_view *view)
{
	const struct frame *machine = frame->machine;
	const struct place *place = frame->place;
	bool interrupted = machine->interrupted && frame->kind != FRAME_TAIL_CALL;
	*view = (struct frame_view){
		.level = frame->level,
		.pc = frame->pc,
		.kind = frame->kind,
		.method = machine->method,
		.interrupted = interrupted,
		.hide_pc =
			place->file && (frame->shares_pc || (interrupted && place->at_line_start)),
		.after_gap = machine->after_gap && !frame->shares_pc,
		.word_size = space->arch->word_size,
		.doubt = machine->doubt,
		.function = place->function,
		.file = place->file,
		.line = place->line,
	};
	if (interrupted && !machine->trampoline)
		view->position = unwinder_position(unwinder, machine->pc, machine->isa);
	if (frame->module) {
		view->module = frame->module->path;
		view->in_program = frame->module->is_program;
		view->offset = frame->pc - frame->module->bias;
		view->build_id = module_build_id(frame->module);
	}
}

static void put(struct output *out, const char *literal)
{
	out_verbatim(out, literal, strlen(literal));
}

static void print_location(struct output *out, const struct frame_view *view)
{
	if (!view->hide_pc) {
		out_address(out, view->pc, view->word_size * 2);
		put(out, " in ");
	}
	out_styled(out, STYLE_FUNCTION, view->function ? view->function : "??");
	put(out, " (");
	if (view->arguments)
		out_text(out, view->arguments);
	put(out, ")");
	if (view->file) {
		put(out, " at ");
		out_styled(out, STYLE_FILE, view->file);
		if (view->line) {
			put(out, ":");
			out_number(out, view->line, 0);
		}
	} else if (view->module && !(view->in_program && view->function)) {
		put(out, " from ");
		out_styled(out, STYLE_FILE, view->module);
		if (!view->function) {
			put(out, "+");
			out_address(out, view->offset, 0);
		}
	}
}

static void print_method(struct output *out, const struct frame_view *view)
{
	put(out, "  [");
	out_styled(out, STYLE_NOTE, method_name(view->method));
	if (view->kind == FRAME_INLINE || view->kind == FRAME_TAIL_CALL) {
		put(out, ", ");
		out_styled(out, STYLE_NOTE, kind_names[view->kind]);
	} else if (view->position == POSITION_PROLOGUE || view->position == POSITION_EPILOGUE) {
		put(out, ", ");
		out_styled(out, STYLE_NOTE, position_name(view->position));
	}
	if (view->doubt) {
		put(out, ", ");
		out_styled(out, STYLE_WARNING, "UNRELIABLE");
		put(out, ": ");
		out_styled(out, STYLE_PLAIN, view->doubt);
	}
	put(out, "]");
}

void frame_view_print(struct output *out, const struct frame_view *view, unsigned parts)
{
	if (view->after_gap && (parts & FRAME_SHOW_GAP)) {
		put(out, "    ");
		out_styled(out, STYLE_NOTE, "... frames may be missing here ...");
		put(out, "\n");
	}
	if (parts & FRAME_SHOW_LEVEL) {
		put(out, "#");
		out_number(out, view->level, 2);
		put(out, " ");
	}
	if (view->kind == FRAME_SIGNAL)
		out_styled(out, STYLE_NOTE, "<signal handler called>");
	else
		print_location(out, view);
	if ((parts & FRAME_SHOW_METHOD) || view->doubt)
		print_method(out, view);
	put(out, "\n");
}

void print_trace_end(struct output *out, enum stack_end end, const char *detail)
{
	if (end == END_OUTERMOST)
		return;
	put(out, "Backtrace stopped: ");
	out_styled(out, STYLE_PLAIN, detail ? detail : stack_end_name(end));
	put(out, ".\n");
}

/* The length of a literal is known when compiling. */
#define ADD(json, literal) text_append(json, "" literal, sizeof(literal) - 1)

static void add_module(struct text *json, const struct frame_view *view)
{
	if (!view->module) {
		ADD(json, ", \"module\": null, \"offset\": null, \"build_id\": null");
		return;
	}
	ADD(json, ", \"module\": ");
	json_add_text(json, view->module);
	ADD(json, ", \"offset\": ");
	json_add_address(json, view->offset);
	if (!view->build_id.size) {
		ADD(json, ", \"build_id\": null");
		return;
	}
	ADD(json, ", \"build_id\": \"");
	text_add_hex(json, view->build_id.data, view->build_id.size);
	ADD(json, "\"");
}

void frame_view_json(struct text *json, const struct frame_view *view)
{
	ADD(json, "{\"level\": ");
	text_add_decimal(json, view->level);
	ADD(json, ", \"pc\": ");
	json_add_address(json, view->pc);
	ADD(json, ", \"kind\": \"");
	text_add(json, kind_names[view->kind]);
	ADD(json, "\", \"method\": \"");
	text_add(json, method_name(view->method));
	if (view->doubt) {
		ADD(json, "\", \"reliable\": false, \"doubt\": ");
		json_add_text(json, view->doubt);
	} else {
		ADD(json, "\", \"reliable\": true");
	}
	if (view->after_gap)
		ADD(json, ", \"gap\": true");
	if (view->interrupted) {
		ADD(json, ", \"interrupted\": true, \"position\": ");
		json_add_text(json, view->position ? position_name(view->position) : nullptr);
	}
	ADD(json, ", \"function\": ");
	json_add_text(json, view->function);
	ADD(json, ", \"file\": ");
	json_add_text(json, view->file);
	ADD(json, ", \"line\": ");
	if (view->file && view->line)
		text_add_decimal(json, view->line);
	else
		ADD(json, "null");
	add_module(json, view);
	ADD(json, "}");
}

void trace_json_members(struct text *json, struct space *space, struct unwinder *unwinder,
			struct trace *trace, size_t first, size_t count)
{
	const struct thread *thread = trace_thread(trace);
	size_t stop = count < SIZE_MAX - first ? first + count : SIZE_MAX;
	struct source_frame frame;
	const char *detail = "more frames follow";
	enum stack_end end =
		trace_frame(trace, stop, &frame) ? END_LIMIT : trace_end(trace, &detail);
	text_printf(json, "\"thread\": %d, \"tid\": %lld, \"arch\": \"%s\", \"end\": \"%s\"",
		    thread->number, (long long)thread->tid, space->arch->name, stack_end_name(end));
	if (end != END_OUTERMOST) {
		ADD(json, ", \"end_detail\": ");
		json_add_text(json, detail);
	}
	ADD(json, ", \"frames\": [");
	for (size_t level = first; level < stop && trace_frame(trace, level, &frame); level++) {
		struct frame_view view;
		frame_view_of(space, unwinder, &frame, &view);
		if (level > first)
			ADD(json, ", ");
		frame_view_json(json, &view);
	}
	ADD(json, "]");
}
