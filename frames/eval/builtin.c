#include "frames/eval/builtin.h"

#include "frames/eval/formatter.h"
#include "frames/eval/object.h"
#include "frames/eval/syntax.h"

static struct error *string_length(struct scope *scope, struct value **arguments,
				   struct value **result)
{
	AUTO_TEXT struct text string = {};
	TRY(value_to_string(scope, arguments[0], UINT64_MAX, &string));
	*result = value_of_integer(scope, (int64_t)string.length);
	return nullptr;
}

static struct error *strings_equal(struct scope *scope, struct value **arguments,
				   struct value **result)
{
	AUTO_TEXT struct text one = {}, other = {};
	TRY(value_to_string(scope, arguments[1], UINT64_MAX, &other));
	TRY(value_to_string(scope, arguments[0], other.length + 1, &one));
	*result = value_of_integer(
		scope, one.length == other.length &&
			       memcmp(text_string(&one), text_string(&other), one.length) == 0);
	return nullptr;
}

static struct error *memory_equal(struct scope *scope, struct value **arguments,
				  struct value **result)
{
	const uint8_t *bytes[2];
	int64_t size = 0;
	TRY(value_to_integer(scope, arguments[2], &size));
	struct type *type =
		type_array_of(type_builtin(scope->evaluator, BUILTIN_CHAR), (uint64_t)size);
	for (int i = 0; i < 2; i++) {
		struct value *block = arguments[i];
		uint64_t address = 0;
		if (type_strip(block->type)->kind == TYPE_ARRAY) {
			block = value_part(scope, block, type, 0, 0);
		} else {
			TRY(value_to_address(scope, block, &address));
			block = value_at(scope, type, address);
		}
		TRY(value_bytes(scope, block, &bytes[i]));
	}
	*result = value_of_integer(scope, memcmp(bytes[0], bytes[1], (size_t)size) == 0);
	return nullptr;
}

static struct error *is_void(struct scope *scope, struct value **arguments, struct value **result)
{
	*result = value_of_integer(scope, type_strip(arguments[0]->type)->kind == TYPE_VOID);
	return nullptr;
}

static struct error *nth_element(struct scope *scope, struct value **arguments,
				 struct value **result)
{
	struct container container;
	int64_t index = 0;
	TRY(value_unreferenced(scope, arguments[0], result));
	TRY(value_to_integer(scope, arguments[1], &index));
	if (!container_open(scope, *result, &container))
		return error_failed("The first argument of $_element is not a container.");
	*result = container_element(&container, (uint64_t)index);
	return nullptr;
}

static const struct {
	const char *name;
	size_t argument_count;
	struct error *(*call)(struct scope *scope, struct value **arguments, struct value **result);
} functions[] = {
	{"_element", 2, nth_element}, {"_isvoid", 1, is_void},       {"_memeq", 3, memory_equal},
	{"_streq", 2, strings_equal}, {"_strlen", 1, string_length},
};

const char *convenience_function_name(size_t index)
{
	return index < COUNT_OF(functions) ? functions[index].name : nullptr;
}

struct error *call_convenience_function(struct scope *scope, const char *name,
					struct arguments arguments, struct value **result)
{
	*result = nullptr;
	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		if (strcmp(name, functions[i].name) != 0)
			continue;
		if (arguments.count != functions[i].argument_count)
			return error_failed("$%s takes %zu argument(s).", name,
					    functions[i].argument_count);
		return functions[i].call(scope, arguments.items, result);
	}
	return nullptr;
}

static struct error *find_in_map(struct scope *scope, struct container *map, struct value *key,
				 struct value **result)
{
	for (uint64_t i = 0; i < map->count; i++) {
		struct value *pair = container_element(map, i);
		struct value *own = value_member_named(scope, pair, "first");
		bool same = scope->types_only;
		if (report_interrupted(scope->evaluator->space->reporter))
			return error_create(ERROR_INTERRUPTED, "Quit");
		if (!own || i >= VALUE_SIZE_MAX)
			return error_failed("The map is too large or damaged to search.");
		if (!same)
			TRY(apply_comparison(scope, OP_EQUAL, own, key, &same));
		*result = value_member_named(scope, pair, "second");
		if (same)
			return nullptr;
	}
	return error_failed("The map has no such key.");
}

static struct error *subscript(struct scope *scope, struct container *container, struct value *key,
			       struct value **result)
{
	int64_t index = 0;
	if (container->kind == CONTAINER_MAP)
		return find_in_map(scope, container, key, result);
	TRY(value_to_integer(scope, key, &index));
	if (container->kind == CONTAINER_POINTER)
		return value_pointee(scope, container->only, index, result);
	*result = container_element(container, (uint64_t)index);
	return nullptr;
}

struct error *call_library_method(struct scope *scope, struct value *object, const char *name,
				  struct arguments arguments, struct value **result)
{
	struct evaluator *evaluator = scope->evaluator;
	struct container container;
	*result = nullptr;
	if (!container_open(scope, object, &container))
		return nullptr;
	if (arguments.count == 1 && (strcmp(name, "operator[]") == 0 || strcmp(name, "at") == 0))
		return subscript(scope, &container, arguments.items[0], result);
	if (arguments.count)
		return nullptr;
	bool holds_one =
		container.kind == CONTAINER_POINTER || container.kind == CONTAINER_OPTIONAL;
	if (strcmp(name, "size") == 0 || strcmp(name, "length") == 0)
		*result = value_of_bits(scope, type_builtin(evaluator, BUILTIN_UNSIGNED_LONG),
					container.count);
	else if (strcmp(name, holds_one ? "has_value" : "empty") == 0)
		*result = value_of_bits(scope, type_builtin(evaluator, BUILTIN_BOOL),
					holds_one == (container.count > 0));
	else if (strcmp(name, holds_one ? "get" : "front") == 0 ||
		 strcmp(name, holds_one ? "value" : "back") == 0)
		*result = container_element(&container, *name == 'b' ? container.count - 1 : 0);
	else if (container.kind == CONTAINER_STRING &&
		 (strcmp(name, "c_str") == 0 || strcmp(name, "data") == 0))
		*result = value_of_bits(scope, type_pointer_to(container.element), container.start);
	return nullptr;
}
