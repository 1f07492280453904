#include "disasm/flow.h"

#include "disasm/callees.h"
#include "disasm/jumps.h"
#include "support/vec.h"

enum {
	/* Paths that differ in SP or flags stay apart at a point, up to this many. */
	VARIANTS_MAX = 6,
	CALLEE_NEARBY = 32, /* bytes */
	/* Search costs, in instructions. */
	CALL_COST = 40,
	TABLE_COST = 20,
	GUESS_COST = 60,
};

/* The start of a block, as reached with one stack pointer and one set of flags. */
struct node {
	struct node *variant;
	struct code_point at;
	struct term sp;
	uint16_t flags;
	bool queued;
	unsigned cost;
	struct state *state; /* kept only while queued, unless the analysis is exhaustive */
};

struct pending {
	uint64_t rank;
	struct node *node;
};

struct flow {
	const struct flow_request *request;
	struct setting setting;
	const struct arch *arch;
	struct map nodes;
	struct map off_limits;     /* addresses that the code reads as data, or calls */
	VEC(struct pending) queue; /* a heap, least rank first */
	VEC(struct state *) spare;
	unsigned budget;
	bool stopped;

	/* The path being followed. */
	struct state state;
	unsigned cost, guessed_entries;
};

static void queue_push(struct flow *flow, struct pending pending)
{
	VEC_PUSH(&flow->queue, pending);
	struct pending *heap = flow->queue.items;
	size_t at = flow->queue.count - 1;
	for (; at && heap[(at - 1) / 2].rank > pending.rank; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = pending;
}

static struct node *queue_pop(struct flow *flow)
{
	struct pending *heap = flow->queue.items, last = heap[--flow->queue.count];
	struct node *first = heap[0].node;
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < flow->queue.count; at = child) {
		child += child + 1 < flow->queue.count && heap[child + 1].rank < heap[child].rank;
		if (heap[child].rank >= last.rank)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return first;
}

static uint64_t rank_of(const struct flow *flow, const struct node *node)
{
	uint64_t goal = flow->request->goal, address = node->at.address;
	if (!goal)
		return node->cost;
	return address <= goal ? goal - address : (address - goal) * 4;
}

/* Queues a block, unless reaching it with this state tells nothing new. */
static void reach(struct flow *flow, struct code_point at, const struct state *state,
		  unsigned extra_cost)
{
	const struct term *sp = &state->regs[flow->arch->sp];
	struct node **link = map_find(&flow->nodes, point_key(at));
	if (!link)
		link = map_add(&flow->nodes, point_key(at), sizeof(*link));
	for (int variants = 1;
	     *link && ((*link)->flags != state->flags || !term_equal(&(*link)->sp, sp));
	     link = &(*link)->variant)
		if (variants++ == VARIANTS_MAX)
			return;

	struct node *node = *link;
	if (!node) {
		node = *link = ARENA_NEW(&flow->nodes.arena, struct node);
		*node = (struct node){.at = at,
				      .sp = *sp,
				      .flags = state->flags,
				      .cost = flow->cost + extra_cost};
		node->state = flow->spare.count ? flow->spare.items[--flow->spare.count]
						: ARENA_NEW(&flow->nodes.arena, struct state);
		state_copy(node->state, state);
	} else if (!flow->request->exhaustive || !state_join(node->state, state) || node->queued) {
		return;
	}
	node->queued = true;
	queue_push(flow, (struct pending){rank_of(flow, node), node});
}

static void reach_target(void *context, struct code_point target, bool guessed)
{
	struct flow *flow = context;
	uint8_t guesses = flow->state.guesses;
	flow->state.in_table_helper = false;
	flow->state.guesses = MIN(guesses + guessed, UINT8_MAX);
	/* The further into a table of unknown length, the likelier it has ended. */
	reach(flow, target, &flow->state,
	      guessed ? GUESS_COST + flow->guessed_entries++ : TABLE_COST);
	flow->state.guesses = guesses;
}

static void jump_indirectly(struct flow *flow, const struct instruction *jump)
{
	const struct flow_request *request = flow->request;
	flow->guessed_entries = 0;
	enum jump_kind kind = jump_resolve(&flow->setting, jump, &flow->state,
					   request->into_imports, reach_target, flow);
	if (kind == JUMP_WITHIN || kind == JUMP_NOWHERE || !request->on_exit)
		return;
	if (kind != JUMP_RETURN)
		state_return(&flow->state, &flow->setting);
	flow->stopped = request->on_exit(request->context,
					 kind == JUMP_RETURN      ? EXIT_RETURN
					 : kind == JUMP_TAIL_CALL ? EXIT_TAIL_CALL
								  : EXIT_UNKNOWN_JUMP,
					 &flow->state);
}

/* A stack probe is given the frame's size in the result register, and leaves it there. */
static bool calls_stack_probe(struct flow *flow, const struct instruction *call)
{
	const struct instruction *next = code_instruction(flow->setting.code, point_after(call));
	return next && next->effect_count && next->effects[0].reg == flow->arch->sp &&
	       next->effects[0].index == flow->arch->result_register &&
	       flow->state.regs[flow->arch->result_register].kind == TERM_CONSTANT;
}

static void pass_call(struct flow *flow, const struct instruction *call)
{
	const struct flow_request *request = flow->request;
	const struct code_source *source = &flow->setting.code->source;
	struct state *state = &flow->state;
	if (call->has_inline_table) {
		state->regs[ARM_LR] = (struct term){.kind = TERM_CONSTANT,
						    .offset = (int64_t)instruction_end(call) | 1};
		state->in_table_helper = true;
		reach(flow, point_of_target(call), state, 0);
		return;
	}
	struct term result = state->regs[flow->arch->result_register];
	bool probes = calls_stack_probe(flow, call);
	state_call(state, flow->arch);
	if (probes)
		state->regs[flow->arch->result_register] = result;

	uint64_t pad =
		request->landing_pads ? source->landing_pad(source->context, call->address) : 0;
	if (pad)
		reach(flow, (struct code_point){pad, call->isa, 0}, state, CALL_COST);
	enum fate fate = request->careful ? call_fate(flow->setting.code, call) : FATE_UNKNOWN;
	if (fate == FATE_NEVER_RETURNS || instruction_end(call) == request->function_end)
		return;
	/* A callee that lies just ahead is another function, not where its call returns to. */
	if (call->target - instruction_end(call) < CALLEE_NEARBY &&
	    !map_find(&flow->off_limits, call->target))
		map_add(&flow->off_limits, call->target, 0);
	if (fate == FATE_UNKNOWN && state->calls < UINT8_MAX)
		state->calls++;
	reach(flow, point_after(call), state, CALL_COST);
}

/* Whether the path has run off a call that never returns, into data or another function. */
static bool is_astray(struct flow *flow, const struct instruction *instruction)
{
	if (map_find(&flow->off_limits, instruction->address))
		return true;
	for (int i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		if (effect->kind == EFFECT_STORE && effect->reg != NO_REGISTER &&
		    effect->base == flow->arch->sp &&
		    flow->state.regs[effect->reg].kind == TERM_SPENT &&
		    effect->reg == flow->arch->link)
			return true;
		if (flow->arch->id == ARCH_ARM && loads_literal(effect) &&
		    !map_find(&flow->off_limits, effect->offset))
			map_add(&flow->off_limits, effect->offset, 0);
	}
	return false;
}

static bool touches_frame(const struct arch *arch, const struct instruction *instruction)
{
	for (int i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];
		if (effect->base == arch->sp || effect->reg == arch->sp ||
		    (effect->kind == EFFECT_ADD && effect->reg == arch->link))
			return true;
	}
	return instruction->control != CONTROL_NEXT || (instruction->clobbers & REG_BIT(arch->sp));
}

