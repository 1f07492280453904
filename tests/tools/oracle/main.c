/*
 * Steps a program from its entry point to its exit, and at every instruction compares cairn's
 * frames with the calls that were really made.
 *
 * usage: run [-r STUB] [-s SYSROOT] [-d STORE] [-i PERIOD] [-f] PROGRAM [COPY METHODS]...
 *   -r  the program waits in this stub; otherwise it is started here
 *   -d  look for Breakpad symbol files here
 *   -i  interrupt it with a signal every PERIOD instructions; see tests/programs/oracle.h
 *   -f  compare the callee-saved floating-point registers too
 *
 * Each COPY is the program with more or less of its symbols and tables, unwound by METHODS.
 * The output is the misses, then a line of JSON for each copy.
 */
#include "symbols/symtab.h"
#include "target/ptrace/ptrace.h"
#include "target/rsp/rsp.h"
#include "view.h"

#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
	STEPS_MAX = 1000000,
};

struct oracle {
	const char *program, *stub;
	struct rsp_options rsp;
	unsigned period;
	struct store *store;
	struct shadow shadow;
	VEC(struct view) views;
};

static struct error *start_program(struct oracle *oracle)
{
	struct shadow *shadow = &oracle->shadow;
	struct launch launch = {.program = oracle->program, .arguments = ""};
	TRY(oracle->stub ? rsp_connect(oracle->stub, &oracle->rsp, nullptr, &shadow->target)
			 : ptrace_launch(&launch, nullptr, &shadow->target));
	uint64_t entry;
	if (!target_auxv(shadow->target, AT_ENTRY, &entry))
		return error_failed("The program has no entry point.");
	TRY(shadow_run_to(shadow, entry, 0));
	target_invalidate_layout(shadow->target);
	TRY(space_set_program(shadow->space, oracle->program));
	TRY(space_set_target(shadow->space, shadow->target));
	VEC_EACH(view, &oracle->views)
		TRY(view_open(view, oracle->store, shadow->target));
	return nullptr;
}

static struct error *find_function(struct space *space, const char *name, uint64_t *pointer)
{
	struct symbol symbol;
	if (!symtab_named(module_binary(space->program), name, &symbol))
		return error_failed("The program has no %s.", name);
	*pointer = (symbol.address + space->program->bias) | symbol.thumb;
	return nullptr;
}

static bool is_in_handler(struct shadow *shadow)
{
	VEC_EACH(frame, &shadow->callers)
		if (frame->kind == SHADOW_INTERRUPTED)
			return true;
	return false;
}

static struct error *step_to_exit(struct oracle *oracle)
{
	static const int signals[] = {SIGUSR1, SIGUSR2, SIGALRM};
	struct shadow *shadow = &oracle->shadow;
	uint64_t handler = 0, ready = 0;
	if (oracle->period) {
		TRY(find_function(shadow->space, "on_signal", &handler));
		TRY(find_function(shadow->space, "handlers_ready", &ready));
		ready = arch_code_address(shadow->target->arch, ready);
	}
	for (unsigned steps = 0, counted = 0; !shadow->exited; steps++) {
		if (steps == STEPS_MAX)
			return error_failed("The program runs too long.");
		VEC_EACH(view, &oracle->views)
			TRY(view_check(view, shadow));
		bool counts = oracle->period &&
			      (counted || shadow_pc(shadow, &shadow->now) == ready) &&
			      !is_in_handler(shadow);
		if (counts && ++counted % oracle->period == 0)
			TRY(shadow_interrupt(shadow, signals[counted / oracle->period % 3],
					     handler));
		else
			TRY(shadow_step(shadow));
	}
	return shadow->exit_status ? error_failed("The program failed.") : nullptr;
}

static struct error *parse_arguments(struct oracle *oracle, int count, char **arguments)
{
	struct search_paths *paths = store_search_paths(oracle->store);
	const char *store = "/dev/null"; /* not the default, since the copies must stay stripped */
	for (int option; (option = getopt(count, arguments, "r:s:d:i:f")) != -1;) {
		if (option == 'r')
			oracle->stub = optarg;
		else if (option == 's' && !paths->sysroot)
			paths->sysroot = alloc_string(optarg);
		else if (option == 'd')
			store = optarg;
		else if (option == 'i')
			oracle->period = (unsigned)strtoul(optarg, nullptr, 10);
		else if (option == 'f')
			oracle->shadow.with_floats = true;
		else
			return error_failed("Bad option.");
	}
	paths->debug_file_directory = alloc_string(store);
	if ((count - optind) % 2 != 1)
		return error_failed("Give a program, then pairs of a copy and its methods.");
	oracle->program = arguments[optind];
	for (int i = optind + 1; i < count; i += 2)
		VEC_PUSH(&oracle->views,
			 (struct view){.program = arguments[i], .methods = arguments[i + 1]});
	return nullptr;
}

static struct error *run(struct oracle *oracle, int count, char **arguments)
{
	TRY(parse_arguments(oracle, count, arguments));
	TRY(start_program(oracle));
	TRY(step_to_exit(oracle));
	VEC_EACH(view, &oracle->views)
		view_print_score(view);
	return nullptr;
}

int main(int count, char **arguments)
{
	struct oracle oracle = {.store = store_create(nullptr)};
	oracle.shadow.space = space_create(oracle.store, nullptr);
	struct error *error = run(&oracle, count, arguments);
	if (error)
		fprintf(stderr, "oracle: %s\n", error->message);
	VEC_EACH(view, &oracle.views)
		view_close(view);
	VEC_FREE(&oracle.views);
	VEC_FREE(&oracle.shadow.callers);
	space_destroy(oracle.shadow.space);
	store_destroy(oracle.store);
	target_destroy(oracle.shadow.target);
	return !succeeded(error);
}
