#include "frames/unwind/analysis.h"

#include "disasm/callees.h"
#include "disasm/sweep.h"
#include "frames/unwind/derive.h"

enum {
	/* The search for an entry ends after this many whole functions that do not reach the PC. */
	STRANGERS_MAX = 3,

	STUB_SIZE_MAX = 24,
	COLD_STARTS_MAX = 6,
	UNBALANCED_STARTS_MAX = 8,
	STACK_WORDS_SEARCHED = 1024,
	STACK_CANDIDATES_MAX = 24,
};

/* One attempt to explain one place. */
struct proof {
	struct inquiry inquiry;
	struct code *code;
	struct finding forward;
	struct finding best; /* from an entry */
	struct code_point best_entry;
	bool proved;
	int strangers, cold_starts, unbalanced_starts;
	uint64_t lowest; /* the function starts no earlier */
	uint64_t last_stranger;
	bool is_inside_frame; /* some start builds a frame on the way to the PC */
	bool lost_a_stranger; /* one of them had paths that could not be followed */
};

static struct inquiry inquiry_at(struct unwinder *unwinder, struct code_point at,
				 const struct foothold *here)
{
	const struct arch *arch = unwinder->space->arch;
	struct inquiry inquiry = {
		.unwinder = unwinder, .at = at, .here = here, .known = UINT64_MAX};
	if (here) {
		inquiry.at_call = here->spot->call != nullptr;
		inquiry.flags = foothold_flags(unwinder, here);
		inquiry.known = here->regs.known & ~REG_BIT(arch->pc);
	}
	return inquiry;
}

static const struct section *section_at(struct module *module, uint64_t address)
{
	struct binary *binary = module ? module_binary(module) : nullptr;
	return binary ? binary_section_at(binary, address - module->bias) : nullptr;
}

static void proof_init(struct proof *proof, struct unwinder *unwinder, struct code_point at,
		       const struct foothold *here)
{
	*proof = (struct proof){.inquiry = inquiry_at(unwinder, at, here), .code = &unwinder->code};
	struct inquiry *inquiry = &proof->inquiry;
	unwinder_known_function(unwinder, at.address, &inquiry->function,
				&inquiry->function_has_entry);
	const struct section *section =
		section_at(space_module_at(unwinder->space, at.address), at.address);
	proof->lowest = inquiry->function.start;
	if (section && !proof->lowest)
		proof->lowest =
			section->address + space_module_at(unwinder->space, at.address)->bias;
}

static bool is_plausible(const struct finding *finding)
{
	return finding->found && finding->result.outcome == OUTCOME_PLAUSIBLE;
}

static bool findings_agree(const struct finding *left, const struct finding *right)
{
	return left->found && right->found && results_agree(&left->result, &right->result);
}

/* A call may still be in a stub or the lazy binder, which the analysis of callees steps over. */
static bool is_on_the_way(const struct instruction *call, const struct foothold *here)
{
	struct module *module = here->spot->module;
	const struct section *section = section_at(module, here->frame.pc);
	if (section && strstr(section->name, "plt"))
		return true;
	return module && module->is_loader &&
	       call->address - module->start >= module->end - module->start;
}

/* The function that the call before a finding's return address entered. */
static bool entry_by_caller(struct proof *proof, const struct finding *finding,
			    struct code_point *entry)
{
	const struct instruction *call =
		is_plausible(finding) ? finding->result.caller.spot->call : nullptr;
	return call && callee_of(proof->code, call, entry) == IMPORT_FOUND &&
	       !is_on_the_way(call, proof->inquiry.here);
}

static struct code_point known_entry(const struct inquiry *inquiry)
{
	return (struct code_point){inquiry->function.start, inquiry->at.isa, 0};
}

static bool agrees_from(struct proof *proof, struct code_point entry, bool is_entry,
			struct finding *finding)
{
	derive_from_entry(&proof->inquiry, entry, EFFORT_QUICK, is_entry, finding);
	proof->proved =
		findings_agree(finding, &proof->forward) &&
		results_match(proof->code->arch, &finding->result, &proof->forward.result) &&
		(is_entry || (finding->has_frame && proof->forward.returns));
	return proof->proved;
}

static bool has_passed_strangers(struct proof *proof, struct code_point start,
				 const struct finding *finding)
{
	if (finding->reached || !finding->saw_frame || finding->unbalanced)
		return false;
	proof->lost_a_stranger |= !finding->complete;
	if (proof->strangers < STRANGERS_MAX)
		proof->last_stranger = start.address;
	return ++proof->strangers == STRANGERS_MAX;
}

static bool try_agreement(void *context, struct code_point start)
{
	struct proof *proof = context;
	struct finding finding;
	return agrees_from(proof, start, false, &finding) ||
	       has_passed_strangers(proof, start, &finding);
}

