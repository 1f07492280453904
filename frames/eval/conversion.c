#include "frames/eval/conversion.h"

#include "frames/eval/object.h"

enum {
	TYPES_COMPARED_MAX = 1024,
	LEVELS_MAX = 32, /* of pointers whose qualifiers are told apart */
};

/* An argument, as C++ sees it. */
struct argument {
	struct type *type;       /* stripped, and no reference */
	unsigned qualifiers;     /* its own */
	unsigned pointee_adds;   /* those of what it points to, beyond what its type says */
	bool is_lvalue, is_null; /* the latter is a literal 0 or `nullptr` */
};

/* Unlike type_same, it minds the qualifiers below the top level, and functions' parameters. */
static bool identical(struct type *left, struct type *right, unsigned *budget);

static bool identical_parameters(struct type *left, struct type *right, unsigned *budget)
{
	struct members one = type_members(left), other = type_members(right);
	size_t i = type_of_self(left) != nullptr, j = type_of_self(right) != nullptr;
	if (one.count - i != other.count - j || left->is_variadic != right->is_variadic)
		return false;
	while (i < one.count)
		if (!identical(one.items[i++].type, other.items[j++].type, budget))
			return false;
	return true;
}

static bool identical(struct type *left, struct type *right, unsigned *budget)
{
	left = type_strip(left);
	right = type_strip(right);
	if (!*budget || !type_same(left, right) || left->is_rvalue != right->is_rvalue)
		return false;
	--*budget;
	if (left->name || !left->target || !right->target)
		return true;
	return type_qualifiers(left->target) == type_qualifiers(right->target) &&
	       identical(left->target, right->target, budget) &&
	       (left->kind != TYPE_FUNCTION || identical_parameters(left, right, budget));
}

bool same_parameters(struct type *left, struct type *right)
{
	return identical_parameters(left, right, &(unsigned){TYPES_COMPARED_MAX});
}

static bool type_identical(struct type *left, struct type *right)
{
	return identical(left, right, &(unsigned){TYPES_COMPARED_MAX});
}

static bool derives_from(struct scope *scope, struct type *derived, struct type *base)
{
	return type_is_record(derived) && type_is_record(base) && !type_same(derived, base) &&
	       value_base(scope, value_at(scope, derived, 0), base);
}

static struct argument argument_of(struct value *value)
{
	struct type *type = type_strip(value->type);
	unsigned pointee = value->points_to_const ? QUALIFIER_CONST : 0;
	bool is_temporary = value->is_temporary && !value->frozen; /* the history is to last */
	if (type->kind == TYPE_REFERENCE)
		return (struct argument){type_strip(type->target), type_qualifiers(type->target),
					 .is_lvalue = !type->is_rvalue || !is_temporary};
	bool is_literal = value->storage == STORED_NOWHERE && !value->is_temporary && value->bytes;
	bool is_string = is_literal && type->kind == TYPE_ARRAY && type_is_textual(type->target);
	bool may_be_null = (type->kind == TYPE_INTEGER && !type->is_character) ||
			   (type->kind == TYPE_POINTER && type->target->kind == TYPE_VOID);
	return (struct argument){
		type,
		type_qualifiers(value->type) |
			(value->within_const || is_string ? QUALIFIER_CONST : 0),
		pointee,
		is_string || (value->storage != STORED_NOWHERE && !is_temporary),
		(is_literal && may_be_null && !bits_of(type, value->bytes)) ||
			(type->kind == TYPE_POINTER && type->name),
	};
}

static struct implicit_conversion ranked(enum rank rank, unsigned demerit)
{
	return (struct implicit_conversion){rank, .demerit = demerit};
}

/* What the integral promotions make of an integer, a bool or an enumeration. */
static struct type *promotion_of(struct type *type)
{
	struct evaluator *evaluator = type->evaluator;
	if (type->size < 4)
		return type_builtin(evaluator, BUILTIN_INT);
	if (type->kind == TYPE_ENUM || type->is_character)
		return type_builtin(evaluator, type->size > 4    ? BUILTIN_VOID
					       : type->is_signed ? BUILTIN_INT
								 : BUILTIN_UNSIGNED_INT);
	return type;
}

/* Compilers base an enumeration on `unsigned` of their own accord, and then it promotes to int. */
static struct type *underlying_type(struct type *enumeration)
{
	bool fits_int = enumeration->size == 4;
	MEMBERS_EACH(enumerator, enumeration)
		fits_int &= (int64_t)enumerator->number <= INT32_MAX;
	return fits_int || !enumeration->target ? type_builtin(enumeration->evaluator, BUILTIN_INT)
						: enumeration->target;
}

