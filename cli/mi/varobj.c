#include "cli/mi/varobj.h"

#include <inttypes.h>

struct varobj *varobj_find(struct mi *mi, const char *name)
{
	struct varobj *found = nullptr;
	HASH_FIND_STR(mi->varobjs, name, found);
	return found;
}

static struct varobj *add_varobj(struct mi *mi, const char *name, const char *expression,
				 const char *path)
{
	struct varobj *varobj = NEW(struct varobj);
	varobj->name = alloc_string(name);
	varobj->expression = alloc_string(expression);
	varobj->path = path ? alloc_string(path) : nullptr;
	varobj->root = varobj;
	HASH_ADD_KEYPTR(hh, mi->varobjs, varobj->name, strlen(varobj->name), varobj);
	return varobj;
}

static size_t destroy(struct mi *mi, struct varobj *varobj)
{
	size_t count = 1 + varobj_delete_children(mi, varobj, 0);
	HASH_DEL(mi->varobjs, varobj); /* NOLINT(clang-analyzer-core.NullDereference) */
	expression_destroy(varobj->parsed);
	arena_free(&varobj->arena);
	VEC_FREE(&varobj->children);
	free(varobj->name);
	free(varobj->expression);
	free(varobj->path);
	free(varobj->type);
	free(varobj->text);
	free(varobj);
	return count;
}

size_t varobj_delete_children(struct mi *mi, struct varobj *varobj, uint64_t first)
{
	size_t count = 0, kept = 0;
	VEC_EACH(child, &varobj->children) {
		if ((*child)->index >= first)
			count += destroy(mi, *child);
		else
			varobj->children.items[kept++] = *child;
	}
	varobj->children.count = kept;
	return count;
}

size_t varobj_delete(struct mi *mi, struct varobj *varobj)
{
	struct varobj *parent = varobj->parent;
	for (size_t i = 0; parent && i < parent->children.count; i++)
		if (parent->children.items[i] == varobj)
			parent->children.items[i] =
				parent->children.items[--parent->children.count];
	return destroy(mi, varobj);
}

void mi_free_varobjs(struct mi *mi)
{
	while (mi->varobjs)
		destroy(mi, mi->varobjs->root);
}

bool varobj_scope(struct mi_request *request, const struct varobj *root, struct scope *scope)
{
	*scope = mi_scope(request);
	if (!root->frame.thread)
		return true;
	struct thread *thread = nullptr;
	size_t level = 0;
	if (!session_find_frame(request->session, &root->frame, &thread, &level))
		return false;
	*scope = session_scope(request->session, thread, level, &request->arena);
	return expression_in_scope(root->parsed, scope);
}

static void keep_value(struct scope *scope, struct varobj *root, struct value *value)
{
	arena_free(&root->arena);
	root->value = value ? editor_keep(scope, value, &root->arena) : nullptr;
}

struct error *varobj_create(struct mi_request *request, const char *name, const char *expression,
			    bool floating, struct varobj **created)
{
	struct scope scope = mi_scope(request);
	struct expression *parsed = nullptr;
	struct value *value = nullptr;
	TRY(expression_parse(&scope, expression, nullptr, &parsed));
	struct error *error = expression_evaluate(parsed, &scope, &value);
	/* What cannot be read yet may be readable at a later stop. */
	if (error && error->kind != ERROR_MEMORY) {
		expression_destroy(parsed);
		return error;
	}
	if (!succeeded(error))
		value = nullptr;
	struct varobj *root = *created = add_varobj(request->mi, name, expression, expression);
	root->parsed = parsed;
	root->floating = floating;
	root->in_scope = true;
	if (!floating && expression_needs_frame(parsed))
		root->frame = session_frame_identity(request->session, scope.thread, scope.level);
	keep_value(&scope, root, value);
	varobj_describe(request->mi, &scope, root, value);
	return nullptr;
}

