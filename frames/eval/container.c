#include "frames/eval/container.h"

#include "frames/eval/object.h"

#include <inttypes.h>

enum {
	TREE_HEIGHT_MAX = 128,
	NODES_MAX = 1 << 24, /* walked to reach one element */
	DEQUE_BLOCK = 512,
	SHORT_STRING = 16, /* bytes, in the object itself */
	/* The words that start a node of a tree. */
	TREE_PARENT = 1,
	TREE_LEFT,
	TREE_RIGHT,
	TREE_WORDS,
};

static uint64_t word_size(const struct container *container)
{
	return evaluator_arch(container->scope->evaluator)->word_size;
}

/* The member at the end of a path such as "_M_impl._M_start"; or null. */
static struct value *member_at(struct scope *scope, struct value *value, const char *path)
{
	while (value && *path) {
		size_t length = strcspn(path, ".");
		value = value_member_named(scope, value,
					   arena_substring(scope->arena, path, length));
		path += length + (path[length] == '.');
	}
	return value;
}

static bool number_at(struct container *container, struct value *value, const char *path,
		      uint64_t *number)
{
	value = member_at(container->scope, value, path);
	return value && succeeded(value_to_address(container->scope, value, number));
}

static struct value *word_of(struct container *container, struct value *value, struct type *type,
			     uint64_t index)
{
	type = type ? type : type_builtin(container->scope->evaluator, BUILTIN_UNSIGNED_LONG);
	return value_part(container->scope, value, type, index * word_size(container) * 8, 0);
}

static bool read_link(struct container *container, uint64_t node, unsigned index, uint64_t *link)
{
	return node && scope_read_word(container->scope, node + index * word_size(container), link);
}

static struct value *contiguous_element(struct container *container, uint64_t index)
{
	return value_at(container->scope, container->element,
			container->start + index * type_size(container->element));
}

/* What follows "std::" and the ABI's namespace in a type's name; or null. */
static const char *library_name(struct type *type)
{
	type = type_strip(type);
	if (type->kind != TYPE_STRUCT || !type->name || strncmp(type->name, "std::", 5) != 0)
		return nullptr;
	/* A class that is nested in a container is not one. */
	const char *at = strchr(type->name, '<');
	for (int depth = 0; at && *at; at++) {
		depth += (*at == '<') - (*at == '>');
		if (!depth)
			break;
	}
	if (!at || !*at || at[1])
		return nullptr;
	return type->name + (strncmp(type->name + 5, "__cxx11::", 9) == 0 ? 14 : 5);
}

static struct type *character_of(struct type *string)
{
	static const enum builtin kinds[] = {BUILTIN_CHAR, BUILTIN_WCHAR, BUILTIN_CHAR16,
					     BUILTIN_CHAR32};
	const char *argument = strchr(library_name(string), '<') + 1;
	if (strncmp(argument, "char8_t,", 8) == 0)
		return type_builtin(string->evaluator, BUILTIN_UNSIGNED_CHAR);
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		struct type *type = type_builtin(string->evaluator, kinds[i]);
		size_t length = strlen(type->name);
		if (strncmp(argument, type->name, length) == 0 && argument[length] == ',')
			return type;
	}
	return nullptr;
}

bool is_library_string(struct type *type)
{
	const char *name = library_name(type);
	return name && strncmp(name, "basic_string", 12) == 0 &&
	       (name[12] == '<' || strncmp(name + 12, "_view<", 6) == 0);
}

/* What follows an allocator with a state, and has the usual layout; null for any other. */
static struct value *past_allocator(struct container *container, struct value *string)
{
	struct scope *scope = container->scope;
	uint64_t size = 2 * word_size(container) + SHORT_STRING, whole = type_size(string->type);
	struct value *pointer = member_at(scope, string, "_M_dataplus._M_p");
	if (!pointer || type_strip(pointer->type)->kind != TYPE_POINTER || whole < size)
		return nullptr;
	struct type *rest = type_array_of(type_builtin(scope->evaluator, BUILTIN_CHAR), size);
	return value_part(scope, string, rest, (whole - size) * 8, 0);
}

