/* What the programs that are single-stepped share: opaque functions, and signal handlers. */
#pragma once

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline, used))

static volatile int sink;

OPAQUE int leaf(int value)
{
	sink = value;
	return sink + 1;
}

OPAQUE void escape(const void *pointer)
{
	__asm__ volatile("" : : "r"(pointer) : "memory");
}

OPAQUE void on_signal(int number)
{
	sink = leaf(number) + number;
}

/* Signals may come from the first call of this on. */
OPAQUE void handlers_ready(void)
{
	__asm__ volatile("");
}

/* One of each kind of frame: plain, real-time on another stack, and the kernel's trampoline. */
static inline void install_handlers(void)
{
#ifdef INTERRUPTED
	static char other[1 << 16];
	static stack_t stack = {.ss_sp = other, .ss_size = sizeof(other)};
	static struct sigaction plain = {.sa_handler = on_signal};
	static struct sigaction rich = {.sa_handler = on_signal,
					.sa_flags = SA_SIGINFO | SA_ONSTACK};
	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &plain, NULL);
	sigaction(SIGUSR2, &rich, NULL);
#ifdef __x86_64__ /* whose kernel has no trampoline */
	sigaction(SIGALRM, &plain, NULL);
#else
	static void (*without_restorer[5])(int) = {on_signal};
	syscall(SYS_rt_sigaction, SIGALRM, without_restorer, NULL, 8);
#endif
	handlers_ready();
#endif
}
