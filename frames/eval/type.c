#include "frames/eval/evaluator.h"
#include "frames/eval/lookup.h"

struct type *type_create(struct evaluator *evaluator, struct type model)
{
	model.evaluator = evaluator;
	if (model.target) {
		model.depth = model.target->depth + 1;
		model.is_dynamic |= model.target->is_dynamic && model.kind != TYPE_FUNCTION;
	}
	if (model.depth > TYPE_DEPTH_MAX)
		return type_builtin(evaluator, BUILTIN_UNKNOWN);
	return arena_copy(&evaluator->arena, &model, sizeof(model));
}

static struct type builtin_model(struct evaluator *evaluator, enum builtin which)
{
	const struct arch *arch = evaluator_arch(evaluator);
	bool x86 = arch->id == ARCH_X86_64;
	enum real_format widest = x86 ? REAL_X87 : arch->id == ARCH_ARM ? REAL_DOUBLE : REAL_QUAD;
#define INTEGER(name, size, sign) {TYPE_INTEGER, name, size, .is_signed = (sign)}
#define CHARACTER(name, size, sign)                                           \
	{                                                                     \
		TYPE_INTEGER, name, size, nullptr, sign, .is_character = true \
	}
	const struct type models[BUILTIN_COUNT] = {
		{TYPE_VOID, "void", .size = 1},
		{TYPE_BOOL, "bool", .size = 1},
		CHARACTER("char", 1, x86),
		CHARACTER("signed char", 1, true),
		CHARACTER("unsigned char", 1, false),
		INTEGER("short", 2, true),
		INTEGER("unsigned short", 2, false),
		INTEGER("int", 4, true),
		INTEGER("unsigned int", 4, false),
		INTEGER("long", arch->word_size, true),
		INTEGER("unsigned long", arch->word_size, false),
		INTEGER("long long", 8, true),
		INTEGER("unsigned long long", 8, false),
		INTEGER("__int128", 16, true),
		INTEGER("unsigned __int128", 16, false),
		CHARACTER("wchar_t", 4, x86),
		CHARACTER("char16_t", 2, false),
		CHARACTER("char32_t", 4, false),
		{TYPE_FLOAT, "float", 4, .real_format = REAL_SINGLE},
		{TYPE_FLOAT, "double", 8, .real_format = REAL_DOUBLE},
		{TYPE_FLOAT, "long double", arch->word_size * 2U, .real_format = widest},
		{TYPE_UNKNOWN, .name = "<unknown type>"},
		{TYPE_UNKNOWN, .name = "<data variable, no debug info>"},
		{TYPE_FUNCTION, "<text variable, no debug info>", .size = 1},
	};
	struct type model = models[which];
	if (which == BUILTIN_UNKNOWN_FUNCTION)
		model.target = type_builtin(evaluator, BUILTIN_UNKNOWN);
	return model;
}

struct type *type_builtin(struct evaluator *evaluator, enum builtin which)
{
	void **known = evaluator_memo(evaluator, MEMO_BUILTIN, evaluator_arch(evaluator), which);
	if (!*known)
		*known = type_create(evaluator, builtin_model(evaluator, which));
	return *known;
}

static struct type *address_type(enum type_kind kind, struct type *target, bool is_rvalue)
{
	uint64_t size = evaluator_arch(target->evaluator)->word_size;
	return type_create(target->evaluator, (struct type){kind, nullptr, size, .target = target,
							    .is_rvalue = is_rvalue});
}

struct type *type_pointer_to(struct type *target)
{
	if (!target->pointer)
		target->pointer = address_type(TYPE_POINTER, target, false);
	return target->pointer;
}

struct type *type_reference_to(struct type *target, bool is_rvalue)
{
	void **known = evaluator_memo(target->evaluator, MEMO_REFERENCE, target, is_rvalue);
	if (!*known)
		*known = address_type(TYPE_REFERENCE, target, is_rvalue);
	return *known;
}

struct type *type_array_of(struct type *element, uint64_t count)
{
	void **known = evaluator_memo(element->evaluator, MEMO_ARRAY, element, count);
	if (!*known)
		*known = type_create(element->evaluator,
				     (struct type){TYPE_ARRAY, .target = element, .count = count});
	return *known;
}

struct type *type_qualified(struct type *type, const char *qualifier)
{
	void **known = evaluator_memo(type->evaluator, MEMO_QUALIFIED, type, (uint8_t)*qualifier);
	if (!*known)
		*known = type_create(type->evaluator,
				     (struct type){TYPE_QUALIFIED, qualifier, .target = type});
	return *known;
}

unsigned type_qualifiers(struct type *type)
{
	unsigned qualifiers = 0;
	for (;
	     type->kind == TYPE_TYPEDEF || type->kind == TYPE_QUALIFIED || type->kind == TYPE_ARRAY;
	     type = type->target)
		if (type->kind == TYPE_QUALIFIED)
			qualifiers |= *type->name == 'c'   ? QUALIFIER_CONST
				      : *type->name == 'v' ? QUALIFIER_VOLATILE
							   : 0;
	return qualifiers;
}

struct type *type_strip(struct type *type)
{
	while (type->kind == TYPE_TYPEDEF || type->kind == TYPE_QUALIFIED)
		type = type->target;
	return type;
}

struct type *type_resolve(struct type *type)
{
	type = type_strip(type);
	if (!type->is_incomplete || !type_is_record(type) || !type->name)
		return type;
	uint64_t generation = type->evaluator->space->generation + 1;
	if (!type->definition && type->sought_in != generation) {
		type->sought_in = generation;
		struct die *die = lookup_definition(type->evaluator, type->die);
		struct type *found = die ? type_of_die(type->evaluator, die) : nullptr;
		type->definition = found && found->kind == type->kind ? found : nullptr;
	}
	return type->definition ? type->definition : type;
}

