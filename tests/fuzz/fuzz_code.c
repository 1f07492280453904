/*
 * An architecture, a status word and a 16-bit PC offset, then code. The stack and registers point
 * into the code and the stack by turns, so that most words look worth following.
 */
#include "disasm/decoder.h"
#include "frames/unwind/stack.h"
#include "tests/fuzz/fuzz.h"

enum {
	STACK = 0x800000,
	STACK_BYTES = 256,
};

struct machine {
	struct target target;
	struct bytes code;
	struct regs regs;
	uint8_t stack[STACK_BYTES];
};

static struct bytes view(struct target *target, uint64_t address)
{
	struct machine *machine = (struct machine *)target;
	if (address - FUZZ_BASE < machine->code.size)
		return (struct bytes){machine->code.data + (address - FUZZ_BASE),
				      machine->code.size - (address - FUZZ_BASE)};
	if (address - STACK < STACK_BYTES)
		return (struct bytes){machine->stack + (address - STACK),
				      STACK_BYTES - (address - STACK)};
	return (struct bytes){};
}

static size_t read_memory(struct target *target, uint64_t address, void *buffer, size_t size)
{
	struct bytes bytes = view(target, address);
	if (bytes.size)
		memcpy(buffer, bytes.data, MIN(size, bytes.size));
	return MIN(size, bytes.size);
}

static struct error *read_regs(struct target *target, [[maybe_unused]] struct thread *thread,
			       struct regs *regs)
{
	*regs = ((struct machine *)target)->regs;
	return nullptr;
}

static struct error *read_layout(struct target *target, struct layout *layout)
{
	size_t size = ((struct machine *)target)->code.size;
	VEC_PUSH(&layout->mappings, (struct mapping){FUZZ_BASE, FUZZ_BASE + size, 0,
						     MAPPING_READ | MAPPING_EXECUTE, nullptr});
	VEC_PUSH(&layout->mappings, (struct mapping){STACK, STACK + STACK_BYTES, 0,
						     MAPPING_READ | MAPPING_WRITE, nullptr});
	return nullptr;
}

static void destroy([[maybe_unused]] struct target *target)
{
}

static uint64_t likely_pointer(const struct machine *machine, size_t index)
{
	uint64_t noise = load_le(machine->code.data + index * 2 % (machine->code.size - 1), 2);
	return index % 4 == 3 ? STACK + noise % STACK_BYTES / 8 * 8
			      : FUZZ_BASE + noise % MAX(machine->code.size, 1);
}

static struct target *machine_create(struct cursor *input)
{
	static const struct target_ops ops = {.destroy = destroy,
					      .read = read_memory,
					      .view = view,
					      .read_regs = read_regs,
					      .read_layout = read_layout};
	struct machine *machine = NEW(struct machine);
	target_init(&machine->target, &ops, TARGET_CORE, nullptr);
	const struct arch *arch = machine->target.arch = fuzz_arch(input);
	uint32_t status = cursor_u32(input), offset = cursor_u16(input);
	machine->code = (struct bytes){input->at, cursor_left(input)};
	for (size_t i = 0; i < STACK_BYTES / arch->word_size; i++)
		store_le(machine->stack + i * arch->word_size, arch->word_size,
			 likely_pointer(machine, i));
	for (int reg = 0; reg < arch->general_count; reg++)
		regs_set(&machine->regs, reg, likely_pointer(machine, reg));
	machine->regs.value[arch->status] = status;
	machine->regs.value[arch->sp] = STACK;
	machine->regs.value[arch->pc] = FUZZ_BASE + offset % MAX(machine->code.size, 1);
	machine->target.event_thread = target_add_thread(&machine->target, 1);
	return &machine->target;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over((struct bytes){data, size});
	if (size < 16)
		return 0;
	struct target *target = machine_create(&input);
	struct store *store = store_create(nullptr);
	struct space *space = space_create(store, nullptr);
	error_destroy(space_set_target(space, target));
	struct unwinder *unwinder = unwinder_create(space);
	struct stack *stack;
	if (!succeeded(stack_create(unwinder, target->event_thread, &stack)))
		abort();

	const struct frame *top = stack_frame(stack, 0);
	AUTO_TEXT struct text text = {};
	struct span bounds;
	decoder_format(unwinder_decoder(unwinder),
		       (struct code_point){top->pc, top->isa, thumb_it_state(load_le(data + 1, 4))},
		       view(target, top->pc), size % 2, &text);
	unwinder_position(unwinder, top->pc, top->isa);
	unwinder_function(unwinder, top->pc, top->isa, &bounds);
	for (size_t index = 1; index < 4 && stack_frame(stack, index); index++)
		stack_register_home(stack, index, target->arch->sp);

	stack_destroy(stack);
	unwinder_destroy(unwinder);
	space_destroy(space);
	store_destroy(store);
	target_destroy(target);
	return 0;
}
