#include "target/core/unpack.h"

#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <lz4frame.h>
#include <lzma.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
	CHUNK_SIZE = 256 << 10,
	HOLE_SIZE = 4096,
	WINDOW_LOG_MAX = 30,
	HEADERS_MAX = 1 << 30, /* room for the most segments that a core may have */
};

static constexpr uint64_t UNPACKED_MAX = UINT64_C(1) << 40;

/* A step takes from the start of `in`, and adds to the `produced` bytes of `out`. */
struct stream {
	struct bytes in;
	uint8_t *out;
	size_t produced;
	union {
		ZSTD_DCtx *zstd;
		LZ4F_dctx *lz4;
		lzma_stream xz;
		z_stream gzip;
	};
};

struct format {
	const char *name, *magic;
	bool (*begin)(struct stream *stream);
	bool (*step)(struct stream *stream);
	void (*end)(struct stream *stream);
};

static void advance(struct stream *stream, size_t consumed, size_t produced)
{
	stream->in.data += consumed;
	stream->in.size -= consumed;
	stream->produced += produced;
}

static bool zstd_begin(struct stream *stream)
{
	stream->zstd = ZSTD_createDCtx();
	return stream->zstd && !ZSTD_isError(ZSTD_DCtx_setParameter(
				       stream->zstd, ZSTD_d_windowLogMax, WINDOW_LOG_MAX));
}

static bool zstd_step(struct stream *stream)
{
	ZSTD_inBuffer in = {stream->in.data, stream->in.size, 0};
	ZSTD_outBuffer out = {stream->out + stream->produced, CHUNK_SIZE - stream->produced, 0};
	size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);
	advance(stream, in.pos, out.pos);
	return !ZSTD_isError(result);
}

static void zstd_end(struct stream *stream)
{
	ZSTD_freeDCtx(stream->zstd);
}

static bool lz4_begin(struct stream *stream)
{
	return !LZ4F_isError(LZ4F_createDecompressionContext(&stream->lz4, LZ4F_VERSION));
}

static bool lz4_step(struct stream *stream)
{
	size_t consumed = stream->in.size, produced = CHUNK_SIZE - stream->produced;
	size_t result = LZ4F_decompress(stream->lz4, stream->out + stream->produced, &produced,
					stream->in.data, &consumed, nullptr);
	advance(stream, consumed, produced);
	return !LZ4F_isError(result);
}

static void lz4_end(struct stream *stream)
{
	LZ4F_freeDecompressionContext(stream->lz4);
}

static bool xz_begin(struct stream *stream)
{
	stream->xz = (lzma_stream)LZMA_STREAM_INIT;
	return lzma_stream_decoder(&stream->xz, UINT64_C(1) << WINDOW_LOG_MAX, LZMA_CONCATENATED) ==
	       LZMA_OK;
}

static bool xz_step(struct stream *stream)
{
	lzma_stream *xz = &stream->xz;
	size_t room = CHUNK_SIZE - stream->produced;
	xz->next_in = stream->in.data;
	xz->avail_in = stream->in.size;
	xz->next_out = stream->out + stream->produced;
	xz->avail_out = room;
	lzma_ret result = lzma_code(xz, LZMA_RUN);
	advance(stream, stream->in.size - xz->avail_in, room - xz->avail_out);
	return result == LZMA_OK || result == LZMA_BUF_ERROR;
}

static void xz_end(struct stream *stream)
{
	lzma_end(&stream->xz);
}

static bool gzip_begin(struct stream *stream)
{
	stream->gzip = (z_stream){};
	return inflateInit2(&stream->gzip, 16 + MAX_WBITS) == Z_OK;
}

static bool gzip_step(struct stream *stream)
{
	z_stream *gzip = &stream->gzip;
	size_t room = CHUNK_SIZE - stream->produced;
	gzip->next_in = stream->in.data;
	gzip->avail_in = stream->in.size;
	gzip->next_out = stream->out + stream->produced;
	gzip->avail_out = room;
	int result = inflate(gzip, Z_NO_FLUSH);
	advance(stream, stream->in.size - gzip->avail_in, room - gzip->avail_out);
	if (result == Z_STREAM_END) /* another member may follow */
		result = inflateReset(gzip);
	return result == Z_OK || result == Z_BUF_ERROR;
}

