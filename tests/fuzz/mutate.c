/*
 * Runs a fuzz target without libFuzzer: on each file, then on seeded mutations of them.
 * usage: fuzz_NAME MUTATIONS FILE...
 */
#include "support/file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/unit.h"

#include <err.h>
#include <stdio.h>

static size_t mutate(uint8_t *data, size_t size, uint64_t *seed)
{
	static const uint64_t extremes[] = {0,         1,          0x7f,      0x80,      0xffff,
					    INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX};
	for (uint64_t changes = 1 + next_random(seed) % 8; changes && size; changes--) {
		/* Headers come first, and matter most. */
		size_t at = next_random(seed) % (next_random(seed) % 2 ? size : MIN(size, 2048));
		size_t from = next_random(seed) % size, width = (size_t)1 << next_random(seed) % 4;
		uint64_t kind = next_random(seed) % 32, noise = next_random(seed);
		if (!kind)
			size = at;
		else if (kind < 8)
			memmove(data + at, data + from, MIN(width * 4, size - MAX(at, from)));
		else if (kind < 16)
			store_le(data + at, MIN(width, size - at),
				 extremes[noise % COUNT_OF(extremes)]);
		else
			data[at] ^= kind < 24 ? 1U << noise % 8 : noise;
	}
	return size;
}

int main(int count, char **arguments)
{
	if (count < 3)
		errx(2, "usage: %s MUTATIONS FILE...", arguments[0]);
	long files = count - 2, runs = files + strtol(arguments[1], nullptr, 10);
	uint64_t seed = 1;
	for (long run = 0; run < runs; run++) {
		AUTO_TEXT struct text input = {};
		struct error *error = file_read(arguments[2 + run % files], &input);
		if (error)
			errx(EXIT_FAILURE, "%s", error->message);
		size_t size = run < files ? input.length
					  : mutate((uint8_t *)input.data, input.length, &seed);
		AUTO_FREE uint8_t *exact =
			memcpy(alloc_resize(nullptr, size, 1), text_string(&input), size);
		LLVMFuzzerTestOneInput(exact, size);
	}
	fprintf(stderr, "ran %ld inputs\n", runs);
	return 0;
}
