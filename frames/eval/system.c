#include "frames/eval/system.h"

#include "frames/eval/site.h"

#include <stdio.h>

static bool x86_part(const struct arch *arch, const char *name, struct register_view *view)
{
	for (int reg = X86_RAX; reg <= X86_R15; reg++) {
		const char *stem = arch->registers[reg].name + (reg < X86_R8);
		bool lettered = reg <= X86_RBX;
		char names[4][8] = {};
		if (reg < X86_R8) {
			snprintf(names[0], sizeof(names[0]), "%.*sl", lettered ? 1 : 2, stem);
			snprintf(names[1], sizeof(names[1]), "%.2s", stem);
			snprintf(names[2], sizeof(names[2]), "e%.2s", stem);
			snprintf(names[3], sizeof(names[3]), "%.1sh", lettered ? stem : "?");
		}
		for (unsigned i = 0; i < COUNT_OF(names); i++) {
			if (reg >= X86_R8 && i < 3)
				snprintf(names[i], sizeof(names[i]), "%.3s%c", stem, "lwd"[i]);
			*view = (struct register_view){reg, i == 3, 1U << i % 3, true};
			if (strcmp(name, names[i]) == 0)
				return true;
		}
	}
	return false;
}

bool register_view_named(const struct arch *arch, const char *name, struct register_view *view)
{
	int reg = strcmp(name, "ps") == 0 ? arch->status : arch_register_named(arch, name);
	if (reg != NO_REGISTER) {
		*view = (struct register_view){reg, .size = arch->registers[reg].size};
		return true;
	}
	if (!*name || arch->id == ARCH_X86_64)
		return *name && x86_part(arch, name, view);
	size_t digits = strspn(name + 1, "0123456789");
	unsigned number = (unsigned)strtoul(name + 1, nullptr, 10);
	if (!digits || digits > 2 || name[1 + digits] || number > 31)
		return false;
	static const char widths[] = "bhsdq";
	const char *width = strchr(widths, *name);
	if (arch->id == ARCH_ARM && *name == 's')
		*view = (struct register_view){ARM_D0 + (int)number / 2, number % 2 * 4, 4, true};
	else if (arch->id == ARCH_ARM && *name == 'q' && number < 16)
		*view = (struct register_view){ARM_D0 + (int)number * 2, 0, 16, true};
	else if (arch->id == ARCH_AARCH64 && *name == 'w' && number < 31)
		*view = (struct register_view){(int)number, 0, 4, true};
	else if (arch->id == ARCH_AARCH64 && width)
		*view = (struct register_view){A64_V0 + (int)number, 0, 1U << (width - widths),
					       true};
	else
		return false;
	return true;
}

/*
 * These types are written in a small notation:
 *	i32 u8 f64	integers and floats of that many bits; b16 is bfloat16
 *	c l p		int, long, void *
 *	T*4		an array; T#4 is a vector
 *	{a:T,b:T}	a struct; (a:T,b:T) is a union
 *	<A=0,B=4/2>	flags by their bit, and a field of two bits
 */
struct notation {
	struct evaluator *evaluator;
	const char *at;
};

static struct type *read_type(struct notation *notation);

static unsigned read_number(struct notation *notation)
{
	char *end;
	unsigned number = (unsigned)strtoul(notation->at, &end, 10);
	notation->at = end;
	return number;
}

static struct type *read_number_type(struct notation *notation, char letter)
{
	unsigned bits = read_number(notation);
	struct type model = {TYPE_FLOAT, .size = bits / 8};
	static const struct {
		unsigned bits;
		enum real_format format;
		const char *name;
	} reals[] = {{16, REAL_HALF, "half"},
		     {32, REAL_SINGLE, "float"},
		     {64, REAL_DOUBLE, "double"},
		     {80, REAL_X87, "i387_ext"}};
	for (size_t i = 0; i < COUNT_OF(reals); i++) {
		if (reals[i].bits == bits) {
			model.real_format = letter == 'b' ? REAL_BFLOAT : reals[i].format;
			model.name = letter == 'b' ? "bfloat16" : reals[i].name;
		}
	}
	if (letter == 'i' || letter == 'u') {
		model.kind = TYPE_INTEGER;
		model.is_signed = letter == 'i';
		model.name = arena_printf(&notation->evaluator->arena, "%sint%u_t",
					  model.is_signed ? "" : "u", bits);
	}
	return type_create(notation->evaluator, model);
}

