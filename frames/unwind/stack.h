/* The machine frames of a stopped thread, unwound as far as they are asked for. */
#pragma once

#include "frames/unwind/row.h"

/* How a frame was recovered from its callee. */
enum method : uint8_t {
	METHOD_REGISTERS,
	METHOD_CFI,
	METHOD_EXIDX,
	METHOD_CODE,
	METHOD_SIGNAL,
	METHOD_EXCEPTION,
	METHOD_BREAKPAD,
	METHOD_FRAME_POINTER,
	METHOD_SCAN,
	METHOD_COUNT,
};

enum position {
	POSITION_UNKNOWN,
	POSITION_PROLOGUE,
	POSITION_BODY,
	POSITION_EPILOGUE,
};

enum stack_end {
	END_OUTERMOST,
	END_LIMIT,
	END_NO_MEMORY,
	END_NO_FILE,
	END_CORRUPT,
	END_UNKNOWN,
};

/* Their names in the JSON format. */
const char *method_name(enum method method);
const char *position_name(enum position position);
const char *stack_end_name(enum stack_end end);

struct frame {
	uint64_t pc; /* without the Thumb bit or authentication bits */
	uint64_t sp;
	const char *doubt;     /* why it is unreliable; null if it is reliable */
	const struct row *row; /* the one that recovered it from its callee; null for the first */
	uint32_t index;
	enum method method;
	enum isa isa;
	bool interrupted; /* `pc` is the next instruction to run, not a return address */
	bool trampoline;  /* a signal or exception return */
	bool after_gap;   /* frames may be missing between this one and its callee */
};

/* The address that names a frame: inside the call, for a caller. */
static inline uint64_t frame_address(const struct frame *frame)
{
	return frame->pc - !(frame->interrupted || frame->trampoline);
}

/* Holds what is learnt about code, until the space's modules change. */
struct unwinder;
struct stack;

struct unwinder *unwinder_create(struct space *space);
void unwinder_destroy(struct unwinder *unwinder);
/* Forgets code that came from no file. Due when the program has run, once its stacks are gone. */
void unwinder_invalidate(struct unwinder *unwinder);
/* Restricts and orders the methods, from names separated by commas or spaces; or "default". */
[[nodiscard]] struct error *unwinder_set_methods(struct unwinder *unwinder, const char *list);
void unwinder_format_methods(const struct unwinder *unwinder, struct text *text);
/* Its decoder, for others to share. */
struct decoder *unwinder_decoder(struct unwinder *unwinder);
/* The instruction set at an address, as far as symbols and code tell. */
enum isa unwinder_isa_at(struct unwinder *unwinder, uint64_t address);
/* Where in its function an instruction lies. */
enum position unwinder_position(struct unwinder *unwinder, uint64_t address, enum isa isa);
/* The bounds of the function around `address`, from symbols, tables or code. */
bool unwinder_function(struct unwinder *unwinder, uint64_t address, enum isa isa,
		       struct span *bounds);

/* Valid until the target runs, is written to, or changes its modules. */
[[nodiscard]] struct error *stack_create(struct unwinder *unwinder, struct thread *thread,
					 struct stack **created);
/* Accepts null. */
void stack_destroy(struct stack *stack);
struct unwinder *stack_unwinder(struct stack *stack);
/* Index 0 is innermost; null beyond the last. It goes on past `main`. Frames never move. */
const struct frame *stack_frame(struct stack *stack, size_t index);
/* Unwinds to the end and says why that is the end; `detail` is a clause, null if outermost. */
enum stack_end stack_end(struct stack *stack, const char **detail);

/* The canonical frame address, which with the function identifies a frame across stops. */
bool stack_cfa(struct stack *stack, size_t index, uint64_t *cfa);
/*
 * Where the call that a frame is in went, through stubs; false if only the running program can
 * tell. `first` is where it went at once, if it was direct, since a function may be a mere jump
 * too.
 */
bool stack_callee(struct stack *stack, size_t index, uint64_t *first, uint64_t *entry);
void stack_regs(struct stack *stack, size_t index, struct regs *regs);

enum home_kind {
	HOME_UNKNOWN,  /* not saved */
	HOME_REGISTER, /* still in the thread's register `reg` */
	HOME_MEMORY,   /* saved at `value` */
	HOME_COMPUTED, /* is `value` */
};

struct register_home {
	enum home_kind kind;
	int reg;
	uint64_t value;
};

/* Where a frame's value of any register, floating-point ones too, is now. */
struct register_home stack_register_home(struct stack *stack, size_t index, int reg);

/* How the step from a frame to its caller was chosen. */
struct step_report {
	const struct row *row; /* Null if no method worked */
	enum method method;
	const char *passed_over[METHOD_COUNT]; /* a clause for each method tried in vain */
};

void stack_explain(struct stack *stack, size_t index, struct step_report *report);