/* By the ABI rather than by its members, which Clang leaves to the library's own DWARF. */
static bool open_string(struct container *container, struct value *value)
{
	bool is_view = library_name(value->type)[12] == '_';
	uint64_t capacity = 0, address;
	container->element = character_of(value->type);
	container->element_at = contiguous_element;
	const char *name = type_strip(value->type)->name;
	if (!is_view && !strstr(name, ">, std::allocator<"))
		value = past_allocator(container, value);
	if (!value || !container->element ||
	    !number_at(container, word_of(container, value, nullptr, is_view), "",
		       &container->start))
		return false;
	if (!is_view && !strstr(name, "std::__cxx11::basic_string<"))
		return read_link(container, container->start - 3 * word_size(container), 0,
				 &container->count);
	if (!number_at(container, word_of(container, value, nullptr, !is_view), "",
		       &container->count))
		return false;
	if (is_view)
		return true;
	/* A short string lies in the object itself, where a long one has its capacity. */
	uint64_t short_count = (SHORT_STRING - 1) / container->element->size;
	if (value_address(value, &address) &&
	    container->start == address + 2 * word_size(container)) {
		if (value->bytes && type_size(value->type))
			container->only =
				word_of(container, value,
					type_array_of(container->element, container->count), 2);
		return container->count <= short_count;
	}
	return container->count <= short_count ||
	       (number_at(container, word_of(container, value, nullptr, 2), "", &capacity) &&
		container->count <= capacity);
}

static struct value *bit_element(struct container *container, uint64_t index)
{
	struct value *byte = value_at(container->scope, container->element, container->start);
	return value_part(container->scope, byte, container->element, index, 1);
}

static bool open_vector(struct container *container, struct value *value)
{
	bool bits = type_strip(container->element)->kind == TYPE_BOOL;
	uint64_t finish, end, extra = 0, size = type_size(container->element);
	value = member_at(container->scope, value, "_M_impl");
	if (!number_at(container, value, bits ? "_M_start._M_p" : "_M_start", &container->start) ||
	    !number_at(container, value, bits ? "_M_finish._M_p" : "_M_finish", &finish) ||
	    !number_at(container, value, "_M_end_of_storage", &end) ||
	    (bits && !number_at(container, value, "_M_finish._M_offset", &extra)) ||
	    finish < container->start || end < finish || !size || (end - finish) % size ||
	    (end - container->start) % size || extra > 64 || (!container->start && end))
		return false;
	container->count = (finish - container->start) / size * (bits ? 8 : 1) + extra;
	container->element_at = bits ? bit_element : contiguous_element;
	container->summary = arena_printf(container->scope->arena,
					  "std::vector%s of length %" PRIu64 ", capacity %" PRIu64,
					  bits ? "<bool>" : "", container->count,
					  (end - container->start) / size * (bits ? 8 : 1));
	return true;
}

static uint64_t block_length(const struct container *container)
{
	return MAX(DEQUE_BLOCK / type_size(container->element), 1);
}

static struct value *deque_element(struct container *container, uint64_t index)
{
	uint64_t block, position = container->first_index + index, length = block_length(container);
	if (!read_link(container, container->start + position / length * word_size(container), 0,
		       &block))
		return nullptr;
	return value_at(container->scope, container->element,
			block + position % length * type_size(container->element));
}

/* An iterator's entry in the map of blocks, and its index in that block. */
static bool deque_position(struct container *container, struct value *iterator, uint64_t *node,
			   uint64_t *index)
{
	uint64_t first, current, size = type_size(container->element);
	if (!size || !number_at(container, iterator, "_M_node", node) ||
	    !number_at(container, iterator, "_M_first", &first) ||
	    !number_at(container, iterator, "_M_cur", &current))
		return false;
	*index = (current - first) / size;
	return *index < block_length(container);
}

