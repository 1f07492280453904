/* Registers, by the regset slots of the architecture's descriptor. */
#include "target/arch/regset.h"
#include "target/ptrace/process.h"

#include <elf.h>
#include <sys/uio.h>

enum {
	REGSET_MAX = 1024, /* takes in all that the descriptor has of XSAVE's */
	XSAVE_MAX = 1 << 15,
	SCALABLE_MAX = 1 << 17,
	SCALABLE_UNIT = 16, /* the size of these regsets' header, and the step of their sizes */
};

/* Gives the size transferred, or 0. */
static size_t transfer(int request, int64_t tid, unsigned note, void *buffer, size_t size)
{
	struct iovec vector = {buffer, size};
	return trace(request, tid, note, (uintptr_t)&vector) == 0 ? vector.iov_len : 0;
}

const struct arch *task_arch(pid_t tid)
{
#if defined(__x86_64__)
	const struct arch *const runnable[] = {&arch_x86_64, nullptr};
#elif defined(__arm__) || defined(__aarch64__)
	const struct arch *const runnable[] = {&arch_arm, &arch_aarch64, nullptr};
#else
	const struct arch *const runnable[] = {nullptr};
#endif
	uint8_t regset[REGSET_MAX];
	size_t size = transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, regset, sizeof(regset));
	const struct arch *const *arch = runnable;
	while (*arch && (*arch)->general_regset_size != size)
		arch++;
	return *arch;
}

uint64_t task_code_mask(pid_t tid)
{
	uint64_t data_and_code[2] = {};
	transfer(PTRACE_GETREGSET, tid, NT_ARM_PAC_MASK, data_and_code, sizeof(data_and_code));
	return data_and_code[1];
}

static struct error *load_general(struct target *target, struct thread *thread)
{
	struct task *task = task_of(thread);
	if (task->running)
		return error_failed("Selected thread is running.");
	if (!task->has_regset && !transfer(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, task->regset,
					   target->arch->general_regset_size))
		return error_errno("Couldn't get registers");
	task->has_regset = true;
	return nullptr;
}

struct error *task_read_regs(struct target *target, struct thread *thread, struct regs *regs)
{
	TRY(load_general(target, thread));
	struct bytes regset = {task_of(thread)->regset, target->arch->general_regset_size};
	arch_regs_from_regset(target->arch, regset, regs);
	return nullptr;
}

bool task_read_register(struct target *target, struct thread *thread, int reg, void *buffer)
{
	const struct register_info *info = &target->arch->registers[reg];
	if (info->slot.note == NT_PRSTATUS) {
		if (!succeeded(load_general(target, thread)))
			return false;
		memcpy(buffer, task_of(thread)->regset + info->slot.offset, info->size);
		return true;
	}
#if defined(__arm__)
	if (info->slot.note == NT_ARM_TLS)
		return trace(PTRACE_GET_THREAD_AREA, thread->tid, 0, (uintptr_t)buffer) == 0;
#endif
	uint8_t regset[REGSET_MAX];
	size_t size = 0;
	if (info->slot.note == NT_ARM_SVE)
		size = transfer(PTRACE_GETREGSET, thread->tid, NOTE_STREAMING_SVE, regset,
				SVE_HEADER_SIZE);
	if (!regset_is_streaming((struct bytes){regset, size}))
		size = transfer(PTRACE_GETREGSET, thread->tid, info->slot.note, regset,
				sizeof(regset));
	return regset_get((struct bytes){regset, size}, info, buffer);
}

struct error *task_write_register(struct target *target, struct thread *thread, int reg,
				  const void *data)
{
	const struct register_info *info = &target->arch->registers[reg];
	struct task *task = task_of(thread);
	bool general = info->slot.note == NT_PRSTATUS;
	if (info->slot.note == NT_ARM_SVE)
		return error_failed("The vector length cannot be changed.");
	/* The kernel takes an XSAVE area back only whole. */
	AUTO_FREE uint8_t *other = general ? nullptr : alloc_zeroed(XSAVE_MAX, 1);
	uint8_t *regset = general ? task->regset : other;
	if (general)
		TRY(load_general(target, thread));
	size_t size = general ? target->arch->general_regset_size
			      : transfer(PTRACE_GETREGSET, thread->tid, info->slot.note, other,
					 XSAVE_MAX);
	if (!regset_put(regset, size, info, data))
		return error_failed("This machine has no register %s.", info->name);
	/* The kernel takes any value for these, so they can wait until the thread runs. */
	if (reg < target->arch->general_count && reg != target->arch->status) {
		task->regset_changed = true;
		return nullptr;
	}
	if (general)
		task->has_regset = task->regset_changed = false;
	if (!transfer(PTRACE_SETREGSET, thread->tid, info->slot.note, regset, size))
		return error_errno("Couldn't write register %s", info->name);
	return nullptr;
}

/* Appends a regset after its note and size. */
static void save_regset(struct text *state, uint32_t note, const uint8_t *regset, size_t size)
{
	uint32_t header[] = {htole32(note), htole32((uint32_t)size)};
	text_append(state, header, sizeof(header));
	text_append(state, regset, size);
}

void task_save_extended(struct target *target, struct thread *thread, struct text *state)
{
	/* SVE, SVE in streaming mode, and SME's matrix, which older headers have no name for. */
	static const uint32_t scalable[] = {NT_ARM_SVE, NOTE_STREAMING_SVE, 0x40c};
	AUTO_FREE uint8_t *regset = alloc_zeroed(SCALABLE_MAX, 1);
	size_t size = transfer(PTRACE_GETREGSET, thread->tid, NT_X86_XSTATE, regset, XSAVE_MAX);
	if (size)
		save_regset(state, NT_X86_XSTATE, regset, size);
	for (size_t i = 0; target->arch->id == ARCH_AARCH64 && i < COUNT_OF(scalable); i++) {
		/* Each starts with its size, and is only a header while the thread is not using it.
		 */
		size = transfer(PTRACE_GETREGSET, thread->tid, scalable[i], regset, SCALABLE_MAX);
		size = MIN(size, (load_le(regset, 4) + SCALABLE_UNIT - 1) & -SCALABLE_UNIT);
		if (size > SCALABLE_UNIT)
			save_regset(state, scalable[i], regset, size);
	}
}

struct error *task_restore_extended([[maybe_unused]] struct target *target, struct thread *thread,
				    const struct text *state)
{
	struct cursor saved =
		cursor_over((struct bytes){(const uint8_t *)state->data, state->length});
	while (cursor_left(&saved)) {
		uint32_t note = cursor_u32(&saved), size = cursor_u32(&saved);
		if (!transfer(PTRACE_SETREGSET, thread->tid, note,
			      (void *)cursor_take(&saved, size), size))
			return error_errno("Couldn't restore the vector registers");
	}
	return nullptr;
}

uint64_t task_pc(struct target *target, struct thread *thread)
{
	uint8_t pc[sizeof(uint64_t)] = {};
	task_read_register(target, thread, target->arch->pc, pc);
	return load_le(pc, sizeof(pc));
}

void task_flush(struct process *process, struct thread *thread)
{
	struct task *task = task_of(thread);
	if (task->regset_changed)
		transfer(PTRACE_SETREGSET, thread->tid, NT_PRSTATUS, task->regset,
			 process->target.arch->general_regset_size);
	task->has_regset = task->regset_changed = false;
	if (task->debug_version != process->debug.version)
		debug_load(&process->debug, (pid_t)thread->tid);
	task->debug_version = process->debug.version;
}
