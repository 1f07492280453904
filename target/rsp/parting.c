/*
 * What gdbserver holds back, and would mishandle in a detach. It stops all threads for one event,
 * and keeps the others' events until later resumes. Until those have all been reported, it only
 * queues a signal that it is told to deliver. A detach drops that queue, and frees the children of
 * unreported forks with their breakpoints in.
 *
 * In all-stop mode a resume is answered only by a stop, which may never come: even an interrupt
 * fails unless the process leads its group. In non-stop mode every request is answered at once.
 */
#include "target/rsp/stub.h"
#include "target/signals.h"

#include <poll.h>

enum {
	/* One for an event that the thread had in waiting, the others for signals behind that. */
	QUIET_TURNS = 3,
	SPARE_TURNS = 32,
	INTERRUPT_WAIT_MS_MAX = 1024,
	REPORTS_MAX = 1 << 18,
};

bool stub_holds_events(const struct stub *stub)
{
	return stub->can.multiprocess && !stub->can.is_lldb && stub_offers(stub, "QNonStop") &&
	       stub_offers(stub, "QProgramSignals");
}

/* gdbserver may have SIGSTOPs of its own pending, which would leave the process frozen. */
static uint64_t programs_signals(void)
{
	return ~(signal_mask(signal_named("SIGTRAP")) | signal_mask(signal_named("SIGINT")) |
		 signal_mask(signal_named("SIGSTOP")));
}

static struct thread_signal *find_entry(signal_list *list, int64_t tid)
{
	VEC_EACH(entry, list)
		if (entry->tid == tid)
			return entry;
	return nullptr;
}

void stub_note_signal(struct stub *stub, int64_t tid)
{
	if (find_entry(&stub->signalled, tid))
		return;
	size_t kept = 0;
	VEC_EACH(other, &stub->signalled)
		if (target_thread_by_tid(&stub->target, other->tid))
			stub->signalled.items[kept++] = *other;
	stub->signalled.count = kept;
	VEC_PUSH(&stub->signalled, (struct thread_signal){.tid = tid});
}

void stub_queue_signal(struct target *target, struct thread *thread, int signal)
{
	VEC_PUSH(&stub_of(target)->owed, (struct thread_signal){thread->tid, signal});
}

struct error *stub_clean_children(struct stub *stub, trap_list *traps, int64_t kept)
{
	AUTO_VEC process_list processes = {};
	TRY(stub_list_processes(stub, &processes));
	VEC_EACH(process, &processes) {
		int64_t pid = process->id.pid;
		if (pid == kept || pid == stub->target.pid || pid == stub->held_parent.pid)
			continue;
		stub_defer_selection(stub, process->id);
		stub_withdraw_traps(stub, &stub->former_traps);
		/* An unreported child must go with its parent, which has a pointer to it. */
		if (process->unreported)
			stub_withdraw_traps(stub, traps);
		else
			TRY(stub_release(stub, pid, traps));
	}
	return nullptr;
}

/* Even a signal that is to be passed is reported, if it comes together with another event. */
static void note_stop(struct stub *stub, const struct text *reply)
{
	int signal = 0;
	struct thread_signal *entry =
		find_entry(&stub->signalled, stub_signalled_thread(stub, reply, &signal));
	if (entry && (programs_signals() & signal_mask(signal)))
		entry->signal = signal;
}

/*
 * Runs the batch, stops all threads again, and reads why each has stopped. Until those reports
 * have all been fetched, gdbserver would not resume them.
 */
static struct error *end_turn(struct stub *stub, struct batch *batch)
{
	batch_add(batch, "QNonStop:0");
	batch_add(batch, "?");
	batch_add(batch, "QNonStop:1");
	size_t first = batch->list.count;
	batch_add(batch, "?");
	stub->selected = 0;
	for (size_t asked = 0; asked < REPORTS_MAX; first = 0) {
		for (size_t i = 0; i < stub->target.threads.count + 4; i++, asked++)
			batch_add(batch, "vStopped");
		TRY(link_run(&stub->link, batch));
		for (size_t i = first; i < batch->list.count; i++)
			note_stop(stub, &batch->list.items[i].reply);
		if (!packet_is_stop(&batch->list.items[batch->list.count - 1].reply))
			return nullptr;
		batch_free(batch);
	}
	return error_failed("The stub's list of stops has no end.");
}

/* The kernel ignores a signal given to a thread that is held in a fork, clone or exec. */
static bool can_take_signal(struct stub *stub, int64_t tid)
{
	struct thread *thread = target_thread_by_tid(&stub->target, tid);
	const int trap = signal_named("SIGTRAP");
	struct signal_info info = {.number = trap};
	return !thread || !stub_read_signal(&stub->target, thread, &info) || info.number != trap ||
	       info.code <= UINT8_MAX;
}

static void take_owed(struct stub *stub, struct thread_signal *thread)
{
	struct thread_signal *owed = find_entry(&stub->owed, thread->tid);
	if (thread->signal || !owed || !can_take_signal(stub, thread->tid))
		return;
	thread->signal = owed->signal;
	struct thread_signal *end = stub->owed.items + --stub->owed.count;
	memmove(owed, owed + 1, (size_t)(end - owed) * sizeof(*owed));
}

