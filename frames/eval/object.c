#include "frames/eval/object.h"

#include "frames/eval/lookup.h"
#include "frames/eval/site.h"

enum {
	SEARCH_STEPS_MAX = 4096, /* bases and anonymous members tried for one name */
};

struct error *value_unreferenced(struct scope *scope, struct value *value, struct value **result)
{
	*result = value;
	if (type_strip(value->type)->kind != TYPE_REFERENCE)
		return nullptr;
	return value_pointee(scope, value, 0, result);
}

struct error *value_decayed(struct scope *scope, struct value *value, struct value **result)
{
	TRY(value_unreferenced(scope, value, &value));
	struct type *type = type_strip(value->type);
	*result = value;
	if (type->kind == TYPE_UNKNOWN && value->storage == STORED_IN_MEMORY)
		return error_failed("The value has unknown type; cast it to its declared type");
	if (type->kind != TYPE_FUNCTION && (type->kind != TYPE_ARRAY || type->is_vector))
		return nullptr;
	TRY(value_pointer_to(scope, value, result));
	if (type->kind == TYPE_ARRAY)
		(*result)->type = type_pointer_to(type->target);
	return nullptr;
}

struct error *value_pointer_to(struct scope *scope, struct value *value, struct value **result)
{
	TRY(value_unreferenced(scope, value, &value));
	uint64_t address;
	if (value->problem && !scope->types_only)
		return value_fetch(scope, value);
	if (value_address(value, &address) || scope->types_only) {
		*result = value_of_bits(scope, type_pointer_to(value->type), address);
		(*result)->points_to_const = value_is_const(value);
		return nullptr;
	}
	if (value_lacks_all(value) && value->lack == LACK_OPTIMIZED_OUT)
		return error_failed("value has been optimized out");
	return error_failed("Attempt to take address of value not located in memory.");
}

struct error *value_pointee(struct scope *scope, struct value *pointer, int64_t index,
			    struct value **result)
{
	struct type *target = type_strip(pointer->type)->target;
	uint64_t offset = index ? (uint64_t)index * type_size(target) : 0;
	struct value *object = implicit_pointee(scope, pointer, offset);
	if (!object) {
		const uint8_t *bytes;
		TRY(value_bytes(scope, pointer, &bytes));
		object = value_at(scope, target, bits_of(pointer->type, bytes) + offset);
	}
	object->doubt = pointer->doubt;
	object->within_const = pointer->points_to_const;
	object->is_temporary = pointer->is_temporary && type_strip(pointer->type)->is_rvalue;
	*result = object;
	return nullptr;
}

static struct value *static_member(struct scope *scope, const struct member *member)
{
	struct die *definition = die_has(member->die, DW_AT_const_value)
					 ? member->die
					 : lookup_definition(scope->evaluator, member->die);
	struct meaning meaning = {MEANING_VARIABLE, .die = definition};
	struct value *value;
	if (!definition)
		return value_lacking(scope, member->type, LACK_OPTIMIZED_OUT);
	struct error *error = meaning_value(scope, &meaning, &value);
	return error ? value_failing(scope, member->type, error) : value;
}

struct value *value_member(struct scope *scope, struct value *record, const struct member *member)
{
	if (member->is_static)
		return static_member(scope, member);
	if (!member->is_virtual || value_lacks_all(record))
		return value_part(scope, record, member->type, member->bit_offset,
				  member->bit_size);
	uint64_t address;
	struct error *error =
		value_address(record, &address)
			? locate_member(scope, member->die, &address)
			: error_failed("A virtual base can be found only in an object in memory.");
	if (error)
		return value_failing(scope, member->type, error);
	struct value *base = value_part(scope, record, member->type, 0, 0);
	if (address - record->address < type_size(record->type))
		return value_part(scope, record, member->type, (address - record->address) * 8, 0);
	*base = (struct value){member->type,
			       STORED_IN_MEMORY,
			       address,
			       .frozen = record->frozen,
			       .is_temporary = record->is_temporary,
			       .within_const = value_is_const(record),
			       .doubt = record->doubt};
	return base;
}

/* A way down through bases and anonymous members. */
struct path {
	const struct member *steps[TYPE_DEPTH_MAX];
	size_t length;
	size_t bases; /* how many of the first steps are to bases */
};

struct search {
	const char *name;  /* of the member that is wanted; or null */
	struct type *base; /* the class that is wanted otherwise */
	bool methods;
	bool any; /* the first way will do */
	struct path at, best;
	bool found, ambiguous;
	unsigned steps;
};

static bool search_record(struct search *search, struct type *record);

/* The last virtual base on the way, which other ways may share; `length` if there is none. */
static size_t last_virtual(const struct path *path)
{
	for (size_t i = path->length; i--;)
		if (path->steps[i]->is_virtual)
			return i;
	return path->length;
}

static bool lead_to_one_object(const struct path *one, const struct path *other)
{
	const struct member *end = one->steps[one->length - 1];
	if (end->is_static && end == other->steps[other->length - 1])
		return true;
	size_t i = last_virtual(one), j = last_virtual(other);
	if (i == one->length || one->length - i != other->length - j)
		return false;
	while (i < one->length && type_same(one->steps[i]->type, other->steps[j]->type))
		i++, j++;
	return i == one->length;
}

