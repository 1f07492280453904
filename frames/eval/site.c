#include "frames/eval/site.h"

#include "disasm/decoder.h"
#include "frames/eval/callsite.h"
#include "symbols/dwarf/lines.h"
#include "target/arch/regset.h"

enum {
	SPARING_CALLS_MAX =
		16, /* between a frame and the one that still has its scratch registers */
};

static int only_register(const struct arch *arch, struct bytes code)
{
	if (code.size != 1 || code.data[0] < DW_OP_reg0 || code.data[0] > DW_OP_reg31)
		return NO_REGISTER;
	return arch_register_for_dwarf(arch, code.data[0] - DW_OP_reg0);
}

static struct code *code_at(struct evaluator *evaluator, struct binary *binary, uint64_t address)
{
	void **known = evaluator_memo(evaluator, MEMO_CODE, binary, address);
	if (*known)
		return *known;
	struct code *code = *known = ARENA_NEW(&evaluator->arena, struct code);
	*code = (struct code){address, dwarf_scope_at(binary, address), .moves_sp = -1};
	code->subprogram = code->innermost;
	while (code->subprogram && die_tag(code->subprogram) != DW_TAG_subprogram)
		code->subprogram = die_parent(code->subprogram);
	die_entry_address(code->subprogram, &code->entry);
	if (!die_location(code->subprogram, DW_AT_frame_base, address, &code->frame_base,
			  &code->frame_base_owner))
		code->frame_base_owner = nullptr;
	code->base_register = only_register(binary->arch, code->frame_base);
	return code;
}

static void bind_code(struct site *site, uint64_t address)
{
	struct evaluator *evaluator = site->scope->evaluator;
	struct binary *binary = site->module ? module_binary(site->module) : nullptr;
	if (!binary)
		return;
	site->code = code_at(evaluator, binary, address - site->module->bias);
	*evaluator_memo(evaluator, MEMO_MODULE, binary, evaluator->space->generation) =
		site->module;
	if (!site->code->subprogram)
		site->code = nullptr;
}

/* Leaves out the registers, which are large and seldom needed. */
static void clear_site(struct scope *scope, struct site *site)
{
	memset(site, 0, offsetof(struct site, regs));
	site->scope = scope;
}

bool site_of_frame(struct scope *scope, size_t level, struct site *site)
{
	clear_site(scope, site);
	struct trace *trace = scope_trace(scope);
	struct source_frame *frame = &site->frame;
	if (!trace || !trace_frame(trace, level, frame))
		return false;
	site->trace = trace;
	site->module = frame->module;
	if (frame->place->die.dwarf)
		bind_code(site, frame->kind == FRAME_TAIL_CALL ? frame->pc - 1
							       : frame_address(frame->machine));
	if (site->code)
		site->function = die_load(frame->place->die);
	return true;
}

void site_of_scope(struct scope *scope, struct site *site)
{
	if (site_of_frame(scope, scope->level, site) || !scope->address)
		return;
	site->module = space_module_at(scope->evaluator->space, scope->address);
	bind_code(site, scope->address);
	site->function = site->code ? site->code->innermost : nullptr;
	while (die_tag(site->function) == DW_TAG_lexical_block)
		site->function = die_parent(site->function);
}

struct die *site_block(const struct site *site)
{
	if (!site->function)
		return nullptr;
	struct die *block = site->code->innermost;
	for (struct die *die = block; die != site->function; die = die_parent(die)) {
		if (!die)
			return site->function;
		if (die_tag(die) == DW_TAG_inlined_subroutine)
			block = die_parent(die);
	}
	return block;
}

/* Whether a register belongs to the thread as a whole, as the thread pointer does. */
static bool is_shared(const struct arch *arch, int reg)
{
	enum register_class class = arch->registers[reg].class;
	return reg >= arch->general_count && !arch_is_vector_length(arch, reg) &&
	       (class == REGISTER_INTEGER || class == REGISTER_SYSTEM);
}

int register_holding(const struct arch *arch, int reg, uint64_t bits)
{
	int wider = arch_wider_register(arch, reg);
	return wider != NO_REGISTER && bits > arch->registers[reg].size * UINT64_C(8) ? wider : reg;
}

struct register_home site_register_home(struct site *site, int reg)
{
	if (!site->trace || site->frame.kind == FRAME_TAIL_CALL)
		return (struct register_home){.kind = HOME_UNKNOWN};
	if (is_shared(evaluator_arch(site->scope->evaluator), reg))
		return (struct register_home){.kind = HOME_REGISTER, .reg = reg};
	return stack_register_home(trace_stack(site->trace), site->frame.machine->index, reg);
}

