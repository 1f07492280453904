/* Connecting to a stub, and what only a stub can do. */
#pragma once

#include "cli/session/session.h"
#include "target/rsp/rsp.h"

/* Front ends change these directly, and set the callbacks. */
struct rsp_options *session_remote_options(struct session *session);
/* Due after the target is destroyed. */
void session_remote_destroy(struct session *session);

/* Lets go of the present target first, since a stub serves one debugger at a time. */
[[nodiscard]] struct error *session_connect(struct session *session, const char *address,
					    bool extended);
/* Closes the link, and leaves the program stopped for the next debugger. */
[[nodiscard]] struct error *session_disconnect(struct session *session);
/* Fails unless the target is a stub, and stopped. */
[[nodiscard]] struct error *session_need_stub(struct session *session);
/*
 * Due before each command: reads again the files whose fetching Ctrl-C cut short, and lets the stub
 * ask for the symbols of a new program.
 */
void session_remote_recover(struct session *session);
[[nodiscard]] struct error *session_monitor(struct session *session, const char *command);

/* One of a program's sections, where it is to be loaded. */
struct load_section {
	const char *name;
	struct load_piece piece;
	bool writable, code;
};

/* A program's loadable parts. They stay valid until it is freed. */
struct firmware {
	struct binary *binary;
	VEC(struct load_section) sections;
	uint64_t entry;
};

/* Reads `path` afresh; for null, the session's program. `firmware` starts zeroed. */
[[nodiscard]] struct error *firmware_open(struct session *session, const char *path,
					  uint64_t offset, struct firmware *firmware);
void firmware_free(struct firmware *firmware);
/* Writes it to the target, puts the PC at its entry, and reads the symbols again. */
[[nodiscard]] struct error *session_load(struct session *session, const struct firmware *firmware);
