/* Walking an expression's tree. */
#include "frames/eval/builtin.h"
#include "frames/eval/member_pointer.h"
#include "frames/eval/object.h"
#include "frames/eval/overload.h"
#include "frames/eval/syntax.h"

#include <inttypes.h>

static struct error *evaluate_operand(struct scope *scope, const struct node *node,
				      struct value **value);

/* Evaluates for the type alone. */
static struct error *evaluate_dry(struct scope *scope, const struct node *node,
				  struct value **value)
{
	struct scope dry = *scope;
	dry.types_only = true;
	dry.dependencies = nullptr;
	return evaluate_operand(&dry, node, value);
}

struct error *node_type(struct scope *scope, const struct node *node, struct type **type)
{
	struct value *value;
	TRY(evaluate_dry(scope, node, &value));
	*type = value->type;
	return nullptr;
}

static struct error *evaluate_truth(struct scope *scope, const struct node *node, bool *truth)
{
	struct value *value;
	TRY(node_evaluate(scope, node, &value));
	return value_to_truth(scope, value, truth);
}

static struct value *convenience_value(struct scope *scope, const char *name)
{
	if (strcmp(name, "_siginfo") == 0)
		return siginfo_value(scope);
	if (strcmp(name, "_thread") == 0 || strcmp(name, "_gthread") == 0)
		return value_of_integer(scope, scope->thread ? scope->thread->number : 0);
	if (strcmp(name, "_inferior") == 0)
		return value_of_integer(scope, 1);
	struct convenience *convenience = convenience_named(scope->evaluator, name);
	struct value *value =
		convenience->value
			? value_copy(scope->arena, convenience->value)
			: value_of_bits(scope, type_builtin(scope->evaluator, BUILTIN_VOID), 0);
	if (type_strip(value->type)->kind == TYPE_FUNCTION)
		return value;
	*value = (struct value){
		value->type,         STORED_IN_CONVENIENCE, .convenience = convenience,
		.fetched = true,     .bytes = value->bytes, .missing = value->missing,
		.lack = value->lack, .doubt = value->doubt};
	return value;
}

static size_t count_items(const struct node *first)
{
	size_t count = 0;
	for (; first; first = first->next)
		count++;
	return count;
}

static struct error *evaluate_items(struct scope *scope, const struct node *first,
				    struct arguments *items)
{
	size_t count = count_items(first);
	*items = (struct arguments){arena_alloc(scope->arena, count * sizeof(struct value *)), 0};
	for (const struct node *node = first; node; node = node->next)
		TRY(node_evaluate(scope, node, &items->items[items->count++]));
	return nullptr;
}

static struct error *evaluate_list(struct scope *scope, const struct node *node,
				   struct value **value)
{
	struct arguments items;
	TRY(evaluate_items(scope, node->right, &items));
	struct value *widest = items.items[0];
	for (size_t i = 0; i < items.count; i++) {
		struct type *common = common_type(widest, items.items[i]);
		if (common && !type_same(widest->type, items.items[i]->type))
			widest = value_at(scope, common, 0);
		else if (!common && type_size(items.items[i]->type) > type_size(widest->type))
			widest = items.items[i];
	}
	uint8_t *bytes;
	uint64_t size = type_size(widest->type);
	*value = value_create(scope, type_array_of(widest->type, items.count), &bytes);
	TRY(value_fetch(scope, *value));
	for (size_t i = 0; i < items.count; i++) {
		const uint8_t *item;
		TRY(value_converted(scope, items.items[i], widest->type, &items.items[i]));
		TRY(value_bytes(scope, items.items[i], &item));
		memcpy(bytes + i * size, item, size);
	}
	return nullptr;
}

/* Leaves the items of a braced list as they are, for each to be converted to its own place's type.
 */
static struct error *evaluate_initializer(struct scope *scope, const struct node *node,
					  struct value **value)
{
	if (node->operation != OP_LIST)
		return node_evaluate(scope, node, value);
	size_t count = 0;
	struct value **items = arena_alloc(scope->arena, count_items(node->right) * sizeof(*items));
	for (const struct node *item = node->right; item; item = item->next)
		TRY(evaluate_initializer(scope, item, &items[count++]));
	*value = value_failing(scope,
			       type_array_of(type_builtin(scope->evaluator, BUILTIN_VOID), count),
			       error_failed("Braces initialize only an array or a structure."));
	(*value)->items = items;
	return nullptr;
}

