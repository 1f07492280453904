/* Processes coming and going: launch, attach, fork, detach and kill. */
#include "target/rsp/stub.h"

#include <libiberty/libiberty.h>
#include <unistd.h>

static bool is_gone(struct stub *stub, int64_t pid)
{
	AUTO_VEC process_list processes = {};
	if (!stub_holds_events(stub) || !succeeded(stub_list_processes(stub, &processes)))
		return false;
	VEC_EACH(process, &processes)
		if (process->id.pid == pid)
			return false;
	return true;
}

struct error *stub_release(struct stub *stub, int64_t pid, trap_list *traps)
{
	if (traps)
		stub_withdraw_traps(stub, traps);
	AUTO_BATCH struct batch batch = {.once = true};
	struct text *request = batch_add(&batch, "D");
	if (stub->can.multiprocess)
		text_printf(request, ";%" PRIx64, (uint64_t)pid);
	struct error *error = stub_command(stub, &batch, "detach");
	if (!error || error->kind != ERROR_FAILED)
		return error;
	/*
	 * The reply was lost, or a last signal was fatal. gdbserver would crash if what went ahead
	 * were sent again for a process that it no longer has.
	 */
	AUTO_BATCH struct batch ahead = stub->link.deferred;
	stub->link.deferred = (struct batch){};
	if (is_gone(stub, pid)) {
		error_destroy(error);
		return nullptr;
	}
	batch_free(&stub->link.deferred);
	stub->link.deferred = ahead;
	ahead = (struct batch){};
	return error;
}

static struct thread_id current_id(const struct stub *stub)
{
	const struct thread *thread = stub->target.event_thread;
	return (struct thread_id){stub->target.pid, thread ? thread->tid : 0};
}

/* Fails only if the link is lost: to stay stopped would be the greater harm. */
static struct error *settle(struct stub *stub, struct departure *departure, trap_list *traps,
			    int64_t kept)
{
	stub_withdraw_traps(stub, traps);
	struct error *error = stub_holds_events(stub)
				      ? stub_settle_events(stub, departure, traps, kept)
				      : nullptr;
	if (!error || error->kind == ERROR_DISCONNECTED)
		return error;
	report_warning(stub->target.reporter, "%s", error->message);
	error_destroy(error);
	return nullptr;
}

/* Lets the current process go, and all its children but `kept`. */
static struct error *release_current(struct stub *stub, int64_t kept)
{
	CLEANUP(departure_free) struct departure departure = {};
	if (stub_holds_events(stub))
		stub_begin_departure(stub, &departure);
	TRY(settle(stub, &departure, &stub->traps, kept));
	stub_choose_parting_signals(stub);
	return stub_release(stub, stub->target.pid, nullptr);
}

struct error *stub_detach(struct target *target)
{
	struct stub *stub = stub_of(target);
	TRY(stub_halt(stub));
	TRY(stub_release_new_child(stub));
	if (!stub_holds_events(stub))
		TRY(stub_drain_interrupt(stub));
	if (!target->threads.count)
		return nullptr;
	TRY(release_current(stub, 0));
	stub_drop_process(stub);
	return nullptr;
}

static struct error *send_kill(struct stub *stub)
{
	AUTO_BATCH struct batch batch = {.once = true};
	if (stub->can.multiprocess) {
		batch_add(&batch, "vKill;%" PRIx64, (uint64_t)stub->target.pid);
		TRY(link_run(&stub->link, &batch));
		if (batch.list.items[0].reply.length)
			return stub_check(&batch.list.items[0].reply, "kill the program");
	}
	TRY(link_start(&stub->link, &(struct text){(char *)"k", 1, 0}));
	stub->link.adrift = true; /* some stubs answer it */
	return nullptr;
}

struct error *stub_kill(struct target *target)
{
	struct stub *stub = stub_of(target);
	TRY(stub_halt(stub));
	if (!target->threads.count)
		return nullptr;
	/* A board outlives the kill, and so would the traps in it. */
	if (target->bare_metal)
		stub_withdraw_traps(stub, &stub->traps);
	bool was_lost = stub->link.lost != nullptr;
	struct error *error = send_kill(stub);
	if (error && (was_lost || error->kind != ERROR_DISCONNECTED))
		return error;
	error_destroy(error); /* the stub may die with its program */
	stub_drop_process(stub);
	return nullptr;
}

static struct error *keep_parent(struct stub *stub, struct thread_id child)
{
	struct thread_id parent = current_id(stub);
	stub_defer_selection(stub, child);
	stub_withdraw_traps(stub, &stub->former_traps);
	struct error *error = stub_release(stub, child.pid, &stub->traps);
	stub_defer_selection(stub, parent);
	return error;
}

void stub_share_traps(struct stub *stub)
{
	stub->held_traps.count = 0;
	VEC_EACH(trap, &stub->traps)
		VEC_PUSH(&stub->held_traps, *trap);
}

static void release_held_parent(struct stub *stub)
{
	int64_t pid = stub->held_parent.pid;
	departure_free(&stub->held_signals);
	stub->held_parent.pid = 0;
	stub_tolerate(stub, stub_release(stub, pid, nullptr));
}

