/* Where the function of a frame starts, in code that has no names. */
#pragma once

#include "frames/unwind/stack.h"

/* `caller` may be null. False if neither tables, code nor the caller's call show a start. */
bool frame_entry(struct unwinder *unwinder, const struct frame *frame, const struct frame *caller,
		 uint64_t *entry);
