#include "frames/unwind/entries.h"

#include "disasm/sweep.h"
#include "frames/unwind/lead.h"

enum {
	/* The search for an entry ends after this many whole functions that do not reach the PC. */
	STRANGERS_MAX = 3,
	UNBALANCED_STARTS_MAX = 8,
	COLD_STARTS_MAX = 6,
	STACK_WORDS_SEARCHED = 1024,
	STACK_CANDIDATES_MAX = 24,
};

/* One search backwards through the code. */
struct search {
	const struct evidence *known;
	struct evidence *evidence; /* null when only agreement is sought */
	bool agreed;
	int strangers, unbalanced_starts, cold_starts;
	uint64_t last_stranger;
	bool is_inside_frame; /* some start builds a frame on the way to the PC */
	bool lost_a_stranger; /* one of them had paths that could not be followed */
};

static struct code *code_of(const struct evidence *evidence)
{
	return &evidence->inquiry.unwinder->code;
}

/* The function starts no earlier. */
static uint64_t lowest_start(const struct inquiry *inquiry)
{
	struct module *module = space_module_at(inquiry->unwinder->space, inquiry->at.address);
	const struct section *section = module_section_at(module, inquiry->at.address);
	return inquiry->function.start || !section ? inquiry->function.start
						   : section->address + module->bias;
}

static struct code_point known_start(const struct inquiry *inquiry)
{
	return (struct code_point){inquiry->function.start, inquiry->at.isa, 0};
}

/* The function that the call before a finding's return address entered. */
static bool entry_by_caller(const struct inquiry *inquiry, const struct finding *finding,
			    struct code_point *entry)
{
	return is_plausible(finding) &&
	       entry_of_call(inquiry->unwinder, finding->result.caller.spot->call, inquiry->here,
			     entry);
}

bool caller_confirms_entry(const struct evidence *evidence)
{
	struct code_point called;
	return entry_by_caller(&evidence->inquiry, &evidence->entered, &called) &&
	       called.address == evidence->entry.address;
}

/* Counts a function that does not reach the PC; true once there have been enough. */
static bool has_passed_strangers(struct search *search, struct code_point start,
				 const struct finding *finding)
{
	if (finding->reached || !finding->saw_frame || finding->unbalanced)
		return false;
	search->lost_a_stranger |= !finding->complete;
	if (search->strangers < STRANGERS_MAX)
		search->last_stranger = start.address;
	return ++search->strangers == STRANGERS_MAX;
}

static bool agrees_from(const struct evidence *evidence, struct code_point start, bool is_entry,
			struct finding *finding)
{
	const struct finding *forward = &evidence->forward;
	derive_from_entry(&evidence->inquiry, start, EFFORT_QUICK, is_entry, finding);
	return finding->found &&
	       results_match(code_of(evidence)->arch, &finding->result, &forward->result) &&
	       (is_entry || (finding->has_frame && forward->returns));
}

bool named_entry_agrees(const struct evidence *evidence)
{
	const struct inquiry *inquiry = &evidence->inquiry;
	struct finding finding;
	struct code_point entry;
	if (!evidence->forward.found)
		return false;
	if (inquiry->function.start &&
	    agrees_from(evidence, known_start(inquiry), inquiry->function_has_entry, &finding))
		return true;
	return entry_by_caller(inquiry, &evidence->forward, &entry) &&
	       agrees_from(evidence, entry, true, &finding);
}

static bool try_agreement(void *context, struct code_point start)
{
	struct search *search = context;
	struct finding finding;
	search->agreed = agrees_from(search->known, start, false, &finding);
	return search->agreed || has_passed_strangers(search, start, &finding);
}

bool found_entry_agrees(const struct evidence *evidence, uint64_t reach)
{
	struct search search = {.known = evidence};
	struct code_point at = evidence->inquiry.at;
	uint64_t lowest =
		MAX(lowest_start(&evidence->inquiry), at.address - MIN(reach, at.address));
	if (evidence->forward.returns)
		sweep_starts(code_of(evidence), at, START_OF_FRAME, lowest, try_agreement, &search);
	return search.agreed;
}

