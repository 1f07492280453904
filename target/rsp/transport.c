#include "target/rsp/transport.h"

#include "support/file.h"
#include "target/rsp/packet.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum {
	SLICE_MS = 100,
	/* A stub that was started a moment ago may not be listening yet. */
	REFUSED_RETRY_MS = 2000,
	CHILD_GRACE_MS = 1000,
	SOCKET_FLAGS = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
};

int64_t transport_now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t transport_timeout_ms(const struct rsp_options *options)
{
	return (int64_t)(options->timeout_seconds ? options->timeout_seconds : INT32_MAX) * 1000;
}

static struct error *open_command(const char *command, struct transport *transport)
{
	int ends[2];
	if (!command[strspn(command, " \t")])
		return error_create(ERROR_USAGE, "A command must follow the \"|\".");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno("Cannot make a pipe");
	transport->fd = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	fcntl(transport->fd, F_SETFL, O_NONBLOCK);

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, theirs, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, theirs, STDOUT_FILENO);
	/* In a session of its own, the terminal's Ctrl-C does not cut the link. */
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	sigset_t signals;
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	char *argv[] = {(char *)"sh", (char *)"-c", (char *)command, nullptr};
	int failure =
		posix_spawn(&transport->child, "/bin/sh", &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	errno = failure;
	return failure ? error_errno("Cannot run /bin/sh") : nullptr;
}

static bool speed_for(int baud, speed_t *speed)
{
	/* clang-format off */
#define RATE(n) {n, B##n}
	static const struct {
		int baud;
		speed_t speed;
	} rates[] = {
		RATE(300), RATE(1200), RATE(2400), RATE(4800), RATE(9600), RATE(19200), RATE(38400),
		RATE(57600), RATE(115200), RATE(230400), RATE(460800), RATE(500000), RATE(576000),
		RATE(921600), RATE(1000000), RATE(1152000), RATE(1500000), RATE(2000000),
		RATE(2500000), RATE(3000000), RATE(3500000), RATE(4000000),
	};
	/* clang-format on */
	for (size_t i = 0; i < COUNT_OF(rates); i++) {
		if (rates[i].baud == baud) {
			*speed = rates[i].speed;
			return true;
		}
	}
	return false;
}

static struct error *open_serial(const char *path, int baud, struct transport *transport)
{
	speed_t speed = B0;
	if (baud && !speed_for(baud, &speed))
		return error_failed("Invalid baud rate %d. Try a standard one, such as 115200.",
				    baud);
	transport->serial = true;
	transport->fd = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	if (transport->fd < 0)
		return error_errno("%s", path);
	struct termios modes;
	if (tcgetattr(transport->fd, &modes))
		return error_failed("%s is not a serial device.", path);
	cfmakeraw(&modes);
	modes.c_cflag = (modes.c_cflag | CLOCAL | CREAD) & ~(tcflag_t)CSTOPB;
	modes.c_iflag &= ~(tcflag_t)IXOFF;
	if ((baud && cfsetspeed(&modes, speed)) || tcsetattr(transport->fd, TCSANOW, &modes))
		return error_errno("Cannot set up %s", path);
	tcflush(transport->fd, TCIFLUSH);
	return nullptr;
}

static struct error *open_unix(const char *path, struct transport *transport)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	if (strlen(path) >= sizeof(address.sun_path))
		return error_failed("%s: the name is too long for a socket.", path);
	memcpy(address.sun_path, path, strlen(path));
	transport->fd = socket(AF_UNIX, SOCKET_FLAGS, 0);
	if (transport->fd < 0 || connect(transport->fd, (void *)&address, sizeof(address)))
		return error_errno("%s", path);
	struct ucred peer;
	socklen_t size = sizeof(peer);
	if (!getsockopt(transport->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		transport->peer = peer.pid;
	return nullptr;
}

/* Gives 0 or an errno value. */
static int finish_connecting(int fd, int64_t deadline, const struct reporter *reporter)
{
	while (poll(&(struct pollfd){fd, POLLOUT, 0}, 1, SLICE_MS) <= 0) {
		if (report_interrupted(reporter))
			return EINTR;
		if (transport_now_ms() > deadline)
			return ETIMEDOUT;
	}
	int failure = 0;
	socklen_t size = sizeof(failure);
	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size) ? errno : failure;
}

