/* GDB's remote serial protocol as a target. */
#pragma once

#include "target/target.h"

struct rsp_options {
	int timeout_seconds;
	const struct arch *arch; /* the program's, for a stub that does not say; or NULL */
	bool extended;
};

/* `options` and `reporter` must outlive the target. */
struct error *rsp_connect(const char *address, const struct rsp_options *options,
			  const struct reporter *reporter, struct target **target) MUST_USE;
