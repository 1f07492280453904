/* Setting the program running, and stopping it. */
#include "target/rsp/stub.h"
#include "target/signals.h"

#include <poll.h>
#include <signal.h>

enum {
	PASSES_PER_POLL = 64,
	DRAIN_TRIES = 8,
	DRAIN_WAIT_MS = 100,
};

void stub_add_action(const struct stub *stub, struct text *packet, enum resume_action action,
		     int signal)
{
	bool step = action == RESUME_STEP;
	if (signal && !stub->target.bare_metal)
		text_printf(packet, "%c%02x", step ? 'S' : 'C', stub_signal_number(stub, signal));
	else
		text_add_char(packet, step ? 's' : 'c');
}

static void add_thread_action(struct stub *stub, struct text *packet, int64_t tid,
			      enum resume_action action, int signal)
{
	text_add_char(packet, ';');
	stub_add_action(stub, packet, signal_list_find(&stub->pushed, tid) ? RESUME_STEP : action,
			signal);
	text_printf(packet, ":%s", stub_name_tid(stub, tid).text);
}

/* `signal` is for the thread that the resume names, and `others` are for the rest. */
static void build_vcont(struct stub *stub, int signal, signal_list *others, struct text *packet)
{
	text_add(packet, "vCont");
	if (stub->last.tid && stub->last.action != RESUME_STAY)
		add_thread_action(stub, packet, stub->last.tid, stub->last.action, signal);
	if (stub->last.others == RESUME_STAY)
		return;
	VEC_EACH(other, others)
		add_thread_action(stub, packet, other->tid, RESUME_CONTINUE, other->signal);
	if (stub->last.tid && stub->last.action == RESUME_STAY) {
		VEC_EACH(other, &stub->target.threads)
			if ((*other)->tid != stub->last.tid)
				add_thread_action(stub, packet, (*other)->tid, RESUME_CONTINUE, 0);
	} else if (stub->can.multiprocess) {
		add_thread_action(stub, packet, -1, RESUME_CONTINUE, 0);
	} else {
		text_add(packet, ";c");
	}
}

static void build_plain(struct stub *stub, int signal, struct text *packet)
{
	struct thread_name name = stub_name_tid(stub, stub->last.tid);
	bool moves = stub->last.tid && stub->last.action != RESUME_STAY;
	bool alone =
		moves && (stub->last.others == RESUME_STAY || stub->last.action == RESUME_STEP);
	if (moves && stub->selected != stub->last.tid)
		link_defer(&stub->link, "Hg%s", name.text);
	link_defer(&stub->link, "Hc%s", alone ? name.text : "0");
	stub_add_action(stub, packet, moves ? stub->last.action : RESUME_CONTINUE, signal);
}

/* If the reply is lost, so may a notification be; a pause finds out. */
static struct error *start_non_stop(struct stub *stub, const struct text *packet)
{
	AUTO_BATCH struct batch batch = {.once = true};
	batch_add(&batch, "%s", packet->data);
	link_forget(&stub->link);
	link_defer(&stub->link, "QNonStop:1");
	TRY(stub->link.pipelined ? nullptr : link_run(&stub->link, &(struct batch){}));
	struct error *error = link_run(&stub->link, &batch);
	if (!error)
		return stub_check(&batch.list.items[0].reply, "resume the program");
	if (error->kind == ERROR_DISCONNECTED)
		return error;
	error_destroy(error);
	VEC_PUSH(&stub->link.notices, (struct text){});
	stub->must_pause = true;
	return nullptr;
}

/* Sends the `last` resume. */
static struct error *set_going(struct stub *stub)
{
	AUTO_TEXT struct text packet = {};
	AUTO_VEC signal_list given = {};
	bool more = stub_choose_signals(stub, &given);
	/* A vfork's parent cannot be stopped, and will stop by itself. */
	stub->must_pause = more && !stub->vforked;
	struct thread_signal *own = signal_list_find(&given, stub->last.tid);
	int signal = own ? signal_list_take(&given, own) : 0;
	if (stub->can.no_threads)
		stub_add_action(stub, &packet, stub->last.action, signal);
	else if (stub->can.vcont)
		build_vcont(stub, signal, &given, &packet);
	else
		build_plain(stub, signal, &packet);
	if (packet.length > stub->can.packet_size)
		return error_failed("There are too many threads to name to this stub.");
	/* A break is harmless only to a program that gdbserver has put alone in a process group. */
	stub->non_stop |=
		stub_holds_events(stub) && (stub->target.attached || stub->has_forked || more);
	return stub->non_stop ? start_non_stop(stub, &packet) : link_start(&stub->link, &packet);
}

