/* The text of /proc/PID/maps. */
#pragma once

#include "target/target.h"

/* Adds the mappings to `layout`, leaving out any line that is malformed or out of order. */
void maps_parse(const char *text, struct layout *layout);
