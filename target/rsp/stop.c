/* Stop replies. */
#include "target/rsp/stub.h"
#include "target/signals.h"

enum {
	LINUX_SIGINT = 2,
	LINUX_SIGTRAP = 5,
	LINUX_SIGSTOP = 19,
};

/* What a stop reply says, before it is weighed against what we asked for. */
struct report {
	struct stop stop;
	struct thread_id id;
};

/* lldb-server keeps to the system's signal numbers, whether it says so or not. */
int stub_signal_number(const struct stub *stub, int linux_number)
{
	return stub->can.is_lldb ? linux_number : signal_to_rsp(linux_number);
}

static int linux_signal(const struct stub *stub, uint8_t number)
{
	return stub->can.is_lldb ? MIN(number, SIGNAL_COUNT) : signal_from_rsp(number);
}

static void parse_lldb_field(const char *at, struct stop *stop)
{
	if (packet_take(&at, "reason:breakpoint;")) {
		stop->kind = STOP_BREAKPOINT;
	} else if (packet_take(&at, "reason:trace;")) {
		stop->kind = STOP_STEP;
	} else if (packet_take(&at, "reason:exec;")) {
		stop->kind = STOP_EXEC;
	} else if (packet_take(&at, "reason:vforkdone;")) {
		stop->kind = STOP_VFORK_DONE;
	} else if (packet_take(&at, "reason:watchpoint;")) {
		AUTO_TEXT struct text description = {};
		if (packet_take(&at, "description:"))
			packet_add_decoded(&description, at);
		stop->kind = STOP_WATCHPOINT;
		stop->address = strtoull(text_string(&description), nullptr, 10);
	}
}

static void parse_field(struct stub *stub, const char *at, struct report *report)
{
	static const struct {
		char name[16];
		enum stop_kind kind;
	} reasons[] = {
		{"swbreak:", STOP_BREAKPOINT},
		{"hwbreak:", STOP_BREAKPOINT},
		{"watch:", STOP_WATCHPOINT},
		{"rwatch:", STOP_WATCHPOINT},
		{"awatch:", STOP_WATCHPOINT},
		{"syscall_entry:", STOP_SYSCALL_ENTRY},
		{"syscall_return:", STOP_SYSCALL_RETURN},
		{"fork:", STOP_FORK},
		{"vfork:", STOP_VFORK},
		{"vforkdone:", STOP_VFORK_DONE},
		{"exec:", STOP_EXEC},
	};
	struct stop *stop = &report->stop;
	if (packet_take(&at, "thread:"))
		take_thread_id(&at, &report->id);
	parse_lldb_field(at, stop);
	for (size_t i = 0; i < COUNT_OF(reasons); i++) {
		if (!packet_take(&at, reasons[i].name))
			continue;
		stop->kind = reasons[i].kind;
		struct thread_id child = {};
		take_thread_id(&at, &child);
		stop->address = (uint64_t)child.tid;
		stop->number = child.pid ? child.pid : child.tid;
		stub->forked_tid = child.tid;
		stub->vforked = stop->kind == STOP_VFORK;
	}
}

static struct error *parse_reply(struct stub *stub, const struct text *reply, struct report *report)
{
	*report = (struct report){.stop.kind = STOP_SIGNAL};
	if (!packet_is_stop(reply))
		return error_failed("The stub sent \"%.40s\" where a stop was due.",
				    text_string(reply));
	const char *at = reply->data + 1;
	uint64_t status = 0;
	uint8_t number = 0;
	switch (reply->data[0]) {
	case 'W':
	case 'X':
		packet_take_number(&at, &status);
		report->stop =
			reply->data[0] == 'W'
				? (struct stop){STOP_EXITED, .number = (uint8_t)status}
				: (struct stop){STOP_KILLED,
						.signal = linux_signal(stub, (uint8_t)status)};
		break;
	case 'N':
	case 'w':
		report->stop.kind = STOP_THREAD_GONE;
		break;
	default:
		at += 2 * packet_decode_hex(at, &number, 1);
		report->stop.signal = linux_signal(stub, number);
		for (; *at; at += *at == ';') {
			parse_field(stub, at, report);
			at += strcspn(at, ";");
		}
	}
	return nullptr;
}

int64_t stub_signalled_thread(struct stub *stub, const struct text *reply, int *signal)
{
	struct report report;
	if (!succeeded(parse_reply(stub, reply, &report)) || report.stop.kind != STOP_SIGNAL)
		return 0;
	*signal = report.stop.signal;
	return report.id.tid;
}

