/* usage: library_chain LIBRARY... Aborts under one frame from each; each is this file too. */
#include <dlfcn.h>
#include <stdlib.h>

int pass_on(char **libraries);

int pass_on(char **libraries)
{
	void *library = *libraries ? dlopen(*libraries, RTLD_NOW) : NULL;
	int (*next)(char **) = library ? (int (*)(char **))dlsym(library, "pass_on") : NULL;
	if (!next)
		abort();
	return next(libraries + 1) + 1;
}

int main(int argc, char **argv)
{
	return pass_on(argv + 1) + argc;
}