static struct type *read_members(struct notation *notation, enum type_kind kind)
{
	struct arena *arena = &notation->evaluator->arena;
	struct type model = {kind, .size = kind == TYPE_FLAGS ? 4 : 0, .has_members = true};
	AUTO_VEC VEC(struct member) members = {};
	uint64_t largest = 1;
	do {
		size_t length = strcspn(notation->at, ":=");
		struct member member = {.name = arena_substring(arena, notation->at, length)};
		notation->at += length + 1;
		if (kind == TYPE_FLAGS) {
			member.bit_offset = read_number(notation);
			member.bit_size =
				*notation->at == '/' && notation->at++ ? read_number(notation) : 1;
		} else {
			member.type = read_type(notation);
			uint64_t alignment = type_alignment(member.type);
			uint64_t offset =
				kind == TYPE_UNION ? 0 : (model.size + alignment - 1) & -alignment;
			member.bit_offset = offset * 8;
			model.size = MAX(model.size, offset + type_size(member.type));
			largest = MAX(largest, alignment);
		}
		VEC_PUSH(&members, member);
	} while (*notation->at++ == ',');
	model.size = (model.size + largest - 1) & -largest;
	model.members = (struct members){
		arena_copy(arena, members.items, members.count * sizeof(*members.items)),
		members.count};
	return type_create(notation->evaluator, model);
}

static struct type *read_type(struct notation *notation)
{
	struct evaluator *evaluator = notation->evaluator;
	char letter = *notation->at++;
	if (letter == '{' || letter == '(' || letter == '<')
		return read_members(notation, letter == '{'   ? TYPE_STRUCT
					      : letter == '(' ? TYPE_UNION
							      : TYPE_FLAGS);
	if (letter == 'p')
		return type_pointer_to(type_builtin(evaluator, BUILTIN_VOID));
	struct type *type = letter == 'c'   ? type_builtin(evaluator, BUILTIN_INT)
			    : letter == 'l' ? type_builtin(evaluator, BUILTIN_LONG)
					    : read_number_type(notation, letter);
	if (*notation->at != '*' && *notation->at != '#')
		return type;
	bool is_vector = *notation->at++ == '#';
	return type_create(evaluator,
			   (struct type){TYPE_ARRAY, .target = type, .is_vector = is_vector,
					 .count = read_number(notation)});
}

/* `text` is a literal, and `name` may be null. */
static struct type *noted_type(struct evaluator *evaluator, const char *name, const char *text)
{
	void **known =
		evaluator_memo(evaluator, MEMO_SYSTEM_TYPE, text, evaluator_arch(evaluator)->id);
	if (!*known) {
		struct type *type = *known = read_type(&(struct notation){evaluator, text});
		if (name)
			type->name = name;
	}
	return *known;
}

static struct type *flags_type(struct evaluator *evaluator, int reg)
{
	enum arch_id id = evaluator_arch(evaluator)->id;
	if (id == ARCH_X86_64 && reg == X86_EFLAGS)
		return noted_type(
			evaluator, "i386_eflags",
			"<CF=0,PF=2,AF=4,ZF=6,SF=7,TF=8,IF=9,DF=10,OF=11,NT=14,RF=16,VM=17,"
			"AC=18,VIF=19,VIP=20,ID=21>");
	if (id == ARCH_X86_64)
		return noted_type(evaluator, "i386_mxcsr",
				  "<IE=0,DE=1,ZE=2,OE=3,UE=4,PE=5,DAZ=6,IM=7,DM=8,ZM=9,OM=10,UM=11,"
				  "PM=12,FZ=15>");
	if (id == ARCH_AARCH64 && reg == A64_CPSR)
		return noted_type(
			evaluator, "cpsr_flags",
			"<SP=0,EL=2/2,nRW=4,F=6,I=7,A=8,D=9,BTYPE=10/2,SSBS=12,IL=20,SS=21,"
			"PAN=22,UAO=23,DIT=24,TCO=25,V=28,C=29,Z=30,N=31>");
	return noted_type(evaluator, nullptr, "u32");
}

static struct type *float_type(struct evaluator *evaluator, unsigned size, bool whole)
{
	enum arch_id id = evaluator_arch(evaluator)->id;
	if (id == ARCH_X86_64 && size == 32)
		return noted_type(evaluator, "builtin_type_vec256i",
				  "(v16_bfloat16:b16#16,v16_half:f16#16,v8_float:f32#8,"
				  "v4_double:f64#4,v32_int8:i8#32,v16_int16:i16#16,v8_int32:i32#8,"
				  "v4_int64:i64#4,v2_int128:i128#2)");
	if (id == ARCH_X86_64 && size == 16)
		return noted_type(evaluator, "vec128",
				  "(v8_bfloat16:b16#8,v8_half:f16#8,v4_float:f32#4,v2_double:f64#2,"
				  "v16_int8:i8#16,v8_int16:i16#8,v4_int32:i32#4,v2_int64:i64#2,"
				  "uint128:u128)");
	if (id == ARCH_ARM && size == 16)
		return noted_type(evaluator, "neon_q",
				  "(u8:u8#16,u16:u16#8,u32:u32#4,u64:u64#2,f32:f32#4,f64:f64#2)");
	if (id != ARCH_AARCH64)
		return noted_type(evaluator, nullptr,
				  size == 4   ? "f32"
				  : size == 8 ? "f64"
					      : "f80");
	if (whole)
		return noted_type(evaluator, "aarch64v",
				  "(d:(f:f64#2,u:u64#2,s:i64#2),s:(f:f32#4,u:u32#4,s:i32#4),"
				  "h:(bf:b16#8,f:f16#8,u:u16#8,s:i16#8),b:(u:u8#16,s:i8#16),"
				  "q:(u:u128#1,s:i128#1))");
	static const char *const parts[] = {"(u:u8,s:i8)", "(bf:b16,f:f16,u:u16,s:i16)",
					    "(f:f32,u:u32,s:i32)", "(f:f64,u:u64,s:i64)",
					    "(u:u128,s:i128)"};
	return noted_type(evaluator, nullptr, parts[__builtin_ctz(size)]);
}

