/* Linux's signal frames, found by the code that returns from a handler. */
#include "frames/unwind/tables.h"

enum {
	SIGINFO_SIZE = 128,
	TRAMPOLINE_BYTES_MAX = 9,

	/* Offsets within each architecture's ucontext_t. */
	X86_REGISTERS = 40,
	X86_FLOAT_POINTER = 224,
	ARM_REGISTERS = 32,
	ARM_EXTENSIONS = 232,
	A64_REGISTERS = 184,
	A64_EXTENSIONS = 464,

	ARM_VFP_MAGIC = 0x56465001,
	A64_FPSIMD_MAGIC = 0x46508001,
	A64_SVE_MAGIC = 0x53564501,
	A64_EXTRA_MAGIC = 0x45585401, /* points to further records, for which there was no room */
	A64_RECORDS_MAX = 16,
};

/* Each is a load of the system call's number, then the call. */
static const struct trampoline {
	enum isa isa;
	uint8_t load_size;
	uint8_t context_offset; /* of the ucontext_t, from SP */
	const char *load;
} trampolines[] = {
	{ISA_X86_64, 7, 0, "\x48\xc7\xc0\x0f\0\0\0"},     /* mov $15, %rax */
	{ISA_X86_64, 5, 0, "\xb8\x0f\0\0\0"},             /* mov $15, %eax */
	{ISA_A64, 4, SIGINFO_SIZE, "\x68\x11\x80\xd2"},   /* mov x8, #139 */
	{ISA_A64, 4, SIGINFO_SIZE, "\x68\x11\x80\x52"},   /* mov w8, #139 */
	{ISA_ARM, 4, 0, "\x77\x70\xa0\xe3"},              /* mov r7, #119 */
	{ISA_ARM, 4, SIGINFO_SIZE, "\xad\x70\xa0\xe3"},   /* mov r7, #173 */
	{ISA_ARM, 4, 0, "\x77\x70\x00\xe3"},              /* movw r7, #119 */
	{ISA_ARM, 4, SIGINFO_SIZE, "\xad\x70\x00\xe3"},   /* movw r7, #173 */
	{ISA_THUMB, 2, 0, "\x77\x27"},                    /* movs r7, #119 */
	{ISA_THUMB, 2, SIGINFO_SIZE, "\xad\x27"},         /* movs r7, #173 */
	{ISA_THUMB, 4, 0, "\x4f\xf0\x77\x07"},            /* mov.w r7, #119 */
	{ISA_THUMB, 4, SIGINFO_SIZE, "\x4f\xf0\xad\x07"}, /* mov.w r7, #173 */
	{ISA_THUMB, 4, 0, "\x40\xf2\x77\x07"},            /* movw r7, #119 */
	{ISA_THUMB, 4, SIGINFO_SIZE, "\x40\xf2\xad\x07"}, /* movw r7, #173 */
};

/* The size of the system call instruction that starts `code`, or 0. */
static size_t system_call_size(enum isa isa, const uint8_t *code)
{
	uint64_t word = load_le(code, isa == ISA_ARM || isa == ISA_A64 ? 4 : 2);
	switch (isa) {
	case ISA_X86_64:
		return word == 0x050f ? 2 : 0;
	case ISA_THUMB:
		return word == 0xdf00 ? 2 : 0;
	case ISA_ARM: /* the kernel's own copy also puts the number in the instruction */
		return word >> 24 == 0xef ? 4 : 0;
	default:
		return word == 0xd4000001 ? 4 : 0;
	}
}

static const struct trampoline *trampoline_at(struct space *space, uint64_t pc, enum isa isa,
					      struct span *bounds)
{
	uint8_t here[TRAMPOLINE_BYTES_MAX] = {}, before[TRAMPOLINE_BYTES_MAX];
	space_read(space, pc, here, sizeof(here));
	size_t call_here = system_call_size(isa, here);
	for (size_t i = 0; i < COUNT_OF(trampolines); i++) {
		const struct trampoline *known = &trampolines[i];
		size_t size = known->load_size;
		if (known->isa != isa)
			continue;
		if (call_here && space_read(space, pc - size, before, size) == size &&
		    !memcmp(before, known->load, size)) {
			*bounds = (struct span){pc - size, pc + call_here};
			return known;
		}
		size_t call = system_call_size(isa, here + size);
		if (call && !memcmp(here, known->load, size)) {
			*bounds = (struct span){pc, pc + size + call};
			return known;
		}
	}
	return nullptr;
}

