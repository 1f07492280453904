/* Linux's siginfo_t, as a target of any architecture stores it. */
#pragma once

#include "target/target.h"

/* Takes si_code, and si_addr where that code gives the signal `info->number` one. */
void signal_info_set_cause(struct signal_info *info, int code, uint64_t address);
/* Fills in the rest of `info` if `raw` describes the signal `info->number`; else gives false. */
bool signal_info_decode(const struct arch *arch, struct bytes raw, struct signal_info *info);
/* The process ID in a decoded signal that some process sent. */
int64_t signal_sender(const struct arch *arch, const struct signal_info *info);
