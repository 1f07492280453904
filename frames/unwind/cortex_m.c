#include "frames/unwind/cortex_m.h"

enum {
	RETURN_TO_SECURE_HANDLER = 1 << 0, /* these two are always set before ARMv8-M */
	RETURN_SECURE_STACK = 1 << 6,
	RETURN_PROCESS_STACK = 1 << 2,
	RETURN_THREAD_MODE = 1 << 3,
	RETURN_NO_FLOATS = 1 << 4,
	RETURN_NO_CALLEE_REGISTERS = 1 << 5,

	XPSR_PADDED = 1 << 9,
	FPCCR_LAZY = 1 << 0,
	FPCCR_ALL_FLOATS = 1 << 26,

	XPSR_OFFSET = 0x1c,
	BASIC_FRAME = 0x20,
	FPSCR_OFFSET = 0x60,
	FLOAT_FRAME = 0x68,
	UPPER_FLOATS = 0x40,
	STACKED_DOUBLES = 8,

	HARD_FAULT = 3,
	USAGE_FAULT = 6,
	FIRST_IRQ = 16,
	CFSR_STACKING_FAILED = 1 << 4 | 1 << 12 | 1 << 20, /* MSTKERR, STKERR and STKOF */
	CFSR_MMFAR_VALID = 1 << 7,
	CFSR_BFAR_VALID = 1 << 15,
};

#define CPUID UINT32_C(0xe000ed00)
#define CFSR UINT32_C(0xe000ed28)
#define HFSR UINT32_C(0xe000ed2c)
#define MMFAR UINT32_C(0xe000ed34)
#define BFAR UINT32_C(0xe000ed38)
#define FPCCR UINT32_C(0xe000ef34)
#define FPCAR UINT32_C(0xe000ef38)

bool cortex_m_is_return(const struct target *target, uint64_t address)
{
	/* Bit 1 is set in the LR of reset, which is all ones. */
	return target && target->cortex_m && (address & ~UINT64_C(0x7d)) == 0xffffff80;
}

static bool read_word(struct target *target, uint64_t address, uint32_t *word)
{
	uint8_t bytes[4];
	if (target_read(target, address, bytes, sizeof(bytes)) != sizeof(bytes))
		return false;
	*word = (uint32_t)load_le(bytes, sizeof(bytes));
	return true;
}

/* ARMv6-M and ARMv8-M Baseline give 0xc as their architecture. */
static bool has_fault_registers(struct target *target)
{
	uint32_t cpuid = 0;
	return !read_word(target, CPUID, &cpuid) || (cpuid >> 16 & 0xf) != 0xc;
}

static bool read_process_stack(struct space *space, struct thread *thread, uint64_t *psp)
{
	struct target *target = space->target;
	const struct target_ops *ops = target->ops;
	const struct regs *live = nullptr;
	return ops->read_psp && succeeded(target_regs(target, thread, &live)) &&
	       ops->read_psp(target, thread, space_is_code(space, live->value[ARM_PC]), psp);
}

/*
 * Gives the frame's size. With lazy stacking, their room is reserved but not yet filled. Secure
 * code may have the callee-saved ones stacked too, and then cleared.
 */
static int64_t add_floats(struct target *target, uint64_t exc_return, uint64_t frame,
			  int64_t offset, int base, struct row *row)
{
	uint32_t control = 0, reserved = 0;
	bool known = read_word(target, FPCCR, &control) && read_word(target, FPCAR, &reserved);
	bool all = (control & FPCCR_ALL_FLOATS) && (exc_return & RETURN_SECURE_STACK);
	if (known && !((control & FPCCR_LAZY) && reserved == frame + BASIC_FRAME)) {
		for (int i = 0; i < STACKED_DOUBLES; i++) {
			int64_t at = offset + INT64_C(8) * i;
			row_set(row, rule_at(ARM_D0 + i, base, at + BASIC_FRAME));
			if (all)
				row_set(row, rule_at(ARM_D0 + STACKED_DOUBLES + i, base,
						     at + FLOAT_FRAME));
		}
		row_set(row, rule_at(ARM_FPSCR, base, offset + FPSCR_OFFSET));
	}
	return FLOAT_FRAME + (all ? UPPER_FLOATS : 0);
}

/* The frame's place then holds whatever was there before, such as an older frame. */
static bool stacking_failed(struct target *target, struct thread *thread)
{
	const struct regs *live = nullptr;
	if (!succeeded(target_regs(target, thread, &live)))
		return false;
	uint64_t exception = live->value[ARM_CPSR] & XPSR_EXCEPTION;
	uint32_t cfsr = 0;
	return exception >= HARD_FAULT && exception <= USAGE_FAULT && has_fault_registers(target) &&
	       read_word(target, CFSR, &cfsr) && (cfsr & CFSR_STACKING_FAILED);
}

