#include "support/error.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

struct error *error_create(enum error_kind kind, const char *format, ...)
{
	struct error *error = NEW(struct error);
	va_list arguments;
	va_start(arguments, format);
	*error = (struct error){kind, alloc_vprintf(format, arguments)};
	va_end(arguments);
	return error;
}

struct error *error_errno(const char *format, ...)
{
	int number = errno;
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *context = alloc_vprintf(format, arguments);
	va_end(arguments);
	return error_failed("%s: %s.", context, strerror(number));
}

struct error *error_memory(uint64_t address)
{
	return error_create(ERROR_MEMORY, "Cannot access memory at address 0x%" PRIx64, address);
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	if (!error)
		return nullptr;
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *context = alloc_vprintf(format, arguments);
	va_end(arguments);
	AUTO_FREE char *cause = error->message;
	error->message = alloc_printf("%s: %s", context, cause);
	return error;
}

void error_destroy(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}