uint64_t type_size(struct type *type)
{
	type = type_resolve(type);
	uint64_t size = type->size;
	if (type->kind == TYPE_ARRAY && !size &&
	    __builtin_mul_overflow(type_size(type->target), type->count, &size))
		return UINT64_MAX;
	return size;
}

unsigned type_width(struct type *type)
{
	type = type_strip(type);
	return type->width ? type->width : (unsigned)type->size * 8;
}

static uint64_t alignment_of(struct type *type, unsigned *budget)
{
	uint64_t alignment = 1;
	for (;; type = type->target) {
		if (die_number(type->die, DW_AT_alignment, &alignment) || !*budget)
			return MAX(alignment, 1);
		if (type->kind != TYPE_TYPEDEF && type->kind != TYPE_QUALIFIED &&
		    type->kind != TYPE_COMPLEX && (type->kind != TYPE_ARRAY || type->is_vector))
			break;
	}
	--*budget;
	type = type_resolve(type);
	uint64_t word = evaluator_arch(type->evaluator)->word_size;
	if (type->kind == TYPE_MEMBER_POINTER ||
	    (type->width > 64 && evaluator_arch(type->evaluator)->id == ARCH_X86_64))
		return word;
	if (type->is_vector && evaluator_arch(type->evaluator)->id == ARCH_X86_64)
		return MIN(MAX(type_size(type), 1), 64);
	if (!type_is_record(type))
		return MIN(MAX(type_size(type), 1), 2 * word);
	MEMBERS_EACH(member, type) {
		uint64_t own = 1;
		if (!member->is_static && !die_number(member->die, DW_AT_alignment, &own))
			own = alignment_of(member->type, budget);
		/* A member that is out of line shows the structure to be packed. */
		if (own && !member->bit_size && member->bit_offset / 8 % own)
			return 1;
		alignment = MAX(alignment, own);
	}
	return type->size % alignment ? 1 : alignment;
}

uint64_t type_alignment(struct type *type)
{
	unsigned budget = 4096;
	return alignment_of(type, &budget);
}

uint64_t member_alignment(const struct member *member)
{
	uint64_t alignment;
	return die_number(member->die, DW_AT_alignment, &alignment) ? alignment
								    : type_alignment(member->type);
}

bool type_is_integral(struct type *type)
{
	enum type_kind kind = type_strip(type)->kind;
	return kind == TYPE_INTEGER || kind == TYPE_BOOL || kind == TYPE_ENUM || kind == TYPE_FLAGS;
}

bool type_is_scalar(struct type *type)
{
	enum type_kind kind = type_strip(type)->kind;
	return type_is_integral(type) || kind == TYPE_FLOAT || kind == TYPE_COMPLEX ||
	       kind == TYPE_POINTER || kind == TYPE_MEMBER_POINTER;
}

bool type_is_record(struct type *type)
{
	enum type_kind kind = type_strip(type)->kind;
	return kind == TYPE_STRUCT || kind == TYPE_UNION;
}

bool type_is_variadic(struct type *function)
{
	type_members(function); /* which finds out */
	return function->is_variadic && function->is_prototyped;
}

struct type *type_of_self(struct type *function)
{
	const struct member *first = type_members(function).items;
	return first && first->is_artificial ? type_strip(first->type)->target : nullptr;
}

bool type_is_constructed_by(struct type *record, const char *method)
{
	const char *class = die_name(record->die);
	size_t length = class ? strcspn(class, "<") : 0;
	return class && strncmp(method, class, length) == 0 && !method[length];
}

bool type_is_textual(struct type *type)
{
	/* In C the wide characters are typedefs. */
	for (; type->kind == TYPE_TYPEDEF || type->kind == TYPE_QUALIFIED; type = type->target)
		if (type->is_character)
			return true;
	return type->is_character;
}

bool type_same(struct type *left, struct type *right)
{
	left = type_strip(left);
	right = type_strip(right);
	if (left == right)
		return true;
	if (left->kind != right->kind || left->count != right->count)
		return false;
	if (left->kind == TYPE_MEMBER_POINTER && left->class != right->class) {
		const char *one = die_qualified_name(left->class),
			   *other = die_qualified_name(right->class);
		if (!one || !other || strcmp(one, other) != 0)
			return false;
	}
	if (left->name || right->name)
		return left->name && right->name && strcmp(left->name, right->name) == 0;
	return left->target && right->target ? type_same(left->target, right->target)
					     : left->size == right->size;
}

void type_respell(const char *name, bool as_gcc, struct text *text)
{
	/* Longer spellings come before those that they start with. */
	static const char *const spellings[][2] = {
		{"long double", "long double"}, {"long long unsigned int", "unsigned long long"},
		{"long long int", "long long"}, {"long unsigned int", "unsigned long"},
		{"long int", "long"},           {"short unsigned int", "unsigned short"},
		{"short int", "short"},
	};
	for (const char *at = name; *at;) {
		size_t length = 0;
		for (size_t i = 0; i < COUNT_OF(spellings) && !length; i++) {
			const char *from = spellings[i][as_gcc];
			size_t size = strlen(from);
			if (strncmp(at, from, size) == 0 && !is_name_character(at[size])) {
				text_add(text, spellings[i][!as_gcc]);
				length = size;
			}
		}
		if (!length) {
			while (is_name_character(at[length]))
				length++;
			length = MAX(length, 1);
			text_append(text, at, length);
		}
		at += length;
	}
}
