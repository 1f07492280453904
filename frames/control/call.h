/* Calling a function in the live program. */
#pragma once

#include "target/call.h"

struct control;

/*
 * Runs the function to its end and puts every register back. If it crashes, throws or is
 * interrupted, the registers are put back too, and the error says what happened. Breakpoints do
 * not stop it. The target is invalidated either way.
 */
struct error *control_call(struct control *control, const struct call *call) MUST_USE;