static bool open_deque(struct container *container, struct value *value)
{
	struct scope *scope = container->scope;
	uint64_t last, last_index;
	if (!deque_position(container, member_at(scope, value, "_M_impl._M_start"),
			    &container->start, &container->first_index) ||
	    !deque_position(container, member_at(scope, value, "_M_impl._M_finish"), &last,
			    &last_index) ||
	    last < container->start)
		return false;
	container->count =
		(last - container->start) / word_size(container) * block_length(container) +
		last_index - container->first_index;
	container->element_at = deque_element;
	return (int64_t)container->count >= 0;
}

static bool next_in_chain(struct container *container)
{
	return read_link(container, container->node, 0, &container->node);
}

static bool next_in_tree(struct container *container)
{
	uint64_t next, link, *node = &container->node;
	if (!read_link(container, *node, TREE_RIGHT, &next))
		return false;
	bool descends = next;
	for (int height = 0; height < TREE_HEIGHT_MAX; height++) {
		if (descends) {
			if (!read_link(container, *node = next, TREE_LEFT, &next) || !next)
				return !next;
			continue;
		}
		if (!read_link(container, *node, TREE_PARENT, &next) ||
		    !read_link(container, next, TREE_RIGHT, &link))
			return false;
		bool from_left = link != *node;
		*node = next;
		if (from_left)
			return true;
	}
	return false;
}

static struct value *node_element(struct container *container, uint64_t index)
{
	if (!container->node || index < container->node_index) {
		container->node = container->start;
		container->node_index = 0;
	}
	for (; container->node_index < index; container->node_index++) {
		if (index > NODES_MAX || !container->advance(container)) {
			container->node = 0;
			return nullptr;
		}
	}
	uint64_t alignment = type_alignment(container->element);
	uint64_t header = container->header_words * word_size(container);
	return value_at(container->scope, container->element,
			container->node + (header + alignment - 1) / alignment * alignment);
}

/* `inner` has the element's type as its second template argument. */
static bool open_nodes(struct container *container, struct value *inner, const char *first,
		       const char *count, unsigned header_words)
{
	if (inner && type_template_argument(inner->type, 1) && header_words != 2)
		container->element = type_template_argument(inner->type, 1);
	container->element_at = node_element;
	container->advance = header_words == TREE_WORDS ? next_in_tree : next_in_chain;
	container->header_words = header_words;
	uint64_t probe;
	return number_at(container, inner, first, &container->start) &&
	       number_at(container, inner, count, &container->count) &&
	       (!container->count || read_link(container, container->start, 0, &probe));
}

static bool open_list(struct container *container, struct value *value)
{
	if (!open_nodes(container, value, "_M_impl._M_node._M_next", "_M_impl._M_node._M_size", 2))
		return false;
	container->summary = container->count ? "std::__cxx11::list" : "empty std::__cxx11::list";
	return true;
}

static bool open_tree(struct container *container, struct value *value)
{
	return open_nodes(container, member_at(container->scope, value, "_M_t"),
			  "_M_impl._M_header._M_left", "_M_impl._M_node_count", TREE_WORDS);
}

static bool open_table(struct container *container, struct value *value)
{
	return open_nodes(container, member_at(container->scope, value, "_M_h"),
			  "_M_before_begin._M_nxt", "_M_element_count", 1);
}

static struct value *only_element(struct container *container, [[maybe_unused]] uint64_t index)
{
	return container->only;
}

static bool holds_one(struct container *container, struct value *value, struct value *only,
		      const char *state)
{
	const char *name = library_name(value->type);
	AUTO_TEXT struct text summary = {};
	text_printf(&summary, "std::%.*s<", (int)strcspn(name, "<"), name);
	if (is_library_string(container->element) &&
	    strstr(type_strip(container->element)->name,
		   "<char, std::char_traits<char>, std::allocator<"))
		text_add(&summary, "std::string");
	else
		type_format(container->element, nullptr, &summary);
	container->summary = arena_printf(container->scope->arena, "%s>%s", summary.data, state);
	container->only = only;
	container->element_at = only_element;
	container->count = only != nullptr;
	return only;
}

/* The first base whose name starts so; or null. */
static struct value *base_called(struct scope *scope, struct value *value, const char *start)
{
	struct type *type = type_resolve(value->type);
	MEMBERS_EACH(member, type)
		if (member->is_base && member->name &&
		    strncmp(member->name, start, strlen(start)) == 0)
			return value_member(scope, value, member);
	return nullptr;
}

