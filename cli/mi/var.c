/* -var-*. */
#include "cli/mi/varobj.h"

#include <ctype.h>

static const struct {
	const char *name;
	char letter;
} formats[] = {{"natural", 0},       {"binary", 't'}, {"decimal", 'd'},
	       {"hexadecimal", 'x'}, {"octal", 'o'},  {"zero-hexadecimal", 'z'}};

static struct error *parse_format(const char *word, char *letter)
{
	for (size_t i = 0; *word && i < COUNT_OF(formats); i++)
		if (!strncmp(word, formats[i].name, strlen(word))) {
			*letter = formats[i].letter;
			return nullptr;
		}
	return error_failed("Must specify the format as: \"natural\", \"binary\", \"decimal\", "
			    "\"hexadecimal\", \"octal\" or \"zero-hexadecimal\"");
}

static const char *format_name(char letter)
{
	size_t i = COUNT_OF(formats) - 1;
	while (i && formats[i].letter != letter)
		i--;
	return formats[i].name;
}

/* The object that the first word names. */
static struct error *named(struct mi_request *request, struct varobj **varobj)
{
	if (!request->count)
		return mi_usage(request);
	*varobj = varobj_find(request->mi, request->words[0]);
	return *varobj ? nullptr : error_failed("Variable object not found");
}

/* Null where it is out of scope. */
static struct value *current_value(struct mi_request *request, const struct varobj *varobj,
				   struct scope *scope)
{
	return varobj_scope(request, varobj->root, scope) ? varobj_value(request->mi, scope, varobj)
							  : nullptr;
}

static void add_container(struct text *record, const struct varobj *varobj)
{
	if (varobj->container)
		text_add(record, ",displayhint=\"array\",dynamic=\"1\"");
}

static void add_varobj(struct text *record, const struct varobj *varobj, bool with_value)
{
	mi_string(record, "name", varobj->name);
	if (varobj->parent)
		mi_string(record, "exp", varobj->expression);
	mi_integer(record, "numchild", MIN(varobj->child_count, INT32_MAX));
	if (with_value)
		mi_string(record, "value", varobj->text);
	mi_string(record, "type", varobj->type);
	if (varobj->root->frame.thread)
		mi_integer(record, "thread-id", varobj->root->frame.thread);
	mi_string(record, "frozen", varobj->frozen ? "1" : nullptr);
	add_container(record, varobj);
}

static struct error *create(struct mi_request *request)
{
	struct mi *mi = request->mi;
	const char *name = request->words[0], *frame = request->words[1];
	if (strcmp(frame, "*") != 0 && strcmp(frame, "@") != 0)
		return error_failed(
			"-var-create: The frame must be * or @; choose it with --frame.");
	if (!strcmp(name, "-")) {
		do
			name = arena_printf(&request->arena, "var%u", ++mi->last_varobj);
		while (varobj_find(mi, name));
	}
	if (!isalpha((unsigned char)*name))
		return error_failed("-var-create: name of object must begin with a letter");
	if (varobj_find(mi, name))
		return error_failed("Duplicate variable object name");
	struct varobj *root = nullptr;
	TRY(error_wrap(varobj_create(request, name, mi_join(request, 2), *frame == '@', &root),
		       "-var-create"));
	add_varobj(&request->results, root, true);
	mi_integer(&request->results, "has_more", root->container && root->child_count);
	return nullptr;
}

static struct error *delete_varobj(struct mi_request *request)
{
	bool only_children = mi_flag(request, "-c");
	struct varobj *varobj = nullptr;
	TRY(named(request, &varobj));
	mi_integer(&request->results, "ndeleted",
		   only_children ? varobj_delete_children(request->mi, varobj, 0)
				 : varobj_delete(request->mi, varobj));
	return nullptr;
}

