/* Linux's signals, which are numbered alike on every supported architecture. */
#pragma once

enum {
	LINUX_SIGINT = 2,
	LINUX_SIGTRAP = 5,
	LINUX_SIGSTOP = 19,
	FIRST_REALTIME_SIGNAL = 32,
	SIGNAL_COUNT = 65,
};

/* Such as "SIGSEGV" and "Segmentation fault", in GDB's words. Never null. */
const char *signal_name(int number);
const char *signal_description(int number);
/* Whether, with this si_code, it is the kernel's answer to an instruction. */
bool signal_is_fault(int number, int code);
/* 0 for an unknown name. */
int signal_named(const char *name);
/* The remote protocol has GDB's own numbers. One that Linux lacks becomes SIGNAL_COUNT. */
int signal_to_rsp(int number);
int signal_from_rsp(int number);
