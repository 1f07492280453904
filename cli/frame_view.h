/* The one serializer of frames and traces, as text and as JSON. */
#pragma once

#include "cli/cli.h"

/* A frame as plain data, from a trace or from saved JSON. Strings are borrowed and may be null. */
struct frame_view {
	size_t level;
	uint64_t pc;
	enum frame_kind kind;
	enum method method;
	enum position position;
	bool interrupted; /* `pc` is not a return address */
	bool after_gap;   /* frames may be missing between it and its callee */
	bool hide_pc;     /* in text: at the start of a line, or the caller of an inlined frame */
	uint8_t word_size;
	const char *doubt; /* Null if it is reliable */
	const char *function, *file;
	unsigned line;
	const char *module;
	bool in_program; /* in text: a named frame then goes without its module */
	uint64_t offset; /* `pc` as an address in the module's file */
	struct bytes build_id;
	const char *arguments; /* in text: what stands between the parentheses */
};

enum frame_part {
	FRAME_SHOW_LEVEL = 1,     /* "#1  " */
	FRAME_SHOW_METHOD = 2,    /* the bracket; an unreliable frame always has it */
	FRAME_SHOW_ARGUMENTS = 4, /* for print_frame, which reads them */
	FRAME_SHOW_SOURCE = 8,    /* for print_frame: the source line follows */
	FRAME_SHOW_GAP = 16,      /* a line before a frame that is `after_gap` */
	FRAME_AS_IN_BACKTRACE =
		FRAME_SHOW_GAP | FRAME_SHOW_LEVEL | FRAME_SHOW_METHOD | FRAME_SHOW_ARGUMENTS,
};

/* Its name in the JSON format. */
const char *frame_kind_name(enum frame_kind kind);
/* Fills all but `arguments`. */
void frame_view_of(struct space *space, struct unwinder *unwinder, const struct source_frame *frame,
		   struct frame_view *view);
/* One line, with its newline. */
void frame_view_print(struct output *out, const struct frame_view *view, unsigned parts);
/* Appends one object. */
void frame_view_json(struct text *json, const struct frame_view *view);

/* Appends the members of a `bt` object, without braces, for up to `count` frames from `first`. */
void trace_json_members(struct text *json, struct space *space, struct unwinder *unwinder,
			struct trace *trace, size_t first, size_t count);
/* The "Backtrace stopped" line, if `end` calls for one. */
void print_trace_end(struct output *out, enum stack_end end, const char *detail);

/* A frame of the session as text, as in a stop report. */
void print_frame(struct cli *cli, struct thread *thread, const struct source_frame *frame,
		 unsigned parts);
/* "22\ttext", or why it cannot be read. `list` goes on from there. */
void print_source_line(struct cli *cli, const struct place *place);
/* What `frame` prints, as text or JSON. */
[[nodiscard]] struct error *print_selected_frame(struct cli *cli);
/* "0x1234 <main+4>"; without a symbol, the number alone. */
void print_address(struct cli *cli, uint64_t address);
/* The " <main+4>" alone. */
void print_symbol_at(struct cli *cli, uint64_t address);
/* A frame as a Jansson object, for use inside another. */
json_t *frame_json(struct cli *cli, const struct source_frame *frame);
/* Appends GDB's "Target Id", as in: LWP 42 "worker". */
void describe_thread(const struct target *target, const struct thread *thread, struct text *text);
