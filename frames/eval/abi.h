/* Where each architecture's calling convention puts arguments and results. */
#pragma once

#include "frames/eval/contents.h"

/* The registers that one call has used so far. */
struct convention {
	const struct arch *arch;
	bool soft_float;        /* ARM: floating-point values go in the general registers */
	bool may_split_vectors; /* ARM: as Clang does without NEON, against the standard */
	int integers, floats;
	unsigned singles;     /* ARM: a bit for each s register that is taken */
	bool floats_on_stack; /* ARM: one has found no room in those */
};

struct placement {
	struct piece pieces[8]; /* that hold it, or its first part: registers, and padding */
	size_t count;
	bool by_reference;   /* a pointer to a copy goes in its place */
	const char *unknown; /* says so, if it depends on how the function was compiled */
};

/* `function` is null if it is not described. */
struct convention convention_of(struct scope *scope, struct die *function, bool is_variadic);
/* What no register takes goes on the stack. */
struct placement place_argument(struct convention *convention, struct type *type);
/* That of its place on the stack. */
uint64_t argument_alignment(const struct arch *arch, struct type *type);
/* By reference means that the caller provides the memory. */
struct placement place_result(struct convention convention, struct type *type);
/* Whether the compiler made the function at `entry` by changing another's parameters or result. */
bool is_altered_clone(struct binary *binary, uint64_t entry);
