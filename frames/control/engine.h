/* What the parts of run control share. */
#pragma once

#include "disasm/successors.h"
#include "frames/control/control.h"
#include "frames/control/plan.h"
#include "frames/eval/expression.h"
#include "frames/eval/format.h"

enum {
	/* How many frames are searched for one that a signal interrupted. */
	HANDLER_DEPTH_MAX = 256,
};

/* A thread at a place whose breakpoints have been dealt with. It must get past them unseen. */
struct standing {
	int thread;
	uint64_t pc;
	bool needs_traps; /* a hardware step did not leave the instruction */
};

/* A thread that will come again to a trap that it has reported, mostly from a signal handler. */
struct detour {
	int thread;
	struct regs regs; /* as they will be when it comes back */
	bool by_flag;     /* it was only about to get past a debug register, which is now gone */
};

/* Signals that keep getting in the way of one step. */
struct storm {
	int thread;
	uint64_t pc, sp;
	unsigned signals;
	bool handler_stops; /* a handler has come to one of our traps */
};

struct owed_signal {
	int thread, signal;
	bool by_policy; /* only if the policy then says `pass` */
	bool can_wait;  /* until the thread has made its step */
	bool seen;      /* the program halted for it, or the user sent it */
};

/* One instruction that one thread is executing. */
struct step {
	int thread; /* 0 if there is none */
	uint64_t from;
	trap_list traps;    /* where it may end */
	struct span lifted; /* breakpoints in here are out */
	bool by_hardware;
	struct instruction instruction; /* its size is 0 if it cannot be decoded */
	bool lifts_watches;
	bool to_syscall; /* it ends on entering the kernel */
	bool alone;
	bool admits_handlers; /* routine signals are delivered within it, unseen */
	struct regs before;
};

struct known_thread {
	int number;
	int64_t tid;
};

struct known_module {
	uint64_t start, end;
	char *path;
	bool is_library;
};

/* An ifunc resolver that is running, and whose result a breakpoint wants. */
struct resolution {
	int breakpoint;
	struct return_point back;
};

/* Functions of the loader and the language runtimes, each found on first use. */
enum landmark {
	LANDMARK_LIBRARY_EVENT,
	LANDMARK_LONGJMP,
	LANDMARK_SET_LANDING_PAD,
	LANDMARK_SET_ARM_REGISTER,
	LANDMARK_TERMINATE,
	LANDMARK_COUNT,
};

struct controller {
	struct control_host host;
	struct space *space;
	struct target *target; /* Null without a process */
	int wake;              /* always readable */

	VEC(struct breakpoint *) breakpoints;
	int last_number;
	VEC(struct resolution) resolutions;
	VEC(struct known_thread) threads;
	VEC(struct known_module) modules;
	bool layout_stale;
	bool modules_stale; /* the program has run with no trap on the loader */
	struct {
		bool found;
		trap_list traps;
	} landmarks[LANDMARK_COUNT];

	trap_list inserted;    /* sorted */
	trap_list stranded;    /* were in a module when it went */
	bool hardware_is_full; /* until the next halt, no site may borrow a debug register */
	bool catches_syscalls;
	uint64_t passed_signals;

	bool running;      /* as the user sees it */
	bool moving;       /* the target really is */
	bool just_resumed; /* the target has not been polled since */
	bool interrupting; /* the user wants a halt */
	struct stop held;  /* taken from the target, and yet to be handled */
	struct stop fork;  /* whose child is still held */
	struct plan plan;
	struct step step;
	int kernel_thread; /* its stop was reported from within a system call */
	int watch_thread;  /* it has yet to make the access that a watchpoint stopped */
	uint64_t watch_address;
	int vfork_thread; /* it waits for a child that shares its memory */
	struct storm storm;
	VEC(struct standing) standing;
	VEC(struct detour) detours;
	VEC(struct owed_signal) owed;

	VEC(struct hit) hits; /* of the stop in hand; their strings are in `arena` */
	struct arena arena;
};

#define VEC_DROP(vec, item) (*(item) = (vec)->items[--(vec)->count])

static inline void notify(struct controller *control, struct run_event event)
{
	control->host.notify(control->host.context, &event);
}

static inline struct scope scope_of(struct controller *control, struct thread *thread, size_t level)
{
	return (struct scope){.evaluator = control->host.evaluator(control->host.context),
			      .arena = &control->arena,
			      .thread = thread,
			      .level = level};
}

/* control.c */

