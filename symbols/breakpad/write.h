/* The records of a symbol file that name things. */
#pragma once

#include "support/text.h"
#include "symbols/binary.h"

/* The name under which Breakpad files a binary: its soname, else the last part of its path. */
const char *breakpad_module_name(struct binary *binary, struct arena *arena);
/* Appends its ID: from the build ID, or else from its first page of code. */
void breakpad_module_id(struct binary *binary, struct text *text);
/* Appends all but the STACK records, with addresses relative to `base`. */
[[nodiscard]] struct error *breakpad_write_names(struct binary *binary, uint64_t base,
						 struct text *text);
