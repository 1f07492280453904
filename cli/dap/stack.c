/* Threads, call stacks, scopes and modules. */
#include "cli/dap/dap.h"

#include <inttypes.h>

int64_t dap_add_handle(struct dap *dap, struct handle handle)
{
	VEC_PUSH(&dap->handles, handle);
	return dap->handles_before + dap->handles.count;
}

struct error *dap_handle(struct dap_request *request, const char *name, struct handle *handle)
{
	const struct dap *dap = request->dap;
	int64_t number = argument_integer(request->arguments, name, 0);
	if (number <= dap->handles_before ||
	    number > dap->handles_before + (int64_t)dap->handles.count)
		return error_failed("\"%s\" is unknown, or dates from an earlier stop.", name);
	*handle = dap->handles.items[number - dap->handles_before - 1];
	return nullptr;
}

void dap_forget_handles(struct dap *dap)
{
	/* The protocol's numbers have 31 bits. */
	dap->handles_before = (dap->handles_before + dap->handles.count) % (INT32_MAX / 2);
	dap->handles.count = 0;
	arena_free(&dap->stop);
}

struct error *dap_scope(struct dap_request *request, const struct handle *handle,
			struct scope *scope)
{
	struct thread *thread = nullptr;
	if (handle->thread)
		TRY(session_thread(request->session, handle->thread, &thread));
	*scope = session_scope(request->session, thread, handle->level, &request->arena);
	return nullptr;
}

static json_t *describe_source(struct dap *dap, const char *file, const char *path)
{
	json_t *source = json_object();
	struct editor_source here = editor_source(dap->cli, path);
	put_string(source, "name", basename(file));
	put_string(source, "path", here.path);
	if (!here.found) /* so that the editor opens a caller instead */
		put_string(source, "presentationHint", "deemphasize");
	return source;
}

static uint64_t editor_line(const struct dap *dap, unsigned line)
{
	return line ? (int64_t)line + dap->line_shift : 0;
}

void dap_put_source(struct dap *dap, json_t *object, const char *name, const char *file,
		    const char *path, unsigned line)
{
	if (!file)
		return;
	json_object_set_new(object, name, describe_source(dap, file, path));
	put_integer(object, "line", editor_line(dap, line));
}

/* An editor shows these as they are, perhaps on a terminal. */
static void add_label(struct text *label, const char *untrusted)
{
	text_add_escaped(label, untrusted, strlen(untrusted), 0);
}

static struct error *threads(struct dap_request *request)
{
	const struct target *target = request->session->target;
	json_t *list = put_array(request->body, "threads");
	for (size_t i = 0; target && i < target->threads.count; i++) {
		const struct thread *thread = target->threads.items[i];
		json_t *object = append_object(list);
		put_integer(object, "id", thread->number);
		AUTO_TEXT struct text name = {};
		add_label(&name, thread->name ? thread->name : "Thread");
		text_printf(&name, " (%" PRId64 ")", thread->tid);
		put_string(object, "name", name.data);
	}
	return nullptr;
}

/* The mark comes first, since an editor cuts long names short. */
static void name_frame(struct text *name, const struct frame_view *view)
{
	if (view->doubt)
		text_add(name, "[UNRELIABLE] ");
	add_label(name, editor_frame_name(view));
	if (!view->function && view->module && view->kind != FRAME_SIGNAL) {
		text_add_char(name, ' ');
		add_label(name, basename(view->module));
		text_printf(name, "+0x%" PRIx64, view->offset);
	}
	if (view->kind == FRAME_INLINE || view->kind == FRAME_TAIL_CALL)
		text_printf(name, " [%s]", frame_kind_name(view->kind));
	if (view->doubt) {
		text_add(name, " (");
		add_label(name, view->doubt);
		text_add_char(name, ')');
	}
	if (view->after_gap)
		text_add(name, " [frames may be missing above]");
}

/* Some editors ask for a whole stack, which is many times faster written as text than as a tree. */
struct frame_list {
	struct dap *dap;
	struct text *json;
	size_t count;
	const char *source_path; /* of the last frame that had one */
	struct text source, name;
};

static void frame_list_free(struct frame_list *list)
{
	text_free(&list->source);
	text_free(&list->name);
}

/* Leaves the object open. */
static void begin_entry(struct frame_list *list, struct handle handle, const char *name)
{
	text_add(list->json, list->count++ ? ",{\"id\":" : "{\"id\":");
	text_add_decimal(list->json, dap_add_handle(list->dap, handle));
	add_string_member(list->json, "name", name);
}

static void add_place(struct frame_list *list, const struct place *place)
{
	if (!place->file) {
		text_add(list->json, ",\"line\":0,\"column\":0");
		return;
	}
	if (list->source_path != place->path) {
		json_auto_t *source = describe_source(list->dap, place->file, place->path);
		text_truncate(&list->source, 0);
		add_json(&list->source, source);
		list->source_path = place->path;
	}
	text_add(list->json, ",\"source\":");
	text_add(list->json, text_string(&list->source));
	text_add(list->json, ",\"line\":");
	text_add_decimal(list->json, editor_line(list->dap, place->line));
	text_add(list->json, list->dap->first_column ? ",\"column\":1" : ",\"column\":0");
}

