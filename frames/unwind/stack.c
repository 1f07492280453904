/* The walker. Frames keep only their row; registers are replayed from checkpoints. */
#include "disasm/callees.h"
#include "frames/unwind/chooser.h"

#include <inttypes.h>

enum {
	FRAMES_MAX = 4000000,
	/* Signal handlers and coroutines change stacks; a cycle would do so for ever. */
	STACK_CHANGES_MAX = 64,
	GUESSES_MAX = 4096,
	CHUNK_FRAMES = 32,
};

struct chunk {
	struct foothold first;
	struct frame frames[CHUNK_FRAMES];
};

struct stack {
	struct unwinder *unwinder;
	struct arena arena;
	VEC(struct chunk *) chunks;
	size_t count;
	struct foothold last;     /* the outermost so far */
	struct foothold replayed; /* the one that was last asked for */
	int stack_changes, guesses;
	bool ended;
	enum stack_end end;
	const char *end_detail;

	/* Where the registers of frame `homes_index` are, so that a walk upwards takes linear time.
	 */
	struct register_home *homes;
	size_t homes_index;
};

static void append(struct stack *stack, const struct foothold *foothold)
{
	if (stack->count % CHUNK_FRAMES == 0) {
		struct chunk *chunk = ARENA_NEW(&stack->arena, struct chunk);
		chunk->first = *foothold;
		VEC_PUSH(&stack->chunks, chunk);
	}
	stack->chunks.items[stack->count / CHUNK_FRAMES]->frames[stack->count % CHUNK_FRAMES] =
		foothold->frame;
	stack->count++;
	stack->last = *foothold;
}

struct error *stack_create(struct unwinder *unwinder, struct thread *thread, struct stack **created)
{
	struct target *target = unwinder->space->target;
	const struct regs *regs;
	TRY(target_regs(target, thread, &regs));
	if (!regs_has(regs, target->arch->pc) || !regs_has(regs, target->arch->sp))
		return error_failed("The PC or stack pointer of thread %d is not available.",
				    thread->number);
	unwinder_refresh(unwinder);
	struct stack *stack = *created = NEW(struct stack);
	stack->unwinder = unwinder;
	enum isa isa = regs_has(regs, target->arch->status)
			       ? target_isa(target, regs)
			       : unwinder_isa_at(unwinder, regs->value[target->arch->pc]);
	stack->replayed = (struct foothold){
		.frame = {.interrupted = true, .isa = isa}, .regs = *regs, .thread = thread};
	foothold_settle(unwinder, &stack->replayed);
	append(stack, &stack->replayed);
	return nullptr;
}

void stack_destroy(struct stack *stack)
{
	if (!stack)
		return;
	VEC_FREE(&stack->chunks);
	arena_free(&stack->arena);
	free(stack);
}

struct unwinder *stack_unwinder(struct stack *stack)
{
	return stack->unwinder;
}

static void finish(struct stack *stack, enum stack_end end, const char *detail)
{
	stack->ended = true;
	stack->end = end;
	stack->end_detail = detail;
}

static const char *describe_end(struct stack *stack, const struct step *step)
{
	struct target *target = stack->unwinder->space->target;
	const struct spot *spot = stack->last.spot;
	const char *why;
	switch (step->end) {
	case END_OUTERMOST:
		return nullptr;
	case END_NO_MEMORY:
		why = target->ops->why_missing ? target->ops->why_missing(target, step->end_address)
					       : nullptr;
		return arena_printf(&stack->arena, "the %s memory at 0x%" PRIx64 "%s%s%s",
				    target->kind == TARGET_CORE ? "core lacks" : "target has no",
				    step->end_address, why ? " (" : "", why ? why : "",
				    why ? ")" : "");
	case END_NO_FILE:
		return arena_string(&stack->arena, module_problem(spot->module));
	case END_CORRUPT:
		return arena_printf(&stack->arena,
				    "the stack is corrupt: this frame leads to 0x%" PRIx64
				    ", where no caller can be",
				    step->end_address);
	default:
		if (step->end_reason)
			return step->end_reason;
		if (!spot->is_code)
			return "the PC is not in executable memory, and nothing on the stack shows "
			       "a caller";
		return "no unwind method could find this frame's caller (\"info frame\" says why)";
	}
}

static void advance(struct stack *stack)
{
	struct unwinder *unwinder = stack->unwinder;
	struct step step;
	if (stack->count == FRAMES_MAX || stack->guesses == GUESSES_MAX) {
		finish(stack, END_LIMIT,
		       stack->count == FRAMES_MAX ? "it has more than 4,000,000 frames"
						  : "more than 4,096 frames had to be guessed");
		return;
	}
	if ((stack->count % 1024 == 0 || stack->guesses) &&
	    report_interrupted(unwinder->space->reporter)) {
		finish(stack, END_LIMIT, "it was interrupted");
		return;
	}
	choose_step(unwinder, &stack->last, true, &step);
	if (!step.found) {
		finish(stack, step.end, describe_end(stack, &step));
		return;
	}
	struct frame *frame = &step.result.caller.frame;
	if (frame->sp <= stack->last.frame.sp && ++stack->stack_changes > STACK_CHANGES_MAX) {
		finish(stack, END_CORRUPT, "the stack is corrupt: its frames form a cycle");
		return;
	}
	stack->guesses += frame->method == METHOD_SCAN || frame->method == METHOD_FRAME_POINTER;
	if (frame->row == &step.scratch)
		frame->row = arena_copy(&stack->arena, frame->row, sizeof(*frame->row));
	if (!frame->doubt && stack->last.frame.doubt)
		frame->doubt = "it lies above an unreliable frame";
	append(stack, &step.result.caller);
}