/* Queues the path on which a conditional instruction is skipped. False if it does not run here. */
static bool settle_condition(struct flow *flow, const struct instruction *instruction)
{
	struct state *state = &flow->state;
	enum condition condition = instruction->condition;
	uint16_t flags = state->flags, holds = condition_holds(condition);
	uint16_t when_run = flags & holds,
		 when_skipped = condition == COND_OTHER ? flags : flags & ~holds;
	if (!when_run)
		return false;
	if (!when_skipped)
		return true;
	if (!touches_frame(flow->arch, instruction)) {
		state_blur(state, instruction);
		return false;
	}
	/* What a plain branch reveals is not kept, so that paths meet again. */
	bool keep = instruction->control == CONTROL_NEXT || flags != UINT16_MAX;
	struct term sp = state->regs[flow->arch->sp];
	state->flags = keep ? when_skipped : flags;
	state_assume(state, flow->arch, condition ^ (condition < COND_ALWAYS));
	reach(flow, point_after(instruction), state, 0);

	state->regs[flow->arch->sp] = sp;
	state->flags = keep ? when_run : flags;
	state_assume(state, flow->arch, condition);
	return true;
}

static bool ends_thread(const struct flow *flow)
{
	const struct term *number = &flow->state.regs[flow->arch->syscall_register];
	return number->kind == TERM_CONSTANT && (number->offset == flow->arch->syscall_exit ||
						 number->offset == flow->arch->syscall_exit_group);
}

