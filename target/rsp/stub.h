/* The remote backend's state, and what its files ask of each other. */
#pragma once

#include "target/patches.h"
#include "target/rsp/link.h"

#include <inttypes.h>

enum {
	NO_FILE = -1,
	THREAD_ID_SIZE = 40,
	THREADS_MAX = 1 << 17,
};

/* A register as the stub has it. */
struct stub_register {
	uint64_t number;
	const char *name;
	size_t size;
	size_t offset; /* in the reply to `g` */
};

struct description {
	VEC(struct stub_register) registers;  /* by number */
	const struct stub_register **of_arch; /* for each of the architecture's; or null there */
	bool is_linux;
	struct arena arena;
};

/* What the stub said that it can do, or has since shown that it cannot. */
struct abilities {
	size_t packet_size;
	bool multiprocess, says_why, is_lldb, binary_reads;
	bool vcont, can_step;
	bool no_threads; /* the one thread is our own invention, and is never named to the stub */
	bool no_binary_writes, no_files, no_register_packet, no_register_store;
	unsigned unknown_traps; /* a bit for each enum trap_kind */
};

struct thread_id {
	int64_t pid, tid; /* `pid` is 0 if the stub does not say */
};

struct thread_signal {
	int64_t tid;
	int signal;
};

/* A process that the stub controls, by one of its threads. */
struct stub_process {
	struct thread_id id;
	bool unreported; /* the child of a fork that the stub has yet to tell of */
};

typedef VEC(struct trap) trap_list;
typedef VEC(struct thread_signal) signal_list;
typedef VEC(struct stub_process) process_list;

/* What a stop reply says, before it is weighed against what we asked for. */
struct stop_report {
	struct stop stop;
	struct thread_id id;
	struct thread_id child; /* of a fork; else zeros */
};

/* The details of a signal whose thread has gone on without it. */
struct kept_signal {
	struct thread_signal whose;
	struct text siginfo;
};

struct waiting_stop {
	struct stop_report report;
	char *reply;
};

/* The signals of a process that is to be let go. */
struct departure {
	int64_t pid;
	bool needs_turns; /* a detach alone would not deliver them */
	signal_list signalled, owed;
	signal_list stepping; /* threads whose last step is still unreported */
};

struct stub {
	struct target target;
	struct link link;
	const struct rsp_options *options;
	struct abilities can;
	struct description description;

	int64_t selected;   /* the thread of the last `Hg`; 0 if that is uncertain */
	unsigned epoch;     /* counts resumes, to date cached registers */
	bool warned_lost;   /* reads cannot return errors, so a lost link is reported once */
	bool leave_stopped; /* on destroy */

	bool running, has_run;
	bool interrupting; /* a break has been sent, and has yet to stop the program */
	struct {
		int64_t tid; /* or 0 */
		enum resume_action action, others;
	} last;              /* resume */
	int reported_signal; /* of the last stop */
	/* While the stub may have entry and return the wrong way round. */
	enum stop_kind due_syscall;

	bool non_stop;   /* this process runs in that mode, from now on */
	bool must_pause; /* in that mode: stop the threads, though none has had an event */
	VEC(struct waiting_stop) waiting; /* events that came together with an earlier stop */
	struct text due;                  /* the stop reply that the next poll takes */
	int wake;                         /* always readable */

	uint64_t passed_signals;
	signal_list signalled; /* threads that have stopped for a signal or been given one */
	signal_list ready;     /* threads that have reported, with the one that each stands at */
	signal_list added;     /* to follow the next resume's own */
	signal_list pushed;    /* threads that are stepped only to get them ready */
	VEC(struct kept_signal) kept;
	signal_list owed; /* in order; at a detach, after each thread's own `signal` */

	trap_list traps; /* those that the stub holds */
	struct patches patches;
	bool has_forked;
	struct thread_id new_child; /* until one side of the fork has been chosen; or zeros */
	bool vforked;               /* the last stop was for a vfork */
	/* It cannot go free while its vfork child, which we follow, uses its memory. */
	struct thread_id held_parent;
	struct departure held_signals;
	trap_list held_traps;
	trap_list former_traps;   /* a child whose fork is yet to be reported may have these */
	unsigned childless_epoch; /* in which there was found to be no such child */

	/* These belong to one program, and are dropped by stub_forget_program. */
	bool has_program_facts;
	struct text auxv, program;
	int64_t maps_file;
	bool no_maps;

