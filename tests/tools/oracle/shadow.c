#include "shadow.h"

#include "symbols/symtab.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>

#define ARM_KERNEL_HELPERS UINT64_C(0xffff0000)

const struct shadow_frame *shadow_frame(const struct shadow *shadow, size_t index)
{
	size_t count = shadow->callers.count;
	return !index           ? &shadow->now
	       : index <= count ? &shadow->callers.items[count - index]
				: nullptr;
}

uint64_t shadow_pc(const struct shadow *shadow, const struct shadow_frame *frame)
{
	return frame->regs.value[shadow->target->arch->pc];
}

uint64_t shadow_sp(const struct shadow *shadow, const struct shadow_frame *frame)
{
	return frame->regs.value[shadow->target->arch->sp];
}

static struct error *read_state(struct shadow *shadow)
{
	struct target *target = shadow->target;
	struct thread *thread = target->threads.items[0];
	const struct regs *regs;
	TRY(target_regs(target, thread, &regs));
	shadow->now = (struct shadow_frame){.kind = SHADOW_INTERRUPTED, .regs = *regs};
	for (int i = 0; shadow->with_floats && i < target->arch->saved_float_count; i++) {
		uint8_t bytes[REGISTER_BYTES_MAX];
		if (!target_read_register(target, thread, target->arch->first_saved_float + i,
					  bytes))
			return error_failed("Cannot read the floating-point registers.");
		shadow->now.floats[i] = load_le(bytes, 8);
	}
	return nullptr;
}

static struct error *resume(struct shadow *shadow, enum resume_action action, int signal)
{
	struct target *target = shadow->target;
	struct resume request = {target->threads.items[0], action, signal, RESUME_STAY};
	struct stop stop;
	TRY(target->live->resume(target, &request));
	target_invalidate(target);
	TRY(target->live->poll_stop(target, &stop));
	while (stop.kind == STOP_NONE) {
		poll(&(struct pollfd){.fd = target->live->event_fd(target), .events = POLLIN}, 1,
		     -1);
		TRY(target->live->poll_stop(target, &stop));
	}
	if (stop.kind == STOP_EXITED) {
		shadow->exited = true;
		shadow->exit_status = (int)stop.number;
		return nullptr;
	}
	if (!stop.thread || (stop.kind == STOP_SIGNAL && stop.signal != SIGTRAP))
		return error_failed("The program got signal %d after 0x%" PRIx64 ".", stop.signal,
				    shadow_pc(shadow, &shadow->now));
	return read_state(shadow);
}

static struct error *change_breakpoint(struct target *target, uint64_t pointer, bool insert)
{
	static const unsigned sizes[] = {
		[ISA_X86_64] = 1, [ISA_ARM] = 4, [ISA_THUMB] = 2, [ISA_A64] = 4};
	struct trap trap = {TRAP_SOFTWARE, arch_code_address(target->arch, pointer),
			    sizes[arch_isa_of_pointer(target->arch, pointer)]};
	struct trap_change change = {.trap = trap, .insert = insert};
	target->live->change_traps(target, &change, 1);
	return change.error;
}

struct error *shadow_run_to(struct shadow *shadow, uint64_t pointer, int signal)
{
	TRY(read_state(shadow));
	if (!signal &&
	    shadow_pc(shadow, &shadow->now) == arch_code_address(shadow->target->arch, pointer))
		return nullptr;
	TRY(change_breakpoint(shadow->target, pointer, true));
	TRY(resume(shadow, RESUME_CONTINUE, signal));
	return shadow->exited ? nullptr : change_breakpoint(shadow->target, pointer, false);
}

static uint64_t code_pointer(const struct shadow *shadow, const struct shadow_frame *frame)
{
	return shadow_pc(shadow, frame) | (target_isa(shadow->target, &frame->regs) == ISA_THUMB);
}

/* Where a function that was just entered will return to. */
static uint64_t return_address(struct shadow *shadow)
{
	const struct arch *arch = shadow->target->arch;
	uint64_t address = 0;
	if (arch->link != NO_REGISTER)
		return arch_code_address(arch, shadow->now.regs.value[arch->link]);
	space_read_uint(shadow->space, shadow_sp(shadow, &shadow->now), 8, &address);
	return address;
}

static bool enters_dispatch_helper(struct shadow *shadow, struct span *helper)
{
	static const char prefix[] = "__gnu_thumb1_case_";
	struct module *program = shadow->space->program;
	struct symbol symbol;
	if (!symtab_at(module_binary(program), shadow_pc(shadow, &shadow->now) - program->bias,
		       &symbol))
		return false;
	helper->start = symbol.address + program->bias;
	helper->end = helper->start + symbol.size;
	return !strncmp(symbol.name, prefix, strlen(prefix));
}

