/* The evaluator, and the place in a program from which names and values are seen. */
#pragma once

#include "frames/eval/trace.h"
#include "target/call.h"

/* What the evaluator needs from the layers above it. Any may be null. */
struct evaluator_hooks {
	/* The thread's current trace. */
	struct error *(*trace)(void *context, struct thread *thread, struct trace **trace);
	/* Runs the call, and puts every register back afterwards. */
	struct error *(*call)(void *context, const struct call *call);
	/* Memory or a register was assigned to, so traces are stale. */
	void (*changed)(void *context);
	void *context;
};

/* Holds types, the value history and convenience variables. Binaries must outlive it. */
struct evaluator;

struct evaluator *evaluator_create(struct space *space, const struct evaluator_hooks *hooks);
/* Accepts null. */
void evaluator_destroy(struct evaluator *evaluator);

/* Cheap to make: fill in the first members and leave the rest zero. */
struct scope {
	struct evaluator *evaluator;
	struct arena *arena;   /* gets the values */
	struct thread *thread; /* Null where there is no stack */
	size_t level;
	/* Optional: the thread's trace. It is asked for again after an assignment or a call. */
	struct trace *trace;
	/* Without a thread: names are looked up as from this target address; or 0. */
	uint64_t address;
	/* Calls and writes to the target are refused, even those that a subscript implies. */
	bool read_only;

	/* The state of the evaluation under way. */
	bool types_only; /* nothing may change, and what cannot be read counts as zero */
	unsigned depth;  /* of locations that refer to other locations */
	unsigned questions, entry_depth;
	uint64_t postponed; /* an entry value that another has to wait for */
	const char *doubt;
	struct dependencies *dependencies;
};
