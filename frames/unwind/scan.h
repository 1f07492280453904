/*
 * The methods that guess. Each fills the step's result and returns null, or says why it cannot.
 * With `damaged`, the frame's own return address is known to be lost.
 */
#pragma once

#include "frames/unwind/chooser.h"

const char *scan_stack(struct unwinder *unwinder, const struct foothold *here, bool damaged,
		       struct step *step);
const char *follow_frame_pointer(struct unwinder *unwinder, const struct foothold *here,
				 bool damaged, struct step *step);
