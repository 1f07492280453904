#include "frames/eval/abi.h"

#include "disasm/decoder.h"
#include "frames/eval/copying.h"
#include "frames/eval/lookup.h"

#include <elf.h>

enum {
	PARTS_MAX = 4096, /* members looked at in one type */
	FLOAT_ARGUMENTS = 8,
	UNIFORM_MAX = 4, /* numbers in an aggregate that ARM keeps in floating-point registers */
	NOT_UNIFORM = UNIFORM_MAX + 1,
};

static bool is_float_or_vector(struct type *type)
{
	return type->kind == TYPE_FLOAT || type->kind == TYPE_DECIMAL ||
	       (type->is_vector && type_size(type) >= 8);
}

static bool has_elements(struct type *type)
{
	return type->kind == TYPE_COMPLEX || (type->kind == TYPE_ARRAY && !type->is_vector);
}

static void add_register(struct placement *placement, int reg, uint64_t size, unsigned offset)
{
	placement->pieces[placement->count++] =
		(struct piece){PIECE_REGISTER, size * 8, offset * 8, .reg = reg};
}

/* The psABI's classes of eight bytes. Where two meet, the later one mostly prevails. */
enum x86_class {
	CLASS_NONE,
	CLASS_SSEUP,
	CLASS_SSE,
	CLASS_X87UP,
	CLASS_X87,
	CLASS_INTEGER,
	CLASS_MEMORY,
};

struct eightbytes {
	enum x86_class classes[2];
	unsigned parts;
};

static void merge(struct eightbytes *object, uint64_t offset, enum x86_class class)
{
	enum x86_class *held = &object->classes[MIN(offset / 8, 1)];
	enum x86_class high = MAX(*held, class), low = MIN(*held, class);
	bool clashes = (high == CLASS_X87 || high == CLASS_X87UP) && low && low != high;
	*held = clashes ? CLASS_MEMORY : high;
}

/* For an object of at most 16 bytes. */
static void classify(struct eightbytes *object, struct type *type, uint64_t offset)
{
	type = type_resolve(type);
	uint64_t size = MIN(type_size(type), 16);
	if (!size)
		return;
	bool is_whole = !type_is_record(type) && !has_elements(type);
	if (object->parts++ > PARTS_MAX || (is_whole && offset % type_alignment(type))) {
		merge(object, 0, CLASS_MEMORY);
	} else if (type_is_record(type)) {
		MEMBERS_EACH(member, type) {
			uint64_t first = offset * 8 + member->bit_offset;
			if (member->bit_size) {
				merge(object, first / 8, CLASS_INTEGER);
				merge(object, (first + member->bit_size - 1) / 8, CLASS_INTEGER);
			} else if (!member->is_static) {
				classify(object, member->type, first / 8);
			}
		}
	} else if (has_elements(type)) {
		for (uint64_t at = 0; at < size; at += MAX(MIN(type_size(type->target), 16), 1))
			classify(object, type->target, offset + at);
	} else {
		bool x87 = type->kind == TYPE_FLOAT && type->real_format == REAL_X87;
		enum x86_class class = x87                        ? CLASS_X87
				       : is_float_or_vector(type) ? CLASS_SSE
								  : CLASS_INTEGER;
		merge(object, offset, class);
		if (size > 8)
			merge(object, offset + 8, class == CLASS_INTEGER ? class : class - 1);
	}
}

/* What an aggregate that is nothing but numbers of one kind is made of. */
struct uniform {
	struct type *base;
	unsigned parts;
};

static unsigned count_uniform(struct uniform *uniform, struct type *type)
{
	type = type_resolve(type);
	if (uniform->parts++ > PARTS_MAX)
		return NOT_UNIFORM;
	if (is_float_or_vector(type)) {
		uniform->base = uniform->base ? uniform->base : type;
		bool same = type_size(type) == type_size(uniform->base) &&
			    type->is_vector == uniform->base->is_vector;
		return same ? 1 : NOT_UNIFORM;
	}
	if (has_elements(type)) {
		unsigned length = type->kind == TYPE_COMPLEX ? 2 : MIN(type->count, NOT_UNIFORM);
		return length ? length * count_uniform(uniform, type->target) : NOT_UNIFORM;
	}
	unsigned count = type_is_record(type) ? 0 : NOT_UNIFORM;
	MEMBERS_EACH(member, type) {
		if (member->is_static || count >= NOT_UNIFORM)
			continue;
		unsigned own = count_uniform(uniform, member->type);
		count = type->kind == TYPE_UNION ? MAX(count, own) : count + own;
	}
	return MIN(count, NOT_UNIFORM);
}