static struct error *list_children(struct mi_request *request)
{
	struct mi *mi = request->mi;
	enum print_values print = PRINT_NO_VALUES;
	struct varobj *parent = nullptr;
	int64_t from = -1, to = -1;
	mi_take_print_values(request, &print);
	TRY(named(request, &parent));
	TRY(mi_integer_at(request, 1, INT64_MIN, &from));
	TRY(mi_integer_at(request, 2, INT64_MIN, &to));
	if (parent->depth >= VAROBJ_DEPTH_MAX)
		return error_failed("Variable objects nest at most %d deep.", VAROBJ_DEPTH_MAX);
	bool ranged = from >= 0 && to >= 0;
	uint64_t end = ranged ? MIN((uint64_t)to, parent->child_count) : parent->child_count;
	uint64_t first = ranged ? MIN((uint64_t)from, end) : 0;

	struct scope scope;
	struct value *value = current_value(request, parent, &scope);
	size_t count = value ? MIN(end - first, CHILDREN_MAX) : 0;
	struct child *children = count ? value_child_range(&scope, value, !mi->pretty_printing,
							   parent->path, first, &count)
				       : nullptr;
	struct text *record = &request->results;
	mi_integer(record, "numchild", count);
	if (parent->container)
		mi_string(record, "displayhint", "array");
	if (count) {
		mi_open(record, "children", '[');
		for (size_t i = 0; i < count; i++) {
			mi_open(record, "child", '{');
			add_varobj(record,
				   varobj_child(mi, &scope, parent, first + i, &children[i]),
				   mi_prints_value(print, children[i].value));
			mi_close(record, '}');
		}
		mi_close(record, ']');
	}
	mi_integer(record, "has_more", count && first + count < parent->child_count);
	return nullptr;
}

struct update {
	struct mi_request *request;
	enum print_values print;
	struct scope scope;
};

/*
 * What each listed child is now, in their order; zeroed for one that is gone. Neighbours are read
 * together, since a list or a map is walked from its start each time.
 */
static struct child *read_children(struct update *update, const struct varobj *parent,
				   struct value *value)
{
	struct varobj *const *listed = parent->children.items;
	size_t total = parent->children.count;
	struct child *now = arena_alloc(update->scope.arena, total * sizeof(*now));
	for (size_t i = 0, end; value && i < total; i = end) {
		for (end = i + 1; end < total && end - i < CHILDREN_MAX &&
				  listed[end]->index == listed[end - 1]->index + 1;)
			end++;
		size_t count = end - i;
		struct child *run = value_child_range(&update->scope, value,
						      !update->request->mi->pretty_printing,
						      nullptr, listed[i]->index, &count);
		memcpy(now + i, run, count * sizeof(*now));
	}
	return now;
}

/* Whether a map has other keys where its children were. */
static bool has_other_keys(const struct varobj *parent, const struct child *now)
{
	for (size_t i = 0; parent->container && i < parent->children.count; i++)
		if (now[i].name && strcmp(now[i].name, parent->children.items[i]->expression) != 0)
			return true;
	return false;
}

/* Reports whatever differs from what was last reported, here and below. */
static void update_tree(struct update *update, struct varobj *varobj, struct value *value,
			bool changed)
{
	struct mi *mi = update->request->mi;
	struct text *record = &update->request->results;
	AUTO_FREE char *old_type = alloc_string(varobj->type);
	AUTO_FREE char *old_text = alloc_string(varobj->text);
	uint64_t old_count = varobj->child_count;
	varobj_describe(mi, &update->scope, varobj, value);
	varobj_delete_children(mi, varobj, varobj->child_count);
	struct child *children = read_children(update, varobj, value);
	/* A new type is the one way to make a client forget the children. */
	bool retyped = strcmp(old_type, varobj->type) != 0 || has_other_keys(varobj, children);
	bool resized = retyped || old_count != varobj->child_count;
	if (retyped)
		varobj_delete_children(mi, varobj, 0);
	if (changed || resized || varobj->assigned || strcmp(old_text, varobj->text) != 0) {
		mi_open(record, nullptr, '{');
		mi_string(record, "name", varobj->name);
		if (value ? mi_prints_value(update->print, value)
			  : update->print != PRINT_NO_VALUES)
			mi_string(record, "value", varobj->text);
		mi_string(record, "in_scope", "true");
		mi_string(record, "type_changed", retyped ? "true" : "false");
		if (retyped)
			mi_string(record, "new_type", varobj->type);
		if (resized)
			mi_integer(record, "new_num_children", MIN(varobj->child_count, INT32_MAX));
		add_container(record, varobj);
		mi_integer(record, "has_more",
			   varobj->container && varobj->child_count > varobj->children.count);
		mi_close(record, '}');
	}
	varobj->assigned = false;
	for (size_t i = 0; i < varobj->children.count; i++)
		if (!varobj->children.items[i]->frozen)
			update_tree(update, varobj->children.items[i], children[i].value, false);
}

