/* info frame: how a frame's caller was found, and why not otherwise. */
#include "cli/commands/command.h"
#include "cli/commands/frames.h"
#include "cli/frame_view.h"

#include <inttypes.h>

struct explanation {
	const struct arch *arch;
	struct trace *trace;
	struct stack *stack;
	struct source_frame frame;
	size_t index;               /* of the machine frame */
	const struct frame *caller; /* may be null */
	struct step_report step;
};

/* Where the frame keeps one of its caller's registers; false unless it is in memory. */
static bool saved_at(const struct explanation *it, const struct rule *rule, uint64_t *address)
{
	if (!it->caller || (rule->kind != RULE_AT && rule->kind != RULE_AT_EXPRESSION))
		return false;
	struct register_home home = stack_register_home(it->stack, it->index + 1, rule->reg);
	*address = home.value;
	return home.kind == HOME_MEMORY;
}

static const char *register_name(const struct explanation *it, const struct rule *rule)
{
	return it->arch->registers[rule->reg].name;
}

static json_t *rule_json(const struct explanation *it, const struct rule *rule)
{
	AUTO_TEXT struct text text = {};
	rule_format(it->arch, rule, &text);
	return json_text(text_string(&text));
}

static json_t *unwind_json(const struct explanation *it)
{
	const struct row *row = it->step.row;
	if (!row)
		return nullptr;
	json_t *rules = json_object();
	for (const struct rule *rule = row->rules; rule < row->rules + row->count; rule++)
		json_object_set_new(rules, register_name(it, rule), rule_json(it, rule));
	return json_pack("{sssoso}", "method", method_name(it->step.method), "cfa",
			 rule_json(it, &row->cfa), "registers", rules);
}

static void print_json(struct cli *cli, const struct explanation *it)
{
	const struct row *row = it->step.row;
	json_t *saved = json_object(), *passed_over = json_object();
	uint64_t address;
	for (int i = 0; row && i < row->count; i++)
		if (saved_at(it, &row->rules[i], &address))
			json_object_set_new(saved, register_name(it, &row->rules[i]),
					    json_address(address));
	for (enum method method = 0; method < METHOD_COUNT; method++)
		if (it->step.passed_over[method])
			json_object_set_new(passed_over, method_name(method),
					    json_text(it->step.passed_over[method]));
	bool has_cfa = stack_cfa(it->stack, it->index, &address);
	out_json(cli->out,
		 json_pack("{sisoso?so?so?soso}", "thread", cli->session->thread->number, "frame",
			   frame_json(cli, &it->frame), "cfa",
			   has_cfa ? json_address(address) : nullptr, "saved_pc",
			   it->caller ? json_address(it->caller->pc) : nullptr, "unwind",
			   unwind_json(it), "saved_registers", saved, "passed_over", passed_over));
}

static void print_heading(struct output *out, const struct explanation *it)
{
	const struct place *place = it->frame.place;
	const char *pc = it->arch->registers[it->arch->pc].name;
	uint64_t cfa;
	out_printf(out, "Stack level %zu, frame at ", it->frame.level);
	if (stack_cfa(it->stack, it->index, &cfa))
		out_address(out, cfa, 0);
	else
		out_text(out, "an unknown address");
	out_printf(out, ":\n %s = ", pc);
	out_address(out, it->frame.pc, 0);
	if (place->function) {
		out_text(out, " in ");
		out_styled(out, STYLE_FUNCTION, place->function);
	}
	if (place->file) {
		out_text(out, " (");
		out_styled(out, STYLE_FILE, place->file);
		out_printf(out, ":%u)", place->line);
	}
	out_printf(out, "; saved %s = ", pc);
	if (it->caller)
		out_address(out, it->caller->pc, 0);
	else
		out_styled(out, STYLE_NOTE, "<not saved>");
	out_text(out, "\n");
}

