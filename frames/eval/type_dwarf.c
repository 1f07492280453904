/* Types from debugging information entries. Members are read only when they are asked for. */
#include "frames/eval/block.h"
#include "frames/eval/evaluator.h"

static struct type *load_type(struct evaluator *evaluator, struct die *die, unsigned depth);

static const char *name_of(struct evaluator *evaluator, struct die *die, bool qualified)
{
	const char *name = die_name(die);
	if (name && qualified)
		name = die_qualified_name(die);
	if (!name || !strstr(name, " int"))
		return name;
	AUTO_TEXT struct text respelt = {};
	type_respell(name, false, &respelt);
	return arena_string(&evaluator->arena, respelt.data);
}

static bool is_cplusplus(struct evaluator *evaluator, struct die *die)
{
	unsigned language = die_unit_facts(die).language;
	return language ? language_is_cplusplus(language) : evaluator->in_cplusplus;
}

static bool is_wide_character(const char *name)
{
	return name && (strcmp(name, "wchar_t") == 0 || strcmp(name, "char16_t") == 0 ||
			strcmp(name, "char32_t") == 0);
}

static struct type float_model(struct evaluator *evaluator, const char *name, uint64_t size)
{
	struct type model = {TYPE_FLOAT, name, .size = size};
	if (size == 2)
		model.real_format = strstr(name, "bf16") ? REAL_BFLOAT : REAL_HALF;
	else if (size == 4 || size == 8)
		model.real_format = size == 4 ? REAL_SINGLE : REAL_DOUBLE;
	else if (size != 16)
		model.kind = TYPE_UNKNOWN;
	else if (evaluator_arch(evaluator)->id == ARCH_X86_64 && !strstr(name, "128"))
		model.real_format = REAL_X87;
	else
		model.real_format = REAL_QUAD;
	return model;
}

static void describe_integer(struct die *die, struct type *model)
{
	uint64_t width = model->size * 8;
	model->kind = TYPE_INTEGER;
	if (die_number(die, DW_AT_bit_size, &width) || strstr(model->name, "_BitInt"))
		model->width = (unsigned)MIN(width, model->size * 8);
	model->is_character = !model->width && (model->size == 1 || is_wide_character(model->name));
}

static void describe_base(struct evaluator *evaluator, struct die *die, struct type *model)
{
	uint64_t encoding = 0;
	die_number(die, DW_AT_encoding, &encoding);
	const char *name = name_of(evaluator, die, false);
	model->name = name = name ? name : "?";
	switch (encoding) {
	case DW_ATE_float:
		*model = float_model(evaluator, name, model->size);
		return;
	case DW_ATE_complex_float:
		name += strncmp(name, "complex ", 8) == 0 ? 8 : 0;
		model->target =
			type_create(evaluator, float_model(evaluator, name, model->size / 2));
		model->kind = model->target->kind == TYPE_FLOAT ? TYPE_COMPLEX : TYPE_UNKNOWN;
		return;
	case DW_ATE_decimal_float:
		if (model->size == 4 || model->size == 8 || model->size == 16)
			model->kind = TYPE_DECIMAL;
		return;
	case DW_ATE_boolean:
		model->kind = TYPE_BOOL;
		break;
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		model->is_signed = true;
		[[fallthrough]];
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		describe_integer(die, model);
		break;
	default:
		return;
	}
	if (!model->size || model->size > (model->width ? INTEGER_BYTES_MAX : 16) ||
	    (model->is_character && model->size > 4))
		model->kind = TYPE_UNKNOWN;
}

static void describe_enum(struct die *die, struct type *model)
{
	struct type *base = type_strip(model->target);
	model->is_signed = base->is_signed;
	if (base->kind == TYPE_VOID) {
		model->target = nullptr;
		DIE_EACH(child, die) {
			struct attribute value;
			model->is_signed |= die_attribute(child, DW_AT_const_value, &value) &&
					    value.kind == ATTRIBUTE_SIGNED &&
					    (int64_t)value.number < 0;
		}
	} else if (!model->size) {
		model->size = base->size;
	}
	model->kind = model->size && model->size <= 8 ? TYPE_ENUM : TYPE_UNKNOWN;
}