const char *cortex_m_row(struct space *space, struct thread *thread, uint64_t exc_return,
			 const struct regs *regs, struct row *row)
{
	static const int8_t stacked[] = {0, 1, 2, 3, ARM_IP, ARM_LR, ARM_PC, ARM_CPSR};
	if (!(exc_return & RETURN_SECURE_STACK) != !(exc_return & RETURN_TO_SECURE_HANDLER) ||
	    !(exc_return & RETURN_NO_CALLEE_REGISTERS))
		return "the exception crossed between the secure and non-secure states";
	if (stacking_failed(space->target, thread))
		return "the processor could not push the exception frame (the stack may have "
		       "overflowed)";
	bool on_process_stack = exc_return & RETURN_PROCESS_STACK;
	uint64_t frame = regs->value[ARM_SP];
	if (on_process_stack && !read_process_stack(space, thread, &frame))
		return "the interrupted code was on the process stack, and the stub does not show "
		       "PSP";
	if (!on_process_stack && !regs_has(regs, ARM_SP))
		return "the stack pointer at the exception is unknown";
	uint32_t xpsr = 0;
	if (frame % 4 || !read_word(space->target, frame + XPSR_OFFSET, &xpsr))
		return "the exception frame cannot be read (the stack may have overflowed)";
	if (!(xpsr & XPSR_EXCEPTION) != !!(exc_return & RETURN_THREAD_MODE))
		return "the stack does not hold the exception frame that EXC_RETURN describes";

	int base = on_process_stack ? NO_REGISTER : ARM_SP;
	int64_t offset = on_process_stack ? (int64_t)frame : 0, size = BASIC_FRAME;
	*row = (struct row){.interrupts = true};
	for (size_t i = 0; i < COUNT_OF(stacked); i++)
		row_set(row, rule_at(stacked[i], base, offset + 4 * (int64_t)i));
	if (!(exc_return & RETURN_NO_FLOATS))
		size = add_floats(space->target, exc_return, frame, offset, base, row);
	row->cfa = rule_value(ARM_SP, base, offset + size + (xpsr & XPSR_PADDED ? 4 : 0));
	return nullptr;
}

/* Bits from 32 up are HFSR's. */
static const struct {
	unsigned bit;
	struct fault_cause cause;
} causes[] = {
	{33, {"HardFault", "VECTTBL", "the vector table could not be read"}},
	{62,
	 {"HardFault", "FORCED", "another fault was escalated, since its handler could not run"}},
	{63, {"HardFault", "DEBUGEVT", "a breakpoint was hit with no debugger to take it"}},
	{0,
	 {"MemManage", "IACCVIOL", "an instruction was fetched from memory that may not be run"}},
	{1, {"MemManage", "DACCVIOL", "the MPU forbids a load or store"}},
	{3, {"MemManage", "MUNSTKERR", "the MPU forbade popping an exception frame"}},
	{4,
	 {"MemManage", "MSTKERR", "the MPU forbade pushing an exception frame (stack overflow?)"}},
	{5, {"MemManage", "MLSPERR", "the MPU forbade saving the floating-point registers"}},
	{8, {"BusFault", "IBUSERR", "an instruction could not be fetched"}},
	{9, {"BusFault", "PRECISERR", "a load or store failed, at the interrupted instruction"}},
	{10,
	 {"BusFault", "IMPRECISERR",
	  "a store failed, some way before the interrupted instruction"}},
	{11, {"BusFault", "UNSTKERR", "an exception frame could not be popped"}},
	{12, {"BusFault", "STKERR", "an exception frame could not be pushed (stack overflow?)"}},
	{13, {"BusFault", "LSPERR", "the floating-point registers could not be saved"}},
	{16, {"UsageFault", "UNDEFINSTR", "the instruction is undefined"}},
	{17,
	 {"UsageFault", "INVSTATE", "a jump left Thumb state (a null or even function pointer?)"}},
	{18, {"UsageFault", "INVPC", "an exception returned with an invalid EXC_RETURN or frame"}},
	{19, {"UsageFault", "NOCP", "the floating-point unit or coprocessor is off or absent"}},
	{20, {"UsageFault", "STKOF", "the stack pointer passed its limit"}},
	{24, {"UsageFault", "UNALIGNED", "a load or store was not aligned"}},
	{25, {"UsageFault", "DIVBYZERO", "an integer was divided by zero"}},
};

struct error *cortex_m_read_fault(struct target *target, struct thread *thread,
				  struct fault_report *report)
{
	const struct regs *regs = nullptr;
	TRY(target_regs(target, thread, &regs));
	*report = (struct fault_report){.exception = regs->value[ARM_CPSR] & XPSR_EXCEPTION};
	if (!has_fault_registers(target))
		return error_create(
			ERROR_UNSUPPORTED,
			"This core, like the Cortex-M0, does not record why it faulted.");
	/* An address is read before the bit that says that it is valid. */
	if (!read_word(target, MMFAR, &report->mmfar) || !read_word(target, BFAR, &report->bfar) ||
	    !read_word(target, CFSR, &report->cfsr) || !read_word(target, HFSR, &report->hfsr))
		return error_create(ERROR_MEMORY, "Cannot read the fault registers at 0xe000ed28.");
	report->has_mmfar = report->cfsr & CFSR_MMFAR_VALID;
	report->has_bfar = report->cfsr & CFSR_BFAR_VALID;
	uint64_t bits = (uint64_t)report->hfsr << 32 | report->cfsr;
	for (size_t i = 0; i < COUNT_OF(causes); i++)
		if (bits >> causes[i].bit & 1)
			report->causes[report->count++] = causes[i].cause;
	return nullptr;
}

void cortex_m_format_exception(unsigned exception, struct text *text)
{
	static const char names[FIRST_IRQ][13] = {
		"thread mode",   "Reset",        "NMI",        "HardFault",
		"MemManage",     "BusFault",     "UsageFault", "SecureFault",
		[11] = "SVCall", "DebugMonitor", "",           "PendSV",
		"SysTick"};
	if (exception >= FIRST_IRQ)
		text_printf(text, "IRQ %u", exception - FIRST_IRQ);
	else if (*names[exception])
		text_add(text, names[exception]);
	else
		text_printf(text, "exception %u", exception);
}
