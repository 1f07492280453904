#include "frames/eval/builtin.h"
#include "frames/eval/object.h"
#include "frames/eval/syntax.h"

struct error *expression_of_object(const struct value *value, const char *text,
				   struct expression **expression)
{
	if (value->storage != STORED_IN_MEMORY || value->problem)
		return error_failed("Attempt to take address of value not located in memory.");
	*expression = NEW(struct expression);
	struct arena *arena = &(*expression)->arena;
	struct value object = {value->type,
			       STORED_IN_MEMORY,
			       value->address,
			       value->bit_offset,
			       .bit_size = value->bit_size,
			       .doubt = value->doubt};
	struct node root = {OP_OBJECT, .object = value_copy(arena, &object)};
	(*expression)->root = arena_copy(arena, &root, sizeof(root));
	(*expression)->text = arena_string(arena, text);
	return nullptr;
}

void expression_destroy(struct expression *expression)
{
	if (!expression)
		return;
	arena_free(&expression->arena);
	VEC_FREE(&expression->blocks);
	free(expression);
}

const char *expression_text(const struct expression *expression)
{
	return expression->text;
}

bool expression_needs_frame(const struct expression *expression)
{
	return expression->blocks.count || expression->uses_registers;
}

bool expression_in_scope(const struct expression *expression, struct scope *scope)
{
	struct site site;
	if (!expression->blocks.count)
		return !expression->uses_registers || scope->thread;
	site_of_scope(scope, &site);
	for (size_t i = 0; i < expression->blocks.count; i++) {
		struct die *block = site_block(&site);
		while (block && block != expression->blocks.items[i])
			block = die_parent(block);
		if (!block)
			return false;
	}
	return true;
}

typedef bool node_test(const struct node *node, struct evaluator *evaluator);

static bool any_node(const struct node *node, node_test *test, struct evaluator *evaluator)
{
	for (; node; node = node->next)
		if (test(node, evaluator) || any_node(node->left, test, evaluator) ||
		    any_node(node->right, test, evaluator) ||
		    any_node(node->otherwise, test, evaluator))
			return true;
	return false;
}

static bool is_unloaded(const struct node *node, struct evaluator *evaluator)
{
	struct binary *binary =
		node->meaning.die ? die_binary(node->meaning.die) : node->meaning.binary;
	return binary && !evaluator_module(evaluator, binary);
}

bool expression_is_stale(const struct expression *expression, struct scope *scope)
{
	return any_node(expression->root, is_unloaded, scope->evaluator);
}

struct error *expression_evaluate(const struct expression *expression, struct scope *scope,
				  struct value **value)
{
	scope->doubt = nullptr;
	TRY(node_evaluate(scope, expression->root, value));
	(*value)->doubt = scope->doubt;
	return (*value)->problem ? value_fetch(scope, *value) : nullptr;
}

struct error *expression_test(const struct expression *expression, struct scope *scope, bool *truth)
{
	struct value *value;
	TRY(expression_evaluate(expression, scope, &value));
	return value_to_truth(scope, value, truth);
}

struct error *expression_watch(const struct expression *expression, struct scope *scope,
			       struct value **value, struct dependencies *dependencies)
{
	*dependencies = (struct dependencies){};
	scope->dependencies = dependencies;
	struct error *error = expression_evaluate(expression, scope, value);
	if (!error && type_strip((*value)->type)->kind == TYPE_REFERENCE)
		error = value_unreferenced(scope, *value, value);
	if (!error && (*value)->storage == STORED_IN_MEMORY) {
		/* Reading it last puts it first. */
		(*value)->fetched = false;
		error = value_fetch(scope, *value);
		dependencies->result_in_memory =
			dependencies->count && dependencies->spans[0].start == (*value)->address;
	}
	scope->dependencies = nullptr;
	return error;
}

struct error *evaluate(struct scope *scope, const char *text, struct value **value)
{
	struct expression *expression;
	TRY(expression_parse(scope, text, nullptr, &expression));
	struct error *error = expression_evaluate(expression, scope, value);
	expression_destroy(expression);
	return error;
}
