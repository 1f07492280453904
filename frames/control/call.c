/* Calling a function in the live program. */
#include "frames/control/engine.h"

#include <elf.h>
#include <signal.h>

enum {
	X86_DIRECTION_FLAG = 1 << 10,
};

/* A thread's state, to be put back. */
struct saved {
	VEC(struct register_value) registers;
	struct text extended;
};

static void saved_free(struct saved *saved)
{
	VEC_FREE(&saved->registers);
	text_free(&saved->extended);
}

static void save(struct target *target, struct thread *thread, struct saved *saved)
{
	for (int reg = 0; reg < target->arch->register_count; reg++) {
		struct register_value value = {.reg = reg};
		if (target_read_register(target, thread, reg, value.bytes))
			VEC_PUSH(&saved->registers, value);
	}
	if (target->live->save_extended)
		target->live->save_extended(target, thread, &saved->extended);
}

static struct error *restore(struct target *target, struct thread *thread, struct saved *saved)
{
	if (saved->extended.length)
		TRY(target->live->restore_extended(target, thread, &saved->extended));
	AUTO_VEC VEC(struct register_value) changed = {};
	VEC_EACH(value, &saved->registers) {
		uint8_t now[REGISTER_BYTES_MAX];
		if (!target_read_register(target, thread, value->reg, now) ||
		    memcmp(now, value->bytes, target->arch->registers[value->reg].size) != 0)
			VEC_PUSH(&changed, *value);
	}
	VEC_EACH(value, &changed)
		TRY(target_write_register(target, thread, value->reg, value->bytes));
	return nullptr;
}

/* The program's entry point is code that has run once and never will again. */
static struct error *find_return_address(struct controller *control, uint64_t *pointer)
{
	struct module *program = control->space->program;
	struct binary *binary = program ? module_binary(program) : nullptr;
	if (binary)
		*pointer = binary->entry + program->bias;
	else if (!target_auxv(control->target, AT_ENTRY, pointer))
		return error_failed(
			"Cannot call functions without knowing the program's entry point.");
	return nullptr;
}

static struct error *set_up(struct controller *control, const struct call *call, uint64_t back)
{
	struct target *target = control->target;
	const struct arch *arch = target->arch;
	uint64_t sp = call->sp;
	TRY(thread_jump(control, call->thread, pointed_code(control, call->function)));
	if (arch->link == NO_REGISTER) {
		uint8_t word[sizeof(uint64_t)];
		store_le(word, sizeof(word), back);
		sp -= arch->word_size;
		TRY(target_write(target, sp, word, arch->word_size));
		uint64_t flags = thread_register(control, call->thread, arch->status);
		if (flags & X86_DIRECTION_FLAG)
			TRY(target_set_register(target, call->thread, arch->status,
						flags & ~X86_DIRECTION_FLAG));
	} else {
		TRY(target_set_register(target, call->thread, arch->link, back));
	}
	TRY(target_set_register(target, call->thread, arch->sp, sp));
	for (size_t i = 0; i < call->argument_count; i++)
		TRY(target_write_register(target, call->thread, call->arguments[i].reg,
					  call->arguments[i].bytes));
	return nullptr;
}

static struct error *abandoned(const char *what)
{
	return error_failed(
		"%s while in a function called from cairn.  The registers are as they were "
		"before the call; memory may not be.",
		what);
}

/* These end with the call. Any other was meant for the program, which must still get it. */
static bool is_own_doing(int signal)
{
	return signal_is_synchronous(signal) || signal == SIGABRT || signal == SIGPIPE;
}

