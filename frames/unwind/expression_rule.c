/* The scope in which an unwind rule's expression runs: one frame's registers, and memory. */
#include "frames/unwind/expression.h"
#include "frames/unwind/unwinder.h"

struct callee {
	struct space *space;
	const struct foothold *foothold;
};

static bool read_register(void *context, int reg, void *buffer)
{
	const struct callee *callee = context;
	uint64_t value;
	if (!foothold_register(callee->space, callee->foothold, reg, &value))
		return false;
	store_le(buffer, callee->space->arch->registers[reg].size, value);
	return true;
}

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
	const struct callee *callee = context;
	return space_read(callee->space, address, buffer, size) == size;
}

bool expression_for_rule(struct space *space, const struct row *row, const struct rule *rule,
			 const struct foothold *here, const uint64_t *cfa, uint64_t *result)
{
	static const struct expression_ops ops = {.read_register = read_register,
						  .read_memory = read_memory};
	struct callee callee = {space, here};
	struct expression_scope scope = {.arch = space->arch,
					 .ops = &ops,
					 .context = &callee,
					 .bias = row->bias,
					 .pushed = cfa};
	struct bytes code = {rule->expression, rule->expression_size};
	struct operand value;
	bool available;
	if (!succeeded(expression_compute(&scope, code, &value, &available)) || !available)
		return false;
	*result = operand_integer(&value);
	return true;
}
