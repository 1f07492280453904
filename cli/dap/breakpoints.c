/* Breakpoints, which an editor replaces a group at a time. */
#include "cli/commands/command.h"
#include "cli/dap/dap.h"

#include <inttypes.h>

enum {
	BREAKPOINTS_MAX = 10000,
};

enum group_kind {
	GROUP_SOURCE,
	GROUP_FUNCTION,
	GROUP_INSTRUCTION,
	GROUP_DATA,
	GROUP_EXCEPTION,
};

static const char *const stop_reasons[] = {"breakpoint", "function breakpoint",
					   "instruction breakpoint", "data breakpoint",
					   "exception"};

struct editor_breakpoint *dap_own_breakpoint(struct dap *dap, int number)
{
	VEC_EACH(own, &dap->breakpoints) {
		if (own->number == number)
			return own;
	}
	return nullptr;
}

static void forget(struct editor_breakpoint *own)
{
	free(own->group);
	json_decref(own->request);
	json_decref(own->answer);
}

void dap_free_breakpoints(struct dap *dap)
{
	VEC_EACH(own, &dap->breakpoints)
		forget(own);
	VEC_FREE(&dap->breakpoints);
}

static json_t *describe(struct dap *dap, const struct breakpoint *breakpoint)
{
	json_t *object = json_object();
	put_integer(object, "id", breakpoint->number);
	put_flag(object, "verified", !breakpoint_is_pending(breakpoint));
	if (breakpoint_is_pending(breakpoint)) {
		put_string(object, "reason", "pending");
		put_string(object, "message", "No code that is loaded so far has this location.");
	} else if (breakpoint->kind <= BREAK_DPRINTF) {
		const struct site *site = breakpoint->sites.items;
		dap_put_source(dap, object, "source", site->file, site->path, site->line);
		put_address(object, "instructionReference", site->address);
	}
	return object;
}

/* Describes one of the editor's own, and keeps the description for comparing. */
static json_t *answer(struct dap *dap, const struct breakpoint *breakpoint)
{
	struct editor_breakpoint *own = dap_own_breakpoint(dap, breakpoint->number);
	json_decref(own->answer);
	own->answer = describe(dap, breakpoint);
	return json_incref(own->answer);
}

void dap_announce_breakpoint(struct dap *dap, const struct breakpoint *breakpoint, bool deleted)
{
	if (request_has(dap, DAP_QUIET) || !dap_own_breakpoint(dap, breakpoint->number))
		return;
	json_auto_t *before = json_incref(dap_own_breakpoint(dap, breakpoint->number)->answer);
	json_auto_t *now = answer(dap, breakpoint);
	if (deleted || !json_equal(before, now))
		dap_event(dap, "breakpoint",
			  json_pack("{sssO}", "reason", deleted ? "removed" : "changed",
				    "breakpoint", now));
}

