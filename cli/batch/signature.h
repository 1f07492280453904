/* What makes two crashes the same crash. */
#pragma once

#include "cli/batch/saved.h"

/*
 * Appends the signal and the first few distinct functions that matter, as in "SIGSEGV in parse <
 * load < main". `signal` and `cause` may be null.
 */
void signature_add(struct text *signature, const char *signal, const char *cause,
		   const struct frame_views *frames);
