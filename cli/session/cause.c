#include "cli/session/cause.h"

#include "disasm/successors.h"
#include "symbols/symtab.h"
#include "target/signals.h"

enum {
	NULL_PAGES = 32768, /* Linux maps nothing below this on any of the architectures */
	STACK_NEARLY_FULL = 8192,
	FRAME_SIZE_MAX = 64 << 20,
	PROBE_DISTANCE_MAX = 65536,
	SENDER_FRAMES = 24,
	ABORT_MESSAGE_MAX = 4096,
	CODE_ACCESS_REFUSED = 2,  /* SEGV_ACCERR */
	CODE_NO_SUCH_ADDRESS = 2, /* BUS_ADRERR */
	CODE_DIVISION = 1,        /* FPE_INTDIV */
};

struct crash {
	struct session *session;
	struct thread *thread;
	const struct regs *regs;
	struct signal_info signal;
};

static bool is_signal(const struct crash *crash, const char *name)
{
	return crash->signal.number == signal_named(name);
}

static unsigned flags_at(const struct crash *crash, uint64_t address)
{
	const struct mapping *mapping = target_mapping_at(crash->session->target, address);
	return mapping ? mapping->flags : 0;
}

/* Works the effects through to the first access to memory, unless a value is unknown. */
static bool first_access(const struct instruction *instruction, struct regs regs, uint64_t *address)
{
	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		if ((effect->base != NO_REGISTER && !regs_has(&regs, effect->base)) ||
		    (effect->index != NO_REGISTER && !regs_has(&regs, effect->index)))
			return false;
		*address = effect->offset;
		if (effect->base != NO_REGISTER)
			*address += regs.value[effect->base];
		if (effect->index != NO_REGISTER)
			*address += effect_scaled_index(effect, regs.value[effect->index]);
		if (effect->kind != EFFECT_ADD)
			return effect->kind == EFFECT_LOAD || effect->kind == EFFECT_STORE;
		regs_set(&regs, effect->reg, *address);
	}
	return false;
}

static bool lift_at_pc(const struct crash *crash, struct instruction *instruction)
{
	struct session *session = crash->session;
	uint8_t code[INSTRUCTION_BYTES_MAX];
	struct code_point at = {.address = crash->regs->value[session->target->arch->pc],
				.isa = target_isa(session->target, crash->regs)};
	struct bytes bytes = {code, space_read(session->space, at.address, code, sizeof(code))};
	return decoder_lift(unwinder_decoder(session->unwinder), at, bytes, instruction);
}

/* Where the core does not give the fault address, the instruction may. */
static void infer_address(struct crash *crash, const struct instruction *instruction)
{
	uint64_t *address = &crash->signal.address;
	crash->signal.has_address =
		first_access(instruction, *crash->regs, address) &&
		!(flags_at(crash, *address &= arch_word_mask(crash->session->target->arch)) &
		  MAPPING_READ);
}

static bool read_word(void *space, uint64_t address, size_t size, uint64_t *value)
{
	return space_read_uint(space, address, size, value);
}

/* x86-64 faults before it jumps, if the target is no possible address. */
static bool jumps_out_of_range(const struct crash *crash, const struct instruction *instruction)
{
	enum {
		ADDRESS_BITS = 48
	};
	struct space *space = crash->session->space;
	struct code_point next[2];
	return space->arch->id == ARCH_X86_64 &&
	       instruction_successors(space->arch, instruction, crash->regs,
				      (struct memory_reader){read_word, space}, next) == 1 &&
	       (uint64_t)sign_extend(next->address, ADDRESS_BITS) != next->address;
}

/* The stack pointer is at or past the low end of a stack, and the fault is just beyond it. */
static bool overflowed_stack(const struct crash *crash)
{
	struct target *target = crash->session->target;
	const struct layout *layout = target_layout(target);
	uint64_t sp = crash->regs->value[target->arch->sp];
	uint64_t fault = crash->signal.has_address ? crash->signal.address : sp;
	if ((flags_at(crash, fault) & MAPPING_WRITE) || fault + PROBE_DISTANCE_MAX < sp)
		return false;
	for (size_t i = 0; i < layout->mappings.count; i++) {
		const struct mapping *stack = &layout->mappings.items[i];
		if (stack->start > fault && (stack->flags & MAPPING_WRITE))
			return (!stack->path || stack->path[0] == '[') &&
			       sp < stack->start + STACK_NEARLY_FULL && sp >= NULL_PAGES &&
			       sp + FRAME_SIZE_MAX > stack->start;
	}
	return false;
}

