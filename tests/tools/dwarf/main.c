/*
 * usage: run PROGRAM. Answers the questions on stdin, each with some lines and then an empty one:
 *   at ADDRESS       function, file and line, innermost first
 *   break|list SPEC  address, function, file and line of each location
 *   find NAME        tag and qualified name of each exact match
 *   names [PREFIX]   every function, variable and type
 */
#include <inttypes.h>
#include <stdio.h>

#include "symbols/dwarf/names.h"
#include "symbols/linespec.h"
#include "symbols/place.h"

enum {
	DEFINITIONS = NAME_FUNCTION | NAME_VARIABLE | NAME_TYPE | NAME_TAG | NAME_ENUMERATOR,
};

static void print_source(const char *function, const char *file, unsigned line)
{
	printf("%s\t%s\t%u\n", function ? function : "??", file ? file : "??", line);
}

static void print_locations(struct space *space, const char *spec, enum linespec_use use)
{
	AUTO_VEC code_locations locations = {};
	struct error *error = linespec_resolve(space, nullptr, spec, use, nullptr, &locations);
	if (error)
		puts(error->message);
	error_destroy(error);
	VEC_EACH(location, &locations) {
		printf("%#" PRIx64 "\t", location->address);
		print_source(location->function, location->file.name, location->line);
	}
}

static bool print_name(void *context [[maybe_unused]], const char *name,
		       enum name_kind kind [[maybe_unused]], struct die_ref die [[maybe_unused]])
{
	return puts(name) >= 0;
}

static void answer(struct space *space, const char *verb, const char *operand)
{
	struct binary *binary = module_binary(space->program);
	if (strcmp(verb, "at") == 0) {
		struct places places =
			space_instruction_places(space, strtoull(operand, nullptr, 0));
		for (const struct place *at = places.items; at < places.items + places.count; at++)
			print_source(at->function, at->path, at->line);
	} else if (strcmp(verb, "find") == 0) {
		struct dies dies = names_find(binary, operand, DEFINITIONS, MATCH_EXACT);
		for (size_t i = 0; i < dies.count; i++)
			printf("%#x\t%s\n", die_tag(dies.items[i]),
			       die_qualified_name(dies.items[i]));
	} else if (strcmp(verb, "names") == 0) {
		names_each_starting(binary, operand, DEFINITIONS, print_name, nullptr);
	} else {
		print_locations(space, operand,
				strcmp(verb, "list") == 0 ? LINESPEC_LIST : LINESPEC_BREAK);
	}
	puts("");
}

static void warn(void *context [[maybe_unused]], const char *message)
{
	fprintf(stderr, "%s\n", message);
}

int main(int argc, char **argv)
{
	const struct reporter reporter = {.warn = warn};
	struct store *store = store_create(&reporter);
	struct space *space = space_create(store, &reporter);
	bool opened = argc == 2 && succeeded(space_set_program(space, argv[1]));
	for (char line[512]; opened && fgets(line, sizeof(line), stdin);) {
		*strchrnul(line, '\n') = '\0';
		char *operand = strchrnul(line, ' ');
		if (*operand)
			*operand++ = '\0';
		answer(space, line, operand);
	}
	space_destroy(space);
	store_destroy(store);
	return !opened;
}
