/* The types of C and C++ at the target's sizes. They live as long as their evaluator. */
#pragma once

#include "frames/eval/real.h"
#include "symbols/dwarf/die.h"

struct evaluator;

enum {
	TYPE_DEPTH_MAX = 64, /* of derivation, inheritance and nesting */
};

enum type_kind {
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_BOOL,
	TYPE_ENUM,
	TYPE_FLAGS, /* a status register */
	TYPE_FLOAT,
	TYPE_COMPLEX,
	TYPE_DECIMAL, /* it can only be printed */
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_MEMBER_POINTER,
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_FUNCTION,
	TYPE_TYPEDEF,
	TYPE_QUALIFIED, /* `name` is the qualifier */
	TYPE_UNKNOWN,   /* a symbol without debugging information, or damaged DWARF */
};

/* A field, base class, enumerator, flag or parameter. */
struct member {
	const char *name; /* Null if it has none */
	struct type *type;
	struct die *die;
	uint64_t bit_offset;
	unsigned bit_size; /* 0 unless it is a bit-field */
	uint64_t number;   /* an enumerator's value */
	bool is_base, is_static, is_artificial;
	bool is_virtual; /* a base whose place depends on the object */
};

struct members {
	const struct member *items;
	size_t count;
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MEMBERS_EACH(item, type)                                   \
	for (const struct member *item = type_members(type).items; \
	     item && item < (type)->members.items + (type)->members.count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct type {
	enum type_kind kind;
	const char *name;    /* qualified, without "struct"; null if anonymous or derived */
	uint64_t size;       /* see type_size */
	struct type *target; /* what it points to, holds, returns or renames */
	bool is_signed;
	bool is_character;
	bool is_cplusplus;
	bool is_incomplete; /* only declared; or an array of unknown length */
	bool is_dynamic;    /* is, or is derived from, a variable-length array */
	bool is_vector, is_rvalue, is_prototyped, is_variadic;
	enum real_format real_format;
	unsigned width; /* of a _BitInt, whose other bits may hold anything; else 0 */
	uint64_t count; /* of an array's elements */
	unsigned depth;
	struct die *die;   /* for a variable-length array, its subrange; may be null */
	struct die *class; /* whose members a TYPE_MEMBER_POINTER points to */
	struct evaluator *evaluator;

	/* Made on first use. */
	bool has_members;
	uint64_t sought_in; /* one more than the generation of modules that had no definition */
	struct members members;
	struct type *pointer, *definition;
};

enum builtin {
	BUILTIN_VOID,
	BUILTIN_BOOL,
	BUILTIN_CHAR,
	BUILTIN_SIGNED_CHAR,
	BUILTIN_UNSIGNED_CHAR,
	/* Each unsigned type follows its signed one. */
	BUILTIN_SHORT,
	BUILTIN_UNSIGNED_SHORT,
	BUILTIN_INT,
	BUILTIN_UNSIGNED_INT,
	BUILTIN_LONG,
	BUILTIN_UNSIGNED_LONG,
	BUILTIN_LONG_LONG,
	BUILTIN_UNSIGNED_LONG_LONG,
	BUILTIN_INT128,
	BUILTIN_UNSIGNED_INT128,
	BUILTIN_WCHAR,
	BUILTIN_CHAR16,
	BUILTIN_CHAR32,
	BUILTIN_FLOAT,
	BUILTIN_DOUBLE,
	BUILTIN_LONG_DOUBLE,
	BUILTIN_UNKNOWN,
	BUILTIN_UNKNOWN_DATA,     /* of a symbol without debugging information */
	BUILTIN_UNKNOWN_FUNCTION, /* likewise; it returns BUILTIN_UNKNOWN */
	BUILTIN_COUNT,
};

struct type *type_builtin(struct evaluator *evaluator, enum builtin which);
/* A new type like `model`. One derived more than TYPE_DEPTH_MAX times is unknown. */
struct type *type_create(struct evaluator *evaluator, struct type model);
/* That which a type's entry describes, or a function's; void for null. */
struct type *type_of_die(struct evaluator *evaluator, struct die *die);
/* That of a variable, member or function result: its DW_AT_type. */
struct type *type_declared(struct evaluator *evaluator, struct die *die);
struct type *type_pointer_to(struct type *target);
struct type *type_reference_to(struct type *target, bool is_rvalue);
struct type *type_array_of(struct type *element, uint64_t count);
/* `qualifier` is a literal. */
struct type *type_qualified(struct type *type, const char *qualifier);

enum {
	QUALIFIER_CONST = 1,
	QUALIFIER_VOLATILE = 2,
};

/* Those of the type itself, or of an array's elements. */
unsigned type_qualifiers(struct type *type);
/* Looks through typedefs and qualifiers. */
struct type *type_strip(struct type *type);
/* The same, and finds the definition of an opaque type, which may search every module. */
struct type *type_resolve(struct type *type);
/* In bytes; 0 if incomplete. */
uint64_t type_size(struct type *type);
uint64_t type_alignment(struct type *type);
uint64_t member_alignment(const struct member *member);
/* How many bits of an integer or pointer count. */
unsigned type_width(struct type *type);
/* Of a resolved type. */
struct members type_members(struct type *type);
/* Qualified, in C++. */
const char *enumerator_name(const struct member *enumerator);
/* The type that is a class's template argument number `index`; or null. */
struct type *type_template_argument(struct type *type, size_t index);

/* Whether it is an integer, a bool or an enumeration. */
bool type_is_integral(struct type *type);
/* Whether it is a number, an enumeration or a pointer. */
bool type_is_scalar(struct type *type);
/* Whether it is a struct, class or union. */
bool type_is_record(struct type *type);
/* Whether a function's prototype ends with `...`. */
bool type_is_variadic(struct type *function);
/* What a method's `this` points to; null for any other function. */
struct type *type_of_self(struct type *function);
/* Whether the record's methods of this name are its constructors. */
bool type_is_constructed_by(struct type *record, const char *method);
/* Whether arrays of it are strings. */
bool type_is_textual(struct type *type);
/* Whether they are the same but for typedefs and qualifiers, in whichever units they are. */
bool type_same(struct type *left, struct type *right);

/* As `whatis` shows it: "char *(*)[3]". With a `name`, a declaration of that name. */
void type_format(struct type *type, const char *name, struct text *text);
/* A function's name and parameters, with a method's qualifiers: "get(int) const". */
void type_format_signature(struct type *function, const char *name, struct text *text);
/* As `ptype` shows it, with members on lines of their own and no final newline. */
void type_format_definition(struct type *type, struct text *text);
/* What stands before a record's opening brace: "struct name : public base ". */
void type_format_heading(struct type *record, struct text *text);
/* As `ptype/o` shows a record, or a pointer to one; false for any other type. */
bool type_format_layout(struct type *type, struct text *text);
/* Respells integer types in a name: GCC's "long unsigned int" as "unsigned long", or back. */
void type_respell(const char *name, bool as_gcc, struct text *text);