/* Of a vector register that a callee saves, only the low half lasts. */
static size_t lasting_size(struct site *site, int reg)
{
	const struct arch *arch = evaluator_arch(site->scope->evaluator);
	size_t size = arch->registers[reg].size;
	return site->frame.machine->interrupted ? size : MIN(size, 8);
}

static bool read_general(struct site *site, int reg, uint64_t *value)
{
	*value = site->frame.pc;
	if (reg == evaluator_arch(site->scope->evaluator)->pc)
		return true;
	if (site->frame.kind == FRAME_TAIL_CALL)
		return false;
	if (!site->has_regs)
		stack_regs(trace_stack(site->trace), site->frame.machine->index, &site->regs);
	site->has_regs = true;
	*value = site->regs.value[reg];
	return regs_has(&site->regs, reg);
}

/* A signal frame's unwind rules lead to the xmm registers, and the rest of XSAVE's area follows. */
static size_t read_from_signal_frame(struct site *site, int reg, uint8_t *buffer)
{
	enum {
		XSAVE_MAGIC = 0x46505853, /* says that it is more than FXSAVE's */
		FEATURES_OFFSET = 8,
	};
	struct space *space = site->scope->evaluator->space;
	const struct register_info *registers = space->arch->registers;
	int low = arch_narrower_register(space->arch, reg);
	struct register_home home = site_register_home(site, low);
	uint8_t area[XSAVE_AVX_END], *software = area + XSAVE_SOFTWARE_BYTES;
	if (home.kind != HOME_MEMORY || !site->frame.machine->interrupted ||
	    space_read(space, home.value - registers[low].slot.offset, area, sizeof(area)) !=
		    sizeof(area) ||
	    load_le(software, 4) != XSAVE_MAGIC)
		return 0;
	*software = software[FEATURES_OFFSET];
	return regset_get((struct bytes){area, sizeof(area)}, &registers[reg], buffer)
		       ? registers[reg].size
		       : 0;
}

size_t site_read_register(struct site *site, int reg, uint8_t *buffer)
{
	struct space *space = site->scope->evaluator->space;
	uint64_t value;
	if (!site->trace)
		return 0;
	if (reg < space->arch->general_count) {
		if (!read_general(site, reg, &value))
			return 0;
		store_le(buffer, space->arch->registers[reg].size, value);
		return space->arch->registers[reg].size;
	}
	struct register_home home = site_register_home(site, reg);
	size_t size = lasting_size(site, reg);
	if (home.kind == HOME_UNKNOWN && arch_narrower_register(space->arch, reg) != NO_REGISTER)
		return read_from_signal_frame(site, reg, buffer);
	if (home.kind == HOME_COMPUTED && size <= sizeof(home.value)) {
		store_le(buffer, size, home.value);
		return size;
	}
	if (home.kind == HOME_MEMORY)
		return space_read(space, home.value, buffer, size) == size ? size : 0;
	if (home.kind == HOME_REGISTER &&
	    target_read_register(space->target, trace_thread(site->trace), home.reg, buffer))
		return size;
	return 0;
}

struct die *site_call(struct site *site)
{
	struct code *code = site->code;
	if (!code->sought_call_site)
		code->call_site = call_site_in(code->innermost, code->address + 1);
	code->sought_call_site = true;
	return code->call_site;
}

/* The interrupted frame that the site's call has led to without leaving its module; or null. */
static const struct frame *innermost_callee(struct site *site)
{
	struct space *space = site->scope->evaluator->space;
	const struct frame *frame = site->frame.machine;
	for (int i = 0; i < SPARING_CALLS_MAX && !frame->interrupted; i++) {
		if (frame->after_gap || frame->doubt || !frame->index)
			return nullptr;
		frame = stack_frame(trace_stack(site->trace), frame->index - 1);
		if (frame->trampoline ||
		    space_module_at(space, frame_address(frame)) != site->module)
			return nullptr;
	}
	return frame->interrupted ? frame : nullptr;
}

/*
 * GCC keeps values in scratch registers across calls that it knows to leave them alone. Where it
 * records calls it also ends every other such location before the call does. Clang does not.
 */
