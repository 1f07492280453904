/* Typed values. They live in a scope's arena, and memory is read only when it is needed. */
#pragma once

#include "frames/eval/scope.h"
#include "frames/eval/type.h"

struct value;

struct type *value_type(const struct value *value);
/* Whether it is an object in target memory, and where. */
bool value_address(const struct value *value, uint64_t *address);
bool value_is_assignable(const struct value *value);
/* Why it may be wrong, having come from an unreliable frame; or null. */
const char *value_doubt(const struct value *value);
/* Reads it now, so that it keeps what it holds when the program runs on. */
[[nodiscard]] struct error *value_fetch(struct scope *scope, struct value *value);
/* The same, but one that is too large to hold is left to be read in parts. */
[[nodiscard]] struct error *value_prefetch(struct scope *scope, struct value *value);
/* Fetches it, and fails unless every bit is known. */
[[nodiscard]] struct error *value_bytes(struct scope *scope, struct value *value,
					const uint8_t **bytes);
/* A copy in another arena, of what has been fetched. */
struct value *value_copy(struct arena *arena, const struct value *value);
/* Compares the contents of two fetched values. */
bool value_same(const struct value *left, const struct value *right);

/* These fail for what is optimized out, unreadable or of the wrong type. */
[[nodiscard]] struct error *value_to_integer(struct scope *scope, struct value *value,
					     int64_t *result);
[[nodiscard]] struct error *value_to_truth(struct scope *scope, struct value *value, bool *result);
/* As `x` takes it: a pointer's or integer's value, or where an array or function lies. */
[[nodiscard]] struct error *value_to_address(struct scope *scope, struct value *value,
					     uint64_t *result);

/* An integer or pointer with these low bits. */
struct value *value_of_bits(struct scope *scope, struct type *type, uint64_t bits);
/* An `int` if it fits, else a `long long`. */
struct value *value_of_integer(struct scope *scope, int64_t number);
/* A `void *`. */
struct value *value_of_address(struct scope *scope, uint64_t address);
/* A register in the scope's frame, with the type that `$name` has. */
[[nodiscard]] struct error *value_of_register(struct scope *scope, int reg, struct value **value);
/* The same by its name without the `$`, which may be that of a part. Null if there is none. */
[[nodiscard]] struct error *value_of_register_named(struct scope *scope, const char *name,
						    struct value **value);
/*
 * What `function` has just returned to the scope's thread. `value` is null for a void function and
 * where the ABI does not tell; `type`, the declared type, is null if void or unknown.
 */
[[nodiscard]] struct error *value_of_return(struct scope *scope, struct die_ref function,
					    struct type **type, struct value **value);
/* For `return`: converts `value` and puts it where `function` leaves its result. */
[[nodiscard]] struct error *value_set_return(struct scope *scope, struct die_ref function,
					     struct value *value);
/* Converts `source` and stores it. `result`, if given, gets the new value. */
[[nodiscard]] struct error *value_assign(struct scope *scope, struct value *target,
					 struct value *source, struct value **result);

/* Fetches it and keeps a copy as `$number`. */
[[nodiscard]] struct error *history_add(struct scope *scope, struct value *value, size_t *number);
size_t history_count(const struct evaluator *evaluator);
/* Sets `$name` to a copy; null makes it void. */
[[nodiscard]] struct error *convenience_set(struct scope *scope, const char *name,
					    struct value *value);
void convenience_set_integer(struct evaluator *evaluator, const char *name, int64_t number);
/* The name of each that has been set, newest first; null beyond the last. */
const char *convenience_name(const struct evaluator *evaluator, size_t index);
