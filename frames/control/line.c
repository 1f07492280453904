/* Stepping by source lines, through inlined code, calls, tail calls and returns. */
#include "frames/control/engine.h"
#include "symbols/dwarf/lines.h"
#include "symbols/symtab.h"

enum {
	THUNK_INSTRUCTIONS_MAX = 8,
};

enum verdict {
	GO_ON,
	ADOPT, /* the middle of another line, which becomes the one to step out of */
	STOP,
};

struct judgement {
	enum verdict verdict;
	size_t depth; /* among the address's places: the scope to adopt, or to show on stopping */
};

/* The row at a target address, with target addresses. */
static bool row_at(struct space *space, uint64_t address, struct line_row *row)
{
	struct module *module = space_module_at(space, address);
	struct binary *binary = module ? module_binary(module) : nullptr;
	if (!binary || !lines_at(binary, address - module->bias, row))
		return false;
	row->address += module->bias;
	row->end += module->bias;
	return true;
}

bool same_scope(const struct place *left, const struct place *right)
{
	if (left->die.dwarf || right->die.dwarf)
		return left->die.dwarf == right->die.dwarf && left->die.offset == right->die.offset;
	return left->entry == right->entry;
}

/* The place's index among `places`, or their count. */
static size_t depth_of(struct places places, const struct place *place)
{
	size_t depth = 0;
	while (depth < places.count && !same_scope(&places.items[depth], place))
		depth++;
	return depth;
}

size_t inlines_starting_at(struct space *space, uint64_t address)
{
	struct places places = space_places(space, address);
	if (places.count == 1)
		return 0;
	struct places before = space_places(space, address - 1);
	uint64_t in_file = address - space_module_at(space, address)->bias;
	size_t count = 0;
	while (count + 1 < places.count && (places.items[count].entry == in_file ||
					    depth_of(before, &places.items[count]) == before.count))
		count++;
	return count;
}

static bool is_line(const struct line_scope *scope, const char *path, unsigned line)
{
	return line == scope->line && path && scope->path && strcmp(path, scope->path) == 0;
}

static bool in_function(const struct line_scope *scope, struct places places)
{
	return same_scope(&places.items[places.count - 1],
			  &scope->places.items[scope->places.count - 1]);
}

static bool is_skipped(struct controller *control, const struct place *place)
{
	return skips_match(&control->host.settings->skips, place);
}

/* Whether `step` stops in the function at an address. */
static bool is_worth_entering(struct controller *control, uint64_t address)
{
	struct line_row row;
	if (!row_at(control->space, address, &row))
		return false;
	struct places places = space_places(control->space, address);
	return !is_skipped(control, &places.items[places.count - 1]);
}

/* For an address in a copy that is inlined into `places.items[depth]`. */
static struct judgement judge_inlined(struct controller *control, uint64_t address,
				      struct places places, size_t depth)
{
	const struct plan *plan = &control->plan;
	const struct place *call = &places.items[depth];
	size_t starting = inlines_starting_at(control->space, address);
	bool enters = plan->kind == MOVE_STEP && !is_skipped(control, call - 1);
	if (starting < depth)
		return (struct judgement){enters ? STOP : GO_ON, starting};
	if (!is_line(&plan->scope, call->path, call->line))
		return (struct judgement){STOP, depth};
	return (struct judgement){enters ? STOP : GO_ON, depth - 1};
}

/* What it would mean for the plan's frame to come to `address`. */
static struct judgement judge(struct controller *control, uint64_t address)
{
	const struct plan *plan = &control->plan;
	const struct line_scope *scope = &plan->scope;
	struct places places = space_places(control->space, address);
	/* Having left an inlined copy, we are in the scope that it was inlined into. */
	size_t from = scope->depth, depth = places.count;
	while (from < scope->places.count &&
	       (depth = depth_of(places, &scope->places.items[from])) == places.count)
		from++;
	if (depth == places.count)
		return (struct judgement){STOP, 0};
	if (plan->kind == MOVE_FINISH)
		return (struct judgement){from == scope->depth ? GO_ON : STOP,
					  MIN(depth, inlines_starting_at(control->space, address))};
	if (address >= plan->behind.start && address < plan->behind.end)
		return (struct judgement){GO_ON, 0};
	if (depth)
		return judge_inlined(control, address, places, depth);

