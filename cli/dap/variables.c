/* Variables and expressions. */
#include "cli/dap/dap.h"

#include <ctype.h>
#include <inttypes.h>

typedef VEC(struct child) children;

static void list_locals(struct scope *scope, children *found)
{
	struct variables sets[] = {scope_arguments(scope), scope_locals(scope)};
	for (size_t set = 0; set < COUNT_OF(sets); set++)
		for (size_t i = 0; i < sets[set].count; i++) {
			const struct variable *variable = &sets[set].items[i];
			struct child child = {variable->name, variable->name, variable->value,
					      false};
			/* Editors tell variables apart by name, and no expression names a hidden
			 * one. */
			size_t hidden_by = 0;
			for (size_t n = 0; n < i; n++)
				hidden_by += !strcmp(sets[set].items[n].name, variable->name);
			for (size_t n = 0; !set && n < sets[1].count; n++)
				hidden_by += !strcmp(sets[1].items[n].name, variable->name);
			if (hidden_by) {
				child.name = arena_printf(scope->arena, "%s (outer %zu)",
							  child.name, hidden_by);
				child.path = nullptr;
			}
			VEC_PUSH(found, child);
		}
}

static void list_registers(struct scope *scope, const struct arch *arch, children *found)
{
	for (int reg = 0; reg < arch->register_count; reg++) {
		struct child child = {.name = arch->registers[reg].name};
		child.path = arena_printf(scope->arena, "$%s", child.name);
		if (arch->registers[reg].class != REGISTER_SYSTEM &&
		    succeeded(value_of_register(scope, reg, &child.value)))
			VEC_PUSH(found, child);
	}
}

/* Up to `count` of what a handle holds, from `first` on. */
static void list_children(struct dap *dap, const struct handle *parent, struct scope *scope,
			  uint64_t first, size_t count, children *found)
{
	if (parent->kind == HANDLE_VALUE) {
		struct child *range =
			value_child_range(scope, value_copy(scope->arena, parent->value), false,
					  parent->path, first, &count);
		for (size_t i = 0; i < count; i++) {
			if (isdigit((unsigned char)*range[i].name))
				range[i].name = arena_printf(scope->arena, "[%s]", range[i].name);
			VEC_PUSH(found, range[i]);
		}
		return;
	}
	AUTO_VEC children all = {};
	if (parent->kind == HANDLE_LOCALS)
		list_locals(scope, &all);
	else if (parent->kind == HANDLE_REGISTERS)
		list_registers(scope, dap->session->space->arch, &all);
	for (uint64_t i = first; i < all.count && i - first < count; i++)
		VEC_PUSH(found, all.items[i]);
}

static bool has_elements(struct scope *scope, const struct handle *handle)
{
	uint64_t count = 0;
	return handle->kind == HANDLE_VALUE &&
	       value_children(scope, value_copy(scope->arena, handle->value), false, &count) ==
		       CHILDREN_ELEMENTS;
}

static void put_children(struct dap *dap, json_t *object, struct scope *scope,
			 const struct child *child)
{
	/* It is kept before anything reads it, so that its children follow later assignments. */
	struct value *kept = editor_keep(scope, child->value, &dap->stop);
	uint64_t count = 0;
	enum children_kind kind = value_children(scope, child->value, false, &count);
	if (kind == CHILDREN_NONE || !count) {
		put_integer(object, "variablesReference", 0);
		return;
	}
	struct handle handle = {HANDLE_VALUE, scope->thread ? scope->thread->number : 0,
				scope->level, kept,
				child->path ? arena_string(&dap->stop, child->path) : nullptr};
	put_integer(object, "variablesReference", dap_add_handle(dap, handle));
	put_integer(object, kind == CHILDREN_ELEMENTS ? "indexedVariables" : "namedVariables",
		    MIN(count, INT32_MAX));
}

/* `member` gets the text. A pointer's memory is what it points to. */
static void put_value(struct dap_request *request, json_t *object, const char *member,
		      struct scope *scope, const struct child *child, enum format_style style)
{
	struct value *value = child->value;
	enum type_kind kind = type_resolve(value_type(value))->kind;
	bool is_register =
		child->path && *child->path == '$' && !strcmp(child->path + 1, child->name);
	bool hex = argument_flag(json_object_get(request->arguments, "format"), "hex");
	char letter = (hex || is_register) && kind == TYPE_INTEGER ? 'x' : 0;
	struct type *type = editor_object_type(value);
	if (type->kind == TYPE_ARRAY && type_is_textual(type->target))
		style = STYLE_NESTED; /* as a string */
	put_children(request->dap, object, scope, child);
	put_string(object, member,
		   editor_value_text(request->session, scope, value, style, letter));
	put_string(object, "type", editor_type_text(scope, value));
	uint64_t address = 0;
	if (kind == TYPE_POINTER ? succeeded(value_to_address(scope, value, &address))
				 : value_address(value, &address))
		put_address(object, "memoryReference", address);
}

