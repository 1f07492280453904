/* Debug sections, inflated only as far as they are read. */
#pragma once

#include "symbols/binary.h"

/* A whole section, such as ".debug_frame", of the binary's debug file; empty if there is none. */
struct bytes debug_section(struct binary *binary, const char *name);
