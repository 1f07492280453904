/* cairn symbolize: names for a trace that was unwound where the debug files were not. */
#include "cli/batch/files.h"
#include "cli/batch/groups.h"
#include "cli/batch/signature.h"
#include "frames/eval/callsite.h"

#include <inttypes.h>

struct symbolizer {
	struct cli *cli;
	struct reporter reporter; /* passes each warning on once */
	json_t *warned;
	struct space *space;
	size_t traces;
};

static void warn_once(void *context, const char *message)
{
	struct symbolizer *symbolizer = context;
	if (!json_object_get(symbolizer->warned, message))
		report_warning(&symbolizer->cli->reporter, "%s", message);
	json_object_set_new_nocheck(symbolizer->warned, message, json_true());
}

static uint64_t naming_address(const struct frame_view *view)
{
	return view->pc - !(view->interrupted || view->kind == FRAME_SIGNAL);
}

static void describe_modules(struct symbolizer *symbolizer, struct saved_trace *trace)
{
	enum {
		MODULES_MAX = 4096
	};
	AUTO_VEC VEC(struct library) modules = {};
	VEC_EACH(view, &trace->frames.list) {
		if (!view->module)
			continue;
		struct library seen = {.path = view->module,
				       .bias = view->pc - view->offset,
				       .start = naming_address(view),
				       .end = naming_address(view) + 1,
				       .build_id = view->build_id};
		struct library *known = nullptr;
		VEC_EACH(module, &modules)
			if (module->bias == seen.bias &&
			    same_bytes(module->build_id, seen.build_id))
				known = module;
		if (known) {
			known->start = MIN(known->start, seen.start);
			known->end = MAX(known->end, seen.end);
		} else if (modules.count < MODULES_MAX) {
			VEC_PUSH(&modules, seen);
		}
	}
	space_describe(symbolizer->space, trace->arch, modules.items, modules.count);
}

/* The new names of a frame; none if the file at hand knows no more than the trace does. */
static struct places better_places(struct space *space, const struct frame_view *view)
{
	const struct module *module =
		view->module ? space_module_at(space, naming_address(view)) : nullptr;
	if (!module || module->bias != view->pc - view->offset)
		return (struct places){};
	struct places places = (view->interrupted ? space_instruction_places
						  : space_places)(space, naming_address(view));
	const struct place *outer = &places.items[places.count - 1];
	return outer->file || (outer->function && !view->file) ? places : (struct places){};
}

static void set_place(struct frame_view *view, const struct place *place)
{
	view->function = place->function;
	view->file = place->file;
	view->line = place->line;
}

static void add_places(struct frame_views *named, struct frame_view view, struct places places)
{
	enum frame_kind kind = view.kind;
	size_t outer = places.count - 1;
	for (size_t i = kind == FRAME_SIGNAL ? outer : 0; i <= outer; i++) {
		const struct place *place = &places.items[i];
		view.kind = i < outer && kind != FRAME_TAIL_CALL ? FRAME_INLINE : kind;
		view.hide_pc = place->file && (i || (view.interrupted && place->at_line_start));
		set_place(&view, place);
		VEC_PUSH(&named->list, view);
		view.after_gap = false;
	}
}

/* Adds the functions that `caller` called and that jumped on to the last frame so far. */
static void add_tail_calls(struct space *space, struct frame_views *named,
			   const struct frame_view *caller)
{
	uint64_t calls[TAIL_CALLS_MAX];
	const struct frame_view *callee = named->list.items + named->list.count - 1;
	if (callee->kind != FRAME_NORMAL || caller->kind != FRAME_NORMAL || caller->interrupted ||
	    caller->method == METHOD_SCAN)
		return;
	for (size_t i = tail_calls_under(space, naming_address(callee), caller->pc, calls); i--;) {
		struct module *module = space_module_at(space, calls[i] - 1);
		if (!module)
			continue;
		struct frame_view view = {.pc = calls[i],
					  .kind = FRAME_TAIL_CALL,
					  .method = caller->method,
					  .word_size = caller->word_size,
					  .doubt = caller->doubt,
					  .module = module->path,
					  .offset = calls[i] - module->bias,
					  .build_id = module_build_id(module)};
		add_places(named, view, space_places(space, calls[i] - 1));
	}
}

static bool is_main(const struct frame_view *view)
{
	return view->function && !strcmp(view->function, "main");
}

