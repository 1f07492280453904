/* Writing a stopped process as an ELF core file. */
#pragma once

#include "target/target.h"

enum {
	/*
	 * A flag of our cores' segments, and so of their mappings: it is constant but had been
	 * written to, and may differ from its file.
	 */
	MAPPING_CHANGED = 1 << 23,
};

/*
 * Like the kernel, it leaves out the unchanged code and constants of files, and what the program
 * has marked as not to be dumped. The file is private, appears only when complete, and replaces
 * nothing but another core.
 */
[[nodiscard]] struct error *target_dump(struct target *target, const char *path);
