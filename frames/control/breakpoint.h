/* Breakpoints, watchpoints and catchpoints as users see them. */
#pragma once

#include "support/vec.h"
#include "target/live.h"

enum breakpoint_kind {
	BREAK_SOFTWARE,
	BREAK_HARDWARE,
	BREAK_DPRINTF, /* prints and goes on */
	WATCH_WRITE,
	WATCH_READ,
	WATCH_ACCESS,
	CATCH_SYSCALL,
	CATCH_FORK,
	CATCH_VFORK,
	CATCH_EXEC,
	CATCH_THROW,
	CATCH_RETHROW,
	CATCH_CATCH,
};

/* One address of a breakpoint. Its strings are owned, and null where unknown. */
struct site {
	uint64_t address;
	enum isa isa;
	bool enabled;
	bool unfit; /* the condition means nothing here, which disables it */
	char *function, *file, *path;
	unsigned line;
	size_t inline_depth; /* how many inlined frames start here inside the function that was
				meant */
	unsigned trap_size;  /* as in struct trap; 0 until it is first inserted */
	unsigned passes;     /* since the last halt */
	bool resolver;       /* an ifunc's: what it returns becomes a site */
	struct expression *condition; /* parsed here, on first use */
};

typedef VEC(struct site) site_list;

/* Its strings are owned. Front ends only read it, and change it through the session. */
struct breakpoint {
	int number;
	enum breakpoint_kind kind;
	bool enabled;
	bool temporary;  /* deleted when it stops the program */
	bool once;       /* disabled when it stops the program */
	char *spec;      /* the location, watched expression or system calls, as given; or "" */
	char *condition; /* or null */
	char *commands;  /* lines for the front end to run at a stop; or null */
	char *format;    /* dprintf's `"FORMAT", ARGUMENTS`; or null */
	int thread;      /* the number of the only thread that it stops; or 0 */
	uint64_t hits, ignore_count;
	site_list sites;     /* by address; none while pending, or if it is not on code */
	site_list dormant;   /* disabled sites of modules that went, by offset in the module */
	VEC(int) syscalls;   /* those caught; none means all */
	struct watch *watch; /* for watchpoints */
	bool sites_changed;  /* and that is yet to be reported */
	char *canonical;     /* `spec`, made independent of the current source file */
};

/* What GDB's table calls it, such as "hw watchpoint". */
const char *breakpoint_kind_name(enum breakpoint_kind kind);

static inline bool breakpoint_is_watch(const struct breakpoint *breakpoint)
{
	return breakpoint->kind >= WATCH_WRITE && breakpoint->kind <= WATCH_ACCESS;
}

static inline bool breakpoint_is_catch(const struct breakpoint *breakpoint)
{
	return breakpoint->kind >= CATCH_SYSCALL;
}

/* Whether it waits for a library that has its location. */
static inline bool breakpoint_is_pending(const struct breakpoint *breakpoint)
{
	return breakpoint->kind <= BREAK_DPRINTF && !breakpoint->sites.count;
}