/* False if the block ends here. */
static bool run_instruction(struct flow *flow, const struct instruction *instruction)
{
	if (instruction->condition != COND_ALWAYS && !settle_condition(flow, instruction))
		return true;
	if (instruction->control == CONTROL_TRAP || is_astray(flow, instruction) ||
	    (instruction->control == CONTROL_SYSCALL && ends_thread(flow)))
		return false;
	if (instruction_calls(instruction)) {
		pass_call(flow, instruction);
		return false;
	}
	state_apply(&flow->state, &flow->setting, instruction);
	if (instruction->control == CONTROL_JUMP) {
		flow->state.flags = UINT16_MAX;
		reach(flow, point_of_target(instruction), &flow->state, 0);
	} else if (instruction->control == CONTROL_JUMP_INDIRECT) {
		flow->state.flags = UINT16_MAX;
		jump_indirectly(flow, instruction);
	} else if (instruction->condition != COND_ALWAYS) {
		reach(flow, point_after(instruction), &flow->state, 0);
	} else {
		return true;
	}
	return false;
}

static void run_block(struct flow *flow, struct node *node)
{
	const struct flow_request *request = flow->request;
	node->queued = false;
	flow->cost = node->cost;
	state_copy(&flow->state, node->state);
	if (!request->exhaustive) {
		VEC_PUSH(&flow->spare, node->state);
		node->state = nullptr;
	}
	const struct instruction *instruction = code_instruction(flow->setting.code, node->at);
	for (; instruction && flow->budget;
	     instruction = code_instruction(flow->setting.code, point_after(instruction))) {
		flow->budget--;
		flow->cost++;
		enum verdict verdict = request->on_instruction
					       ? request->on_instruction(request->context,
									 instruction, &flow->state)
					       : FLOW_GO_ON;
		flow->stopped = verdict == FLOW_STOP;
		if (verdict != FLOW_GO_ON || !run_instruction(flow, instruction))
			return;
	}
}

bool flow_run(struct code *code, const struct flow_request *request)
{
	struct flow flow = {.request = request,
			    .setting = {code, request->actual},
			    .arch = code->arch,
			    .budget = request->budget};
	state_init(&flow.state, code->arch);
	if (request->flags)
		flow.state.flags = request->flags;
	reach(&flow, request->start, &flow.state, 0);
	while (flow.queue.count && flow.budget && !flow.stopped)
		run_block(&flow, queue_pop(&flow));

	VEC_FREE(&flow.queue);
	VEC_FREE(&flow.spare);
	map_free(&flow.nodes);
	map_free(&flow.off_limits);
	return flow.budget || flow.stopped;
}
