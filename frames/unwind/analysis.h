/* Unwinding by code analysis: which derivations to make, and when they amount to proof. */
#pragma once

#include "frames/unwind/apply.h"

/* Cached in the frame's spot. A table's `opinion`, which may be null, can serve as one half of the
 * proof. */
const struct analysis *analyse(struct unwinder *unwinder, const struct foothold *here,
			       const struct result *opinion);

/* The bounds of the function around a point, from the code alone. */
bool analysis_function(struct unwinder *unwinder, struct code_point at, struct span *bounds);
