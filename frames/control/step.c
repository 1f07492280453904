/* Executing one instruction, by the hardware's step or by traps on what can follow it. */
#include "disasm/code.h"
#include "frames/control/engine.h"

#include <inttypes.h>

enum {
	/* ARM advises at most 128 bytes between an exclusive load and its store. */
	EXCLUSIVE_INSTRUCTIONS_MAX = 32,
};

void step_clear(struct step *step)
{
	VEC_FREE(&step->traps);
	*step = (struct step){};
}

/* Inside an IT block a trap is skipped with its instruction, so those after it get one too. */
static void end_at(struct controller *control, struct code_point point)
{
	struct instruction instruction;
	VEC_PUSH(&control->step.traps, trap_at(control, point));
	while (point.it && lift_at(control, point, &instruction)) {
		point = point_after(&instruction);
		if (may_be_code(control, point.address))
			VEC_PUSH(&control->step.traps, trap_at(control, point));
	}
}

/* A stop between an exclusive load and its store makes the store fail, and so loop for ever. */
static bool prepare_exclusive(struct controller *control, struct instruction instruction)
{
	uint64_t start = instruction.address;
	AUTO_VEC VEC(struct code_point) branches = {};
	for (int i = 0; !instruction.stores_exclusive; i++) {
		if (i == EXCLUSIVE_INSTRUCTIONS_MAX ||
		    !lift_at(control, point_after(&instruction), &instruction))
			return false;
		if (instruction.control == CONTROL_JUMP)
			VEC_PUSH(&branches, (struct code_point){instruction.target,
								instruction.target_isa, 0});
		else if (instruction.control != CONTROL_NEXT)
			return false;
	}
	control->step.lifted.end = instruction_end(&instruction);
	end_at(control, point_after(&instruction));
	VEC_EACH(branch, &branches)
		if (branch->address < start || branch->address > instruction.address)
			end_at(control, *branch);
	return true;
}

/* It may wait for another thread, so the others run unless they could miss a breakpoint. */
static void prepare_syscall(struct controller *control, struct thread *thread,
			    const struct instruction *instruction)
{
	struct step *step = &control->step;
	struct target *target = control->target;
	bool only_passing = !control->plan.wants_step || control->plan.thread != thread->number;
	if (only_passing && target->threads.count > 1 &&
	    succeeded(target->live->catch_syscalls(target, true))) {
		step->to_syscall = control->catches_syscalls = true;
		return;
	}
	step->alone = false;
	struct trace *trace = nullptr;
	struct return_point back;
	if (succeeded(thread_trace(control, thread, &trace)) &&
	    stack_frame(trace_stack(trace), 0)->trampoline &&
	    succeeded(caller_of(control, thread, &back)))
		end_at(control, back.point);
	else
		end_at(control, point_after(instruction));
}

static bool read_uint(void *context, uint64_t address, size_t size, uint64_t *value)
{
	return space_read_uint(context, address, size, value);
}

static struct error *prepare_software(struct controller *control, struct thread *thread,
				      const struct instruction *instruction)
{
	const struct regs *regs = nullptr;
	TRY(target_regs(control->target, thread, &regs));
	struct code_point next[2];
	size_t count =
		instruction_successors(control->target->arch, instruction, regs,
				       (struct memory_reader){read_uint, control->space}, next);
	if (!count)
		return error_failed("Cannot tell where the instruction at 0x%" PRIx64 " leads.",
				    instruction->address);
	for (size_t i = 0; i < count; i++) {
		uint64_t ignored;
		/* The kernel's helpers for old ARM cores lie in a page that cannot be written. */
		if (!control->target->bare_metal &&
		    is_arm_kernel_helper(control->target->arch, next[i].address))
			next[i] = instruction_calls(instruction)
					  ? point_after(instruction)
					  : pointed_code(control, regs->value[ARM_LR]);
		/* A jump to nowhere needs no trap: the fault stops it. */
		if (!space_read_uint(control->space, next[i].address, 1, &ignored))
			continue;
		end_at(control, next[i]);
	}
	return nullptr;
}

struct error *step_prepare(struct controller *control, struct thread *thread)
{
	struct code_point point;
	TRY(thread_point(control, thread, &point, nullptr));
	struct step *step = &control->step;
	*step = (struct step){.thread = thread->number, .from = point.address, .alone = true};
	step->before = thread->regs;
	step->admits_handlers = storm_blocks_step(control, thread, point.address);
	step->lifts_watches = control->watch_thread == thread->number;
	if (thread_in_syscall(control, thread)) {
		step->alone = false;
		end_at(control, point);
		return nullptr;
	}
	/* A breakpoint that the thread has yet to report stays in. */
	struct standing *standing = standing_of(control, thread);
	step->lifted = (struct span){point.address + !standing, point.address + 1};

	struct instruction instruction;
	bool can_step = control->target->live->can_step(control->target);
	if (!lift_at(control, point, &instruction)) {
		/* With no trap to end it, the fault that it must raise does. */
		step->by_hardware = can_step;
		step->admits_handlers = false;
		return nullptr;
	}
	if (instruction.loads_exclusive && prepare_exclusive(control, instruction))
		return nullptr;
	if (instruction.control == CONTROL_SYSCALL && !control->target->bare_metal) {
		prepare_syscall(control, thread, &instruction);
		return nullptr;
	}
	step->instruction = instruction;
	step->by_hardware =
		can_step && !step->admits_handlers && !(standing && standing->needs_traps);
	if (step->by_hardware)
		return nullptr;
	struct error *error = prepare_software(control, thread, &instruction);
	if (!error || !can_step)
		return error;
	error_destroy(error);
	step->by_hardware = true;
	step->admits_handlers = false;
	return nullptr;
}

/*
 * A repeated string instruction makes one round at each step, which is enough only for `stepi`.
 * And qemu reports a step as done, with nothing executed, if a signal or an interrupt is due.
 */
bool step_fell_short(struct controller *control, struct thread *thread)
{
	const struct step *step = &control->step;
	const struct instruction *instruction = &step->instruction;
	bool spins = instruction->control == CONTROL_JUMP && instruction->target == step->from;
	if (!instruction->size || spins)
		return false;
	return same_registers(control, &step->before, &thread->regs) ||
	       (instruction->control == CONTROL_NEXT && control->plan.phase != PHASE_INSTRUCTION);
}
