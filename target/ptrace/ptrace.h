/* Local processes as targets. */
#pragma once

#include "target/target.h"

struct launch {
	const char *program;
	const char *arguments;    /* as typed: a shell expands them and does redirections */
	char *const *environment; /* NULL for our own */
	const char *directory;    /* NULL for our own */
	const char *terminal;     /* NULL for our own */
	bool randomize;
};

/* Starts a program and stops it at its first instruction. */
struct error *ptrace_launch(const struct launch *launch, const struct reporter *reporter,
			    struct target **target) MUST_USE;
/* Attaches to every thread and stops them. */
struct error *ptrace_attach(int64_t pid, const struct reporter *reporter,
			    struct target **target) MUST_USE;