static bool is_initialized_by(struct type *type, const struct node *node)
{
	type = type_resolve(type);
	return node->operation == OP_LIST && !type->is_incomplete && type->kind != TYPE_POINTER;
}

static struct error *dereference(struct scope *scope, struct value *pointer, int64_t index,
				 struct value **value)
{
	TRY(value_unreferenced(scope, pointer, &pointer));
	*value = value_optional_content(scope, pointer);
	if (*value != pointer)
		return nullptr;
	pointer = value_smart_pointer(scope, pointer);
	struct type *type = type_strip(pointer->type);
	if (type->kind == TYPE_ARRAY) {
		if (pointer->storage != STORED_IN_MEMORY && (uint64_t)index >= type->count)
			return error_failed("no such vector element");
		if (type_strip(type->target)->is_dynamic && !scope->types_only)
			return error_failed(
				"The length of the array's rows has been optimized out.");
		*value = (uint64_t)index < type->count || pointer->storage != STORED_IN_MEMORY
				 ? value_element(scope, pointer, (uint64_t)index)
				 : value_at(scope, type->target,
					    pointer->address +
						    (uint64_t)index * type_size(type->target));
		return nullptr;
	}
	TRY(value_decayed(scope, pointer, &pointer));
	if (type->kind == TYPE_INTEGER)
		TRY(value_cast(scope, pointer,
			       type_pointer_to(type_builtin(scope->evaluator, BUILTIN_LONG)),
			       &pointer));
	type = type_strip(pointer->type);
	if (type->kind != TYPE_POINTER)
		return error_failed("Attempt to take contents of a non-pointer value.");
	if (type_strip(type->target)->kind == TYPE_VOID)
		return error_failed("Attempt to dereference a generic pointer.");
	if (index && !type_size(type->target) && !scope->types_only)
		return error_failed("Cannot perform pointer math on an incomplete type.");
	return value_pointee(scope, pointer, index, value);
}

static struct error *invoke_method(struct scope *scope, struct value *object, const char *name,
				   bool qualified, struct arguments arguments, struct value **value)
{
	TRY(call_library_method(scope, object, name, arguments, value));
	return *value ? nullptr : call_method(scope, object, name, qualified, &arguments, value);
}

static struct error *subscript(struct scope *scope, struct value *left, struct value *right,
			       struct value **value)
{
	TRY(value_unreferenced(scope, left, &left));
	TRY(value_unreferenced(scope, right, &right));
	struct type *class = type_strip(left->type);
	struct value *elements = nullptr;
	if (type_is_record(class) && class->name && strncmp(class->name, "std::array<", 11) == 0)
		elements = value_member_named(scope, left, "_M_elems");
	if (elements)
		left = elements;
	else if (type_is_record(class) && class->is_cplusplus)
		return invoke_method(scope, left, "operator[]", false,
				     (struct arguments){&right, 1}, value);
	bool swapped = type_is_integral(left->type);
	struct value *array = swapped ? right : left, *position = swapped ? left : right;
	enum type_kind kind = type_strip(array->type)->kind;
	if (kind != TYPE_ARRAY && kind != TYPE_POINTER) {
		AUTO_TEXT struct text name = {};
		type_format(left->type, nullptr, &name);
		return error_failed("cannot subscript something of type `%s'", name.data);
	}
	int64_t index = 0;
	TRY(value_to_integer(scope, position, &index));
	return dereference(scope, array, index, value);
}

static struct error *repeat(struct scope *scope, struct value *first, struct value *times,
			    struct value **value)
{
	int64_t count = 0;
	uint64_t address;
	TRY(value_unreferenced(scope, first, &first));
	TRY(value_to_integer(scope, times, &count));
	if (!value_address(first, &address))
		return error_failed("Only values in memory can be extended with '@'.");
	if (count < 1)
		return error_failed("Invalid number %" PRId64 " of repetitions.", count);
	*value = value_at(scope, type_array_of(first->type, (uint64_t)count), address);
	return nullptr;
}

