/* Stop replies. */
#include "target/rsp/stub.h"
#include "target/siginfo.h"
#include "target/signals.h"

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

static void parse_field(const char *at, struct stop_report *report)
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
		if (stop->kind == STOP_FORK || stop->kind == STOP_VFORK)
			report->child = (struct thread_id){stop->number, child.tid};
	}
}

struct error *stub_parse_stop(const struct stub *stub, const struct text *reply,
			      struct stop_report *report)
{
	*report = (struct stop_report){.stop.kind = STOP_SIGNAL};
	if (!packet_is_stop(reply))
		return error_failed("The stub sent \"%.40s\" where a stop was due.",
				    text_string(reply));
	const char *at = reply->data + 1;
	uint64_t status = 0, pid = 0;
	uint8_t number = 0;
	switch (reply->data[0]) {
	case 'W':
	case 'X':
		packet_take_number(&at, &status);
		report->stop =
			reply->data[0] == 'W'
				? (struct stop){STOP_EXITED, .number = (uint8_t)status}
				: (struct stop){STOP_KILLED,
						.signal = stub_linux_signal(stub, (uint8_t)status)};
		if (packet_take(&at, ";process:") && packet_take_number(&at, &pid))
			report->id.pid = (int64_t)pid;
		break;
	case 'N':
	case 'w':
		report->stop.kind = STOP_THREAD_GONE;
		break;
	default:
		at += 2 * packet_decode_hex(at, &number, 1);
		report->stop.signal = stub_linux_signal(stub, number);
		for (; *at; at += *at == ';') {
			parse_field(at, report);
			at += strcspn(at, ";");
		}
	}
	return nullptr;
}

void stub_drop_process(struct stub *stub)
{
	target_remove_threads(&stub->target);
	target_invalidate(&stub->target);
	stub_forget_program(stub);
	stub->traps.count = stub->patches.list.count = stub->former_traps.count = 0;
	stub->signalled.count = stub->ready.count = stub->owed.count = 0;
	stub->running = stub->interrupting = stub->must_pause = stub->has_run = false;
	stub->new_child = (struct thread_id){};
	stub_drop_waiting(stub);
	stub_end_vfork(stub);
	stub_drop_kept(stub);
	stub->non_stop = stub->has_forked = false;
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
	bool ran_alone = stub->has_run && stub->last.others == RESUME_STAY;
	target->event_thread =
		target_thread_by_tid(target, !tid && ran_alone ? stub->last.tid : tid);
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
	bool x86 = target->arch->id == ARCH_X86_64,
	     stepped = stub_was_stepped(stub, stop->thread->tid);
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
	if (!stub_traps_are_parents(stub) && stub_has_trap(stub, pc))
		return nullptr;
	if ((stub_traps_are_parents(stub) && stub_has_trap(stub, pc - 1)) ||
	    (!stub_has_trap(stub, pc) && stub_follows_int3(stub, pc)))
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

/* The SIGSTOP of an attach, or one of gdbserver's own, is reported if another signal overtook it.
 */
static bool is_stray_stop(struct stub *stub, const struct stop *stop)
{
	enum {
		FROM_KERNEL = 0x80,
		FROM_TKILL = -6,
	};
	struct signal_info info = {.number = LINUX_SIGSTOP};
	if (stop->kind != STOP_SIGNAL || stop->signal != LINUX_SIGSTOP ||
	    !stub_holds_events(stub) || !stub_read_signal(&stub->target, stop->thread, &info))
		return false;
	return info.code == FROM_KERNEL ||
	       (info.code == FROM_TKILL &&
		signal_sender(stub->target.arch, &info) != stub->target.pid);
}

static void note_report(struct stub *stub, const struct stop_report *report)
{
	enum stop_kind kind = report->stop.kind;
	stub->reported_signal = report->stop.signal;
	stub->new_child = report->child;
	stub->has_forked |= report->child.pid != 0;
	stub->vforked = kind == STOP_VFORK;
	if (report->stop.signal && !report->child.pid && kind != STOP_VFORK_DONE &&
	    kind != STOP_EXEC)
		stub_note_ready(stub, stub->target.event_thread->tid, report->stop.signal);
}

static struct error *settle(struct stub *stub, struct stop *stop)
{
	stop->thread = stub->target.event_thread;
	settle_syscall(stub, stop);
	if (stop->kind == STOP_SIGNAL && stop->signal == LINUX_SIGTRAP)
		TRY(settle_trap(stub, stop));
	else if (stop->kind == STOP_BREAKPOINT && stub->can.is_lldb &&
		 stub->target.arch == &arch_x86_64)
		TRY(settle_lldb_breakpoint(stub, stop));
	if (is_stray_stop(stub, stop))
		stop->kind = STOP_INTERRUPT;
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
	return nullptr;
}

static struct error *take_exec(struct stub *stub)
{
	stub->traps.count = stub->patches.list.count = 0;
	stub_end_vfork(stub);
	stub->former_traps.count = stub->ready.count = 0;
	stub_forget_program(stub);
	target_invalidate_layout(&stub->target);
	return stub_read_description(stub);
}

struct error *stub_take_stop(struct stub *stub, const struct text *reply, struct stop *stop)
{
	struct stop_report report;
	stub->running = false;
	TRY(stub_parse_stop(stub, reply, &report));
	if (report.stop.kind == STOP_EXITED || report.stop.kind == STOP_KILLED) {
		stub_drop_process(stub);
	} else {
		if (report.stop.kind == STOP_EXEC)
			TRY(take_exec(stub));
		struct error *error = catch_up(stub, report.id.tid);
		link_forget(&stub->link);
		TRY(error);
		note_report(stub, &report);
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
	struct stop_report report;
	TRY(stub_parse_stop(stub, reply, &report));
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
	note_report(stub, &report);
	stub->due_syscall = report.stop.kind == STOP_SIGNAL ? STOP_SYSCALL_ENTRY : STOP_NONE;
	if (!is_interrupt(report.stop.signal) && report.stop.signal != LINUX_SIGTRAP)
		thread->signal = report.stop.signal;
	/* An attach may end in a fork. After a reconnection its child may be long gone. */
	error_destroy(stub_release_new_child(stub));
	if (!stub_read_named_register(target, thread, "pauth_cmask", &target->code_mask))
		target->code_mask = 0;
	return nullptr;
}

struct bytes stub_read_siginfo(struct stub *stub, struct thread_id id)
{
	text_truncate(&stub->siginfo, 0);
	if (stub_offers(stub, "qXfer:siginfo:read")) {
		stub_defer_selection(stub, id);
		stub_tolerate(stub, stub_read_object(stub, "siginfo", "", &stub->siginfo));
	}
	return (struct bytes){(uint8_t *)stub->siginfo.data, stub->siginfo.length};
}

bool stub_read_signal(struct target *target, struct thread *thread, struct signal_info *info)
{
	struct stub *stub = stub_of(target);
	if (!info->number && thread == target->event_thread) /* as at a breakpoint */
		info->number = stub->reported_signal;
	if (!info->number || stub->running)
		return false;
	struct bytes raw = stub_read_siginfo(stub, (struct thread_id){target->pid, thread->tid});
	return signal_info_decode(target->arch, raw, info);
}