size_t site_read_described_register(struct site *site, int reg, uint8_t *buffer)
{
	size_t size = site_read_register(site, reg, buffer);
	if (size || !site->trace || !site->code || site->frame.kind == FRAME_TAIL_CALL ||
	    arch_is_callee_saved(evaluator_arch(site->scope->evaluator), reg))
		return size;
	const struct frame *callee = innermost_callee(site);
	if (!callee || !site_call(site) ||
	    strncmp(die_unit_facts(site->code->subprogram).producer, "GNU ", 4) != 0)
		return 0;
	struct site inner = {site->scope, site->trace,
			     .frame = {.pc = callee->pc, .machine = callee}};
	return site_read_register(&inner, reg, buffer);
}

struct error *site_write_register(struct site *site, int reg, const uint8_t *data)
{
	struct target *target = site->scope->evaluator->space->target;
	struct register_home home = site_register_home(site, reg);
	if (home.kind == HOME_MEMORY)
		return target_write(target, home.value, data, lasting_size(site, reg));
	if (home.kind != HOME_REGISTER)
		return error_failed("Attempt to assign to a register that was not saved.");
	uint8_t whole[REGISTER_BYTES_MAX] = {};
	target_read_register(target, trace_thread(site->trace), home.reg, whole);
	memcpy(whole, data, lasting_size(site, reg));
	return target_write_register(target, trace_thread(site->trace), home.reg, whole);
}

bool site_base_holds(struct site *site, int reg, uint64_t value)
{
	struct stack *stack = trace_stack(site->trace);
	const struct frame *frame = site->frame.machine;
	struct code *code = site->code;
	if (!frame->interrupted || !code)
		return true;
	if (reg != evaluator_arch(site->scope->evaluator)->sp) {
		struct regs caller = {};
		if (stack_frame(stack, frame->index + 1))
			stack_regs(stack, frame->index + 1, &caller);
		return !regs_has(&caller, reg) || caller.value[reg] != value;
	}
	if (code->moves_sp < 0) {
		enum position position =
			unwinder_position(stack_unwinder(stack), frame->pc, frame->isa);
		code->moves_sp =
			(int8_t)(position == POSITION_EPILOGUE ||
				 (position == POSITION_PROLOGUE && site_in_prologue(site, false)));
	}
	return !code->moves_sp;
}

bool site_has_restored(struct site *site, int reg)
{
	const struct arch *arch = evaluator_arch(site->scope->evaluator);
	const struct frame *frame = site->frame.machine;
	if (!site->trace || !frame->interrupted || reg == arch->sp ||
	    !arch_is_callee_saved(arch, reg))
		return false;
	struct stack *stack = trace_stack(site->trace);
	struct register_home own = stack_register_home(stack, frame->index, reg);
	struct register_home callers = stack_register_home(stack, frame->index + 1, reg);
	return own.kind == callers.kind &&
	       (own.kind == HOME_REGISTER ? own.reg == callers.reg : own.value == callers.value) &&
	       unwinder_position(stack_unwinder(stack), frame->pc, frame->isa) == POSITION_EPILOGUE;
}

bool site_frame_base(struct site *site, uint64_t *address)
{
	struct code *code = site->code;
	struct operand base;
	if (!site->trace || !code || !code->frame_base_owner ||
	    !site_compute(site, code->frame_base_owner, code->frame_base, &base))
		return false;
	*address = operand_integer(&base);
	return code->base_register == NO_REGISTER ||
	       site_base_holds(site, code->base_register, *address);
}

/* Whether nothing but straight code lies between the function's entry and the site. */
static bool in_first_block(struct site *site)
{
	enum {
		INSTRUCTIONS_MAX = 64
	};
	struct decoder *decoder = unwinder_decoder(stack_unwinder(trace_stack(site->trace)));
	struct code_point at = {.address = site->code->entry, .isa = site->frame.machine->isa};
	struct instruction instruction;
	for (int i = 0; i < INSTRUCTIONS_MAX && at.address < site->code->address; i++) {
		struct bytes bytes = binary_bytes_at(module_binary(site->module), at.address,
						     INSTRUCTION_BYTES_MAX);
		if (!decoder_lift(decoder, at, bytes, &instruction) ||
		    instruction.control != CONTROL_NEXT)
			return false;
		at = point_after(&instruction);
	}
	return at.address == site->code->address;
}

bool site_in_prologue(struct site *site, bool however_long)
{
	struct code *code = site->code;
	if (!site->trace || !code || !site->frame.machine->interrupted ||
	    code->address < code->entry)
		return false;
	if (!code->body)
		code->body = lines_after_prologue(code->subprogram);
	/* The lines of optimized code mark no prologue, and it stores things when it suits it. */
	return code->address < code->body ||
	       (however_long && code->body == code->entry && in_first_block(site));
}
