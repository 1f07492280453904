/* Symbols that are hard to name rightly. It prints three addresses to ask about. */
#include <stdio.h>

__asm__(".text\n"
	".globl unsized, sized, __sized_alias\n"
	".type unsized, %function\n"
	"unsized: nop; nop\n"
	".Lin_unsized: nop; nop\n"
	".type sized, %function\n"
	".type __sized_alias, %function\n"
	"__sized_alias:\n"
	"sized: nop\n"
	"inner_label: nop\n"
	".Lin_sized: nop\n"
	".size sized, . - sized\n"
	".size __sized_alias, . - sized\n"
	"nop\n"
	".Lin_gap: nop; nop; nop; nop\n"
	".data\n"
	".balign 8\n"
	".globl probes\n"
	"probes: .dc.a .Lin_unsized, .Lin_sized, .Lin_gap\n"
	".text\n");

extern void *probes[3];

int main(void)
{
	printf("%p %p %p\n", probes[0], probes[1], probes[2]);
	return 0;
}