/* Says whether the call has returned; `signal` is what to deliver when it goes on. */
static struct error *examine(struct controller *control, const struct stop *stop, uint64_t back,
			     bool *returned, int *signal)
{
	if (stop->kind == STOP_EXITED || stop->kind == STOP_KILLED || stop->kind == STOP_EXEC ||
	    stop->kind == STOP_THREAD_GONE || !stop->thread) {
		control->held = *stop;
		control->interrupting = true;
		return error_failed(
			"The program being debugged exited while in a function called from cairn.");
	}
	if (stop->kind == STOP_FORK || stop->kind == STOP_VFORK)
		return settle_fork(control, stop, false);
	if (stop->kind == STOP_VFORK_DONE)
		control->vfork_thread = 0;
	if (stop->kind == STOP_INTERRUPT)
		return abandoned("The program was interrupted");
	struct code_point point;
	TRY(thread_point(control, stop->thread, &point, nullptr));
	bool trapped = stop->kind == STOP_BREAKPOINT ||
		       (stop->kind == STOP_SIGNAL && stop->signal == SIGTRAP);
	*returned = trapped && point.address == back;
	if (trapped && !*returned && traps_include(&control->inserted, point.address))
		return abandoned("An exception went uncaught");
	if (!*returned && stop->kind == STOP_BREAKPOINT && is_own_trap(control, point))
		return abandoned("The program ran a breakpoint instruction");
	if (*returned || stop->kind != STOP_SIGNAL || stop->signal >= SIGNAL_COUNT)
		return nullptr;
	const struct signal_policy *policy = &control->host.settings->signals[stop->signal];
	*signal = policy->pass ? stop->signal : 0;
	if (policy->stop ? is_own_doing(stop->signal) : !policy->pass)
		drop_signal(control, stop->thread, stop->signal);
	else if (policy->stop)
		owe_signal(control, stop->thread, stop->signal, true);
	if (!policy->stop)
		return nullptr;
	return abandoned(arena_printf(&control->arena, "The program received signal %s, %s",
				      signal_name(stop->signal), signal_description(stop->signal)));
}

static struct error *perform(struct controller *control, const struct call *call, uint64_t back)
{
	struct target *target = control->target;
	TRY(set_up(control, call, back));
	struct code_point end = pointed_code(control, back);
	AUTO_VEC trap_list traps = {};
	VEC_PUSH(&traps, trap_at(control, end));
	traps_append(&traps, landmark_traps(control, LANDMARK_TERMINATE));
	step_clear(&control->step);
	TRY(sync_signals(control));
	struct resume request = {call->thread, RESUME_CONTINUE, 0, RESUME_STAY};
	for (bool returned = false; !returned;) {
		struct trap failed;
		struct stop stop;
		if (!control->vfork_thread)
			TRY(traps_install(control, &traps, &failed));
		forget_state(control);
		TRY(target->live->resume(target, &request));
		control->moving = control->layout_stale = control->modules_stale = true;
		TRY(await_stop(control, true, &stop));
		request.signal = 0;
		TRY(examine(control, &stop, end.address, &returned, &request.signal));
	}
	for (size_t i = 0; i < call->result_count; i++)
		if (!target_read_register(target, call->thread, call->results[i].reg,
					  call->results[i].bytes))
			return error_failed("Cannot read the function's result.");
	return nullptr;
}

struct error *control_call(struct controller *control, const struct call *call)
{
	struct target *target = control->target;
	if (control->moving)
		return error_failed("Cannot call functions while the program is running.");
	if (control->fork.kind != STOP_NONE || thread_in_kernel(control, call->thread))
		return error_failed(
			"Cannot call functions while the thread is held in a system call.");
	uint64_t back = 0;
	TRY(find_return_address(control, &back));
	CLEANUP(saved_free) struct saved saved = {};
	save(target, call->thread, &saved);
	int signal = call->thread->signal,
	    event_thread = target->event_thread ? target->event_thread->number : 0;
	size_t hide_inline = *control->host.hide_inline;

	struct error *error = perform(control, call, back);
	if (control->held.kind != STOP_NONE || control->moving)
		return error;
	struct error *unrestored = restore(target, call->thread, &saved);
	traps_lift(control);
	forget_state(control);
	call->thread->signal = signal;
	target->event_thread = target_thread_by_number(target, event_thread);
	*control->host.hide_inline = hide_inline;
	if (unrestored)
		error_destroy(error);
	return unrestored ? unrestored : error;
}
