/*
 * Symbols and calls show most entries; what lies between the functions so found is tried as an
 * entry too, and kept if it behaves like one. Once all entries are known, so that no path can run
 * from one function into the next, each function is analysed again for its rows.
 */
#include "frames/unwind/survey.h"

#include "disasm/callees.h"
#include "disasm/flow.h"
#include "frames/unwind/code_row.h"
#include "frames/unwind/export.h"
#include "frames/unwind/tables.h"
#include "symbols/symtab.h"

enum {
	FUNCTION_BUDGET = 1000000, /* in instructions */
	CANDIDATE_BUDGET = 200000,
	/* Candidates that fail may cost this many instructions for each byte of the region. */
	WASTE_PER_BYTE = 200,
	DECODED_FUNCTIONS_MAX = 2000,
};

enum mark {
	MARK_CODE = 1,
	MARK_ENTRY = 2,
	MARK_PADDING = 4,
	MARK_LITERAL = 8,
	MARK_EXCLUDED = 16,
	MARK_FILLER = MARK_PADDING | MARK_LITERAL,
};

struct surveyed {
	const struct row *row; /* Null if there is none, or two functions disagree */
	size_t size;
};

struct survey {
	struct unwinder *unwinder;
	struct code *code;
	struct space *space;
	struct span region;
	uint8_t *marks; /* enum mark, for each byte */
	VEC(struct code_point) entries;
	size_t explored; /* of the entries */
	VEC(struct code_point)
	suspects; /* reached from one function, but perhaps the start of another */
	uint64_t wasted;
	unsigned walks;
	struct map rows; /* struct surveyed */
	const struct row *last_row;
};

struct visit {
	const struct instruction *instruction;
	struct state *state; /* joined over all paths */
};

/* One analysis, from one entry. */
struct walk {
	struct survey *survey;
	uint64_t entry;
	bool is_candidate, keeps_states, has_symbol;
	struct map states;
	VEC(struct visit) visits;
	unsigned steps;
	bool returns, has_frame, contradicted;
};

static bool has_mark(const struct survey *survey, uint64_t address, unsigned marks)
{
	return address >= survey->region.start && address < survey->region.end &&
	       (survey->marks[address - survey->region.start] & marks);
}

static void set_mark(struct survey *survey, uint64_t start, uint64_t end, enum mark mark)
{
	struct span region = survey->region;
	uint8_t *marks = survey->marks; /* a store of a byte might otherwise change either */
	for (uint64_t at = MAX(start, region.start); at < MIN(end, region.end); at++)
		marks[at - region.start] |= mark;
}

struct survey *survey_create(struct unwinder *unwinder, struct span region)
{
	struct survey *survey = NEW(struct survey);
	unwinder_refresh(unwinder);
	survey->unwinder = unwinder;
	survey->code = &unwinder->code;
	survey->space = unwinder->space;
	survey->region = region;
	survey->marks = alloc_zeroed(region.end - region.start, 1);
	return survey;
}

void survey_destroy(struct survey *survey)
{
	free(survey->marks);
	VEC_FREE(&survey->entries);
	VEC_FREE(&survey->suspects);
	map_free(&survey->rows);
	free(survey);
}

void survey_exclude(struct survey *survey, struct span code)
{
	set_mark(survey, code.start, code.end, MARK_EXCLUDED);
}

static bool is_open(const struct survey *survey, uint64_t address)
{
	return address >= survey->region.start && address < survey->region.end &&
	       !has_mark(survey, address, MARK_ENTRY | MARK_EXCLUDED);
}

static void add_entry(struct survey *survey, struct code_point entry)
{
	if (!is_open(survey, entry.address))
		return;
	set_mark(survey, entry.address, entry.address + 1, MARK_ENTRY);
	VEC_PUSH(&survey->entries, entry);
}

