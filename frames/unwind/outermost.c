#include "frames/unwind/outermost.h"

#include "disasm/state.h"
#include "disasm/sweep.h"
#include "frames/unwind/lead.h"
#include "symbols/symtab.h"

enum {
	START_CODE_MAX = 512, /* bytes */
	CLONE_CODE_MAX = 160,
	EXIT_CODE_MAX = 6, /* instructions */
	CONTEXT_CODE_MAX = 16,
	ARGUMENTS_MAX = 1 << 20,
};

static bool entry_point(struct module *module, struct code_point *entry)
{
	struct binary *binary = module ? module_binary(module) : nullptr;
	if (binary)
		*entry = point_of_pointer(binary->arch, binary->entry + module->bias);
	return binary && binary->entry;
}

static bool starts_process(struct unwinder *unwinder, const struct foothold *here)
{
	struct module *module = here->spot->module;
	struct code_point entry;
	return entry_point(module, &entry) && (module->is_program || module->is_loader) &&
	       here->frame.pc - entry.address < START_CODE_MAX &&
	       entry_leads_to(unwinder, entry, here, false) == LEAD_YES;
}

bool follows_from_entry_point(struct unwinder *unwinder, const struct foothold *here)
{
	struct code_point entry;
	return here->spot->is_readable && entry_point(here->spot->module, &entry) &&
	       entry_leads_to(unwinder, entry, here, true) == LEAD_YES;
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

/* The child's side of clone: after a system call, it calls the thread's function, then exits. */
static bool starts_thread(struct code *code, const struct foothold *here)
{
	struct code_point at = {here->frame.pc, here->frame.isa, 0};
	if (!runs_into_exit(code, at, here->frame.interrupted))
		return false;
	AUTO_VEC instruction_list before = {};
	sweep_before(code, at, CLONE_CODE_MAX, &before);
	bool cloned = false, calls_through_pointer = false;
	VEC_EACH(instruction, &before) {
		cloned |= (*instruction)->control == CONTROL_SYSCALL;
		calls_through_pointer |= cloned && instruction_calls(*instruction);
	}
	return cloned && (calls_through_pointer || !runs_into_exit(code, at, false));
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
	if (spot->starts_thread == START_UNASKED)
		spot->starts_thread = spot->is_readable && (starts_process(unwinder, here) ||
							    starts_thread(&unwinder->code, here))
					      ? START_YES
					      : START_NO;
	return spot->starts_thread == START_YES;
}

/* The kernel leaves the count, then that many pointers further up the stack, then a null. */
static bool holds_arguments(struct space *space, uint64_t address)
{
	unsigned word = space->arch->word_size;
	uint64_t count, first, end;
	return space_read_uint(space, address, word, &count) && count && count < ARGUMENTS_MAX &&
	       space_read_uint(space, address + word, word, &first) &&
	       first > address + (count + 2) * word &&
	       space_read_uint(space, address + (count + 1) * word, word, &end) && !end;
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