static void gzip_end(struct stream *stream)
{
	inflateEnd(&stream->gzip);
}

static bool plain_step(struct stream *stream)
{
	size_t size = MIN(stream->in.size, CHUNK_SIZE - stream->produced);
	memcpy(stream->out + stream->produced, stream->in.data, size);
	advance(stream, size, size);
	return true;
}

static const struct format *format_of(struct bytes start)
{
	static const struct format formats[] = {
		{"zstd", "\x28\xb5\x2f\xfd", zstd_begin, zstd_step, zstd_end},
		{"zstd", "\x50\x2a\x4d\x18", zstd_begin, zstd_step, zstd_end}, /* from pzstd */
		{"lz4", "\x04\x22\x4d\x18", lz4_begin, lz4_step, lz4_end},
		{"xz", "\3757zXZ", xz_begin, xz_step, xz_end},
		{"gzip", "\x1f\x8b", gzip_begin, gzip_step, gzip_end},
		{"plain", "", nullptr, plain_step, nullptr},
	};
	const struct format *format = formats;
	while (start.size < strlen(format->magic) ||
	       memcmp(start.data, format->magic, strlen(format->magic)) != 0)
		format++;
	return format;
}

bool is_compressed(struct bytes start)
{
	return format_of(start)->begin;
}

struct unpacking {
	const char *path;
	const struct reporter *reporter;
	file_extent *extent;
	int from, to;
	uint64_t read, total, written;
	uint64_t expected; /* the extent, by what has been written */
	uint64_t room;     /* what it may still take of the disk */
	uint8_t *input;
	struct stream stream;
};

/* A pipe may stay silent, or have no writer yet, and a blocked read would not notice Ctrl-C. */
static struct error *await_input(const struct unpacking *job)
{
	while (poll(&(struct pollfd){job->from, POLLIN, 0}, 1, 100) <= 0)
		if (report_interrupted(job->reporter))
			return error_create(ERROR_INTERRUPTED, "Quit");
	return nullptr;
}

static struct error *refill(struct unpacking *job)
{
	size_t size = 0;
	for (ssize_t step = 1; step && size < CHUNK_SIZE; size += step) {
		TRY(await_input(job));
		if ((step = TEMP_FAILURE_RETRY(
			     read(job->from, job->input + size, CHUNK_SIZE - size))) < 0)
			return error_errno("%s", job->path);
	}
	job->stream.in = (struct bytes){job->input, size};
	job->read += size;
	return nullptr;
}

static bool is_hole(const uint8_t *data, size_t left)
{
	return left >= HOLE_SIZE && !data[0] && !memcmp(data, data + 1, HOLE_SIZE - 1);
}

/* Pages of zeros, which are most of a large core, become holes. */
static struct error *flush(struct unpacking *job)
{
	const uint8_t *data = job->stream.out;
	size_t size = job->stream.produced;
	for (size_t start = 0, end; start < size; start = end + HOLE_SIZE) {
		for (end = start; end < size && !is_hole(data + end, size - end);)
			end = MIN(end + HOLE_SIZE, size);
		if (end - start > job->room)
			return error_failed(
				"Cannot unpack %s: it would fill the disk (set TMPDIR to "
				"a place with room).",
				job->path);
		job->room -= end - start;
		if (end > start && (lseek(job->to, (off_t)(job->written + start), SEEK_SET) < 0 ||
				    !file_write_all(job->to, data + start, end - start)))
			return error_errno("Cannot unpack %s (set TMPDIR to a place with room)",
					   job->path);
	}
	job->written += size;
	job->stream.produced = 0;
	return nullptr;
}

static struct error *set_size(struct unpacking *job)
{
	return ftruncate(job->to, (off_t)job->written) ? error_errno("Cannot unpack %s", job->path)
						       : nullptr;
}

/* A few bytes can unpack to no end, so the file's own headers must vouch for what follows. */
static struct error *renew_extent(struct unpacking *job)
{
	size_t size = MIN(job->written, HEADERS_MAX);
	TRY(set_size(job));
	void *start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, job->to, 0);
	if (start == MAP_FAILED)
		return error_errno("Cannot unpack %s", job->path);
	job->expected = job->extent((struct bytes){start, size});
	munmap(start, size);
	if (job->expected > UNPACKED_MAX)
		return error_failed("%s: It would unpack to %" PRIu64
				    " GB, past the limit of %" PRIu64 " GB.",
				    job->path, job->expected >> 30, UNPACKED_MAX >> 30);
	return nullptr;
}

