/*
 * The signals that threads are to get. A resume carries one for each thread, and the kernel drops
 * one that is given to a thread held in a fork, clone or exec, or stepped into a handler. gdbserver
 * would queue one for a thread with an unreported event, and might then give it at such a stop. So
 * each is kept until its thread is known to be ready.
 */
#include "target/rsp/stub.h"
#include "target/signals.h"

enum {
	SIGINFO_CODE = 8,
	KEPT_MAX = 1 << 12,
	WRITE_OVERHEAD = 32,
	ACTION_SIZE = THREAD_ID_SIZE + sizeof(";Cxx:"),
};

struct thread_signal *signal_list_find(signal_list *list, int64_t tid)
{
	VEC_EACH(entry, list)
		if (entry->tid == tid)
			return entry;
	return nullptr;
}

int signal_list_take(signal_list *list, struct thread_signal *entry)
{
	int signal = entry->signal;
	VEC_REMOVE(list, entry);
	return signal;
}

static struct thread_signal *list_thread(struct stub *stub, signal_list *list, int64_t tid)
{
	struct thread_signal *found = signal_list_find(list, tid);
	if (found)
		return found;
	size_t kept = 0;
	VEC_EACH(other, list)
		if (target_thread_by_tid(&stub->target, other->tid))
			list->items[kept++] = *other;
	list->count = kept;
	VEC_PUSH(list, (struct thread_signal){.tid = tid});
	return &list->items[kept];
}

void stub_note_signal(struct stub *stub, int64_t tid)
{
	list_thread(stub, &stub->signalled, tid);
}

void stub_note_ready(struct stub *stub, int64_t tid, int signal)
{
	list_thread(stub, &stub->ready, tid)->signal = signal == LINUX_SIGTRAP ? 0 : signal;
}

void stub_queue_signal(struct target *target, struct thread *thread, int signal)
{
	VEC_PUSH(&stub_of(target)->owed, (struct thread_signal){thread->tid, signal});
}

bool stub_add_signal(struct target *target, struct thread *thread, int signal)
{
	if (!stub_holds_events(stub_of(target)))
		return false;
	VEC_PUSH(&stub_of(target)->added, (struct thread_signal){thread->tid, signal});
	return true;
}

/* Gives the oldest that was kept for this signal, for the caller to free; empty if none was. */
static struct text take_kept(struct stub *stub, int64_t tid, int signal)
{
	VEC_EACH(kept, &stub->kept) {
		if (kept->whose.tid != tid || kept->whose.signal != signal)
			continue;
		struct text siginfo = kept->siginfo;
		VEC_REMOVE(&stub->kept, kept);
		return siginfo;
	}
	return (struct text){};
}

/* Only real-time signals queue up. */
void stub_keep_siginfo(struct stub *stub, const struct thread_signal *ready)
{
	if (!ready->signal || !stub_offers(stub, "qXfer:siginfo:write"))
		return;
	AUTO_TEXT struct text older = ready->signal < FIRST_REALTIME_SIGNAL
					      ? take_kept(stub, ready->tid, ready->signal)
					      : (struct text){};
	struct bytes raw =
		stub_read_siginfo(stub, (struct thread_id){stub->target.pid, ready->tid});
	struct kept_signal kept = {.whose = *ready};
	if (raw.size && stub->kept.count < KEPT_MAX) {
		text_append(&kept.siginfo, raw.data, raw.size);
		VEC_PUSH(&stub->kept, kept);
	}
}

void stub_restore_siginfo(struct stub *stub, struct thread_id id, int signal)
{
	AUTO_TEXT struct text siginfo = take_kept(stub, id.tid, signal);
	if (!siginfo.length)
		return;
	stub_defer_selection(stub, id);
	packet_add_binary(batch_add(&stub->link.deferred, "qXfer:siginfo:write::0:"),
			  (struct bytes){(uint8_t *)siginfo.data, siginfo.length},
			  stub->can.packet_size - WRITE_OVERHEAD);
}

void stub_drop_signal(struct target *target, struct thread *thread, int signal)
{
	struct stub *stub = stub_of(target);
	AUTO_TEXT struct text siginfo = take_kept(stub, thread->tid, signal);
	struct thread_signal *ready = signal_list_find(&stub->ready, thread->tid);
	if (!siginfo.length && ready && ready->signal == signal)
		ready->signal = 0;
}

void stub_drop_kept(struct stub *stub)
{
	VEC_EACH(kept, &stub->kept)
		text_free(&kept->siginfo);
	VEC_FREE(&stub->kept);
}