/* The array that has the dimensions from `range` on. */
static struct type *array_type(struct type *element, struct die *range, unsigned depth)
{
	while (range && die_tag(range) != DW_TAG_subrange_type)
		range = die_sibling(range);
	if (!range || depth > TYPE_DEPTH_MAX)
		return element;
	struct type model = {TYPE_ARRAY,
			     .target = array_type(element, die_sibling(range), depth + 1),
			     .is_vector = die_flag(die_parent(range), DW_AT_GNU_vector)};
	struct attribute bound;
	bool counted = die_attribute(range, DW_AT_count, &bound);
	if (!counted && !die_attribute(range, DW_AT_upper_bound, &bound)) {
		model.is_incomplete = true;
	} else if (bound.kind == ATTRIBUTE_UNSIGNED || bound.kind == ATTRIBUTE_SIGNED) {
		model.count = (bound.number + !counted) &
			      arch_word_mask(evaluator_arch(element->evaluator));
	} else {
		model.is_dynamic = model.is_incomplete = true;
		model.die = range;
	}
	/* A vector of three takes the room of four. */
	uint64_t size;
	if (model.is_vector && model.count == 3 &&
	    die_number(die_parent(range), DW_AT_byte_size, &size) &&
	    size == 4 * type_strip(model.target)->size)
		model.size = size;
	return type_create(element->evaluator, model);
}

static void describe_function(struct die *die, struct type *model)
{
	model->kind = TYPE_FUNCTION;
	model->size = 1;
	model->is_prototyped = model->is_cplusplus || die_flag(die, DW_AT_prototyped);
}

static const char *qualifier_of(unsigned tag)
{
	switch (tag) {
	case DW_TAG_const_type:
		return "const";
	case DW_TAG_volatile_type:
		return "volatile";
	case DW_TAG_restrict_type:
		return "restrict";
	case DW_TAG_atomic_type:
		return "_Atomic";
	default:
		return nullptr;
	}
}