/* A class hides the names of its virtual bases, by whichever way those are reached. */
static bool hides(const struct path *one, const struct path *other)
{
	size_t shared = last_virtual(other);
	if (shared == other->length || !one->bases)
		return false;
	struct search search = {.base = other->steps[shared]->type, .any = true};
	return search_record(&search, one->steps[one->bases - 1]->type) && search.best.length &&
	       search.best.steps[search.best.length - 1]->is_virtual;
}

static bool note_found(struct search *search)
{
	struct path *at = &search->at;
	for (at->bases = 0; at->bases < at->length && at->steps[at->bases]->is_base;)
		at->bases++;
	if (!search->found || hides(at, &search->best))
		search->best = *at;
	else if (!lead_to_one_object(at, &search->best) && !hides(&search->best, at))
		search->ambiguous = true;
	return search->found = true;
}

/* The name of a constructor means its class. */
static bool has_method(struct type *record, const char *name)
{
	if (type_is_constructed_by(record, name))
		return false;
	DIE_EACH(child, record->die) {
		const char *own = die_tag(child) == DW_TAG_subprogram ? die_name(child) : nullptr;
		if (own && strcmp(own, name) == 0)
			return true;
	}
	return false;
}

static bool search_members(struct search *search, struct type *record, bool bases)
{
	bool found = false;
	MEMBERS_EACH(member, record) {
		if (member->is_base != bases)
			continue;
		search->at.steps[search->at.length++] = member;
		if (member->name && search->name && !bases)
			found = strcmp(member->name, search->name) == 0 && note_found(search);
		else
			found |= search_record(search, member->type);
		search->at.length--;
		if (found && (!bases || search->any))
			break;
	}
	return found;
}

static bool search_record(struct search *search, struct type *record)
{
	if (!type_is_record(record) || search->at.length == TYPE_DEPTH_MAX ||
	    search->steps++ > SEARCH_STEPS_MAX)
		return false;
	if (search->base && type_same(record, search->base))
		return note_found(search);
	record = type_resolve(record);
	if (search->name && search->methods && has_method(record, search->name))
		return note_found(search);
	/* A record's own names hide those of its bases. */
	return (search->name && search_members(search, record, false)) ||
	       search_members(search, record, true);
}

static struct value *follow(struct scope *scope, struct value *record, struct search *search)
{
	if (!search_record(search, record->type))
		return nullptr;
	for (size_t i = 0; i < search->best.length; i++)
		record = value_member(scope, record, search->best.steps[i]);
	if (!search->ambiguous)
		return record;
	return value_failing(
		scope, record->type,
		error_failed("`%s' is ambiguous: more than one base class has it.",
			     search->name ? search->name
					  : search->best.steps[search->best.length - 1]->name));
}

struct value *value_member_named(struct scope *scope, struct value *record, const char *name)
{
	return follow(scope, record, &(struct search){.name = name});
}

bool type_has_member(struct type *record, const char *name)
{
	return search_record(&(struct search){.name = name, .methods = true, .any = true}, record);
}

struct value *value_with_method(struct scope *scope, struct value *record, const char *name)
{
	return follow(scope, record, &(struct search){.name = name, .methods = true});
}

struct value *value_base(struct scope *scope, struct value *record, struct type *base)
{
	return follow(scope, record, &(struct search){.base = base});
}

struct value *value_dynamic(struct scope *scope, struct value *record)
{
	static const char prefix[] = "vtable for ";
	struct space *space = scope->evaluator->space;
	uint64_t address, table, to_top, word = evaluator_arch(scope->evaluator)->word_size;
	struct type *type = type_resolve(record->type);
	bool may_have_table = die_has(type->die, DW_AT_containing_type) ||
			      (type->is_incomplete && type->is_cplusplus);
	if (type->kind != TYPE_STRUCT || !may_have_table || !value_address(record, &address) ||
	    !scope_read_word(scope, address, &table) ||
	    !scope_read_word(scope, table - 2 * word, &to_top))
		return record;
	uint64_t offset;
	const char *name = symbol_name_at(space, scope->arena, table - word, &offset);
	if (!name || strncmp(name, prefix, strlen(prefix)) != 0)
		return record;
	struct meaning class =
		lookup_global(scope->evaluator, name + strlen(prefix), NAME_TAG, type->die);
	if (!class.die)
		return record;
	struct value *whole =
		value_at(scope, type_of_die(scope->evaluator, class.die), address + to_top);
	whole->doubt = record->doubt;
	return whole;
}

bool type_base_offset(struct type *derived, struct type *base, uint64_t *offset)
{
	struct search search = {.base = base};
	bool found = search_record(&search, derived) && !search.ambiguous;
	*offset = 0;
	for (size_t i = 0; i < search.best.length; i++) {
		found &= !search.best.steps[i]->is_virtual;
		*offset += search.best.steps[i]->bit_offset / 8;
	}
	return found;
}
