#include "frames/eval/callsite.h"

#include "frames/eval/lookup.h"
#include "symbols/facts.h"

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
	return nullptr;
}

/* Where a call leads, as far as its own binary can tell. */
struct destination {
	uint64_t address; /* a file address, if `name` is empty */
	const char *name;
};

static bool destination_of(struct die *call, struct destination *destination)
{
	struct attribute origin;
	*destination = (struct destination){0, ""};
	/* The origin of an indirect call may be the pointer, whose name is no function's. */
	if (!call_site_attribute(call, DW_AT_call_origin, &origin) ||
	    die_tag(origin.die) != DW_TAG_subprogram)
		return false;
	if (die_entry_address(origin.die, &destination->address))
		return true;
	const char *name = die_linkage_name(origin.die);
	destination->name = name ? name : die_name(origin.die);
	return destination->name && *destination->name;
}

static bool resolve_destination(struct space *space, struct module *module,
				struct destination destination, uint64_t *target)
{
	struct symbol symbol = {.address = destination.address, .kind = SYMBOL_FUNCTION};
	if (*destination.name)
		module = lookup_symbol(space, module, destination.name, &symbol);
	if (!module || symbol.kind != SYMBOL_FUNCTION)
		return false;
	*target = symbol.address + module->bias;
	return true;
}

bool call_site_target(struct space *space, struct module *module, struct die *call,
		      uint64_t *target)
{
	struct destination destination;
	return destination_of(call, &destination) &&
	       resolve_destination(space, module, destination, target);
}

struct tail_call {
	uint64_t after; /* the address after the jump */
	uint64_t target;
};

typedef VEC(struct tail_call) tail_calls;

/* Then even a call that was optimized away has an entry, without an address. */
static bool lists_source_calls(struct die *function)
{
	return die_flag(function, DW_AT_call_all_source_calls) ||
	       die_flag(function, DW_AT_GNU_all_source_call_sites);
}

/* False if one leads nobody knows where. */
static bool describe_tail_calls(struct die *function, struct die *scope, unsigned depth,
				struct text *fact)
{
	bool known = depth < TYPE_DEPTH_MAX;
	for (struct die *child = die_child(scope); child && known; child = die_sibling(child)) {
		struct attribute flag;
		struct destination destination;
		unsigned tag = die_tag(child);
		if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
		    tag == DW_TAG_try_block || tag == DW_TAG_catch_block ||
		    tag == DW_TAG_with_stmt) {
			known = describe_tail_calls(function, child, depth + 1, fact);
		} else if (is_call_site(child) &&
			   call_site_attribute(child, DW_AT_call_tail_call, &flag) && flag.number) {
			if (!return_address_of(child) && lists_source_calls(function))
				continue;
			if (!return_address_of(child) || !destination_of(child, &destination))
				return false;
			uint64_t addresses[] = {htole64(return_address_of(child)),
						htole64(destination.address)};
			text_append(fact, addresses, sizeof(addresses));
			text_append(fact, destination.name, strlen(destination.name) + 1);
		}
	}
	return known;
}

static bool lists_its_tail_calls(struct die *function)
{
	return lists_source_calls(function) || die_flag(function, DW_AT_call_all_calls) ||
	       die_flag(function, DW_AT_call_all_tail_calls) ||
	       die_flag(function, DW_AT_GNU_all_call_sites) ||
	       die_flag(function, DW_AT_GNU_all_tail_call_sites);
}

/* Whether all are known, then each one. As a fact, it spares a cached backtrace the DWARF. */
static void make_tail_calls_fact(struct binary *binary, uint64_t entry,
				 const void *context [[maybe_unused]], struct text *fact)
{
	struct die *function = dwarf_function_at(binary, entry);
	text_add_char(fact, false);
	bool known =
		lists_its_tail_calls(function) && describe_tail_calls(function, function, 0, fact);
	fact->data[0] = known;
}

/* False unless they are all known. */
static bool collect_tail_calls(struct space *space, uint64_t entry, tail_calls *calls)
{
	struct module *module = space_module_at(space, entry);
	if (!module || !module_binary(module))
		return false;
	struct cursor fact =
		cursor_over(binary_fact(module_binary(module), FACT_TAIL_CALLS,
					entry - module->bias, make_tail_calls_fact, nullptr));
	bool known = cursor_u8(&fact);
	while (known && cursor_left(&fact)) {
		struct tail_call call = {.after = cursor_u64(&fact) + module->bias};
		struct destination destination = {.address = cursor_u64(&fact)};
		destination.name = cursor_string(&fact);
		known = resolve_destination(space, module, destination, &call.target);
		VEC_PUSH(calls, call);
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

static void search_from(struct search *search, uint64_t entry)
{
	AUTO_VEC tail_calls calls = {};
	search->unsure |= search->visited++ >= FUNCTIONS_MAX || search->length == TAIL_CALLS_MAX ||
			  !collect_tail_calls(search->space, entry, &calls);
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