/* Lets each thread that has had to do with signals run for a moment, and so take one. */
static struct error *take_turn(struct stub *stub, int wait_ms, bool *gave)
{
	AUTO_BATCH struct batch batch = {.once = true};
	VEC_EACH(thread, &stub->signalled) {
		take_owed(stub, thread);
		struct text *request = batch_add(&batch, "vCont;");
		stub_add_action(stub, request, RESUME_CONTINUE, thread->signal);
		text_printf(request, ":%s", stub_name_tid(stub, thread->tid).text);
		*gave |= thread->signal != 0;
		thread->signal = 0;
	}
	/* Between two requests, gdbserver deals with one event. */
	for (size_t i = 0; i <= stub->signalled.count; i++)
		batch_add(&batch, "vCont?");
	if (wait_ms) {
		TRY(link_run(&stub->link, &batch));
		batch_free(&batch);
		poll(nullptr, 0, wait_ms);
	}
	return end_turn(stub, &batch);
}

static bool interrupt_is_pending(struct stub *stub)
{
	AUTO_FREE char *path = alloc_printf("/proc/%" PRId64 "/status", stub->target.pid);
	AUTO_TEXT struct text status = {};
	int64_t file = NO_FILE;
	if (!succeeded(stub_open_file(stub, path, &file)))
		return false;
	error_destroy(stub_read_stream(stub, file, &status));
	stub_file_ops.close(&stub->target, file);
	const char *at = strstr(text_string(&status), "\nShdPnd:\t");
	uint64_t pending = 0;
	return at && packet_take(&at, "\nShdPnd:\t") && packet_take_number(&at, &pending) &&
	       (pending & signal_mask(signal_named("SIGINT")));
}

/* A detach itself delivers no signal but the one that a thread stopped with. */
static bool needs_turns(const struct stub *stub)
{
	const struct target *target = &stub->target;
	VEC_EACH(thread, &target->threads)
		if ((*thread)->signal &&
		    (*thread != target->event_thread || (*thread)->signal != stub->reported_signal))
			return true;
	return stub->owed.count || stub->interrupting ||
	       (stub->signalled.count && target->threads.count > 1);
}

/* Puts each thread's `signal` ahead of its others. */
static void gather_signals(struct stub *stub)
{
	signal_list owed = {};
	VEC_EACH(thread, &stub->target.threads) {
		if ((*thread)->signal)
			VEC_PUSH(&owed, (struct thread_signal){(*thread)->tid, (*thread)->signal});
		(*thread)->signal = 0;
	}
	VEC_EACH(entry, &stub->owed)
		VEC_PUSH(&owed, *entry);
	VEC_FREE(&stub->owed);
	stub->owed = owed;
	VEC_EACH(entry, &owed)
		stub_note_signal(stub, entry->tid);
	/* If its signal is to be discarded, only a resume does that. */
	if (stub->target.event_thread && (programs_signals() & signal_mask(stub->reported_signal)))
		stub_note_signal(stub, stub->target.event_thread->tid);
	stub->reported_signal = 0;
}

/* Once some thread has taken our SIGINT from the kernel, gdbserver can be told to drop it. */
static bool awaits_interrupt(struct stub *stub)
{
	if (!stub->interrupting || !interrupt_is_pending(stub))
		return false;
	VEC_EACH(thread, &stub->target.threads)
		stub_note_signal(stub, (*thread)->tid);
	return true;
}

static struct error *take_turns(struct stub *stub, int64_t kept)
{
	AUTO_BATCH struct batch batch = {};
	batch_add(&batch, "QNonStop:1");
	TRY(stub_command(stub, &batch, "deliver the pending signals"));
	size_t turns = stub->owed.count + SPARE_TURNS;
	for (int quiet = 0, wait_ms = 1; turns && quiet < QUIET_TURNS; turns--) {
		bool waits = wait_ms <= INTERRUPT_WAIT_MS_MAX && awaits_interrupt(stub);
		bool gave = false;
		TRY(take_turn(stub, waits ? wait_ms : 0, &gave));
		TRY(stub_clean_children(stub, &stub->traps, kept));
		wait_ms *= waits ? 2 : 1;
		quiet = waits || gave || stub->owed.count ? 0 : quiet + 1;
	}
	if (stub->owed.count)
		return error_failed("The stub could not deliver %s.",
				    signal_name(stub->owed.items[0].signal));
	return nullptr;
}

struct error *stub_settle_events(struct stub *stub, int64_t kept)
{
	bool turns = needs_turns(stub);
	if (turns)
		link_defer(&stub->link, "QCatchSyscalls:0");
	if (stub->has_run)
		TRY(stub_clean_children(stub, &stub->traps, kept));
	if (!turns)
		return nullptr;
	gather_signals(stub);
	stub_defer_signals(stub, "QPassSignals", programs_signals());
	struct error *error = take_turns(stub, kept);
	link_defer(&stub->link, "QNonStop:0");
	if (error) /* some threads may be running */
		link_defer(&stub->link, "?");
	stub->owed.count = 0;
	stub_defer_signals(stub, "QPassSignals", stub->passed_signals);
	return error;
}

void stub_choose_parting_signals(struct stub *stub)
{
	const struct thread *thread = stub->target.event_thread;
	uint64_t signals = programs_signals() & ~signal_mask(stub->reported_signal);
	if (stub_offers(stub, "QProgramSignals"))
		stub_defer_signals(stub, "QProgramSignals",
				   signals | (thread ? signal_mask(thread->signal) : 0));
}