/* A tuple is a chain of bases, each of which holds one item. Null beyond the last. */
static struct value *tuple_link(struct scope *scope, struct value *tuple, uint64_t index)
{
	for (uint64_t i = 0; tuple && i <= index; i++)
		tuple = base_called(scope, tuple, "std::_Tuple_impl<");
	return tuple;
}

static struct value *tuple_item(struct scope *scope, struct value *tuple, uint64_t index)
{
	struct value *link = tuple_link(scope, tuple, index);
	return link ? member_at(scope, base_called(scope, link, "std::_Head_base<"), "_M_head_impl")
		    : nullptr;
}

static struct value *tuple_element(struct container *container, uint64_t index)
{
	return tuple_item(container->scope, container->only, index);
}

static bool open_tuple(struct container *container, struct value *value)
{
	container->only = value;
	container->element_at = tuple_element;
	container->summary = "std::tuple containing";
	while (tuple_link(container->scope, value, container->count))
		if (container->count == TYPE_DEPTH_MAX ||
		    !tuple_element(container, container->count++))
			return false;
	return container->count;
}

static bool open_variant(struct container *container, struct value *value)
{
	struct scope *scope = container->scope;
	struct value *storage = member_at(scope, value, "_M_u");
	uint64_t index;
	if (!storage || !number_at(container, value, "_M_index", &index) ||
	    !(container->element = type_template_argument(value->type, index)))
		return false;
	container->summary = arena_printf(scope->arena, "std::variant [index %" PRIu64 "]", index);
	container->only = value_part(scope, storage, container->element, 0, 0);
	container->element_at = only_element;
	container->count = 1;
	return true;
}

static bool open_span(struct container *container, struct value *value)
{
	container->element_at = contiguous_element;
	if (!number_at(container, value, "_M_ptr", &container->start) ||
	    !number_at(container, value, "_M_extent._M_extent_value", &container->count))
		return false;
	container->summary = arena_printf(container->scope->arena, "std::span of length %" PRIu64,
					  container->count);
	return true;
}

static bool open_unique(struct container *container, struct value *value)
{
	struct scope *scope = container->scope;
	struct value *pointer = tuple_item(scope, member_at(scope, value, "_M_t._M_t"), 0);
	/* Clang may leave the inner classes out. With the usual deleter the pointer is all there
	 * is. */
	if (!pointer && type_size(value->type) == word_size(container) &&
	    strstr(type_strip(value->type)->name, "std::default_delete<")) {
		struct type *target = type_strip(container->element);
		target = target->kind == TYPE_ARRAY ? target->target : container->element;
		pointer = word_of(container, value, type_pointer_to(target), 0);
	}
	if (!pointer || type_strip(pointer->type)->kind != TYPE_POINTER)
		return false;
	return holds_one(container, value, value_retyped(scope, pointer, type_strip(pointer->type)),
			 "");
}

static bool open_shared(struct container *container, struct value *value)
{
	struct scope *scope = container->scope;
	uint64_t block;
	uint8_t counts[8];
	if (!number_at(container, value, "_M_refcount._M_pi", &block) ||
	    (block && scope_read(scope, block + word_size(container), counts, 8) != 8))
		return false;
	const char *state = " (empty)";
	int uses = block ? (int)load_le(counts, 4) : 0,
	    weak = block ? (int)load_le(counts + 4, 4) : 0;
	if (uses)
		state = arena_printf(scope->arena, " (use count %d, weak count %" PRId64 ")", uses,
				     (int64_t)weak - 1);
	else if (block)
		state = arena_printf(scope->arena, " (expired, weak count %d)", weak);
	return holds_one(container, value, member_at(scope, value, "_M_ptr"), state);
}

static bool open_optional(struct container *container, struct value *value)
{
	uint64_t engaged;
	if (!number_at(container, value, "_M_payload._M_engaged", &engaged) || engaged > 1)
		return false;
	struct value *held = member_at(container->scope, value, "_M_payload._M_payload._M_value");
	return holds_one(container, value, engaged ? held : nullptr,
			 engaged ? "" : " [no contained value]") == engaged;
}