/* One path from an entry to the PC and one from there to a return, which undoes what the first did.
 */
static bool prove_by_agreement(struct proof *proof)
{
	const struct inquiry *inquiry = &proof->inquiry;
	struct finding finding;
	struct code_point entry;
	if (!proof->forward.found)
		return false;
	if (inquiry->function.start &&
	    agrees_from(proof, known_entry(inquiry), inquiry->function_has_entry, &finding))
		return true;
	return entry_by_caller(proof, &proof->forward, &entry) &&
	       agrees_from(proof, entry, true, &finding);
}

/* Follows every path from a point that is certainly an entry. */
static bool try_true_entry(struct proof *proof, struct code_point entry, struct finding *finding)
{
	derive_from_entry(&proof->inquiry, entry, EFFORT_FULL, true, finding);
	struct code_point called;
	if (!finding->found || (finding->inferred && !is_plausible(finding)))
		return finding->reached;
	proof->best = *finding;
	proof->best_entry = entry;
	proof->proved = !finding->inferred || (entry_by_caller(proof, finding, &called) &&
					       called.address == entry.address);
	return proof->proved;
}

/* Whether a point that was found by searching behaves as only an entry would. */
static bool acts_as_entry(const struct inquiry *inquiry, const struct finding *finding)
{
	if (finding->inferred || (finding->unbalanced && !finding->balanced))
		return false;
	return finding->has_frame ||
	       (finding->saw_frame && !finding->calls_unprepared && !inquiry->at_call) ||
	       (finding->balanced && !finding->unbalanced &&
		(finding->saw_frame || !inquiry->at_call));
}

static bool try_possible_entry(void *context, struct code_point start)
{
	struct proof *proof = context;
	struct finding finding;
	derive_from_entry(&proof->inquiry, start, EFFORT_FULL, false, &finding);
	bool proves = finding.found && acts_as_entry(&proof->inquiry, &finding);
	proof->is_inside_frame |= finding.has_frame;
	proof->unbalanced_starts += finding.unbalanced;
	bool is_credible = finding.has_frame || finding.balanced ||
			   (!finding.unbalanced && !finding.calls_unprepared);
	if (proves || (!proof->proved && finding.found &&
		       (finding.inferred ? !proof->best.found && is_plausible(&finding)
					 : is_credible && !proof->best.has_frame))) {
		proof->best = finding;
		proof->best_entry = start;
		proof->proved = proves;
	}
	/* With no return to balance them, x86 pushes may be arguments; an earlier entry would tell.
	 */
	if (proves && (finding.balanced || proof->code->arch->link != NO_REGISTER))
		return true;
	return has_passed_strangers(proof, start, &finding) ||
	       (proof->proved && !finding.reached && finding.saw_frame && !finding.unbalanced);
}

/* Code that gives back a frame which it did not build is the middle of some function. */
static bool try_frameless_entry(void *context, struct code_point start)
{
	struct proof *proof = context;
	return try_possible_entry(proof, start) || proof->unbalanced_starts > UNBALANCED_STARTS_MAX;
}

/* Any call's target is an entry, even if the return address that shows the call is stale. */
static bool try_entries_from_stack(struct proof *proof)
{
	const struct foothold *here = proof->inquiry.here;
	const struct arch *arch = proof->code->arch;
	struct space *space = proof->inquiry.unwinder->space;
	struct finding finding;
	int tried = 0;
	for (int word = -1; word < STACK_WORDS_SEARCHED && tried < STACK_CANDIDATES_MAX; word++) {
		uint64_t pointer =
			regs_has(&here->regs, arch->link) ? here->regs.value[arch->link] : 0;
		if (word >= 0 && !space_read_uint(space, here->frame.sp + word * arch->word_size,
						  arch->word_size, &pointer))
			break;
		pointer = without_signature(space, pointer);
		const struct instruction *call =
			space_is_code(space, pointer)
				? code_call_before(proof->code, point_of_pointer(arch, pointer))
				: nullptr;
		struct code_point entry;
		if (!call || callee_of(proof->code, call, &entry) != IMPORT_FOUND ||
		    space_module_at(space, entry.address) != here->spot->module)
			continue;
		tried++;
		if (try_true_entry(proof, entry, &finding))
			return true;
	}
	return false;
}

static bool try_hot_part(void *context, struct code_point jump)
{
	struct proof *proof = context;
	proof->strangers = STRANGERS_MAX - 1;
	sweep_starts(proof->code, jump, START_OF_FRAME, 0, try_possible_entry, proof);
	return proof->proved;
}

