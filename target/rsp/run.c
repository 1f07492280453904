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

static void build_vcont(struct stub *stub, const struct resume *request, struct text *packet)
{
	const struct thread *thread = request->thread;
	text_add(packet, "vCont");
	if (thread && request->action != RESUME_STAY) {
		text_add_char(packet, ';');
		stub_add_action(stub, packet, request->action, request->signal);
		text_printf(packet, ":%s", stub_name_tid(stub, thread->tid).text);
	}
	if (request->others == RESUME_STAY)
		return;
	VEC_EACH(added, &stub->added) {
		text_add_char(packet, ';');
		stub_add_action(stub, packet, RESUME_CONTINUE, added->signal);
		text_printf(packet, ":%s", stub_name_tid(stub, added->tid).text);
	}
	stub->added.count = 0;
	if (thread && request->action == RESUME_STAY) {
		VEC_EACH(other, &stub->target.threads)
			if (*other != thread)
				text_printf(packet, ";c:%s",
					    stub_name_tid(stub, (*other)->tid).text);
	} else if (stub->can.multiprocess) {
		text_printf(packet, ";c:%s", stub_name_tid(stub, -1).text);
	} else {
		text_add(packet, ";c");
	}
}

static void build_plain(struct stub *stub, const struct resume *request, struct text *packet)
{
	bool moves = request->thread && request->action != RESUME_STAY;
	bool alone = moves && (request->others == RESUME_STAY || request->action == RESUME_STEP);
	if (moves && stub->selected != request->thread->tid)
		link_defer(&stub->link, "Hg%s", stub_name_tid(stub, request->thread->tid).text);
	link_defer(&stub->link, "Hc%s",
		   alone ? stub_name_tid(stub, request->thread->tid).text : "0");
	stub_add_action(stub, packet, moves ? request->action : RESUME_CONTINUE,
			moves ? request->signal : 0);
}

static struct error *resume(struct target *target, const struct resume *request)
{
	struct stub *stub = stub_of(target);
	AUTO_TEXT struct text packet = {};
	if (stub->can.no_threads) {
		stub_add_action(stub, &packet, request->action, request->signal);
	} else if (stub->can.vcont) {
		build_vcont(stub, request, &packet);
	} else {
		build_plain(stub, request, &packet);
	}
	if (packet.length > stub->can.packet_size)
		return error_failed("There are too many threads to name to this stub.");
	TRY(link_start(&stub->link, &packet));
	stub->stepping =
		request->thread && request->action == RESUME_STEP ? request->thread->tid : 0;
	VEC_EACH(thread, &target->threads)
		if ((*thread == request->thread ? request->action : request->others) != RESUME_STAY)
			(*thread)->signal = 0;
	if (request->thread && request->signal)
		stub_note_signal(stub, request->thread->tid);
	stub->others = request->others;
	stub->running = stub->has_run = true;
	stub->epoch++;
	return nullptr;
}

static bool add_signal(struct target *target, struct thread *thread, int signal)
{
	struct stub *stub = stub_of(target);
	size_t length = (stub->added.count + 3) * (THREAD_ID_SIZE + sizeof(";Cxx:"));
	if (!stub->can.vcont || !stub_holds_events(stub) || length > stub->can.packet_size)
		return false;
	VEC_EACH(added, &stub->added)
		if (added->tid == thread->tid)
			return false;
	VEC_PUSH(&stub->added, (struct thread_signal){thread->tid, signal});
	stub_note_signal(stub, thread->tid);
	return true;
}

static int event_fd(struct target *target)
{
	return stub_of(target)->link.transport.fd;
}

static struct error *poll_stop(struct target *target, struct stop *stop)
{
	struct stub *stub = stub_of(target);
	*stop = (struct stop){.kind = STOP_NONE};
	AUTO_TEXT struct text reply = {};
	unsigned passes = 0;
	for (bool answered = false; stub->running;) {
		TRY(link_poll(&stub->link, &reply, &answered));
		if (!answered)
			break;
		if (packet_is_error(&reply) || !reply.length) {
			stub->running = false;
			return stub_check(&reply, "resume the program");
		}
		/* With any request in between, a fast timer would leave the program no time. */
		struct resume again = {.action = RESUME_CONTINUE, .others = stub->others};
		if (!stub->stepping && !stub->interrupting && passes++ < PASSES_PER_POLL &&
		    (again.thread = stub_passed_signal(stub, &reply, &again.signal))) {
			TRY(resume(target, &again));
			continue;
		}
		if (reply.data[0] != 'F')
			return stub_take_stop(stub, &reply, stop);
		TRY(stub_serve_call(stub, &reply));
	}
	return nullptr;
}

static struct error *interrupt(struct target *target)
{
	struct stub *stub = stub_of(target);
	if (!stub->running)
		return nullptr;
	stub->interrupting = true;
	/* qemu-user does not listen while its guest runs, but here it is its guest: signal it. */
	pid_t peer = stub->link.transport.peer;
	if (!peer || !target_thread_by_tid(target, peer) || target->bare_metal ||
	    kill(peer, SIGINT))
		TRY(link_send_break(&stub->link));
	return error_wrap(link_await_input(&stub->link), "Cannot interrupt the program");
}

struct error *stub_halt(struct stub *stub)
{
	struct stop stop;
	TRY(poll_stop(&stub->target, &stop));
	TRY(interrupt(&stub->target));
	while (stub->running) {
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
		/* Some stubs dropped it, and must be asked again; asking too soon would start over.
		 */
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

void stub_defer_signals(struct stub *stub, const char *name, uint64_t signals)
{
	bool listed[UINT8_MAX + 1] = {};
	for (int number = 1; number < SIGNAL_COUNT; number++)
		if (signals & signal_mask(number))
			listed[(uint8_t)stub_signal_number(stub, number)] = true;
	/* To gdbserver, a stop at a system call is the unknown signal, which it cannot pass. */
	listed[(uint8_t)signal_to_rsp(SIGNAL_COUNT)] = false;
	/* gdbserver ignores the rest of the list from the first number that is out of order. */
	AUTO_TEXT struct text list = {};
	for (unsigned number = 0; number < COUNT_OF(listed); number++)
		if (listed[number])
			text_printf(&list, "%s%02x", list.length ? ";" : "", number);
	link_defer(&stub->link, "%s:%s", name, text_string(&list));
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
	.add_signal = add_signal

const struct live_ops stub_live_ops = {COMMON_OPS};
const struct live_ops stub_extended_ops = {COMMON_OPS, .launch = stub_launch,
					   .attach = stub_attach};
