/* What the compiler recorded about calls: where they lead, and which of them are tail calls. */
#pragma once

#include "symbols/dwarf/die.h"
#include "symbols/space.h"

enum {
	TAIL_CALLS_MAX = 16, /* in one chain */
};

/* An attribute of a call site or its parameter, under its standard name or GNU's earlier one. */
bool call_site_attribute(struct die *die, unsigned name, struct attribute *attribute);
bool is_call_site_parameter(struct die *die);
/* The call that returns to a file address, given the innermost scope of the address before it. */
struct die *call_site_in(struct die *scope, uint64_t return_address);
/* The target address of the function that a direct call leads to. */
bool call_site_target(struct space *space, struct module *module, struct die *call,
		      uint64_t *target);

/*
 * The tail calls by which a call to the function at `from` must have reached the one at `to`,
 * outermost first, each as the address after its jump. Gives how many; those that only some of the
 * possible chains have are left out.
 */
size_t tail_calls_between(struct space *space, uint64_t from, uint64_t to,
			  uint64_t calls[TAIL_CALLS_MAX]);
/*
 * The same from debugging information alone, for a saved trace: between a frame that
 * `callee_address` names and its caller. Each has the places of its address less one.
 */
size_t tail_calls_under(struct space *space, uint64_t callee_address, uint64_t return_address,
			uint64_t calls[TAIL_CALLS_MAX]);
/* Whether the function at `entry` may have entered itself anew by tail calls. */
bool may_tail_call_itself(struct space *space, uint64_t entry);