static struct error *carry_on(struct stub *stub)
{
	if (!stub_take_waiting(stub))
		TRY(set_going(stub));
	VEC_EACH(thread, &stub->target.threads)
		if (stub_was_resumed(stub, (*thread)->tid))
			(*thread)->signal = 0;
	stub->running = stub->has_run = true;
	stub->epoch++;
	return nullptr;
}

static struct error *resume(struct target *target, const struct resume *request)
{
	struct stub *stub = stub_of(target);
	stub->last.tid = request->thread ? request->thread->tid : 0;
	stub->last.action = request->thread ? request->action : request->others;
	stub->last.others = request->others;
	if (request->thread && request->signal)
		stub_queue_signal(target, request->thread, request->signal);
	VEC_EACH(added, &stub->added)
		VEC_PUSH(&stub->owed, *added);
	stub->added.count = 0;
	return carry_on(stub);
}

static int event_fd(struct target *target)
{
	struct stub *stub = stub_of(target);
	return stub->due.length || stub->must_pause ? stub->wake : stub->link.transport.fd;
}

/* Before the others were stopped, one of them may have ended the process, and this thread too. */
static struct error *take_due(struct stub *stub, struct stop *stop)
{
	AUTO_TEXT struct text reply = stub->due;
	stub->due = (struct text){};
	const struct regs *regs = nullptr;
	struct error *error = stub_take_stop(stub, &reply, stop);
	if (error || !stop->thread || stop->kind == STOP_THREAD_GONE)
		return error;
	error = target_regs(&stub->target, stop->thread, &regs);
	if (!error || error->kind != ERROR_FAILED)
		return error;
	error_destroy(error);
	*stop = (struct stop){.kind = STOP_NONE};
	target_invalidate(&stub->target);
	return carry_on(stub);
}

static struct error *poll_non_stop(struct stub *stub, struct stop *stop)
{
	for (bool pauses = stub->must_pause; stop->kind == STOP_NONE; pauses = false) {
		if (stub->due.length) {
			TRY(take_due(stub, stop));
			continue;
		}
		TRY(link_poll_notice(&stub->link));
		if (!pauses && !stub->link.notices.count)
			break;
		TRY(stub_pause(stub, false));
		if (!stub->due.length)
			TRY(set_going(stub));
	}
	return nullptr;
}

/* With any request in between, a fast timer would leave the program no time. */
static bool can_pass(struct stub *stub, const struct text *reply, struct resume *again)
{
	struct stop_report report;
	if (stub->last.action == RESUME_STEP || stub->interrupting ||
	    !succeeded(stub_parse_stop(stub, reply, &report)) || report.stop.kind != STOP_SIGNAL)
		return false;
	*again = (struct resume){target_thread_by_tid(&stub->target, report.id.tid),
				 RESUME_CONTINUE, report.stop.signal, stub->last.others};
	return again->thread && again->signal != LINUX_SIGTRAP &&
	       (stub->passed_signals & signal_mask(again->signal));
}

static struct error *poll_stop(struct target *target, struct stop *stop)
{
	struct stub *stub = stub_of(target);
	*stop = (struct stop){.kind = STOP_NONE};
	AUTO_TEXT struct text reply = {};
	unsigned passes = 0;
	for (bool answered = false; stub->running;) {
		if (stub->non_stop)
			return poll_non_stop(stub, stop);
		TRY(link_poll(&stub->link, &reply, &answered));
		if (!answered)
			break;
		if (packet_is_error(&reply) || !reply.length) {
			stub->running = false;
			return stub_check(&reply, "resume the program");
		}
		struct resume again;
		if (passes++ < PASSES_PER_POLL && can_pass(stub, &reply, &again)) {
			stub_note_ready(stub, again.thread->tid, again.signal);
			TRY(resume(target, &again));
			continue;
		}
		if (reply.data[0] != 'F')
			return stub_take_stop(stub, &reply, stop);
		TRY(stub_serve_call(stub, &reply));
	}
	return nullptr;
}

