#include "view.h"

#include "symbols/symtab.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	MISSES_SHOWN_MAX = 40,
	FRAMES_SHOWN_MAX = 12,
};

struct error *view_open(struct view *view, struct store *store, struct target *target)
{
	view->forced =
		strcmp(view->methods, "default") != 0 && strcmp(view->methods, "breakpad") != 0;
	view->space = space_create(store, target->reporter);
	view->unwinder = unwinder_create(view->space);
	TRY(space_set_program(view->space, view->program));
	TRY(space_set_target(view->space, target));
	return unwinder_set_methods(view->unwinder, view->methods);
}

void view_close(struct view *view)
{
	if (!view->space)
		return;
	unwinder_destroy(view->unwinder);
	space_destroy(view->space);
	VEC_FREE(&view->shown);
}

static bool is_right(const struct shadow *shadow, const struct frame *frame)
{
	const struct shadow_frame *truth = shadow_frame(shadow, frame->index);
	if (!truth || frame->sp != shadow_sp(shadow, truth))
		return false;
	/* A switch helper moves its return address forward, to the case. */
	if (truth->kind == SHADOW_DISPATCH)
		return frame->pc - shadow_pc(shadow, truth) < 1024;
	return frame->pc == shadow_pc(shadow, truth) &&
	       frame->interrupted >= (truth->kind == SHADOW_INTERRUPTED);
}

static bool saved_float(struct shadow *shadow, struct stack *stack, size_t index, int number,
			uint64_t *value)
{
	int first = shadow->target->arch->first_saved_float;
	struct register_home home = stack_register_home(stack, index, first + number);
	if (home.kind == HOME_MEMORY)
		return space_read_uint(shadow->space, home.value, 8, value);
	bool in_place = home.kind == HOME_REGISTER && home.reg == first + number;
	*value = in_place ? shadow->now.floats[number] : home.value;
	return home.kind != HOME_UNKNOWN;
}

static void note_register(struct text *wrong, const struct arch *arch, int reg, uint64_t found,
			  uint64_t truth)
{
	if (found != truth)
		text_printf(wrong, " %s true 0x%" PRIx64 ", got 0x%" PRIx64 ";",
			    arch->registers[reg].name, truth, found);
}

/* Lists the wrong registers of a frame. Gives whether all the callee-saved ones are known. */
static bool check_registers(struct shadow *shadow, struct stack *stack, size_t index,
			    struct text *wrong)
{
	const struct arch *arch = shadow->target->arch;
	const struct shadow_frame *truth = shadow_frame(shadow, index);
	struct regs regs;
	stack_regs(stack, index, &regs);
	for (int reg = 0; reg < arch->pc; reg++)
		if (regs_has(&regs, reg) &&
		    (truth->kind == SHADOW_INTERRUPTED || arch_is_callee_saved(arch, reg)))
			note_register(wrong, arch, reg, regs.value[reg], truth->regs.value[reg]);
	bool complete = !(arch->callee_saved & ~regs.known);
	for (int i = 0; shadow->with_floats && i < arch->saved_float_count; i++) {
		uint64_t value;
		if (saved_float(shadow, stack, index, i, &value))
			note_register(wrong, arch, arch->first_saved_float + i, value,
				      truth->floats[i]);
		else
			complete = false;
	}
	return complete;
}

static void print_place(struct shadow *shadow, uint64_t pc, uint64_t sp)
{
	printf("0x%" PRIx64 " sp=0x%" PRIx64, pc, sp);
	struct module *module = space_module_at(shadow->space, pc);
	struct binary *binary = module ? module_binary(module) : nullptr;
	struct symbol symbol;
	if (!binary)
		return;
	uint64_t address = pc - module->bias;
	printf(" %s+0x%" PRIx64, basename(module->path), address);
	if (symtab_at(binary, address, &symbol) || symtab_at(binary, address - 1, &symbol))
		printf(" <%s+%" PRIu64 ">", symbol.name, address - symbol.address);
}