bool varobj_reevaluate(struct mi_request *request, struct varobj *root, struct scope *scope)
{
	struct expression *parsed = nullptr;
	if (!varobj_scope(request, root, scope) ||
	    ((root->floating || expression_is_stale(root->parsed, scope)) &&
	     !succeeded(expression_parse(scope, root->expression, nullptr, &parsed)))) {
		keep_value(scope, root, nullptr);
		return false;
	}
	if (parsed) {
		expression_destroy(root->parsed);
		root->parsed = parsed;
	}
	struct value *value = nullptr;
	bool known = succeeded(expression_evaluate(root->parsed, scope, &value));
	keep_value(scope, root, known ? value : nullptr);
	return true;
}

static struct value *child_value(struct mi *mi, struct scope *scope, struct value *parent,
				 uint64_t index)
{
	size_t count = 1;
	if (!parent)
		return nullptr;
	struct child *child =
		value_child_range(scope, parent, !mi->pretty_printing, nullptr, index, &count);
	return count ? child->value : nullptr;
}

struct value *varobj_value(struct mi *mi, struct scope *scope, const struct varobj *varobj)
{
	if (!varobj->parent)
		return varobj->value ? value_copy(scope->arena, varobj->value) : nullptr;
	return child_value(mi, scope, varobj_value(mi, scope, varobj->parent), varobj->index);
}

const char *varobj_format(struct mi *mi, struct scope *scope, struct value *value, char letter)
{
	if (!value)
		return "";
	enum type_kind kind = type_resolve(value_type(value))->kind;
	if ((kind == TYPE_STRUCT || kind == TYPE_UNION) && !mi->pretty_printing)
		return "{...}";
	uint64_t count = 0;
	if (kind == TYPE_ARRAY && value_children(scope, value, true, &count) == CHILDREN_ELEMENTS)
		return arena_printf(scope->arena, "[%" PRIu64 "]", count);
	return editor_value_text(mi->session, scope, value, STYLE_SUMMARY, letter);
}

static void replace(char **string, const char *text)
{
	free(*string);
	*string = alloc_string(text);
}

void varobj_describe(struct mi *mi, struct scope *scope, struct varobj *varobj, struct value *value)
{
	replace(&varobj->text, varobj_format(mi, scope, value, varobj->letter));
	if (!value) {
		if (!varobj->type)
			replace(&varobj->type, "");
		return;
	}
	replace(&varobj->type, editor_type_text(scope, value));
	uint64_t count = 0;
	enum children_kind kind = value_children(scope, value, !mi->pretty_printing, &count);
	varobj->child_count = kind == CHILDREN_NONE ? 0 : count;
	varobj->container =
		kind == CHILDREN_ELEMENTS && editor_object_type(value)->kind != TYPE_ARRAY;
	/* A kept copy has forgotten its register, so that stays as it was first found. */
	varobj->editable = (varobj->editable || value_is_assignable(value)) &&
			   mi_prints_value(PRINT_SIMPLE_VALUES, value);
}

struct varobj *varobj_child(struct mi *mi, struct scope *scope, struct varobj *parent,
			    uint64_t index, const struct child *child)
{
	/* Clients send names back unquoted, and two members may share one. */
	const char *name = arena_printf(scope->arena, "%s.%s", parent->name, child->name);
	if (strpbrk(child->name, " \t\"\\"))
		name = arena_printf(scope->arena, "%s.%" PRIu64 "_child", parent->name, index);
	struct varobj *varobj;
	while ((varobj = varobj_find(mi, name)) &&
	       (varobj->parent != parent || varobj->index != index))
		name = arena_printf(scope->arena, "%s_%" PRIu64, name, index);
	if (!varobj) {
		varobj = add_varobj(mi, name, child->name, child->path);
		varobj->parent = parent;
		varobj->root = parent->root;
		varobj->index = index;
		varobj->depth = parent->depth + 1;
		VEC_PUSH(&parent->children, varobj);
	}
	varobj_describe(mi, scope, varobj, child->value);
	return varobj;
}
