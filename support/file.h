/* Files whose paths may come from a core or a stub. */
#pragma once

#include "support/cursor.h"
#include "support/error.h"
#include "support/text.h"

#define AUTO_CLOSE CLEANUP(close_indirect)

/* Closes the descriptor unless it is negative. */
void close_indirect(int *fd);

/* Opens for reading, refusing anything but a regular file without blocking on it. */
[[nodiscard]] struct error *file_open(const char *path, int *fd);
/* Maps a regular file read-only. Release it with file_unmap. */
[[nodiscard]] struct error *file_map(const char *path, struct bytes *contents);
void file_unmap(struct bytes contents);
/* Appends a regular file, such as those under /proc, which have no size. */
[[nodiscard]] struct error *file_read(const char *path, struct text *contents);
/* Writes it all; false with errno set otherwise. */
[[nodiscard]] bool file_write_all(int fd, const void *data, size_t size);

/* Differs between any two files, and any two versions of one. */
struct file_stamp {
	uint64_t device, inode, size, modified, changed;
};

/* Zeroed unless it is a regular file. */
struct file_stamp file_stamp_of(const char *path);
/* Whether that very file has been written to since, as by cp, which changes what is mapped of it.
 */
bool file_was_overwritten(const char *path, const struct file_stamp *stamp);
