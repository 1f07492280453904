#include "frames/eval/abi.h"

#include "frames/eval/lookup.h"
#include "frames/eval/object.h"

#include <elf.h>

enum {
	PARTS_MAX = 1024, /* members looked at in one type */
	FLOAT_ARGUMENTS = 8,
};

/* What the conventions ask about a type. */
struct shape {
	uint64_t size;
	unsigned floats, float_size; /* the floating-point numbers and vectors in it */
	unsigned widest;             /* of those */
	bool mixed;                  /* they differ in size, or there is something else */
	bool x87, misaligned, special;
	bool integer_in[2]; /* by eight bytes */
	unsigned parts;
};

/* A destructor or copying constructor that its author wrote, or a virtual function. */
static bool is_special_method(struct type *class, struct die *method)
{
	const char *name = die_name(method);
	uint64_t defaulted = 0;
	die_number(method, DW_AT_defaulted, &defaulted);
	if (die_has(method, DW_AT_virtuality))
		return true;
	if (!name || die_flag(method, DW_AT_artificial) || die_flag(method, DW_AT_deleted) ||
	    defaulted == DW_DEFAULTED_in_class)
		return false;
	struct members parameters = type_members(type_of_die(class->evaluator, method));
	struct type *source =
		parameters.count == 2 ? type_strip(parameters.items[1].type) : nullptr;
	const char *own = die_name(class->die);
	return *name == '~' ||
	       (source && source->kind == TYPE_REFERENCE && own &&
		type_same(source->target, class) && strncmp(own, name, strlen(name)) == 0);
}

static bool is_special_class(struct type *class)
{
	uint64_t convention;
	if (die_number(class->die, DW_AT_calling_convention, &convention))
		return convention == DW_CC_pass_by_reference;
	DIE_EACH(child, class->die)
		if (die_tag(child) == DW_TAG_subprogram && is_special_method(class, child))
			return true;
	return class->is_incomplete;
}

static void add_to_shape(struct shape *shape, struct type *type, uint64_t offset)
{
	type = type_resolve(type);
	uint64_t size = type_size(type);
	if (shape->parts++ > PARTS_MAX) {
		shape->mixed = true;
	} else if (type_is_record(type)) {
		shape->special |= is_special_class(type);
		MEMBERS_EACH(member, type) {
			shape->special |= member->is_virtual;
			if (member->bit_size && offset + member->bit_offset / 8 < 16)
				shape->mixed =
					shape->integer_in[(offset + member->bit_offset / 8) / 8] =
						true;
			else if (!member->is_static)
				add_to_shape(shape, member->type, offset + member->bit_offset / 8);
		}
	} else if (type->kind == TYPE_COMPLEX || (type->kind == TYPE_ARRAY && !type->is_vector)) {
		uint64_t step = type_size(type->target);
		for (uint64_t at = 0; step && at < MIN(size, 16 * step); at += step)
			add_to_shape(shape, type->target, offset + at);
	} else if (type->kind == TYPE_FLOAT || type->is_vector) {
		shape->mixed |= (shape->floats++ && shape->float_size != size) || size > 16;
		shape->float_size = (unsigned)size;
		shape->widest = MAX(shape->widest, shape->float_size);
		shape->x87 |= type->kind == TYPE_FLOAT && type->real_format == REAL_X87;
		shape->misaligned |= size && offset % size;
	} else {
		shape->mixed = true;
		shape->misaligned |= offset % type_alignment(type);
		for (uint64_t at = offset; at < MIN(offset + size, 16); at += 8)
			shape->integer_in[at / 8] = true;
	}
}

static struct shape shape_of(struct type *type)
{
	struct shape shape = {.size = type_size(type)};
	add_to_shape(&shape, type, 0);
	return shape;
}

bool type_is_trivial(struct type *type)
{
	return !shape_of(type).special;
}

/* How many numbers it has, if it is nothing but up to four of one kind; else 0. */
static unsigned uniform_floats(const struct shape *shape)
{
	bool uniform = !shape->mixed && shape->float_size && shape->size <= 4 * shape->float_size;
	return uniform ? (unsigned)(shape->size / shape->float_size) : 0;
}

