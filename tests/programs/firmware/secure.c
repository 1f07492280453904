/* Secure ARMv8-M firmware that faults, and ends at `halt`; with OVERFLOW, in pushing the frame. */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define KEPT __attribute__((noipa))

volatile int sink;

KEPT void halt(void)
{
	for (;;)
		sink++;
}

KEPT void hard_fault(void)
{
	halt();
	sink++;
}

KEPT void supervisor_call(void)
{
}

KEPT int main(void)
{
#ifdef OVERFLOW
	/* The call leaves its frame just where the fault's does not fit. */
	__asm__ volatile("ldr r0, =0x38001000\nmsr psplim, r0\nadds r0, #32\nmsr psp, r0\n"
			 "movs r0, #2\nmsr control, r0\nisb\nsvc 0\nsub sp, #16\nudf 0" ::
				 : "r0", "memory");
#else
	__asm__ volatile("vmov.f32 s16, #1.5\nudf 0" ::: "s16");
#endif
	return sink;
}

KEPT void reset(void)
{
	REGISTER(0xe000ed88) |= 0xf << 20;          /* turns the FPU on */
	REGISTER(0xe000ef34) = 1U << 31 | 1U << 26; /* stacks all its registers, at once */
	sink = main();
}

__attribute__((section(".vectors"), used)) static const void *const vectors[] = {
	(void *)0x38008000, reset, halt, hard_fault, [11] = supervisor_call};
