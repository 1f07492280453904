/* Preloaded, it stands in for a libelf that crashes over a file that ends in "poison". */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <signal.h>
#include <string.h>

void *elf_memory(char *image, size_t size)
{
	if (size > 6 && memcmp(image + size - 6, "poison", 6) == 0)
		raise(SIGKILL);
	return ((void *(*)(char *, size_t))dlsym(RTLD_NEXT, "elf_memory"))(image, size);
}
