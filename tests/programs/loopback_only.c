/* Preloaded into a server that has no option for its address, to keep it on 127.0.0.1. */
#include <netinet/in.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int bind(int fd, const struct sockaddr *address, socklen_t length)
{
	struct sockaddr_in four;
	struct sockaddr_in6 six;
	if (address->sa_family == AF_INET) {
		four = *(const struct sockaddr_in *)address;
		four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		address = (const struct sockaddr *)&four;
	} else if (address->sa_family == AF_INET6) {
		six = *(const struct sockaddr_in6 *)address;
		six.sin6_addr = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
		address = (const struct sockaddr *)&six;
	}
	return (int)syscall(SYS_bind, fd, address, length);
}
