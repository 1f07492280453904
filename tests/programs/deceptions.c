/* Stacks that could mislead an unwinder. The argument picks one; each ends in a crash. */
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define OPAQUE __attribute__((noipa))

static int *volatile nowhere;
static volatile long kept_integer = 42;
static volatile double kept_real = 1.5, other_real = 666;

OPAQUE void crash(void)
{
	*nowhere = 1;
}

/* Writes `value` over the caller's saved return address, which is `saved`. */
OPAQUE static void replace(void *saved, void *value)
{
	void *volatile *word = __builtin_frame_address(0);
	while (*word != saved)
		word++;
	*word = value;
}

OPAQUE static int victim(void *value)
{
	replace(__builtin_return_address(0), value);
	crash();
	return 1;
}

/* Its locals look like the kernel's argument count and vector. */
OPAQUE static int zeroed(char **arguments)
{
	volatile long lookalike[4] = {1, (long)arguments, 0, 0};
	return victim(NULL) + lookalike[0];
}

OPAQUE static void *return_address(void)
{
	return __builtin_return_address(0);
}

OPAQUE static void *innocent(void)
{
	void *volatile address = return_address();
	return address;
}

OPAQUE static void fill(char *buffer, int size)
{
	memset(buffer, 'D', size);
}

/* On ARM it returns to the same bytes that it pops into the register that it called through. */
OPAQUE static int overflows(void (*write)(char *, int), int size)
{
	char buffer[8];
	write(buffer, 1);
	write(buffer, size);
	return buffer[0];
}

OPAQUE __attribute__((noreturn)) static void never_returns(double value)
{
	fill((char *)&other_real, 0);
	other_real = value;
	crash();
	abort();
}

OPAQUE static void may_fail(void)
{
	if (kept_integer)
		never_returns(other_real);
}

OPAQUE static double keeps_a_real(void)
{
	double kept = kept_real;
	may_fail();
	return kept + kept_real;
}

#ifdef __x86_64__
/* clang-format off */
__asm__(/* Its CFI follows SP, but leaves out the save. */
	".type undeclared_save, @function\n"
	"undeclared_save: .cfi_startproc\n"
	"	push %rbx; .cfi_adjust_cfa_offset 8\n"
	"	mov $666, %ebx; call crash\n"
	"	pop %rbx; .cfi_adjust_cfa_offset -8\n"
	"	ret; .cfi_endproc\n"
	".size undeclared_save, . - undeclared_save\n"
	/* Like clone's child: a system call, a call, and the thread's exit. */
	".type like_clone, @function\n"
	"like_clone: push %rax\n"
	"	mov $39, %eax; syscall\n"
	"	call crash\n"
	"	mov $60, %eax; syscall; hlt\n"
	".size like_clone, . - like_clone\n");
/* clang-format on */
void undeclared_save(void), like_clone(void);

OPAQUE static long keeps_an_integer(void)
{
	long kept = kept_integer;
	undeclared_save();
	return kept + kept_integer;
}
#endif

static ucontext_t own, coroutine;

OPAQUE static int switches(void)
{
	static char stack[65536];
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
	makecontext(&coroutine, crash, 0);
	return swapcontext(&own, &coroutine) + 1;
}

int main(int count, char **arguments)
{
	const char *which = arguments[count - 1];
	if (!strcmp(which, "zeroed"))
		return zeroed(arguments) + 1;
	if (!strcmp(which, "replaced"))
		return victim(innocent()) + 1;
	if (!strcmp(which, "returned"))
		return overflows(fill, 24) + 1;
	if (!strcmp(which, "real"))
		return keeps_a_real() > 0;
#ifdef __x86_64__
	if (!strcmp(which, "undeclared"))
		return keeps_an_integer() > 0;
	if (!strcmp(which, "like-clone"))
		like_clone();
#endif
	return switches() + 1;
}
