/* -stack-* and -thread-*. */
#include "cli/mi/mi.h"

#include <inttypes.h>

enum variable_set {
	LIST_ARGUMENTS = 1,
	LIST_LOCALS = 2,
};

bool mi_take_print_values(struct mi_request *request, enum print_values *print)
{
	static const char *const names[][2] = {
		{"0", "--no-values"}, {"1", "--all-values"}, {"2", "--simple-values"}};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (mi_flag(request, names[i][0]) || mi_flag(request, names[i][1])) {
			*print = i;
			return true;
		}
	return false;
}

bool mi_prints_value(enum print_values print, struct value *value)
{
	if (print != PRINT_SIMPLE_VALUES)
		return print == PRINT_ALL_VALUES;
	enum type_kind kind = type_resolve(value_type(value))->kind;
	return kind != TYPE_ARRAY && kind != TYPE_STRUCT && kind != TYPE_UNION;
}

void mi_add_source(struct mi *mi, struct text *record, const char *file, const char *path,
		   unsigned line)
{
	if (!file)
		return;
	mi_string(record, "file", file);
	mi_string(record, "fullname", editor_source(mi->cli, path).path);
	mi_integer(record, "line", line);
}

/* The arguments as a frame's line has them. */
static void add_frame_arguments(struct mi *mi, struct text *record, struct thread *thread,
				size_t level)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_scope(mi->session, thread, level, &arena);
	enum frame_arguments shown = session_print_settings(mi->session)->frame_arguments;
	enum format_style style = shown == ARGUMENTS_ALL ? STYLE_NESTED : STYLE_SCALARS;
	struct variables arguments = scope_arguments(&scope);
	mi_open(record, "args", '[');
	for (size_t i = 0; i < arguments.count; i++) {
		struct value *value = arguments.items[i].value;
		mi_open(record, nullptr, '{');
		mi_string(record, "name", arguments.items[i].name);
		mi_string(record, "value",
			  shown >= ARGUMENTS_NONE
				  ? "..."
				  : editor_value_text(mi->session, &scope, value, style, 0));
		mi_close(record, '}');
	}
	mi_close(record, ']');
}

/* With a `thread`, the arguments are added. */
static void add_frame(struct mi *mi, struct text *record, const struct source_frame *frame,
		      struct thread *thread, bool with_level)
{
	struct frame_view view;
	frame_view_of(mi->session->space, mi->session->unwinder, frame, &view);
	mi_open(record, "frame", '{');
	if (with_level)
		mi_integer(record, "level", view.level);
	mi_address(record, "addr", view.pc, view.word_size);
	mi_string(record, "func", editor_frame_name(&view));
	if (thread)
		add_frame_arguments(mi, record, thread, view.level);
	mi_add_source(mi, record, view.file, frame->place->path, view.line);
	if (!view.file)
		mi_string(record, "from", view.module);
	mi_string(record, "arch", mi->session->space->arch->name);
	mi_string(record, "kind", view.kind == FRAME_NORMAL ? nullptr : frame_kind_name(view.kind));
	mi_string(record, "gap", view.after_gap ? "true" : nullptr);
	mi_string(record, "method", method_name(view.method));
	mi_string(record, "reliable", view.doubt ? "false" : "true");
	mi_string(record, "doubt", view.doubt);
	mi_close(record, '}');
}

void mi_add_frame(struct mi *mi, struct text *record, struct thread *thread, size_t level,
		  bool with_level)
{
	struct source_frame frame;
	if (succeeded(session_frame(mi->session, thread, level, &frame)))
		add_frame(mi, record, &frame, thread, with_level);
}

static void skip_filter_options(struct mi_request *request)
{
	while (mi_flag(request, "--no-frame-filters") || mi_flag(request, "-no-frame-filters") ||
	       mi_flag(request, "--skip-unavailable"))
		continue;
}

struct frame_range {
	struct trace *trace;
	size_t next, last;
};

/* From the optional words LOW and HIGH. */
static struct error *take_frame_range(struct mi_request *request, struct frame_range *range)
{
	int64_t low = 0, high = -1;
	if (request->count != 0 && request->count != 2)
		return mi_usage(request);
	TRY(mi_integer_at(request, 0, -1, &low));
	TRY(mi_integer_at(request, 1, -1, &high));
	range->next = MIN(MAX(low, 0), INT32_MAX);
	range->last = high < 0 ? INT32_MAX : MIN(high, INT32_MAX);
	TRY(session_trace(request->session, request->session->thread, &range->trace));
	struct source_frame frame;
	if (!trace_frame(range->trace, range->next, &frame))
		return error_failed("-%s: Not enough frames in stack.", request->command->name);
	return nullptr;
}

static bool next_frame(struct frame_range *range, struct source_frame *frame)
{
	return range->next <= range->last && trace_frame(range->trace, range->next++, frame);
}

