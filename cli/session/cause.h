/* Why a thread crashed, in plain words. */
#pragma once

#include "cli/session/session.h"

#define CAUSE_STACK_OVERFLOW "stack overflow"

/* Gives a phrase that is constant or in `arena`; null unless the evidence supports one. */
const char *session_crash_cause(struct session *session, struct thread *thread,
				struct arena *arena);
