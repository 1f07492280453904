#include "frames/eval/overload.h"

#include "frames/eval/block.h"
#include "frames/eval/conversion.h"
#include "frames/eval/object.h"
#include "symbols/dwarf/names.h"

enum {
	CANDIDATES_MAX = 1024,
};

struct candidate {
	struct type *function;
	bool is_hidden;    /* static, in another file */
	bool is_uncertain; /* a base's method, which counts only if `using` names it */
	enum rank worst;
	struct implicit_conversion *conversions; /* the object's, and then each argument's */
};

typedef VEC(struct candidate) candidate_list;

static bool same_signature(struct type *one, struct type *other)
{
	struct type *self = type_of_self(one), *other_self = type_of_self(other);
	return same_parameters(one, other) &&
	       (self ? type_qualifiers(self) : 0) ==
		       (other_self ? type_qualifiers(other_self) : 0) &&
	       die_flag(one->die, DW_AT_rvalue_reference) ==
		       die_flag(other->die, DW_AT_rvalue_reference);
}

/* A function may have many entries. The first stands for it, unless it is a worse one to call. */
static void add_candidate(struct scope *scope, candidate_list *candidates, struct die *die,
			  bool is_hidden)
{
	struct candidate candidate = {type_of_die(scope->evaluator, die), .is_hidden = is_hidden};
	if (candidate.function->kind != TYPE_FUNCTION)
		return;
	VEC_EACH(known, candidates) {
		if (!same_signature(known->function, candidate.function))
			continue;
		if (known->is_hidden != is_hidden
			    ? known->is_hidden
			    : !die_ranges(known->function->die).count && die_ranges(die).count)
			*known = candidate;
		return;
	}
	if (candidates->count < CANDIDATES_MAX)
		VEC_PUSH(candidates, candidate);
}

/* Without an `object`, a method's `this` is its first argument. */
static void rank_candidate(struct scope *scope, struct candidate *candidate, struct value *object,
			   struct arguments arguments)
{
	struct type *function = candidate->function;
	struct members parameters = type_members(function);
	size_t first = object && type_of_self(function), count = parameters.count - first;
	candidate->worst = RANK_NONE;
	if (arguments.count < count || (arguments.count > count && !function->is_variadic))
		return;
	struct implicit_conversion *conversions = candidate->conversions =
		arena_alloc(scope->arena, (arguments.count + 1) * sizeof(*conversions));
	if (object)
		conversions[0] = conversion_to_self(object, function);
	candidate->worst = candidate->is_hidden ? RANK_LOOSE : conversions[0].rank;
	for (size_t i = 0; i < arguments.count; i++) {
		conversions[i + 1] = i < count
					     ? conversion_to(scope, arguments.items[i],
							     parameters.items[first + i].type)
					     : (struct implicit_conversion){.rank = RANK_ELLIPSIS};
		candidate->worst = MAX(candidate->worst, conversions[i + 1].rank);
	}
}

/* Whether it is better in some way and worse in none. Any that C++ allows beats any other. */
static bool beats(struct scope *scope, const struct candidate *one, const struct candidate *other,
		  size_t argument_count)
{
	if (one->worst == RANK_NONE ||
	    MAX(one->worst, RANK_ELLIPSIS) != MAX(other->worst, RANK_ELLIPSIS))
		return one->worst < other->worst;
	if (one->is_uncertain && !other->is_uncertain)
		return false;
	bool better = false;
	for (size_t i = 0; i <= argument_count; i++) {
		int order = conversion_compare(scope, &one->conversions[i], &other->conversions[i]);
		if (order > 0)
			return false;
		better |= order < 0;
	}
	return better;
}

