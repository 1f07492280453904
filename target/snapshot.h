/* A running process as it was at one instant. The process is stopped only while it is copied. */
#pragma once

#include "target/target.h"

enum snapshot_content {
	SNAPSHOT_STACKS,
	SNAPSHOT_STACKS_AND_DATA, /* also thread names and small writable mappings, for arguments */
};

/* The result is read like a core. Writable memory that was not copied is absent from it. */
[[nodiscard]] struct error *snapshot_take(int64_t pid, enum snapshot_content content,
					  const struct reporter *reporter, struct target **target);
bool target_is_snapshot(const struct target *target);
/* Replaces the threads, memory and layout of a snapshot with the process's present ones. */
[[nodiscard]] struct error *snapshot_retake(struct target *target);