void notice(struct controller *control, const char *format, ...) PRINTF_LIKE(2, 3);
/* Forgets all that was read from the program; due when it has run. */
void forget_state(struct controller *control);
/* Reports a halt, with the hits gathered so far. */
void report_halt(struct controller *control, struct halt halt);
/* Ends the plan with its own reason, or goes on to its next step. */
[[nodiscard]] struct error *complete_plan(struct controller *control, struct thread *thread);
/* Waits for the moving target to stop. With `interruptible`, Ctrl-C is passed on to it. */
[[nodiscard]] struct error *await_stop(struct controller *control, bool interruptible,
				       struct stop *stop);

const char *format_in_arena(struct controller *control, struct scope *scope, struct value *value,
			    const struct format_options *options);

/* table.c */

void breakpoint_destroy(struct breakpoint *breakpoint);
/*
 * Marks and counts the sites at which its condition means nothing. If that is all of them, none is
 * marked, so that it stops the program and says why.
 */
size_t mark_unfit_sites(struct controller *control, struct breakpoint *breakpoint);

/* machine.c */

/* Where a thread is, and its stack pointer; `sp` may be null. */
[[nodiscard]] struct error *thread_point(struct controller *control, struct thread *thread,
					 struct code_point *point, uint64_t *sp);
/* 0 if it cannot be read. */
uint64_t thread_register(struct controller *control, struct thread *thread, int reg);
/* Also makes sure that the kernel does not restart a system call from there. */
[[nodiscard]] struct error *thread_jump(struct controller *control, struct thread *thread,
					struct code_point to);
/* Whether it stands within a system call that will yet set its registers. */
bool thread_in_kernel(struct controller *control, struct thread *thread);
/* The same, or it was interrupted in one that will be made again. */
bool thread_in_syscall(struct controller *control, struct thread *thread);
[[nodiscard]] struct error *thread_trace(struct controller *control, struct thread *thread,
					 struct trace **trace);
/* Leaves out the status register, which has bits that stepping changes. */
bool same_registers(const struct controller *control, const struct regs *left,
		    const struct regs *right);
bool lift_at(struct controller *control, struct code_point point, struct instruction *instruction);
/* Whether x86's resume flag will take it past a debug register at its PC. */
bool thread_passes_hardware(struct controller *control, struct thread *thread);
/* ARM's and AArch64's breakpoints are mostly instructions that never go on. */
static inline bool raises_trap(const struct instruction *instruction)
{
	return instruction->is_breakpoint ||
	       (instruction->isa != ISA_X86_64 && instruction->control == CONTROL_TRAP);
}
/* Whether the program has a breakpoint instruction of its own there. */
bool is_own_trap(struct controller *control, struct code_point point);
/* False for what is known to be data among the code, such as a literal pool. */
bool may_be_code(struct controller *control, uint64_t address);
struct code_point pointed_code(struct controller *control, uint64_t pointer);
struct trap trap_at(struct controller *control, struct code_point point);

/* traps.c */

bool traps_include(const trap_list *traps, uint64_t address);
void traps_append(trap_list *traps, const trap_list *more);
/* Whether a thread must be stepped to get past the traps at its PC; a step's own do not count. */
bool trap_blocks(struct controller *control, struct thread *thread, uint64_t pc);
/* Gives back the debug registers that busy sites have borrowed; true if there were any. */
bool traps_cool(struct controller *control);
/* Makes the target hold exactly these, which it sorts. On failure, `failed` names one. */
[[nodiscard]] struct error *traps_install(struct controller *control, trap_list *traps,
					  struct trap *failed);
/* Due at the prompt: if we are killed there, a process that we attached to runs on unharmed. */
void traps_lift(struct controller *control);
/* Installs what the breakpoints, the plan and the step need now. */
[[nodiscard]] struct error *traps_sync(struct controller *control, struct trap *failed);

/* move.c */

/* Sets the stopped program going as the plan says, after whatever has to be stepped over. */
[[nodiscard]] struct error *move_on(struct controller *control);
void mark_standing(struct controller *control, const struct thread *thread, uint64_t pc);
/* Null unless the thread is marked. */
struct standing *standing_of(struct controller *control, const struct thread *thread);

/* signals.c */

/* Notes a signal that the thread is to get; `seen` says that the program halts for it. */
void owe_signal(struct controller *control, struct thread *thread, int signal, bool seen);
/* Whether it comes from the instruction at which it is reported. */
bool signal_is_synchronous(int signal);
/* Tells the target that a signal which it reported will not be delivered; `thread` may be null. */
void drop_signal(struct controller *control, struct thread *thread, int signal);
/* Forgets those that are no longer to be delivered. */
void prune_signals(struct controller *control);
/* The one that must be delivered before the thread's next step; or null. */
struct owed_signal *urgent_signal(struct controller *control, int thread);
/* Gives its number, and forgets it. */
int take_signal(struct controller *control, struct owed_signal *owed);
/* Makes `signal`, or none for 0, what the thread gets in place of the one that it stopped for. */
void replace_signal(struct controller *control, struct thread *thread, int signal);
/* Leaves with the target what the program is to get when it is let go. */
void hand_back_signals(struct controller *control);
/* Tells the target which signals need no stop now. */
[[nodiscard]] struct error *sync_signals(struct controller *control);
/* Whether signals come faster than the thread's step from `pc` can be made without them. */
bool storm_blocks_step(const struct controller *control, const struct thread *thread, uint64_t pc);
/* The thread has come to a trap, or made a step. */
void storm_note_arrival(struct controller *control, const struct thread *thread, uint64_t pc,
			uint64_t sp, bool stepped);