	struct line_row row;
	if (!row_at(control->space, address, &row))
		return (struct judgement){STOP, 0};
	/* An instruction that was moved ahead of its statement must not make us pass that. */
	if (!row.line || !row.is_stmt || is_line(scope, row.file->path, row.line))
		return (struct judgement){GO_ON, 0};
	return (struct judgement){row.address == address ? STOP : ADOPT, 0};
}

/* A C++ thunk adjusts `this` and jumps to the method, unless that was inlined into it. */
static bool is_thunk(struct controller *control, const struct symbol *symbol, uint64_t bias)
{
	if (strncmp(symbol->name, "_ZTh", 4) != 0 && strncmp(symbol->name, "_ZTv", 4) != 0)
		return false;
	struct code_point point = pointed_code(control, (symbol->address + bias) | symbol->thumb);
	struct instruction instruction;
	for (int i = 0; i < THUNK_INSTRUCTIONS_MAX && lift_at(control, point, &instruction); i++) {
		if (instruction.control != CONTROL_NEXT)
			return instruction.control == CONTROL_JUMP &&
			       instruction.condition == COND_ALWAYS;
		point = point_after(&instruction);
	}
	return false;
}

/* A PLT entry, a linker's veneer, a thunk, or the loader binding a symbol. */
static bool is_stub(struct controller *control, uint64_t address)
{
	struct module *module = space_module_at(control->space, address);
	struct binary *binary = module ? module_binary(module) : nullptr;
	if (!binary)
		return false;
	const struct section *section = binary_section_at(binary, address - module->bias);
	if (section &&
	    (strncmp(section->name, ".plt", 4) == 0 || strcmp(section->name, ".iplt") == 0))
		return true;
	if (module->is_loader && control->plan.phase == PHASE_STUB)
		return true;
	struct symbol symbol;
	if (!symtab_at(binary, address - module->bias, &symbol))
		return false;
	if (is_thunk(control, &symbol, module->bias))
		return true;
	return strncmp(symbol.name, "__", 2) == 0 &&
	       (strstr(symbol.name, "_veneer") || strstr(symbol.name, "_from_thumb") ||
		strstr(symbol.name, "_from_arm") || strstr(symbol.name, "Thunk_"));
}

static bool in_line(struct controller *control, uint64_t address)
{
	return judge(control, address).verdict == GO_ON;
}

static bool line_enters(struct controller *control, const struct instruction *call)
{
	return control->plan.kind == MOVE_STEP &&
	       (call->control == CONTROL_CALL_INDIRECT || is_stub(control, call->target) ||
		is_worth_entering(control, call->target));
}

static bool never_enters([[maybe_unused]] struct controller *control,
			 [[maybe_unused]] const struct instruction *call)
{
	return false;
}

struct error *line_explore(struct controller *control, struct thread *thread)
{
	static const struct region line = {in_line, line_enters};
	control->plan.phase = PHASE_LINE;
	control->plan.back = (struct return_point){};
	return explore(control, thread, &line);
}

static struct line_scope scope_at(struct space *space, uint64_t address, size_t depth)
{
	struct places places = space_places(space, address);
	depth = MIN(depth, places.count - 1);
	return (struct line_scope){places, depth, places.items[depth].path,
				   places.items[depth].line};
}

static struct error *run_to_caller(struct controller *control, struct thread *thread)
{
	struct return_point back = control->plan.back;
	if (!back.point.address)
		TRY(caller_of(control, thread, &back));
	plan_return(control, back);
	return nullptr;
}

struct error *line_begin(struct controller *control, struct thread *thread,
			 const struct source_frame *frame)
{
	struct plan *plan = &control->plan;
	uint64_t address = frame_address(frame->machine);
	struct line_row row;
	if (!row_at(control->space, address, &row) || frame->kind == FRAME_SIGNAL) {
		TRY(run_to_caller(control, thread));
		if (frame->kind != FRAME_SIGNAL)
			notice(control, "Single stepping until exit from function %s,",
			       frame->place->function ? frame->place->function : "??");
		if (frame->kind != FRAME_SIGNAL)
			notice(control, "which has no line number information.");
		return nullptr;
	}
	struct places places = space_places(control->space, address);
	plan->scope = scope_at(control->space, address, depth_of(places, frame->place));
	if (plan->kind == MOVE_STEP && plan->scope.depth &&
	    !is_skipped(control, &places.items[plan->scope.depth - 1])) {
		plan_finish(control, HALT_STEPPED, plan->scope.depth - 1);
		return nullptr;
	}
	if (plan->kind == MOVE_UNTIL && frame->module)
		plan->behind = (struct span){
			places.items[places.count - 1].entry + frame->module->bias, row.end};
	if (!frame->machine->index)
		return line_explore(control, thread);
	struct return_point back;
	TRY(return_point_of(frame->machine, &back));
	plan_return(control, back);
	return nullptr;
}

