/* A core file, plain or compressed, with the program that it came from. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *program = alloc_string(fuzz_fixture("freestanding"));
	fuzz_backtrace(fuzz_file((struct bytes){data, size}), size % 2 ? nullptr : program);
	return 0;
}