const struct frame *stack_frame(struct stack *stack, size_t index)
{
	while (index >= stack->count && !stack->ended)
		advance(stack);
	return index < stack->count
		       ? &stack->chunks.items[index / CHUNK_FRAMES]->frames[index % CHUNK_FRAMES]
		       : nullptr;
}

enum stack_end stack_end(struct stack *stack, const char **detail)
{
	stack_frame(stack, SIZE_MAX);
	*detail = stack->end_detail;
	return stack->end;
}

/* The frame must exist. The result lasts until the next call. */
static const struct foothold *foothold_of(struct stack *stack, size_t index)
{
	struct foothold *at = &stack->replayed;
	if (index == stack->last.frame.index)
		*at = stack->last;
	else if (at->frame.index > index || at->frame.index / CHUNK_FRAMES != index / CHUNK_FRAMES)
		*at = stack->chunks.items[index / CHUNK_FRAMES]->first;
	while (at->frame.index < index) {
		const struct frame *next = stack_frame(stack, at->frame.index + 1);
		struct result result;
		row_apply(stack->unwinder, next->row, at, &result);
		if (result_has_caller(&result))
			*at = result.caller;
		else
			at->regs.known = 0; /* the target has stopped answering */
		at->frame = *next;
	}
	return at;
}

bool stack_callee(struct stack *stack, size_t index, uint64_t *first, uint64_t *entry)
{
	struct code *code = &stack->unwinder->code;
	const struct instruction *call = frame_call(stack->unwinder, stack_frame(stack, index));
	struct code_point callee;
	if (!call || callee_of(code, call, &callee) != IMPORT_FOUND)
		return false;
	*entry = callee.address;
	*first = call->control == CONTROL_CALL ? call->target : callee.address;
	return true;
}

void stack_regs(struct stack *stack, size_t index, struct regs *regs)
{
	*regs = stack_frame(stack, index) ? foothold_of(stack, index)->regs : (struct regs){};
}

void stack_explain(struct stack *stack, size_t index, struct step_report *report)
{
	const struct frame *caller = stack_frame(stack, index + 1);
	struct step step;
	*report = (struct step_report){.row = caller ? caller->row : nullptr,
				       .method = caller ? caller->method : METHOD_REGISTERS};
	if (!stack_frame(stack, index))
		return;
	choose_step(stack->unwinder, foothold_of(stack, index), true, &step);
	memcpy(report->passed_over, step.passed_over, sizeof(step.passed_over));
}

bool stack_cfa(struct stack *stack, size_t index, uint64_t *cfa)
{
	const struct frame *frame = stack_frame(stack, index);
	if (!frame)
		return false;
	const struct foothold here = *foothold_of(stack, index);
	const struct frame *caller = stack_frame(stack, index + 1);
	const struct row *row = caller && !caller->after_gap ? caller->row : nullptr;
	/* A frame with a smashed return address, or none, still has its own rule. */
	if (!row || caller->method == METHOD_SCAN)
		row = here.spot->analysis.row && !here.spot->analysis.doubt
			      ? here.spot->analysis.row
			      : here.spot->cfi.row;
	struct result result;
	if (!row)
		return false;
	if (caller && row == caller->row && !row_rule(row, stack->unwinder->space->arch->sp)) {
		*cfa = caller->sp;
		return true;
	}
	row_apply(stack->unwinder, row, &here, &result);
	*cfa = result.cfa;
	return result.has_cfa;
}

/* Moves the table of homes from a frame to its caller. */
static void move_homes_up(struct stack *stack)
{
	struct space *space = stack->unwinder->space;
	const struct arch *arch = space->arch;
	const struct row *row = stack_frame(stack, stack->homes_index + 1)->row;
	const struct foothold *here = foothold_of(stack, stack->homes_index++);
	struct register_home moved[ROW_RULES_MAX];
	struct result result;
	row_apply(stack->unwinder, row, here, &result);
	for (int i = 0; i < row->count; i++) {
		moved[i] = rule_home(space, row, &row->rules[i], here,
				     result.has_cfa ? &result.cfa : nullptr);
		if (moved[i].kind == HOME_REGISTER)
			moved[i] = stack->homes[moved[i].reg];
	}
	for (int reg = 0; reg < arch->register_count; reg++)
		if (stack->homes[reg].kind != HOME_UNKNOWN && reg != arch->thread_pointer &&
		    !arch_is_vector_length(arch, reg) && !arch_is_callee_saved(arch, reg))
			stack->homes[reg].kind = HOME_UNKNOWN;
	if (result.has_cfa)
		stack->homes[arch->sp] =
			(struct register_home){HOME_COMPUTED, NO_REGISTER, result.cfa};
	for (int i = 0; i < row->count; i++)
		stack->homes[row->rules[i].reg] = moved[i];
}

struct register_home stack_register_home(struct stack *stack, size_t index, int reg)
{
	const struct arch *arch = stack->unwinder->space->arch;
	const struct frame *frame = stack_frame(stack, index);
	if (!frame || reg < 0 || reg >= arch->register_count)
		return (struct register_home){HOME_UNKNOWN, NO_REGISTER, 0};
	if (!index)
		return (struct register_home){HOME_REGISTER, reg, 0};
	if (!stack->homes || stack->homes_index > index) {
		if (!stack->homes)
			stack->homes = arena_alloc(&stack->arena,
						   arch->register_count * sizeof(*stack->homes));
		for (int i = 0; i < arch->register_count; i++)
			stack->homes[i] = (struct register_home){HOME_REGISTER, i, 0};
		stack->homes_index = 0;
	}
	while (stack->homes_index < index)
		move_homes_up(stack);
	return stack->homes[reg];
}