struct error *line_enter(struct controller *control, struct thread *thread)
{
	static const struct region stub = {is_stub, never_enters};
	struct plan *plan = &control->plan;
	struct code_point point;
	TRY(thread_point(control, thread, &point, nullptr));
	if (plan->kind != MOVE_STEP)
		return run_to_caller(control, thread);
	if (is_stub(control, point.address)) {
		plan->phase = PHASE_STUB;
		return explore(control, thread, &stub);
	}
	if (control->modules_stale && !space_module_at(control->space, point.address))
		refresh_modules(control);
	if (!is_worth_entering(control, point.address))
		return run_to_caller(control, thread);

	struct module *module = space_module_at(control->space, point.address);
	struct die *function =
		dwarf_function_at(module_binary(module), point.address - module->bias);
	uint64_t entry = 0, body = function ? lines_after_prologue(function) + module->bias : 0;
	if (!die_entry_address(function, &entry) || entry + module->bias != point.address ||
	    body <= point.address) {
		plan_finish(control, HALT_STEPPED,
			    inlines_starting_at(control->space, point.address));
		return nullptr;
	}
	/* An early return may bypass the place where the prologue is said to end. */
	struct return_point back = plan->back;
	plan_return(control,
		    back.point.address ? back : (struct return_point){{body, point.isa, 0}, 0});
	plan->phase = PHASE_PROLOGUE;
	VEC_PUSH(&plan->traps, trap_at(control, (struct code_point){body, point.isa, 0}));
	return nullptr;
}

/* The function has returned, usually to the middle of the line that called it. */
static struct error *arrive_in_caller(struct controller *control, struct thread *thread,
				      uint64_t pc, bool *settled)
{
	struct plan *plan = &control->plan;
	struct trace *trace = nullptr;
	struct line_row row;
	TRY(thread_trace(control, thread, &trace));
	*settled = true;
	plan->back = (struct return_point){};
	if (stack_frame(trace_stack(trace), 0)->trampoline) {
		plan->scope.places.count = 0;
		return run_to_caller(control, thread);
	}
	if (plan->kind == MOVE_FINISH || !row_at(control->space, pc, &row)) {
		plan_finish(control, plan->kind == MOVE_FINISH ? HALT_FINISHED : HALT_STEPPED, 0);
		return nullptr;
	}
	plan_take_frame(control, thread, 0);
	plan->behind = (struct span){};
	plan->scope.places = space_places(control->space, pc);
	plan->scope.depth = inlines_starting_at(control->space, pc);
	*settled = false;
	return nullptr;
}

static bool continues_line(struct space *space, uint64_t address)
{
	struct line_row before, row;
	return row_at(space, address - 1, &before) && row_at(space, address, &row) &&
	       row.line == before.line;
}

struct error *line_arrive(struct controller *control, struct thread *thread, enum relation relation)
{
	struct plan *plan = &control->plan;
	struct code_point point;
	TRY(thread_point(control, thread, &point, nullptr));
	if (relation == FRAME_OUTER) {
		bool settled = false;
		TRY(arrive_in_caller(control, thread, point.address, &settled));
		if (settled)
			return nullptr;
	} else if (!in_function(&plan->scope, space_places(control->space, point.address))) {
		/* A tail call. */
		plan->back = (struct return_point){};
		return line_enter(control, thread);
	}
	struct judgement judgement = judge(control, point.address);
	if (judgement.verdict == STOP) {
		plan_finish(control, plan->kind == MOVE_FINISH ? HALT_FINISHED : HALT_STEPPED,
			    judgement.depth);
		return nullptr;
	}
	if (judgement.verdict == ADOPT ||
	    (relation == FRAME_OUTER && continues_line(control->space, point.address))) {
		plan->scope = scope_at(control->space, point.address,
				       relation == FRAME_OUTER ? plan->scope.depth : 0);
		plan->first_cfa = plan->cfa;
	}
	return line_explore(control, thread);
}
