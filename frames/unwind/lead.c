#include "frames/unwind/lead.h"

#include "disasm/callees.h"
#include "frames/unwind/derive.h"

static constexpr uint64_t STUB_SIZE_MAX = 24;

/* A call may still be in the PLT or the lazy binder, which callee_of steps over. */
static bool is_on_the_way(const struct instruction *call, const struct foothold *here)
{
	struct module *module = here->spot->module;
	const struct section *section = module_section_at(module, here->frame.pc);
	if (section && strstr(section->name, "plt"))
		return true;
	return module && module->is_loader &&
	       call->address - module->start >= module->end - module->start;
}

bool entry_of_call(struct unwinder *unwinder, const struct instruction *call,
		   const struct foothold *here, struct code_point *entry)
{
	if (!call || callee_of(&unwinder->code, call, entry) != IMPORT_FOUND ||
	    is_on_the_way(call, here))
		return false;
	/* A veneer is followed from its start. */
	if (call->control == CONTROL_CALL && here->frame.pc - call->target < STUB_SIZE_MAX)
		*entry = point_of_target(call);
	return true;
}

static enum lead search_way(struct unwinder *unwinder, struct code_point entry,
			    const struct foothold *here, enum effort effort, bool far)
{
	struct inquiry inquiry = inquiry_for(unwinder, here);
	struct finding finding;
	inquiry.here = nullptr;
	inquiry.known = 0;
	derive_from_entry(&inquiry, entry, effort, far, &finding);
	return finding.reached ? LEAD_YES : finding.complete ? LEAD_NO : LEAD_MAYBE;
}

bool entry_leads_to(struct unwinder *unwinder, struct code_point entry, const struct foothold *here,
		    bool far)
{
	return search_way(unwinder, entry, here, EFFORT_FULL, far) == LEAD_YES;
}

struct known_lead {
	uint64_t entry;
	const struct spot *spot;
	enum lead lead;
};

enum lead call_leads_to(struct unwinder *unwinder, const struct instruction *call,
			const struct foothold *here)
{
	struct code_point entry;
	if (!here->spot->is_readable || !entry_of_call(unwinder, call, here, &entry) ||
	    !code_instruction(&unwinder->code, entry))
		return LEAD_MAYBE;
	uint64_t key = entry.address * UINT64_C(0x100000001b3) ^ (uintptr_t)here->spot;
	struct known_lead *known = map_find(&unwinder->leads, key);
	if (!known)
		known = map_add(&unwinder->leads, key, sizeof(*known));
	if (known->entry != entry.address || known->spot != here->spot) {
		enum lead lead = search_way(unwinder, entry, here, EFFORT_QUICK, true);
		if (lead == LEAD_NO)
			lead = search_way(unwinder, entry, here, EFFORT_FULL, true);
		*known = (struct known_lead){entry.address, here->spot, lead};
	}
	return known->lead;
}
