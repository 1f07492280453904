/* The DW_ constants. Systems differ in where they install libdwarf's headers. */
#pragma once

#include "config.h"

#ifdef HAVE_LIBDWARF_H
#include <dwarf.h>
#else
#include <libdwarf/dwarf.h>
#endif
