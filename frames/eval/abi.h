/* Where each architecture's calling convention puts arguments and results. */
#pragma once

#include "frames/eval/contents.h"

/* The registers that one call has used so far. */
struct convention {
	const struct arch *arch;
	bool soft_float; /* ARM: floating-point values go in the general registers */
	int integers, floats;
	unsigned singles; /* ARM: a bit for each s register that is taken */
};

struct placement {
	struct piece pieces[4]; /* the registers that hold it, or its first part */
	size_t count;
	bool by_reference; /* a pointer to a copy goes in its place */
	bool unknown;      /* it depends on how the function was compiled */
};

struct convention convention_of(struct evaluator *evaluator, bool is_variadic);
/* What no register takes goes on the stack. */
struct placement place_argument(struct convention *convention, struct type *type);
/* By reference means that the caller provides the memory. */
struct placement place_result(struct convention convention, struct type *type);
/* Whether copying its bytes copies the object. */
bool type_is_trivial(struct type *type);
/* Whether the compiler made the function at `entry` by changing another's parameters or result. */
bool is_altered_clone(struct binary *binary, uint64_t entry);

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
/* Of the functions that share this one's name, the one that suits the arguments best. */
struct die *choose_overload(struct scope *scope, struct die *function, struct arguments arguments);
/* With null `arguments` it only finds the method, as a function. */
[[nodiscard]] struct error *call_method(struct scope *scope, struct value *object, const char *name,
					const struct arguments *arguments, struct value **result);