static void name_frames(struct space *space, struct saved_trace *trace)
{
	struct frame_views named = {};
	const struct frame_view *views = trace->frames.list.items;
	size_t count = trace->frames.list.count;
	/* Each run of inlined frames, with the frame that ends it, is one machine frame. */
	for (size_t first = 0, last = 0; last < count; last++) {
		if (views[last].kind == FRAME_INLINE && last + 1 < count)
			continue;
		bool renamed = views[last].kind == FRAME_NORMAL || views[last].kind == FRAME_SIGNAL;
		struct places places =
			renamed ? better_places(space, &views[last]) : (struct places){};
		struct frame_view machine = views[last];
		machine.after_gap = views[first].after_gap;
		if (places.count && named.list.count && !machine.after_gap)
			add_tail_calls(space, &named, &views[last]);
		for (; !places.count && first <= last; first++)
			VEC_PUSH(&named.list, views[first]);
		first = last + 1;
		if (!places.count)
			continue;
		add_places(&named, machine, places);
		/* The device went on past main only because it did not know it for main. */
		if (is_main(&named.list.items[named.list.count - 1]) && !is_main(&views[last])) {
			trace->end = END_OUTERMOST;
			break;
		}
	}
	for (size_t i = 0; i < named.list.count; i++)
		named.list.items[i].level = views[0].level + i;
	VEC_FREE(&trace->frames.list);
	trace->frames = named;
}

static json_t *frames_json(struct saved_trace *trace)
{
	AUTO_TEXT struct text text = {};
	json_t *frames = json_array();
	VEC_EACH(view, &trace->frames.list) {
		text_truncate(&text, 0);
		frame_view_json(&text, view);
		json_array_append_new(frames, json_loadb(text.data, text.length, 0, nullptr));
	}
	return frames;
}

/* A copy, because the trace borrows its strings from the original. */
static json_t *updated(json_t *original, struct saved_trace *trace)
{
	json_t *object = json_copy(original);
	json_object_set_new(object, "frames", frames_json(trace));
	if (trace->end == END_OUTERMOST) {
		json_object_set_new(object, "end", json_string(stack_end_name(trace->end)));
		json_object_del(object, "end_detail");
	}
	if (json_object_get(object, "signature")) {
		AUTO_TEXT struct text signature = {};
		signature_add(&signature, json_member_text(object, "signal"),
			      json_member_text(object, "cause"), &trace->frames);
		json_object_set_new(object, "signature", json_text(signature.data));
	}
	return object;
}

static void print_heading(struct symbolizer *symbolizer, const json_t *object)
{
	struct output *out = symbolizer->cli->out;
	out_text(out, symbolizer->traces++ ? "\n" : "");
	if (json_object_get(object, "core"))
		crash_print_heading(out, object);
	else if (json_member_integer(object, "thread"))
		out_printf(out, "Thread %" PRId64 " (LWP %" PRId64 "):\n",
			   json_member_integer(object, "thread"),
			   json_member_integer(object, "tid"));
}

static struct error *take_line(void *context, json_t *object)
{
	struct symbolizer *symbolizer = context;
	struct output *out = symbolizer->cli->out;
	AUTO_SAVED_TRACE struct saved_trace trace = {};
	/* The results of other commands may stand among the traces. */
	if (!json_object_get(object, "frames")) {
		if (out->json)
			out_json(out, json_incref(object));
		else if (json_member_text(object, "error"))
			warn_once(symbolizer, json_member_text(object, "error"));
		return nullptr;
	}
	TRY(saved_trace_read(object, &trace));
	describe_modules(symbolizer, &trace);
	name_frames(symbolizer->space, &trace);
	if (out->json) {
		out_json(out, updated(object, &trace));
	} else {
		print_heading(symbolizer, object);
		saved_trace_print(out, &trace, SIZE_MAX);
	}
	out_flush(out);
	return nullptr;
}

static const struct subcommand symbolize_subcommand;

static int run(struct cli *cli, int argc, char **argv)
{
	AUTO_VEC struct operands operands = {};
	AUTO_VEC struct operands traces = {};
	int status;
	if (!batch_parse(cli, &symbolize_subcommand, argc, argv, &(struct batch_option){},
			 &operands, &status))
		return status;
	VEC_EACH(path, &operands.list)
		if (!succeeded(batch_offer_symbols(cli, *path)))
			VEC_PUSH(&traces.list, *path);
	if (!traces.list.count)
		VEC_PUSH(&traces.list, "-");

	AUTO_JSON json_t *warned = json_object();
	struct symbolizer symbolizer = {.cli = cli,
					.warned = warned,
					.reporter = {.warn = warn_once, .context = &symbolizer}};
	symbolizer.space = space_create(cli->session->store, &symbolizer.reporter);
	bool clean = true;
	VEC_EACH(path, &traces.list)
		clean &= saved_lines_read(cli, *path, take_line, &symbolizer);
	space_destroy(symbolizer.space);
	return !clean;
}

static const struct subcommand symbolize_subcommand = {
	"symbolize",
	"[--json] [--sysroot DIR] [--symbols FILE|DIR]... [SAVED-JSON...]",
	"add names and lines to saved JSON traces",
	run,
};
REGISTER(subcommand, symbolize_subcommand);
