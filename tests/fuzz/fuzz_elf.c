/* An ELF file: its headers, symbols, relocations and DWARF. */
#include "frames/unwind/tables.h"
#include "symbols/place.h"
#include "symbols/symtab.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct binary *binary;
	if (!succeeded(binary_open(fuzz_file((struct bytes){data, size}), nullptr, &binary)))
		return 0;
	struct symbol symbol;
	struct row row;
	size_t count;
	symtab_at(binary, binary->entry, &symbol);
	symtab_named(binary, "main", &symbol);
	binary_relocations(binary, &count);
	const struct symbol *symbols = symtab_all(binary, &count);
	for (size_t i = 0; i < MIN(count, 48); i++) {
		uint64_t middle = symbols[i].address + symbols[i].size / 2;
		binary_places(binary, middle);
		cfi_row(binary, 0, middle, &row);
		exidx_row(binary, 0, middle, &row);
	}
	binary_destroy(binary);
	return 0;
}