static void remember(struct walk *walk, const struct instruction *instruction,
		     const struct state *state)
{
	struct state *known = map_find(&walk->states, instruction->address);
	if (known) {
		if (walk->keeps_states)
			state_join(known, state);
		return;
	}
	known = map_add(&walk->states, instruction->address,
			walk->keeps_states ? sizeof(*known) : 0);
	if (walk->keeps_states)
		state_copy(known, state);
	VEC_PUSH(&walk->visits, (struct visit){instruction, known});
}

/* The code that returns from a signal handler is no function, and its system call never returns. */
static bool exclude_trampoline(struct survey *survey, const struct instruction *instruction)
{
	struct regs regs = {};
	struct row row;
	regs_set(&regs, survey->code->arch->sp, 0);
	if (instruction->control != CONTROL_SYSCALL ||
	    !signal_row(survey->space, instruction->address, instruction->isa, &regs, &row))
		return false;
	survey_exclude(survey, row.function);
	return true;
}

static enum verdict note_instruction(void *context, const struct instruction *instruction,
				     const struct state *state)
{
	struct walk *walk = context;
	const struct arch *arch = walk->survey->code->arch;
	const struct term *sp = &state->regs[arch->sp], entry_sp = term_initial(arch->sp, 0);
	bool at_entry_depth = term_equal(sp, &entry_sp), sure = !state->calls && !state->guesses;
	walk->steps++;
	if (instruction->address != walk->entry && !is_open(walk->survey, instruction->address)) {
		walk->returns |= at_entry_depth && sure &&
				 has_mark(walk->survey, instruction->address, MARK_ENTRY);
		return FLOW_END_PATH;
	}
	bool above_entry = term_related(sp, &entry_sp) && sp->offset > 0;
	if (walk->is_candidate) {
		/* The rest of some function would pop what it never pushed, or call with no frame.
		 */
		bool calls = instruction_calls(instruction) && !instruction->has_inline_table;
		bool has_frame = calls && state_has_saves(arch, state);
		walk->has_frame |= has_frame;
		walk->contradicted |= (above_entry && sure) || (calls && at_entry_depth);
		if (walk->contradicted)
			return FLOW_STOP;
	}
	if (above_entry || has_mark(walk->survey, instruction->address, MARK_LITERAL) ||
	    exclude_trampoline(walk->survey, instruction))
		return FLOW_END_PATH;
	/* Past a tail call, what this function once saved would seem to be saved still. */
	if (instruction->control == CONTROL_JUMP && at_entry_depth && state->slot_count &&
	    !walk->is_candidate && !walk->keeps_states && instruction->condition == COND_ALWAYS)
		VEC_PUSH(&walk->survey->suspects, point_of_target(instruction));
	remember(walk, instruction, state);
	return FLOW_GO_ON;
}

static bool note_exit(void *context, enum exit_kind kind, const struct state *state)
{
	struct walk *walk = context;
	const struct arch *arch = walk->survey->code->arch;
	struct term return_address = term_return_address(arch);
	if (kind != EXIT_RETURN)
		return false;
	if (is_balanced(arch, state) && term_equal(&state->regs[arch->pc], &return_address))
		walk->returns = true;
	else if (!state->calls && !state->guesses)
		walk->contradicted = true;
	return false;
}

/* False if the function is too large for every path to be followed. */
static bool walk_from(struct walk *walk, struct code_point entry)
{
	struct flow_request request = {
		.start = entry,
		.budget = walk->is_candidate ? CANDIDATE_BUDGET : FUNCTION_BUDGET,
		.careful = true,
		.exhaustive = walk->keeps_states,
		.landing_pads = true,
		.on_instruction = note_instruction,
		.on_exit = note_exit,
		.context = walk,
	};
	struct symbol symbol;
	walk->has_symbol =
		symtab_at(module_binary(walk->survey->space->program), entry.address, &symbol);
	if (walk->has_symbol)
		request.function_end = symbol.address + symbol.size;
	if (++walk->survey->walks % DECODED_FUNCTIONS_MAX == 0)
		code_forget(walk->survey->code);
	walk->entry = entry.address;
	return flow_run(walk->survey->code, &request);
}

