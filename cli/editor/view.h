/* What MI and DAP both show of a session, and what both ask of it. */
#pragma once

#include "cli/commands/running.h"
#include "cli/editor/sources.h"
#include "cli/frame_view.h"
#include "cli/session/inspect.h"
#include "frames/eval/children.h"

enum {
	CHILDREN_MAX = 1 << 16, /* in one answer */
	INSTRUCTIONS_MAX = 100000,
	MEMORY_REQUEST_MAX = 16 << 20,
};

/* Fails while the program runs. */
[[nodiscard]] struct error *editor_need_stop(struct session *session);
/* Never null. */
const char *editor_frame_name(const struct frame_view *view);

/* These give text on one line, in the scope's arena. A doubtful value says so. */
const char *editor_value_text(struct session *session, struct scope *scope, struct value *value,
			      enum format_style style, char letter);
const char *editor_type_text(struct scope *scope, struct value *value);
/* Its resolved type, or that of what it refers to. */
struct type *editor_object_type(struct value *value);
/* Fails for a value whose memory cannot be read; one that is optimized out is a result. */
[[nodiscard]] struct error *editor_check_readable(struct scope *scope, struct value *value);
/* A copy that outlives the scope. What lies in memory is read afresh by each copy of it. */
struct value *editor_keep(struct scope *scope, struct value *value, struct arena *arena);
/* Assigns the expression `text` to a value; if that is a copy of a register, to `path`. */
[[nodiscard]] struct error *editor_assign(struct scope *scope, struct value *target,
					  const char *path, const char *text,
					  struct value **result);

/* Fails unless one request may read or write that many bytes. */
[[nodiscard]] struct error *editor_check_memory_size(int64_t size);
/* How far on from a byte that cannot be read it is worth trying again. */
uint64_t editor_to_next_page(uint64_t address);
/* Reads as far as it can, into the arena. */
[[nodiscard]] struct error *editor_read_memory(struct session *session, struct arena *arena,
					       uint64_t address, int64_t size, struct bytes *bytes);

/* As in "48 89 e5". Free it. */
char *editor_spaced_hex(const uint8_t *bytes, size_t size);
