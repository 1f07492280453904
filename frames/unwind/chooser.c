#include "frames/unwind/chooser.h"

#include "disasm/successors.h"
#include "frames/unwind/analysis.h"
#include "frames/unwind/cortex_m.h"
#include "frames/unwind/cross_check.h"
#include "frames/unwind/lead.h"
#include "frames/unwind/outermost.h"
#include "frames/unwind/scan.h"
#include "frames/unwind/tables.h"

struct choice {
	struct unwinder *unwinder;
	const struct arch *arch;
	const struct foothold *here;
	struct step *step;
	/* A sound rule whose return address is in code, but after no call. */
	const struct row *odd_row;
	enum method odd_method;
};

static const char *accept(struct choice *choice, enum method method, const char *doubt)
{
	struct frame *frame = &choice->step->result.caller.frame;
	frame->method = method;
	frame->doubt = doubt;
	choice->step->found = true;
	return nullptr;
}

static bool is_missing_memory(struct space *space, uint64_t address)
{
	struct target *target = space->target;
	return (target->ops->why_missing && target->ops->why_missing(target, address)) ||
	       target_mapping_at(target, address);
}

/* Draws the conclusion from a rule that is believed, yet gives no plausible caller. */
static const char *note_failure(struct choice *choice, enum method method, const struct row *row)
{
	struct step *step = choice->step;
	const struct result *result = &step->result;
	if (ends_at_base(choice->unwinder, result)) {
		step->end = END_OUTERMOST;
	} else if (result->outcome == OUTCOME_NO_MEMORY) {
		bool from_sp = row->cfa.kind == RULE_VALUE && row->cfa.base == choice->arch->sp;
		step->end = from_sp || is_missing_memory(choice->unwinder->space, result->missing)
				    ? END_NO_MEMORY
				    : END_CORRUPT;
		step->end_address = result->missing;
	} else if (result->outcome != OUTCOME_NEEDS_REGISTER) {
		step->end = END_CORRUPT;
		step->end_address = result->caller.frame.pc;
	}
	if (result->outcome == OUTCOME_NO_CALL && !choice->odd_row) {
		choice->odd_row = row;
		choice->odd_method = method;
	}
	return outcome_reason(result->outcome);
}

static struct table_entry *look_up(struct choice *choice, enum method method)
{
	struct spot *spot = choice->here->spot;
	struct table_entry *entry = method == METHOD_CFI     ? &spot->cfi
				    : method == METHOD_EXIDX ? &spot->exidx
							     : &spot->breakpad;
	if (entry->asked)
		return entry;
	struct module *module = spot->module;
	uint64_t address = frame_address(&choice->here->frame);
	struct row row;
	entry->asked = true;
	if (!module)
		entry->why_not = "the PC is in no module";
	else if (method == METHOD_BREAKPAD)
		entry->why_not = breakpad_row(module, address, &row);
	else if (!module_binary(module))
		entry->why_not = "the module's file is missing";
	else if (method == METHOD_CFI)
		entry->why_not =
			cfi_row(module_binary(module), module->bias, address - module->bias, &row);
	else
		entry->why_not = exidx_row(module_binary(module), module->bias,
					   address - module->bias, &row);
	if (!entry->why_not)
		entry->row = unwinder_keep_row(choice->unwinder, &row);
	return entry;
}

static const char *try_table(struct choice *choice, enum method method)
{
	const struct frame *frame = &choice->here->frame;
	struct result *result = &choice->step->result;
	struct table_entry *entry = look_up(choice, method);
	const char *doubt = nullptr, *why_not = entry->why_not;
	if (why_not)
		return why_not;
	if (entry->row->outermost) {
		if (!may_be_outermost(choice->unwinder, choice->here))
			return "it says that there is no caller, but the code returns";
		choice->step->end = END_OUTERMOST;
		return "it says that there is no caller";
	}
	if (method == METHOD_EXIDX && frame->interrupted && !entry->checked) {
		enum position position = unwinder_position(choice->unwinder, frame->pc, frame->isa);
		if (position == POSITION_PROLOGUE || position == POSITION_EPILOGUE)
			return entry->why_not = position == POSITION_PROLOGUE
							? "it does not hold in a prologue"
							: "it does not hold in an epilogue";
	}
	row_apply(choice->unwinder, entry->row, choice->here, result);
	if ((why_not = cross_check(choice->unwinder, choice->here, method, entry, result, &doubt)))
		return why_not;
	if (result->outcome != OUTCOME_PLAUSIBLE)
		return note_failure(choice, method, entry->row);
	return accept(choice, entry->row->interrupts ? METHOD_SIGNAL : method, doubt);
}