static struct implicit_conversion convert_number(struct type *from, struct type *to)
{
	if (to->kind == TYPE_ENUM || to->kind == TYPE_MEMBER_POINTER ||
	    die_flag(from->die, DW_AT_enum_class))
		return ranked(RANK_LOOSE, 0);
	if (from->kind == TYPE_ENUM && type_same(underlying_type(from), to))
		return ranked(RANK_PROMOTION, 0);
	bool promotes =
		type_is_integral(from)
			? type_same(promotion_of(from), to)
			: from->kind == TYPE_FLOAT && from->real_format == REAL_SINGLE &&
				  type_same(to, type_builtin(to->evaluator, BUILTIN_DOUBLE));
	return promotes ? ranked(RANK_PROMOTION, 1) : ranked(RANK_CONVERSION, 0);
}

/* Between what two pointers point to. `has` are the qualifiers of `from`. */
static struct implicit_conversion convert_pointee(struct scope *scope, struct type *from,
						  unsigned has, struct type *to)
{
	struct implicit_conversion conversion = {.rank = RANK_EXACT};
	bool to_void = type_strip(to)->kind == TYPE_VOID, all_const = true;
	if (to_void && type_strip(from)->kind != TYPE_VOID &&
	    type_strip(from)->kind != TYPE_FUNCTION)
		conversion = ranked(RANK_CONVERSION, 1);
	else if (derives_from(scope, from, to))
		conversion = (struct implicit_conversion){RANK_CONVERSION, .base = to};
	/* A qualifier may be added only where every level above is const. */
	for (unsigned level = 0; level < LEVELS_MAX; level++) {
		unsigned wants = type_qualifiers(to);
		if (has & ~wants || (has != wants && !all_const))
			break;
		conversion.added |= (uint64_t)(wants & ~has) << 2 * level;
		all_const &= (wants & QUALIFIER_CONST) != 0;
		from = type_strip(from);
		to = type_strip(to);
		if (conversion.rank != RANK_EXACT || type_identical(from, to))
			return conversion;
		if (from->kind != TYPE_POINTER || to->kind != TYPE_POINTER)
			break;
		from = from->target;
		to = to->target;
		has = type_qualifiers(from);
	}
	/* Then the one of the right type is still the nearest. */
	return ranked(RANK_LOOSE, !type_same(from, to) && conversion.rank == RANK_EXACT);
}

/* A standard conversion, to a stripped type that is no reference. */
static struct implicit_conversion convert(struct scope *scope, const struct argument *argument,
					  struct type *to)
{
	struct type *from = argument->type;
	bool is_array = from->kind == TYPE_ARRAY && !from->is_vector;
	bool is_pointer = from->kind == TYPE_POINTER || from->kind == TYPE_FUNCTION || is_array;
	if (argument->is_null && (to->kind == TYPE_POINTER || to->kind == TYPE_MEMBER_POINTER))
		/* The only pointer type with a name is that of `nullptr`. */
		return ranked(is_pointer && to->name ? RANK_EXACT : RANK_CONVERSION, 0);
	if (is_pointer && to->kind == TYPE_POINTER && !to->name) {
		struct type *pointee = from->kind == TYPE_FUNCTION ? from : from->target;
		unsigned adds = is_array ? argument->qualifiers : argument->pointee_adds;
		return convert_pointee(scope, pointee, type_qualifiers(pointee) | adds, to->target);
	}
	if (type_identical(from, to))
		return ranked(RANK_EXACT, 0);
	if (derives_from(scope, from, to))
		return (struct implicit_conversion){RANK_CONVERSION, .base = to};
	if (is_pointer || from->kind == TYPE_MEMBER_POINTER) {
		if (to->kind == TYPE_BOOL)
			return ranked(argument->is_null ? RANK_LOOSE : RANK_CONVERSION, 2);
		return ranked(to->kind == TYPE_MEMBER_POINTER ? RANK_LOOSE : RANK_NONE, 0);
	}
	if (to->kind == TYPE_POINTER)
		return ranked(type_is_integral(from) ? RANK_LOOSE : RANK_NONE, 1);
	return type_is_scalar(from) && type_is_scalar(to) ? convert_number(from, to)
							  : ranked(RANK_NONE, 0);
}

static struct type *unreferenced(struct type *type)
{
	type = type_strip(type);
	return type->kind == TYPE_REFERENCE ? type_strip(type->target) : type;
}