/* The record that a member is taken from: `.` and `->` both look through pointers. */
static struct error *evaluate_object(struct scope *scope, const struct node *member,
				     struct value **object)
{
	TRY(node_evaluate(scope, member->left, object));
	for (int i = 0; i < TYPE_DEPTH_MAX; i++) {
		TRY(value_unreferenced(scope, *object, object));
		if (member->name && !type_has_member((*object)->type, member->name))
			*object =
				value_optional_content(scope, value_smart_pointer(scope, *object));
		struct type *type = type_strip((*object)->type);
		if ((type->kind != TYPE_POINTER && type->kind != TYPE_ARRAY) ||
		    type_strip(type->target)->kind == TYPE_VOID)
			break;
		TRY(dereference(scope, *object, 0, object));
	}
	if (!type_is_record((*object)->type))
		return error_failed(
			"Attempt to extract a component of a value that is not a structure.");
	if (member->type && !(*object = value_base(scope, *object, member->type)))
		return error_failed("The class before `::%s' is not a base of the object.",
				    member->name);
	return nullptr;
}

static struct error *evaluate_member(struct scope *scope, const struct node *node,
				     struct value **value)
{
	struct value *object;
	TRY(evaluate_object(scope, node, &object));
	*value = value_member_named(scope, object, node->name);
	if (!*value && !type_has_member(object->type, node->name))
		*value = value_member_named(scope, value_dynamic(scope, object), node->name);
	return *value ? nullptr
		      : call_method(scope, object, node->name, node->type, nullptr, value);
}

static struct error *evaluate_field(struct scope *scope, const struct node *node,
				    struct value **value)
{
	if (node->left)
		return evaluate_member(scope, node, value);
	*value = value_member_named(scope, value_at(scope, node->type, 0), node->name);
	if (!*value)
		return error_failed("Cannot evaluate function -- may be inlined");
	return scope->types_only
		       ? nullptr
		       : error_failed("Cannot reference non-static field \"%s\"", node->name);
}

static struct error *evaluate_pointed_member(struct scope *scope, const struct node *node,
					     struct value **value, struct value **self)
{
	struct value *object, *pointer;
	TRY(evaluate_object(scope, node, &object));
	TRY(node_evaluate(scope, node->right, &pointer));
	return value_pointed_member(scope, object, pointer, value, self);
}

/* `returns` is the type that the call is cast to, if it is. */
static struct error *evaluate_call(struct scope *scope, const struct node *node,
				   struct type *returns, struct value **value)
{
	const struct node *callee = node->left;
	struct value *function = nullptr, *object;
	struct arguments arguments;
	TRY(evaluate_items(scope, node->right, &arguments));
	if (callee->operation == OP_CONVENIENCE) {
		TRY(call_convenience_function(scope, callee->name, arguments, value));
		if (*value)
			return nullptr;
	} else if (callee->operation == OP_MEMBER ||
		   (callee->operation == OP_FIELD && callee->left)) {
		TRY(evaluate_object(scope, callee, &object));
		function = value_member_named(scope, object, callee->name);
		if (!function)
			return invoke_method(scope, object, callee->name, callee->type, arguments,
					     value);
	} else if (callee->operation == OP_POINTED_MEMBER) {
		TRY(evaluate_pointed_member(scope, callee, &function, &object));
		if (object)
			arguments = arguments_after(scope, object, arguments);
	} else if (callee->meaning.kind == MEANING_FUNCTION) {
		struct meaning chosen = callee->meaning;
		TRY(choose_function(scope, &chosen.die, arguments));
		TRY(meaning_value(scope, &chosen, &function));
	}
	if (!function)
		TRY(node_evaluate(scope, callee, &function));
	return call_function(scope, function, arguments, returns, value);
}

static struct error *dynamic_cast(struct scope *scope, struct value *operand, struct type *type,
				  struct value **value)
{
	struct type *to = type_strip(type);
	struct value *object = operand;
	bool present = true;
	if ((to->kind != TYPE_POINTER && to->kind != TYPE_REFERENCE) || !type_is_record(to->target))
		return error_failed(
			"Argument to dynamic_cast must be a pointer or reference to a class.");
	if (to->kind == TYPE_POINTER) {
		TRY(value_to_truth(scope, operand, &present));
		TRY(dereference(scope, operand, 0, &object));
	}
	TRY(value_unreferenced(scope, object, &object));
	struct value *whole = present ? value_dynamic(scope, object) : nullptr;
	bool is_known = whole != object;
	object = whole ? value_base(scope, whole, to->target) : nullptr;
	if (!object && !is_known && !scope->types_only)
		return error_failed("The object has no virtual table that tells its class.");
	if (!object && to->kind == TYPE_REFERENCE && !scope->types_only)
		return error_failed("dynamic_cast failed");
	*value = value_of_bits(scope, type, object ? object->address : 0);
	return nullptr;
}