void add_detour(struct controller *control, struct detour detour);
/* Sends a thread, which has these registers, to a handler; its step is made after that. */
void begin_detour(struct controller *control, struct thread *thread, const struct regs *regs);
/* Whether the thread has just come back, unchanged, to a trap that it has reported. */
bool ends_detour(struct controller *control, struct thread *thread);

/* step.c */

/* Fills `control->step` for the thread's next instruction. */
[[nodiscard]] struct error *step_prepare(struct controller *control, struct thread *thread);
/* Whether a hardware step that ended where it began has yet to do its work. */
bool step_fell_short(struct controller *control, struct thread *thread);
void step_clear(struct step *step);

/* stops.c */

/* Acts on a stop: reports a halt, or moves on. */
[[nodiscard]] struct error *handle_stop(struct controller *control, const struct stop *stop);
/* Lets go of the side of a fork that is not followed. */
[[nodiscard]] struct error *settle_fork(struct controller *control, const struct stop *stop,
					bool follow_child);

/* Does so for `control->fork`, if there is one, as the settings say. */
[[nodiscard]] struct error *follow_pending_fork(struct controller *control);

/* modules.c */

/* Reports the threads that have come and gone. */
void track_threads(struct controller *control);
/* The same for the space's modules, whose breakpoints come and go with them. */
void track_modules(struct controller *control);
/* Reads the modules from the target again, and tracks them. */
void refresh_modules(struct controller *control);
void forget_modules(struct controller *control);
const trap_list *landmark_traps(struct controller *control, enum landmark landmark);
/* Whether some breakpoint may come to have a site in a library. */
bool needs_library_events(struct controller *control);

/* sites.c */

/* Appends the sites of a location in one module or, given null, in all. */
[[nodiscard]] struct error *sites_find(struct controller *control, const char *location,
				       struct module *only, const struct viewpoint *view,
				       site_list *sites);
void sites_free(site_list *sites);
/* Adds a breakpoint's sites in one module, or in all; true in `changed` if any is new. */
[[nodiscard]] struct error *sites_extend(struct controller *control, struct breakpoint *breakpoint,
					 struct module *only, const struct viewpoint *view,
					 bool *changed);
/* Drops those in a range; true if there were any. */
bool sites_drop(struct breakpoint *breakpoint, uint64_t start, uint64_t end);
/* Adds the function that an ifunc resolver has chosen. */
void sites_add_resolved(struct controller *control, struct breakpoint *breakpoint,
			uint64_t pointer);

/* hits.c */

/* These add to `control->hits` whatever should halt the program. */
void check_sites(struct controller *control, struct thread *thread, uint64_t pc);
void check_catchpoints(struct controller *control, const struct stop *stop);
/* Applies the thread, condition and ignore count, and counts the hit. */
void consider_hit(struct controller *control, struct thread *thread, struct breakpoint *breakpoint,
		  struct hit hit, struct expression **condition);
/* Once a halt is reported: deletes or disables what was meant for one stop. */
void retire_hits(struct controller *control);

/* watch.c */

[[nodiscard]] struct error *watch_create(struct controller *control, struct breakpoint *breakpoint,
					 bool by_address, const struct viewpoint *view);
void watch_destroy(struct watch *watch);
/* Takes the present value as the one to compare with. */
void watch_refresh(struct controller *control, struct breakpoint *breakpoint);
/* The scope in which its expression and condition mean something; false if its frame is gone. */
bool watch_scope(struct controller *control, const struct watch *watch, struct thread *thread,
		 struct scope *scope);
void delete_local_watches(struct controller *control);
void watch_add_traps(struct controller *control, const struct breakpoint *breakpoint,
		     trap_list *traps);
struct expression **watch_condition(struct watch *watch);
/* These add to `control->hits`: after an access at `address`, and on reaching `pc`. */
void check_watches(struct controller *control, struct thread *thread, uint64_t address);
void check_watch_scopes(struct controller *control, struct thread *thread, uint64_t pc,
			uint64_t sp);
