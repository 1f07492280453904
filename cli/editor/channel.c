#include "cli/editor/channel.h"
#include "cli/session/run.h"
#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

enum {
	CHUNK_SIZE = 16384,
	CHUNKS_PER_DRAIN = 8, /* more than a pipe holds, yet an end to a program that never stops */
	HANG_UP_CHECK_MS = 500,
};

void channel_init(struct channel *channel)
{
	*channel = (struct channel){.in = -1, .out = -1, .stop = -1};
	for (int i = 0; i < 2; i++)
		channel->diversions[i] =
			(struct diversion){.fd = STDOUT_FILENO + i, .original = -1, .reader = -1};
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(&channel->lock, &attributes);
}

static int private_copy(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

struct error *channel_open_terminal(struct channel *channel, const char *path)
{
	channel_init(channel);
	channel->in = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (channel->in < 0 || !isatty(channel->in) ||
	    (channel->out = private_copy(channel->in)) < 0)
		return error_errno("%s", path);
	return nullptr;
}

/* How many of the last bytes begin a UTF-8 character that is not whole yet. */
static size_t unfinished_character(const struct text *text)
{
	for (size_t back = 1; back <= MIN(text->length, 3); back++) {
		uint8_t byte = text->data[text->length - back];
		if ((byte & 0xc0) != 0x80)
			return byte >= (uint8_t)(0xff00 >> (back + 1)) ? back : 0;
	}
	return 0;
}

static bool forward_chunk(struct channel *channel, struct diversion *diversion)
{
	char chunk[CHUNK_SIZE];
	/* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it is non-blocking */
	ssize_t size = diversion->reader < 0 ? 0 : read(diversion->reader, chunk, sizeof(chunk));
	if (size <= 0)
		return false;
	struct text *held = &diversion->held;
	text_append(held, chunk, size);
	size_t rest = unfinished_character(held), whole = held->length - rest;
	if (whole)
		channel->forward(channel->context, diversion->fd, held->data, whole);
	memmove(held->data, held->data + whole, rest);
	text_truncate(held, rest);
	return true;
}

void channel_drain(struct channel *channel)
{
	pthread_mutex_lock(&channel->lock);
	for (int i = 0; i < 2; i++)
		for (int n = 0; n < CHUNKS_PER_DRAIN; n++)
			if (!forward_chunk(channel, &channel->diversions[i]))
				break;
	pthread_mutex_unlock(&channel->lock);
}

static void *forward_output(void *context)
{
	struct channel *channel = context;
	struct pollfd fds[] = {{.fd = channel->stop, .events = POLLIN},
			       {.fd = channel->diversions[0].reader, .events = POLLIN},
			       {.fd = channel->diversions[1].reader, .events = POLLIN}};
	while (poll(fds, COUNT_OF(fds), -1) >= 0 ? !fds[0].revents : errno == EINTR)
		channel_drain(channel);
	return nullptr;
}

/* Through a pseudo-terminal, so that the program writes each line at once. */
static struct error *divert(struct diversion *diversion)
{
	diversion->original = private_copy(diversion->fd);
	AUTO_CLOSE int reader = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	const char *path = reader >= 0 && !unlockpt(reader) ? ptsname(reader) : nullptr;
	AUTO_CLOSE int writer = path ? open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC) : -1;
	struct termios modes;
	if (writer < 0 || tcgetattr(writer, &modes) < 0)
		return error_errno("Cannot make a terminal for the program's output");
	cfmakeraw(&modes);
	tcsetattr(writer, TCSANOW, &modes);
	dup2(writer, diversion->fd);
	diversion->reader = private_copy(reader);
	return nullptr;
}

