#include "frames/unwind/expression.h"

#include "frames/unwind/operand.h"
#include "frames/unwind/operation.h"

#include <libdwarf/dwarf.h>

enum {
	DWARF_ARM_S0 = 64,
};

struct machine {
	const struct expression_scope *scope;
	struct operand generic;
	struct operand stack[EXPRESSION_STACK_MAX];
	int depth, steps, calls;
	bool abroad;        /* within DW_OP_call_ref, whose code may be of another unit */
	struct piece piece; /* the one under way */
	bool settled;       /* its place is known, so operations up to its end do nothing */
	VEC(struct piece) pieces;
	struct error *error; /* the first; nothing runs after it */
};

/* Calls a callback, if there is one. */
#define ASK(machine, callback, ...)         \
	((machine)->scope->ops->callback && \
	 (machine)->scope->ops->callback((machine)->scope->context, __VA_ARGS__))

/* The same, for one that takes an offset or an index of the scope's own unit. */
#define ASK_UNIT(machine, ...) (!(machine)->abroad && ASK(machine, __VA_ARGS__))

int expression_register(const struct arch *arch, uint64_t number, size_t *byte_offset)
{
	bool single = arch->id == ARCH_ARM && number >= DWARF_ARM_S0 && number < DWARF_ARM_S0 + 32;
	*byte_offset = single ? number % 2 * 4 : 0;
	return single ? ARM_D0 + (int)(number - DWARF_ARM_S0) / 2
		      : arch_register_for_dwarf(arch, number);
}

/* Accepts null, for no problem. */
static void fail(struct machine *machine, const char *problem)
{
	if (problem && !machine->error)
		machine->error = error_failed("Cannot evaluate a DWARF expression: %s.", problem);
}

static void settle(struct machine *machine, struct piece piece)
{
	if (!machine->settled)
		machine->piece = piece;
	machine->settled = true;
}

static void push(struct machine *machine, struct operand operand)
{
	if (machine->depth == EXPRESSION_STACK_MAX)
		fail(machine, "its stack overflows");
	else
		machine->stack[machine->depth++] = operand;
}

static void push_if(struct machine *machine, bool available, struct operand operand)
{
	if (available)
		push(machine, operand);
	else
		settle(machine, (struct piece){.kind = PIECE_MISSING});
}

static struct operand word(const struct machine *machine, uint64_t value)
{
	return operand_like(&machine->generic, value);
}

static struct operand peek(struct machine *machine, uint64_t index)
{
	if (index < (uint64_t)machine->depth)
		return machine->stack[machine->depth - 1 - index];
	fail(machine, "its stack underflows");
	return machine->generic;
}

static struct operand pop(struct machine *machine)
{
	struct operand top = peek(machine, 0);
	machine->depth -= machine->depth > 0;
	return top;
}

static uint64_t pop_address(struct machine *machine)
{
	struct operand top = pop(machine);
	return operand_integer(&top) & arch_word_mask(machine->scope->arch);
}

/* A zero of the base type at `offset`. */
static struct operand type_at(struct machine *machine, uint64_t offset)
{
	unsigned encoding;
	uint64_t size;
	if (!offset)
		return machine->generic;
	if (!ASK_UNIT(machine, base_type, offset, &encoding, &size) || !size ||
	    size > OPERAND_BYTES_MAX) {
		fail(machine, "it names an unusable base type");
		return machine->generic;
	}
	struct operand type = {.class = OPERAND_OPAQUE, .size = (uint8_t)size};
	if (encoding == DW_ATE_float)
		type.class = OPERAND_FLOAT;
	else if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
		type.class = OPERAND_SIGNED;
	else if (encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
		 encoding == DW_ATE_boolean || encoding == DW_ATE_address || encoding == DW_ATE_UTF)
		type.class = OPERAND_UNSIGNED;
	return type;
}

static struct operand filled(struct operand type, const uint8_t *bytes, size_t size)
{
	memcpy(type.bytes, bytes, MIN(size, type.size));
	return type;
}

static bool read_register(struct machine *machine, int reg, size_t offset, struct operand *value)
{
	uint8_t bytes[REGISTER_BYTES_MAX] = {};
	if (reg == NO_REGISTER || !ASK(machine, read_register, reg, bytes))
		return false;
	*value = filled(*value, bytes + offset, sizeof(bytes) - offset);
	return true;
}

