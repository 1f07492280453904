/* info registers. */
#include "cli/commands/command.h"
#include "cli/session/values.h"

typedef VEC(int) register_list;

#define CLASS_BIT(class) (1U << (class))

enum {
	FLOATS = CLASS_BIT(REGISTER_FLOAT),
	VECTORS = CLASS_BIT(REGISTER_VECTOR),
	GENERAL = ~(FLOATS | VECTORS | CLASS_BIT(REGISTER_SYSTEM)) & 0xff,
	EVERYTHING = 0xff,
};

static void add_classes(const struct arch *arch, unsigned classes, register_list *list)
{
	/* GDB's order, which differs from DWARF's. */
	static const int x86_first[] = {X86_RAX, X86_RBX, X86_RCX, X86_RDX};
	for (int i = 0; i < arch->register_count; i++) {
		int reg =
			arch->id == ARCH_X86_64 && i < (int)COUNT_OF(x86_first) ? x86_first[i] : i;
		if (classes & CLASS_BIT(arch->registers[reg].class))
			VEC_PUSH(list, reg);
	}
}

static struct error *add_named(const struct arch *arch, const char *name, register_list *list)
{
	unsigned classes = strcmp(name, "general") == 0  ? GENERAL
			   : strcmp(name, "float") == 0  ? FLOATS
			   : strcmp(name, "vector") == 0 ? VECTORS
			   : strcmp(name, "system") == 0 ? CLASS_BIT(REGISTER_SYSTEM)
			   : strcmp(name, "all") == 0    ? EVERYTHING
							 : 0;
	add_classes(arch, classes, list);
	if (classes)
		return nullptr;
	int reg = arch_register_named(arch, name + (*name == '$'));
	if (reg == NO_REGISTER)
		return error_failed("Invalid register `%s'", name);
	VEC_PUSH(list, reg);
	return nullptr;
}

/* A register's bytes in a frame; false if they are not known there. */
static bool read_in_frame(struct session *session, struct stack *stack, size_t index, int reg,
			  uint8_t *bytes)
{
	const struct arch *arch = session->space->arch;
	size_t size = arch->registers[reg].size;
	if (reg < arch->general_count) {
		struct regs regs;
		stack_regs(stack, index, &regs);
		store_le(bytes, size, regs.value[reg]);
		return regs_has(&regs, reg);
	}
	struct register_home home = stack_register_home(stack, index, reg);
	if (home.kind == HOME_REGISTER)
		return target_read_register(session->target, session->thread, home.reg, bytes);
	return home.kind == HOME_MEMORY && size <= 8 &&
	       space_read(session->space, home.value, bytes, size) == size;
}

static void format_raw(const uint8_t *bytes, size_t size, struct text *text)
{
	while (size > 1 && !bytes[size - 1])
		size--;
	text_printf(text, "0x%x", bytes[--size]);
	while (size)
		text_printf(text, "%02x", bytes[--size]);
}

static const char *register_name(const struct target *target, int reg)
{
	return target->cortex_m && reg == ARM_CPSR ? "xpsr" : target->arch->registers[reg].name;
}

/* Whether a listing leaves the register out when the target lacks it. */
static bool is_optional(const struct arch *arch, int reg, unsigned classes)
{
	return arch->registers[reg].class == REGISTER_SYSTEM ||
	       (reg >= arch->general_count && classes == GENERAL);
}

/* `raw` is null if the value is not known. */
static void print_register(struct cli *cli, int reg, const char *raw)
{
	const struct register_info *info = &cli->session->space->arch->registers[reg];
	out_printf(cli->out, "%-14s ", register_name(cli->session->target, reg));
	if (!raw) {
		out_styled(cli->out, STYLE_NOTE,
			   cli->session->level ? "<not saved>" : "<unavailable>");
		out_text(cli->out, "\n");
		return;
	}
	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(cli->session, &arena);
	AUTO_TEXT struct text natural = {};
	register_format(&scope, reg, &natural);
	if (info->class == REGISTER_VECTOR)
		out_printf(cli->out, "%s\n", text_string(&natural));
	else if (info->class == REGISTER_FLOAT)
		out_printf(cli->out, "%-19s (raw %s)\n", text_string(&natural), raw);
	else
		out_printf(cli->out, "%-19s %s\n", raw, text_string(&natural));
}

static struct error *show_registers(struct cli *cli, const char *arguments, unsigned classes)
{
	struct session *session = cli->session;
	if (!session->thread)
		return error_failed("The program has no registers now.");
	const struct arch *arch = session->space->arch;
	AUTO_VEC register_list list = {};
	bool named = *arguments;
	if (!named)
		add_classes(arch,
			    classes | (session->target->cortex_m ? CLASS_BIT(REGISTER_SYSTEM) : 0),
			    &list);
	while (*arguments) {
		AUTO_FREE char *name = take_word(&arguments);
		TRY(add_named(arch, name, &list));
	}
	struct trace *trace;
	struct source_frame frame;
	TRY(session_trace(session, session->thread, &trace));
	TRY(session_frame(session, session->thread, session->level, &frame));
	if (frame.machine->doubt)
		report_warning(&cli->reporter, "this frame is unreliable: %s",
			       frame.machine->doubt);

	json_t *values = cli->out->json ? json_object() : nullptr;
	VEC_EACH(reg, &list) {
		uint8_t bytes[REGISTER_BYTES_MAX] = {};
		AUTO_TEXT struct text raw = {};
		if (read_in_frame(session, trace_stack(trace), frame.machine->index, *reg, bytes))
			format_raw(bytes, arch->registers[*reg].size, &raw);
		else if (!named && is_optional(arch, *reg, classes))
			continue;
		if (values)
			json_object_set_new(values, register_name(session->target, *reg),
					    json_text(raw.data));
		else
			print_register(cli, *reg, raw.data);
	}
	if (values)
		out_json(cli->out, json_pack("{sisIso}", "thread", session->thread->number, "level",
					     (json_int_t)session->level, "registers", values));
	return nullptr;
}

static struct error *info_registers(struct cli *cli, const char *arguments)
{
	return show_registers(cli, arguments, GENERAL);
}

static struct error *info_all_registers(struct cli *cli, const char *arguments)
{
	return show_registers(cli, arguments, EVERYTHING);
}

static void complete_registers(struct cli *cli, struct completions *completions)
{
	const struct arch *arch = cli->session->space->arch;
	for (int reg = 0; arch && reg < arch->register_count; reg++)
		completions_offer(completions, arch->registers[reg].name);
}

static const struct command commands[] = {
	{.name = "info registers",
	 .aliases = "info r",
	 .run = info_registers,
	 .usage = "[NAME | general | float | vector | system | all]...",
	 .help = "Show the registers of the selected frame.",
	 .complete = complete_registers,
	 .flags = COMMAND_REPEATS},
	{.name = "info all-registers",
	 .run = info_all_registers,
	 .usage = "[NAME...]",
	 .help = "Show the floating-point, vector and system registers too.",
	 .complete = complete_registers},
	{0},
};
static const struct topic registers = {"data", "Examining data", commands, nullptr};
REGISTER(topic, registers);
