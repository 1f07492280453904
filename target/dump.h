/* Writing a stopped process as an ELF core file. */
#pragma once

#include "target/target.h"

/*
 * Like the kernel, it leaves out the unchanged code and constants of files, and what the program
 * has marked as not to be dumped. The file is private, appears only when complete, and replaces
 * nothing but another core.
 */
[[nodiscard]] struct error *target_dump(struct target *target, const char *path);