static struct error *choose(struct scope *scope, candidate_list *candidates, struct value *object,
			    struct arguments arguments, struct die **chosen)
{
	struct candidate *best = candidates->items;
	VEC_EACH(candidate, candidates) {
		rank_candidate(scope, candidate, object, arguments);
		if (beats(scope, candidate, best, arguments.count))
			best = candidate;
	}
	const char *name = die_name(best->function->die);
	AUTO_TEXT struct text rivals = {};
	size_t count = 0;
	if (best->worst == RANK_NONE)
		return error_failed("Cannot resolve %s %s to any overloaded instance",
				    object ? "method" : "function", name);
	VEC_EACH(candidate, candidates) {
		if (beats(scope, best, candidate, arguments.count))
			continue;
		text_add(&rivals, count++ ? ", " : "");
		type_format_signature(candidate->function, name, &rivals);
	}
	if (count > 1)
		return error_failed("The call is ambiguous; cast its arguments to choose among %s.",
				    rivals.data);
	for (size_t i = 1; i <= arguments.count; i++) {
		if (best->conversions[i].rank == RANK_USER)
			return error_failed(
				"Calling %s would take a constructor or a conversion "
				"operator for argument %zu, and none is called implicitly.",
				rivals.data, i);
	}
	*chosen = best->function->die;
	return nullptr;
}

static bool share_a_file(struct die *one, struct die *other)
{
	return die_unit_root(one) == die_unit_root(other) ||
	       die_unit_root(first_origin(one)) == die_unit_root(first_origin(other));
}

struct error *choose_function(struct scope *scope, struct die **function,
			      struct arguments arguments)
{
	const char *name = die_qualified_name(*function);
	if (!type_of_die(scope->evaluator, *function)->is_cplusplus || !name ||
	    !die_name(*function))
		return nullptr;
	AUTO_VEC candidate_list candidates = {};
	add_candidate(scope, &candidates, *function, false);
	/* One without code of its own counts too, or another would be called in its place. */
	struct dies all = names_find(die_binary(*function), name,
				     NAME_FUNCTION | NAME_INLINED | NAME_DECLARATION, MATCH_EXACT);
	for (size_t i = 0; i < all.count; i++) {
		struct die *die = all.items[i];
		bool is_hidden = !die_flag(die, DW_AT_external) && !share_a_file(die, *function);
		if (die_tag(die) == DW_TAG_inlined_subroutine)
			die = first_origin(die);
		if (die_tag(die) == DW_TAG_subprogram && die_name(die))
			add_candidate(scope, &candidates, die, is_hidden);
	}
	return candidates.count > 1 ? choose(scope, &candidates, nullptr, arguments, function)
				    : nullptr;
}

static void add_method(struct scope *scope, candidate_list *candidates, struct die *die,
		       const char *name)
{
	const char *own = die_tag(die) == DW_TAG_subprogram ? die_name(die) : nullptr;
	if (own && strcmp(own, name) == 0)
		add_candidate(scope, candidates, die, false);
}

/* Clang does not describe a class's `using` declarations. */
static void add_uncertain(struct scope *scope, candidate_list *candidates, struct value *object,
			  const char *name)
{
	size_t certain = candidates->count;
	struct type *class = type_resolve(object->type);
	MEMBERS_EACH(member, class) {
		struct value *base =
			member->is_base
				? value_with_method(scope, value_at(scope, member->type, 0), name)
				: nullptr;
		DIE_EACH(child, base ? type_resolve(base->type)->die : nullptr)
			add_method(scope, candidates, child, name);
	}
	for (size_t i = certain; i < candidates->count; i++)
		candidates->items[i].is_uncertain = true;
}

struct error *choose_method(struct scope *scope, struct value *object, const char *name,
			    const struct arguments *arguments, struct die **method)
{
	struct die *class = type_resolve(object->type)->die;
	AUTO_VEC candidate_list candidates = {};
	DIE_EACH(child, class)
		add_method(scope, &candidates, child, name);
	DIE_EACH(child, class)
		if (die_tag(child) == DW_TAG_imported_declaration)
			add_method(scope, &candidates, die_reference(child, DW_AT_import), name);
	if (strstr(die_unit_facts(class).producer, "clang"))
		add_uncertain(scope, &candidates, object, name);
	*method = candidates.count ? candidates.items[0].function->die : nullptr;
	return *method && arguments ? choose(scope, &candidates, object, *arguments, method)
				    : nullptr;
}
