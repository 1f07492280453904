/* From a variable's entry to its value, by way of the DWARF expression machine. */
#include "frames/eval/expression.h"
#include "frames/eval/site.h"

enum {
	LOCATION_DEPTH_MAX =
		24, /* of locations that refer to locations, in this frame or callers */
	X87_SIZE = 10,
};

/* What the expression machine's questions are about. */
struct question {
	struct site *site;
	struct die *owner;
	struct error *error; /* that explains a missing answer */
	bool is_fixed;       /* one location stands for the whole function */
	bool uses_frame;     /* it counted from the frame base, or a register that serves as one */
};

static bool read_register(void *context, int reg, void *buffer)
{
	struct question *question = context;
	const struct arch *arch = evaluator_arch(question->site->scope->evaluator);
	memset(buffer, 0, arch->registers[reg].size);
	bool is_base = reg == arch->sp || (question->is_fixed && reg < arch->general_count &&
					   arch_is_callee_saved(arch, reg));
	question->uses_frame |= is_base;
	return site_read_described_register(question->site, reg, buffer) &&
	       !site_has_restored(question->site, reg) &&
	       (!is_base || site_base_holds(question->site, reg, load_le(buffer, arch->word_size)));
}

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
	struct question *question = context;
	return scope_read(question->site->scope, address, buffer, size) == size;
}

static bool frame_base(void *context, uint64_t *address)
{
	struct question *question = context;
	question->uses_frame = true;
	return site_frame_base(question->site, address);
}

static bool cfa(void *context, uint64_t *address)
{
	struct site *site = ((struct question *)context)->site;
	/* A frame that made a tail call has given its stack to the callee. */
	return site->trace && site->frame.kind != FRAME_TAIL_CALL &&
	       stack_cfa(trace_stack(site->trace), site->frame.machine->index, address);
}

static bool thread_local_address(void *context, uint64_t offset, uint64_t *address)
{
	struct question *question = context;
	struct site *site = question->site;
	if (!question->error)
		question->error = locate_thread_local(site->scope, site->module, offset, address);
	return !question->error;
}

static bool entry_value(void *context, int reg, bool pointee, void *buffer)
{
	return site_entry_value(((struct question *)context)->site, reg, nullptr, pointee, buffer);
}

static bool parameter_value(void *context, uint64_t unit_offset, void *buffer)
{
	struct question *question = context;
	struct die *parameter = die_in_unit(question->owner, unit_offset);
	return parameter && site_entry_value(question->site, NO_REGISTER, parameter, false, buffer);
}

/* The site's own copy of a variable that may belong to an abstract function. */
static struct die *concrete_copy(struct site *site, struct die *variable)
{
	if (die_has(variable, DW_AT_location) || die_has(variable, DW_AT_const_value) ||
	    !site->code)
		return variable;
	for (struct die *block = site->code->innermost; block; block = die_parent(block)) {
		DIE_EACH(child, block)
			if (is_copy_of(child, variable))
				return child;
		if (block == site->code->subprogram)
			break;
	}
	return variable;
}

static struct value *referred_value(struct site *site, struct die *variable)
{
	struct binding binding = site_bind(site, concrete_copy(site, variable));
	return site_value(site, &binding);
}

static bool variable_bits(struct site *site, struct die *variable, uint64_t *bits)
{
	struct value *value = referred_value(site, variable);
	if (!type_is_scalar(value->type) || !succeeded(value_fetch(site->scope, value)) ||
	    value_lack(value, 0, type_size(value->type)))
		return false;
	*bits = bits_of(value->type, value->bytes);
	return true;
}

static bool variable_value(void *context, uint64_t section_offset, void *buffer)
{
	struct question *question = context;
	uint64_t bits;
	if (!variable_bits(question->site, die_in_section(question->owner, section_offset), &bits))
		return false;
	store_le(buffer, 8, bits);
	return true;
}

static bool indexed_address(void *context, uint64_t index, uint64_t *value)
{
	return die_indexed_address(((struct question *)context)->owner, index, value);
}

static bool base_type(void *context, uint64_t unit_offset, unsigned *encoding, uint64_t *size)
{
	struct die *type = die_in_unit(((struct question *)context)->owner, unit_offset);
	uint64_t number = 0;
	bool found = die_number(type, DW_AT_encoding, &number);
	*encoding = (unsigned)number;
	return found && die_number(type, DW_AT_byte_size, size);
}

static bool procedure(void *context, uint64_t offset, bool within_unit, struct bytes *code)
{
	struct question *question = context;
	struct die *die = (within_unit ? die_in_unit : die_in_section)(question->owner, offset);
	struct code *at = question->site->code;
	*code = (struct bytes){};
	return die && (die_location(die, DW_AT_location, at ? at->address : 0, code, nullptr) ||
		       !die_has(die, DW_AT_location));
}

