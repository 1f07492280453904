/* Rows from the STACK CFI records of a Breakpad symbol file. */
#pragma once

#include "frames/unwind/row.h"
#include "symbols/breakpad/breakpad.h"

/* As breakpad_row, for an offset in the file; `row->function` holds offsets too. */
const char *symbol_file_row(struct symbol_file *file, const struct arch *arch, uint64_t offset,
			    struct row *row);
