/* Linux minidumps, as Breakpad, Crashpad and LLDB write them, as targets. */
#pragma once

#include "target/target.h"

bool minidump_recognize(struct bytes start);
/* Takes over `contents`, even on failure, and releases it with file_unmap. */
[[nodiscard]] struct error *minidump_open(const char *path, struct bytes contents,
					  const struct reporter *reporter, struct target **target);
/* The path that it was opened with; null for any other kind of target. */
const char *minidump_path(const struct target *target);
