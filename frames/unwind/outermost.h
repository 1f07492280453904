/* Recognises the true end of a stack, with no symbols or tables. */
#pragma once

#include "frames/unwind/apply.h"

/* Whether a frame runs the code with which a process or thread begins. */
bool starts_process_or_thread(struct unwinder *unwinder, const struct foothold *here);
/* Whether a return address that follows no call is the one that makecontext gives a coroutine. */
bool ends_coroutine(struct unwinder *unwinder, struct module *module, struct code_point at);
/* For a frame with no rule: whether jumps alone lead to it from its file's entry point. */
bool follows_from_entry_point(struct unwinder *unwinder, const struct foothold *here);
/* Whether a step that found no caller came to what the kernel or a reset leaves in place of one. */
bool ends_at_base(struct unwinder *unwinder, const struct result *result);