struct thread *stub_passed_signal(struct stub *stub, const struct text *reply, int *signal)
{
	int64_t tid = stub_signalled_thread(stub, reply, signal);
	bool passed =
		tid && *signal != LINUX_SIGTRAP && (stub->passed_signals & signal_mask(*signal));
	return passed ? target_thread_by_tid(&stub->target, tid) : nullptr;
}

void stub_drop_process(struct stub *stub)
{
	target_remove_threads(&stub->target);
	target_invalidate(&stub->target);
	stub_forget_program(stub);
	stub->traps.count = stub->patches.list.count = stub->former_traps.count = 0;
	stub->signalled.count = stub->owed.count = 0;
	stub->running = stub->interrupting = stub->has_run = false;
	stub->new_child = 0;
	stub->selected = 0;
}

/* Fetches the thread list, and with it the registers that are sure to be wanted next. */
static struct error *catch_up(struct stub *stub, int64_t tid)
{
	struct target *target = &stub->target;
	AUTO_BATCH struct batch batch = {};
	AUTO_TEXT struct text selection = {}, registers = {};
	struct thread_name name = stub_name_tid(stub, tid);
	stub->selected = 0;
	if (tid && stub->link.pipelined) {
		batch_add(&batch, "Hg%s", name.text);
		batch_add(&batch, "g");
		if (!stub->link.foreseen.list.count)
			stub_foresee_object(stub, &batch, "threads", "");
		link_foresee(&stub->link, &batch);
		TRY(link_ask(&stub->link, &selection, "Hg%s", name.text));
		TRY(link_ask(&stub->link, &registers, "g"));
	}
	TRY(stub_update_threads(stub, tid));
	target->event_thread = target_thread_by_tid(target, tid);
	if (target->event_thread && !packet_is_error(&selection) &&
	    stub_keep_registers(stub, target->event_thread, &registers))
		stub->selected = tid;
	if (!target->event_thread && target->threads.count)
		target->event_thread = target->threads.items[0];
	return target->event_thread ? nullptr : error_failed("The stub lists no threads.");
}

/* Of the stubs that give no reason, an old gdbserver leaves the PC there, and emulators do not. */
static bool is_past_trap(struct stub *stub, uint64_t pc)
{
	return patches_at(&stub->patches, pc - 1) ||
	       (!stub->can.says_why && stub_has_trap(stub, pc - 1) && !stub_has_trap(stub, pc));
}

/* On x86 a breakpoint instruction leaves the PC after itself; it goes back only for ours. */
static struct error *settle_trap(struct stub *stub, struct stop *stop)
{
	struct target *target = &stub->target;
	const struct regs *regs = nullptr;
	TRY(target_regs(target, stop->thread, &regs));
	uint64_t pc = regs->value[target->arch->pc];
	bool x86 = target->arch->id == ARCH_X86_64, stepped = stub->stepping == stop->thread->tid;
	if (stepped && stub->can.says_why) {
		stop->kind = STOP_STEP;
	} else if (x86 && !stepped && is_past_trap(stub, pc)) {
		stop->kind = STOP_BREAKPOINT;
		return target_set_register(target, stop->thread, X86_RIP, pc - 1);
	}
	return nullptr;
}

/* lldb-server calls any int3 a breakpoint, but moves the PC back only for those on its books. */
static struct error *settle_lldb_breakpoint(struct stub *stub, struct stop *stop)
{
	const struct regs *regs = nullptr;
	TRY(target_regs(&stub->target, stop->thread, &regs));
	uint64_t pc = regs->value[X86_RIP];
	if (stub_traps_are_parents(stub) && stub_has_trap(stub, pc - 1))
		return target_set_register(&stub->target, stop->thread, X86_RIP, pc - 1);
	if (!stub_has_trap(stub, pc))
		stop->kind = STOP_SIGNAL;
	return nullptr;
}

/*
 * gdbserver takes a program that it has just started to be within execve, and so swaps entries and
 * returns until some other kind of event, such as a new thread.
 */
static void settle_syscall(struct stub *stub, struct stop *stop)
{
	if ((stop->kind != STOP_SYSCALL_ENTRY && stop->kind != STOP_SYSCALL_RETURN) ||
	    stub->target.threads.count > 1)
		stub->due_syscall = STOP_NONE;
	if (stub->due_syscall == STOP_NONE)
		return;
	stop->kind = stub->due_syscall;
	stub->due_syscall =
		stop->kind == STOP_SYSCALL_ENTRY ? STOP_SYSCALL_RETURN : STOP_SYSCALL_ENTRY;
}

static bool is_interrupt(int signal)
{
	return !signal || signal == LINUX_SIGINT || signal == LINUX_SIGSTOP;
}