static struct error *pump(struct unpacking *job, const struct format *format)
{
	struct stream *stream = &job->stream;
	for (bool more = true; more;) {
		if (!stream->in.size)
			TRY(refill(job));
		size_t available = stream->in.size, produced = stream->produced;
		more = format->step(stream);
		if (!more && !job->written && !stream->produced)
			return error_failed("%s: The %s data is damaged.", job->path, format->name);
		if (!more)
			report_warning(job->reporter,
				       "%s: The %s data is damaged, so the core may be too.",
				       job->path, format->name);
		more &= stream->in.size < available || stream->produced > produced;
		if (more && stream->produced < CHUNK_SIZE)
			continue;
		TRY(flush(job));
		if (more && job->written > job->expected) {
			TRY(renew_extent(job));
			more = job->written <= job->expected;
		}
		report_progress(job->reporter, "Unpacking the core", job->read, job->total);
		if (report_interrupted(job->reporter))
			return error_create(ERROR_INTERRUPTED, "Quit");
	}
	return set_size(job);
}

/* Leaves a tenth of the free space to others. */
static uint64_t room_beside(int fd)
{
	struct statvfs disk;
	if (fstatvfs(fd, &disk) || !disk.f_blocks)
		return UINT64_MAX;
	return (uint64_t)disk.f_bavail * disk.f_frsize / 10 * 9;
}

static struct error *open_temporary(int *fd)
{
	/* /tmp is often held in memory, which a core may well exceed. */
	const char *directory = getenv("TMPDIR");
	if (!directory || !*directory)
		directory = access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
	AUTO_FREE char *path = alloc_printf("%s/cairn-core-XXXXXX", directory);
	*fd = mkostemp(path, O_CLOEXEC);
	if (*fd < 0)
		return error_errno("Cannot unpack the core in %s (set TMPDIR)", directory);
	unlink(path);
	return nullptr;
}

static struct error *unpack(struct unpacking *job)
{
	AUTO_FREE uint8_t *buffers = alloc_resize(nullptr, 2, CHUNK_SIZE);
	job->input = buffers;
	job->stream.out = buffers + CHUNK_SIZE;
	TRY(open_temporary(&job->to));
	job->room = room_beside(job->to);
	TRY(refill(job));
	const struct format *format = format_of(job->stream.in);
	if (format->begin && !format->begin(&job->stream))
		return error_failed("%s: Cannot start unpacking %s data.", job->path, format->name);
	struct error *error = pump(job, format);
	if (format->end)
		format->end(&job->stream);
	report_progress(job->reporter, nullptr, 0, 0);
	return error;
}

static struct error *open_input(const char *path, int *fd, struct stat *status)
{
	if (!strcmp(path, "-")) {
		if (isatty(STDIN_FILENO))
			return error_failed("Standard input is a terminal, not a core.");
		*fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (!stat(path, status) && S_ISFIFO(status->st_mode)) {
		*fd = open(path,
			   O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* as from the shell's <(...) */
	} else {
		TRY(file_open(path, fd));
	}
	return *fd < 0 || fstat(*fd, status) ? error_errno("%s", path) : nullptr;
}

struct error *unpack_open(const char *path, file_extent *extent, const struct reporter *reporter,
			  int *fd)
{
	AUTO_CLOSE int from = -1;
	struct stat status = {};
	uint8_t magic[MAGIC_SIZE];
	*fd = -1;
	TRY(open_input(path, &from, &status));
	ssize_t size = S_ISREG(status.st_mode) ? pread(from, magic, sizeof(magic), 0) : -1;
	if (size >= 0 && !is_compressed((struct bytes){magic, size})) {
		*fd = from;
		from = -1;
		return nullptr;
	}
	struct unpacking job = {.path = path,
				.reporter = reporter,
				.extent = extent,
				.from = from,
				.to = -1,
				.total = size >= 0 ? status.st_size : 0};
	struct error *error = unpack(&job);
	if (error)
		close_indirect(&job.to);
	else
		*fd = job.to;
	return error;
}