static const struct library_class {
	const char *name;
	enum container_kind kind;
	bool (*open)(struct container *container, struct value *value);
} classes[] = {
	{"vector", CONTAINER_SEQUENCE, open_vector},
	{"deque", CONTAINER_SEQUENCE, open_deque},
	{"span", CONTAINER_SEQUENCE, open_span},
	{"variant", CONTAINER_SEQUENCE, open_variant},
	{"tuple", CONTAINER_NUMBERED, open_tuple},
	{"list", CONTAINER_NUMBERED, open_list},
	{"set", CONTAINER_NUMBERED, open_tree},
	{"multiset", CONTAINER_NUMBERED, open_tree},
	{"unordered_set", CONTAINER_NUMBERED, open_table},
	{"unordered_multiset", CONTAINER_NUMBERED, open_table},
	{"map", CONTAINER_MAP, open_tree},
	{"multimap", CONTAINER_MAP, open_tree},
	{"unordered_map", CONTAINER_MAP, open_table},
	{"unordered_multimap", CONTAINER_MAP, open_table},
	{"unique_ptr", CONTAINER_POINTER, open_unique},
	{"shared_ptr", CONTAINER_POINTER, open_shared},
	{"weak_ptr", CONTAINER_POINTER, open_shared},
	{"optional", CONTAINER_OPTIONAL, open_optional},
};

static const struct library_class *class_of(struct type *type)
{
	const char *name = library_name(type);
	size_t length = name ? strcspn(name, "<") : 0;
	for (size_t i = 0; name && i < COUNT_OF(classes); i++)
		if (strncmp(name, classes[i].name, length) == 0 && !classes[i].name[length])
			return &classes[i];
	return nullptr;
}

bool is_library_unordered(struct type *type)
{
	const struct library_class *class = class_of(type);
	return class && class->open == open_table;
}

bool is_library_class(struct type *type)
{
	return is_library_string(type) || class_of(type);
}

bool container_open(struct scope *scope, struct value *value, struct container *container)
{
	*container = (struct container){CONTAINER_STRING, .scope = scope, .doubt = value->doubt};
	if (is_library_string(value->type))
		return open_string(container, value);
	const struct library_class *class = class_of(value->type);
	container->element = class ? type_template_argument(value->type, 0) : nullptr;
	if (class && class->open == open_tuple) /* GCC does not list its arguments */
		container->element = type_builtin(scope->evaluator, BUILTIN_VOID);
	if (!container->element || !class->open(container, value))
		return false;
	container->kind = class->kind;
	container->is_const = value_is_const(value) && class->open != open_span;
	if (!container->summary)
		container->summary = arena_printf(
			scope->arena, "std::%s with %" PRIu64 " element%s", class->name,
			container->count, container->count == 1 ? "" : "s");
	return class->kind != CONTAINER_MAP || (type_has_member(container->element, "first") &&
						type_has_member(container->element, "second"));
}

struct value *container_element(struct container *container, uint64_t index)
{
	struct scope *scope = container->scope;
	if (index >= container->count)
		return value_failing(scope, container->element,
				     error_failed("There is no element %" PRId64 " among %" PRIu64
						  ".",
						  (int64_t)index, container->count));
	struct value *element = container->element_at(container, index);
	if (!element)
		return value_failing(scope, container->element,
				     error_failed("The container's links cannot be followed."));
	element->doubt = container->doubt;
	element->within_const = container->is_const;
	return element;
}

static struct value *content_of(struct scope *scope, struct value *value, enum container_kind kind)
{
	const struct library_class *class = class_of(value->type);
	struct container container;
	return class && class->kind == kind && container_open(scope, value, &container)
		       ? container_element(&container, 0)
		       : value;
}

struct value *value_smart_pointer(struct scope *scope, struct value *value)
{
	return content_of(scope, value, CONTAINER_POINTER);
}

struct value *value_optional_content(struct scope *scope, struct value *value)
{
	return content_of(scope, value, CONTAINER_OPTIONAL);
}