/* A call is whatever leaves the address after itself as the return address, and goes elsewhere. */
static void note_call(struct shadow *shadow, struct shadow_frame before, unsigned size)
{
	const struct arch *arch = shadow->target->arch;
	uint64_t from = shadow_pc(shadow, &before), to = shadow_pc(shadow, &shadow->now);
	bool pushes = arch->link == NO_REGISTER;
	if (pushes && shadow_sp(shadow, &shadow->now) != shadow_sp(shadow, &before) - 8)
		return;
	/* A table helper leaves a case's address in LR, which may be that after a return. */
	if (shadow_sp(shadow, &shadow->now) > shadow_sp(shadow, &before))
		return;
	uint64_t back = return_address(shadow);
	if (pushes ? back <= from || back > from + 15 || (to > from && to <= back)
		   : back != from + size || to == back)
		return;
	before.regs.value[arch->pc] = back;
	before.kind =
		enters_dispatch_helper(shadow, &before.helper) ? SHADOW_DISPATCH : SHADOW_CALL;
	VEC_PUSH(&shadow->callers, before);
}

static void note_return(struct shadow *shadow)
{
	const struct shadow_frame *caller = shadow_frame(shadow, 1);
	uint64_t pc = shadow_pc(shadow, &shadow->now);
	if (!caller || shadow_sp(shadow, &shadow->now) != shadow_sp(shadow, caller))
		return;
	if (caller->kind == SHADOW_DISPATCH ? pc < caller->helper.start || pc >= caller->helper.end
					    : pc == shadow_pc(shadow, caller))
		shadow->callers.count--;
}

/* Its length if it is a system call, else 0. */
static unsigned system_call_size(enum isa isa, uint32_t code)
{
	if (isa == ISA_X86_64 || isa == ISA_THUMB)
		return (code & 0xffff) == (isa == ISA_THUMB ? 0xdf00 : 0x050f) ? 2 : 0;
	return (isa == ISA_ARM ? code >> 24 == 0xef : code == 0xd4000001) ? 4 : 0;
}

/* qemu steps one instruction too far across the kernel, so breakpoints do that part. */
struct error *shadow_step(struct shadow *shadow)
{
	struct shadow_frame before = shadow->now;
	const struct shadow_frame *caller = shadow_frame(shadow, 1);
	enum isa isa = target_isa(shadow->target, &before.regs);
	uint64_t pc = shadow_pc(shadow, &before);
	uint8_t code[4] = {};
	space_read(shadow->space, pc, code, sizeof(code));
	unsigned system_call = system_call_size(isa, (uint32_t)load_le(code, 4));

	/* A step makes an exclusive store fail, so libgcc's atomic helpers, which are leaves, run
	 * whole. */
	bool loads_exclusive = isa == ISA_A64 && (load_le(code, 4) & 0x3fc00000) == 0x08400000;
	if (loads_exclusive) {
		TRY(shadow_run_to(shadow, before.regs.value[A64_LR], 0));
	} else if (isa == ISA_ARM && pc >= ARM_KERNEL_HELPERS) {
		TRY(shadow_run_to(shadow, before.regs.value[ARM_LR], 0));
	} else if (system_call && caller && caller->kind == SHADOW_INTERRUPTED) {
		TRY(shadow_run_to(shadow, code_pointer(shadow, caller), 0));
	} else if (system_call) {
		TRY(shadow_run_to(shadow, code_pointer(shadow, &before) + system_call, 0));
	} else {
		TRY(resume(shadow, RESUME_STEP, 0));
		note_call(shadow, before, isa == ISA_THUMB && code[1] < 0xe8 ? 2 : 4);
	}
	note_return(shadow);
	return nullptr;
}

struct error *shadow_interrupt(struct shadow *shadow, int signal, uint64_t handler)
{
	const struct arch *arch = shadow->target->arch;
	VEC_PUSH(&shadow->callers, shadow->now);
	TRY(shadow_run_to(shadow, handler, signal));
	struct shadow_frame trampoline = shadow->now;
	trampoline.kind = SHADOW_TRAMPOLINE;
	trampoline.regs.value[arch->pc] = return_address(shadow);
	trampoline.regs.value[arch->sp] += arch->link == NO_REGISTER ? 8 : 0;
	VEC_PUSH(&shadow->callers, trampoline);
	return nullptr;
}
