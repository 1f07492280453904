#include "support/alloc.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *block)
{
	if (!block)
		errx(EXIT_FAILURE, "out of memory");
	return block;
}

void *alloc_zeroed(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *alloc_resize(void *block, size_t count, size_t size)
{
	return checked(reallocarray(block, MAX(count, 1), MAX(size, 1)));
}

char *alloc_string(const char *string)
{
	return checked(strdup(string));
}

char *alloc_substring(const char *string, size_t length)
{
	return checked(strndup(string, length));
}

char *alloc_vprintf(const char *format, va_list arguments)
{
	char *string;
	return checked(vasprintf(&string, format, arguments) < 0 ? nullptr : string);
}

char *alloc_printf(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *string = alloc_vprintf(format, arguments);
	va_end(arguments);
	return string;
}