static void walk_free(struct walk *walk)
{
	map_free(&walk->states);
	VEC_FREE(&walk->visits);
}

static bool stores_link(const struct arch *arch, const struct instruction *instruction)
{
	for (int i = 0; i < instruction->effect_count && arch->link != NO_REGISTER; i++)
		if (instruction->effects[i].kind == EFFECT_STORE &&
		    instruction->effects[i].reg == arch->link)
			return true;
	return false;
}

/* Not every callee that never returns is known for one, so a path may run on into a stranger. */
static void suspect_after(struct survey *survey, const struct instruction *call)
{
	enum {
		PADDING_MAX = 16, /* in instructions */
		PROLOGUE_MAX = 4,
	};
	const struct arch *arch = survey->code->arch;
	const struct instruction *next = code_instruction(survey->code, point_after(call));
	for (int i = 0; next && next->is_padding && i < PADDING_MAX; i++)
		next = code_instruction(survey->code, point_after(next));
	if (!next)
		return;
	struct code_point start = point_of(next);
	bool suspect = start.address != instruction_end(call) ||
		       (arch->id != ARCH_ARM && start.address % 16 == 0);
	for (int i = 0; next && !suspect && i < PROLOGUE_MAX && falls_through(next); i++) {
		suspect = stores_link(arch, next);
		next = code_instruction(survey->code, point_after(next));
	}
	if (suspect)
		VEC_PUSH(&survey->suspects, start);
}

/* Marks a function's code and literals, and notes what it calls. */
static void claim(struct survey *survey, struct walk *walk)
{
	VEC_EACH(visit, &walk->visits) {
		const struct instruction *instruction = visit->instruction;
		set_mark(survey, instruction->address, instruction_end(instruction), MARK_CODE);
		if (instruction->control == CONTROL_CALL && !instruction->has_inline_table)
			add_entry(survey, point_of_target(instruction));
		if (instruction_calls(instruction) && !instruction->has_inline_table &&
		    !walk->has_symbol)
			suspect_after(survey, instruction);
		for (int i = 0; i < instruction->effect_count; i++) {
			const struct effect *effect = &instruction->effects[i];
			if (loads_literal(effect))
				set_mark(survey, effect->offset, effect->offset + effect->size,
					 MARK_LITERAL);
		}
	}
}

static bool may_waste(const struct survey *survey)
{
	return survey->wasted <
	       FUNCTION_BUDGET + WASTE_PER_BYTE * (survey->region.end - survey->region.start);
}

/* Keeps it if it behaves as an entry: it returns in balance or, where that is enough, saves. */
static void try_candidate(struct survey *survey, struct code_point at, bool saving_is_enough)
{
	CLEANUP(walk_free) struct walk walk = {.survey = survey, .is_candidate = true};
	if (walk_from(&walk, at) && !walk.contradicted &&
	    (walk.returns || (walk.has_frame && saving_is_enough)))
		add_entry(survey, at);
	else
		survey->wasted += walk.steps;
}

static void explore_entries(struct survey *survey)
{
	while (!report_interrupted(survey->space->reporter)) {
		if (survey->explored < survey->entries.count) {
			CLEANUP(walk_free) struct walk walk = {.survey = survey};
			walk_from(&walk, survey->entries.items[survey->explored++]);
			claim(survey, &walk);
		} else if (survey->suspects.count && may_waste(survey)) {
			struct code_point at = survey->suspects.items[--survey->suspects.count];
			/* On x86, what looks like saving may be the passing of arguments. */
			if (is_open(survey, at.address) &&
			    !has_mark(survey, at.address, MARK_FILLER))
				try_candidate(survey, at,
					      survey->code->arch->link != NO_REGISTER ||
						      !code_call_before(survey->code, at));
		} else {
			return;
		}
	}
}

