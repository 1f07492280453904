/*
 * Cortex-M firmware that faults in `crash`, and ends at `halt`. The debugger sets `scenario` once
 * `main` is reached.
 */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define KEPT __attribute__((noipa))

enum {
	PROCESS_STACK = 1,
	FLOATS = 2,
	PADDING = 4,
	NESTED = 8,
	DIVIDE = 16,
	NULL_CALL = 32,
	SEMIHOSTING = 64,
};

volatile unsigned scenario;
volatile int sink, zero;
volatile float real;
int initialised = 1234;
void (*volatile nothing)(void);
static uint64_t task_stack[256];
extern char stack_top[];

KEPT void halt(void)
{
	for (;;)
		sink++;
}

KEPT void hard_fault(void)
{
	volatile int locals[3] = {sink};
	halt();
	sink = locals[0];
}

/* Faults with the stack pointer at an odd word, so that the processor pads the frame. */
__attribute__((naked, noipa)) void crash_padded(void)
{
	__asm__("push {lr}\n"
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
		".cfi_def_cfa_offset 4\n.cfi_offset 14, -4\n"
#endif
		"ldr r0, =0xf0000010\nldr r0, [r0]\npop {pc}\n.ltorg");
}

KEPT int crash(int depth)
{
	if (scenario & FLOATS)
		real = real * 3 + 1;
	if (scenario & PADDING)
		crash_padded();
	else if (scenario & DIVIDE)
		sink = depth / zero;
	else if (scenario & NULL_CALL)
		nothing();
	else
		sink = (int)REGISTER(0xf0000010); /* the bad load */
	return sink + depth;
}

KEPT void supervisor_call(void)
{
	sink = crash(2) + 1;
}

KEPT int work(int depth)
{
	if (scenario & FLOATS)
		real = real + 2;
	if (scenario & NESTED)
		__asm__ volatile("svc 0" ::: "memory");
	else
		sink = crash(depth);
	return sink + 1;
}

KEPT void task(void)
{
	sink = work(7) + 1;
	halt();
}

/* Starts `task` on the process stack, with the return address that reset gives. */
__attribute__((naked, noipa)) void start_task(void *stack)
{
	__asm__("msr psp, r0\nmovs r0, #2\nmsr control, r0\nisb\nmvn lr, #0\nb task");
}

__attribute__((naked, noipa)) int ask_host(int operation, const void *argument)
{
	__asm__("bkpt 0xab\nbx lr");
}

KEPT void use_host(void)
{
	static const struct {
		const char *text;
		unsigned length;
	} command = {"touch made", 10};
	ask_host(0x04, "from \033[2Jthe board\n");
	ask_host(0x04, ask_host(0x12, &command) < 0 ? "no shell\n" : "a shell\n");
}

KEPT int main(void)
{
	if (scenario & SEMIHOSTING)
		use_host();
	if (scenario & PROCESS_STACK)
		start_task(task_stack + 256);
	return work(5) + 1;
}

KEPT void reset(void)
{
	REGISTER(0xe000ed88) |= 0xf << 20; /* turns the FPU on */
	REGISTER(0xe000ed14) |= 1 << 4;    /* traps division by zero */
	sink = main();
	halt();
}

__attribute__((section(".vectors"), used)) static const void *const vectors[] = {
	stack_top, reset, halt, hard_fault, [11] = supervisor_call};
