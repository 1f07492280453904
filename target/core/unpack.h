/* Getting at the bytes of a core that is compressed or comes through a pipe. */
#pragma once

#include "support/cursor.h"
#include "support/error.h"
#include "support/reporter.h"

enum {
	MAGIC_SIZE = 32,
};

/* Whether a file that starts so is compressed with zstd, lz4, xz or gzip. */
bool is_compressed(struct bytes start);
/*
 * Opens `path`, or standard input for "-", and gives a regular file with its plain content: itself,
 * or a sparse, nameless temporary one. It gives up early on content that `accept` refuses to start.
 */
[[nodiscard]] struct error *unpack_open(const char *path, bool (*accept)(struct bytes start),
					const struct reporter *reporter, int *fd);