static struct error *evaluate_cast(struct scope *scope, const struct node *node,
				   struct value **value)
{
	struct value *operand;
	if (is_initialized_by(node->type, node->left)) {
		TRY(evaluate_initializer(scope, node->left, &operand));
		return value_converted(scope, operand, node->type, value);
	}
	if (node->left->operation == OP_CALL)
		TRY(evaluate_call(scope, node->left, node->type, &operand));
	else
		TRY(evaluate_operand(scope, node->left, &operand));
	enum type_kind to = type_strip(node->type)->kind;
	if (node->operation == OP_DYNAMIC_CAST)
		return dynamic_cast(scope, operand, node->type, value);
	if (to == TYPE_POINTER && type_strip(operand->type)->kind == TYPE_ARRAY)
		TRY(value_in_target(scope, operand, &operand));
	/* By way of `void *`, a pointer is not moved to a base class. */
	if (node->operation == OP_REINTERPRET && to == TYPE_POINTER)
		TRY(value_cast(scope, operand, value_of_address(scope, 0)->type, &operand));
	if (node->operation == OP_REINTERPRET && to == TYPE_REFERENCE) {
		TRY(value_pointer_to(scope, operand, &operand));
		*value = value_of_bits(scope, node->type, bits_of(operand->type, operand->bytes));
		return nullptr;
	}
	TRY(value_cast(scope, operand, node->type, value));
	(*value)->is_temporary = true;
	(*value)->within_const = (*value)->points_to_const = false;
	return nullptr;
}

static struct error *evaluate_measure(struct scope *scope, const struct node *node,
				      struct value **value)
{
	struct type *type;
	TRY(node_type(scope, node->left, &type));
	if (type_strip(type)->kind == TYPE_REFERENCE)
		type = type_strip(type)->target;
	type = type_resolve(type);
	if (type->kind == TYPE_ARRAY && type->is_dynamic)
		return error_failed("The array's length has been optimized out.");
	if ((type->is_incomplete && type->kind != TYPE_ARRAY) ||
	    (type->kind == TYPE_UNKNOWN && !type->size))
		return error_failed("The size of an incomplete or unknown type is not known.");
	if (type_size(type) > arch_word_mask(evaluator_arch(scope->evaluator)) - 1)
		return error_failed("The type is larger than memory.");
	bool narrow = evaluator_arch(scope->evaluator)->word_size == 4;
	*value = value_of_bits(scope,
			       type_builtin(scope->evaluator,
					    narrow ? BUILTIN_UNSIGNED_INT : BUILTIN_UNSIGNED_LONG),
			       node->operation == OP_SIZEOF ? type_size(type)
							    : type_alignment(type));
	return nullptr;
}

static struct error *evaluate_assignment(struct scope *scope, const struct node *node,
					 struct value **value)
{
	struct value *target, *source;
	TRY(node_evaluate(scope, node->left, &target));
	bool convenience = node->left->operation == OP_CONVENIENCE;
	if (!convenience)
		TRY(value_unreferenced(scope, target, &target));
	bool initializes =
		!convenience && !node->combines && is_initialized_by(target->type, node->right);
	TRY((initializes ? evaluate_initializer : node_evaluate)(scope, node->right, &source));
	if (node->combines)
		TRY(apply_arithmetic(scope, node->combines, target, source, &source));
	if (scope->types_only) {
		*value = convenience ? source : target;
		return nullptr;
	}
	if (convenience) {
		source = value_retyped(scope, source, source->type);
		source->doubt = scope->doubt;
		TRY(convenience_set(scope, node->left->name, source));
		*value = convenience_value(scope, node->left->name);
	} else {
		target->doubt = scope->doubt;
		TRY(value_assign(scope, target, source, value));
	}
	if (node->operation == OP_POSTFIX)
		*value = value_holding(scope, target->type, target->bytes);
	return nullptr;
}

static struct error *evaluate_conditional(struct scope *scope, const struct node *node,
					  struct value **value)
{
	bool truth = false;
	struct value *other;
	TRY(evaluate_truth(scope, node->left, &truth));
	TRY(node_evaluate(scope, truth ? node->right : node->otherwise, value));
	/* The branch that is not taken has its say in the type. */
	if (!succeeded(evaluate_dry(scope, truth ? node->otherwise : node->right, &other)))
		return nullptr;
	struct type *common = common_type(*value, other);
	bool alike =
		type_same((*value)->type, other->type) && !(*value)->bit_size && !other->bit_size;
	return common && !alike ? value_cast(scope, *value, common, value) : nullptr;
}