/* Follows every path from a point that is certainly an entry; true if that settles the matter. */
static bool try_true_entry(struct evidence *evidence, struct code_point entry,
			   struct finding *finding)
{
	derive_from_entry(&evidence->inquiry, entry, EFFORT_FULL, true, finding);
	if (!finding->found || (finding->inferred && !is_plausible(finding)))
		return finding->reached;
	evidence->entered = *finding;
	evidence->entry = entry;
	evidence->entry_is_proved = !finding->inferred || caller_confirms_entry(evidence);
	return evidence->entry_is_proved;
}

/* Whether a point that was found by searching behaves as only an entry would. */
static bool acts_as_entry(const struct inquiry *inquiry, const struct finding *finding)
{
	if (!finding->found || finding->inferred || (finding->unbalanced && !finding->balanced))
		return false;
	bool builds_frame_later =
		finding->saw_frame && !finding->calls_unprepared && !inquiry->at_call;
	bool returns_cleanly = finding->balanced && !finding->unbalanced &&
			       (finding->saw_frame || !inquiry->at_call);
	return finding->has_frame || builds_frame_later || returns_cleanly;
}

/* Whether a finding that proves nothing is still the best guess so far. */
static bool is_better_guess(const struct evidence *evidence, const struct finding *finding)
{
	if (evidence->entry_is_proved || !finding->found)
		return false;
	if (finding->inferred)
		return !evidence->entered.found && is_plausible(finding);
	return !evidence->entered.has_frame &&
	       (finding->has_frame || finding->balanced ||
		(!finding->unbalanced && !finding->calls_unprepared));
}

static bool try_possible_entry(void *context, struct code_point start)
{
	struct search *search = context;
	struct evidence *evidence = search->evidence;
	struct finding finding;
	derive_from_entry(&evidence->inquiry, start, EFFORT_FULL, false, &finding);
	search->is_inside_frame |= finding.has_frame;
	search->unbalanced_starts += finding.unbalanced;
	bool proves = acts_as_entry(&evidence->inquiry, &finding);
	if (proves || is_better_guess(evidence, &finding)) {
		evidence->entered = finding;
		evidence->entry = start;
		evidence->entry_is_proved = proves;
	}
	/* With no return to balance them, x86 pushes may be arguments: an earlier entry would tell.
	 */
	if (proves && (finding.balanced || code_of(evidence)->arch->link != NO_REGISTER))
		return true;
	int strangers = search->strangers;
	return has_passed_strangers(search, start, &finding) ||
	       (evidence->entry_is_proved && search->strangers > strangers);
}

/* Code that gives back a frame which it did not build is the middle of some function. */
static bool try_frameless_entry(void *context, struct code_point start)
{
	struct search *search = context;
	return try_possible_entry(search, start) ||
	       search->unbalanced_starts > UNBALANCED_STARTS_MAX;
}

static void search_backwards(struct evidence *evidence)
{
	const struct inquiry *inquiry = &evidence->inquiry;
	const struct finding *best = &evidence->entered;
	struct search search = {.evidence = evidence};
	uint64_t lowest = lowest_start(inquiry);
	if (inquiry->function.start)
		try_possible_entry(&search, known_start(inquiry));
	if (!evidence->entry_is_proved)
		sweep_starts(code_of(evidence), inquiry->at, START_OF_FRAME, lowest,
			     try_possible_entry, &search);
	if (evidence->entry_is_proved || search.is_inside_frame)
		return;
	search.strangers = STRANGERS_MAX;
	search.unbalanced_starts = 0;
	sweep_starts(code_of(evidence), inquiry->at, START_OF_CODE,
		     MAX(search.last_stranger, lowest), try_frameless_entry, &search);

	/* Code that leaves with no frame, and that no earlier function runs into, is one itself. */
	bool stands_alone = best->found && !best->unbalanced && !best->inferred &&
			    !search.is_inside_frame && !search.lost_a_stranger;
	if (stands_alone &&
	    (best->balanced || (!inquiry->at_call && findings_agree(best, &evidence->forward))))
		evidence->entry_is_proved = true;
}

