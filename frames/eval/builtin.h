/* Functions that the debugger carries out itself, so that they work on a core too. */
#pragma once

#include "frames/eval/call.h"

/* `$_streq` and its like, named without the dollar sign. `result` is null if it is none of them. */
[[nodiscard]] struct error *call_convenience_function(struct scope *scope, const char *name,
						      struct arguments arguments,
						      struct value **result);
/* The name of each; null beyond the last. */
const char *convenience_function_name(size_t index);
/*
 * `size`, `operator[]` and the other reading methods of library containers, which programs seldom
 * keep callable copies of. `result` is null if it is none of them.
 */
[[nodiscard]] struct error *call_library_method(struct scope *scope, struct value *object,
						const char *name, struct arguments arguments,
						struct value **result);