/* A type that is wider than its general register goes on in those with the next numbers. */
static bool read_typed(struct machine *machine, uint64_t number, struct operand *value)
{
	enum {
		X87_SIZE = 10
	};
	const struct arch *arch = machine->scope->arch;
	size_t offset, done = 0;
	int reg = expression_register(arch, number, &offset);
	if (reg == NO_REGISTER)
		return false;
	if (reg >= arch->general_count) {
		/* An x87 register holds a float or a double in its own format. */
		size_t size = arch->registers[reg].size;
		bool fits = size == X87_SIZE ? value->size >= size : offset + value->size <= size;
		return fits && read_register(machine, reg, offset, value);
	}
	while (done < value->size) {
		struct operand part = machine->generic;
		reg = expression_register(arch, number++, &offset);
		if (reg >= arch->general_count || !read_register(machine, reg, 0, &part))
			return false;
		memcpy(value->bytes + done, part.bytes, MIN(part.size, value->size - done));
		done += part.size;
	}
	return true;
}

static void push_register(struct machine *machine, uint64_t number, struct operand value,
			  uint64_t addend)
{
	bool available = read_typed(machine, number, &value);
	push_if(machine, available,
		addend ? word(machine, operand_integer(&value) + addend) : value);
}

static void settle_in_register(struct machine *machine, uint64_t number)
{
	size_t offset;
	int reg = expression_register(machine->scope->arch, number, &offset);
	settle(machine, (struct piece){.kind = reg == NO_REGISTER ? PIECE_MISSING : PIECE_REGISTER,
				       .bit_offset = offset * 8,
				       .reg = reg});
}

static void dereference(struct machine *machine, uint64_t size, struct operand value)
{
	uint64_t address = pop_address(machine);
	if (size > value.size)
		fail(machine, "it loads more than its type holds");
	if (!machine->error && !ASK(machine, read_memory, address, value.bytes, size))
		machine->error = error_memory(address);
	push(machine, value);
}

static bool decode(const struct machine *machine, struct cursor *code, struct operation *operation)
{
	const struct expression_scope *scope = machine->scope;
	return operation_decode(code, scope->arch->word_size,
				scope->offset_size ? scope->offset_size : 4, operation);
}

/* Call sites record only registers and what they point to, so no other block can be answered. */
static void push_entry_value(struct machine *machine, struct bytes block)
{
	struct cursor code = cursor_over(block);
	struct operation base, load = {};
	bool known = decode(machine, &code, &base) &&
		     (!cursor_left(&code) || decode(machine, &code, &load));
	bool plain = base.opcode == DW_OP_regx || (base.opcode == DW_OP_bregx && !base.second);
	bool pointee = load.opcode == DW_OP_deref || load.opcode == DW_OP_deref_size ||
		       load.opcode == DW_OP_deref_type;
	known = known && !cursor_left(&code) && (plain || base.opcode == DW_OP_regval_type) &&
		(pointee || !load.opcode);

	size_t offset;
	int reg = expression_register(machine->scope->arch, base.first, &offset);
	uint8_t bytes[OPERAND_BYTES_MAX] = {};
	struct operand type = type_at(machine, !known ? 0 : pointee ? load.second : base.second);
	known = known && reg != NO_REGISTER && !offset &&
		(pointee || type.size <= machine->scope->arch->registers[reg].size) &&
		ASK(machine, entry_value, reg, pointee, bytes);
	push_if(machine, known, filled(type, bytes, load.first ? MIN(load.first, 16) : 16));
}

/* The operand of a thread-local operation is an offset, which does not move with the module. */
static uint64_t bias_before(const struct machine *machine, struct cursor rest)
{
	struct operation next;
	bool is_offset = decode(machine, &rest, &next) && next.opcode == DW_OP_form_tls_address;
	return is_offset ? 0 : machine->scope->bias;
}

/* Runs an operation that pushes a word which the scope supplies; false for any other. */
static bool run_query(struct machine *machine, const struct operation *operation,
		      const struct cursor *rest)
{
	const struct expression_scope *scope = machine->scope;
	uint8_t bytes[OPERAND_BYTES_MAX] = {};
	uint64_t value = 0, addend = 0;
	bool available = true;
	switch (operation->opcode) {
	case DW_OP_addr:
		value = operation->first + bias_before(machine, *rest);
		break;
	case DW_OP_addrx:
		addend = bias_before(machine, *rest);
		[[fallthrough]];
	case DW_OP_constx:
		available = ASK_UNIT(machine, indexed_address, operation->first, &value);
		break;
	case DW_OP_fbreg:
		available = ASK(machine, frame_base, &value);
		addend = operation->first;
		break;
	case DW_OP_call_frame_cfa:
		available = ASK(machine, cfa, &value);
		break;
	case DW_OP_form_tls_address:
		available = ASK(machine, thread_local_address, pop_address(machine), &value);
		break;
	case DW_OP_push_object_address:
		available = scope->object != nullptr;
		value = available ? *scope->object : 0;
		break;
	case DW_OP_GNU_parameter_ref:
		available = ASK_UNIT(machine, parameter_value, operation->first, bytes);
		value = load_le(bytes, 8);
		break;
	case DW_OP_GNU_variable_value:
		available = ASK(machine, variable_value, operation->first, bytes);
		value = load_le(bytes, 8);
		break;
	default:
		return false;
	}
	push_if(machine, available, word(machine, value + addend));
	return true;
}

