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
	exidx_each_start(walk.binary, visit_entry, &walk);
	binary_destroy(walk.binary);
	return 0;
}
