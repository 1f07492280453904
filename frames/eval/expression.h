/* C and C++ expressions, parsed once and evaluated any number of times. */
#pragma once

#include "frames/eval/value.h"

struct expression;

/*
 * Names are bound here, in the scope's frame or at its address, so an unknown one fails now. With
 * a `rest`, parsing stops at a top-level comma or at the words `if` and `thread`, and `rest` says
 * where; without one, all of `text` must be the expression. It outlives the scope, and stays
 * right when modules move.
 */
[[nodiscard]] struct error *expression_parse(struct scope *scope, const char *text,
					     const char **rest, struct expression **expression);
/*
 * One that names the same object in memory, a bit-field too, from any scope, and reads it afresh
 * each time. `text` is only what it is shown as.
 */
[[nodiscard]] struct error *expression_of_object(const struct value *value, const char *text,
						 struct expression **expression);
/* Accepts null. */
void expression_destroy(struct expression *expression);
const char *expression_text(const struct expression *expression);
/* Whether it names a local or a register, and so means something only in its frame. */
bool expression_needs_frame(const struct expression *expression);
/* Whether the locals that it names are visible from the scope's frame. */
bool expression_in_scope(const struct expression *expression, struct scope *scope);

/* Whether a name in it belongs to a file that is not loaded any more. */
bool expression_is_stale(const struct expression *expression, struct scope *scope);

/* A local is taken from the innermost frame of its function, from the scope's level outward. */
[[nodiscard]] struct error *expression_evaluate(const struct expression *expression,
						struct scope *scope, struct value **value);
/* For conditions. */
[[nodiscard]] struct error *expression_test(const struct expression *expression,
					    struct scope *scope, bool *truth);

/* What an expression's value depends on. It lives in the scope's arena. */
struct dependencies {
	struct span *spans; /* the result's own bytes come first, if `result_in_memory` */
	size_t count;
	bool result_in_memory;
	bool registers; /* something lies in a register, so hardware cannot watch it */
};

/* Evaluates and fetches. `dependencies` is filled even on failure, as far as evaluation got. */
[[nodiscard]] struct error *expression_watch(const struct expression *expression,
					     struct scope *scope, struct value **value,
					     struct dependencies *dependencies);

/* Parses and evaluates. */
[[nodiscard]] struct error *evaluate(struct scope *scope, const char *text, struct value **value);
/* The type of an expression, without side effects, or the type that `text` names. */
[[nodiscard]] struct error *evaluate_type(struct scope *scope, const char *text, struct type **type,
					  bool *names_type);
/* Takes the arguments of `printf`: a quoted format, then expressions after commas. */
[[nodiscard]] struct error *evaluate_printf(struct scope *scope, const char *arguments,
					    struct text *output);

/* Offers the names, members or `$` variables that could replace `text` from `*start` on. */
void expression_complete(struct scope *scope, const char *text, size_t *start,
			 void (*offer)(void *context, const char *word), void *context);
