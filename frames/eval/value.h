/* Typed values. They live in a scope's arena, and memory is read only when it is needed. */
#pragma once

#include "frames/eval/scope.h"
#include "frames/eval/type.h"

struct value;

struct type *value_type(const struct value *value);
/* Whether it is an object in target memory, and where. */
bool value_address(const struct value *value, uint64_t *address);
bool value_is_assignable(const struct value *value);
/* Why it may be wrong, having come from an unreliable frame; or NULL. */
const char *value_doubt(const struct value *value);
/* Reads it now, so that it keeps what it holds when the program runs on. */
struct error *value_fetch(struct scope *scope, struct value *value) MUST_USE;
/* The same, but one that is too large to hold is left to be read in parts. */
struct error *value_prefetch(struct scope *scope, struct value *value) MUST_USE;
/* A copy in another arena, of what has been fetched. */
struct value *value_copy(struct arena *arena, const struct value *value);
/* Compares the contents of two fetched values. */
bool value_same(const struct value *left, const struct value *right);

/* These fail for what is optimized out, unreadable or of the wrong type. */
struct error *value_to_integer(struct scope *scope, struct value *value, int64_t *result) MUST_USE;
struct error *value_to_truth(struct scope *scope, struct value *value, bool *result) MUST_USE;
/* As `x` takes it: a pointer's or integer's value, or where an array or function lies. */
struct error *value_to_address(struct scope *scope, struct value *value, uint64_t *result) MUST_USE;

/* An `int` if it fits, else a `long long`. */
struct value *value_of_integer(struct scope *scope, int64_t number);
/* A `void *`. */
struct value *value_of_address(struct scope *scope, uint64_t address);
/* A register in the scope's frame, with the type that `$name` has. */
struct error *value_of_register(struct scope *scope, int reg, struct value **value) MUST_USE;
/*
 * What `function` has just returned to the scope's thread. `value` is NULL for a void function and
 * where the ABI does not tell; `type`, the declared type, is NULL if void or unknown.
 */
struct error *value_of_return(struct scope *scope, struct die_ref function, struct type **type,
			      struct value **value) MUST_USE;
/* For `return`: converts `value` and puts it where `function` leaves its result. */
struct error *value_set_return(struct scope *scope, struct die_ref function,
			       struct value *value) MUST_USE;
/* Converts `source` and stores it. `result`, if given, gets the new value. */
struct error *value_assign(struct scope *scope, struct value *target, struct value *source,
			   struct value **result) MUST_USE;

/* Fetches it and keeps a copy as `$number`. */
struct error *history_add(struct scope *scope, struct value *value, size_t *number) MUST_USE;
size_t history_count(const struct evaluator *evaluator);
/* Sets `$name` to a copy; NULL makes it void. */
struct error *convenience_set(struct scope *scope, const char *name, struct value *value) MUST_USE;
void convenience_set_integer(struct evaluator *evaluator, const char *name, int64_t number);
/* The name of each that has been set, newest first; NULL beyond the last. */
const char *convenience_name(const struct evaluator *evaluator, size_t index);
