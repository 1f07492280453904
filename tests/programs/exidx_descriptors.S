/* Entries for Arm's own personality routines, which GCC and Clang give no descriptors. */
#define PREL31(label) .reloc ., R_ARM_PREL31, label; .word 0

	.arm
	.global _start, __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1, __aeabi_unwind_cpp_pr2
_start:
	.fnstart
	.personalityindex PERSONALITY
	.save {r4, lr}
	push {r4, lr}
	bl overlong
	bl overlong
	pop {r4, pc}
cleans:	nop
catches: nop
objects: nop
__aeabi_unwind_cpp_pr0:
__aeabi_unwind_cpp_pr1:
__aeabi_unwind_cpp_pr2:
	bx lr
	.handlerdata
	SCOPE 4, 4
	PREL31(cleans)
	SCOPE 8 + 1, 4
	PREL31(catches)
	.word -1
	SCOPE 8 + 1, 4 /* lets nothing through, and has no pad */
	.word 0, -2
	SCOPE 16, 0 + 1 /* allows two types, and has no pad */
	.word 2, 0x10, 0x20
	SCOPE 16, 0 + 1
	.word 0x80000001, 0x10
	PREL31(objects)
	.word 0
	.fnend

	.section .text.other, "ax"
overlong:
	bx lr
	.section .ARM.exidx.text.other, "ao", %0x70000001, overlong
	PREL31(overlong)
	.word 0x8101b0b0