/* No x86 function starts within an instruction, or right after one that runs on. */
static uint64_t end_of_run(struct survey *survey, struct code_point at)
{
	for (const struct instruction *next; (next = code_instruction(survey->code, at));) {
		at = point_after(next);
		if (!falls_through(next) || next->is_padding || at.address >= survey->region.end ||
		    has_mark(survey, at.address, UINT8_MAX))
			return at.address;
	}
	return at.address + 1;
}

/* Gives the next place to try. */
static uint64_t explore_gap(struct survey *survey, uint64_t address, uint64_t step)
{
	struct code_point at = {address, unwinder_isa_at(survey->unwinder, address), 0};
	const struct instruction *first = code_instruction(survey->code, at);
	if (first && first->is_padding) {
		set_mark(survey, address, instruction_end(first), MARK_PADDING);
		return instruction_end(first);
	}
	try_candidate(survey, at, true);
	explore_entries(survey);
	return step > 1 ? address + step : end_of_run(survey, at);
}

static void explore_gaps(struct survey *survey)
{
	const struct arch *arch = survey->code->arch;
	uint64_t step = arch->id == ARCH_X86_64 ? 1 : arch->id == ARCH_ARM ? 2 : 4;
	for (uint64_t at = survey->region.start; at < survey->region.end && may_waste(survey);)
		at = has_mark(survey, at, UINT8_MAX) ? at + step : explore_gap(survey, at, step);
}

static void keep_row(struct survey *survey, const struct visit *visit)
{
	const struct arch *arch = survey->code->arch;
	const struct instruction *instruction = visit->instruction;
	struct row row;
	/* A call's row also serves while its callee runs. */
	if (instruction_calls(instruction) && !instruction->has_inline_table)
		state_call(visit->state, arch);
	bool found = row_from_entry(arch, visit->state, UINT64_MAX, &row);
	struct surveyed *known = map_find(&survey->rows, instruction->address);
	if (known) {
		if (!found || !rows_equal(known->row, &row))
			known->row = nullptr;
		return;
	}
	if (found && !rows_equal(survey->last_row, &row))
		survey->last_row = arena_copy(&survey->rows.arena, &row, sizeof(row));
	known = map_add(&survey->rows, instruction->address, sizeof(*known));
	*known = (struct surveyed){found ? survey->last_row : nullptr, instruction->size};
}

static void add_named_entries(struct survey *survey)
{
	struct binary *binary = module_binary(survey->space->program);
	size_t count;
	const struct symbol *symbols = symtab_all(binary, &count);
	for (size_t i = 0; i < count; i++)
		if (symbols[i].kind <= SYMBOL_PLT_STUB && !strstr(symbols[i].name, ".cold"))
			add_entry(survey, point_of_pointer(binary->arch,
							   symbols[i].address | symbols[i].thumb));
}

bool survey_run(struct survey *survey)
{
	const struct reporter *reporter = survey->space->reporter;
	add_named_entries(survey);
	explore_entries(survey);
	explore_gaps(survey);
	for (size_t i = 0; i < survey->entries.count && !report_interrupted(reporter); i++) {
		CLEANUP(walk_free) struct walk walk = {.survey = survey, .keeps_states = true};
		report_progress(reporter, "Analysing code", i, survey->entries.count);
		if (!has_mark(survey, survey->entries.items[i].address, MARK_EXCLUDED) &&
		    walk_from(&walk, survey->entries.items[i]))
			VEC_EACH(visit, &walk.visits)
				keep_row(survey, visit);
	}
	report_progress(reporter, nullptr, 0, 0);
	return !report_interrupted(reporter);
}

const struct row *survey_row(const struct survey *survey, uint64_t address, size_t *size)
{
	const struct surveyed *known =
		has_mark(survey, address, MARK_CODE) ? map_find(&survey->rows, address) : nullptr;
	*size = known ? known->size : 0;
	return known ? known->row : nullptr;
}

bool survey_is_entry(const struct survey *survey, uint64_t address)
{
	return has_mark(survey, address, MARK_ENTRY);
}

bool survey_is_filler(const struct survey *survey, uint64_t address)
{
	return has_mark(survey, address, MARK_FILLER);
}
