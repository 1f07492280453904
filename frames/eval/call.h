/* Calling the program's functions and methods. */
#pragma once

#include "frames/eval/contents.h"

/* The address of a function as the program would have it in a pointer. */
uint64_t code_pointer(struct space *space, uint64_t address);

struct arguments {
	struct value **items;
	size_t count;
};

/* A new list, in the scope's arena, with `self` before the others. */
struct arguments arguments_after(struct scope *scope, struct value *self, struct arguments others);
/* `returns`, which may be null, is for a function without debugging information. */
[[nodiscard]] struct error *call_function(struct scope *scope, struct value *function,
					  struct arguments arguments, struct type *returns,
					  struct value **result);
/* Copies a value that is not in the target's memory to a block from its `malloc`. */
[[nodiscard]] struct error *value_in_target(struct scope *scope, struct value *value,
					    struct value **result);
/* Its place in the virtual table, in words; false if it is not a virtual method. */
bool method_slot(struct die *method, uint64_t *index);
/*
 * With null `arguments` it only finds the method, as a function. One that was `qualified` by its
 * class is not looked up in the virtual table.
 */
[[nodiscard]] struct error *call_method(struct scope *scope, struct value *object, const char *name,
					bool qualified, const struct arguments *arguments,
					struct value **result);
