/* An architecture, then a DWARF expression. */
#include "frames/unwind/expression.h"
#include "tests/fuzz/fuzz.h"

struct world {
	const struct arch *arch;
	struct bytes code;
};

static bool read_register(void *context, int reg, void *buffer)
{
	memset(buffer, reg, ((struct world *)context)->arch->registers[reg].size);
	return reg % 5;
}

static bool read_memory([[maybe_unused]] void *context, uint64_t address, void *buffer, size_t size)
{
	memset(buffer, (uint8_t)address, size);
	return address % 7;
}

static bool some_address([[maybe_unused]] void *context, uint64_t *address)
{
	*address = FUZZ_BASE;
	return true;
}

static bool address_by_number([[maybe_unused]] void *context, uint64_t number, uint64_t *address)
{
	*address = ~number;
	return number % 3;
}

static bool value_by_number(void *context, uint64_t number, void *buffer)
{
	return read_memory(context, number, buffer, OPERAND_BYTES_MAX);
}

static bool entry_value(void *context, int reg, bool pointee, void *buffer)
{
	return value_by_number(context, reg + pointee, buffer);
}

static bool base_type([[maybe_unused]] void *context, uint64_t offset, unsigned *encoding,
		      uint64_t *size)
{
	*encoding = offset & 15;
	*size = offset >> 4;
	return true;
}

static bool procedure(void *context, uint64_t offset, [[maybe_unused]] bool within_unit,
		      struct bytes *code)
{
	struct bytes whole = ((struct world *)context)->code;
	*code = (struct bytes){whole.data + offset % whole.size, whole.size - offset % whole.size};
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct expression_ops ops = {
		.read_register = read_register,
		.read_memory = read_memory,
		.frame_base = some_address,
		.cfa = some_address,
		.thread_local_address = address_by_number,
		.entry_value = entry_value,
		.parameter_value = value_by_number,
		.variable_value = value_by_number,
		.indexed_address = address_by_number,
		.base_type = base_type,
		.procedure = procedure,
	};
	struct cursor input = cursor_over((struct bytes){data, size});
	struct world world = {.arch = fuzz_arch(&input)};
	world.code = (struct bytes){input.at, cursor_left(&input)};
	struct expression_scope scope = {.arch = world.arch, .ops = &ops, .context = &world};
	AUTO_ARENA struct arena arena = {};
	struct pieces pieces;
	struct operand value;
	bool available;
	error_destroy(expression_locate(&scope, world.code, &arena, &pieces));
	error_destroy(expression_compute(&scope, world.code, &value, &available));
	return 0;
}