/* Whether the call that a return address follows, made with today's registers, lands on the PC. */
static bool was_called_directly(struct choice *choice, const struct foothold *caller)
{
	const struct instruction *call = caller->spot->call;
	struct unwinder *unwinder = choice->unwinder;
	struct regs regs = choice->here->regs;
	struct code_point next[2];
	regs.value[choice->arch->sp] = caller->frame.sp;
	/* A PLT stub or veneer may lie between. */
	for (int steps = 0; steps < 8 && call; steps++) {
		struct memory_reader memory = {unwinder_read, unwinder};
		if (steps && (instruction_calls(call) || call->is_return))
			break;
		if (instruction_successors(choice->arch, call, &regs, memory, next) != 1)
			break;
		if (next[0].address == choice->here->frame.pc)
			return true;
		instruction_execute(choice->arch, call, &regs, memory);
		call = code_instruction(&unwinder->code, next[0]);
	}
	return false;
}

/* A smashed frame can pop the same word into the PC and into the register that a stale call used.
 */
static bool was_returned_to(struct choice *choice)
{
	const struct foothold *here = choice->here;
	unsigned size = choice->arch->word_size;
	uint64_t below;
	if (!space_read_uint(choice->unwinder->space, here->frame.sp - size, size, &below) ||
	    arch_code_address(choice->arch, below) != here->frame.pc)
		return false;
	/* That word is often null by chance; then the caller's own frame is whole. */
	AUTO_FREE struct step *next = NEW(struct step);
	choose_step(choice->unwinder, &choice->step->result.caller, false, next);
	return here->frame.pc || (next->found ? next->result.caller.frame.doubt != nullptr
					      : next->end != END_OUTERMOST);
}

/* Nothing has run at a PC outside the code, and ARM's kernel helpers keep no frame. */
static const char *try_fresh_call(struct choice *choice)
{
	struct step *step = choice->step;
	row_at_entry(choice->arch, &step->scratch);
	if (!row_apply(choice->unwinder, &step->scratch, choice->here, &step->result) ||
	    !step->result.caller.spot->call)
		return "the PC is not in executable memory, and no call led to it";
	if (is_arm_kernel_helper(choice->arch, choice->here->frame.pc) ||
	    (was_called_directly(choice, &step->result.caller) && !was_returned_to(choice)))
		return accept(choice, METHOD_CODE, nullptr);
	step->result.caller.frame.after_gap = true;
	return accept(choice, METHOD_CODE,
		      "a jump or return, not this frame's call, led to the bad address");
}

static const char *try_code(struct choice *choice)
{
	const struct foothold *here = choice->here;
	bool has_run = here->spot->is_code && !is_arm_kernel_helper(choice->arch, here->frame.pc);
	if (!here->spot->is_readable)
		return here->frame.interrupted && !has_run ? try_fresh_call(choice)
							   : "the code cannot be read";
	const struct analysis *analysis = analyse(choice->unwinder, here, nullptr);
	bool plausible = analysis->row &&
			 row_apply(choice->unwinder, analysis->row, here, &choice->step->result);
	if ((!plausible || analysis->doubt) && follows_from_entry_point(choice->unwinder, here)) {
		choice->step->end = END_OUTERMOST;
		return "the program starts here";
	}
	if (!analysis->row)
		return "it found no way to the return address";
	if (plausible)
		return accept(choice, METHOD_CODE, analysis->doubt);
	return analysis->doubt ? outcome_reason(choice->step->result.outcome)
			       : note_failure(choice, METHOD_CODE, analysis->row);
}