/* The size of each, if it is up to four floats or vectors of one kind with no padding; else 0. */
static uint64_t uniform_size(struct type *type)
{
	struct uniform uniform = {};
	unsigned count = count_uniform(&uniform, type);
	uint64_t each = uniform.base ? type_size(uniform.base) : 0;
	return count && count <= UNIFORM_MAX && count * each == type_size(type) ? each : 0;
}

static struct placement place_large_x86(struct type *type, bool result)
{
	struct placement placement = {};
	type = type_strip(type);
	if (result && type->kind == TYPE_COMPLEX && type->target->real_format == REAL_X87) {
		add_register(&placement, X86_ST0, 16, 0);
		add_register(&placement, X86_ST0 + 1, 16, 0);
		return placement;
	}
	/* With AVX a wide vector goes in a register and otherwise in memory; DWARF does not say. */
	if (uniform_size(type) == type_size(type))
		placement.unknown =
			"Cannot pass or return a vector of over 16 bytes: where it goes "
			"depends on how the function was compiled.";
	placement.by_reference = result;
	return placement;
}

static struct placement place_x86(struct convention *used, struct type *type, bool result)
{
	static const int8_t results[] = {X86_RAX, X86_RDX};
	uint64_t size = type_size(type);
	if (size > 16)
		return place_large_x86(type, result);
	struct eightbytes object = {};
	classify(&object, type, 0);
	enum x86_class first = object.classes[0], second = object.classes[1];
	struct placement placement = {};
	if (result && first == CLASS_X87 && second == CLASS_X87UP) {
		add_register(&placement, X86_ST0, 16, 0);
		return placement;
	}
	struct convention after = *used;
	uint64_t step = first == CLASS_SSE && second == CLASS_SSEUP ? 16 : 8;
	for (uint64_t at = 0; at < size; at += step) {
		enum x86_class class = object.classes[at / 8];
		uint64_t part = MIN(step, size - at);
		if (class == CLASS_NONE) /* padding, which goes nowhere */
			placement.pieces[placement.count++] =
				(struct piece){PIECE_VALUE, part * 8, .value = {.size = 8}};
		else if (class <= CLASS_SSE && after.floats < FLOAT_ARGUMENTS)
			add_register(&placement, X86_XMM0 + after.floats++, part, 0);
		else if (class == CLASS_INTEGER &&
			 after.integers < used->arch->argument_register_count)
			add_register(&placement,
				     (result ? results
					     : used->arch->argument_registers)[after.integers++],
				     part, 0);
		else
			return (struct placement){.by_reference = result};
	}
	*used = after;
	return placement;
}

uint64_t argument_alignment(const struct arch *arch, struct type *type)
{
	type = type_resolve(type);
	uint64_t alignment = type_alignment(type), word = arch->word_size;
	if (arch->id == ARCH_X86_64)
		return MAX(alignment, word);
	/* On ARM that of a record's members counts, and not what it asks for itself. */
	uint64_t natural = type_is_record(type) ? 1 : alignment;
	MEMBERS_EACH(member, type)
		if (type_is_record(type) && !member->is_static)
			natural = MAX(natural, member_alignment(member));
	return MIN(alignment, natural) > word ? 2 * word : word;
}

/* On 32-bit ARM the first value to reach the stack may straddle it and the last registers. */
static struct placement place_in_words(struct convention *used, struct type *type)
{
	struct placement placement = {};
	uint64_t word = used->arch->word_size, size = type_size(type);
	int limit = used->arch->argument_register_count;
	if (argument_alignment(used->arch, type) > word)
		used->integers += used->integers % 2;
	if ((used->arch->id == ARCH_AARCH64 || used->floats_on_stack) &&
	    used->integers * word + size > limit * word)
		used->integers = limit;
	for (uint64_t at = 0; at < size && used->integers < limit; at += word)
		add_register(&placement, used->integers++, MIN(word, size - at), 0);
	return placement;
}

static struct placement place_aarch64(struct convention *used, struct type *type)
{
	uint64_t each = uniform_size(type), size = type_size(type);
	if (!each || each > 16)
		return size > 16 ? (struct placement){.by_reference = true}
				 : place_in_words(used, type);
	struct placement placement = {};
	if (used->floats + size / each > FLOAT_ARGUMENTS)
		used->floats = FLOAT_ARGUMENTS;
	for (uint64_t at = 0; at < size && used->floats < FLOAT_ARGUMENTS; at += each)
		add_register(&placement, A64_V0 + used->floats++, each, 0);
	return placement;
}

