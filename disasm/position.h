/* Tells a function's prologue and epilogues from its body. */
#pragma once

#include "disasm/code.h"

/* Whether instructions that build the frame are still to run. `entry` is 0 if unknown. */
bool is_in_prologue(struct code *code, struct code_point at, uint64_t entry);
/* Whether this instruction or an earlier one takes the frame down, on a straight way out. */
bool is_in_epilogue(struct code *code, struct code_point at);
bool sets_frame_pointer(const struct arch *arch, const struct instruction *instruction);