static bool same_file(int left, int right)
{
	struct stat a, b;
	return !fstat(left, &a) && !fstat(right, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static struct error *start_thread(struct channel *channel)
{
	channel->stop = eventfd(0, EFD_CLOEXEC);
	if (channel->stop < 0)
		return error_errno("Cannot forward the program's output");
	/* Every signal is meant for the main thread. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(&channel->thread, nullptr, forward_output, channel);
	pthread_sigmask(SIG_SETMASK, &before, nullptr);
	if (!failure)
		return nullptr;
	close(channel->stop);
	channel->stop = -1;
	return error_failed("Cannot forward the program's output: %s", strerror(failure));
}

struct error *channel_open_standard(struct channel *channel, bool all, channel_forwarder *forward,
				    void *context)
{
	channel_init(channel);
	channel->forward = forward;
	channel->context = context;
	channel->in = private_copy(STDIN_FILENO);
	channel->out = private_copy(STDOUT_FILENO);
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (channel->in < 0 || channel->out < 0 || nothing < 0 || dup2(nothing, STDIN_FILENO) < 0)
		return error_errno("Cannot take over the standard streams");
	TRY(divert(&channel->diversions[0]));
	if (all || same_file(STDERR_FILENO, channel->out))
		TRY(divert(&channel->diversions[1]));
	return start_thread(channel);
}

void channel_close(struct channel *channel)
{
	if (channel->stop >= 0) {
		eventfd_write(channel->stop, 1);
		pthread_join(channel->thread, nullptr);
	}
	channel_drain(channel);
	for (int i = 0; i < 2; i++) {
		struct diversion *diversion = &channel->diversions[i];
		if (diversion->original >= 0)
			dup2(diversion->original, diversion->fd);
		close_indirect(&diversion->original);
		close_indirect(&diversion->reader);
		text_free(&diversion->held);
	}
	close_indirect(&channel->stop);
	close_indirect(&channel->in);
	close_indirect(&channel->out);
	text_free(&channel->input);
	pthread_mutex_destroy(&channel->lock);
}

struct bytes channel_unread(const struct channel *channel)
{
	return (struct bytes){(const uint8_t *)text_string(&channel->input) + channel->used,
			      channel->input.length - channel->used};
}

void channel_receive(struct channel *channel)
{
	if (channel->ended ||
	    poll(&(struct pollfd){.fd = channel->in, .events = POLLIN}, 1, 0) <= 0)
		return;
	if (channel->used) {
		struct bytes unread = channel_unread(channel);
		memmove(channel->input.data, unread.data, unread.size);
		text_truncate(&channel->input, unread.size);
		channel->used = 0;
	}
	char chunk[4 * CHUNK_SIZE];
	ssize_t size = read(channel->in, chunk, sizeof(chunk));
	if (size > 0)
		text_append(&channel->input, chunk, size);
	else if (!size || (errno != EINTR && errno != EAGAIN))
		channel->ended = true;
}

static void serve_input(void *context)
{
	channel_receive(context);
}

void channel_wait(struct channel *channel, struct cli *cli, bool wants_input)
{
	wants_input &= !channel->ended;
	if (wants_input)
		cli_watch(cli, channel->in, serve_input, channel);
	enum wake wake =
		cli_wait(cli, run_event_fd(cli->session), wants_input ? -1 : HANG_UP_CHECK_MS);
	cli_watch(cli, -1, nullptr, nullptr);
	if (wake == WAKE_INTERRUPT)
		cli_report(cli, run_interrupt(cli->session));
	if (run_is_running(cli->session))
		run_pump(cli->session);
}

void channel_send(struct channel *channel, const char *data, size_t length)
{
	pthread_mutex_lock(&channel->lock);
	if (!channel->broken && !file_write_all(channel->out, data, length))
		channel->broken = true;
	pthread_mutex_unlock(&channel->lock);
}

bool channel_broken(struct channel *channel)
{
	pthread_mutex_lock(&channel->lock);
	bool broken = channel->broken || poll(&(struct pollfd){.fd = channel->out}, 1, 0) > 0;
	pthread_mutex_unlock(&channel->lock);
	return broken;
}
