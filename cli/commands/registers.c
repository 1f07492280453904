/* info registers. */
#include "cli/commands/command.h"
#include "cli/session/values.h"

struct listed {
	const char *name;
	enum register_class class;
	struct value *value;
	bool optional; /* a listing leaves it out where it is not known */
};

struct register_list {
	struct scope *scope;
	const struct target *target;
	VEC(struct listed) registers;
};

static void register_list_free(struct register_list *list)
{
	VEC_FREE(&list->registers);
}

#define CLASS_BIT(class) (1U << (class))

enum {
	FLOATS = CLASS_BIT(REGISTER_FLOAT),
	VECTORS = CLASS_BIT(REGISTER_VECTOR),
	SYSTEM = CLASS_BIT(REGISTER_SYSTEM),
	GENERAL = ~(FLOATS | VECTORS | SYSTEM) & 0xff,
	EVERYTHING = 0xff,
};

static struct error *add_register(struct register_list *list, int reg, bool optional)
{
	const struct register_info *info = &list->target->arch->registers[reg];
	bool is_xpsr = list->target->cortex_m && reg == ARM_CPSR;
	struct listed listed = {is_xpsr ? "xpsr" : info->name, info->class, .optional = optional};
	TRY(value_of_register(list->scope, reg, &listed.value));
	VEC_PUSH(&list->registers, listed);
	return nullptr;
}

/* Of the `optional` classes, those that are not among the general registers may be left out. */
static struct error *add_classes(struct register_list *list, unsigned classes, unsigned optional)
{
	/* GDB's order, which differs from DWARF's. */
	static const int x86_first[] = {X86_RAX, X86_RBX, X86_RCX, X86_RDX};
	const struct arch *arch = list->target->arch;
	for (int i = 0; i < arch->register_count; i++) {
		int reg =
			arch->id == ARCH_X86_64 && i < (int)COUNT_OF(x86_first) ? x86_first[i] : i;
		unsigned class = CLASS_BIT(arch->registers[reg].class);
		if (classes & class)
			TRY(add_register(list, reg,
					 optional & class && reg >= arch->general_count));
	}
	return nullptr;
}

static struct error *add_named(struct register_list *list, const char *name)
{
	unsigned classes = strcmp(name, "general") == 0  ? GENERAL
			   : strcmp(name, "float") == 0  ? FLOATS
			   : strcmp(name, "vector") == 0 ? VECTORS
			   : strcmp(name, "system") == 0 ? SYSTEM
			   : strcmp(name, "all") == 0    ? EVERYTHING
							 : 0;
	if (classes)
		return add_classes(list, classes, 0);
	const char *bare = name + (*name == '$');
	int reg = arch_register_named(list->target->arch, bare);
	if (reg != NO_REGISTER)
		return add_register(list, reg, false);
	struct listed part = {.name = arena_string(list->scope->arena, bare)};
	TRY(value_of_register_named(list->scope, bare, &part.value));
	if (!part.value)
		return error_failed("Invalid register `%s'", name);
	struct type *type = value_type(part.value);
	part.class = !type_is_scalar(type)      ? REGISTER_VECTOR
		     : type->kind == TYPE_FLOAT ? REGISTER_FLOAT
						: REGISTER_INTEGER;
	VEC_PUSH(&list->registers, part);
	return nullptr;
}

/* Adds nothing if it is not known. */
static void format_raw(struct scope *scope, struct value *value, struct text *text)
{
	const uint8_t *bytes;
	if (!succeeded(value_bytes(scope, value, &bytes)))
		return;
	text_add(text, "0x");
	integer_format_bytes((struct bytes){bytes, type_size(value_type(value))}, false, 16, text);
}

/* `raw` is null if the value is not known. */
static void print_register(struct cli *cli, struct scope *scope, const struct listed *listed,
			   const char *raw)
{
	out_printf(cli->out, "%-14s ", listed->name);
	if (!raw) {
		out_styled(cli->out, STYLE_NOTE, scope->level ? "<not saved>" : "<unavailable>");
		out_text(cli->out, "\n");
		return;
	}
	AUTO_TEXT struct text natural = {};
	register_format(scope, listed->value, &natural);
	if (listed->class == REGISTER_VECTOR)
		out_printf(cli->out, "%s\n", text_string(&natural));
	else if (listed->class == REGISTER_FLOAT)
		out_printf(cli->out, "%-19s (raw %s)\n", text_string(&natural), raw);
	else
		out_printf(cli->out, "%-19s %s\n", raw, text_string(&natural));
}

static struct error *show_registers(struct cli *cli, const char *arguments, unsigned classes)
{
	struct session *session = cli->session;
	if (!session->thread)
		return error_failed("The program has no registers now.");
	struct source_frame frame;
	TRY(session_frame(session, session->thread, session->level, &frame));
	if (frame.machine->doubt)
		report_warning(&cli->reporter, "this frame is unreliable: %s",
			       frame.machine->doubt);

	AUTO_ARENA struct arena arena = {};
	struct scope scope = session_selected_scope(session, &arena);
	CLEANUP(register_list_free) struct register_list list = {&scope, .target = session->target};
	if (!*arguments)
		TRY(add_classes(&list, classes | (session->target->cortex_m ? SYSTEM : 0),
				classes == GENERAL ? EVERYTHING : SYSTEM));
	while (*arguments) {
		AUTO_FREE char *name = take_word(&arguments);
		TRY(add_named(&list, name));
	}

	json_t *values = cli->out->json ? json_object() : nullptr;
	VEC_EACH(listed, &list.registers) {
		AUTO_TEXT struct text raw = {};
		format_raw(&scope, listed->value, &raw);
		if (!raw.length && listed->optional)
			continue;
		if (values)
			json_object_set_new(values, listed->name, json_text(raw.data));
		else
			print_register(cli, &scope, listed, raw.data);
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