static int connect_any(const struct addrinfo *choice, int64_t timeout,
		       const struct reporter *reporter, int *connected)
{
	int failure = EADDRNOTAVAIL;
	for (; choice && failure != EINTR; choice = choice->ai_next) {
		AUTO_CLOSE int fd = socket(choice->ai_family, SOCKET_FLAGS, 0);
		int outcome =
			fd < 0 || connect(fd, choice->ai_addr, choice->ai_addrlen) ? errno : 0;
		if (outcome == EINPROGRESS)
			outcome = finish_connecting(fd, transport_now_ms() + timeout, reporter);
		if (!outcome) {
			setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
			*connected = fd;
			fd = -1;
			return 0;
		}
		if (failure != ECONNREFUSED || outcome == EINTR)
			failure = outcome;
	}
	return failure;
}

static struct error *resolve(const char *address, struct addrinfo **choices)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	const char *start = address;
	if (packet_take(&start, "tcp4:"))
		hints.ai_family = AF_INET;
	else if (packet_take(&start, "tcp6:"))
		hints.ai_family = AF_INET6;
	else
		packet_take(&start, "tcp:");
	const char *colon = strrchr(start, ':');
	char *end = nullptr;
	long port = colon ? strtol(colon + 1, &end, 10) : 0;
	if (port < 1 || port > UINT16_MAX || *end)
		return error_create(ERROR_USAGE, "%s: expected HOST:PORT, with a port up to 65535.",
				    address);
	size_t length = (size_t)(colon - start);
	size_t bracket = length >= 2 && start[0] == '[' && colon[-1] == ']';
	AUTO_FREE char *host = alloc_substring(start + bracket, length - 2 * bracket);
	int failure = getaddrinfo(*host ? host : nullptr, colon + 1, &hints, choices);
	return failure ? error_failed("%s: %s.", address, gai_strerror(failure)) : nullptr;
}

static struct error *open_tcp(const char *address, int64_t timeout, const struct reporter *reporter,
			      struct transport *transport)
{
	struct addrinfo *choices = nullptr;
	TRY(resolve(address, &choices));
	int64_t last_try = transport_now_ms() + MIN(timeout / 2, REFUSED_RETRY_MS);
	int failure = connect_any(choices, timeout, reporter, &transport->fd);
	while (failure == ECONNREFUSED && transport_now_ms() < last_try) {
		poll(nullptr, 0, SLICE_MS);
		failure = report_interrupted(reporter)
				  ? EINTR
				  : connect_any(choices, timeout, reporter, &transport->fd);
	}
	freeaddrinfo(choices);
	if (failure == EINTR)
		return error_create(ERROR_INTERRUPTED, "Quit");
	errno = failure;
	return failure ? error_errno("%s", address) : nullptr;
}

static struct error *open_any(const char *address, const struct rsp_options *options,
			      const struct reporter *reporter, struct transport *transport)
{
	if (!address) {
		transport->fd = options->socket;
		return fcntl(transport->fd, F_SETFL, O_NONBLOCK) ? error_errno("Bad socket")
								 : nullptr;
	}
	if (packet_take(&address, "|"))
		return open_command(address, transport);
	if (packet_take(&address, "unix::") || packet_take(&address, "unix:"))
		return open_unix(address, transport);
	if (strchr(address, ':') && !strchr(address, '/'))
		return open_tcp(address, transport_timeout_ms(options), reporter, transport);
	struct stat status;
	if (stat(address, &status))
		return error_errno("%s", address);
	if (S_ISSOCK(status.st_mode))
		return open_unix(address, transport);
	if (S_ISCHR(status.st_mode))
		return open_serial(address, options->baud, transport);
	return error_failed("%s is neither a socket nor a serial device.", address);
}

struct error *transport_open(const char *address, const struct rsp_options *options,
			     const struct reporter *reporter, struct transport *transport)
{
	*transport = (struct transport){.fd = -1};
	struct error *error = open_any(address, options, reporter, transport);
	if (error)
		transport_close(transport);
	return error;
}

ssize_t transport_write(const struct transport *transport, const void *data, size_t size)
{
	return transport->serial ? write(transport->fd, data, size)
				 : send(transport->fd, data, size, MSG_NOSIGNAL);
}

static bool ends_soon(pid_t child)
{
	int64_t deadline = transport_now_ms() + CHILD_GRACE_MS;
	for (int pause = 1; !waitpid(child, nullptr, WNOHANG); pause = MIN(pause * 2, SLICE_MS)) {
		if (transport_now_ms() > deadline)
			return false;
		poll(nullptr, 0, pause);
	}
	return true;
}

void transport_close(struct transport *transport)
{
	close_indirect(&transport->fd);
	pid_t child = transport->child;
	*transport = (struct transport){.fd = -1};
	if (!child || ends_soon(child))
		return;
	/* The group holds the shell's children, but not a program that a stub launched. */
	kill(-child, SIGTERM);
	if (!ends_soon(child)) {
		kill(-child, SIGKILL);
		waitpid(child, nullptr, 0);
	}
}