/* By a constructor of the parameter's class, or an operator of the argument's. */
static bool class_may_convert(struct scope *scope, const struct argument *argument, struct type *to)
{
	struct type *class = type_resolve(to), *from = type_resolve(argument->type);
	if (type_is_record(class) && class->is_incomplete)
		return true;
	DIE_EACH(child, type_is_record(class) ? class->die : nullptr) {
		if (die_tag(child) != DW_TAG_subprogram || !die_name(child) ||
		    !type_is_constructed_by(class, die_name(child)) ||
		    die_flag(child, DW_AT_explicit))
			continue;
		struct members parameters = type_members(type_of_die(scope->evaluator, child));
		if (parameters.count == 2 &&
		    convert(scope, argument, unreferenced(parameters.items[1].type)).rank <
			    RANK_USER)
			return true;
	}
	DIE_EACH(child, type_is_record(from) ? from->die : nullptr) {
		const char *name = die_tag(child) == DW_TAG_subprogram ? die_name(child) : nullptr;
		if (!name || strncmp(name, "operator ", 9) != 0 || die_flag(child, DW_AT_explicit))
			continue;
		struct argument result = {
			.type = unreferenced(type_declared(scope->evaluator, child))};
		if (convert(scope, &result, to).rank < RANK_USER)
			return true;
	}
	return false;
}

static bool binds_temporaries(struct type *referent, bool is_rvalue)
{
	return is_rvalue || type_qualifiers(referent) == QUALIFIER_CONST;
}

/* A reference that is bound to the argument itself, or to a base of it. */
static struct implicit_conversion bind(const struct argument *argument, struct type *referent,
				       bool is_rvalue)
{
	bool binds = argument->is_lvalue ? !is_rvalue : binds_temporaries(referent, is_rvalue);
	binds &= !(argument->qualifiers & ~type_qualifiers(referent));
	return (struct implicit_conversion){binds ? RANK_EXACT : RANK_LOOSE, .referent = referent,
					    .is_rvalue = is_rvalue};
}

struct implicit_conversion conversion_to(struct scope *scope, struct value *value,
					 struct type *parameter)
{
	struct argument argument = argument_of(value);
	struct type *reference = type_strip(parameter), *to = unreferenced(parameter);
	bool is_reference = reference->kind == TYPE_REFERENCE;
	bool to_base = derives_from(scope, argument.type, to);
	struct implicit_conversion conversion;
	if (is_reference && (to_base || type_identical(argument.type, to))) {
		conversion = bind(&argument, reference->target, reference->is_rvalue);
		if (to_base) {
			conversion.rank = MAX(conversion.rank, RANK_CONVERSION);
			conversion.base = to;
		}
		return conversion;
	}
	conversion = convert(scope, &argument, to);
	if (conversion.rank == RANK_NONE && class_may_convert(scope, &argument, to))
		conversion.rank = RANK_USER;
	if (!is_reference)
		return conversion;
	conversion.referent = reference->target;
	conversion.is_rvalue = reference->is_rvalue;
	if (!binds_temporaries(reference->target, reference->is_rvalue))
		conversion = ranked(conversion.rank < RANK_USER ? RANK_LOOSE : RANK_NONE, 1);
	return conversion;
}

struct implicit_conversion conversion_to_self(struct value *object, struct type *method)
{
	struct argument argument = argument_of(object);
	struct type *self = type_of_self(method);
	bool is_rvalue = die_flag(method->die, DW_AT_rvalue_reference);
	if (!self)
		return ranked(RANK_EXACT, 0);
	/* One that is marked neither & nor && takes temporaries too. */
	argument.is_lvalue |= !is_rvalue && !die_flag(method->die, DW_AT_reference);
	return bind(&argument, self, is_rvalue);
}

/* Negative if `one` has only some of the bits of `other`. */
static int compare_sets(uint64_t one, uint64_t other)
{
	return ((one & ~other) != 0) - ((other & ~one) != 0);
}

int conversion_compare(struct scope *scope, const struct implicit_conversion *one,
		       const struct implicit_conversion *other)
{
	if (one->rank != other->rank)
		return COMPARE(one->rank, other->rank);
	if (one->demerit != other->demerit)
		return COMPARE(one->demerit, other->demerit);
	if (one->base && other->base && !type_same(one->base, other->base))
		return derives_from(scope, other->base, one->base) -
		       derives_from(scope, one->base, other->base);
	bool both_bind = one->referent && other->referent;
	if (both_bind && one->is_rvalue != other->is_rvalue)
		return one->is_rvalue ? -1 : 1;
	if (one->added != other->added)
		return compare_sets(one->added, other->added);
	return both_bind && type_identical(one->referent, other->referent)
		       ? compare_sets(type_qualifiers(one->referent),
				      type_qualifiers(other->referent))
		       : 0;
}
