#include "frames/unwind/outermost.h"

#include "disasm/state.h"
#include "disasm/sweep.h"
#include "frames/unwind/lead.h"
#include "symbols/symtab.h"

enum {
	START_CODE_MAX = 512, /* bytes */
	CLONE_CODE_MAX = 160,
	EXIT_CODE_MAX = 6, /* instructions */
	PARTING_CODE_MAX = 4,
	CONTEXT_CODE_MAX = 16,
	SYSCALL_CLONE3 = 435,
	AUXV_KEY_LIMIT = 256,
	ARGUMENTS_MAX = 1 << 20,
};

/* A library's entry point may be any function. The loader, run as a program, can be mapped twice.
 */
static bool entry_point(const struct space *space, struct module *module, struct code_point *entry)
{
	bool starts = module && (module->is_program || module->is_loader ||
				 (space->program && !strcmp(module->path, space->program->path)));
	struct binary *binary = starts ? module_binary(module) : nullptr;
	if (binary)
		*entry = point_of_pointer(binary->arch, binary->entry + module->bias);
	return binary && binary->entry;
}

static bool starts_process(struct unwinder *unwinder, const struct foothold *here)
{
	struct code_point entry;
	return entry_point(unwinder->space, here->spot->module, &entry) &&
	       here->frame.pc - entry.address < START_CODE_MAX &&
	       entry_leads_to(unwinder, entry, here, false);
}

static enum answer answer(bool yes)
{
	return yes ? ANSWER_YES : ANSWER_NO;
}

bool follows_from_entry_point(struct unwinder *unwinder, const struct foothold *here)
{
	struct spot *spot = here->spot;
	struct code_point entry;
	if (!spot->follows_from_entry)
		spot->follows_from_entry = answer(
			spot->is_readable && entry_point(unwinder->space, spot->module, &entry) &&
			entry_leads_to(unwinder, entry, here, true));
	return spot->follows_from_entry == ANSWER_YES;
}

/* Whether the straight way from `at` ends the thread, with at most one call before. */
static bool runs_into_exit(struct code *code, struct code_point at, bool may_call)
{
	const struct setting setting = {code, nullptr};
	struct state state;
	state_init(&state, code->arch);
	const struct instruction *instruction = code_instruction(code, at);
	for (int length = 0; instruction && length < EXIT_CODE_MAX * (1 + may_call); length++) {
		const struct term *term = &state.regs[code->arch->syscall_register];
		uint64_t number;
		if (instruction->control == CONTROL_SYSCALL)
			return term_evaluate(&setting, term, &number) &&
			       number == code->arch->syscall_exit;
		if (instruction->control != CONTROL_NEXT &&
		    !(may_call && instruction_calls(instruction)))
			return false;
		state_apply(&state, &setting, instruction);
		instruction = code_instruction(code, point_after(instruction));
	}
	return false;
}

/* How many instructions lie between `at` and the last system call before it, if that may be clone;
 * else -1. */
static int distance_from_clone(struct code *code, struct code_point at)
{
	const struct setting setting = {code, nullptr};
	AUTO_VEC instruction_list before = {};
	struct state state;
	int distance = -1;
	sweep_before(code, at, CLONE_CODE_MAX, &before);
	state_init(&state, code->arch);
	VEC_EACH(instruction, &before) {
		uint64_t number;
		if ((*instruction)->control != CONTROL_SYSCALL)
			distance += distance >= 0;
		else if (!term_evaluate(&setting, &state.regs[code->arch->syscall_register],
					&number))
			distance = 0;
		else
			distance = number == code->arch->syscall_clone || number == SYSCALL_CLONE3
					   ? 0
					   : -1;
		if ((*instruction)->condition == COND_ALWAYS)
			state_apply(&state, &setting, *instruction);
	}
	return distance;
}

/* The child's side of clone calls the thread's function, then exits. */
static bool starts_thread(struct code *code, const struct foothold *here)
{
	struct code_point at = {here->frame.pc, here->frame.isa, 0};
	return runs_into_exit(code, at, here->frame.interrupted) &&
	       distance_from_clone(code, at) >= 0;
}

