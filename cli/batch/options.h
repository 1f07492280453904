/* The command lines of the subcommands that work through many traces. */
#pragma once

#include "cli/registry.h"

/* Exactly one of the pointers is set. A table ends with a zeroed entry. */
struct batch_option {
	const char *name;
	char letter; /* may be 0 */
	bool *flag;
	const char **text;
	double *number;
	double least, most; /* of the number */
	bool whole;
};

struct operands {
	VEC(const char *) list;
};

/*
 * Takes the options in `own`, and applies --json, --help and those that say where symbols are.
 * False if there is nothing left to do but exit with `*status`.
 */
bool batch_parse(struct cli *cli, const struct subcommand *subcommand, int argc, char **argv,
		 const struct batch_option *own, struct operands *operands, int *status);
/* Shows the complaint and the usage, and gives the exit status for a wrong call. */
int batch_misused(const struct subcommand *subcommand, const char *complaint);
