#include "frames/eval/callsite.h"

#include "frames/eval/lookup.h"

enum {
	FUNCTIONS_MAX = 64, /* visited in one search */
};

bool call_site_attribute(struct die *die, unsigned name, struct attribute *attribute)
{
	static const unsigned earlier[][2] = {
		{DW_AT_call_return_pc, DW_AT_low_pc},
		{DW_AT_call_origin, DW_AT_abstract_origin},
		{DW_AT_call_parameter, DW_AT_abstract_origin},
		{DW_AT_call_target, DW_AT_GNU_call_site_target},
		{DW_AT_call_tail_call, DW_AT_GNU_tail_call},
		{DW_AT_call_value, DW_AT_GNU_call_site_value},
		{DW_AT_call_data_value, DW_AT_GNU_call_site_data_value},
	};
	if (die_own_attribute(die, name, attribute))
		return true;
	for (size_t i = 0; i < COUNT_OF(earlier); i++)
		if (earlier[i][0] == name)
			return die_own_attribute(die, earlier[i][1], attribute);
	return false;
}

static bool is_call_site(struct die *die)
{
	return die_tag(die) == DW_TAG_call_site || die_tag(die) == DW_TAG_GNU_call_site;
}

bool is_call_site_parameter(struct die *die)
{
	return die_tag(die) == DW_TAG_call_site_parameter ||
	       die_tag(die) == DW_TAG_GNU_call_site_parameter;
}

/* For a tail call Clang gives the jump's own address, and the end of the shortest stands in. */
static uint64_t return_address_of(struct die *call)
{
	struct attribute address;
	if (call_site_attribute(call, DW_AT_call_return_pc, &address))
		return address.number;
	enum arch_id id = die_binary(call)->arch->id;
	unsigned shortest = id == ARCH_AARCH64 ? 4 : 2;
	return call_site_attribute(call, DW_AT_call_pc, &address) ? address.number + shortest : 0;
}

struct die *call_site_in(struct die *scope, uint64_t return_address)
{
	for (; scope; scope = die_parent(scope)) {
		DIE_EACH(child, scope)
			if (is_call_site(child) && return_address_of(child) == return_address)
				return child;
		if (die_tag(scope) == DW_TAG_subprogram)
			break;
	}
	return NULL;
}

bool call_site_target(struct space *space, struct module *module, struct die *call,
		      uint64_t *target)
{
	struct attribute origin;
	if (!call_site_attribute(call, DW_AT_call_origin, &origin) || !origin.die)
		return false;
	if (!die_entry_address(origin.die, target)) {
		const char *name = die_linkage_name(origin.die);
		struct symbol symbol;
		name = name ? name : die_name(origin.die);
		module = name ? lookup_symbol(space, module, name, &symbol) : NULL;
		if (!module || symbol.kind != SYMBOL_FUNCTION)
			return false;
		*target = symbol.address;
	}
	*target += module->bias;
	return true;
}

struct tail_call {
	uint64_t after; /* the address after the jump */
	uint64_t target;
};

typedef VEC(struct tail_call) tail_calls;

/* False if one leads nobody knows where. */
static bool collect_tail_calls(struct space *space, struct module *module, struct die *scope,
			       unsigned depth, tail_calls *calls)
{
	bool known = depth < TYPE_DEPTH_MAX;
	for (struct die *child = die_child(scope); child && known; child = die_sibling(child)) {
		struct attribute flag;
		unsigned tag = die_tag(child);
		if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) {
			known = collect_tail_calls(space, module, child, depth + 1, calls);
		} else if (is_call_site(child) &&
			   call_site_attribute(child, DW_AT_call_tail_call, &flag) && flag.number) {
			struct tail_call call = {.after = return_address_of(child) + module->bias};
			known = call_site_target(space, module, child, &call.target);
			VEC_PUSH(calls, call);
		}
	}
	return known;
}

/* A walk along every chain of tail calls from one function. */
struct search {
	struct space *space;
	uint64_t goal;
	uint64_t path[TAIL_CALLS_MAX], chain[TAIL_CALLS_MAX];
	size_t length, chain_length;
	size_t head, tail; /* how much of `chain`'s two ends every chain shares */
	unsigned found, visited;
	bool unsure;
};

static void note_chain(struct search *search)
{
	size_t length = search->length, head = 0, tail = 0;
	if (!search->found++) {
		memcpy(search->chain, search->path, sizeof(search->chain));
		search->chain_length = search->head = search->tail = length;
		return;
	}
	while (head < MIN(search->head, length) && search->chain[head] == search->path[head])
		head++;
	while (tail < MIN(search->tail, length) &&
	       search->chain[search->chain_length - 1 - tail] == search->path[length - 1 - tail])
		tail++;
	search->head = head;
	search->tail = tail;
}

static bool is_on_path(const struct search *search, uint64_t call)
{
	for (size_t i = 0; i < search->length; i++)
		if (search->path[i] == call)
			return true;
	return false;
}

static bool lists_its_tail_calls(struct die *function)
{
	return die_flag(function, DW_AT_call_all_calls) ||
	       die_flag(function, DW_AT_call_all_tail_calls) ||
	       die_flag(function, DW_AT_GNU_all_call_sites) ||
	       die_flag(function, DW_AT_GNU_all_tail_call_sites);
}

static void search_from(struct search *search, uint64_t entry)
{
	struct module *module = space_module_at(search->space, entry);
	struct binary *binary = module ? module_binary(module) : NULL;
	struct die *function = binary ? dwarf_function_at(binary, entry - module->bias) : NULL;
	AUTO_VEC tail_calls calls = {0};
	search->unsure |= !lists_its_tail_calls(function) || search->visited++ >= FUNCTIONS_MAX ||
			  search->length == TAIL_CALLS_MAX ||
			  !collect_tail_calls(search->space, module, function, 0, &calls);
	VEC_EACH(call, &calls) {
		if (search->unsure || is_on_path(search, call->after))
			continue;
		search->path[search->length++] = call->after;
		if (call->target == search->goal)
			note_chain(search);
		else
			search_from(search, call->target);
		search->length--;
	}
}

size_t tail_calls_between(struct space *space, uint64_t from, uint64_t to,
			  uint64_t calls[TAIL_CALLS_MAX])
{
	struct search search = {.space = space, .goal = to};
	if (from != to)
		search_from(&search, from);
	size_t count = 0;
	for (size_t i = 0; i < search.chain_length && !search.unsure; i++)
		if (i < search.head || i >= search.chain_length - search.tail)
			calls[count++] = search.chain[i];
	return count;
}

size_t tail_calls_under(struct space *space, uint64_t callee_address, uint64_t return_address,
			uint64_t calls[TAIL_CALLS_MAX])
{
	struct module *callee = space_module_at(space, callee_address);
	struct module *caller = space_module_at(space, return_address - 1);
	if (!callee || !caller || !module_binary(caller))
		return 0;
	struct places places = space_places(space, callee_address);
	uint64_t entry = places.items[places.count - 1].entry,
		 after = return_address - caller->bias, from;
	struct die *call = call_site_in(dwarf_scope_at(module_binary(caller), after - 1), after);
	return entry && call_site_target(space, caller, call, &from)
		       ? tail_calls_between(space, from, entry + callee->bias, calls)
		       : 0;
}

bool may_tail_call_itself(struct space *space, uint64_t entry)
{
	struct search search = {.space = space, .goal = entry};
	search_from(&search, entry);
	return search.found || search.unsure;
}