/* Whether this is where clone tells its two sides apart, one of which starts a thread. */
static bool parts_threads(struct code *code, const struct foothold *here)
{
	struct code_point at = foothold_point(here);
	const struct instruction *instruction = code_instruction(code, at);
	bool branches_to_child = false;
	for (int length = 0; instruction && length < PARTING_CODE_MAX && falls_through(instruction);
	     length++) {
		if (instruction->control == CONTROL_JUMP)
			branches_to_child |=
				runs_into_exit(code, point_of_target(instruction), true) ||
				runs_into_exit(code, point_after(instruction), true);
		instruction = code_instruction(code, point_after(instruction));
	}
	return branches_to_child && (unsigned)distance_from_clone(code, at) < PARTING_CODE_MAX;
}

bool ends_coroutine(struct unwinder *unwinder, struct module *module, struct code_point at)
{
	struct binary *binary = module ? module_binary(module) : nullptr;
	const struct instruction *instruction =
		binary ? code_instruction(&unwinder->code, at) : nullptr;
	/* It goes straight on to the context that the coroutine links to. */
	for (int length = 0; instruction && !instruction->is_return && length < CONTEXT_CODE_MAX;
	     length++) {
		struct symbol symbol;
		if (instruction->target &&
		    symtab_at(binary, instruction->target - module->bias, &symbol) &&
		    strstr(symbol.name, "setcontext") &&
		    symbol.address + module->bias == instruction->target)
			return true;
		instruction = code_instruction(&unwinder->code, point_after(instruction));
	}
	return false;
}

bool starts_process_or_thread(struct unwinder *unwinder, const struct foothold *here)
{
	struct spot *spot = here->spot;
	struct code *code = &unwinder->code;
	int result = code->arch->result_register;
	if (!spot->starts_thread)
		spot->starts_thread = answer(spot->is_readable && (starts_process(unwinder, here) ||
								   starts_thread(code, here)));
	bool may_be_child = here->frame.interrupted && regs_has(&here->regs, result) &&
			    !here->regs.value[result];
	return spot->starts_thread == ANSWER_YES || (may_be_child && parts_threads(code, here));
}

/* The kernel leaves a count, that many pointers, the environment, and then the auxiliary vector. */
static bool holds_arguments(struct space *space, uint64_t address)
{
	unsigned size = space->arch->word_size;
	struct bytes auxv = target_layout(space->target)->auxv;
	uint64_t count, word;
	if (auxv.size < 2 * size || !space_read_uint(space, address, size, &count) || !count ||
	    count > ARGUMENTS_MAX)
		return false;
	uint64_t at = address + (count + 1) * size;
	if (!space_read_uint(space, at, size, &word) || word)
		return false;
	/* The program may have changed its environment, but no entry is a small number. */
	for (int entries = 0; !word || word >= AUXV_KEY_LIMIT; entries++)
		if (entries == ARGUMENTS_MAX || !space_read_uint(space, at += size, size, &word))
			return false;
	uint64_t pair[2] = {};
	return space_read(space, at, pair, 2 * size) == 2 * size &&
	       !memcmp(pair, auxv.data, 2 * size) &&
	       space_read_uint(space, address + size, size, &word) && word > at;
}

bool ends_at_base(struct unwinder *unwinder, const struct result *result)
{
	const struct arch *arch = unwinder->space->arch;
	if (result_has_caller(result) && unwinder->space->target->cortex_m)
		return result->caller.pointer == UINT32_MAX;
	if (!result_has_caller(result) || result->caller.frame.pc)
		return false;
	/* Start-up code may first round SP down, or drop the loader's own arguments. */
	for (unsigned skipped = 0; skipped <= 2 * arch->stack_alignment; skipped += arch->word_size)
		if (holds_arguments(unwinder->space, result->caller.frame.sp + skipped))
			return true;
	return false;
}