static void describe_named(struct evaluator *evaluator, struct die *die, struct type *model)
{
	model->name = name_of(evaluator, die, model->is_cplusplus);
	if (die_tag(die) == DW_TAG_enumeration_type) {
		describe_enum(die, model);
	} else if (die_tag(die) == DW_TAG_typedef) {
		model->kind = TYPE_TYPEDEF;
		model->name = model->name ? model->name : "?";
		model->is_character = is_wide_character(model->name) &&
				      type_is_integral(model->target) &&
				      type_size(model->target) <= 4;
	} else {
		model->kind = die_tag(die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
		model->target = nullptr;
		model->is_incomplete = die_flag(die, DW_AT_declaration);
	}
}

static struct type *build_type(struct evaluator *evaluator, struct die *die, unsigned depth)
{
	unsigned tag = die_tag(die);
	uint64_t word = evaluator_arch(evaluator)->word_size;
	struct type *target = load_type(evaluator, die_reference(die, DW_AT_type), depth + 1);
	struct type model = {TYPE_UNKNOWN, .target = target, .die = die,
			     .is_cplusplus = is_cplusplus(evaluator, die)};
	die_number(die, DW_AT_byte_size, &model.size);
	switch (tag) {
	case DW_TAG_base_type:
		model.target = nullptr;
		describe_base(evaluator, die, &model);
		break;
	case DW_TAG_pointer_type:
		return type_pointer_to(target);
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		model.kind = TYPE_REFERENCE;
		model.size = word;
		model.is_rvalue = tag == DW_TAG_rvalue_reference_type;
		break;
	case DW_TAG_ptr_to_member_type:
		model.kind = TYPE_MEMBER_POINTER;
		model.class = die_reference(die, DW_AT_containing_type);
		model.size = type_strip(target)->kind == TYPE_FUNCTION ? 2 * word : word;
		break;
	case DW_TAG_array_type:
		return array_type(target, die_child(die), 0);
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_subroutine_type:
		describe_function(die, &model);
		break;
	case DW_TAG_unspecified_type: /* nullptr's, `auto`, or what assembly code returns */
		model.name = die_name(die);
		if (!model.name)
			return type_builtin(evaluator, BUILTIN_UNKNOWN);
		if (strstr(model.name, "nullptr")) {
			model.kind = TYPE_POINTER;
			model.size = word;
		}
		break;
	case DW_TAG_typedef:
	case DW_TAG_enumeration_type:
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		describe_named(evaluator, die, &model);
		break;
	default:
		return qualifier_of(tag) ? type_qualified(target, qualifier_of(tag))
					 : type_builtin(evaluator, BUILTIN_UNKNOWN);
	}
	uint64_t order;
	if (die_number(die, DW_AT_endianity, &order) && order == DW_END_big && model.size > 1) {
		model.kind = TYPE_UNKNOWN;
		model.name = arena_printf(&evaluator->arena, "big-endian %s",
					  model.name ? model.name : "enum");
	}
	return type_create(evaluator, model);
}

/* A type is remembered only once it is whole, so `target` never leads in a circle. */
static struct type *load_type(struct evaluator *evaluator, struct die *die, unsigned depth)
{
	if (!die || depth > TYPE_DEPTH_MAX)
		return type_builtin(evaluator, die ? BUILTIN_UNKNOWN : BUILTIN_VOID);
	void **known = evaluator_memo(evaluator, MEMO_TYPE, die, 0);
	if (!*known)
		*known = build_type(evaluator, die, depth);
	return *known;
}

struct type *type_of_die(struct evaluator *evaluator, struct die *die)
{
	return load_type(evaluator, die, 0);
}

struct type *type_declared(struct evaluator *evaluator, struct die *die)
{
	return load_type(evaluator, die_reference(die, DW_AT_type), 0);
}

static void place_member(struct die *die, struct member *member)
{
	struct attribute place;
	uint64_t number = 0;
	if (die_attribute(die, DW_AT_data_member_location, &place)) {
		struct cursor code = cursor_over(place.block);
		if (place.kind != ATTRIBUTE_BLOCK)
			member->bit_offset = place.number * 8;
		else if (cursor_u8(&code) == DW_OP_plus_uconst)
			member->bit_offset = cursor_uleb(&code) * 8;
		else
			member->is_virtual = true;
	}
	if (die_number(die, DW_AT_bit_size, &number))
		member->bit_size = (unsigned)MIN(number, INTEGER_BYTES_MAX * 8);
	if (die_number(die, DW_AT_data_bit_offset, &number)) {
		member->bit_offset += number;
	} else if (die_number(die, DW_AT_bit_offset, &number)) {
		/* The older form counts from the most significant bit of a storage unit. */
		uint64_t unit = type_strip(member->type)->size;
		die_number(die, DW_AT_byte_size, &unit);
		member->bit_offset += unit * 8 - number - member->bit_size;
	}
}

static bool describe_member(struct type *type, struct die *die, struct member *member)
{
	unsigned tag = die_tag(die);
	if (type->kind == TYPE_ENUM && tag == DW_TAG_enumerator) {
		*member = (struct member){die_name(die), type, .die = die};
		die_number(die, DW_AT_const_value, &member->number);
		unsigned bits = (unsigned)type->size * 8;
		member->number = type->is_signed ? (uint64_t)sign_extend(member->number, bits)
						 : member->number << (64 - bits) >> (64 - bits);
		return member->name;
	}
	if (type->kind == TYPE_FUNCTION
		    ? tag != DW_TAG_formal_parameter
		    : tag != DW_TAG_member && tag != DW_TAG_inheritance && tag != DW_TAG_variable)
		return false;
	*member = (struct member){die_name(die), type_declared(type->evaluator, die), .die = die};
	member->is_artificial = die_flag(die, DW_AT_artificial);
	member->is_base = tag == DW_TAG_inheritance;
	member->is_static = tag == DW_TAG_variable || die_flag(die, DW_AT_declaration);
	if (member->is_static && member->is_artificial) /* Clang's note of the virtual table */
		return false;
	if (member->is_base)
		member->name = type_strip(member->type)->name;
	place_member(die, member);
	return true;
}

struct members type_members(struct type *type)
{
	if (type->has_members || type->kind == TYPE_ARRAY)
		return type->members;
	struct die *parent = type->die;
	/* A copy of a function may have lost parameters, or have them in another order. */
	if (type->kind == TYPE_FUNCTION)
		parent = first_origin(parent);
	AUTO_VEC VEC(struct member) members = {};
	DIE_EACH(child, parent) {
		struct member member;
		type->is_variadic |= die_tag(child) == DW_TAG_unspecified_parameters;
		if (describe_member(type, child, &member))
			VEC_PUSH(&members, member);
	}
	type->has_members = true;
	type->members.count = members.count;
	if (members.count)
		type->members.items = arena_copy(&type->evaluator->arena, members.items,
						 members.count * sizeof(*members.items));
	return type->members;
}

struct type *type_template_argument(struct type *type, size_t index)
{
	struct die *child = die_child(type_resolve(type)->die);
	while (child && (die_tag(child) != DW_TAG_template_type_parameter || index--))
		child = die_tag(child) == DW_TAG_GNU_template_parameter_pack ? die_child(child)
									     : die_sibling(child);
	return child ? type_declared(type->evaluator, child) : nullptr;
}

const char *enumerator_name(const struct member *enumerator)
{
	const char *name =
		enumerator->type->is_cplusplus ? die_qualified_name(enumerator->die) : nullptr;
	return name ? name : enumerator->name;
}
