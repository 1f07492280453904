/* How the library, which never prints, reaches the person using it. */
#pragma once

#include "support/alloc.h"

/* Any callback may be null, and so may a pointer to the whole. */
struct reporter {
	void (*warn)(void *context, const char *message);
	/* `total` is 0 when unknown; a null `task` ends the display. */
	void (*progress)(void *context, const char *task, uint64_t done, uint64_t total);
	/* Whether Ctrl-C is pending. Slow loops ask, and give up with ERROR_INTERRUPTED. */
	bool (*interrupted)(void *context);
	void *context;
};

void report_warning(const struct reporter *reporter, const char *format, ...) PRINTF_LIKE(2, 3);
void report_progress(const struct reporter *reporter, const char *task, uint64_t done,
		     uint64_t total);
bool report_interrupted(const struct reporter *reporter);