	struct text siginfo; /* the last that was read */
	bool has_regions;
	VEC(struct memory_region) regions;
};

/* A thread's `backend`: its reply to `g`, then the registers read singly, among nulls. */
struct register_block {
	unsigned epoch;
	size_t length, room; /* of the reply, and of all */
	char hex[];
};

/* A thread's ID as packets spell it. */
struct thread_name {
	char text[THREAD_ID_SIZE];
};

static inline struct stub *stub_of(struct target *target)
{
	return CONTAINER_OF(target, struct stub, target);
}

/* Whether the last resume set this thread going. One that is not known yet was born running. */
static inline bool stub_was_resumed(const struct stub *stub, int64_t tid)
{
	return (tid == stub->last.tid ? stub->last.action : stub->last.others) != RESUME_STAY ||
	       !target_thread_by_tid(&stub->target, tid);
}

static inline bool stub_was_stepped(const struct stub *stub, int64_t tid)
{
	return tid == stub->last.tid && stub->last.action == RESUME_STEP;
}

/* Gives the earlier of two errors, either of which may be null, and frees the other. */
[[nodiscard]] static inline struct error *first_error(struct error *first, struct error *second)
{
	if (first)
		error_destroy(second);
	return first ? first : second;
}

/* query.c */

/* Whether the reply to qSupported holds "FEATURE+". */
bool stub_offers(const struct stub *stub, const char *feature);
/* Whether it is gdbserver, which holds back other threads' events while it reports one. */
bool stub_holds_events(const struct stub *stub);
/* Null for "OK", ERROR_UNSUPPORTED for an empty reply; `action` completes "The stub cannot". */
[[nodiscard]] struct error *stub_check(const struct text *reply, const char *action);
/* Runs the batch, and checks its last reply in that way. */
[[nodiscard]] struct error *stub_command(struct stub *stub, struct batch *batch,
					 const char *action);
/* Adds the first request that stub_read_object would make, if the stub offers the object. */
void stub_foresee_object(const struct stub *stub, struct batch *batch, const char *object,
			 const char *annex);
/* Appends a whole qXfer object; ERROR_UNSUPPORTED if the stub does not have it. */
[[nodiscard]] struct error *stub_read_object(struct stub *stub, const char *object,
					     const char *annex, struct text *contents);
/* Turns "the stub does not have it" into success. */
[[nodiscard]] struct error *stub_optional(struct error *error);
/* For callers that cannot return an error: true for null. Warns once of a lost link. */
bool stub_tolerate(struct stub *stub, struct error *error);

/* description.c */

/* Sets the target's architecture and the stub's register layout. */
[[nodiscard]] struct error *stub_read_description(struct stub *stub);
void description_free(struct description *description);
/* Null if there is none. Case does not matter. */
const struct stub_register *description_find(const struct description *description,
					     const char *name);

/* threads.c */

struct thread_name stub_name_thread(const struct stub *stub, struct thread_id id);
/* A thread of the current process; -1 means all of them. */
struct thread_name stub_name_tid(const struct stub *stub, int64_t tid);
bool take_thread_id(const char **at, struct thread_id *id);
/* Adds an `Hg`, unless `batch` will be a single request to the thread already selected. */
void stub_select(struct stub *stub, struct batch *batch, const struct thread *thread);
/* Queues an `Hg`, which also chooses the process. */
void stub_defer_selection(struct stub *stub, struct thread_id id);
/* Makes the target's threads those of the stub; `event` is certain to be among them. */
[[nodiscard]] struct error *stub_update_threads(struct stub *stub, int64_t event);
/* For gdbserver: all its processes, the current one among them unless that has ended. */
[[nodiscard]] struct error *stub_list_processes(struct stub *stub, process_list *processes);

/* registers.c */

struct error *stub_read_regs(struct target *target, struct thread *thread, struct regs *regs);
void stub_prefetch_regs(struct target *target, struct thread *const *threads, size_t count);
bool stub_read_register(struct target *target, struct thread *thread, int reg, void *buffer);
bool stub_read_named_register(struct target *target, struct thread *thread, const char *name,
			      uint64_t *value);
struct error *stub_write_register(struct target *target, struct thread *thread, int reg,
				  const void *data);
/* The registers in the reply to `g` that the architecture's descriptor lacks; see live_ops. */
void stub_save_extended(struct target *target, struct thread *thread, struct text *state);
struct error *stub_restore_extended(struct target *target, struct thread *thread,
				    const struct text *state);
