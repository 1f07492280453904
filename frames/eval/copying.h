/* When a C++ object can be copied by its bytes. */
#pragma once

#include "frames/eval/contents.h"

/* Whether it is so for the purposes of calls. */
bool type_is_trivial(struct type *type);
/* Fails if storing `bytes`, a value of the same type, would not be what C++'s `=` does. */
[[nodiscard]] struct error *check_overwritable(struct scope *scope, struct value *target,
					       const uint8_t *bytes);