static struct error *evaluate_logical(struct scope *scope, const struct node *node,
				      struct value **value)
{
	bool truth = false;
	TRY(evaluate_truth(scope, node->left, &truth));
	if (node->operation == OP_NOT)
		truth = !truth;
	else if (truth == (node->operation == OP_AND))
		TRY(evaluate_truth(scope, node->right, &truth));
	*value = value_of_bits(scope, node->type, truth);
	return nullptr;
}

static struct error *evaluate_operator(struct scope *scope, const struct node *node,
				       struct value **value)
{
	struct value *left, *right;
	enum operation operation = node->operation;
	if (operation == OP_ADDRESS && node->left->operation == OP_FIELD)
		return member_pointer_to(scope, node->left->type, node->left->name, value);
	TRY((operation == OP_ADDRESS ? evaluate_operand : node_evaluate)(scope, node->left, &left));
	if (operation == OP_ADDRESS)
		return value_pointer_to(scope, left, value);
	if (operation == OP_DEREFERENCE)
		return dereference(scope, left, 0, value);
	if (!node->right)
		return apply_unary(scope, operation, left, value);
	/* The right operand may change what the left one names. */
	if (node->right->height > 1 && type_is_scalar(left->type) && operation != OP_REPEAT)
		succeeded(value_fetch(scope, left));
	TRY(node_evaluate(scope, node->right, &right));
	*value = right;
	if (operation == OP_COMMA)
		return nullptr;
	if (operation == OP_INDEX || operation == OP_REPEAT)
		return (operation == OP_INDEX ? subscript : repeat)(scope, left, right, value);
	if (operation < OP_EQUAL)
		return apply_arithmetic(scope, operation, left, right, value);
	bool truth = false;
	TRY(apply_comparison(scope, operation, left, right, &truth));
	*value = value_of_bits(scope, node->type, truth);
	return nullptr;
}

static struct error *dispatch(struct scope *scope, const struct node *node, struct value **value)
{
	switch (node->operation) {
	case OP_CONSTANT:
		*value =
			value_holding(scope, node->type,
				      arena_copy(scope->arena, node->bytes, type_size(node->type)));
		return nullptr;
	case OP_OBJECT:
		*value = value_retyped(scope, node->object, node->object->type);
		return nullptr;
	case OP_NAME:
		return meaning_value(scope, &node->meaning, value);
	case OP_TYPE:
		*value = value_at(scope, node->type, 0);
		return nullptr;
	case OP_REGISTER:
		return register_view_value(scope, node->view, value);
	case OP_HISTORY:
		return value_of_history(scope, node->number, value);
	case OP_CONVENIENCE:
		*value = convenience_value(scope, node->name);
		return nullptr;
	case OP_LIST:
		return evaluate_list(scope, node, value);
	case OP_CALL:
		return evaluate_call(scope, node, nullptr, value);
	case OP_MEMBER:
		return evaluate_member(scope, node, value);
	case OP_FIELD:
		return evaluate_field(scope, node, value);
	case OP_POINTED_MEMBER:
		return evaluate_pointed_member(scope, node, value, &(struct value *){});
	case OP_CAST:
	case OP_REINTERPRET:
	case OP_DYNAMIC_CAST:
		return evaluate_cast(scope, node, value);
	case OP_SIZEOF:
	case OP_ALIGNOF:
		return evaluate_measure(scope, node, value);
	case OP_ASSIGN:
	case OP_POSTFIX:
		return evaluate_assignment(scope, node, value);
	case OP_CONDITIONAL:
		return evaluate_conditional(scope, node, value);
	case OP_AND:
	case OP_OR:
	case OP_NOT:
		return evaluate_logical(scope, node, value);
	default:
		return evaluate_operator(scope, node, value);
	}
}

/* As node_evaluate, but the value may be of unknown type, for a cast or `&` to take. */
static struct error *evaluate_operand(struct scope *scope, const struct node *node,
				      struct value **value)
{
	TRY(dispatch(scope, node, value));
	if ((*value)->doubt)
		scope->doubt = (*value)->doubt;
	return nullptr;
}

struct error *node_evaluate(struct scope *scope, const struct node *node, struct value **value)
{
	TRY(evaluate_operand(scope, node, value));
	if (node->meaning.kind == MEANING_SYMBOL && (*value)->type->kind == TYPE_UNKNOWN)
		return error_failed("'%s' has unknown type; cast it to its declared type",
				    node->name);
	return nullptr;
}
