/* Choosing among C++ functions of one name, as the compiler does. An ambiguous call fails. */
#pragma once

#include "frames/eval/call.h"

/* Replaces `function` by the one of its name that suits the arguments best. */
[[nodiscard]] struct error *choose_function(struct scope *scope, struct die **function,
					    struct arguments arguments);
/* Among those of the object's own class; null if it has none. With null `arguments`, the first. */
[[nodiscard]] struct error *choose_method(struct scope *scope, struct value *object,
					  const char *name, const struct arguments *arguments,
					  struct die **method);