/* A single fills any gap that an earlier double has left. */
static struct placement place_in_vfp(struct convention *used, struct type *type, unsigned each)
{
	struct placement placement = {};
	unsigned size = MIN(each, 8), count = (unsigned)type_size(type) / size;
	unsigned step = MAX(size / 4, 1), wanted = (1U << step * count) - 1, first = 0;
	while (first + step * count <= 16 && used->singles & wanted << first)
		first += MAX(each / 4, 1);
	used->floats_on_stack |= first + step * count > 16;
	if (used->floats_on_stack)
		return placement;
	used->singles |= wanted << first;
	for (unsigned i = 0; i < count; i++, first += step)
		add_register(&placement, ARM_D0 + (int)first / 2, size, first % 2 * 4);
	return placement;
}

/* Whether it travels as one vector or several, and not as mere words. */
static bool goes_as_vectors(const struct convention *used, struct type *type)
{
	struct uniform uniform = {};
	count_uniform(&uniform, type);
	return uniform.base && uniform.base->is_vector && uniform_size(type) &&
	       (!used->soft_float || type_strip(type)->is_vector);
}

static struct placement place_arm(struct convention *used, struct type *type, bool result)
{
	if (used->may_split_vectors && goes_as_vectors(used, type))
		return (struct placement){
			.unknown =
				"Cannot pass or return a vector: without NEON Clang does so in a "
				"way of its own, and the function shows no sign of NEON."};
	uint64_t each = uniform_size(type);
	if (!used->soft_float && each && each <= 16)
		return place_in_vfp(used, type, (unsigned)each);
	bool composite = type_is_record(type) || type_strip(type)->kind == TYPE_COMPLEX;
	if (result && type_size(type) > (composite ? 4 : 16))
		return (struct placement){.by_reference = true};
	return place_in_words(used, type);
}

static struct placement place(struct convention *used, struct type *type, bool result)
{
	if (!type_is_trivial(type))
		return (struct placement){.by_reference = true};
	if (used->arch->id == ARCH_AARCH64)
		return place_aarch64(used, type);
	return (used->arch->id == ARCH_ARM ? place_arm : place_x86)(used, type, result);
}

struct placement place_argument(struct convention *convention, struct type *type)
{
	return place(convention, type, false);
}

struct placement place_result(struct convention convention, struct type *type)
{
	return place(&convention, type, true);
}

/* Whether it is an Advanced SIMD operation, load or store. */
static bool is_neon(struct bytes code, enum isa isa)
{
	if (isa == ISA_ARM)
		return (code.data[3] & 0xfe) == 0xf2 ||
		       (code.data[3] == 0xf4 && !(code.data[2] & 0x10));
	return (code.data[1] & 0xef) == 0xef || (code.data[1] == 0xf9 && !(code.data[0] & 0x10));
}

/* DWARF does not tell, and the build attributes are those of all the objects together. */
static bool shows_neon(struct scope *scope, struct die *function)
{
	enum {
		INSTRUCTIONS_MAX = 1024
	};
	struct trace *trace = scope_trace(scope);
	struct binary *binary = die_binary(function);
	struct symbol symbol;
	struct code_point at = {};
	if (!trace || !die_entry_address(function, &at.address) ||
	    !symtab_at(binary, at.address, &symbol))
		return false;
	at.isa = symbol.thumb ? ISA_THUMB : ISA_ARM;
	struct decoder *decoder = unwinder_decoder(stack_unwinder(trace_stack(trace)));
	for (int i = 0; i < INSTRUCTIONS_MAX && die_covers(function, at.address); i++) {
		struct bytes code = binary_bytes_at(binary, at.address, INSTRUCTION_BYTES_MAX);
		struct instruction instruction;
		if (!decoder_lift(decoder, at, code, &instruction))
			return false;
		if (is_neon(code, at.isa))
			return true;
		/* Data may follow one that never goes on. */
		if (instruction.control != CONTROL_NEXT && instruction.control != CONTROL_CALL &&
		    instruction.control != CONTROL_CALL_INDIRECT &&
		    instruction.condition == COND_ALWAYS)
			return false;
		at = point_after(&instruction);
	}
	return false;
}

struct convention convention_of(struct scope *scope, struct die *function, bool is_variadic)
{
	struct evaluator *evaluator = scope->evaluator;
	struct module *program = evaluator->space->program;
	struct binary *binary = program ? module_binary(program) : nullptr;
	bool hard = !binary || binary->elf_flags & EF_ARM_ABI_FLOAT_HARD;
	bool may_split = evaluator_arch(evaluator)->id == ARCH_ARM && function &&
			 strstr(die_unit_facts(function).producer, "clang") &&
			 !shows_neon(scope, function);
	return (struct convention){evaluator_arch(evaluator), .soft_float = is_variadic || !hard,
				   .may_split_vectors = may_split};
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
