/*
 * What one thread is trying to do. A plan names the places where it wants another look, or asks for
 * a single instruction; between those the program runs at full speed.
 */
#pragma once

#include "disasm/decoder.h"
#include "frames/control/control.h"

typedef VEC(struct trap) trap_list;

/* Where a frame goes on once its callee has returned. */
struct return_point {
	struct code_point point; /* its address is 0 if there is none */
	uint64_t sp;
};

static inline bool return_reached(const struct return_point *back, uint64_t pc, uint64_t sp)
{
	return back->point.address == pc && sp >= back->sp;
}

enum phase {
	PHASE_FREE, /* it just runs */
	PHASE_INSTRUCTION,
	PHASE_LINE,
	PHASE_STUB, /* passing through a PLT entry or the loader's resolver */
	PHASE_PROLOGUE,
	PHASE_RETURN,
	PHASE_REACH, /* until or advance */
};

/* A source line in a function, or in one inlined copy of one. */
struct line_scope {
	struct places places; /* at some address inside it */
	size_t depth;         /* which of those it is */
	const char *path;
	unsigned line;
};

struct plan {
	enum motion_kind kind;
	int thread;
	uint64_t steps_left;
	enum phase phase;

	trap_list traps;
	bool wants_step;
	struct instruction stepping; /* the one that it wants stepped, and the SP before it */
	uint64_t stepping_sp;
	bool detoured;       /* a signal handler must return before that */
	bool by_instruction; /* the target cannot hold a trap on each exit */
	bool passes_calls;   /* other code may run, and may throw or longjmp */

	bool has_cfa;
	uint64_t cfa; /* of the frame that it steps in */
	struct line_scope scope;
	struct span behind; /* what `until` does not stop in */
	struct return_point back;

	/* Ways out of the frame other than returning. */
	trap_list landing_pads;
	uint64_t longjmp_sp; /* while it is stepping through one; else 0 */
	unsigned longjmp_steps;

	/* Where it began, and how it ended. */
	uint64_t first_cfa;
	struct place first_place;
	struct die_ref finishing; /* the function whose result `finish` shows */
	bool done;
	enum halt_reason reason;
	size_t hide_inline;
};

/* Makes `control->plan`. It may be done at once: entering an inlined function moves nothing. */
[[nodiscard]] struct error *plan_begin(struct controller *control, const struct motion *motion,
				       const struct linespec_default *defaults);
/* The plan's thread has made a step, or has come to a trap. */
[[nodiscard]] struct error *plan_arrive(struct controller *control, struct thread *thread,
					bool stepped);
/* Goes over to single instructions; false if that would not help. */
bool plan_slow_down(struct controller *control, struct thread *thread);
/* Whether a finished plan ended in another frame than it began in. */
bool plan_changed_frame(struct controller *control, struct thread *thread);
/* Leaves a plan that just runs. */
void plan_clear(struct plan *plan);

/* For the files that carry plans out. */

enum relation {
	FRAME_INNER,
	FRAME_SAME,
	FRAME_OUTER,
};

/* Where the thread's innermost frame is, seen from the plan's. */
enum relation plan_relation(struct controller *control, struct thread *thread);
void plan_take_frame(struct controller *control, struct thread *thread, size_t index);
void plan_finish(struct controller *control, enum halt_reason reason, size_t hide_inline);
/* Asks for the instruction at the thread's PC to be stepped. */
[[nodiscard]] struct error *plan_step(struct controller *control, struct thread *thread);
void plan_return(struct controller *control, struct return_point back);
/* Fails rather than trust a frame that was guessed. */
[[nodiscard]] struct error *return_point_of(const struct frame *caller, struct return_point *back);
/* Where the thread's innermost machine frame returns to. */
[[nodiscard]] struct error *caller_of(struct controller *control, struct thread *thread,
				      struct return_point *back);

/* line.c */

/* Starts stepping out of the source frame's line, or for `finish`, out of its inlined copy. */
[[nodiscard]] struct error *line_begin(struct controller *control, struct thread *thread,
				       const struct source_frame *frame);
/* The thread is in the plan's frame or an outer one, and may be done. */
[[nodiscard]] struct error *line_arrive(struct controller *control, struct thread *thread,
					enum relation relation);
/* The thread has come to the first instruction of another function. */
[[nodiscard]] struct error *line_enter(struct controller *control, struct thread *thread);
/* Sets the traps again, from where the thread is. */
[[nodiscard]] struct error *line_explore(struct controller *control, struct thread *thread);
/* How many inlined copies begin at an address, which stepping shows as not yet entered. */
size_t inlines_starting_at(struct space *space, uint64_t address);

/* Whether both lie in the same function, or the same inlined copy. */
bool same_scope(const struct place *left, const struct place *right);

/* explore.c */

struct region {
	bool (*contains)(struct controller *control, uint64_t address);
	/* Whether a call is to be stepped into. */
	bool (*enters)(struct controller *control, const struct instruction *call);
};

/* Puts the plan's traps on every way out of a region from the thread's PC, or asks for a step. */
[[nodiscard]] struct error *explore(struct controller *control, struct thread *thread,
				    const struct region *region);

/* escape.c */

/* Adds the traps that notice longjmp and exceptions. */
void escape_add_traps(struct controller *control, trap_list *traps);
/* Follows those; `handled` says that the arrival was theirs. */
[[nodiscard]] struct error *escape_arrive(struct controller *control, struct thread *thread,
					  bool stepped, bool *handled);
