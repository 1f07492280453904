/* Expressions, print settings and displays of a session. */
#pragma once

#include "cli/session/session.h"
#include "frames/eval/expression.h"
#include "frames/eval/variables.h"

enum frame_arguments {
	ARGUMENTS_SCALARS,
	ARGUMENTS_ALL,
	ARGUMENTS_NONE,
	ARGUMENTS_PRESENCE,
};

struct print_settings {
	struct format_options format;
	enum frame_arguments frame_arguments;
};

struct display {
	int number;
	bool enabled;
	char *format; /* what followed the slash; "" for none */
	struct expression *expression;
};

/* Accepts null. For session_destroy. */
void session_values_destroy(struct session_values *values);
struct evaluator *session_evaluator(struct session *session);
struct print_settings *session_print_settings(struct session *session);

/* The scope of a frame; with a null `thread`, the global one. Values go in `arena`. */
struct scope session_scope(struct session *session, struct thread *thread, size_t level,
			   struct arena *arena);
/* That of the selected frame. */
struct scope session_selected_scope(struct session *session, struct arena *arena);

/* These evaluate in the selected frame. */
[[nodiscard]] struct error *session_evaluate_integer(struct session *session, const char *text,
						     int64_t *result);
[[nodiscard]] struct error *session_evaluate_address(struct session *session, const char *text,
						     uint64_t *result);

/* Adds what stands between the parentheses of a frame's line, as the settings have it. */
void session_format_arguments(struct session *session, struct thread *thread, size_t level,
			      struct text *text);

[[nodiscard]] struct error *session_add_display(struct session *session, const char *format,
						const char *text, struct display **display);
/* By position, oldest first; null beyond the last. */
struct display *session_display(struct session *session, size_t index);
/* Parses again those whose program or library has been replaced, where their names are in sight. */
void session_rebind_displays(struct session *session);
void session_remove_display(struct session *session, struct display *display);
