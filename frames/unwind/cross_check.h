/* Checks the row of a table against the code. */
#pragma once

#include "frames/unwind/apply.h"

/*
 * `result` is what the entry's row gives for the frame; it is redone if the code completes the row.
 * Gives the reason to pass the table over, or null; sets `doubt` if it stands without proof.
 */
const char *cross_check(struct unwinder *unwinder, const struct foothold *here, enum method method,
			struct table_entry *entry, struct result *result, const char **doubt);
/* Whether the code agrees with a table that says that the frame has no caller. */
bool may_be_outermost(struct unwinder *unwinder, const struct foothold *here);
