#include "target/signals.h"

#include "support/alloc.h"

#include <signal.h>
#include <string.h>

enum {
	RSP_UNKNOWN = 143,
};

/* The protocol numbers 33 to 63 in one run; 32 and 64 were added to it later. */
#define REAL_TIME(n) {"SIG" #n, "Real-time event " #n, (n) + 12}

/* The strings are held in place, so that loading the program has nothing to relocate here. */
static const struct signal {
	char name[10];
	char description[25];
	uint8_t rsp;
} signals[SIGNAL_COUNT] = {
	{"0", "Signal 0", 0},
	{"SIGHUP", "Hangup", 1},
	{"SIGINT", "Interrupt", 2},
	{"SIGQUIT", "Quit", 3},
	{"SIGILL", "Illegal instruction", 4},
	{"SIGTRAP", "Trace/breakpoint trap", 5},
	{"SIGABRT", "Aborted", 6},
	{"SIGBUS", "Bus error", 10},
	{"SIGFPE", "Arithmetic exception", 8},
	{"SIGKILL", "Killed", 9},
	{"SIGUSR1", "User defined signal 1", 30},
	{"SIGSEGV", "Segmentation fault", 11},
	{"SIGUSR2", "User defined signal 2", 31},
	{"SIGPIPE", "Broken pipe", 13},
	{"SIGALRM", "Alarm clock", 14},
	{"SIGTERM", "Terminated", 15},
	{"SIGSTKFLT", "Stack fault", 143},
	{"SIGCHLD", "Child status changed", 20},
	{"SIGCONT", "Continued", 19},
	{"SIGSTOP", "Stopped (signal)", 17},
	{"SIGTSTP", "Stopped (user)", 18},
	{"SIGTTIN", "Stopped (tty input)", 21},
	{"SIGTTOU", "Stopped (tty output)", 22},
	{"SIGURG", "Urgent I/O condition", 16},
	{"SIGXCPU", "CPU time limit exceeded", 24},
	{"SIGXFSZ", "File size limit exceeded", 25},
	{"SIGVTALRM", "Virtual timer expired", 26},
	{"SIGPROF", "Profiling timer expired", 27},
	{"SIGWINCH", "Window size changed", 28},
	{"SIGIO", "I/O possible", 23},
	{"SIGPWR", "Power fail/restart", 32},
	{"SIGSYS", "Bad system call", 12},
	{"SIG32", "Real-time event 32", 77},
	REAL_TIME(33),
	REAL_TIME(34),
	REAL_TIME(35),
	REAL_TIME(36),
	REAL_TIME(37),
	REAL_TIME(38),
	REAL_TIME(39),
	REAL_TIME(40),
	REAL_TIME(41),
	REAL_TIME(42),
	REAL_TIME(43),
	REAL_TIME(44),
	REAL_TIME(45),
	REAL_TIME(46),
	REAL_TIME(47),
	REAL_TIME(48),
	REAL_TIME(49),
	REAL_TIME(50),
	REAL_TIME(51),
	REAL_TIME(52),
	REAL_TIME(53),
	REAL_TIME(54),
	REAL_TIME(55),
	REAL_TIME(56),
	REAL_TIME(57),
	REAL_TIME(58),
	REAL_TIME(59),
	REAL_TIME(60),
	REAL_TIME(61),
	REAL_TIME(62),
	REAL_TIME(63),
	{"SIG64", "Real-time event 64", 78},
};

static bool is_known(int number)
{
	return number >= 0 && number < SIGNAL_COUNT;
}

const char *signal_name(int number)
{
	return is_known(number) ? signals[number].name : "?";
}

const char *signal_description(int number)
{
	return is_known(number) ? signals[number].description : "Unknown signal";
}

int signal_named(const char *name)
{
	for (int number = 1; number < SIGNAL_COUNT; number++)
		if (!strcmp(signals[number].name, name))
			return number;
	return 0;
}

int signal_to_rsp(int number)
{
	return is_known(number) ? signals[number].rsp : RSP_UNKNOWN;
}

int signal_from_rsp(int number)
{
	for (int found = 0; found < SIGNAL_COUNT; found++)
		if (signals[found].rsp == number)
			return found;
	return SIGNAL_COUNT;
}

bool signal_is_fault(int number, int code)
{
	return code > 0 &&
	       (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE);
}