/* Takes a reply to `g` as the thread's registers until the next resume; false for an error. */
bool stub_keep_registers(struct stub *stub, struct thread *thread, const struct text *reply);

/* services.c */

/* Tells a probe where the symbols are that it asks for, by which it finds an RTOS's tasks. */
[[nodiscard]] struct error *stub_serve_symbols(struct stub *stub, bool *asked);
/* Answers a file-I/O request, which sets the program running again. */
[[nodiscard]] struct error *stub_serve_call(struct stub *stub, const struct text *call);

/* psp.c */

/* How QEMU steps; 0 from any other stub. */
unsigned stub_qemu_step_flags(struct stub *stub);
bool stub_read_psp(struct target *target, struct thread *thread, bool at_code, uint64_t *psp);

/* memory.c */

size_t stub_read(struct target *target, uint64_t address, void *buffer, size_t size);
void stub_read_many(struct target *target, struct read_request *requests, size_t count);
struct error *stub_write(struct target *target, uint64_t address, const void *data, size_t size);
struct span stub_ordinary_memory(struct target *target, uint64_t address);
struct raw_memory stub_raw_memory(struct stub *stub);

/* files.c */

extern const struct file_ops stub_file_ops;
[[nodiscard]] struct error *stub_open_file(struct stub *stub, const char *path, int64_t *file);
/* Appends a file that has no size, such as those under /proc. */
[[nodiscard]] struct error *stub_read_stream(struct stub *stub, int64_t file,
					     struct text *contents);

/* layout.c */

struct error *stub_read_layout(struct target *target, struct layout *layout);
/* Adds the queries that stub_read_layout will make. */
void stub_foresee_layout(const struct stub *stub, struct batch *batch);
void stub_forget_program(struct stub *stub);

/* regions.c */

/* The first region of the memory map that overlaps `span`, and is not RAM if `fixed`; or null. */
const struct memory_region *stub_region_in(struct stub *stub, struct span span, bool fixed);

/* stop.c */

[[nodiscard]] struct error *stub_parse_stop(const struct stub *stub, const struct text *reply,
					    struct stop_report *report);
/* Turns a stop reply into a stop, and brings the target's threads up to date. */
[[nodiscard]] struct error *stub_take_stop(struct stub *stub, const struct text *reply,
					   struct stop *stop);
/* The same for the first stop of a new process, whose description is read too. */
[[nodiscard]] struct error *stub_adopt_process(struct stub *stub, const struct text *reply);
/* Forgets a process that has ended or been let go. */
void stub_drop_process(struct stub *stub);
/* A thread's siginfo_t, valid until the next is read; empty if the stub cannot give it. */
struct bytes stub_read_siginfo(struct stub *stub, struct thread_id id);
bool stub_read_signal(struct target *target, struct thread *thread, struct signal_info *info);

/* nonstop.c */

typedef void stop_visitor(void *context, const struct text *reply);

/*
 * Runs the batch, leaves non-stop mode, and visits the events that have come, perhaps twice. Unless
 * threads may be `running`, they are known to have stopped.
 */
[[nodiscard]] struct error *stub_stop_all(struct stub *stub, struct batch *batch, bool running,
					  stop_visitor *visit, void *context);
/* Stops all threads, and sets `due` unless there is nothing to report. */
[[nodiscard]] struct error *stub_pause(struct stub *stub, bool interrupted);
/* Moves a waiting event of some thread of the last resume to `due`; false if there is none. */
bool stub_take_waiting(struct stub *stub);
void stub_drop_waiting(struct stub *stub);

/* delivery.c */

/* Where the kernel has stopped a thread. */
enum hold {
	HOLD_PLAIN,     /* gdbserver stopped it, or there is no telling */
	HOLD_SIGNAL,    /* at a signal or trap, which may not have been reported yet */
	HOLD_IN_KERNEL, /* in a fork, clone or exec, or stepped into a handler */
};

