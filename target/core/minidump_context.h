/* A thread's registers as a minidump stores them. */
#pragma once

#include "target/arch/arch.h"

/* The bytes of a register within a context; empty if the context lacks it. */
struct bytes minidump_register(const struct arch *arch, struct bytes context, int reg);
