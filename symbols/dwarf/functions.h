/* Every function that has code, found without loading the entries around it. */
#pragma once

#include "symbols/dwarf/die.h"

typedef void function_visitor(void *context, struct die *function);
/* Visits the subprograms that have code under a unit's root, nested ones included. */
void unit_each_function(struct die *root, function_visitor *visit, void *context);
