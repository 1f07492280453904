#include "frames/eval/block.h"

#include "frames/eval/type.h"

enum {
	BLOCK_ENTRIES_MAX = 8192,
};

struct die *abstract_origin(struct die *die)
{
	struct attribute origin;
	return die_own_attribute(die, DW_AT_abstract_origin, &origin) ? origin.die : nullptr;
}

struct die *first_origin(struct die *die)
{
	for (int i = 0; i < TYPE_DEPTH_MAX && abstract_origin(die); i++)
		die = abstract_origin(die);
	return die;
}

bool is_copy_of(struct die *die, struct die *origin)
{
	for (int i = 0; i < TYPE_DEPTH_MAX && die && die != origin; i++)
		die = abstract_origin(die);
	return die && die == origin;
}

/* A concrete block without code of its own only groups entries, as a parameter pack does. */
static void own_entries(struct die *block, unsigned tag, bool concrete, unsigned depth,
			die_list *entries)
{
	DIE_EACH(child, block) {
		unsigned own = die_tag(child);
		bool groups = own == DW_TAG_GNU_formal_parameter_pack ||
			      (own == DW_TAG_lexical_block && concrete &&
			       tag != DW_TAG_formal_parameter && !die_has(child, DW_AT_low_pc) &&
			       !die_has(child, DW_AT_ranges));
		if (own == tag && entries->count < BLOCK_ENTRIES_MAX)
			VEC_PUSH(entries, child);
		else if (groups && depth < TYPE_DEPTH_MAX)
			own_entries(child, tag, concrete, depth + 1, entries);
	}
}

void block_entries(struct die *block, unsigned tag, die_list *entries)
{
	AUTO_VEC die_list copies = {}, declared = {};
	struct die *origin = first_origin(block);
	own_entries(block, tag, true, 0, &copies);
	if (origin != block)
		own_entries(origin, tag, false, 0, &declared);
	VEC_EACH(entry, &declared) {
		struct die *best = *entry;
		VEC_EACH(copy, &copies) {
			if (!is_copy_of(*copy, *entry))
				continue;
			if (best == *entry || !die_has(best, DW_AT_location))
				best = *copy;
			*copy = nullptr;
		}
		VEC_PUSH(entries, best);
	}
	VEC_EACH(copy, &copies)
		if (*copy)
			VEC_PUSH(entries, *copy);
}
