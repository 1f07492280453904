/*
 * Hand-written functions whose tables are missing, or right only at their calls. Each takes a
 * function to call. The program returns from main, so the exit path is stepped too.
 */
#include "oracle.h"

#define FUNCTION(name, body)                                                          \
	int name(int (*callee)(int));                                                 \
	__asm__(".pushsection .text\n.p2align 2\n.globl " #name "\n.type " #name      \
		", %function\n" MODE #name ":\n" body "\n.size " #name ", . - " #name \
		"\n.popsection")

/* clang-format off */
#if defined(__x86_64__)
#define MODE ""
FUNCTION(no_table,
	"push %rbx; push %r12; sub $40, %rsp; mov %rdi, %rbx; mov $5, %r12d; call *%rbx\n"
	"add $40, %rsp; pop %r12; pop %rbx; ret");
/* An entry that describes only the first instruction, as in tuned BLAS kernels. */
FUNCTION(empty_table,
	".cfi_startproc; sub $56, %rsp; mov %rbx, (%rsp); mov %rbp, 8(%rsp); mov %rdi, %rbx\n"
	"xor %ebp, %ebp; call *%rbx; mov (%rsp), %rbx; mov 8(%rsp), %rbp; add $56, %rsp; ret\n"
	".cfi_endproc");
FUNCTION(call_site_table,
	".cfi_startproc; .cfi_def_cfa_offset 48; .cfi_offset rbx, -16\n"
	"push %rbx; sub $32, %rsp; mov %rdi, %rbx; call *%rbx; add $32, %rsp; pop %rbx; ret\n"
	".cfi_endproc");
FUNCTION(no_epilogue_table,
	".cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
	"mov %rsp, %rbp; .cfi_def_cfa_register rbp; call *%rdi; pop %rbp; inc %eax; ret\n"
	".cfi_endproc");
FUNCTION(stack_in_register,
	"push %rbx; mov %rsp, %rbx; sub $200, %rsp; and $-256, %rsp; call *%rdi\n"
	"mov %rbx, %rsp; pop %rbx; ret");
/* As cryptographic code does, it keeps the old stack pointer in its frame. */
FUNCTION(stack_in_memory,
	"mov %rsp, %rax; push %rbx; push %r15; sub $96, %rsp; and $-64, %rsp; mov %rax, 24(%rsp)\n"
	"xor %ebx, %ebx; xor %r15d, %r15d; call *%rdi; mov 24(%rsp), %rsi; mov -16(%rsi), %r15\n"
	"mov -8(%rsi), %rbx; lea (%rsi), %rsp; ret");
FUNCTION(unusual_leaf,
	"mov %rbx, -16(%rsp); mov $3, %ebx; 1: pushf; popf; dec %ebx; jnz 1b\n"
	"mov -16(%rsp), %rbx; ret");
#elif defined(__aarch64__)
#define MODE ""
FUNCTION(no_table,
	"sub sp, sp, #64; stp x19, x30, [sp, #16]; str d8, [sp, #40]; mov x19, x0; fmov d8, x0\n"
	"blr x19; ldr d8, [sp, #40]; ldp x19, x30, [sp, #16]; add sp, sp, #64; ret");
FUNCTION(empty_table,
	".cfi_startproc; stp x29, x30, [sp, #-32]!; str x20, [sp, #16]; mov x20, x0; blr x20\n"
	"ldr x20, [sp, #16]; ldp x29, x30, [sp], #32; ret; .cfi_endproc");
FUNCTION(call_site_table,
	".cfi_startproc; .cfi_def_cfa_offset 48; .cfi_offset x19, -16; .cfi_offset x30, -8\n"
	"stp x19, x30, [sp, #-16]!; sub sp, sp, #32; mov x19, x0; blr x19; add sp, sp, #32\n"
	"ldp x19, x30, [sp], #16; ret; .cfi_endproc");
FUNCTION(no_epilogue_table,
	".cfi_startproc; stp x29, x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16\n"
	".cfi_offset x30, -8; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; add w0, w0, #1; ret\n"
	".cfi_endproc");
FUNCTION(stack_in_register,
	"stp x19, x30, [sp, #-16]!; mov x19, sp; sub x1, sp, #200; and sp, x1, #-256; blr x0\n"
	"mov sp, x19; ldp x19, x30, [sp], #16; ret");
FUNCTION(stack_in_memory,
	"stp x19, x30, [sp, #-16]!; mov x2, sp; sub x1, sp, #96; and sp, x1, #-64\n"
	"str x2, [sp, #24]; mov x19, #0; blr x0; ldr x2, [sp, #24]; mov sp, x2\n"
	"ldp x19, x30, [sp], #16; ret");
/* It returns through another register, after an atomic that old decoders do not know. */
FUNCTION(unusual_leaf,
	".arch_extension lse; mov x15, x30; str x19, [sp, #-16]!; mov x30, #0; add x1, sp, #8\n"
	"ldadd x30, x19, [x1]; ldr x19, [sp], #16; ret x15");
#else
#ifdef __thumb__
#define MODE ".syntax unified; .thumb; .thumb_func\n"
#else
#define MODE ".syntax unified; .arm\n"
#endif
FUNCTION(no_table,
	"strd r4, r5, [sp, #-8]!; str lr, [sp, #-8]!; vpush {d8}; mov r4, r0; vmov d8, r0, r0\n"
	"ldr r5, 1f; blx r4; vpop {d8}; ldr lr, [sp], #8; ldrd r4, r5, [sp], #8; bx lr\n"
	".p2align 2; 1: .word 0xbd10b510");
FUNCTION(empty_table,
	".fnstart; push {r4, lr}; mov r4, r0; blx r4; pop {r4, pc}; .fnend");
FUNCTION(call_site_table,
	".fnstart; .save {r4, lr}; .pad #16; cmp r0, #0; it eq; bxeq lr; push {r4, lr}\n"
	"sub sp, #16; mov r4, r0; blx r4; add sp, #16; cmp r4, #0; itt ne; movne r0, #1\n"
	"popne {r4, pc}; pop {r4, pc}; .fnend");
/* It also calls the kernel's helper for the thread pointer. */
FUNCTION(no_epilogue_table,
	".fnstart; .save {r4, lr}; push {r4, lr}; blx r0; movw r4, #0x0fe0; movt r4, #0xffff\n"
	"blx r4; pop {r4, lr}; adds r0, #1; bx lr; .fnend");
FUNCTION(stack_in_register,
	"push {r4, lr}; mov r4, sp; sub r1, sp, #200; bic r1, r1, #255; mov sp, r1; blx r0\n"
	"mov sp, r4; pop {r4, pc}");
FUNCTION(stack_in_memory,
	"push {r4, lr}; mov r2, sp; sub r1, sp, #96; bic r1, r1, #63; mov sp, r1\n"
	"str r2, [sp, #24]; movs r4, #0; blx r0; ldr r2, [sp, #24]; mov sp, r2; pop {r4, pc}");
FUNCTION(unusual_leaf,
	"mov ip, lr; str r4, [sp, #-4]!; mov lr, #3; 1: mov r4, lr; subs lr, lr, #1; bne 1b\n"
	"ldr r4, [sp], #4; bx ip");
#endif
/* clang-format on */

int main(void)
{
	install_handlers();
	sink = no_table(leaf) + empty_table(leaf) + call_site_table(leaf) + no_epilogue_table(leaf);
	sink = stack_in_register(leaf) + stack_in_memory(leaf) + unusual_leaf(leaf);
	return 0;
}