static void print_neighbours(struct output *out, const struct explanation *it)
{
	uint64_t cfa;
	struct source_frame other;
	if (it->frame.kind == FRAME_INLINE)
		out_printf(out, " inlined into frame %zu\n", it->frame.level + 1);
	else if (it->frame.kind == FRAME_TAIL_CALL)
		out_text(out, " tail call frame; what follows describes its caller\n");
	else if (trace_frame(it->trace, it->frame.level + 1, &other) &&
		 stack_cfa(it->stack, other.machine->index, &cfa))
		out_printf(out, " called by frame at 0x%" PRIx64 "\n", cfa);
	if (it->frame.level && trace_frame(it->trace, it->frame.level - 1, &other) &&
	    stack_cfa(it->stack, other.machine->index, &cfa))
		out_printf(out, " caller of frame at 0x%" PRIx64 "\n", cfa);
}

static void print_trust(struct cli *cli, const struct explanation *it)
{
	struct frame_view view;
	frame_view_of(cli->session->space, cli->session->unwinder, &it->frame, &view);
	out_printf(cli->out, " Found by: %s, ", method_name(view.method));
	if (view.doubt) {
		out_styled(cli->out, STYLE_WARNING, "UNRELIABLE");
		out_line(cli->out, ": %s", view.doubt);
	} else {
		out_text(cli->out, "reliable\n");
	}
	if (view.position != POSITION_UNKNOWN)
		out_printf(cli->out, " Position: %s\n", position_name(view.position));
}

static void print_row(struct output *out, const struct explanation *it)
{
	const struct row *row = it->step.row;
	if (!row || row->outermost) {
		const char *detail = nullptr;
		if (!row)
			stack_end(it->stack, &detail);
		out_line(out, " No caller: %s", detail ? detail : "this is the outermost frame");
		return;
	}
	AUTO_TEXT struct text rules = {}, saved = {};
	rule_format(it->arch, &row->cfa, &rules);
	for (const struct rule *rule = row->rules; rule < row->rules + row->count; rule++) {
		text_printf(&rules, ", %s %s", register_name(it, rule),
			    rule->kind == RULE_VALUE || rule->kind == RULE_VALUE_EXPRESSION ? "= "
											    : "");
		rule_format(it->arch, rule, &rules);
		uint64_t address;
		if (saved_at(it, rule, &address))
			text_printf(&saved, "%s%s at 0x%" PRIx64, saved.length ? ", " : "",
				    register_name(it, rule), address);
	}
	out_printf(out, " Caller found by: %s\n Rule: cfa = %s\n", method_name(it->step.method),
		   text_string(&rules));
	if (saved.length)
		out_printf(out, " Saved registers:\n  %s\n", saved.data);
}

static void print_passed_over(struct output *out, const struct explanation *it)
{
	const char *heading = " Passed over:\n";
	for (enum method method = 0; method < METHOD_COUNT; method++) {
		if (!it->step.passed_over[method])
			continue;
		out_text(out, heading);
		out_line(out, "  %s: %s", method_name(method), it->step.passed_over[method]);
		heading = "";
	}
}

static struct error *info_frame(struct cli *cli, const char *arguments)
{
	struct session *session = cli->session;
	size_t selected = session->level;
	TRY(select_frame(cli, arguments));
	size_t level = session->level;
	session->level = selected;

	struct explanation it = {.arch = session->space->arch};
	TRY(session_frame(session, session->thread, level, &it.frame));
	TRY(session_trace(session, session->thread, &it.trace));
	it.stack = trace_stack(it.trace);
	it.index = it.frame.machine->index;
	it.caller = stack_frame(it.stack, it.index + 1);
	stack_explain(it.stack, it.index, &it.step);
	if (cli->out->json) {
		print_json(cli, &it);
		return nullptr;
	}
	print_heading(cli->out, &it);
	print_neighbours(cli->out, &it);
	print_trust(cli, &it);
	print_row(cli->out, &it);
	print_passed_over(cli->out, &it);
	return nullptr;
}

static const struct command commands[] = {
	{.name = "info frame",
	 .aliases = "info f",
	 .run = info_frame,
	 .usage = "[[level] N | function NAME | address ADDRESS]",
	 .help = "Describe a frame, and how its caller was found.\n"
		 "It shows the rule that was used, where each register is saved, and why other\n"
		 "methods were passed over.",
	 .flags = COMMAND_REPEATS},
	{0},
};
static const struct topic frame_details = {"stack", "Examining the stack", commands, nullptr};
REGISTER(topic, frame_details);
