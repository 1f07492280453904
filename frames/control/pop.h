/* Making a frame return at once, without running the rest of it. */
#pragma once

#include "frames/control/control.h"
#include "frames/eval/value.h"

/*
 * Discards the scope's frame and those within it, leaving `result`, which may be null, as its
 * value. It refuses, and changes nothing, unless the caller's registers are known for certain.
 */
[[nodiscard]] struct error *control_pop_frame(struct controller *control, struct scope *scope,
					      struct value *result);
