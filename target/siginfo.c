#include "target/siginfo.h"

enum {
	LINUX_SIGILL = 4,
	LINUX_SIGBUS = 7,
	LINUX_SIGFPE = 8,
	LINUX_SIGSEGV = 11,
	CODE_OFFSET = 8,
	CODE_KERNEL = 0x80, /* such as a general protection fault, which has no address */
};

bool signal_info_decode(const struct arch *arch, struct bytes raw, struct signal_info *info)
{
	struct cursor cursor = cursor_over(raw);
	int number = (int)cursor_u32(&cursor);
	cursor_seek(&cursor, CODE_OFFSET);
	int code = (int)cursor_u32(&cursor);
	cursor_seek(&cursor, CODE_OFFSET + arch->word_size);
	uint64_t address = cursor_uint(&cursor, arch->word_size);
	if (cursor.failed || number != info->number)
		return false;
	info->raw = raw;
	info->code = code;
	info->has_address = code > 0 && code != CODE_KERNEL &&
			    (number == LINUX_SIGILL || number == LINUX_SIGBUS ||
			     number == LINUX_SIGFPE || number == LINUX_SIGSEGV);
	info->address = info->has_address ? address : 0;
	return true;
}
