/* Backtraces of a running process without holding it stopped. */
#pragma once

#include "cli/session/session.h"

/*
 * Makes a snapshot of the process the session's target. If some stack leads out of what was copied,
 * as a coroutine's may, it leaves no target and gives ERROR_UNSUPPORTED: attach instead.
 */
[[nodiscard]] struct error *session_snapshot(struct session *session, int64_t pid);
