/* Files that hold what was stripped from a binary. See also binary_debug_file. */
#pragma once

#include "symbols/binary.h"

bool binary_has_dwarf(const struct binary *binary);
/* Whether it is a debug file alone. */
bool binary_lacks_code(const struct binary *binary);
/* The symbols packed into .gnu_debugdata (MiniDebugInfo), as a binary; or null. */
struct binary *binary_mini_debug_file(struct binary *binary);
