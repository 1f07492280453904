/* The names of Linux's system calls. */
#pragma once

#include "support/arena.h"
#include "target/arch/arch.h"

/* Null for an unknown number. */
const char *syscall_name(const struct arch *arch, int64_t number, struct arena *arena);
/* Takes a name or a number; -1 if it is neither. */
int syscall_number(const struct arch *arch, const char *name);