/* The first entry for a thread; or null. */
struct thread_signal *signal_list_find(signal_list *list, int64_t tid);
/* Removes an entry, keeping the order, and gives its signal. */
int signal_list_take(signal_list *list, struct thread_signal *entry);
/* These put a thread in `signalled` and in `ready`. */
void stub_note_signal(struct stub *stub, int64_t tid);
void stub_note_ready(struct stub *stub, int64_t tid, int signal);
void stub_queue_signal(struct target *target, struct thread *thread, int signal);
bool stub_add_signal(struct target *target, struct thread *thread, int signal);
void stub_drop_signal(struct target *target, struct thread *thread, int signal);
/* Keeps the details of the signal that a thread stands at, which its next stop overwrites. */
void stub_keep_siginfo(struct stub *stub, const struct thread_signal *ready);
/* Queues their writing back, if they were kept; due just before the signal is given. */
void stub_restore_siginfo(struct stub *stub, struct thread_id id, int signal);
void stub_drop_kept(struct stub *stub);
enum hold stub_ask_hold(struct stub *stub, struct thread_id id);
/* Moves to `given` what the `last` resume can carry, and fills `pushed`. True if more remain. */
bool stub_choose_signals(struct stub *stub, signal_list *given);
/* Whether a thread can be kept from running on between its signals, by stepping it. */
bool stub_can_push(const struct stub *stub);
int stub_signal_number(const struct stub *stub, int linux_number);
int stub_linux_signal(const struct stub *stub, uint8_t number);
/* Queues a packet that lists signals; Linux's signal N is at bit N - 1. */
void stub_defer_signals(struct stub *stub, const char *name, uint64_t signals);

/* traps.c */

/* lldb-server leaves the traps in shared memory on the books of a vfork's parent. */
bool stub_traps_are_parents(const struct stub *stub);
void stub_change_traps(struct target *target, struct trap_change *changes, size_t count);
/* Takes these traps and all patches out of the selected process, but keeps our records. */
void stub_withdraw_traps(struct stub *stub, trap_list *traps);
/*
 * A probe writes its breakpoints into memory, and neither hides nor guards them. This queues
 * their removal from `span` before an access, or their return after it.
 */
void stub_uncover(struct stub *stub, struct span span, bool again);
/* Whether the byte before `address` is x86's breakpoint instruction, and not of our making. */
bool stub_follows_int3(struct stub *stub, uint64_t address);
bool stub_has_trap(struct stub *stub, uint64_t address);

/* parting.c */

/*
 * Takes `traps` and the former ones out of every child but `kept`, and lets those go that can be.
 * No process is selected afterwards.
 */
[[nodiscard]] struct error *stub_clean_children(struct stub *stub, trap_list *traps, int64_t kept);
/* Takes over the signals of the current process, and those among its waiting events. */
void stub_begin_departure(struct stub *stub, struct departure *departure);
void departure_free(struct departure *departure);
/*
 * Readies a process, which is free of `traps`, for a detach: cleans its children in that way,
 * delivers its signals and collects a late interrupt. It may run for a moment, or end.
 */
[[nodiscard]] struct error *stub_settle_events(struct stub *stub, struct departure *departure,
					       trap_list *traps, int64_t kept);
/* Tells the stub which of the signals that threads stand at a detach is to hand on. */
void stub_choose_parting_signals(struct stub *stub);

/* process.c */

/* Takes `traps`, unless null, out of the selected process, and lets it go. */
[[nodiscard]] struct error *stub_release(struct stub *stub, int64_t pid, trap_list *traps);
/* Lets the child of the last stop go, if that was a fork and neither side has been chosen. */
[[nodiscard]] struct error *stub_release_new_child(struct stub *stub);
struct error *stub_detach(struct target *target);
struct error *stub_kill(struct target *target);
struct error *stub_follow_fork(struct target *target, int64_t child, bool follow_child);
/* Notes that the held parent has all our traps. */
void stub_share_traps(struct stub *stub);
/* Due when a vfork child has stopped using its parent's memory. */
void stub_end_vfork(struct stub *stub);
struct error *stub_launch(struct target *target, const struct launch *launch);
struct error *stub_attach(struct target *target, int64_t pid);

/* run.c */

extern const struct live_ops stub_live_ops, stub_extended_ops;
/* Appends the letter that resumes a thread in this way, and the signal if there is one. */
void stub_add_action(const struct stub *stub, struct text *packet, enum resume_action action,
		     int signal);
/* Lets an interrupt that another stop overtook arrive, so that the program never gets it. */
[[nodiscard]] struct error *stub_drain_interrupt(struct stub *stub);
/* Waits for a running program to stop, interrupting it first. */
[[nodiscard]] struct error *stub_halt(struct stub *stub);
