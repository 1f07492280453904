#include "frames/eval/children.h"

#include "frames/eval/formatter.h"
#include "frames/eval/object.h"
#include "frames/eval/syntax.h"

#include <inttypes.h>

enum {
	CHILDREN_MAX = 1 << 16, /* in one answer */
};

/* A value as something to expand. */
struct parent {
	enum children_kind kind;
	uint64_t count;
	struct value *object; /* through a reference, or a pointer to a record */
	bool through_pointer, is_container;
	struct container container;
};

static bool is_listed(const struct member *member)
{
	return !member->is_artificial;
}

static void open_record(struct scope *scope, struct parent *parent, bool raw)
{
	struct container *container = &parent->container;
	parent->is_container = !raw && container_open(scope, parent->object, container);
	if (parent->is_container) {
		parent->kind = CHILDREN_ELEMENTS;
		parent->count = container->kind == CONTAINER_STRING ? 0 : container->count;
		return;
	}
	parent->kind = CHILDREN_MEMBERS;
	struct type *record = type_resolve(parent->object->type);
	MEMBERS_EACH(member, record)
		parent->count += is_listed(member);
}

static struct parent open_parent(struct scope *scope, struct value *value, bool raw)
{
	struct parent parent = {};
	if (!succeeded(value_unreferenced(scope, value, &parent.object)))
		return parent;
	struct type *type = type_strip(parent.object->type);
	if (type->kind == TYPE_ARRAY) {
		parent.kind = CHILDREN_ELEMENTS;
		parent.count = type->count;
	} else if (type_is_record(type)) {
		open_record(scope, &parent, raw);
	} else if (type->kind == TYPE_POINTER) {
		enum type_kind target = type_strip(type->target)->kind;
		struct error *error = value_pointee(scope, parent.object, 0, &parent.object);
		if (error)
			parent.object = value_failing(scope, type->target, error);
		parent.through_pointer = true;
		if (type_is_record(type->target) && (raw || !is_library_string(type->target))) {
			open_record(scope, &parent, raw);
		} else if (target != TYPE_VOID && target != TYPE_FUNCTION) {
			parent.kind = CHILDREN_TARGET;
			parent.count = 1;
		}
	}
	if (!parent.count)
		parent.kind = CHILDREN_NONE;
	return parent;
}

enum children_kind value_children(struct scope *scope, struct value *value, bool raw,
				  uint64_t *count)
{
	struct parent parent = open_parent(scope, value, raw);
	*count = parent.count;
	return parent.kind;
}

/* A path as the operand of a postfix operator. */
static const char *bracketed(struct scope *scope, const char *path)
{
	return operand_start(path, strlen(path)) || *path == '('
		       ? arena_printf(scope->arena, "(%s)", path)
		       : path;
}

static struct child member_child(struct scope *scope, const struct parent *parent, const char *path,
				 uint64_t index)
{
	const struct member *member = type_members(type_resolve(parent->object->type)).items;
	while (!is_listed(member) || index--)
		member++;
	struct child child = {member->name, .value = value_member(scope, parent->object, member),
			      .is_base = member->is_base};
	const char *star = parent->through_pointer ? "*" : "";
	if (!member->name) {
		bool is_union = type_strip(member->type)->kind == TYPE_UNION;
		child.name = is_union ? "<anonymous union>" : "<anonymous struct>";
		child.path = arena_printf(scope->arena, "%s%s", star, bracketed(scope, path));
	} else if (member->is_base) {
		child.path = arena_printf(scope->arena, "('%s')%s%s", member->name, star,
					  bracketed(scope, path));
	} else {
		child.path = arena_printf(scope->arena, "%s%s%s", bracketed(scope, path),
					  *star ? "->" : ".", member->name);
	}
	return child;
}

static struct child container_child(struct scope *scope, struct parent *parent, const char *path,
				    uint64_t index)
{
	enum container_kind kind = parent->container.kind;
	struct value *element = container_element(&parent->container, index), *key, *mapped;
	struct child child = {arena_printf(scope->arena, "[%" PRIu64 "]", index), .value = element};
	child.path =
		arena_printf(scope->arena, "$_element(%s%s, %" PRIu64 ")",
			     parent->through_pointer ? "*" : "", bracketed(scope, path), index);
	if (kind == CONTAINER_POINTER || kind == CONTAINER_OPTIONAL) {
		child.name = kind == CONTAINER_POINTER ? "get()" : "[contained value]";
	} else if (kind == CONTAINER_MAP && (key = value_member_named(scope, element, "first")) &&
		   (mapped = value_member_named(scope, element, "second"))) {
		AUTO_TEXT struct text name = {};
		format_plainly(scope, key, &FORMAT_DEFAULTS, &name);
		child.name = arena_printf(scope->arena, "[%s]", text_string(&name));
		child.path = arena_printf(scope->arena, "%s.second", child.path);
		child.value = mapped;
	}
	return child;
}

static struct child child_at(struct scope *scope, struct parent *parent, const char *path,
			     uint64_t index)
{
	if (parent->is_container)
		return container_child(scope, parent, path, index);
	if (parent->kind == CHILDREN_MEMBERS)
		return member_child(scope, parent, path, index);
	if (parent->kind == CHILDREN_TARGET)
		return (struct child){arena_printf(scope->arena, "*%s", path),
				      arena_printf(scope->arena, "*%s", bracketed(scope, path)),
				      .value = parent->object};
	return (struct child){
		arena_printf(scope->arena, "%" PRIu64, index),
		arena_printf(scope->arena, "%s[%" PRIu64 "]", bracketed(scope, path), index),
		.value = value_element(scope, parent->object, index)};
}

struct child *value_child_range(struct scope *scope, struct value *value, bool raw,
				const char *path, uint64_t first, size_t *count)
{
	struct parent parent = open_parent(scope, value, raw);
	uint64_t left = first < parent.count ? parent.count - first : 0;
	*count = MIN(MIN(*count, CHILDREN_MAX), left);
	struct child *children = arena_alloc(scope->arena, *count * sizeof(*children));
	for (size_t i = 0; i < *count; i++) {
		children[i] = child_at(scope, &parent, path ? path : "", first + i);
		if (!path)
			children[i].path = nullptr;
	}
	return children;
}
