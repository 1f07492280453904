#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void close_indirect(int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

struct error *file_open(const char *path, int *fd)
{
	struct stat status;
	*fd = -1;
	/* Look first: merely opening a device can change its state. */
	if (stat(path, &status))
		return error_errno("%s", path);
	if (!S_ISREG(status.st_mode))
		return error_failed("%s: %s.", path,
				    S_ISDIR(status.st_mode) ? "Is a directory"
							    : "Not a regular file");
	*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return *fd < 0 ? error_errno("%s", path) : nullptr;
}

struct error *file_map(const char *path, struct bytes *contents)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	*contents = (struct bytes){};
	TRY(file_open(path, &fd));
	if (fstat(fd, &status))
		return error_errno("%s", path);
	if ((uint64_t)status.st_size > SIZE_MAX / 2)
		return error_failed("%s: Too large for this machine's address space.", path);
	if (!status.st_size)
		return nullptr;
	void *data = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return error_errno("%s", path);
	*contents = (struct bytes){data, status.st_size};
	return nullptr;
}

void file_unmap(struct bytes contents)
{
	if (contents.size)
		munmap((void *)contents.data, contents.size);
}

struct error *file_read(const char *path, struct text *contents)
{
	AUTO_CLOSE int fd = -1;
	char block[16384];
	ssize_t size;
	TRY(file_open(path, &fd));
	while ((size = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)))) > 0)
		text_append(contents, block, size);
	return size ? error_errno("%s", path) : nullptr;
}

bool file_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t step =
			TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
		if (step < 0)
			return false;
		done += step;
	}
	return true;
}

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

struct file_stamp file_stamp_of(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return (struct file_stamp){};
	return (struct file_stamp){status.st_dev, status.st_ino, status.st_size,
				   nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

bool file_was_overwritten(const char *path, const struct file_stamp *stamp)
{
	if (!stamp->inode)
		return false;
	struct file_stamp now = file_stamp_of(path);
	return now.device == stamp->device && now.inode == stamp->inode &&
	       (now.size != stamp->size || now.modified != stamp->modified);
}
