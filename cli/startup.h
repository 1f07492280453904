/* The command line. */
#pragma once

#include "cli/registry.h"

/* A command given with -ex, or a file of them given with -x. */
struct startup_command {
	const char *text;
	bool is_file;
};

typedef VEC(struct startup_command) startup_commands;

/* Its strings point into argv. */
struct startup {
	const char *program, *core, *pid;
	const char *sysroot, *interpreter, *working_directory, *terminal, *baud;
	VEC(const char *) source_directories;
	char **arguments;             /* for the program; ends with null; or null */
	startup_commands early, late; /* before and after the files are loaded */
	bool batch, json, quiet, no_init_file, child_result, version, help;
};

/* Fills a zeroed one, which startup_free releases even after an error. */
[[nodiscard]] struct error *startup_parse(struct startup *startup, int argc, char **argv);
void startup_free(struct startup *startup);
void print_usage(struct output *out);
void print_version(struct output *out);