static bool try_cold_start(void *context, struct code_point start)
{
	struct proof *proof = context;
	struct module *module = space_module_at(proof->inquiry.unwinder->space, start.address);
	struct binary *binary = module ? module_binary(module) : nullptr;
	const struct segment *segment =
		binary && !binary->remote
			? binary_load_segment_at(binary, start.address - module->bias)
			: nullptr;
	struct finding finding;
	/* Cold parts lie end to end, so a call that may not return may well be the end of one. */
	struct inquiry way = proof->inquiry;
	way.known = 0;
	way.here = nullptr;
	derive_from_entry(&way, start, EFFORT_FULL, false, &finding);
	if (finding.reached && !finding.certain)
		return true;
	return !segment ||
	       sweep_far_jumps(
		       proof->code, binary_bytes_at(binary, segment->address, segment->file_size),
		       segment->address + module->bias, start.address, try_hot_part, proof) ||
	       ++proof->cold_starts == COLD_STARTS_MAX;
}

/* Every path from the function's entry, wherever that can be found. */
static void prove_from_entry(struct proof *proof)
{
	const struct inquiry *inquiry = &proof->inquiry;
	struct finding finding;
	struct code_point entry;
	if (inquiry->function_has_entry && try_true_entry(proof, known_entry(inquiry), &finding))
		return;
	if (entry_by_caller(proof, &proof->forward, &entry) &&
	    try_true_entry(proof, entry, &finding))
		return;
	proof->strangers = 0;
	proof->last_stranger = 0;
	proof->lost_a_stranger = false;
	if (inquiry->function.start)
		try_possible_entry(proof, known_entry(inquiry));
	if (!proof->proved)
		sweep_starts(proof->code, inquiry->at, START_OF_FRAME, proof->lowest,
			     try_possible_entry, proof);
	if (!proof->proved && !proof->is_inside_frame) {
		uint64_t lowest = MAX(proof->last_stranger, proof->lowest);
		proof->strangers = STRANGERS_MAX;
		proof->unbalanced_starts = 0;
		sweep_starts(proof->code, inquiry->at, START_OF_CODE, lowest, try_frameless_entry,
			     proof);
	}
	/* Code that leaves with no frame, and that no earlier function runs into, is a function
	 * itself. */
	const struct finding *best = &proof->best;
	if (!proof->proved && best->found && !proof->is_inside_frame && !proof->lost_a_stranger &&
	    !best->unbalanced && !best->inferred)
		proof->proved = best->balanced ||
				(!inquiry->at_call && findings_agree(best, &proof->forward));
	if (!inquiry->here)
		return;

	/* The caller has the last word on where the function starts. */
	if (entry_by_caller(proof, &proof->best, &entry)) {
		if (entry.address == proof->best_entry.address)
			proof->proved = true;
		else if (!try_true_entry(proof, entry, &finding) && finding.complete)
			proof->proved = false;
	}
	if (!proof->proved || !is_plausible(&proof->best))
		try_entries_from_stack(proof);
	if (!proof->proved && inquiry->at.isa == ISA_X86_64)
		sweep_starts(proof->code, inquiry->at, START_OF_CODE, proof->lowest, try_cold_start,
			     proof);
}

/* Running off a call into another function shows, on x86-64, as a caller that has no frame. */
static bool has_room_for_call(const struct proof *proof, const struct finding *finding)
{
	const struct rule *cfa = &finding->row.cfa;
	const struct arch *arch = proof->code->arch;
	return !proof->inquiry.at_call || arch->link != NO_REGISTER || cfa->base != arch->sp ||
	       cfa->offset > arch->word_size;
}

/* Gives the best finding, or null; `doubt` is set unless it is proved. */
static const struct finding *prove(struct proof *proof, const struct result *opinion,
				   const char **doubt)
{
	struct finding *forward = &proof->forward;
	*doubt = nullptr;
	derive_forward(&proof->inquiry, EFFORT_QUICK, forward);
	if (forward->found && ((forward->certain && is_plausible(forward)) ||
			       (opinion && forward->returns &&
				results_match(proof->code->arch, opinion, &forward->result))))
		return forward;
	if (prove_by_agreement(proof))
		return forward;
	if (forward->found && !forward->certain) {
		derive_forward(&proof->inquiry, EFFORT_FULL, forward);
		if (forward->certain && is_plausible(forward) && has_room_for_call(proof, forward))
			return forward;
	}
	if (forward->returns)
		sweep_starts(proof->code, proof->inquiry.at, START_OF_FRAME, proof->lowest,
			     try_agreement, proof);
	if (proof->proved)
		return forward;

	prove_from_entry(proof);
	if (forward->certain && !is_plausible(&proof->best) &&
	    (!proof->proved || !proof->inquiry.at_call))
		return forward;
	if (!proof->proved && !forward->found)
		derive_forward(&proof->inquiry, EFFORT_FULL, forward);
	bool returns =
		is_plausible(forward) && forward->returns && has_room_for_call(proof, forward);
	struct code_point entry;
	if (proof->proved) {
		bool confirmed = entry_by_caller(proof, &proof->best, &entry) &&
				 entry.address == proof->best_entry.address;
		bool outweighs = proof->best.balanced && !proof->best.unbalanced &&
				 (forward->guessed || (proof->best.certain && !forward->certain));
		if (returns && !confirmed && !outweighs && !findings_agree(forward, &proof->best))
			*doubt = "the code before and after its callee's PC disagree";
		return is_plausible(&proof->best) || !returns ? &proof->best : forward;
	}
	if (returns && !forward->guessed &&
	    call_leads_to(proof->inquiry.unwinder, forward->result.caller.spot->call,
			  proof->inquiry.here) != LEAD_NO)
		return forward;
	*doubt = "code analysis could not prove the step to it";
	return returns                      ? forward
	       : is_plausible(&proof->best) ? &proof->best
	       : is_plausible(forward)      ? forward
					    : nullptr;
}

