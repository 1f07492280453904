/*
 * Local processes as targets. Use each from the thread that made it. SIGCHLD stays blocked in that
 * thread from the first resume until the target is destroyed.
 */
#pragma once

#include "target/live.h"

/* Starts a program and stops it at its first instruction. */
[[nodiscard]] struct error *ptrace_launch(const struct launch *launch,
					  const struct reporter *reporter, struct target **target);
/* Attaches to every thread and stops them. */
[[nodiscard]] struct error *ptrace_attach(int64_t pid, const struct reporter *reporter,
					  struct target **target);