static void add_register(struct placement *placement, int reg, uint64_t size, unsigned offset)
{
	placement->pieces[placement->count++] =
		(struct piece){PIECE_REGISTER, size * 8, offset * 8, .reg = reg};
}

static struct placement place_x86(struct convention *used, const struct shape *shape, bool result)
{
	static const int8_t results[] = {X86_RAX, X86_RDX};
	struct placement placement = {};
	struct convention after = *used;
	if (shape->size > 16 || shape->misaligned || shape->x87) {
		placement.by_reference = result;
		/* Built with AVX it goes in a register and otherwise in memory; DWARF does not say.
		 */
		placement.unknown = shape->widest > 16 && shape->widest == shape->size;
		return placement;
	}
	uint64_t step = shape->float_size == 16 && !shape->mixed ? 16 : 8;
	for (uint64_t at = 0; at < shape->size && (shape->floats || shape->mixed); at += step) {
		int reg = X86_XMM0 + after.floats;
		if (!shape->integer_in[at / 8])
			after.floats++;
		else if (after.integers++ < used->arch->argument_register_count)
			reg = (result ? results
				      : used->arch->argument_registers)[after.integers - 1];
		add_register(&placement, reg, MIN(step, shape->size - at), 0);
	}
	if (after.integers > used->arch->argument_register_count || after.floats > FLOAT_ARGUMENTS)
		placement.count = 0;
	else
		*used = after;
	return placement;
}

/* On ARM a value may straddle the last register and the stack. */
static struct placement place_in_words(struct convention *used, struct type *type)
{
	struct placement placement = {};
	uint64_t word = used->arch->word_size, size = type_size(type);
	int limit = used->arch->argument_register_count;
	if (type_alignment(type) > word)
		used->integers += used->integers % 2;
	if (used->arch->id == ARCH_AARCH64 && used->integers * word + size > limit * word)
		used->integers = limit;
	for (uint64_t at = 0; at < size && used->integers < limit; at += word)
		add_register(&placement, used->integers++, MIN(word, size - at), 0);
	return placement;
}

static struct placement place_aarch64(struct convention *used, struct type *type,
				      const struct shape *shape)
{
	struct placement placement = {.by_reference = shape->size > 16};
	unsigned count = uniform_floats(shape);
	if (!count)
		return placement.by_reference ? placement : place_in_words(used, type);
	placement.by_reference = false;
	if (used->floats + count > FLOAT_ARGUMENTS)
		used->floats = FLOAT_ARGUMENTS;
	while (used->floats < FLOAT_ARGUMENTS && count--)
		add_register(&placement, A64_V0 + used->floats++, shape->float_size, 0);
	return placement;
}

/* A single fills any gap that an earlier double has left. */
static struct placement place_in_vfp(struct convention *used, const struct shape *shape)
{
	struct placement placement = {};
	unsigned size = MIN(shape->float_size, 8), count = (unsigned)shape->size / size;
	unsigned step = MAX(size / 4, 1), wanted = (1U << step * count) - 1, first = 0;
	while (first + step * count <= 16 && used->singles & wanted << first)
		first += MAX(shape->float_size / 4, 1);
	bool fits = first + step * count <= 16 && count <= COUNT_OF(placement.pieces);
	used->singles |= fits ? wanted << first : 0xffff;
	for (unsigned i = 0; fits && i < count; i++, first += step)
		add_register(&placement, ARM_D0 + (int)first / 2, size, first % 2 * 4);
	return placement;
}

static struct placement place(struct convention *used, struct type *type, bool result)
{
	struct shape shape = shape_of(type);
	if (shape.special)
		return (struct placement){.by_reference = true};
	if (used->arch->id == ARCH_X86_64 && result && shape.x87 && !shape.mixed &&
	    (shape.size == 16 || type_strip(type)->kind == TYPE_COMPLEX)) {
		struct placement placement = {};
		for (unsigned i = 0; i < shape.size / 16; i++)
			add_register(&placement, X86_ST0 + (int)i, 16, 0);
		return placement;
	}
	if (used->arch->id == ARCH_X86_64)
		return place_x86(used, &shape, result);
	if (used->arch->id == ARCH_AARCH64)
		return place_aarch64(used, type, &shape);
	if (!used->soft_float && uniform_floats(&shape))
		return place_in_vfp(used, &shape);
	if (result && shape.size > 4 &&
	    (type_is_record(type) || type_strip(type)->kind == TYPE_COMPLEX))
		return (struct placement){.by_reference = true};
	return place_in_words(used, type);
}

