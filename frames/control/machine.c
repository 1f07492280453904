/* Threads and instructions, as run control needs them. */
#include "frames/control/engine.h"
#include "symbols/symtab.h"

enum {
	X86_RESUME_FLAG = 1 << 16,
	IT_BITS = 0x0600fc00,
	/* The kernel's ERESTART_RESTARTBLOCK to ERESTARTSYS, which programs never see. */
	FIRST_RESTART = -516,
	LAST_RESTART = -512,
	/* What x86 has for a result until there is one. */
	NO_SUCH_CALL = -38,
};

struct error *thread_point(struct controller *control, struct thread *thread,
			   struct code_point *point, uint64_t *sp)
{
	const struct arch *arch = control->target->arch;
	const struct regs *regs = nullptr;
	TRY(target_regs(control->target, thread, &regs));
	if (!regs_has(regs, arch->pc) || !regs_has(regs, arch->sp))
		return error_failed("The PC and SP are not available.");
	enum isa isa = target_isa(control->target, regs);
	*point = (struct code_point){arch_code_address(arch, regs->value[arch->pc]), isa,
				     isa == ISA_THUMB ? thumb_it_state(regs->value[arch->status])
						      : 0};
	if (sp)
		*sp = regs->value[arch->sp];
	return nullptr;
}

uint64_t thread_register(struct controller *control, struct thread *thread, int reg)
{
	uint8_t bytes[REGISTER_BYTES_MAX] = {};
	return target_read_register(control->target, thread, reg, bytes) ? load_le(bytes, 8) : 0;
}

static bool has_syscall_result(struct controller *control, struct thread *thread, int64_t first,
			       int64_t last)
{
	if (control->target->arch->id != ARCH_X86_64)
		return false;
	int64_t result = (int64_t)thread_register(control, thread, X86_RAX);
	return result >= first && result <= last &&
	       (int64_t)thread_register(control, thread, X86_ORIG_RAX) >= 0;
}

/* Except on x86, the kernel has already moved the PC back to the instruction. */
static bool will_restart(struct controller *control, struct thread *thread)
{
	return has_syscall_result(control, thread, FIRST_RESTART, LAST_RESTART);
}

bool thread_in_kernel(struct controller *control, struct thread *thread)
{
	struct target *target = control->target;
	if (target->live->is_in_kernel)
		return target->live->is_in_kernel(target, thread);
	return control->kernel_thread == thread->number ||
	       has_syscall_result(control, thread, NO_SUCH_CALL, NO_SUCH_CALL);
}

bool thread_in_syscall(struct controller *control, struct thread *thread)
{
	return will_restart(control, thread) || thread_in_kernel(control, thread);
}

bool thread_passes_hardware(struct controller *control, struct thread *thread)
{
	return control->target->arch->id == ARCH_X86_64 &&
	       (thread_register(control, thread, X86_EFLAGS) & X86_RESUME_FLAG);
}

struct error *thread_jump(struct controller *control, struct thread *thread, struct code_point to)
{
	struct target *target = control->target;
	if (will_restart(control, thread))
		TRY(target_set_register(target, thread, X86_ORIG_RAX, UINT64_MAX));
	if (thread_passes_hardware(control, thread))
		TRY(target_set_register(target, thread, X86_EFLAGS,
					thread_register(control, thread, X86_EFLAGS) &
						~X86_RESUME_FLAG));
	if (target->arch->id == ARCH_ARM) {
		uint64_t before = thread_register(control, thread, ARM_CPSR),
			 status = before & ~IT_BITS;
		if (!target->cortex_m)
			status = to.isa == ISA_THUMB ? status | CPSR_THUMB : status & ~CPSR_THUMB;
		if (status != before)
			TRY(target_set_register(target, thread, ARM_CPSR, status));
	}
	control->host.invalidate(control->host.context);
	return target_set_register(target, thread, target->arch->pc, to.address);
}

struct error *thread_trace(struct controller *control, struct thread *thread, struct trace **trace)
{
	return control->host.trace(control->host.context, thread, trace);
}

bool same_registers(const struct controller *control, const struct regs *left,
		    const struct regs *right)
{
	/* The status register comes last. */
	return memcmp(left->value, right->value,
		      control->target->arch->status * sizeof(uint64_t)) == 0;
}

bool lift_at(struct controller *control, struct code_point point, struct instruction *instruction)
{
	uint8_t code[INSTRUCTION_BYTES_MAX];
	size_t wanted = point.isa == ISA_X86_64 ? sizeof(code) : 4;
	struct bytes bytes = {code, space_read(control->space, point.address, code, wanted)};
	return decoder_lift(unwinder_decoder(control->host.unwinder), point, bytes, instruction);
}

bool is_own_trap(struct controller *control, struct code_point point)
{
	struct instruction instruction;
	return lift_at(control, point, &instruction) && raises_trap(&instruction);
}

bool may_be_code(struct controller *control, uint64_t address)
{
	struct module *module = space_module_at(control->space, address);
	struct binary *binary =
		module && control->space->arch->id != ARCH_X86_64 ? module_binary(module) : nullptr;
	return !binary || symtab_mapping_at(binary, address - module->bias) != 'd';
}

struct code_point pointed_code(struct controller *control, uint64_t pointer)
{
	const struct arch *arch = control->space->arch;
	bool thumb_only = control->target && control->target->cortex_m;
	return (struct code_point){arch_code_address(arch, pointer),
				   thumb_only ? ISA_THUMB : arch_isa_of_pointer(arch, pointer), 0};
}

struct trap trap_at(struct controller *control, struct code_point point)
{
	struct trap trap = {TRAP_SOFTWARE, point.address, point.isa == ISA_X86_64 ? 1 : 4};
	if (point.isa == ISA_THUMB) {
		/* A wide instruction needs a wide trap, or an IT block would skip only half of it.
		 */
		const uint64_t first_wide = 0xe800;
		uint64_t first = 0;
		space_read_uint(control->space, point.address, 2, &first);
		trap.size = first >= first_wide ? 3 : 2;
	}
	return trap;
}
