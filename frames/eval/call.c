/* Calling the program's functions: converting the arguments, laying them out, taking the result. */
#include "frames/eval/call.h"

#include "frames/eval/abi.h"
#include "frames/eval/copying.h"
#include "frames/eval/lookup.h"
#include "frames/eval/object.h"

#include <elf.h>

enum {
	CALL_REGISTERS_MAX = 24,
	STACK_ALIGNMENT = 16,
};

struct outgoing {
	struct scope *scope;
	struct convention convention;
	struct register_value registers[CALL_REGISTERS_MAX];
	size_t register_count;
	struct text stack; /* the arguments that go there */
	uint64_t stack_alignment;
	uint64_t top;         /* the lowest address that is taken */
	uint64_t result_home; /* in the heap; 0 for the stack */
};

/* The symbol that starts at an address. */
static struct module *function_at(struct space *space, uint64_t address, struct symbol *symbol)
{
	struct module *module = space_module_at(space, address);
	bool found = module && module_binary(module) &&
		     symtab_at(module_binary(module), address - module->bias, symbol) &&
		     symbol->address == address - module->bias;
	return found ? module : nullptr;
}

static struct die *described_at(struct space *space, uint64_t address)
{
	address = arch_code_address(space->arch, address);
	struct module *module = space_module_at(space, address);
	return module && module_binary(module)
		       ? dwarf_function_at(module_binary(module), address - module->bias)
		       : nullptr;
}

uint64_t code_pointer(struct space *space, uint64_t address)
{
	struct symbol symbol;
	return address | (function_at(space, address, &symbol) && symbol.thumb);
}

static uint8_t *register_slot(struct outgoing *call, int reg)
{
	size_t i = 0;
	while (i < call->register_count && call->registers[i].reg != reg)
		i++;
	call->register_count = MAX(call->register_count, i + 1);
	call->registers[i].reg = reg;
	return call->registers[i].bytes;
}

static uint64_t reserve(struct outgoing *call, uint64_t size, uint64_t alignment)
{
	return call->top = (call->top - size) & -MAX(alignment, STACK_ALIGNMENT);
}

static struct error *pass(struct outgoing *call, struct value *value)
{
	struct scope *scope = call->scope;
	if (!type_is_trivial(value->type))
		return error_failed(
			"An object with constructors or a destructor cannot be passed by "
			"value.");
	if (type_is_integral(value->type) &&
	    type_size(value->type) < call->convention.arch->word_size)
		TRY(value_cast(scope, value, type_builtin(scope->evaluator, BUILTIN_LONG), &value));
	const uint8_t *bytes;
	TRY(value_bytes(scope, value, &bytes));
	uint64_t size = type_size(value->type), done = 0;
	struct placement placement = place_argument(&call->convention, value->type);
	if (placement.unknown)
		return error_failed("%s", placement.unknown);
	if (placement.by_reference) {
		TRY(target_write(scope->evaluator->space->target,
				 reserve(call, size, type_alignment(value->type)), bytes, size));
		return pass(call, value_of_address(scope, call->top));
	}
	for (const struct piece *piece = placement.pieces; placement.count--; piece++) {
		if (piece->kind == PIECE_REGISTER)
			copy_bits(register_slot(call, piece->reg), piece->bit_offset, bytes,
				  done * 8, piece->bit_size);
		done += piece->bit_size / 8;
	}
	uint64_t alignment =
		MIN(argument_alignment(call->convention.arch, value->type), VALUE_SIZE_MAX);
	call->stack_alignment = MAX(call->stack_alignment, alignment);
	while (done < size && call->stack.length % alignment)
		text_add_char(&call->stack, 0);
	text_append(&call->stack, bytes + done, size - done);
	return nullptr;
}

/* Passes the address of memory for a result that no registers hold. */
static struct error *pass_result_address(struct outgoing *call, uint64_t address)
{
	if (call->convention.arch->id != ARCH_AARCH64)
		return pass(call, value_of_address(call->scope, address));
	store_le(register_slot(call, A64_X0 + 8), 8, address);
	return nullptr;
}

