/* The link to an editor, which nothing but the protocol may read or write. */
#pragma once

#include <pthread.h>

#include "cli/cli.h"
#include "support/cursor.h"

enum {
	MESSAGE_SIZE_MAX = 4 << 20,
};

/* Gets what was written to descriptor 1 or 2, in whole characters, with the channel locked. */
typedef void channel_forwarder(void *context, int fd, const char *data, size_t length);

struct diversion {
	int fd;       /* the standard descriptor that is diverted */
	int original; /* a copy of what it was */
	int reader;   /* -1 if it is not diverted */
	struct text held;
};

struct channel {
	int in, out;
	struct text input;
	size_t used; /* of `input` */
	bool ended;  /* no more input will come */

	pthread_mutex_t lock; /* recursive; guards the rest, and writing */
	bool broken;          /* the editor no longer reads */
	struct diversion diversions[2];
	channel_forwarder *forward;
	void *context;
	int stop; /* tells the thread to end; -1 if there is none */
	pthread_t thread;
};

/* One that leads nowhere. The two that open one do this first. */
void channel_init(struct channel *channel);
/* Talks on a terminal, leaving the standard streams alone. */
[[nodiscard]] struct error *channel_open_terminal(struct channel *channel, const char *path);
/*
 * Moves standard input and output to private descriptors. What cairn's children write to standard
 * output then goes to `forward`, from a thread, so that they never wait for cairn. So does standard
 * error if `all` is set or if it led to the editor too.
 */
[[nodiscard]] struct error *channel_open_standard(struct channel *channel, bool all,
						  channel_forwarder *forward, void *context);
/* Due after any of those, even on failure. */
void channel_close(struct channel *channel);

/* Reads what has arrived, without waiting. */
void channel_receive(struct channel *channel);
/* The input that is not yet used; valid until more is received. */
struct bytes channel_unread(const struct channel *channel);
/*
 * Waits for input or for the running program, and handles the program's news. Ctrl-C interrupts the
 * program. Unless `wants_input`, input is left where it is.
 */
void channel_wait(struct channel *channel, struct cli *cli, bool wants_input);

/* Writes a whole message. */
void channel_send(struct channel *channel, const char *data, size_t length);
/* Forwards what the program has written so far, so that it precedes the next message. */
void channel_drain(struct channel *channel);
/* Whether the editor has gone, so that nothing is left to do. */
bool channel_broken(struct channel *channel);