static void print_stacks(struct shadow *shadow, struct stack *stack, size_t fault)
{
	size_t last = MIN(fault + 2, FRAMES_SHOWN_MAX);
	const struct shadow_frame *truth;
	for (size_t i = 0; i < last && (truth = shadow_frame(shadow, i)); i++) {
		printf("  true #%zu ", i);
		print_place(shadow, shadow_pc(shadow, truth), shadow_sp(shadow, truth));
		putchar('\n');
	}
	const struct frame *frame;
	for (size_t i = 1; i < last && (frame = stack_frame(stack, i)); i++) {
		printf("  got  #%zu ", i);
		print_place(shadow, frame->pc, frame->sp);
		printf(" [%s%s%s]\n", method_name(frame->method), frame->doubt ? ": " : "",
		       frame->doubt ? frame->doubt : "");
	}
	const char *detail;
	enum stack_end end = stack_end(stack, &detail);
	printf("  end: %s %s\n", stack_end_name(end), detail ? detail : "");
	struct step_report report;
	stack_explain(stack, fault - 1, &report);
	for (int method = 0; method < METHOD_COUNT; method++)
		if (report.passed_over[method])
			printf("  not %s: %s\n", method_name(method), report.passed_over[method]);
}

/* `fault` is the first frame that is wrong or missing, so the step from its callee failed. */
static void print_miss(struct view *view, struct shadow *shadow, struct stack *stack, size_t fault,
		       const char *what, const char *detail)
{
	fault = MAX(fault, 1);
	uint64_t pc = shadow_pc(shadow, shadow_frame(shadow, fault - 1));
	VEC_EACH(shown, &view->shown)
		if (*shown == pc)
			return;
	if (view->shown.count == MISSES_SHOWN_MAX)
		return;
	VEC_PUSH(&view->shown, pc);
	printf("%s at frame %zu, in %s by %s:%s\n", what, fault, basename(view->program),
	       view->methods, detail);
	print_stacks(shadow, stack, fault);
}

static void score_registers(struct view *view, struct shadow *shadow, struct stack *stack,
			    size_t reliable)
{
	AUTO_TEXT struct text wrong = {};
	bool complete = true;
	for (size_t i = 1; i < reliable && !wrong.length; i++) {
		complete &= check_registers(shadow, stack, i, &wrong);
		if (wrong.length)
			print_miss(view, shadow, stack, i, "WRONG REGISTERS", wrong.data);
	}
	view->tallies[TALLY_WRONG_REGISTERS] += wrong.length > 0;
	view->tallies[TALLY_LOST_REGISTERS] += !complete;
}

struct error *view_check(struct view *view, struct shadow *shadow)
{
	struct stack *stack;
	TRY(stack_create(view->unwinder, shadow->target->threads.items[0], &stack));
	size_t depth = shadow->callers.count + 1, right = 0, reliable = 0;
	const struct frame *frame;
	for (; (frame = stack_frame(stack, right)) && is_right(shadow, frame); right++)
		reliable += reliable == right && !frame->doubt;
	const char *detail;
	bool complete = !frame && stack_end(stack, &detail) == END_OUTERMOST;
	bool exact = complete && right == depth;
	bool misleading = frame ? !frame->doubt : complete && right < depth;

	view->tallies[TALLY_STOPS]++;
	view->tallies[TALLY_EXACT] += exact;
	view->tallies[TALLY_TRUSTED] += exact && reliable == depth;
	view->tallies[TALLY_MISLEADING] += misleading;
	if (misleading)
		print_miss(view, shadow, stack, right, "MISLEADING", "");
	score_registers(view, shadow, stack, reliable);
	if (!view->forced && !exact)
		print_miss(view, shadow, stack, right, "INEXACT", "");
	else if (!view->forced && reliable < depth)
		print_miss(view, shadow, stack, reliable, "UNTRUSTED", "");
	stack_destroy(stack);
	return nullptr;
}

void view_print_score(const struct view *view)
{
	static const char *const names[TALLY_COUNT] = {
		"stops", "exact", "trusted", "misleading", "wrong_registers", "lost_registers"};
	for (int i = 0; i < TALLY_COUNT; i++)
		printf("%s\"%s\": %u", i ? ", " : "{", names[i], view->tallies[i]);
	puts("}");
}