static struct expression_scope machine_for(struct question *question)
{
	static const struct expression_ops ops = {
		.read_register = read_register,
		.read_memory = read_memory,
		.frame_base = frame_base,
		.cfa = cfa,
		.thread_local_address = thread_local_address,
		.entry_value = entry_value,
		.parameter_value = parameter_value,
		.variable_value = variable_value,
		.indexed_address = indexed_address,
		.base_type = base_type,
		.procedure = procedure,
	};
	struct site *site = question->site;
	struct unit_facts unit = die_unit_facts(question->owner);
	return (struct expression_scope){
		.arch = evaluator_arch(site->scope->evaluator),
		.ops = &ops,
		.context = question,
		.bias = site->module ? site->module->bias : 0,
		/* DWARF 2 gives a reference to an entry the size of an address. */
		.offset_size = (uint8_t)(unit.version == 2 ? unit.address_size : unit.offset_size),
	};
}

/* Each nested question spends from a budget, since several may hang on one location. */
static bool enter(struct scope *scope)
{
	enum {
		QUESTIONS_MAX = 4096
	};
	if (scope->depth == 0)
		scope->questions = 0;
	if (scope->depth >= LOCATION_DEPTH_MAX || scope->questions++ >= QUESTIONS_MAX)
		return false;
	scope->depth++;
	return true;
}

bool site_compute(struct site *site, struct die *owner, struct bytes code, struct operand *value)
{
	struct question question = {.site = site, .owner = owner};
	struct expression_scope machine = machine_for(&question);
	bool available = false;
	if (!enter(site->scope))
		return false;
	bool computed = succeeded(expression_compute(&machine, code, value, &available));
	site->scope->depth--;
	return succeeded(question.error) && computed && available;
}

struct error *locate_member(struct scope *scope, struct die *member, uint64_t *address)
{
	struct site site = {.scope = scope};
	struct question question = {.site = &site};
	struct bytes code = {};
	struct operand result;
	bool available = false;
	die_location(member, DW_AT_data_member_location, 0, &code, &question.owner);
	struct expression_scope machine = machine_for(&question);
	machine.pushed = address;
	struct error *error = expression_compute(&machine, code, &result, &available);
	error_destroy(question.error);
	if (error || !available)
		return error ? error : error_failed("The virtual base cannot be found.");
	*address = operand_integer(&result);
	return nullptr;
}

/* Gives how many leading bytes are known, of a register that is to supply `bits` or more. */
static size_t read_holder(struct site *site, int reg, uint64_t bits, bool described,
			  uint8_t *buffer)
{
	int holder = register_holding(evaluator_arch(site->scope->evaluator), reg, bits);
	if (holder == reg)
		return (described ? site_read_described_register : site_read_register)(site, reg,
										       buffer);
	/* No call is trusted to spare a wide one, since any `vzeroupper` clears its upper half. */
	size_t size = site_read_register(site, holder, buffer);
	return size ? size : site_read_register(site, reg, buffer);
}

/* An x87 register holds every format as its own, and the padding of its own is in no register. */
static size_t convert_from_x87(uint8_t *buffer, uint64_t bits)
{
	enum {
		PADDED_SIZE = 16
	};
	memset(buffer + X87_SIZE, 0, PADDED_SIZE - X87_SIZE);
	if (bits == 32 || bits == 64)
		real_encode(bits == 32 ? REAL_SINGLE : REAL_DOUBLE, real_decode(REAL_X87, buffer),
			    buffer);
	return PADDED_SIZE;
}

/* Copies up to `count` bits of a piece, and gives how many leading ones are known. */
static uint64_t read_piece(struct site *site, const struct piece *piece, bool described,
			   uint8_t *to, uint64_t offset, uint64_t count)
{
	uint8_t buffer[REGISTER_BYTES_MAX];
	struct bytes from = {buffer, 0};
	uint64_t skip = piece->bit_offset;
	if (piece->kind == PIECE_REGISTER) {
		from.size = read_holder(site, piece->reg, skip + count, described, buffer);
		if (from.size == X87_SIZE)
			from.size = convert_from_x87(buffer, skip + count);
	} else if (piece->kind == PIECE_VALUE) {
		from = (struct bytes){piece->value.bytes, piece->value.size};
	} else if (piece->kind == PIECE_IMPLICIT_VALUE) {
		from = piece->implicit;
	} else if (piece->kind == PIECE_MEMORY) {
		size_t size = (skip % 8 + count + 7) / 8;
		uint8_t *bytes = arena_alloc(site->scope->arena, size);
		from = (struct bytes){
			bytes, scope_read(site->scope, piece->address + skip / 8, bytes, size)};
		skip %= 8;
	}
	count = skip < from.size * UINT64_C(8) ? MIN(count, from.size * UINT64_C(8) - skip) : 0;
	if (count)
		copy_bits(to, offset, from.data, skip, count);
	return count;
}

