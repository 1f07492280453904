/* An architecture, then .eh_frame_hdr, .eh_frame, .gcc_except_table and .debug_frame. */
#include "frames/unwind/fde.h"
#include "tests/fuzz/tables.h"

#include <elf.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over((struct bytes){data, size});
	const struct arch *arch = fuzz_arch(&input);
	struct fuzz_section sections[] = {
		{".eh_frame_hdr", SHT_PROGBITS, PT_GNU_EH_FRAME, {0}},
		{".eh_frame", SHT_PROGBITS, 0, {0}},
		{".gcc_except_table", SHT_PROGBITS, 0, {0}},
		{".debug_frame", SHT_PROGBITS, 0, {0}},
		{".debug_info", SHT_PROGBITS, 0, {(const uint8_t *)"\0\0\0", 4}},
	};
	for (size_t i = 0; i < COUNT_OF(sections) - 1; i++)
		sections[i].contents = take_section(&input);
	struct table_walk walk = {.row_at = cfi_row};
	if (!succeeded(binary_open(fuzz_elf(arch, sections, COUNT_OF(sections)), nullptr,
				   &walk.binary)))
		abort();
	for (uint64_t address = 0; address < 0x1000; address += 0x100)
		visit_entry(&walk, address);
	for (size_t i = 0; i < fde_count(walk.binary, EH_FRAME); i++)
		visit_entry(&walk, fde_start(walk.binary, EH_FRAME, i));
	binary_destroy(walk.binary);
	return 0;
}