static void update_one(struct update *update, struct varobj *varobj)
{
	struct mi_request *request = update->request;
	struct varobj *root = varobj->root;
	bool was_in_scope = root->in_scope;
	bool in_scope = varobj_reevaluate(request, root, &update->scope);
	if (varobj == root)
		root->in_scope = in_scope;
	if (in_scope) {
		update_tree(update, varobj, varobj_value(request->mi, &update->scope, varobj),
			    !was_in_scope);
	} else if (was_in_scope) {
		varobj_describe(request->mi, &update->scope, varobj, nullptr);
		mi_open(&request->results, nullptr, '{');
		mi_string(&request->results, "name", varobj->name);
		text_add(&request->results,
			 ",in_scope=\"false\",type_changed=\"false\",has_more=\"0\"}");
	}
}

static struct error *update(struct mi_request *request)
{
	struct update update = {.request = request};
	mi_take_print_values(request, &update.print);
	bool floating = mi_flag(request, "@");
	mi_open(&request->results, "changelist", '[');
	if (floating || mi_flag(request, "*")) {
		struct varobj *first =
			run_is_running(request->session) ? nullptr : request->mi->varobjs;
		/* An update deletes only children, so the root at hand stays in the list. */
		for (struct varobj *each = first; each; each = each->hh.next)
			if (!each->parent && !each->frozen && (each->floating || !floating))
				update_one(&update, each);
	} else {
		struct varobj *varobj = nullptr;
		TRY(editor_need_stop(request->session));
		TRY(named(request, &varobj));
		update_one(&update, varobj);
	}
	mi_close(&request->results, ']');
	return nullptr;
}

static struct error *assign(struct mi_request *request)
{
	struct varobj *varobj = nullptr;
	TRY(named(request, &varobj));
	struct scope scope;
	struct value *value = current_value(request, varobj, &scope);
	if (!value || !varobj->editable)
		return error_failed("-var-assign: Variable object is not editable");
	TRY(editor_assign(&scope, value, varobj->path, mi_join(request, 1), &value));
	if (!value_address(value, &(uint64_t){}))
		varobj_reevaluate(request, varobj->root, &scope);
	varobj_describe(request->mi, &scope, varobj, value);
	varobj->assigned = true;
	mi_string(&request->results, "value", varobj->text);
	return nullptr;
}

static struct error *evaluate_expression(struct mi_request *request)
{
	const char *format = nullptr;
	struct varobj *varobj = nullptr;
	mi_option(request, "-f", &format);
	TRY(named(request, &varobj));
	const char *text = varobj->text;
	if (format) {
		char letter = 0;
		struct scope scope;
		TRY(parse_format(format, &letter));
		TRY(editor_need_stop(request->session));
		struct value *value = current_value(request, varobj, &scope);
		text = varobj_format(request->mi, &scope, value, letter);
	}
	mi_string(&request->results, "value", text);
	return nullptr;
}

