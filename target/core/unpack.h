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
/* How long a file that starts so says that it is; more of it may say more. 0 if it is of no use. */
typedef uint64_t file_extent(struct bytes start);
/*
 * Opens `path`, or standard input for "-", and gives a regular file with its plain content: itself,
 * or a sparse, nameless temporary one. It stops unpacking soon after the file's `extent`.
 */
[[nodiscard]] struct error *unpack_open(const char *path, file_extent *extent,
					const struct reporter *reporter, int *fd);
