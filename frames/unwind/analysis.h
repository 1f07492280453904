/* Unwinding by code analysis: which derivations to make, and when they amount to proof. */
#pragma once

#include "frames/unwind/apply.h"

/* Cached in the frame's spot. A table's `opinion`, which may be null, can serve as one half of the
 * proof. */
const struct analysis *analyse(struct unwinder *unwinder, const struct foothold *here,
			       const struct result *opinion);

enum lead {
	LEAD_NO,
	LEAD_MAYBE,
	LEAD_YES,
};

/* Whether a call can come to a frame's PC without another call being left open. */
enum lead call_leads_to(struct unwinder *unwinder, const struct instruction *call,
			const struct foothold *here);
/* The same from an entry; with `far`, through tail calls too. */
enum lead entry_leads_to(struct unwinder *unwinder, struct code_point entry,
			 const struct foothold *here, bool far);
/* The bounds of the function around a point, from the code alone. */
bool analysis_function(struct unwinder *unwinder, struct code_point at, struct span *bounds);
