#include "frames/eval/object.h"
#include "frames/eval/syntax.h"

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

static bool names_unloaded(struct evaluator *evaluator, const struct node *node)
{
	for (; node; node = node->next) {
		struct binary *binary =
			node->meaning.die ? die_binary(node->meaning.die) : node->meaning.binary;
		if ((binary && !evaluator_module(evaluator, binary)) ||
		    names_unloaded(evaluator, node->left) ||
		    names_unloaded(evaluator, node->right) ||
		    names_unloaded(evaluator, node->otherwise))
			return true;
	}
	return false;
}

bool expression_is_stale(const struct expression *expression, struct scope *scope)
{
	return names_unloaded(scope->evaluator, expression->root);
}

struct error *expression_evaluate(const struct expression *expression, struct scope *scope,
				  struct value **value)
{
	scope->doubt = NULL;
	TRY(node_evaluate(scope, expression->root, value));
	(*value)->doubt = scope->doubt;
	return (*value)->problem ? value_fetch(scope, *value) : NULL;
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
	*dependencies = (struct dependencies){0};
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
	scope->dependencies = NULL;
	return error;
}

struct error *evaluate(struct scope *scope, const char *text, struct value **value)
{
	struct expression *expression;
	TRY(expression_parse(scope, text, NULL, &expression));
	struct error *error = expression_evaluate(expression, scope, value);
	expression_destroy(expression);
	return error;
}
