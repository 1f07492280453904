#include "support/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "support/file.h"
#include "support/vec.h"

#define DRAFT_PREFIX "draft-"

enum {
	DEFAULT_LIMIT_MB = 1024,
	MAX_FILES = 2048, /* which bounds the time that eviction takes */
	HOUR = 3600,
};

/* In bytes; 0 turns the cache off. */
static uint64_t size_limit(void)
{
	const char *text = getenv("CAIRN_CACHE_MB");
	char *end = nullptr;
	uint64_t megabytes = text ? strtoull(text, &end, 10) : 0;
	if (!text || end == text || *end)
		megabytes = DEFAULT_LIMIT_MB;
	return MIN(megabytes, UINT32_MAX) << 20;
}

static char *directory_path(void)
{
	const char *base = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");
	if (!size_limit())
		return nullptr;
	if (base && base[0] == '/')
		return alloc_printf("%s/cairn", base);
	return home && home[0] == '/' ? alloc_printf("%s/.cache/cairn", home) : nullptr;
}

/* Makes nothing inside another user's folder, such as the HOME that sudo may keep. */
static bool make_directory(char *path)
{
	char *slash = strrchr(path, '/');
	if (!slash)
		return false;
	struct stat parent;
	*slash = '\0';
	bool allowed = stat(*path ? path : "/", &parent) == 0
			       ? parent.st_uid == geteuid() || (parent.st_mode & S_IWOTH)
			       : errno == ENOENT && make_directory(path);
	*slash = '/';
	return allowed && (mkdir(path, 0700) == 0 || errno == EEXIST);
}

/* Someone else's directory could feed us wrong answers, and would show them ours. */
static int open_directory(bool create)
{
	AUTO_FREE char *path = directory_path();
	if (!path)
		return -1;
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT && create && make_directory(path))
		fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || (fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
		       (!(status.st_mode & 077) || fchmod(fd, status.st_mode & 0700) == 0)))
		return fd;
	close(fd);
	return -1;
}

struct bytes cache_map(const char *name)
{
	AUTO_CLOSE int directory = open_directory(false);
	if (directory < 0)
		return (struct bytes){};
	AUTO_CLOSE int fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != geteuid() || (uint64_t)status.st_size > SIZE_MAX / 2)
		return (struct bytes){};
	/* Mounts often keep no access times, so eviction goes by the time of modification. */
	if (time(nullptr) - status.st_mtime > HOUR)
		futimens(fd, nullptr);
	void *data = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	return data == MAP_FAILED ? (struct bytes){} : (struct bytes){data, status.st_size};
}

struct resident {
	uint64_t used, size;
	char *name;
};

static void evict(int directory, const char *spared)
{
	int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? nullptr : fdopendir(fd);
	if (!listing) {
		close_indirect(&fd);
		return;
	}
	AUTO_VEC VEC(struct resident) residents = {};
	uint64_t total = 0;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct stat status;
		if (fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		if (strncmp(entry->d_name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0) {
			if (time(nullptr) - status.st_mtime > HOUR) /* its writer was killed */
				unlinkat(directory, entry->d_name, 0);
			continue;
		}
		uint64_t size = (uint64_t)status.st_blocks * 512;
		total += size;
		if (strcmp(entry->d_name, spared) != 0)
			VEC_PUSH(&residents, (struct resident){status.st_mtime, size,
							       alloc_string(entry->d_name)});
	}
	closedir(listing);

	VEC_SORT(&residents, compare_keys);
	size_t count = residents.count + 1;
	uint64_t limit = size_limit();
	VEC_EACH(resident, &residents) {
		if (total > limit || count > MAX_FILES) {
			unlinkat(directory, resident->name, 0);
			total -= resident->size;
			count--;
		}
		free(resident->name);
	}
}

static bool write_pieces(int fd, const struct bytes *pieces, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!file_write_all(fd, pieces[i].data, pieces[i].size))
			return false;
	return true;
}

bool cache_store(const char *name, const struct bytes *pieces, size_t count)
{
	uint64_t size = 0, unique;
	for (size_t i = 0; i < count; i++)
		size += pieces[i].size;
	/* Writing past `ulimit -f` would kill us with SIGXFSZ. */
	struct rlimit allowed;
	if (getrlimit(RLIMIT_FSIZE, &allowed) != 0 || size > allowed.rlim_cur ||
	    size > size_limit())
		return false;
	AUTO_CLOSE int directory = open_directory(true);
	if (directory < 0)
		return false;
	if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) != sizeof(unique))
		unique = getpid();
	AUTO_FREE char *draft = alloc_printf(DRAFT_PREFIX "%" PRIx64, unique);
	AUTO_CLOSE int fd = openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return false;
	if (!write_pieces(fd, pieces, count) || renameat(directory, draft, directory, name) != 0) {
		unlinkat(directory, draft, 0);
		return false;
	}
	evict(directory, name);
	return true;
}