static bool has_kept(struct stub *stub, struct thread_signal wanted)
{
	VEC_EACH(kept, &stub->kept)
		if (kept->whose.tid == wanted.tid && kept->whose.signal == wanted.signal)
			return true;
	return false;
}

/* The resumed threads leave their stops, some with a signal. */
static void leave_stops(struct stub *stub, signal_list *given)
{
	for (size_t i = stub->ready.count; i-- > 0;) {
		struct thread_signal *ready = &stub->ready.items[i];
		const struct thread_signal *gift = signal_list_find(given, ready->tid);
		if (!stub_was_resumed(stub, ready->tid))
			continue;
		if (!gift || gift->signal != ready->signal || has_kept(stub, *gift))
			stub_keep_siginfo(stub, ready);
		signal_list_take(&stub->ready, ready);
	}
	VEC_EACH(gift, given)
		stub_restore_siginfo(stub, (struct thread_id){stub->target.pid, gift->tid},
				     gift->signal);
}

enum hold stub_ask_hold(struct stub *stub, struct thread_id id)
{
	struct bytes raw = stub_read_siginfo(stub, id);
	if (raw.size < SIGINFO_CODE + 4 || load_le(raw.data, 4) == LINUX_SIGSTOP)
		return HOLD_PLAIN;
	/* A step into a signal handler has SIGTRAP as its code. */
	int32_t code = (int32_t)load_le(raw.data + SIGINFO_CODE, 4);
	bool in_event = load_le(raw.data, 4) == LINUX_SIGTRAP &&
			(code > UINT8_MAX || code == LINUX_SIGTRAP);
	return in_event ? HOLD_IN_KERNEL : HOLD_SIGNAL;
}

static bool is_ready(struct stub *stub, int64_t tid)
{
	if (!stub_holds_events(stub))
		return stub->can.vcont || tid == stub->last.tid;
	const struct thread_signal *ready = signal_list_find(&stub->ready, tid);
	if (ready && ready->signal)
		return true;
	enum hold hold = stub_ask_hold(stub, (struct thread_id){stub->target.pid, tid});
	return hold == HOLD_PLAIN || (ready && hold == HOLD_SIGNAL);
}

/* On 32-bit ARM gdbserver steps by a breakpoint, which a pause would leave behind. */
bool stub_can_push(const struct stub *stub)
{
	return stub_holds_events(stub) && stub->can.can_step && stub->target.arch->id != ARCH_ARM;
}

/* Left to run until the next pause, the thread might end without its signal. */
static void push(struct stub *stub, signal_list *given, int64_t tid)
{
	if (!stub_can_push(stub) || stub_was_stepped(stub, tid))
		return;
	list_thread(stub, &stub->pushed, tid);
	list_thread(stub, given, tid);
}

bool stub_choose_signals(struct stub *stub, signal_list *given)
{
	struct target *target = &stub->target;
	AUTO_VEC signal_list seen = {};
	bool more = false;
	size_t kept = stub->pushed.count = 0;
	VEC_EACH(owed, &stub->owed) {
		/* Its thread has ended, and it was most likely for the process. */
		if (!target_thread_by_tid(target, owed->tid) && target->threads.count)
			owed->tid = target->threads.items[0]->tid;
		bool resumed = stub_was_resumed(stub, owed->tid);
		bool fits =
			!given->count || (given->count + 3) * ACTION_SIZE <= stub->can.packet_size;
		bool first = !signal_list_find(&seen, owed->tid);
		if (first)
			VEC_PUSH(&seen, *owed);
		if (resumed && fits && first && is_ready(stub, owed->tid)) {
			VEC_PUSH(given, *owed);
			stub_note_signal(stub, owed->tid);
		} else {
			more |= resumed;
			if (resumed && fits)
				push(stub, given, owed->tid);
			stub->owed.items[kept++] = *owed;
		}
	}
	stub->owed.count = kept;
	leave_stops(stub, given);
	return more && stub_holds_events(stub);
}

/* lldb-server keeps to the system's signal numbers, whether it says so or not. */
int stub_signal_number(const struct stub *stub, int linux_number)
{
	return stub->can.is_lldb ? linux_number : signal_to_rsp(linux_number);
}

int stub_linux_signal(const struct stub *stub, uint8_t number)
{
	return stub->can.is_lldb ? MIN(number, SIGNAL_COUNT) : signal_from_rsp(number);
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