static struct error *send_interrupt(struct stub *stub)
{
	stub->interrupting = true;
	/* qemu-user does not listen while its guest runs, but here it is its guest: signal it. */
	pid_t peer = stub->link.transport.peer;
	if (!peer || !target_thread_by_tid(&stub->target, peer) || stub->target.bare_metal ||
	    kill(peer, SIGINT))
		TRY(link_send_break(&stub->link));
	return link_await_input(&stub->link);
}

static struct error *interrupt(struct target *target)
{
	struct stub *stub = stub_of(target);
	if (!stub->running || stub->due.length)
		return nullptr;
	return error_wrap(stub->non_stop ? stub_pause(stub, true) : send_interrupt(stub),
			  "Cannot interrupt the program");
}

struct error *stub_halt(struct stub *stub)
{
	struct stop stop;
	TRY(poll_stop(&stub->target, &stop));
	TRY(interrupt(&stub->target));
	while (stub->running) {
		if (!stub->non_stop)
			TRY(link_await_input(&stub->link));
		TRY(poll_stop(&stub->target, &stop));
	}
	return nullptr;
}

struct error *stub_drain_interrupt(struct stub *stub)
{
	struct target *target = &stub->target;
	for (int tries = 0; stub->interrupting && target->event_thread && tries < DRAIN_TRIES;
	     tries++) {
		stub_withdraw_traps(stub, &stub->traps);
		stub->traps.count = stub->patches.list.count = 0;
		struct thread *thread = target->event_thread;
		TRY(resume(target, &(struct resume){thread, RESUME_CONTINUE, thread->signal,
						    RESUME_CONTINUE}));
		target_invalidate(target);
		/* Some stubs dropped it and must be asked again, but not too soon. */
		struct stop stop;
		for (int waits = 0; stub->running && waits < DRAIN_TRIES; waits++) {
			poll(&(struct pollfd){event_fd(target), POLLIN, 0}, 1, DRAIN_WAIT_MS);
			TRY(poll_stop(target, &stop));
		}
		TRY(stub_halt(stub));
		TRY(stub_release_new_child(stub));
	}
	return nullptr;
}

static bool can_step(struct target *target)
{
	return stub_of(target)->can.can_step;
}

static struct error *pass_signals(struct target *target, uint64_t signals)
{
	struct stub *stub = stub_of(target);
	if (stub_offers(stub, "QPassSignals") && signals != stub->passed_signals)
		stub_defer_signals(stub, "QPassSignals", signals);
	stub->passed_signals = signals;
	return nullptr;
}

static struct error *catch_syscalls(struct target *target, bool enable)
{
	struct stub *stub = stub_of(target);
	if (!stub_offers(stub, "QCatchSyscalls"))
		return enable ? stub_check(&(struct text){}, "catch system calls") : nullptr;
	AUTO_BATCH struct batch batch = {};
	batch_add(&batch, "QCatchSyscalls:%d", enable);
	return stub_command(stub, &batch, "catch system calls");
}

#define COMMON_OPS                                                                              \
	.resume = resume, .event_fd = event_fd, .poll_stop = poll_stop, .interrupt = interrupt, \
	.detach = stub_detach, .kill = stub_kill, .change_traps = stub_change_traps,            \
	.can_step = can_step, .pass_signals = pass_signals, .catch_syscalls = catch_syscalls,   \
	.follow_fork = stub_follow_fork, .save_extended = stub_save_extended,                   \
	.restore_extended = stub_restore_extended, .queue_signal = stub_queue_signal,           \
	.add_signal = stub_add_signal, .drop_signal = stub_drop_signal

const struct live_ops stub_live_ops = {COMMON_OPS};
const struct live_ops stub_extended_ops = {COMMON_OPS, .launch = stub_launch,
					   .attach = stub_attach};
