/* Whether a call or an entry can come to a frame's PC without another call being left open. */
#pragma once

#include "frames/unwind/unwinder.h"

enum lead {
	LEAD_NO,
	LEAD_MAYBE,
	LEAD_YES,
};

/* Where a call, which may be null, entered the code that the frame is in; false if unknown. */
bool entry_of_call(struct unwinder *unwinder, const struct instruction *call,
		   const struct foothold *here, struct code_point *entry);
enum lead call_leads_to(struct unwinder *unwinder, const struct instruction *call,
			const struct foothold *here);
/* Passing only calls that can return; with `far`, through tail calls too. */
bool entry_leads_to(struct unwinder *unwinder, struct code_point entry, const struct foothold *here,
		    bool far);
