/* Files that hold what was stripped from a binary. See also binary_debug_file. */
#pragma once

#include "symbols/binary.h"

/* The symbols packed into .gnu_debugdata (MiniDebugInfo), as a binary; or NULL. */
struct binary *binary_mini_debug_file(struct binary *binary);