static bool can_apply(const struct row *row, const struct regs *regs)
{
	const struct rule *back = row->rules;
	return regs_has(regs, row->cfa.base) && (back->base < 0 || regs_has(regs, back->base));
}

const struct analysis *analyse(struct unwinder *unwinder, const struct foothold *here,
			       const struct result *opinion)
{
	struct analysis *analysis = &here->spot->analysis;
	bool settled = analysis->row && !analysis->doubt && can_apply(analysis->row, &here->regs);
	/* What failed in an interrupted frame may work with other values in the registers. */
	if (settled || (analysis->done && analysis->known == here->regs.known &&
			(!here->frame.interrupted || analysis->sp == here->frame.sp)))
		return analysis;
	AUTO_FREE struct proof *proof = NEW(struct proof);
	proof_init(proof, unwinder, foothold_point(here), here);
	*analysis =
		(struct analysis){.done = true, .known = here->regs.known, .sp = here->frame.sp};
	const struct finding *finding = prove(proof, opinion, &analysis->doubt);
	analysis->row = finding ? unwinder_keep_row(unwinder, &finding->row) : nullptr;
	return analysis;
}

enum lead entry_leads_to(struct unwinder *unwinder, struct code_point entry,
			 const struct foothold *here, bool far)
{
	struct inquiry inquiry = inquiry_at(unwinder, foothold_point(here), here);
	struct finding finding;
	inquiry.here = nullptr;
	inquiry.known = 0;
	derive_from_entry(&inquiry, entry, EFFORT_FULL, far, &finding);
	return finding.reached ? LEAD_YES : finding.complete ? LEAD_NO : LEAD_MAYBE;
}

enum lead call_leads_to(struct unwinder *unwinder, const struct instruction *call,
			const struct foothold *here)
{
	struct code_point entry;
	if (!here->spot->is_readable || !call || is_on_the_way(call, here) ||
	    callee_of(&unwinder->code, call, &entry) != IMPORT_FOUND ||
	    !code_instruction(&unwinder->code, entry))
		return LEAD_MAYBE;
	/* A veneer is followed from its start. */
	if (here->frame.pc - call->target < STUB_SIZE_MAX)
		entry = point_of_target(call);
	uint64_t key = entry.address * UINT64_C(0x100000001b3) ^ here->frame.pc;
	struct known_lead {
		uint64_t entry, pc;
		enum lead lead;
	} *known = map_find(&unwinder->leads, key);
	if (!known)
		known = map_add(&unwinder->leads, key, sizeof(*known));
	if (known->entry != entry.address || known->pc != here->frame.pc)
		*known = (struct known_lead){entry.address, here->frame.pc,
					     entry_leads_to(unwinder, entry, here, true)};
	return known->lead;
}

bool analysis_function(struct unwinder *unwinder, struct code_point at, struct span *bounds)
{
	AUTO_FREE struct proof *proof = NEW(struct proof);
	proof_init(proof, unwinder, at, nullptr);
	prove_from_entry(proof);
	*bounds = (struct span){proof->best_entry.address, proof->best.extent};
	return proof->best.found && at.address >= bounds->start && at.address < bounds->end;
}

bool unwinder_code_row(struct unwinder *unwinder, uint64_t address, enum isa isa, struct row *row)
{
	unwinder_refresh(unwinder);
	AUTO_FREE struct proof *proof = NEW(struct proof);
	proof_init(proof, unwinder, (struct code_point){address, isa, 0}, nullptr);
	prove_from_entry(proof);
	*row = proof->best.row;
	return proof->proved;
}
