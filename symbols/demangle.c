#include "symbols/symtab.h"

#define HAVE_DECL_BASENAME 1 /* keeps libiberty from declaring it otherwise than libc does */
#include <libiberty/demangle.h>

const char *symbol_demangle(struct arena *arena, const char *name, bool with_parameters)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;
	const char *suffix = strchrnul(name, '@');
	AUTO_FREE char *mangled = alloc_substring(name, suffix - name);
	int options = DMGL_ANSI | (with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0);
	/* Rust comes first, because its older names are valid C++ names too. */
	AUTO_FREE char *readable = rust_demangle(mangled, options);
	if (!readable)
		readable = cplus_demangle_v3(mangled, options);
	return readable ? arena_printf(arena, "%s%s", readable, suffix) : name;
}
