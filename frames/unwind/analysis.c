#include "frames/unwind/analysis.h"

#include "frames/unwind/entries.h"

/* Within this, looking for a prologue costs less than showing that callees return. */
static constexpr uint64_t SHORT_FUNCTION = 768;

static struct evidence *evidence_create(struct inquiry inquiry)
{
	struct evidence *evidence = NEW(struct evidence);
	unwinder_known_function(inquiry.unwinder, inquiry.at.address, &inquiry.function,
				&inquiry.function_has_entry);
	evidence->inquiry = inquiry;
	return evidence;
}

/* Running off a call into another function shows, on x86-64, as a caller that has no frame. */
static bool forward_returns_soundly(const struct evidence *evidence)
{
	const struct finding *forward = &evidence->forward;
	const struct rule *cfa = &forward->row.cfa;
	const struct arch *arch = evidence->inquiry.unwinder->code.arch;
	bool has_no_frame = arch->link == NO_REGISTER && cfa->base == arch->sp &&
			    cfa->offset <= arch->word_size;
	return is_plausible(forward) && forward->returns &&
	       !(evidence->inquiry.at_call && has_no_frame);
}

/* Tries the proofs that rest on a way forward, cheapest first. */
static bool prove_forward(struct evidence *evidence, const struct result *opinion)
{
	const struct inquiry *inquiry = &evidence->inquiry;
	struct finding *forward = &evidence->forward;
	derive_forward(inquiry, EFFORT_QUICK, forward);
	if (!forward->found)
		return false;
	if ((forward->certain && is_plausible(forward)) ||
	    (opinion && forward->returns &&
	     results_match(inquiry->unwinder->code.arch, opinion, &forward->result)))
		return true;
	if (named_entry_agrees(evidence) || found_entry_agrees(evidence, SHORT_FUNCTION))
		return true;
	if (!forward->certain)
		derive_forward(inquiry, EFFORT_FULL, forward);
	return (forward->certain && forward_returns_soundly(evidence)) ||
	       found_entry_agrees(evidence, UINT64_MAX);
}

/* Weighs a proved entry against a way forward that may say otherwise. */
static const struct finding *weigh(const struct evidence *evidence, const char **doubt)
{
	const struct finding *forward = &evidence->forward, *entered = &evidence->entered;
	if (!forward_returns_soundly(evidence))
		return entered;
	bool outweighs = entered->balanced && !entered->unbalanced &&
			 (forward->guessed || (entered->certain && !forward->certain));
	if (!findings_agree(forward, entered) &&
	    !(is_plausible(entered) && (outweighs || caller_confirms_entry(evidence))))
		*doubt = "the code before and after its callee's PC disagree";
	return is_plausible(entered) ? entered : forward;
}

/* Gives the best finding, or null; `doubt` is set unless it is proved. */
static const struct finding *prove(struct evidence *evidence, const struct result *opinion,
				   const char **doubt)
{
	const struct inquiry *inquiry = &evidence->inquiry;
	struct finding *forward = &evidence->forward, *entered = &evidence->entered;
	if (prove_forward(evidence, opinion))
		return forward;
	derive_from_best_entry(evidence);
	/* A certain way forward that leads to no caller shows a damaged stack. */
	if (forward->certain && !is_plausible(entered) &&
	    (!evidence->entry_is_proved || !inquiry->at_call))
		return forward;
	if (evidence->entry_is_proved)
		return weigh(evidence, doubt);

	if (!forward->found)
		derive_forward(inquiry, EFFORT_FULL, forward);
	bool returns = forward_returns_soundly(evidence);
	if (returns && forward->certain)
		return forward;
	*doubt = "code analysis could not prove the step to it";
	if (!returns && is_plausible(entered))
		return entered;
	return is_plausible(forward) ? forward : nullptr;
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
	bool repeats = analysis->done && analysis->known == here->regs.known &&
		       (!here->frame.interrupted || analysis->sp == here->frame.sp);
	if ((settled || repeats) && !analysis->is_particular)
		return analysis;
	AUTO_FREE struct evidence *evidence = evidence_create(inquiry_for(unwinder, here));
	*analysis =
		(struct analysis){.done = true, .known = here->regs.known, .sp = here->frame.sp};
	const struct finding *finding = prove(evidence, opinion, &analysis->doubt);
	analysis->returns = finding && finding->returns;
	analysis->is_particular = finding && finding->is_particular;
	analysis->row = finding ? unwinder_keep_row(unwinder, &finding->row) : nullptr;
	return analysis;
}

bool analysis_function(struct unwinder *unwinder, struct code_point at, struct span *bounds)
{
	AUTO_FREE struct evidence *evidence = evidence_create(
		(struct inquiry){.unwinder = unwinder, .at = at, .known = UINT64_MAX});
	derive_from_best_entry(evidence);
	*bounds = (struct span){evidence->entry.address, evidence->entered.extent};
	return evidence->entered.found && at.address >= bounds->start && at.address < bounds->end;
}
