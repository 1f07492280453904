/* Linux's signals, which are numbered alike on every supported architecture. */
#pragma once

enum {
	SIGNAL_COUNT = 65,
};

/* Such as "SIGSEGV" and "Segmentation fault", in GDB's words. Never NULL. */
const char *signal_name(int number);
const char *signal_description(int number);
/* 0 for an unknown name. */
int signal_named(const char *name);
