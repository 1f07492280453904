/* Core files as targets. */
#pragma once

#include "target/target.h"

/* Opens a core, compressed or not; "-" is standard input. */
[[nodiscard]] struct error *core_open(const char *path, const struct reporter *reporter,
				      struct target **target);
/* Whether the file looks like something for core_open, rather than a program. */
bool core_recognize(const char *path);
/* The path that core_open was given; null for standard input or any other kind of target. */
const char *core_path(const struct target *target);