static enum lack lack_of_piece(struct site *site, const struct piece *piece, struct die *owner)
{
	if (piece->kind == PIECE_MEMORY)
		return LACK_UNAVAILABLE;
	if (piece->kind != PIECE_REGISTER)
		return LACK_OPTIMIZED_OUT;
	if (site_register_home(site, piece->reg).kind != HOME_UNKNOWN)
		return LACK_UNAVAILABLE;
	return owner ? LACK_OPTIMIZED_OUT : LACK_NOT_SAVED;
}

struct value *site_gather(struct site *site, struct type *type, struct pieces pieces,
			  struct die *owner)
{
	struct scope *scope = site->scope;
	uint8_t *bytes;
	struct value *value = value_create(scope, type, &bytes);
	if (value->problem)
		return value;
	uint64_t size = type_size(type), offset = 0;
	uint8_t *missing = arena_alloc(scope->arena, size), *none = arena_alloc(scope->arena, size);
	memset(missing, 0xff, size);
	for (size_t i = 0; i < pieces.count && offset < size * 8; i++) {
		const struct piece *piece = &pieces.items[i];
		uint64_t count =
			MIN(piece->bit_size ? piece->bit_size : UINT64_MAX, size * 8 - offset);
		uint64_t known = read_piece(site, piece, owner, bytes, offset, count);
		copy_bits(missing, offset, none, 0, known);
		if (known < count && value->lack != LACK_OPTIMIZED_OUT)
			value->lack = lack_of_piece(site, piece, owner);
		if (scope->dependencies && piece->kind != PIECE_MEMORY)
			scope->dependencies->registers = true;
		offset += count;
	}
	if (!value->lack && offset < size * 8)
		value->lack = LACK_OPTIMIZED_OUT;
	value->missing = value->lack ? missing : nullptr;
	value->storage = STORED_IN_PIECES;
	struct scattered where = {pieces, scope->thread, site->frame.level, owner};
	value->scattered = arena_copy(scope->arena, &where, sizeof(where));
	return value;
}

const struct piece *implicit_piece(const struct value *pointer)
{
	const struct scattered *where = pointer->scattered;
	uint64_t offset = 0;
	for (size_t i = 0; where && i < where->pieces.count; i++) {
		const struct piece *piece = &where->pieces.items[i];
		if (offset == pointer->bit_offset && piece->kind == PIECE_IMPLICIT_POINTER)
			return piece;
		offset += piece->bit_size;
	}
	return nullptr;
}

struct value *implicit_pointee(struct scope *scope, struct value *pointer, uint64_t offset)
{
	const struct piece *piece = implicit_piece(pointer);
	struct site site;
	if (!piece)
		return nullptr;
	struct die *die = die_in_section(pointer->scattered->owner, piece->pointer.section_offset);
	if (!site_of_frame(scope, pointer->scattered->level, &site))
		site.module =
			evaluator_module(scope->evaluator, die_binary(pointer->scattered->owner));
	struct binding binding = site_bind(&site, concrete_copy(&site, die));
	struct type *target = type_strip(pointer->type)->target;
	offset += (uint64_t)piece->pointer.byte_offset;
	/* A string constant is described without a type. */
	if (type_strip(binding.type)->kind == TYPE_VOID)
		binding.type = type_array_of(type_builtin(scope->evaluator, BUILTIN_CHAR),
					     offset + type_size(target));
	return value_part(scope, site_value(&site, &binding), target, offset * 8, 0);
}

static bool array_bound(struct site *site, struct die *range, unsigned name, uint64_t *bound)
{
	struct die *variable = die_reference(range, name), *owner;
	struct bytes code;
	struct operand result;
	if (variable)
		return variable_bits(site, variable, bound);
	if (!site->code || !die_location(range, name, site->code->address, &code, &owner) ||
	    !site_compute(site, owner, code, &result))
		return false;
	*bound = operand_integer(&result);
	return true;
}

/* Gives variable-length arrays the lengths that they have in this frame, where those are known. */
static struct type *concrete_type(struct site *site, struct type *type)
{
	if (!type->is_dynamic)
		return type;
	struct type *target = concrete_type(site, type->target);
	uint64_t count = type->count, mask = arch_word_mask(evaluator_arch(type->evaluator));
	if (type->kind == TYPE_POINTER)
		return type_pointer_to(target);
	if (type->kind == TYPE_REFERENCE)
		return type_reference_to(target, type->is_rvalue);
	if (type->kind == TYPE_QUALIFIED)
		return type_qualified(target, type->name);
	if (type->kind != TYPE_ARRAY)
		return target;
	if (type->die && array_bound(site, type->die, DW_AT_upper_bound, &count))
		count++;
	else if (type->is_incomplete && !array_bound(site, type->die, DW_AT_count, &count))
		return type;
	return target->is_dynamic ? type : type_array_of(target, count & mask);
}

