/* Linux's siginfo_t, as a target of any architecture stores it. */
#pragma once

#include "target/target.h"

/* Fills in the rest of `info` if `raw` describes the signal `info->number`; else gives false. */
bool signal_info_decode(const struct arch *arch, struct bytes raw, struct signal_info *info);
