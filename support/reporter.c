#include "support/reporter.h"

void report_warning(const struct reporter *reporter, const char *format, ...)
{
	if (!reporter || !reporter->warn)
		return;
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *message = alloc_vprintf(format, arguments);
	va_end(arguments);
	reporter->warn(reporter->context, message);
}

void report_progress(const struct reporter *reporter, const char *task, uint64_t done,
		     uint64_t total)
{
	if (reporter && reporter->progress)
		reporter->progress(reporter->context, task, done, total);
}

bool report_interrupted(const struct reporter *reporter)
{
	return reporter && reporter->interrupted && reporter->interrupted(reporter->context);
}