/* Turns "x is {x}" into printf's arguments. A backslash keeps a brace as it is. */
static struct error *log_format(struct arena *arena, const char *message, const char **format)
{
	AUTO_TEXT struct text literal = {}, values = {}, whole = {};
	for (const char *at = message; *at; at++) {
		if (*at != '{') {
			at += *at == '\\' && (at[1] == '{' || at[1] == '}');
			text_append(&literal, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
			continue;
		}
		const char *end = strchr(at, '}');
		if (!end)
			return error_failed("A { in the log message has no }.");
		text_add(&literal, "%V");
		text_printf(&values, ", (%.*s)", (int)(end - at - 1), at + 1);
		at = end;
	}
	text_add_escaped(&whole, text_string(&literal), literal.length, '"');
	*format = arena_printf(arena, "\"%s\\n\"%s", text_string(&whole), text_string(&values));
	return nullptr;
}

/* "N" and ">= N" stop from the Nth hit on, "> N" from the next, and "== N" at the Nth alone. */
static struct error *parse_hit_condition(const char *text, uint64_t *ignore_count, bool *once)
{
	const char *at = skip_spaces(text);
	size_t length = strspn(at, ">=");
	bool after = length == 1 && *at == '>';
	*once = *at == '=';
	at = skip_spaces(at + length);
	int64_t count = 0;
	if (length > 2 || !take_integer(&at, &count) || *at || count < 0)
		return error_failed("A hit count must read N, >= N, > N or == N.");
	*ignore_count = after || !count ? count : count - 1;
	return nullptr;
}

/* A data ID is "THREAD LEVEL BY-ADDRESS EXPRESSION"; a bare expression also serves. */
static struct error *describe_watch(struct dap_request *request, const json_t *item,
				    struct breakpoint_request *wanted)
{
	const char *access = argument_string(item, "accessType");
	wanted->kind = !access || !strcmp(access, "write") ? WATCH_WRITE
		       : !strcmp(access, "read")           ? WATCH_READ
							   : WATCH_ACCESS;
	TRY(need_string(item, "dataId", &wanted->spec));
	const char *rest = wanted->spec;
	int64_t number = 0, level = 0, by_address = 0;
	if (!take_integer(&rest, &number) || !take_integer(&rest, &level) ||
	    !take_integer(&rest, &by_address))
		return nullptr;
	wanted->spec = rest;
	wanted->by_address = by_address;
	if (!number)
		return nullptr;
	struct thread *thread = nullptr;
	TRY(editor_need_stop(request->session));
	TRY(session_thread(request->session, number, &thread));
	return session_select(request->session, thread, MIN(MAX(level, 0), INT32_MAX));
}

static struct error *describe_place(struct dap_request *request, const char *group,
				    const json_t *item, struct breakpoint_request *wanted)
{
	struct arena *arena = &request->arena;
	const char *text = nullptr;
	switch (request->command->variant) {
	case GROUP_SOURCE: {
		int64_t line = argument_integer(item, "line", -1);
		if (line < 1 + request->dap->line_shift || line >= INT32_MAX)
			return error_failed("\"line\" must be a line number.");
		AUTO_FREE char *spec = editor_location(
			request->dap->cli, group,
			arena_printf(arena, "%" PRId64, line - request->dap->line_shift));
		wanted->spec = arena_string(arena, spec);
		return nullptr;
	}
	case GROUP_FUNCTION:
		TRY(need_string(item, "name", &wanted->spec));
		return *skip_spaces(wanted->spec) ? nullptr : error_failed("The name is empty.");
	case GROUP_INSTRUCTION:
		TRY(need_string(item, "instructionReference", &text));
		wanted->spec = arena_printf(arena, "*(%s)%+" PRId64, text,
					    argument_integer(item, "offset", 0));
		return nullptr;
	case GROUP_DATA:
		return describe_watch(request, item, wanted);
	default:
		text = json_is_string(item) ? json_string_value(item) : "";
		wanted->kind = strcmp(text, "throw") != 0 ? CATCH_CATCH : CATCH_THROW;
		if (wanted->kind == CATCH_CATCH && strcmp(text, "catch") != 0)
			return error_failed("There is no exception filter \"%s\".", text);
		return nullptr;
	}
}

static struct error *add(struct dap_request *request, const char *group, json_t *item,
			 const struct breakpoint **added)
{
	const char *message = argument_string(item, "logMessage");
	const char *hits = argument_string(item, "hitCondition");
	const char *condition = argument_string(item, "condition");
	struct breakpoint_request wanted = {.allow_pending = true,
					    .disabled = request->dap->no_debug};
	bool once = false;
	TRY(describe_place(request, group, item, &wanted));
	if (condition && *skip_spaces(condition))
		wanted.condition = condition;
	if (hits && *skip_spaces(hits))
		TRY(parse_hit_condition(hits, &wanted.ignore_count, &once));
	if (message && *message && wanted.kind == BREAK_SOFTWARE) {
		wanted.kind = BREAK_DPRINTF;
		TRY(log_format(&request->arena, message, &wanted.format));
	}
	TRY(run_add_breakpoint(request->session, &wanted, added));
	VEC_PUSH(&request->dap->breakpoints,
		 (struct editor_breakpoint){alloc_string(group), json_incref(item), nullptr,
					    (*added)->number,
					    stop_reasons[request->command->variant]});
	return once && !wanted.disabled ? run_enable_once(request->session, (*added)->number, false)
					: nullptr;
}

/* Deletes those of the group that are not in `items`. The others keep their counts, in `kept`. */
static void delete_unwanted(struct dap *dap, const char *group, const json_t *items,
			    const struct breakpoint **kept)
{
	size_t count = 0, total = json_array_size(items);
	for (size_t n = 0; n < dap->breakpoints.count; n++) {
		struct editor_breakpoint own = dap->breakpoints.items[n];
		const struct breakpoint *breakpoint = run_breakpoint(dap->session, own.number);
		bool member = !strcmp(own.group, group);
		size_t i = 0;
		while (member && i < total &&
		       (kept[i] || !json_equal(own.request, json_array_get(items, i))))
			i++;
		if (breakpoint && member && i < total)
			kept[i] = breakpoint;
		if (breakpoint && (!member || i < total)) {
			dap->breakpoints.items[count++] = own;
			continue;
		}
		if (breakpoint)
			cli_report(dap->cli, run_delete_breakpoint(dap->session, own.number));
		forget(&own);
	}
	dap->breakpoints.count = count;
}

static struct error *set_breakpoints(struct dap_request *request)
{
	enum group_kind kind = request->command->variant;
	const char *group = stop_reasons[kind];
	const char *member = kind == GROUP_EXCEPTION ? "filters" : "breakpoints";
	if (kind == GROUP_SOURCE)
		TRY(need_string(json_object_get(request->arguments, "source"), "path", &group));
	TRY(check_argument(request->arguments, member, JSON_ARRAY));
	const json_t *items = json_object_get(request->arguments, member);
	size_t count = json_array_size(items);
	if (count > BREAKPOINTS_MAX)
		return error_failed("A request sets at most %d breakpoints.", BREAKPOINTS_MAX);
	const struct breakpoint **kept = arena_alloc(&request->arena, count * sizeof(*kept));
	delete_unwanted(request->dap, group, items, kept);