static struct error *keep_child(struct stub *stub, struct thread_id child)
{
	struct target *target = &stub->target;
	struct thread_id parent = current_id(stub);
	if (stub->vforked) {
		/* An outer vfork's parent cannot run until this one has, and so has lost the traps.
		 */
		if (stub->held_parent.pid) {
			stub_defer_selection(stub, stub->held_parent);
			release_held_parent(stub);
		}
		stub->held_parent = parent;
		stub_begin_departure(stub, &stub->held_signals);
		stub_share_traps(stub);
	} else {
		stub_defer_selection(stub, parent);
		TRY(release_current(stub, child.pid));
	}
	stub_defer_selection(stub, child);
	target_remove_threads(target);
	target_invalidate(target);
	target_invalidate_layout(target);
	stub_forget_program(stub);
	stub->signalled.count = stub->ready.count = stub->owed.count = 0;
	stub->vforked = false;
	stub->reported_signal = 0;
	target->pid = child.pid;
	target->event_thread = target_add_thread(target, child.tid);
	return nullptr;
}

struct error *stub_follow_fork(struct target *target, int64_t child, bool follow_child)
{
	struct stub *stub = stub_of(target);
	struct thread_id id = {child, stub->new_child.tid};
	stub->new_child = (struct thread_id){};
	return follow_child ? keep_child(stub, id) : keep_parent(stub, id);
}

struct error *stub_release_new_child(struct stub *stub)
{
	int64_t child = stub->new_child.pid;
	return child ? stub_follow_fork(&stub->target, child, false) : nullptr;
}

void stub_end_vfork(struct stub *stub)
{
	struct thread_id parent = stub->held_parent;
	if (!parent.pid)
		return;
	stub_defer_selection(stub, parent);
	stub_tolerate(stub, settle(stub, &stub->held_signals, &stub->held_traps, 0));
	release_held_parent(stub);
	if (stub->target.threads.count) /* an exec leaves only the first thread */
		stub_defer_selection(stub, (struct thread_id){stub->target.pid, stub->target.pid});
}

/* gdbserver does not check a packet's length, and overruns its buffer. */
static struct error *defer_with_string(struct stub *stub, const char *name, const char *value,
				       size_t length)
{
	if (strlen(name) + 1 + 2 * length > stub->can.packet_size)
		return error_failed("\"%.20s...\" is too long for the stub.", value);
	AUTO_TEXT struct text hex = {};
	text_add_hex(&hex, value, length);
	link_defer(&stub->link, "%s:%s", name, text_string(&hex));
	return nullptr;
}

static bool has_entry(char *const *list, const char *entry, size_t length)
{
	for (; *list; list++)
		if (!strncmp(*list, entry, length))
			return true;
	return false;
}

/* Only what the user changed goes over: our own environment is no business of the board's. */
static struct error *send_environment(struct stub *stub, char *const *environment)
{
	link_defer(&stub->link, "QEnvironmentReset");
	if (!environment)
		return nullptr;
	for (char *const *entry = environment; *entry; entry++)
		if (!has_entry(environ, *entry, strlen(*entry) + 1))
			TRY(defer_with_string(stub, "QEnvironmentHexEncoded", *entry,
					      strlen(*entry)));
	for (char *const *entry = environ; *entry; entry++)
		if (!has_entry(environment, *entry, strcspn(*entry, "=") + 1))
			TRY(defer_with_string(stub, "QEnvironmentUnset", *entry,
					      strcspn(*entry, "=")));
	return nullptr;
}

static struct error *start_process(struct stub *stub, struct batch *batch, const char *action)
{
	batch->once = batch->slow = true;
	if (batch->list.items[0].request.length > stub->can.packet_size)
		return error_failed("The arguments are too long for the stub.");
	TRY(link_run(&stub->link, batch));
	const struct text *reply = &batch->list.items[0].reply;
	if (!packet_is_stop(reply))
		return stub_check(reply, action);
	struct error *error = stub_adopt_process(stub, reply);
	link_forget(&stub->link);
	return error;
}

static struct error *run_program(struct stub *stub, const char *program, const char *arguments)
{
	AUTO_BATCH struct batch batch = {};
	struct text *request = batch_add(&batch, "vRun;");
	text_add_hex(request, program, strlen(program));
	char **words =
		arguments && arguments[strspn(arguments, " \t")] ? buildargv(arguments) : nullptr;
	for (char **word = words; word && *word; word++) {
		text_add_char(request, ';');
		text_add_hex(request, *word, strlen(*word));
	}
	freeargv(words);
	return start_process(stub, &batch, "run the program");
}

struct error *stub_launch(struct target *target, const struct launch *launch)
{
	struct stub *stub = stub_of(target);
	const char *directory = launch->directory ? launch->directory : "";
	link_defer(&stub->link, "QDisableRandomization:%d", !launch->randomize);
	TRY(defer_with_string(stub, "QSetWorkingDir", directory, strlen(directory)));
	TRY(send_environment(stub, launch->environment));
	target->attached = false;
	const char *named = stub->options->exec_file;
	/* With no name the stub runs its last program again; failing that, ours may be there. */
	struct error *error = run_program(stub, named ? named : "", launch->arguments);
	if (error && error->kind == ERROR_FAILED && !named && launch->program) {
		error_destroy(error);
		error = run_program(stub, launch->program, launch->arguments);
	}
	return error_wrap(error, "%s", named ? named : "Try \"set remote exec-file\"");
}

struct error *stub_attach(struct target *target, int64_t pid)
{
	AUTO_BATCH struct batch batch = {};
	batch_add(&batch, "vAttach;%" PRIx64, (uint64_t)pid);
	target->attached = true;
	return start_process(stub_of(target), &batch, "attach to that process");
}