/* Any call's target is an entry, even if the return address that shows the call is stale. */
static void try_entries_from_stack(struct evidence *evidence)
{
	const struct foothold *here = evidence->inquiry.here;
	struct unwinder *unwinder = evidence->inquiry.unwinder;
	struct space *space = unwinder->space;
	const struct arch *arch = space->arch;
	struct finding finding;
	for (int word = -1, tried = 0; word < STACK_WORDS_SEARCHED && tried < STACK_CANDIDATES_MAX;
	     word++) {
		uint64_t pointer =
			regs_has(&here->regs, arch->link) ? here->regs.value[arch->link] : 0;
		if (word >= 0 && !space_read_uint(space, here->frame.sp + word * arch->word_size,
						  arch->word_size, &pointer))
			return;
		pointer = without_signature(space, pointer);
		struct code_point entry;
		if (!space_is_code(space, pointer) ||
		    !entry_of_call(
			    unwinder,
			    code_call_before(&unwinder->code, point_of_pointer(arch, pointer)),
			    here, &entry) ||
		    space_module_at(space, entry.address) != here->spot->module)
			continue;
		tried++;
		if (try_true_entry(evidence, entry, &finding))
			return;
	}
}

static bool try_hot_part(void *context, struct code_point jump)
{
	struct search *search = context;
	search->strangers = STRANGERS_MAX - 1;
	sweep_starts(code_of(search->evidence), jump, START_OF_FRAME, 0, try_possible_entry,
		     search);
	return search->evidence->entry_is_proved;
}

static bool try_cold_start(void *context, struct code_point start)
{
	struct search *search = context;
	struct inquiry way = search->evidence->inquiry;
	struct module *module = way.here->spot->module;
	struct binary *binary = module ? module_binary(module) : nullptr;
	const struct segment *text =
		binary && !binary->remote
			? binary_load_segment_at(binary, start.address - module->bias)
			: nullptr;
	if (!text)
		return true;
	/* Cold parts lie end to end, so a call that may not return may well be the end of one. */
	struct finding finding;
	way.known = 0;
	way.here = nullptr;
	derive_from_entry(&way, start, EFFORT_FULL, false, &finding);
	if (finding.reached && !finding.certain)
		return true;
	return sweep_far_jumps(code_of(search->evidence),
			       binary_bytes_at(binary, text->address, text->file_size),
			       text->address + module->bias, start.address, try_hot_part, search) ||
	       ++search->cold_starts == COLD_STARTS_MAX;
}

void derive_from_best_entry(struct evidence *evidence)
{
	const struct inquiry *inquiry = &evidence->inquiry;
	struct finding finding;
	struct code_point entry;
	if (inquiry->function_has_entry && try_true_entry(evidence, known_start(inquiry), &finding))
		return;
	if (entry_by_caller(inquiry, &evidence->forward, &entry) &&
	    try_true_entry(evidence, entry, &finding))
		return;
	search_backwards(evidence);
	if (!inquiry->here)
		return;

	/* The caller has the last word on where the function starts. */
	if (caller_confirms_entry(evidence))
		evidence->entry_is_proved = true;
	else if (entry_by_caller(inquiry, &evidence->entered, &entry) &&
		 !try_true_entry(evidence, entry, &finding) && finding.complete)
		evidence->entry_is_proved = false;
	if (!evidence->entry_is_proved || !is_plausible(&evidence->entered))
		try_entries_from_stack(evidence);
	if (!evidence->entry_is_proved && inquiry->at.isa == ISA_X86_64)
		sweep_starts(code_of(evidence), inquiry->at, START_OF_CODE, lowest_start(inquiry),
			     try_cold_start, &(struct search){.evidence = evidence});
}