static bool is_nowhere(struct space *space, const struct foothold *foothold)
{
	uint64_t word;
	return !foothold->spot->is_code && !space->target->bare_metal &&
	       !space_read_uint(space, foothold->frame.sp, space->arch->word_size, &word);
}

static void cross_trampoline(struct choice *choice)
{
	const struct foothold *here = choice->here;
	struct space *space = choice->unwinder->space;
	struct step *step = choice->step;
	enum method method = space->target->cortex_m ? METHOD_EXCEPTION : METHOD_SIGNAL;
	if (method == METHOD_EXCEPTION)
		step->end_reason = cortex_m_row(space, here->thread, here->pointer, &here->regs,
						&step->scratch);
	else if (!signal_row(space, here->frame.pc, here->frame.isa, &here->regs, &step->scratch))
		step->end_reason = "the signal frame cannot be read";
	if (step->end_reason)
		step->passed_over[method] = step->end_reason;
	else if (row_apply(choice->unwinder, &step->scratch, here, &step->result))
		accept(choice, method,
		       is_nowhere(space, &step->result.caller)
			       ? "the saved context points to neither code nor a stack"
			       : nullptr);
	else
		step->passed_over[method] = note_failure(choice, method, &step->scratch);
}

static bool take_odd_caller(struct choice *choice)
{
	if (!choice->odd_row)
		return false;
	row_apply(choice->unwinder, choice->odd_row, choice->here, &choice->step->result);
	choice->step->passed_over[choice->odd_method] = nullptr;
	accept(choice, choice->odd_method, "its address follows no call");
	return true;
}

static const char *try_guess(struct choice *choice, enum method method)
{
	if (take_odd_caller(choice))
		return nullptr;
	bool damaged = choice->step->end == END_CORRUPT;
	const char *why_not =
		method == METHOD_SCAN
			? scan_stack(choice->unwinder, choice->here, damaged, choice->step)
			: follow_frame_pointer(choice->unwinder, choice->here, damaged,
					       choice->step);
	return why_not ? why_not
		       : accept(choice, method,
				method == METHOD_SCAN ? "found by scanning the stack"
						      : "found by following the frame pointer");
}

/* A return address may be overwritten with another, as libgcc does to throw an exception. */
static void check_caller(struct unwinder *unwinder, const struct foothold *here,
			 struct foothold *caller)
{
	const struct instruction *call = caller->spot->call;
	if (caller->frame.doubt || !call || call->target == caller->frame.row->function.start ||
	    call_leads_to(unwinder, call, here) != LEAD_NO)
		return;
	caller->frame.doubt = "its call cannot lead to the frame below";
	caller->frame.after_gap = true;
}

void choose_step(struct unwinder *unwinder, const struct foothold *here, bool may_guess,
		 struct step *step)
{
	struct choice choice = {unwinder, unwinder->space->arch, here, step,
				nullptr,  METHOD_REGISTERS};
	struct module *module = here->spot->module;
	step->found = false;
	step->end_reason = nullptr;
	step->end = module && !here->spot->is_readable && !module_binary(module) ? END_NO_FILE
										 : END_UNKNOWN;
	memset(step->passed_over, 0, sizeof(step->passed_over));
	if (here->frame.trampoline) {
		cross_trampoline(&choice);
		return;
	}
	if (starts_process_or_thread(unwinder, here))
		step->end = END_OUTERMOST;
	for (int i = 0; i < unwinder->method_count && !step->found && step->end != END_OUTERMOST;
	     i++) {
		enum method method = unwinder->methods[i];
		if (method == METHOD_CFI || method == METHOD_BREAKPAD ||
		    (method == METHOD_EXIDX && choice.arch->id == ARCH_ARM))
			step->passed_over[method] = try_table(&choice, method);
		else if (method == METHOD_CODE)
			step->passed_over[method] = try_code(&choice);
		else if ((method == METHOD_SCAN || method == METHOD_FRAME_POINTER) && may_guess &&
			 step->end != END_NO_MEMORY)
			step->passed_over[method] = try_guess(&choice, method);
	}
	if (!step->found && may_guess && step->end != END_OUTERMOST)
		take_odd_caller(&choice);
	if (step->found)
		check_caller(unwinder, here, &step->result.caller);
}