static struct error *variables(struct dap_request *request)
{
	struct handle parent = {};
	struct scope scope;
	TRY(dap_handle(request, "variablesReference", &parent));
	TRY(dap_scope(request, &parent, &scope));
	int64_t first = argument_integer(request->arguments, "start", 0);
	int64_t count = argument_integer(request->arguments, "count", 0);
	if (first < 0 || count < 0)
		return error_failed("\"start\" or \"count\" is out of range.");
	json_t *list = put_array(request->body, "variables");
	const char *filter = argument_string(request->arguments, "filter");
	if (filter && has_elements(&scope, &parent) == !strcmp(filter, "named"))
		return nullptr;
	AUTO_VEC children found = {};
	list_children(request->dap, &parent, &scope, first,
		      count ? MIN(count, CHILDREN_MAX) : CHILDREN_MAX, &found);
	VEC_EACH(child, &found) {
		json_t *object = append_object(list);
		put_string(object, "name", child->name);
		put_value(request, object, "value", &scope, child, STYLE_SUMMARY);
		/* An anonymous member's path is that of the record around it. */
		put_string(object, "evaluateName", *child->name == '<' ? nullptr : child->path);
	}
	return nullptr;
}

static bool find_child(struct dap *dap, const struct handle *parent, struct scope *scope,
		       const char *name, struct span range, struct child *wanted)
{
	AUTO_VEC children found = {};
	list_children(dap, parent, scope, range.start, range.end - range.start, &found);
	VEC_EACH(child, &found) {
		if (!strcmp(child->name, name)) {
			*wanted = *child;
			return true;
		}
	}
	return false;
}

struct error *dap_named_variable(struct dap_request *request, struct handle *parent,
				 struct scope *scope, struct child *found)
{
	const char *name = nullptr;
	TRY(need_string(request->arguments, "name", &name));
	TRY(dap_handle(request, "variablesReference", parent));
	TRY(dap_scope(request, parent, scope));
	/* An element's name says where to look, unless it is a map's key. */
	uint64_t index = *name == '[' ? strtoull(name + 1, nullptr, 10) : 0;
	if (find_child(request->dap, parent, scope, name, (struct span){index, index + 1}, found) ||
	    find_child(request->dap, parent, scope, name, (struct span){0, CHILDREN_MAX}, found))
		return nullptr;
	return error_failed("There is no variable named %s.", name);
}

static struct error *assign(struct dap_request *request, struct scope *scope, struct child child)
{
	const char *text = nullptr;
	TRY(need_string(request->arguments, "value", &text));
	request->affects_variables = true;
	TRY(editor_assign(scope, child.value, child.path, text, &child.value));
	put_value(request, request->body, "value", scope, &child, STYLE_SUMMARY);
	return nullptr;
}

static struct error *set_variable(struct dap_request *request)
{
	struct handle parent = {};
	struct scope scope;
	struct child child = {};
	TRY(dap_named_variable(request, &parent, &scope, &child));
	return assign(request, &scope, child);
}

struct error *dap_frame(struct dap_request *request, struct handle *frame)
{
	const struct session *session = request->session;
	if (json_is_integer(json_object_get(request->arguments, "frameId")))
		return dap_handle(request, "frameId", frame);
	*frame = (struct handle){.thread = session->thread ? session->thread->number : 0,
				 .level = session->level};
	return nullptr;
}

/* The argument `expression` in its frame. */
static struct error *evaluate_argument(struct dap_request *request, struct scope *scope,
				       struct child *result)
{
	struct handle frame = {};
	TRY(editor_need_stop(request->session));
	TRY(need_string(request->arguments, "expression", &result->path));
	TRY(dap_frame(request, &frame));
	TRY(dap_scope(request, &frame, scope));
	result->name = result->path;
	const char *context = argument_string(request->arguments, "context");
	scope->read_only = context && !strcmp(context, "hover");
	return evaluate(scope, result->path, &result->value);
}

static struct error *set_expression(struct dap_request *request)
{
	struct scope scope;
	struct child child = {};
	TRY(evaluate_argument(request, &scope, &child));
	return assign(request, &scope, child);
}

static struct error *evaluate_request(struct dap_request *request)
{
	const char *context = argument_string(request->arguments, "context"), *text = nullptr;
	TRY(need_string(request->arguments, "expression", &text));
	bool repl = context && !strcmp(context, "repl"), was_command = false;
	if (repl)
		TRY(dap_try_command(request, text, &was_command));
	if (was_command)
		return nullptr;
	struct scope scope;
	struct child result = {};
	TRY(evaluate_argument(request, &scope, &result));
	bool whole = repl || (context && !strcmp(context, "clipboard"));
	TRY(editor_check_readable(&scope, result.value));
	put_value(request, request->body, "result", &scope, &result,
		  whole ? STYLE_NESTED : STYLE_SUMMARY);
	return nullptr;
}

const struct dap_command dap_variable_commands[] = {
	{.name = "completions", .run = dap_complete, .flags = DAP_STOPPED},
	{.name = "evaluate", .run = evaluate_request, .flags = DAP_YIELDS},
	{.name = "setExpression", .run = set_expression},
	{.name = "setVariable", .run = set_variable, .flags = DAP_STOPPED},
	{.name = "variables", .run = variables, .flags = DAP_STOPPED},
	{0},
};
