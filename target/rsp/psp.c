/*
 * Cortex-M's process stack pointer. Older QEMUs hide it, so they are made to step over one
 * `mrs r0, psp`. Only QEMU is: it holds back interrupts and timers during a step, and a probe may
 * not.
 */
#include "target/rsp/stub.h"

enum {
	QEMU_QUIET_STEP = 7, /* enabled, with no interrupts and no timers */
	XPSR_IT = 0x0600fc00,
};

static const uint8_t read_psp_instruction[] = {0xef, 0xf3, 0x09, 0x80};

unsigned stub_qemu_step_flags(struct stub *stub)
{
	AUTO_TEXT struct text reply = {};
	return stub_tolerate(stub, link_ask(&stub->link, &reply, "qqemu.sstep"))
		       ? (unsigned)strtoul(text_string(&reply), nullptr, 0)
		       : 0;
}

static struct error *step_and_read(struct stub *stub, struct thread *thread, struct regs *after)
{
	AUTO_BATCH struct batch batch = {.once = true};
	batch_add(&batch, "vCont;s:%s", stub_name_tid(stub, thread->tid).text);
	stub->epoch++;
	TRY(link_run(&stub->link, &batch));
	return stub_read_regs(&stub->target, thread, after);
}

/* Puts everything back, whatever fails on the way. */
static struct error *run_instruction(struct stub *stub, struct thread *thread,
				     const struct regs *before, struct regs *after)
{
	struct raw_memory memory = stub_raw_memory(stub);
	uint64_t pc = before->value[ARM_PC];
	uint8_t original[sizeof(read_psp_instruction)];
	if (memory.read(stub, pc, original, sizeof(original)) != sizeof(original))
		return error_memory(pc);
	struct error *error =
		memory.write(stub, pc, read_psp_instruction, sizeof(read_psp_instruction));
	uint8_t written[sizeof(original)];
	bool took = !error && memory.read(stub, pc, written, sizeof(written)) == sizeof(written) &&
		    !memcmp(written, read_psp_instruction, sizeof(written));
	if (took) {
		error = target_set_register(&stub->target, thread, ARM_CPSR,
					    before->value[ARM_CPSR] & ~(uint64_t)XPSR_IT);
		error = error ? error : step_and_read(stub, thread, after);
	}
	error = first_error(error, memory.write(stub, pc, original, sizeof(original)));
	static const int touched[] = {ARM_R0, ARM_PC, ARM_CPSR};
	for (size_t i = 0; took && i < COUNT_OF(touched); i++)
		error = first_error(error, target_set_register(&stub->target, thread, touched[i],
							       before->value[touched[i]]));
	return error;
}

bool stub_read_psp(struct target *target, struct thread *thread, bool at_code, uint64_t *psp)
{
	struct stub *stub = stub_of(target);
	if (description_find(&stub->description, "psp"))
		return stub_read_named_register(target, thread, "psp", psp);
	struct regs before, after = {};
	if (!at_code || !stub_tolerate(stub, stub_read_regs(target, thread, &before)))
		return false;
	/* Only a handler is sure to have the privilege. */
	uint64_t xpsr = before.value[ARM_CPSR];
	if (!(xpsr & XPSR_EXCEPTION) || !(xpsr & XPSR_THUMB) ||
	    stub_qemu_step_flags(stub) != QEMU_QUIET_STEP ||
	    !stub_tolerate(stub, run_instruction(stub, thread, &before, &after)))
		return false;
	thread->regs = before;
	thread->has_regs = true;
	*psp = after.value[ARM_R0];
	return after.value[ARM_PC] == before.value[ARM_PC] + sizeof(read_psp_instruction);
}
