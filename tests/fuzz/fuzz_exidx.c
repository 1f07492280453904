/* .ARM.extab, then .ARM.exidx. */
#include "tests/fuzz/tables.h"

#include <elf.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over((struct bytes){data, size});
	struct fuzz_section sections[] = {
		{".ARM.extab", SHT_PROGBITS, 0, {0}},
		{".ARM.exidx", SHT_ARM_EXIDX, PT_ARM_EXIDX, {0}},
	};
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		sections[i].contents = take_section(&input);
	struct table_walk walk = {.row_at = exidx_row};
	if (!succeeded(binary_open(fuzz_elf(&arch_arm, sections, COUNT_OF(sections)), nullptr,
				   &walk.binary)))
		abort();
	const struct section *index = binary_section(walk.binary, ".ARM.exidx");
	for (size_t at = 0; at + 8 <= sections[1].contents.size; at += 8) {
		int64_t distance = sign_extend(load_le(sections[1].contents.data + at, 4), 31);
		visit_entry(&walk, (uint32_t)(index->address + at + distance) & ~1U);
	}
	binary_destroy(walk.binary);
	return 0;
}
