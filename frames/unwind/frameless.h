/* A quick proof that code needs no analysis, because it leaves its caller's state alone. */
#pragma once

#include "disasm/code.h"
#include "symbols/space.h"

/*
 * Whether no instruction in `span` calls, runs on past its end, or writes SP or a callee-saved
 * register but to return. Always false off x86-64. `known` remembers encodings between calls.
 */
bool code_is_frameless(struct code *code, struct span span, struct map *known);