enum trace_warning {
	WARN_DOUBT,
	WARN_GAP,
	WARN_END,
};

/* Clients that were written for GDB show neither `reliable` nor `end`, but they do show a log. */
static bool is_news(struct mi *mi, int thread, enum trace_warning warning)
{
	uint64_t key = (uint64_t)thread << 2 | warning;
	if (map_find(&mi->warned, key))
		return false;
	map_add(&mi->warned, key, 1);
	return true;
}

static void warn_of_frame(struct mi *mi, int thread, const struct source_frame *frame)
{
	if (frame->machine->after_gap && is_news(mi, thread, WARN_GAP))
		mi_log(mi, "warning: Frames may be missing before #%zu of thread %d.", frame->level,
		       thread);
	if (frame->machine->doubt && is_news(mi, thread, WARN_DOUBT))
		mi_log(mi, "warning: Frame #%zu of thread %d is UNRELIABLE: %s", frame->level,
		       thread, frame->machine->doubt);
}

static struct error *list_frames(struct mi_request *request)
{
	struct frame_range range = {};
	skip_filter_options(request);
	TRY(take_frame_range(request, &range));
	int thread = request->session->thread->number;
	struct source_frame frame;
	mi_open(&request->results, "stack", '[');
	while (next_frame(&range, &frame)) {
		add_frame(request->mi, &request->results, &frame, nullptr, true);
		warn_of_frame(request->mi, thread, &frame);
	}
	mi_close(&request->results, ']');
	if (trace_frame(range.trace, range.next, &frame))
		return nullptr;
	const char *detail = nullptr;
	mi_string(&request->results, "end", stack_end_name(trace_end(range.trace, &detail)));
	mi_string(&request->results, "end-detail", detail);
	if (detail && is_news(request->mi, thread, WARN_END))
		mi_log(request->mi, "Backtrace of thread %d stopped: %s.", thread, detail);
	return nullptr;
}

static struct error *info_depth(struct mi_request *request)
{
	int64_t limit = -1;
	struct trace *trace = nullptr;
	struct source_frame frame;
	TRY(mi_integer_at(request, 0, -1, &limit));
	TRY(session_trace(request->session, request->session->thread, &trace));
	bool reached =
		!limit || (limit > 0 && trace_frame(trace, MIN(limit - 1, INT32_MAX), &frame));
	mi_integer(&request->results, "depth", reached ? limit : (int64_t)trace_depth(trace));
	return nullptr;
}

static struct error *info_frame(struct mi_request *request)
{
	struct session *session = request->session;
	struct source_frame frame;
	if (!session->thread)
		return error_failed("No registers.");
	TRY(session_frame(session, session->thread, session->level, &frame));
	add_frame(request->mi, &request->results, &frame, nullptr, true);
	return nullptr;
}

static struct error *select_frame(struct mi_request *request)
{
	int64_t level = 0;
	TRY(mi_integer_at(request, 0, 0, &level));
	return session_select(request->session, request->session->thread, MIN(level, INT32_MAX));
}

static void add_variables(struct mi_request *request, struct scope *scope,
			  struct variables variables, enum print_values print, bool mixed)
{
	struct text *record = &request->results;
	bool bare = print == PRINT_NO_VALUES && !mixed;
	for (size_t i = 0; i < variables.count; i++) {
		const struct variable *variable = &variables.items[i];
		if (!bare)
			mi_open(record, nullptr, '{');
		mi_string(record, "name", variable->name);
		if (mixed && variable->is_argument)
			mi_string(record, "arg", "1");
		if (print == PRINT_SIMPLE_VALUES)
			mi_string(record, "type", editor_type_text(scope, variable->value));
		if (mi_prints_value(print, variable->value))
			mi_string(record, "value",
				  editor_value_text(request->session, scope, variable->value,
						    STYLE_NESTED, 0));
		if (!bare)
			mi_close(record, '}');
	}
}

static void add_frame_variables(struct mi_request *request, const char *name, size_t level,
				unsigned set, enum print_values print)
{
	AUTO_ARENA struct arena arena = {};
	struct scope scope =
		session_scope(request->session, request->session->thread, level, &arena);
	bool mixed = set == (LIST_ARGUMENTS | LIST_LOCALS);
	mi_open(&request->results, name, '[');
	if (set & LIST_ARGUMENTS)
		add_variables(request, &scope, scope_arguments(&scope), print, mixed);
	if (set & LIST_LOCALS)
		add_variables(request, &scope, scope_locals(&scope), print, mixed);
	mi_close(&request->results, ']');
}

static struct error *list_variables(struct mi_request *request)
{
	enum print_values print;
	skip_filter_options(request);
	if (!mi_take_print_values(request, &print))
		return mi_usage(request);
	if (!request->session->thread)
		return error_failed("No frame selected.");
	add_frame_variables(request, request->command->detail, request->session->level,
			    request->command->variant, print);
	return nullptr;
}