static struct error *run(struct outgoing *call, uint64_t function, const struct placement *result,
			 uint8_t *bytes)
{
	struct evaluator *evaluator = call->scope->evaluator;
	struct register_value results[COUNT_OF(result->pieces)] = {};
	size_t count = 0;
	for (size_t i = 0; i < result->count; i++)
		if (result->pieces[i].kind == PIECE_REGISTER)
			results[count++].reg = result->pieces[i].reg;
	if (call->convention.arch->id == ARCH_X86_64) /* a variadic function asks */
		store_le(register_slot(call, X86_RAX), 8, (uint64_t)call->convention.floats);
	reserve(call, call->stack.length, call->stack_alignment);
	if (call->stack.length)
		TRY(target_write(evaluator->space->target, call->top, call->stack.data,
				 call->stack.length));
	struct error *error = evaluator->hooks.call(
		evaluator->hooks.context,
		&(struct call){call->scope->thread, function, call->top, call->registers,
			       call->register_count, results, count});
	scope_changed(call->scope);
	for (size_t i = 0, next = 0; i < result->count && !error; i++) {
		if (result->pieces[i].kind == PIECE_REGISTER)
			copy_bits(bytes, 0, results[next++].bytes, result->pieces[i].bit_offset,
				  result->pieces[i].bit_size);
		bytes += result->pieces[i].bit_size / 8;
	}
	return error;
}

static struct error *check_callable(struct scope *scope)
{
	struct target *target = scope->evaluator->space->target;
	if (scope->read_only)
		return error_failed("That would call a function of the program.");
	if (target && target->live && scope->thread && scope->evaluator->hooks.call)
		return nullptr;
	return error_failed("You can't do that without a process to debug.");
}

static struct error *lay_out_and_run(struct outgoing *call, uint64_t function,
				     struct arguments arguments, struct type *returns,
				     struct value **result)
{
	struct scope *scope = call->scope;
	struct placement placement = {};
	uint8_t *bytes;
	*result = value_create(scope, returns, &bytes);
	(*result)->is_temporary = true;
	TRY(value_fetch(scope, *result));
	if (type_strip(returns)->kind != TYPE_VOID)
		placement = place_result(call->convention, returns);
	if (placement.unknown)
		return error_failed("%s", placement.unknown);
	uint64_t size = type_size(returns), address = call->result_home;
	if (address) {
		(*result)->storage = STORED_IN_MEMORY;
		(*result)->address = address;
	} else {
		address = reserve(call, size, type_alignment(returns));
	}
	if (placement.by_reference)
		TRY(pass_result_address(call, address));
	for (size_t i = 0; i < arguments.count; i++)
		TRY(pass(call, arguments.items[i]));
	TRY(run(call, function, &placement, bytes));
	if (placement.by_reference &&
	    space_read(scope->evaluator->space, address, bytes, size) != size)
		return error_memory(address);
	return nullptr;
}

static struct error *allocate(struct scope *scope, struct type *type, uint64_t *address);

/* The arguments have their final types. */
static struct error *call_address(struct scope *scope, uint64_t function, bool is_variadic,
				  struct arguments arguments, struct type *returns,
				  struct value **result)
{
	TRY(check_callable(scope));
	struct space *space = scope->evaluator->space;
	/* An object that may point into itself has to stay where it is built. */
	uint64_t home = 0;
	if (!type_is_trivial(returns) &&
	    lookup_symbol(space, nullptr, "malloc", &(struct symbol){}))
		TRY(allocate(scope, returns, &home));
	const struct regs *regs;
	TRY(target_regs(space->target, scope->thread, &regs));
	struct outgoing call = {
		scope, convention_of(scope, described_at(space, function), is_variadic),
		.top = regs->value[space->arch->sp] - space->arch->red_zone, .result_home = home};
	struct error *error =
		lay_out_and_run(&call, code_pointer(space, function), arguments, returns, result);
	text_free(&call.stack);
	return error;
}

static struct error *call_with_word(struct scope *scope, uint64_t function, uint64_t word,
				    uint64_t *answer)
{
	struct value *argument = value_of_address(scope, word), *result;
	TRY(call_address(scope, function, false, (struct arguments){&argument, 1}, argument->type,
			 &result));
	return value_to_address(scope, result, answer);
}

/* The block is never freed. */
static struct error *allocate(struct scope *scope, struct type *type, uint64_t *address)
{
	struct symbol malloc;
	struct module *module = lookup_symbol(scope->evaluator->space, nullptr, "malloc", &malloc);
	if (!module)
		return error_failed("evaluation of this expression requires the program to have a "
				    "function \"malloc\".");
	uint64_t alignment = type_alignment(type);
	TRY(call_with_word(scope, malloc.address + module->bias, type_size(type) + alignment,
			   address));
	if (!*address)
		return error_failed("No memory available to program: call to malloc failed");
	*address = (*address + alignment - 1) / alignment * alignment;
	return nullptr;
}

struct error *value_in_target(struct scope *scope, struct value *value, struct value **result)
{
	*result = value;
	if (value->storage == STORED_IN_MEMORY || scope->types_only)
		return nullptr;
	if (!succeeded(check_callable(scope)))
		return error_failed(
			"evaluation of this expression requires the target program to be "
			"active");
	const uint8_t *bytes;
	uint64_t address = 0;
	TRY(value_bytes(scope, value, &bytes));
	TRY(allocate(scope, value->type, &address));
	*result = value_at(scope, value->type, address);
	return target_write(scope->evaluator->space->target, address, bytes,
			    type_size(value->type));
}