static int64_t child_of(const struct stop *stop)
{
	return stop->kind == STOP_FORK || stop->kind == STOP_VFORK ? stop->number : 0;
}

static struct error *settle(struct stub *stub, struct stop *stop)
{
	stop->thread = stub->target.event_thread;
	stub->reported_signal = stop->signal;
	settle_syscall(stub, stop);
	if (stop->kind == STOP_SIGNAL && stop->signal == LINUX_SIGTRAP)
		TRY(settle_trap(stub, stop));
	else if (stop->kind == STOP_BREAKPOINT && stub->can.is_lldb &&
		 stub->target.arch == &arch_x86_64)
		TRY(settle_lldb_breakpoint(stub, stop));
	/* A request that another event overtook is still on its way, and stays ours. */
	if (stop->kind == STOP_SIGNAL && (stub->interrupting || !stop->signal) &&
	    is_interrupt(stop->signal)) {
		stop->kind = STOP_INTERRUPT;
		stub->interrupting = false;
	}
	stub->interrupting &= !stub->target.bare_metal;
	if (stop->kind != STOP_SIGNAL)
		stop->signal = 0;
	if (stop->kind != STOP_THREAD_GONE)
		stop->thread->signal = stop->signal;
	if (stop->signal && stop->signal != LINUX_SIGTRAP)
		stub_note_signal(stub, stop->thread->tid);
	stub->new_child = child_of(stop);
	return nullptr;
}

static struct error *take_exec(struct stub *stub)
{
	stub->traps.count = stub->patches.list.count = 0;
	stub_end_vfork(stub);
	stub->former_traps.count = 0;
	stub_forget_program(stub);
	target_invalidate_layout(&stub->target);
	return stub_read_description(stub);
}

struct error *stub_take_stop(struct stub *stub, const struct text *reply, struct stop *stop)
{
	struct report report;
	stub->running = false;
	TRY(parse_reply(stub, reply, &report));
	if (report.stop.kind == STOP_EXITED || report.stop.kind == STOP_KILLED) {
		stub_drop_process(stub);
		stub_end_vfork(stub);
	} else {
		if (report.stop.kind == STOP_EXEC)
			TRY(take_exec(stub));

		struct error *error = catch_up(stub, report.id.tid);
		link_forget(&stub->link);
		TRY(error);
		TRY(settle(stub, &report.stop));
	}
	*stop = report.stop;
	return nullptr;
}

/* For a stop reply that names no thread. */
static struct error *ask_current_thread(struct stub *stub, struct thread_id *id)
{
	AUTO_TEXT struct text reply = {};
	TRY(link_ask(&stub->link, &reply, "qC"));
	const char *at = text_string(&reply);
	if (packet_take(&at, "QC"))
		take_thread_id(&at, id);
	return nullptr;
}

struct error *stub_adopt_process(struct stub *stub, const struct text *reply)
{
	struct target *target = &stub->target;
	struct report report;
	TRY(parse_reply(stub, reply, &report));
	if (reply->data[0] != 'S' && reply->data[0] != 'T')
		return error_failed("The program has already ended.");
	stub->epoch++;
	stub_forget_program(stub);
	target_invalidate_layout(target);
	TRY(stub_read_description(stub));
	/* A real Cortex-M does; QEMU's behaves as the larger cores do. */
	target->watches_late = target->cortex_m && !stub_qemu_step_flags(stub);
	bool may_have_tasks = false;
	TRY(stub_serve_symbols(stub, &may_have_tasks));
	if (!report.id.tid || may_have_tasks)
		TRY(ask_current_thread(stub, &report.id));
	stub->can.multiprocess = stub_offers(stub, "multiprocess") && report.id.pid;
	target->pid = report.id.pid;
	TRY(catch_up(stub, report.id.tid));
	if (!target->pid)
		target->pid = target->threads.items[0]->tid;
	struct thread *thread = target->event_thread;
	stub->reported_signal = report.stop.signal;
	stub->due_syscall = report.stop.kind == STOP_SIGNAL ? STOP_SYSCALL_ENTRY : STOP_NONE;
	if (!is_interrupt(report.stop.signal) && report.stop.signal != LINUX_SIGTRAP)
		thread->signal = report.stop.signal;
	/* An attach may end in a fork. After a reconnection its child may be long gone. */
	stub->new_child = child_of(&report.stop);
	error_destroy(stub_release_new_child(stub));
	if (!stub_read_named_register(target, thread, "pauth_cmask", &target->code_mask))
		target->code_mask = 0;
	return nullptr;
}