static struct error *list_arguments(struct mi_request *request)
{
	enum print_values print;
	struct frame_range range = {};
	skip_filter_options(request);
	if (!mi_take_print_values(request, &print))
		return mi_usage(request);
	TRY(take_frame_range(request, &range));
	mi_open(&request->results, "stack-args", '[');
	for (struct source_frame frame; next_frame(&range, &frame);) {
		mi_open(&request->results, "frame", '{');
		mi_integer(&request->results, "level", frame.level);
		add_frame_variables(request, "args", frame.level, LIST_ARGUMENTS, print);
		mi_close(&request->results, '}');
	}
	mi_close(&request->results, ']');
	return nullptr;
}

static void add_thread(struct mi *mi, struct text *record, struct thread *thread)
{
	struct session *session = mi->session;
	bool running = run_is_running(session);
	AUTO_TEXT struct text label = {};
	describe_thread(session->target, thread, &label);
	mi_open(record, nullptr, '{');
	mi_integer(record, "id", thread->number);
	mi_string(record, "target-id", text_string(&label));
	mi_string(record, "name", thread->name);
	if (!running)
		mi_add_frame(mi, record, thread, thread == session->thread ? session->level : 0,
			     true);
	mi_string(record, "state", running ? "running" : "stopped");
	mi_close(record, '}');
}

void mi_add_threads(struct mi *mi, struct text *record, int64_t number)
{
	struct target *target = mi->session->target;
	mi_open(record, "threads", '[');
	if (target && !number && !run_is_running(mi->session))
		target_prefetch_threads(target, target->threads.items, target->threads.count);
	for (size_t i = 0; target && i < target->threads.count; i++)
		if (!number || target->threads.items[i]->number == number)
			add_thread(mi, record, target->threads.items[i]);
	mi_close(record, ']');
}

static void add_current_thread(struct mi_request *request)
{
	if (request->session->thread)
		mi_integer(&request->results, "current-thread-id",
			   request->session->thread->number);
}

static struct error *thread_info(struct mi_request *request)
{
	int64_t number = 0;
	TRY(mi_integer_at(request, 0, 1, &number));
	mi_add_threads(request->mi, &request->results, number);
	if (!number)
		add_current_thread(request);
	return nullptr;
}

static struct error *list_ids(struct mi_request *request)
{
	const struct target *target = request->session->target;
	size_t count = target ? target->threads.count : 0;
	mi_open(&request->results, "thread-ids", '{');
	for (size_t i = 0; i < count; i++)
		mi_integer(&request->results, "thread-id", target->threads.items[i]->number);
	mi_close(&request->results, '}');
	add_current_thread(request);
	mi_integer(&request->results, "number-of-threads", count);
	return nullptr;
}

static struct error *select_thread(struct mi_request *request)
{
	struct session *session = request->session;
	int64_t number = 0;
	struct thread *thread = nullptr;
	TRY(mi_integer_at(request, 0, 0, &number));
	TRY(session_thread(session, number, &thread));
	mi_integer(&request->results, "new-thread-id", number);
	if (run_is_running(session))
		return nullptr;
	if (thread != session->thread)
		TRY(session_select(session, thread, 0));
	mi_add_frame(request->mi, &request->results, thread, session->level, true);
	return nullptr;
}

const struct mi_command mi_stack_commands[] = {
	{.name = "stack-info-depth", .run = info_depth, .flags = MI_STOPPED},
	{.name = "stack-info-frame", .run = info_frame, .flags = MI_STOPPED},
	{.name = "stack-list-arguments",
	 .run = list_arguments,
	 .usage = "PRINT_VALUES [LOW HIGH]",
	 .flags = MI_STOPPED},
	{.name = "stack-list-frames",
	 .run = list_frames,
	 .usage = "[LOW HIGH]",
	 .flags = MI_STOPPED},
	{.name = "stack-list-locals",
	 .run = list_variables,
	 .usage = "PRINT_VALUES",
	 .flags = MI_STOPPED,
	 .detail = "locals",
	 .variant = LIST_LOCALS},
	{.name = "stack-list-variables",
	 .run = list_variables,
	 .usage = "PRINT_VALUES",
	 .flags = MI_STOPPED,
	 .detail = "variables",
	 .variant = LIST_ARGUMENTS | LIST_LOCALS},
	{.name = "stack-select-frame",
	 .run = select_frame,
	 .usage = "LEVEL",
	 .least = 1,
	 .flags = MI_STOPPED | MI_SELECTS},
	{.name = "thread-info", .run = thread_info},
	{.name = "thread-list-ids", .run = list_ids},
	{.name = "thread-select",
	 .run = select_thread,
	 .usage = "THREAD",
	 .least = 1,
	 .flags = MI_SELECTS},
	{0},
};
