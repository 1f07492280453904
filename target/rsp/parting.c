/*
 * What gdbserver holds back, and would mishandle in a detach. It stops all threads for one event,
 * and keeps the others' events until later resumes. Until those have all been reported, it only
 * queues a signal that it is told to deliver. A detach drops that queue, and frees the children of
 * unreported forks with their breakpoints in.
 */
#include "target/rsp/stub.h"
#include "target/signals.h"

#include <poll.h>

enum {
	/* One for an event that the thread had in waiting, the others for signals behind that. */
	QUIET_TURNS = 3,
	/* A step into its handler and one within it, each of which may be reported a turn late. */
	TURNS_PER_SIGNAL = 4,
	SPARE_TURNS = 32,
	INTERRUPT_WAIT_MS_MAX = 1024,
};

/* gdbserver may have SIGSTOPs of its own pending, which would leave the process frozen. */
static uint64_t programs_signals(void)
{
	return ~(signal_mask(LINUX_SIGTRAP) | signal_mask(LINUX_SIGINT) |
		 signal_mask(LINUX_SIGSTOP));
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

struct turn {
	struct stub *stub;
	struct departure *departure;
};

/* Even a signal that is to be passed is reported, if it comes together with another event. */
static void note_stop(void *context, const struct text *reply)
{
	struct turn *turn = context;
	struct stop_report report;
	if (!succeeded(stub_parse_stop(turn->stub, reply, &report)) ||
	    report.stop.kind != STOP_SIGNAL)
		return;
	struct thread_signal *entry = signal_list_find(&turn->departure->stepping, report.id.tid);
	if (entry && report.stop.signal)
		signal_list_take(&turn->departure->stepping, entry);
	entry = signal_list_find(&turn->departure->signalled, report.id.tid);
	if (entry && (programs_signals() & signal_mask(report.stop.signal)))
		entry->signal = report.stop.signal;
}

static bool can_take_signal(struct stub *stub, struct departure *departure, struct thread_id id)
{
	enum hold hold = stub_ask_hold(stub, id);
	return hold == HOLD_PLAIN ||
	       (hold == HOLD_SIGNAL && !signal_list_find(&departure->stepping, id.tid));
}

/* Left to run, a thread that is owed more might take later signals first, or end. */
static enum resume_action choose_action(struct stub *stub, struct departure *departure, int64_t tid)
{
	if (!signal_list_find(&departure->owed, tid) || !stub_can_push(stub))
		return RESUME_CONTINUE;
	if (!signal_list_find(&departure->stepping, tid))
		VEC_PUSH(&departure->stepping, (struct thread_signal){.tid = tid});
	return RESUME_STEP;
}

/* Lets each thread that has had to do with signals run for a moment, and so take one. */
static struct error *take_turn(struct stub *stub, struct departure *departure, int wait_ms,
			       bool *gave)
{
	AUTO_BATCH struct batch batch = {.once = true};
	link_forget_notices(&stub->link);
	batch_add(&batch, "QNonStop:1");
	VEC_EACH(thread, &departure->signalled) {
		struct thread_id id = {departure->pid, thread->tid};
		struct thread_signal *owed = signal_list_find(&departure->owed, id.tid);
		if (!thread->signal && owed && can_take_signal(stub, departure, id)) {
			thread->signal = signal_list_take(&departure->owed, owed);
			stub_restore_siginfo(stub, id, thread->signal);
		}
		struct text *request = batch_add(&batch, "vCont;");
		stub_add_action(stub, request, choose_action(stub, departure, id.tid),
				thread->signal);
		text_printf(request, ":%s", stub_name_thread(stub, id).text);
		*gave |= thread->signal != 0;
		thread->signal = 0;
	}
	/* Between two requests, gdbserver deals with one event. */
	for (size_t i = 0; i <= departure->signalled.count; i++)
		batch_add(&batch, "vMustReplyEmpty");
	if (wait_ms) {
		TRY(link_run(&stub->link, &batch));
		batch_free(&batch);
		poll(nullptr, 0, wait_ms);
	}
	return stub_stop_all(stub, &batch, true, note_stop, &(struct turn){stub, departure});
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
	       (pending & signal_mask(LINUX_SIGINT));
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

static void enlist(struct departure *departure, int64_t tid)
{
	if (!signal_list_find(&departure->signalled, tid))
		VEC_PUSH(&departure->signalled, (struct thread_signal){.tid = tid});
}

void stub_begin_departure(struct stub *stub, struct departure *departure)
{
	struct target *target = &stub->target;
	VEC_EACH(waiting, &stub->waiting) {
		const struct stop_report *report = &waiting->report;
		if (report->stop.kind == STOP_SIGNAL && report->stop.signal != LINUX_SIGTRAP &&
		    report->stop.signal != LINUX_SIGSTOP) {
			VEC_PUSH(&stub->owed,
				 (struct thread_signal){report->id.tid, report->stop.signal});
			stub_note_ready(stub, report->id.tid, report->stop.signal);
		}
	}
	stub_drop_waiting(stub);
	*departure = (struct departure){.pid = target->pid, .needs_turns = needs_turns(stub)};
	if (!departure->needs_turns)
		return;
	VEC_EACH(thread, &target->threads) {
		if ((*thread)->signal)
			VEC_PUSH(&departure->owed,
				 (struct thread_signal){(*thread)->tid, (*thread)->signal});
		(*thread)->signal = 0;
	}
	VEC_EACH(entry, &stub->owed)
		VEC_PUSH(&departure->owed, *entry);
	VEC_EACH(entry, &stub->signalled)
		enlist(departure, entry->tid);
	VEC_EACH(entry, &departure->owed)
		enlist(departure, entry->tid);
	VEC_EACH(ready, &stub->ready)
		if (signal_list_find(&departure->owed, ready->tid))
			stub_keep_siginfo(stub, ready);
	/* If its signal is to be discarded, only a resume does that. */
	if (target->event_thread && (programs_signals() & signal_mask(stub->reported_signal)))
		enlist(departure, target->event_thread->tid);
	stub->owed.count = 0;
	stub->reported_signal = 0;
}

void departure_free(struct departure *departure)
{
	VEC_FREE(&departure->signalled);
	VEC_FREE(&departure->owed);
	VEC_FREE(&departure->stepping);
}

/* Once some thread has taken our SIGINT from the kernel, gdbserver can be told to drop it. */
static bool awaits_interrupt(struct stub *stub, struct departure *departure)
{
	if (!stub->interrupting || departure->pid != stub->target.pid ||
	    !interrupt_is_pending(stub))
		return false;
	VEC_EACH(thread, &stub->target.threads)
		enlist(departure, (*thread)->tid);
	return true;
}

static struct error *take_turns(struct stub *stub, struct departure *departure, trap_list *traps,
				int64_t kept)
{
	size_t turns = TURNS_PER_SIGNAL * departure->owed.count + SPARE_TURNS;
	for (int quiet = 0, wait_ms = 1; turns && quiet < QUIET_TURNS; turns--) {
		bool waits = wait_ms <= INTERRUPT_WAIT_MS_MAX && awaits_interrupt(stub, departure);
		bool gave = false;
		TRY(take_turn(stub, departure, waits ? wait_ms : 0, &gave));
		TRY(stub_clean_children(stub, traps, kept));
		wait_ms *= waits ? 2 : 1;
		quiet = waits || gave || departure->owed.count ? 0 : quiet + 1;
	}
	if (departure->owed.count)
		return error_failed("The stub could not deliver %s.",
				    signal_name(departure->owed.items[0].signal));
	return nullptr;
}

struct error *stub_settle_events(struct stub *stub, struct departure *departure, trap_list *traps,
				 int64_t kept)
{
	if (stub->has_run || departure->pid == stub->held_parent.pid)
		TRY(stub_clean_children(stub, traps, kept));
	if (!departure->needs_turns)
		return nullptr;
	stub_defer_selection(stub, (struct thread_id){departure->pid, 0}); /* any of its threads */
	link_defer(&stub->link, "QCatchSyscalls:0");
	stub_defer_signals(stub, "QPassSignals", programs_signals());
	struct error *error = take_turns(stub, departure, traps, kept);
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