static const char *memory_fault_cause(struct crash *crash)
{
	struct session *session = crash->session;
	const struct signal_info *signal = &crash->signal;
	uint64_t pc = crash->regs->value[session->target->arch->pc];
	struct instruction instruction;
	bool in_unknown_file = !flags_at(crash, pc) && space_module_at(session->space, pc);
	if (pc < NULL_PAGES)
		return "jump to a bad address (a null function pointer)";
	if (!space_is_code(session->space, pc) && !in_unknown_file)
		return "jump to a bad address";
	/* Without the mappings, no address can be known for a bad one. */
	if (!signal->has_address && target_layout(session->target)->mappings.count &&
	    lift_at_pc(crash, &instruction)) {
		if (jumps_out_of_range(crash, &instruction))
			return "jump to a bad address";
		infer_address(crash, &instruction);
	}
	if (overflowed_stack(crash))
		return CAUSE_STACK_OVERFLOW;
	if (!signal->has_address)
		return nullptr;
	if (signal->address < NULL_PAGES)
		return "null dereference";
	const struct mapping *mapping = target_mapping_at(session->target, signal->address);
	if (is_signal(crash, "SIGBUS"))
		return signal->code == CODE_NO_SUCH_ADDRESS && mapping && mapping->path
			       ? "access beyond the end of a mapped file"
			       : nullptr;
	if (!mapping)
		return "access to unmapped memory";
	return signal->code == CODE_ACCESS_REFUSED &&
			       (mapping->flags & (MAPPING_READ | MAPPING_WRITE)) == MAPPING_READ
		       ? "write to read-only memory"
		       : nullptr;
}

/* glibc keeps its last words in __abort_msg, after their size. */
static const char *abort_message(struct space *space, struct module *module, struct arena *arena)
{
	struct binary *binary = module_binary(module);
	struct symbol symbol;
	uint64_t record;
	if (!binary || !symtab_named(binary, "__abort_msg", &symbol) ||
	    !space_read_uint(space, symbol.address + module->bias, space->arch->word_size,
			     &record) ||
	    !record)
		return nullptr;
	const char *message = space_read_string(space, arena, record + 4, ABORT_MESSAGE_MAX);
	size_t length = message ? strlen(message) : 0;
	while (length && message[length - 1] == '\n')
		length--;
	return length ? arena_printf(arena, "abort: %.*s", (int)length, message) : nullptr;
}

static const char *reason_for_abort(const char *function)
{
	static const char *const reasons[][2] = {
		{"__cxa_throw", "abort: uncaught C++ exception"},
		{"__cxa_rethrow", "abort: uncaught C++ exception"},
		{"__cxa_pure_virtual", "abort: call of a pure virtual function"},
		{"__glibcxx_assert_fail", "abort: failed assertion in the C++ library"},
		{"core::panicking::", "abort: Rust panic"},
	};
	for (size_t i = 0; i < COUNT_OF(reasons); i++)
		if (strstr(function, reasons[i][0]))
			return reasons[i][1];
	return nullptr;
}

/* Crash handlers raise a signal of their own, but the registers at the fault are on the stack. */
static const char *handled_fault_cause(const struct crash *crash, const struct frame *interrupted)
{
	struct trace *trace = nullptr;
	struct regs regs;
	if (!succeeded(session_trace(crash->session, crash->thread, &trace)))
		return nullptr;
	stack_regs(trace_stack(trace), interrupted->index, &regs);
	struct crash first = {.session = crash->session, .thread = crash->thread, .regs = &regs};
	return memory_fault_cause(&first);
}

/* For a signal that no fault of the present instruction explains. */
static const char *sent_signal_cause(const struct crash *crash, struct arena *arena)
{
	struct source_frame frame;
	bool aborts = is_signal(crash, "SIGABRT");
	const char *cause = aborts ? nullptr : "sent by kill() or raise(), not by a fault", *found;
	for (size_t level = 0; level < SENDER_FRAMES; level++) {
		if (!succeeded(session_frame(crash->session, crash->thread, level, &frame)) ||
		    frame.machine->doubt)
			break;
		if (frame.machine->index && frame.machine->interrupted) {
			found = handled_fault_cause(crash, frame.machine);
			return found || !aborts ? found : cause;
		}
		if (!aborts)
			continue;
		const char *function = frame.place->function ? frame.place->function : "";
		found = !level && frame.module
				? abort_message(crash->session->space, frame.module, arena)
				: reason_for_abort(function);
		if (found)
			return found;
		if (!strcmp(function, "abort") || !strcmp(function, "__GI_abort"))
			cause = "abort";
	}
	return cause;
}

const char *session_crash_cause(struct session *session, struct thread *thread, struct arena *arena)
{
	struct crash crash = {.session = session, .thread = thread};
	if (!target_signal(session->target, thread, &crash.signal) ||
	    !succeeded(target_regs(session->target, thread, &crash.regs)))
		return nullptr;
	if (is_signal(&crash, "SIGABRT") || (crash.signal.raw.size && crash.signal.code <= 0))
		return sent_signal_cause(&crash, arena);
	if (is_signal(&crash, "SIGSEGV") || is_signal(&crash, "SIGBUS"))
		return memory_fault_cause(&crash);
	if (is_signal(&crash, "SIGFPE") && crash.signal.code == CODE_DIVISION)
		return "integer division by zero, or its overflow";
	return nullptr;
}
