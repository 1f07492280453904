/* The byte stream to a stub. */
#pragma once

#include "target/rsp/rsp.h"

#include <sys/types.h>

struct transport {
	int fd; /* does not block; -1 when closed */
	bool serial;
	pid_t child; /* the command at the other end; or 0 */
	pid_t peer;  /* the process behind a Unix socket; or 0 */
};

[[nodiscard]] struct error *transport_open(const char *address, const struct rsp_options *options,
					   const struct reporter *reporter,
					   struct transport *transport);
/* As write(2), but never raises SIGPIPE. */
ssize_t transport_write(const struct transport *transport, const void *data, size_t size);
/* Also ends the command, if it does not end by itself. Closing twice is harmless. */
void transport_close(struct transport *transport);

/* A monotonic clock. */
int64_t transport_now_ms(void);
/* The time-out that the options give. */
int64_t transport_timeout_ms(const struct rsp_options *options);