/* Moves the top entry below the `count - 1` that are under it. */
static void rotate(struct machine *machine, int count)
{
	peek(machine, count - 1);
	if (machine->error)
		return;
	struct operand *first = &machine->stack[machine->depth - count], top = first[count - 1];
	memmove(first + 1, first, (count - 1) * sizeof(*first));
	*first = top;
}

static void apply_binary(struct machine *machine, uint8_t opcode, struct operand right)
{
	struct operand left = pop(machine);
	fail(machine, operand_binary(opcode, &left, &right, &machine->generic));
	push(machine, left);
}

/* Runs an operation that needs nothing but the stack and types; false for any other. */
static bool run_computation(struct machine *machine, const struct operation *operation)
{
	struct operand top, type;
	switch (operation->opcode) {
	case DW_OP_nop:
		return true;
	case DW_OP_constu:
		top = word(machine, operation->first);
		break;
	case DW_OP_const_type:
		top = filled(type_at(machine, operation->first), operation->block.data,
			     operation->block.size);
		break;
	case DW_OP_dup:
	case DW_OP_over:
	case DW_OP_pick:
		top = peek(machine, operation->opcode == DW_OP_over ? 1 : operation->first);
		break;
	case DW_OP_drop:
		pop(machine);
		return true;
	case DW_OP_swap:
	case DW_OP_rot:
		rotate(machine, operation->opcode == DW_OP_swap ? 2 : 3);
		return true;
	case DW_OP_abs:
	case DW_OP_neg:
	case DW_OP_not:
		top = pop(machine);
		fail(machine, operand_unary(operation->opcode, &top));
		break;
	case DW_OP_plus_uconst:
		type = (struct operand){.class = OPERAND_UNSIGNED, .size = 8};
		apply_binary(machine, DW_OP_plus, operand_like(&type, operation->first));
		return true;
	case DW_OP_convert:
		top = pop(machine);
		type = type_at(machine, operation->first);
		fail(machine, operand_convert(&top, &type));
		break;
	case DW_OP_reinterpret:
		top = pop(machine);
		top = filled(type_at(machine, operation->first), top.bytes, top.size);
		break;
	default:
		if (operation->opcode < DW_OP_and || operation->opcode > DW_OP_ne)
			return false;
		apply_binary(machine, operation->opcode, pop(machine));
		return true;
	}
	push(machine, top);
	return true;
}

static void run(struct machine *machine, struct bytes code);

static void call(struct machine *machine, const struct operation *operation)
{
	struct bytes code = {};
	bool within_unit = operation->opcode == DW_OP_call4, abroad = machine->abroad;
	if (machine->calls == EXPRESSION_CALLS_MAX) {
		fail(machine, "its calls nest too deeply");
	} else if (!(within_unit && abroad) &&
		   ASK(machine, procedure, operation->first, within_unit, &code)) {
		machine->calls++;
		machine->abroad |= !within_unit;
		run(machine, code);
		machine->abroad = abroad;
		machine->calls--;
	} else {
		settle(machine, (struct piece){.kind = PIECE_MISSING});
	}
}

static void jump(struct machine *machine, struct cursor *code, uint64_t distance)
{
	cursor_seek(code, cursor_offset(code) + distance);
	if (code->failed)
		fail(machine, "it jumps out of bounds");
}

