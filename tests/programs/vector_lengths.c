/*
 * Crashes below frames whose size depends on SVE's vector length. With "handler" a signal handler
 * shortens the vectors first; with "streaming", which needs Clang, SME's mode gives them its
 * length.
 */
#ifdef __aarch64__
#include <arm_sve.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#define OPAQUE __attribute__((noinline))

/* A leaf has no frame pointer, so its CFI has to compute the frame's size from VG. */
#define CRASH_WITH_A_VECTOR                              \
	svint32_t local = svindex_s32(5, 2);             \
	__asm__ volatile("" : : "r"(&local) : "memory"); \
	*nowhere = 0;                                    \
	__asm__ volatile("" : : "r"(&local) : "memory")

static volatile int *volatile nowhere;

OPAQUE void crash(void)
{
	CRASH_WITH_A_VECTOR;
}

OPAQUE void handler(int number)
{
	prctl(PR_SVE_SET_VL, 16);
	crash();
	*nowhere = number;
}

#ifdef __ARM_FEATURE_SME
OPAQUE void crash_streaming(void) __arm_streaming
{
	CRASH_WITH_A_VECTOR;
}

OPAQUE void streams(void)
{
	crash_streaming();
}
#endif

OPAQUE void outer(const char *how)
{
	svint32_t kept = svindex_s32(1, 1);
	__asm__ volatile("" : : "r"(&kept) : "memory");
#ifdef __ARM_FEATURE_SME
	if (!strcmp(how, "streaming"))
		streams();
#endif
	if (!strcmp(how, "handler"))
		sigaction(SIGSEGV,
			  &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESETHAND}, 0);
	crash();
	__asm__ volatile("" : : "r"(&kept) : "memory");
}

int main(int argc, char **argv)
{
	prctl(PR_SVE_SET_VL, 64);
	outer(argv[argc - 1]);
	return 0;
}
#endif
