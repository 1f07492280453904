/*
 * Crashes beneath something that cannot be unwound, as its argument says: "smash" overwrites a
 * frame, "jit" runs code made at run time, and "library PATH" goes through a shared object.
 * Built with -DLIBRARY, it is that object.
 */
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#define OPAQUE __attribute__((noipa))

typedef int callback(void);

#ifdef LIBRARY
int passes_through(callback *next)
{
	volatile char room[40];
	room[0] = 1;
	return next() + room[0];
}
#else
/* Each calls its argument from a frame of its own. */
/* clang-format off */
static const char machine_code[] =
#if defined(__x86_64__)
	"\x53\x48\x83\xec\x20\xff\xd7\x48\x83\xc4\x20\x5b\xc3";
#elif defined(__aarch64__)
	"\xf3\x7b\xbe\xa9\x00\x00\x3f\xd6\xf3\x7b\xc2\xa8\xc0\x03\x5f\xd6";
#else
	"\x10\x40\x2d\xe9\x30\xff\x2f\xe1\x10\x80\xbd\xe8";
#endif
/* clang-format on */

static int *volatile nowhere;

OPAQUE static int crash(void)
{
	return *nowhere;
}

OPAQUE static int inner(void)
{
	return crash() + 1;
}

OPAQUE static void fill(char *from, const char *to)
{
	while (from < to)
		*(volatile char *)from++ = 'A';
}

/* Overwrites its own frame, and that of its caller up to `limit`. */
OPAQUE static int overflows(char *limit)
{
	char buffer[16];
	fill(buffer, limit);
	return inner() + buffer[0];
}

OPAQUE static int victim(char *limit)
{
	return overflows(limit) + 1;
}

OPAQUE static int run_generated(void)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, machine_code, sizeof(machine_code));
	__builtin___clear_cache(page, page + sizeof(machine_code));
	return ((int (*)(callback *))page)(inner) + 1;
}

static int (*volatile imported)(callback *);

OPAQUE static int middle(char mode)
{
	char limit[8] = {1};
	int result = mode == 's' ? victim(limit) : mode == 'j' ? run_generated() : imported(inner);
	return result + limit[0];
}

OPAQUE static int recurse(char mode, int depth)
{
	volatile int kept = depth;
	return (depth ? recurse(mode, depth - 1) : middle(mode)) + kept;
}

int main(int count, char **arguments)
{
	if (count > 2)
		imported = (int (*)(callback *))dlsym(dlopen(arguments[2], RTLD_NOW),
						      "passes_through");
	return recurse(arguments[1][0], 3) + 1;
}
#endif
