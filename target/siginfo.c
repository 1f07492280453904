#include "target/siginfo.h"

#include "target/signals.h"

enum {
	CODE_OFFSET = 8,
	CODE_KERNEL = 0x80, /* such as a general protection fault, which has no address */
};

void signal_info_set_cause(struct signal_info *info, int code, uint64_t address)
{
	info->code = code;
	info->has_address = signal_is_fault(info->number, code) && code != CODE_KERNEL;
	info->address = info->has_address ? address : 0;
}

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
	signal_info_set_cause(info, code, address);
	return true;
}

int64_t signal_sender(const struct arch *arch, const struct signal_info *info)
{
	struct cursor cursor = cursor_over(info->raw);
	cursor_seek(&cursor, CODE_OFFSET + arch->word_size);
	return cursor_u32(&cursor);
}
