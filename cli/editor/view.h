/* What MI and DAP both show of a session, and what both ask of it. */
#pragma once

#include "cli/commands/running.h"
#include "cli/frame_view.h"
#include "cli/session/values.h"
#include "frames/eval/children.h"

enum {
	CHILDREN_MAX = 1 << 16, /* in one answer */
	INSTRUCTIONS_MAX = 100000,
	MEMORY_REQUEST_MAX = 16 << 20,
};

/* Fails while the program runs. */
[[nodiscard]] struct error *editor_need_stop(struct session *session);
/* Fails if there is no such thread. */
[[nodiscard]] struct error *editor_thread(struct session *session, int64_t number,
					  struct thread **thread);
/* Never null. */
const char *editor_frame_name(const struct frame_view *view);

/* Where a source file is on this machine, else where it was compiled. Free it. */
char *editor_source_path(struct cli *cli, const char *path);
/* The location of a line or function in a file, by the path that an editor has for it. Free it. */
char *editor_location(struct cli *cli, const char *file, const char *place);

/* These give text on one line, in the scope's arena. A doubtful value says so. */
const char *editor_value_text(struct session *session, struct scope *scope, struct value *value,
			      enum format_style style, char letter);
const char *editor_type_text(struct scope *scope, struct value *value);
/* Fails for a value whose memory cannot be read; one that is optimized out is a result. */
[[nodiscard]] struct error *editor_check_readable(struct scope *scope, struct value *value);
/* A copy that outlives the scope. What lies in memory is read afresh by each copy of it. */
struct value *editor_keep(struct scope *scope, struct value *value, struct arena *arena);
/* Assigns the expression `text` to a value; if that is a copy of a register, to `path`. */
[[nodiscard]] struct error *editor_assign(struct scope *scope, struct value *target,
					  const char *path, const char *text,
					  struct value **result);

/* Reads as far as it can, into the arena. */
[[nodiscard]] struct error *editor_read_memory(struct session *session, struct arena *arena,
					       uint64_t address, int64_t size, struct bytes *bytes);
[[nodiscard]] struct error *editor_write_memory(struct session *session, uint64_t address,
						const void *data, size_t size);

struct code_name {
	const char *function; /* never an inlined one; null if there is none */
	uint64_t offset;
};

struct code_name editor_code_name(struct space *space, uint64_t address);
/* As in "48 89 e5". Free it. */
char *editor_spaced_hex(const uint8_t *bytes, size_t size);