/* `parameter` is null where the function does not say. */
static struct error *convert_argument(struct scope *scope, struct type *function,
				      const struct member *parameter, struct value **argument)
{
	TRY(value_unreferenced(scope, *argument, argument));
	struct type *type = parameter ? parameter->type : (*argument)->type,
		    *plain = type_strip(type);
	if (plain->kind == TYPE_REFERENCE && !type_is_record(plain->target) &&
	    !type_same(plain->target, (*argument)->type))
		TRY(value_converted(scope, *argument, plain->target, argument));
	if (plain->kind == TYPE_REFERENCE && type_is_record(plain->target) &&
	    !value_base(scope, *argument, plain->target) &&
	    !value_base(scope, value_at(scope, plain->target, 0), (*argument)->type))
		return error_failed("The argument is not of the parameter's class, and no "
				    "constructor or conversion operator is called for it.");
	if (plain->kind == TYPE_REFERENCE)
		TRY(value_in_target(scope, *argument, argument));
	if (plain->kind == TYPE_FUNCTION)
		type = type_pointer_to(plain);
	if (plain->kind == TYPE_ARRAY && !plain->is_vector)
		type = type_pointer_to(plain->target);
	bool declared = (parameter && function->is_prototyped) || function->name;
	if (plain->kind == TYPE_FLOAT && plain->size == 4 && !declared)
		type = type_builtin(scope->evaluator, BUILTIN_DOUBLE);
	return value_converted(scope, *argument, type, argument);
}

/* Follows an indirect function to the one that its resolver picks, and refuses altered clones. */
static struct error *find_callee(struct scope *scope, uint64_t *address, struct type **type)
{
	struct space *space = scope->evaluator->space;
	struct symbol symbol;
	struct module *module =
		function_at(space, arch_code_address(space->arch, *address), &symbol);
	if (!module || scope->types_only)
		return nullptr;
	if (symbol.kind != SYMBOL_INDIRECT_FUNCTION)
		return is_altered_clone(module_binary(module), symbol.address)
			       ? error_failed(
					 "Cannot call %s: the compiler has changed how it takes "
					 "its arguments.",
					 symbol.name)
			       : nullptr;
	uint64_t capabilities = 0;
	TRY(check_callable(scope));
	target_auxv(space->target, AT_HWCAP, &capabilities);
	struct die *resolver = dwarf_function_at(module_binary(module), symbol.address);
	struct type *picks = type_strip(type_declared(scope->evaluator, resolver));
	if (picks->kind == TYPE_POINTER && type_strip(picks->target)->kind == TYPE_FUNCTION)
		*type = type_strip(picks->target);
	else if (resolver && (*type)->die == resolver)
		*type = type_builtin(scope->evaluator, BUILTIN_UNKNOWN_FUNCTION);
	return call_with_word(scope, *address, capabilities, address);
}

struct error *call_function(struct scope *scope, struct value *function, struct arguments arguments,
			    struct type *returns, struct value **result)
{
	TRY(value_decayed(scope, function, &function));
	struct type *pointer = type_strip(function->type);
	struct type *type = pointer->kind == TYPE_POINTER ? type_strip(pointer->target) : pointer;
	if (type->kind != TYPE_FUNCTION)
		return error_failed("Cannot perform a call on an expression of this type.");
	uint64_t address = 0, offset;
	TRY(value_to_address(scope, function, &address));
	const char *name = symbol_name_at(scope->evaluator->space, scope->arena, address, &offset);
	if (scope->doubt && !scope->types_only)
		return error_failed("Not calling with values from an UNRELIABLE frame: %s.",
				    scope->doubt);
	if (!scope->types_only)
		TRY(check_callable(scope));
	TRY(find_callee(scope, &address, &type));
	if (type_strip(type->target)->kind != TYPE_UNKNOWN)
		returns = type->target;
	else if (!returns)
		return error_failed("'%s' has unknown return type; cast the call to its declared "
				    "return type",
				    name ? name : "??");
	if (scope->types_only) {
		*result = value_at(scope, returns, 0);
		return nullptr;
	}
	struct members parameters = type_members(type);
	if (arguments.count < parameters.count)
		return error_failed("Too few arguments in function call.");
	if (arguments.count > parameters.count && type->is_prototyped && !type->is_variadic)
		return error_failed("Too many arguments in function call.");
	for (size_t i = 0; i < arguments.count; i++)
		TRY(convert_argument(scope, type,
				     i < parameters.count ? &parameters.items[i] : nullptr,
				     &arguments.items[i]));
	return call_address(scope, address, type_is_variadic(type), arguments, returns, result);
}
