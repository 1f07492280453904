/* Finding threads, frames, functions and files, and changing memory, for any front end. */
#pragma once

#include "cli/session/values.h"

/* Fails if there is no such thread. */
[[nodiscard]] struct error *session_thread(struct session *session, int64_t number,
					   struct thread **thread);

/* What tells a frame apart from one stop to the next. */
struct frame_identity {
	int thread; /* its number; 0 if there was no such frame */
	uint64_t cfa, entry;
	struct die_ref function;
};

struct frame_identity session_frame_identity(struct session *session, struct thread *thread,
					     size_t level);
/* Where that frame is now; false if it has returned. */
bool session_find_frame(struct session *session, const struct frame_identity *wanted,
			struct thread **thread, size_t *level);

/*
 * The extent of the function that holds `address`; false if none does. On ARM, an odd address or
 * start means Thumb. The session must have an architecture.
 */
bool session_function_range(struct session *session, uint64_t address, struct span *range);

struct code_name {
	const char *function; /* never an inlined one; null if there is none */
	uint64_t offset;
};

struct code_name session_code_name(struct session *session, uint64_t address);

/* The path to show for the file that was found for a module; null if there is none. */
const char *session_module_file(struct module *module);

enum path_part {
	PATH_WHOLE,
	PATH_DIRECTORY,
	PATH_BASE,
};

typedef VEC(const struct source_file *) source_files;

/* Fills an empty list, by path, with the program's files of which that part matches a pattern. */
[[nodiscard]] struct error *session_source_files(struct session *session, const char *pattern,
						 enum path_part part, source_files *files);

[[nodiscard]] struct error *session_write_memory(struct session *session, uint64_t address,
						 const void *data, size_t size);