struct placement place_argument(struct convention *convention, struct type *type)
{
	return place(convention, type, false);
}

struct placement place_result(struct convention convention, struct type *type)
{
	return place(&convention, type, true);
}

struct convention convention_of(struct evaluator *evaluator, bool is_variadic)
{
	struct module *program = evaluator->space->program;
	struct binary *binary = program ? module_binary(program) : nullptr;
	bool hard = !binary || binary->elf_flags & EF_ARM_ABI_FLOAT_HARD;
	return (struct convention){evaluator_arch(evaluator), .soft_float = is_variadic || !hard};
}

bool is_altered_clone(struct binary *binary, uint64_t entry)
{
	struct symbol symbol;
	uint64_t convention;
	if (die_number(dwarf_function_at(binary, entry), DW_AT_calling_convention, &convention) &&
	    convention != DW_CC_normal)
		return true;
	return symtab_at(binary, entry, &symbol) &&
	       (strstr(symbol.name, ".isra") || strstr(symbol.name, ".constprop") ||
		strstr(symbol.name, ".part"));
}

/* The registers that hold a function's result, as the innermost frame has them; or null. */
static struct value *result_in_registers(struct scope *scope, struct type *type,
					 const struct placement *placement)
{
	struct site site;
	if (!site_of_frame(scope, 0, &site) || placement->by_reference)
		return nullptr;
	struct pieces pieces = {
		arena_copy(scope->arena, placement->pieces, sizeof(placement->pieces)),
		placement->count};
	return pieces.count ? site_gather(&site, type, pieces, nullptr)
			    : value_of_bits(scope, type, 0);
}

/* Null for a function that returns nothing. `known` is whether it keeps to the convention. */
static struct type *result_type(struct scope *scope, struct die_ref function, bool *known)
{
	struct die *die = die_load(function);
	struct type *type = type_declared(scope->evaluator, die);
	enum type_kind kind = type_strip(type)->kind;
	uint64_t entry;
	*known = die_tag(die) == DW_TAG_subprogram && die_entry_address(die, &entry) &&
		 !is_altered_clone(die_binary(die), entry);
	return kind == TYPE_VOID || kind == TYPE_UNKNOWN ? nullptr : type;
}

struct error *value_of_return(struct scope *scope, struct die_ref function, struct type **type,
			      struct value **value)
{
	bool known;
	*value = nullptr;
	*type = result_type(scope, function, &known);
	if (!*type || !known)
		return nullptr;
	struct placement placement = place_result(convention_of(scope->evaluator, false), *type);
	if (placement.unknown)
		return nullptr;
	*value = result_in_registers(scope, *type, &placement);
	if (*value) {
		*value = value_copy(scope->arena, *value);
		return nullptr;
	}
	/* Only x86 hands the address of a result in memory back. */
	const struct regs *regs;
	struct target *target = scope->evaluator->space->target;
	if (target->arch->id != ARCH_X86_64)
		return nullptr;
	TRY(target_regs(target, scope->thread, &regs));
	*value = value_at(scope, *type, regs->value[X86_RAX]);
	return value_fetch(scope, *value);
}

struct error *value_set_return(struct scope *scope, struct die_ref function, struct value *value)
{
	bool known;
	struct type *type = result_type(scope, function, &known);
	if (!function.dwarf)
		type = value->type;
	else if (!type)
		return nullptr;
	TRY(value_converted(scope, value, type, &value));
	if (type_is_integral(type) && type_size(type) < 4)
		type = type_builtin(scope->evaluator, BUILTIN_INT);
	struct placement placement = place_result(convention_of(scope->evaluator, false), type);
	struct value *home = result_in_registers(scope, type, &placement);
	if (!home || (function.dwarf && !known) || home->storage != STORED_IN_PIECES ||
	    (scope->evaluator->space->arch->id == ARCH_X86_64 &&
	     placement.pieces[0].reg == X86_ST0))
		return error_failed("The location at which to store the return value is unknown.");
	return value_assign(scope, home, value, nullptr);
}