static void add_series(struct row *row, const struct arch *arch, int first, int count,
		       uint64_t offset, int stride)
{
	for (int i = 0; i < count; i++)
		row_set(row,
			rule_at(first + i, arch->sp, (int64_t)(offset + (uint64_t)i * stride)));
}

static bool has_magic(struct space *space, uint64_t address, uint32_t magic)
{
	uint64_t found;
	return space_read_uint(space, address, 4, &found) && found == magic;
}

static void describe_x86(struct space *space, uint64_t sp, struct row *row)
{
	static const int8_t order[] = {X86_R8,  X86_R9,  X86_R10, X86_R11, X86_R12, X86_R13,
				       X86_R14, X86_R15, X86_RDI, X86_RSI, X86_RBP, X86_RBX,
				       X86_RDX, X86_RAX, X86_RCX, X86_RSP, X86_RIP, X86_EFLAGS};
	for (size_t i = 0; i < COUNT_OF(order); i++)
		row_set(row, rule_at(order[i], X86_RSP, X86_REGISTERS + 8 * (int64_t)i));
	uint64_t floats;
	if (space_read_uint(space, sp + X86_FLOAT_POINTER, 8, &floats) && floats)
		add_series(row, space->arch, X86_XMM0, 16,
			   floats - sp + space->arch->registers[X86_XMM0].slot.offset, 16);
}

/* Of the floating-point registers, those that carry arguments; the callee-saved ones need none. */
static void describe_arm(struct space *space, uint64_t sp, uint64_t context, struct row *row)
{
	add_series(row, space->arch, ARM_R0, ARM_CPSR + 1, context + ARM_REGISTERS, 4);
	if (has_magic(space, sp + context + ARM_EXTENSIONS, ARM_VFP_MAGIC))
		add_series(row, space->arch, ARM_D0, 8, context + ARM_EXTENSIONS + 8, 8);
}

/* The handler may have another vector length, as SME's streaming mode ends for it. */
static void describe_vector_length(struct space *space, uint64_t record, struct row *row)
{
	uint8_t head[16];
	for (int i = 0; i < A64_RECORDS_MAX; i++) {
		if (space_read(space, record, head, sizeof(head)) != sizeof(head))
			return;
		uint64_t magic = load_le(head, 4), size = load_le(head + 4, 4);
		if (magic == A64_SVE_MAGIC)
			row_set(row,
				rule_value(A64_VG, NO_REGISTER, (int64_t)load_le(head + 8, 2) / 8));
		if (magic == A64_SVE_MAGIC || !magic)
			return;
		record = magic == A64_EXTRA_MAGIC ? load_le(head + 8, 8) : record + size;
	}
}

static void describe_aarch64(struct space *space, uint64_t sp, uint64_t context, struct row *row)
{
	add_series(row, space->arch, A64_X0, A64_CPSR + 1, context + A64_REGISTERS, 8);
	if (has_magic(space, sp + context + A64_EXTENSIONS, A64_FPSIMD_MAGIC))
		add_series(row, space->arch, A64_V0, 8, context + A64_EXTENSIONS + 16, 16);
	describe_vector_length(space, sp + context + A64_EXTENSIONS, row);
}

bool signal_row(struct space *space, uint64_t pc, enum isa isa, const struct regs *regs,
		struct row *row)
{
	const struct arch *arch = space->arch;
	struct span bounds;
	const struct trampoline *trampoline = trampoline_at(space, pc, isa, &bounds);
	if (!trampoline || !regs_has(regs, arch->sp))
		return false;
	*row = (struct row){.interrupts = true, .function = bounds};
	uint64_t sp = regs->value[arch->sp];
	if (arch->id == ARCH_X86_64)
		describe_x86(space, sp, row);
	else if (arch->id == ARCH_ARM)
		describe_arm(space, sp, trampoline->context_offset, row);
	else
		describe_aarch64(space, sp, trampoline->context_offset, row);
	/* The interrupted code may be on another stack, so the CFA lies within the kernel's frame.
	 */
	row->cfa = rule_value(NO_REGISTER, arch->sp, row->rules[0].offset);
	return true;
}
