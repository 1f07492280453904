/* C++'s implicit conversions of arguments, and which of two is the better. */
#pragma once

#include "frames/eval/contents.h"

/* From best to worst. */
enum rank {
	RANK_EXACT,
	RANK_PROMOTION,
	RANK_CONVERSION,
	RANK_USER, /* by a constructor or a conversion operator */
	RANK_ELLIPSIS,
	RANK_LOOSE, /* C++ would want a cast, as for an address typed as a number */
	RANK_NONE,
};

struct implicit_conversion {
	enum rank rank;
	unsigned demerit;      /* within its rank */
	struct type *base;     /* the base class that it leads to; or null */
	uint64_t added;        /* qualifiers, two bits for each level of pointers */
	struct type *referent; /* of the reference that is bound; or null */
	bool is_rvalue;        /* that reference is */
};

/* `value` may be a reference. */
struct implicit_conversion conversion_to(struct scope *scope, struct value *value,
					 struct type *parameter);
/* That of the object for which a method is called. */
struct implicit_conversion conversion_to_self(struct value *object, struct type *method);
/* Negative if `one` is better, positive if `other` is, and 0 if neither. */
int conversion_compare(struct scope *scope, const struct implicit_conversion *one,
		       const struct implicit_conversion *other);
/* Of two functions, `this` aside. */
bool same_parameters(struct type *left, struct type *right);