static void run_operation(struct machine *machine, const struct operation *operation,
			  struct cursor *code)
{
	struct operand top;
	switch (operation->opcode) {
	case DW_OP_bra:
		top = pop(machine);
		if (load_le(top.bytes, 8) || load_le(top.bytes + 8, 8))
			jump(machine, code, operation->first);
		break;
	case DW_OP_skip:
		jump(machine, code, operation->first);
		break;
	case DW_OP_call4:
	case DW_OP_call_ref:
		call(machine, operation);
		break;
	case DW_OP_bregx:
		push_register(machine, operation->first, machine->generic, operation->second);
		break;
	case DW_OP_regval_type:
		push_register(machine, operation->first, type_at(machine, operation->second), 0);
		break;
	case DW_OP_deref:
		dereference(machine, machine->generic.size, machine->generic);
		break;
	case DW_OP_deref_size:
	case DW_OP_deref_type:
		dereference(machine, operation->first, type_at(machine, operation->second));
		break;
	case DW_OP_entry_value:
		push_entry_value(machine, operation->block);
		break;
	case DW_OP_regx:
		settle_in_register(machine, operation->first);
		break;
	case DW_OP_stack_value:
		settle(machine, (struct piece){.kind = PIECE_VALUE, .value = pop(machine)});
		break;
	case DW_OP_implicit_value:
		settle(machine,
		       (struct piece){.kind = PIECE_IMPLICIT_VALUE, .implicit = operation->block});
		break;
	case DW_OP_implicit_pointer:
		settle(machine,
		       (struct piece){.kind = PIECE_IMPLICIT_POINTER,
				      .pointer = {operation->first, (int64_t)operation->second}});
		break;
	default:
		if (!run_computation(machine, operation) && !run_query(machine, operation, code))
			fail(machine, "it uses several address spaces");
	}
}

/* Ends the piece under way. Unless something settled it, it is at the address on the stack. */
static struct piece take_piece(struct machine *machine)
{
	if (!machine->settled && machine->depth)
		machine->piece =
			(struct piece){.kind = PIECE_MEMORY, .address = pop_address(machine)};
	struct piece piece = machine->piece;
	machine->piece = (struct piece){.kind = PIECE_MISSING};
	machine->settled = false;
	machine->depth = 0;
	return piece;
}

static void add_piece(struct machine *machine, const struct operation *operation)
{
	if (machine->pieces.count == EXPRESSION_PIECES_MAX || operation->first > UINT32_MAX ||
	    operation->second > UINT32_MAX)
		fail(machine, "its pieces are too many or too large");
	struct piece piece = take_piece(machine);
	piece.bit_size = operation->first * (operation->opcode == DW_OP_piece ? 8 : 1);
	piece.bit_offset += operation->second;
	if (piece.bit_size)
		VEC_PUSH(&machine->pieces, piece);
}

static void run(struct machine *machine, struct bytes code)
{
	struct cursor cursor = cursor_over(code);
	while (cursor_left(&cursor) && !machine->error) {
		struct operation operation;
		if (++machine->steps > EXPRESSION_STEPS_MAX)
			fail(machine, "it runs too long");
		else if (!decode(machine, &cursor, &operation))
			fail(machine, "an operation is unknown or cut short");
		else if (operation.opcode == DW_OP_piece || operation.opcode == DW_OP_bit_piece)
			add_piece(machine, &operation);
		else if (!machine->settled)
			run_operation(machine, &operation, &cursor);
	}
}

static void start(struct machine *machine, const struct expression_scope *scope, struct bytes code)
{
	*machine = (struct machine){.scope = scope, .generic.size = scope->arch->word_size};
	if (scope->pushed)
		push(machine, word(machine, *scope->pushed));
	run(machine, code);
}

struct error *expression_locate(const struct expression_scope *scope, struct bytes code,
				struct arena *arena, struct pieces *pieces)
{
	struct machine machine;
	start(&machine, scope, code);
	if (!machine.pieces.count)
		VEC_PUSH(&machine.pieces, take_piece(&machine));
	pieces->count = machine.pieces.count;
	pieces->items =
		arena_copy(arena, machine.pieces.items, pieces->count * sizeof(struct piece));
	VEC_FREE(&machine.pieces);
	return machine.error;
}

struct error *expression_compute(const struct expression_scope *scope, struct bytes code,
				 struct operand *value, bool *available)
{
	struct machine machine;
	start(&machine, scope, code);
	if (machine.pieces.count)
		fail(&machine, "it has pieces where one value is needed");
	VEC_FREE(&machine.pieces);
	if (!machine.settled && machine.depth)
		settle(&machine, (struct piece){.kind = PIECE_VALUE, .value = pop(&machine)});

	const struct piece *piece = &machine.piece;
	*value = piece->kind == PIECE_VALUE ? piece->value : machine.generic;
	*available = piece->kind == PIECE_VALUE;
	if (piece->kind == PIECE_REGISTER) {
		*available = read_register(&machine, piece->reg, piece->bit_offset / 8, value);
	} else if (piece->kind == PIECE_IMPLICIT_VALUE && piece->implicit.size) {
		value->class = OPERAND_UNSIGNED;
		value->size = (uint8_t)MIN(piece->implicit.size, OPERAND_BYTES_MAX);
		*value = filled(*value, piece->implicit.data, piece->implicit.size);
		*available = true;
	}
	return machine.error;
}
