#include "frames/eval/copying.h"

#include "frames/eval/object.h"

enum {
	PARTS_MAX = 4096, /* members looked at in one type */
};

/* The reference that is a method's one parameter, if it is to its own class; else null. */
static struct type *copied_from(struct type *class, struct die *method)
{
	struct members parameters = type_members(type_of_die(class->evaluator, method));
	struct type *source =
		parameters.count == 2 ? type_strip(parameters.items[1].type) : nullptr;
	return source && source->kind == TYPE_REFERENCE && type_same(source->target, class)
		       ? source
		       : nullptr;
}

static bool is_written_out(struct die *method)
{
	uint64_t defaulted = 0;
	die_number(method, DW_AT_defaulted, &defaulted);
	return !die_flag(method, DW_AT_artificial) && !die_flag(method, DW_AT_deleted) &&
	       defaulted != DW_DEFAULTED_in_class;
}

/* Whether its own methods make it non-trivial for the purposes of calls. Only Clang says so. */
static bool has_special_methods(struct type *class)
{
	uint64_t convention;
	if (die_number(class->die, DW_AT_calling_convention, &convention))
		return convention == DW_CC_pass_by_reference;
	bool implicit_copy = true, declared_copy = false;
	DIE_EACH(method, class->die) {
		const char *name =
			die_tag(method) == DW_TAG_subprogram ? die_name(method) : nullptr;
		if (!name || die_flag(method, DW_AT_artificial))
			continue;
		struct type *source = copied_from(class, method);
		bool copies = source && type_is_constructed_by(class, name);
		if (die_has(method, DW_AT_virtuality) ||
		    ((copies || *name == '~') && is_written_out(method)))
			return true;
		declared_copy |= copies && !die_flag(method, DW_AT_deleted);
		implicit_copy &=
			!copies && !(source && source->is_rvalue && strcmp(name, "operator=") == 0);
	}
	return class->is_incomplete || !(implicit_copy || declared_copy);
}

static bool is_trivial(struct type *type, unsigned *budget)
{
	for (type = type_resolve(type); type->kind == TYPE_ARRAY;)
		type = type_resolve(type->target);
	if (!type_is_record(type) || !*budget)
		return true;
	--*budget;
	MEMBERS_EACH(member, type)
		if (member->is_virtual || (!member->is_static && !is_trivial(member->type, budget)))
			return false;
	return !has_special_methods(type);
}

bool type_is_trivial(struct type *type)
{
	return is_trivial(type, &(unsigned){PARTS_MAX});
}

/* What a class does for itself or in its parts. */
struct traits {
	bool copies_itself; /* by a constructor or an `operator=`, or it forbids that */
	bool may_own;       /* it has a pointer or a destructor */
};

/* Whether no part of it both copies itself and may own something. */
static bool owns_nothing(struct type *type, struct traits *whole, unsigned *budget)
{
	struct traits own = {};
	for (type = type_resolve(type); type->kind == TYPE_ARRAY;)
		type = type_resolve(type->target);
	whole->may_own |= type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE;
	if (!type_is_record(type))
		return true;
	if (!*budget || type->is_incomplete)
		return false;
	--*budget;
	DIE_EACH(method, type->die) {
		const char *name =
			die_tag(method) == DW_TAG_subprogram ? die_name(method) : nullptr;
		if (!name || !(is_written_out(method) || die_flag(method, DW_AT_deleted)))
			continue;
		own.may_own |= *name == '~';
		own.copies_itself |=
			copied_from(type, method) &&
			(type_is_constructed_by(type, name) || strcmp(name, "operator=") == 0);
	}
	MEMBERS_EACH(member, type)
		if (!member->is_static && !member->is_artificial &&
		    !owns_nothing(member->type, &own, budget))
			return false;
	whole->may_own |= own.may_own;
	return !own.copies_itself || !own.may_own || type_is_trivial(type);
}

/* Whether two objects have the same pointers to virtual tables. */
static bool same_tables(struct type *type, struct bytes one, const uint8_t *other, uint64_t offset,
			unsigned depth, unsigned *budget)
{
	type = type_resolve(type);
	if (type_is_trivial(type))
		return true;
	if (!*budget || depth > TYPE_DEPTH_MAX)
		return false;
	--*budget;
	for (uint64_t i = 0; type->kind == TYPE_ARRAY && i < type->count; i++)
		if (!same_tables(type->target, one, other, offset + i * type_size(type->target),
				 depth + 1, budget))
			return false;
	MEMBERS_EACH(member, type) {
		uint64_t at = offset + member->bit_offset / 8, size = type_size(member->type);
		if (member->is_static || member->is_virtual || type->kind != TYPE_STRUCT)
			continue;
		if (at > one.size || size > one.size - at ||
		    (member->is_artificial
			     ? memcmp(one.data + at, other + at, size) != 0
			     : !same_tables(member->type, one, other, at, depth + 1, budget)))
			return false;
	}
	return true;
}

struct error *check_overwritable(struct scope *scope, struct value *target, const uint8_t *bytes)
{
	struct type *type = target->type;
	if (type_is_trivial(type))
		return nullptr;
	if (!owns_nothing(type, &(struct traits){}, &(unsigned){PARTS_MAX}))
		return error_failed(
			"Copying bytes would damage an object that copies itself and may "
			"own memory. Assign to its members.");
	struct bytes old = {.size = type_size(type)};
	TRY(value_bytes(scope, target, &old.data));
	if (!type_same(value_dynamic(scope, target)->type, type) ||
	    !same_tables(type, old, bytes, 0, 0, &(unsigned){PARTS_MAX}))
		return error_failed(
			"Copying bytes would damage an object with a virtual table, unless "
			"both are whole objects of one class. Assign to its members.");
	return nullptr;
}