	json_t *list = put_array(request->body, "breakpoints");
	for (size_t i = 0; i < count; i++) {
		struct error *error =
			kept[i] ? nullptr : add(request, group, json_array_get(items, i), &kept[i]);
		if (!error) {
			json_array_append_new(list, answer(request->dap, kept[i]));
			continue;
		}
		json_t *object = append_object(list);
		put_flag(object, "verified", false);
		put_string(object, "reason", "failed");
		put_string(object, "message", error->message);
		error_destroy(error);
	}
	return nullptr;
}

static struct error *find_data(struct dap_request *request, struct handle *parent,
			       struct child *child)
{
	struct scope scope;
	if (argument_integer(request->arguments, "variablesReference", 0)) {
		TRY(dap_named_variable(request, parent, &scope, child));
	} else {
		TRY(need_string(request->arguments, "name", &child->path));
		TRY(dap_frame(request, parent));
		TRY(dap_scope(request, parent, &scope));
		scope.read_only = true;
		TRY(evaluate(&scope, child->path, &child->value));
	}
	if (!child->path || !value_address(child->value, &(uint64_t){}))
		return error_failed("It has no address in memory.");
	return nullptr;
}

static struct error *data_info(struct dap_request *request)
{
	struct handle parent = {};
	struct child child = {};
	struct error *error = find_data(request, &parent, &child);
	if (error) {
		json_object_set_new(request->body, "dataId", json_null());
		put_string(request->body, "description", error->message);
		error_destroy(error);
		return nullptr;
	}
	/* A member may outlive the frame and the pointer through which it was reached. */
	put_string(request->body, "dataId",
		   arena_printf(&request->arena, "%d %zu %d %s", parent.thread, parent.level,
				parent.kind == HANDLE_VALUE, child.path));
	put_string(request->body, "description", child.path);
	json_object_set_new(request->body, "accessTypes",
			    json_pack("[sss]", "write", "read", "readWrite"));
	put_flag(request->body, "canPersist", false);
	return nullptr;
}

const struct dap_command dap_breakpoint_commands[] = {
	{.name = "dataBreakpointInfo", .run = data_info, .flags = DAP_STOPPED},
	{"setBreakpoints", set_breakpoints, DAP_QUIET, GROUP_SOURCE},
	{"setDataBreakpoints", set_breakpoints, DAP_QUIET, GROUP_DATA},
	{"setExceptionBreakpoints", set_breakpoints, DAP_QUIET, GROUP_EXCEPTION},
	{"setFunctionBreakpoints", set_breakpoints, DAP_QUIET, GROUP_FUNCTION},
	{"setInstructionBreakpoints", set_breakpoints, DAP_QUIET, GROUP_INSTRUCTION},
	{0},
};