static void add_frame(struct frame_list *list, int thread, const struct source_frame *frame)
{
	struct text *json = list->json;
	struct frame_view view;
	frame_view_of(list->dap->session->space, list->dap->session->unwinder, frame, &view);
	text_truncate(&list->name, 0);
	name_frame(&list->name, &view);
	begin_entry(list,
		    (struct handle){.kind = HANDLE_FRAME, .thread = thread, .level = view.level},
		    text_string(&list->name));
	add_place(list, frame->place);
	text_add(json, ",\"instructionPointerReference\":");
	json_add_address(json, view.pc);
	add_string_member(json, "moduleId", view.module);
	add_string_member(json, "method", method_name(view.method));
	add_string_member(json, "doubt", view.doubt);
	text_add(json, view.doubt ? ",\"reliable\":false,\"presentationHint\":\"subtle\"}"
				  : ",\"reliable\":true}");
}

static void add_end(struct frame_list *list, const char *detail)
{
	AUTO_TEXT struct text name = {};
	text_add(&name, "Backtrace stopped: ");
	add_label(&name, detail);
	begin_entry(list, (struct handle){.kind = HANDLE_LABEL}, name.data);
	text_add(list->json, ",\"line\":0,\"column\":0,\"presentationHint\":\"label\"}");
}

/* Adds the entries from `level` up to `end`, and gives the total to tell the editor. */
static uint64_t add_page(struct frame_list *list, struct trace *trace, size_t level, size_t end)
{
	struct source_frame frame;
	for (; level < end && trace_frame(trace, level, &frame); level++)
		add_frame(list, trace_thread(trace)->number, &frame);
	/* Counting would unwind it all, so until the end is met the total only promises a page. */
	if (trace_frame(trace, level, &frame))
		return MIN((uint64_t)level + MAX(list->count, 20), INT32_MAX);
	const char *detail = nullptr;
	size_t depth = trace_depth(trace);
	bool cut_short = trace_end(trace, &detail) != END_OUTERMOST && detail;
	if (cut_short && level == depth && level < end)
		add_end(list, detail);
	return depth + cut_short;
}

static struct error *stack_trace(struct dap_request *request)
{
	struct thread *thread = nullptr;
	struct trace *trace = nullptr;
	TRY(session_thread(request->session, argument_integer(request->arguments, "threadId", 0),
			   &thread));
	TRY(session_trace(request->session, thread, &trace));
	int64_t first = argument_integer(request->arguments, "startFrame", 0);
	int64_t count = argument_integer(request->arguments, "levels", 0);
	if (first < 0 || count < 0 || first > INT32_MAX || count > INT32_MAX)
		return error_failed("\"startFrame\" or \"levels\" is out of range.");
	CLEANUP(frame_list_free)
	struct frame_list list = {.dap = request->dap, .json = &request->written_body};
	text_add(list.json, "{\"stackFrames\":[");
	uint64_t total = add_page(&list, trace, first, count ? (size_t)(first + count) : SIZE_MAX);
	text_printf(list.json, "],\"totalFrames\":%" PRIu64 "}", total);
	return nullptr;
}

static void add_scope(struct dap_request *request, json_t *list, struct handle frame,
		      enum handle_kind kind, const char *name, const char *hint)
{
	json_t *object = append_object(list);
	frame.kind = kind;
	put_string(object, "name", name);
	put_string(object, "presentationHint", hint);
	put_integer(object, "variablesReference", dap_add_handle(request->dap, frame));
	put_flag(object, "expensive", false);
}

static struct error *scopes(struct dap_request *request)
{
	struct handle frame = {};
	struct scope scope;
	TRY(dap_handle(request, "frameId", &frame));
	json_t *list = put_array(request->body, "scopes");
	if (frame.kind != HANDLE_FRAME)
		return nullptr;
	TRY(dap_scope(request, &frame, &scope));
	struct variables arguments = scope_arguments(&scope);
	if (arguments.described)
		add_scope(request, list, frame, HANDLE_LOCALS, "Locals", "locals");
	add_scope(request, list, frame, HANDLE_REGISTERS, "Registers", "registers");
	return nullptr;
}

json_t *dap_module(const char *path, struct span range)
{
	json_t *object = json_object();
	AUTO_FREE char *extent = alloc_printf("0x%" PRIx64 "-0x%" PRIx64, range.start, range.end);
	put_string(object, "id", path);
	put_string(object, "name", basename(path));
	put_string(object, "path", path);
	put_string(object, "addressRange", extent);
	return object;
}

static struct error *modules(struct dap_request *request)
{
	const struct space *space = request->session->space;
	int64_t first = argument_integer(request->arguments, "startModule", 0);
	int64_t count = argument_integer(request->arguments, "moduleCount", 0);
	json_t *list = put_array(request->body, "modules");
	for (uint64_t i = first;
	     i < space->modules.count && (count <= 0 || (int64_t)i - first < count); i++) {
		struct module *module = space->modules.items[i];
		json_t *object =
			dap_module(module->path, (struct span){module->start, module->end});
		json_array_append_new(list, object);
		if (!run_is_running(request->session))
			put_string(object, "symbolStatus",
				   module_binary(module) ? "Symbols loaded"
							 : module_problem(module));
	}
	put_integer(request->body, "totalModules", space->modules.count);
	return nullptr;
}

static struct error *source(struct dap_request *request)
{
	const char *path = argument_string(json_object_get(request->arguments, "source"), "path");
	return error_failed("%s was not found. `set substitute-path FROM TO` says where it is.",
			    path ? path : "The source file");
}

const struct dap_command dap_stack_commands[] = {
	{.name = "modules", .run = modules},
	{.name = "scopes", .run = scopes, .flags = DAP_STOPPED},
	{.name = "source", .run = source},
	{.name = "stackTrace", .run = stack_trace, .flags = DAP_STOPPED},
	{.name = "threads", .run = threads},
	{0},
};