static struct type *register_type(struct evaluator *evaluator, struct register_view view)
{
	static const char *const integers[] = {"i8", "i16", "i32", "i64"};
	const struct arch *arch = evaluator_arch(evaluator);
	enum register_class class = arch->registers[view.reg].class;
	struct type *nothing = type_builtin(evaluator, BUILTIN_VOID);
	if (class == REGISTER_FLOAT || class == REGISTER_VECTOR)
		return float_type(evaluator, view.size, !view.is_part);
	if (class == REGISTER_FLAGS)
		return flags_type(evaluator, view.reg);
	if (class == REGISTER_DATA_POINTER && !view.is_part)
		return type_pointer_to(nothing);
	if (class != REGISTER_CODE_POINTER) {
		bool is_unsigned = arch->id != ARCH_X86_64 && view.size == 4;
		return noted_type(evaluator, nullptr,
				  is_unsigned ? "u32" : integers[__builtin_ctz(view.size)]);
	}
	void **code = evaluator_memo(evaluator, MEMO_SYSTEM_TYPE, nothing, 0);
	if (!*code)
		*code = type_create(evaluator,
				    (struct type){TYPE_FUNCTION, nullptr, 1, .target = nothing});
	return type_pointer_to(*code);
}

struct error *register_view_value(struct scope *scope, struct register_view view,
				  struct value **value)
{
	struct site site;
	if (!site_of_frame(scope, scope->level, &site) && !scope->types_only)
		return error_failed("No registers.");
	unsigned size = MIN(view.size, evaluator_arch(scope->evaluator)->registers[view.reg].size);
	struct piece *pieces = arena_alloc(scope->arena, 2 * sizeof(*pieces));
	for (int i = 0; i < 2; i++)
		pieces[i] = (struct piece){PIECE_REGISTER, size * 8, view.offset * 8,
					   .reg = view.reg + i};
	*value = site_gather(&site, register_type(scope->evaluator, view),
			     (struct pieces){pieces, view.size / size}, nullptr);
	(*value)->doubt = site.trace ? site.frame.machine->doubt : nullptr;
	return nullptr;
}

struct error *value_of_register(struct scope *scope, int reg, struct value **value)
{
	unsigned size = evaluator_arch(scope->evaluator)->registers[reg].size;
	return register_view_value(scope, (struct register_view){reg, .size = size}, value);
}

struct error *value_of_register_named(struct scope *scope, const char *name, struct value **value)
{
	struct register_view view;
	*value = nullptr;
	return register_view_named(evaluator_arch(scope->evaluator), name, &view)
		       ? register_view_value(scope, view, value)
		       : nullptr;
}

#define SIGVAL "si_sigval:(sival_int:c,sival_ptr:p)"
#define SIGINFO(padding)                                                          \
	"{si_signo:c,si_errno:c,si_code:c,_sifields:(_pad:c*" padding             \
	",_kill:{si_pid:c,si_uid:u32},_timer:{si_tid:c,si_overrun:c," SIGVAL "}," \
	"_rt:{si_pid:c,si_uid:u32," SIGVAL "},"                                   \
	"_sigchld:{si_pid:c,si_uid:u32,si_status:c,si_utime:l,si_stime:l},"       \
	"_sigfault:{si_addr:p},_sigpoll:{si_band:l,si_fd:c},"                     \
	"_sigsys:{_call_addr:p,_syscall:c,_arch:u32})}"

struct value *siginfo_value(struct scope *scope)
{
	struct evaluator *evaluator = scope->evaluator;
	struct type *type = noted_type(evaluator, nullptr,
				       evaluator_arch(evaluator)->word_size == 8 ? SIGINFO("28")
										 : SIGINFO("29"));
	struct signal_info info = {};
	if (!scope->thread || !target_signal(evaluator->space->target, scope->thread, &info))
		return value_of_bits(scope, type_builtin(evaluator, BUILTIN_VOID), 0);
	uint8_t *bytes, *missing = arena_alloc(scope->arena, type->size);
	struct value *value = value_create(scope, type, &bytes);
	/* Without the kernel's record, only the signal's number is known. */
	size_t known = info.raw.size ? MIN(info.raw.size, type->size) : 4;
	store_le(bytes, 4, (uint64_t)info.number);
	if (info.raw.size)
		memcpy(bytes, info.raw.data, known);
	memset(missing + known, 0xff, type->size - known);
	value->missing = missing;
	value->lack = LACK_UNAVAILABLE;
	return value;
}
