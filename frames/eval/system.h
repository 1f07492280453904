/* Values that the machine and the kernel have, rather than the program: registers and siginfo. */
#pragma once

#include "frames/eval/contents.h"

/* A register, or a part or a pair of them, as `$eax`, `$s1` and `$q0` are. */
struct register_view {
	int reg;
	unsigned offset, size; /* in bytes; past the register's end lies the next one */
	bool is_part;
};

bool register_view_named(const struct arch *arch, const char *name, struct register_view *view);
[[nodiscard]] struct error *register_view_value(struct scope *scope, struct register_view view,
						struct value **value);
/* Void where the thread has none. */
struct value *siginfo_value(struct scope *scope);