static struct value *constant_value(struct site *site, struct type *type, struct die *die)
{
	struct attribute constant;
	if (!die_attribute(die, DW_AT_const_value, &constant))
		return value_lacking(site->scope, type, LACK_OPTIMIZED_OUT);
	uint64_t number = htole64(constant.number);
	if (constant.kind == ATTRIBUTE_STRING)
		constant.block = (struct bytes){(const uint8_t *)constant.string,
						strlen(constant.string) + 1};
	else if (constant.kind == ATTRIBUTE_ADDRESS && site->module)
		return value_of_bits(site->scope, type, constant.number + site->module->bias);
	else if (constant.kind == ATTRIBUTE_UNSIGNED) /* its top bit is no sign in a wider type */
		constant.block = (struct bytes){(const uint8_t *)&number, sizeof(number)};
	else if (constant.kind != ATTRIBUTE_BLOCK)
		return value_of_bits(site->scope, type, constant.number);
	uint8_t *bytes;
	struct value *value = value_create(site->scope, type, &bytes);
	if (!value->problem && constant.block.size)
		memcpy(bytes, constant.block.data, MIN(constant.block.size, type_size(type)));
	return value;
}

struct binding site_bind(const struct site *site, struct die *variable)
{
	struct binding binding = {variable, die_name(variable),
				  .type = type_declared(site->scope->evaluator, variable)};
	struct attribute location;
	binding.moves = die_attribute(variable, DW_AT_location, &location) &&
			location.kind != ATTRIBUTE_BLOCK;
	if (!die_location(variable, DW_AT_location, site->code ? site->code->address : 0,
			  &binding.location, &binding.owner))
		binding.owner = nullptr;
	return binding;
}

/* Unoptimized code gives an argument one place, though the prologue has yet to put it there. */
static bool awaits_prologue(struct site *site, const struct binding *binding,
			    const struct piece *piece)
{
	uint64_t top;
	struct question question = {.site = site};
	if (binding->moves || die_tag(binding->die) != DW_TAG_formal_parameter ||
	    !site_in_prologue(site, true))
		return false;
	return !(piece->kind == PIECE_MEMORY && site->code->base_register == NO_REGISTER &&
		 cfa(&question, &top) && piece->address >= top);
}

/* GCC does not follow a wide _BitInt, and names the registers it came in for the whole function. */
static bool is_untracked(const struct site *site, const struct binding *binding)
{
	return type_strip(binding->type)->width > 64 && !binding->moves && site->code &&
	       site->code->address != site->code->entry;
}

static struct value *located_value(struct site *site, const struct binding *binding,
				   struct type *type)
{
	struct scope *scope = site->scope;
	struct question question = {
		.site = site, .owner = binding->owner, .is_fixed = !binding->moves};
	struct expression_scope machine = machine_for(&question);
	struct pieces pieces;
	struct error *error = expression_locate(&machine, binding->location, scope->arena, &pieces);
	if (error || question.error) {
		error_destroy(question.error ? error : nullptr);
		return value_failing(scope, type, question.error ? question.error : error);
	}
	struct piece *first = arena_copy(scope->arena, pieces.items, pieces.count * sizeof(*first));
	pieces.items = first;
	for (struct piece *piece = first; piece < first + pieces.count; piece++)
		if (piece->kind == PIECE_REGISTER &&
		    (is_untracked(site, binding) || site_has_restored(site, piece->reg)))
			piece->kind = PIECE_MISSING;
	if (question.uses_frame && awaits_prologue(site, binding, first))
		return value_lacking(scope, type, LACK_NOT_STORED);
	if (pieces.count == 1 && first->kind == PIECE_MISSING)
		return value_lacking(scope, type, LACK_OPTIMIZED_OUT);
	if (pieces.count == 1 && first->kind == PIECE_MEMORY && !first->bit_size)
		return value_at(scope, type, first->address);
	return site_gather(site, type, pieces, binding->owner);
}

struct value *site_value(struct site *site, const struct binding *binding)
{
	struct scope *scope = site->scope;
	if (!enter(scope))
		return value_lacking(scope, binding->type, LACK_OPTIMIZED_OUT);
	struct type *type = concrete_type(site, binding->type);
	struct value *value = binding->owner ? located_value(site, binding, type)
					     : constant_value(site, type, binding->die);
	scope->depth--;
	if (binding->moves && scope->dependencies)
		scope->dependencies->registers = true;
	if (site->trace)
		value->doubt = site->frame.machine->doubt;
	return value;
}