static struct error *set_format(struct mi_request *request)
{
	struct varobj *varobj = nullptr;
	TRY(named(request, &varobj));
	TRY(parse_format(request->words[1], &varobj->letter));
	struct scope scope;
	struct value *value = current_value(request, varobj, &scope);
	varobj_describe(request->mi, &scope, varobj, value);
	mi_string(&request->results, "format", format_name(varobj->letter));
	mi_string(&request->results, "value", varobj->text);
	return nullptr;
}

enum property {
	PROPERTY_NONE,
	PROPERTY_FORMAT,
	PROPERTY_CHILD_COUNT,
	PROPERTY_TYPE,
	PROPERTY_EXPRESSION,
	PROPERTY_PATH,
	PROPERTY_ATTRIBUTES,
};

static struct error *show(struct mi_request *request)
{
	struct text *record = &request->results;
	struct varobj *varobj = nullptr;
	TRY(named(request, &varobj));
	switch (request->command->variant) {
	case PROPERTY_FORMAT:
		mi_string(record, "format", format_name(varobj->letter));
		break;
	case PROPERTY_CHILD_COUNT:
		mi_integer(record, "numchild", MIN(varobj->child_count, INT32_MAX));
		break;
	case PROPERTY_TYPE:
		mi_string(record, "type", varobj->type);
		break;
	case PROPERTY_EXPRESSION:
		mi_string(record, "lang", "C++");
		mi_string(record, "exp", varobj->expression);
		break;
	case PROPERTY_PATH:
		if (!varobj->path)
			return error_failed("No expression names this variable object.");
		mi_string(record, "path_expr", varobj->path);
		break;
	case PROPERTY_ATTRIBUTES:
		mi_string(record, "attr", varobj->editable ? "editable" : "noneditable");
		break;
	}
	return nullptr;
}

static struct error *set_frozen(struct mi_request *request)
{
	struct varobj *varobj = nullptr;
	int64_t frozen = 0;
	TRY(named(request, &varobj));
	TRY(mi_integer_at(request, 1, 0, &frozen));
	varobj->frozen = frozen;
	return nullptr;
}

static struct error *enable_pretty_printing(struct mi_request *request)
{
	request->mi->pretty_printing = true;
	return nullptr;
}

#define SHOWS(command, property) \
	{.name = (command), .run = show, .usage = "NAME", .variant = (property)}

const struct mi_command mi_var_commands[] = {
	{.name = "enable-pretty-printing", .run = enable_pretty_printing},
	{.name = "var-assign",
	 .run = assign,
	 .usage = "NAME EXPRESSION",
	 .least = 2,
	 .flags = MI_STOPPED},
	{.name = "var-create",
	 .run = create,
	 .usage = "NAME FRAME EXPRESSION",
	 .least = 3,
	 .flags = MI_STOPPED},
	{.name = "var-delete", .run = delete_varobj, .usage = "[-c] NAME"},
	{.name = "var-evaluate-expression",
	 .run = evaluate_expression,
	 .usage = "[-f FORMAT] NAME"},
	{.name = "var-list-children",
	 .run = list_children,
	 .usage = "[PRINT_VALUES] NAME [FROM TO]",
	 .flags = MI_STOPPED},
	{.name = "var-set-format",
	 .run = set_format,
	 .usage = "NAME FORMAT",
	 .least = 2,
	 .flags = MI_STOPPED},
	{.name = "var-set-frozen", .run = set_frozen, .usage = "NAME FLAG", .least = 2},
	{.name = "var-update", .run = update, .usage = "[PRINT_VALUES] NAME"},
	SHOWS("var-info-expression", PROPERTY_EXPRESSION),
	SHOWS("var-info-num-children", PROPERTY_CHILD_COUNT),
	SHOWS("var-info-path-expression", PROPERTY_PATH),
	SHOWS("var-info-type", PROPERTY_TYPE),
	/* Only children that were listed are updated, so the range needs no keeping. */
	SHOWS("var-set-update-range", PROPERTY_NONE),
	SHOWS("var-show-attributes", PROPERTY_ATTRIBUTES),
	SHOWS("var-show-format", PROPERTY_FORMAT),
	{0},
};
